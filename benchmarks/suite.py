"""Time and peak memory of every step, for each kind and option, through the API and the CLI.

    python benchmarks/suite.py [--parts api cli jobs scaling] [--cases wisard] [--sizes small]

It makes its own data and prints Markdown tables; docs/results.md has the method. It needs Linux.
"""

import argparse
import json
import multiprocessing
import os
import pickle
import resource
import subprocess
import sys
from collections.abc import Callable
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from common import print_head, print_row
from peers import reset_peak, resident_mib
from scipy.io import wavfile

import hwnn
from hwnn.data import read_training
from hwnn.models.kinds import DETECTORS, KINDS, estimator_class, told_shape

SIZES = {  # rows, features, classes
    "small": (150, 4, 3),
    "usual": (10_000, 16, 3),
    "rows": (100_000, 16, 3),
    "features": (10_000, 160, 3),
    "classes": (10_000, 16, 30),
}
USUAL_SIZES = {"api": list(SIZES), "cli": ["small", "rows"], "jobs": ["usual", "rows"]}
STEPS = ("Read", "Train", "Predict", "Save", "Load", "Build", "Verify", "Prove", "Refit")
VERIFIED_ROWS = 4
SIMULATOR = "icarus"  # it caches nothing, so that a second run measures the same
STEPS_A_FEATURE = 8  # a window or an image is this much longer than a table's row


class Case(NamedTuple):
    kind: str
    settings: dict[str, Any] = {}  # noqa: RUF012
    options: dict[str, Any] = {}  # noqa: RUF012
    regression: bool = False
    form: str = "table"  # or "windows" or "images"


def windowed(kind: str, *given: Any, **named: Any) -> Case:
    return Case(kind, *given, **named, form="windows")


RELOADABLE, FRONT_END = {"reloadable": True}, {"bands": 6, "frame_steps": 16}
BOARD = {"board": "arty_a7"}
CASES = {
    name: windowed(name) if kind.scans else Case(name) for name, kind in (KINDS | DETECTORS).items()
} | {
    "tuned-regressor": Case("tuned-wisard", regression=True),
    "elm-regressor": Case("elm", regression=True),
    "elm-budget": Case("elm", {"lut_budget": 2000}),
    "clusters": Case("wisard", {"clusters": 3}),
    "decline": Case("tuned-wisard", {"decline": 0.1}),
    "latency": Case("tuned-wisard", options={"latency": 3}),
    "max-luts": Case("elm", options={"max_luts": 1500}),
    "bus": Case("wisard", options={"bus": "axi-lite"}),
    "reloadable": Case("tuned-wisard", options={"reloadable": True, "bus": "wishbone"}),
    "reloadable-decline": Case("elm", {"decline": 0.1}, RELOADABLE),
    "reloadable-regressor": Case("tuned-wisard", options=RELOADABLE, regression=True),
    "reloadable-detector": Case("wisard-detector", options=RELOADABLE),
    "reloadable-scan": windowed("scanning-wisard", options=RELOADABLE),
    "balanced": Case("tuned-wisard", {"class_weight": "balanced"}),
    "board": Case("tuned-wisard", BOARD, BOARD | {"clock_mhz": 150}),
    "interval": Case("elm", options={"interval": 64}),
    "inline": Case("tuned-wisard", options={"inline": True}),
    "scanning-regressor": windowed("scanning-wisard", regression=True),
    "front-end": windowed("scanning-wisard", FRONT_END),
    "tuned-windows": windowed("tuned-wisard", FRONT_END),
    "elm-windows": windowed("elm", regression=True),  # which tries trends too
    "detector-windows": windowed("wisard-detector"),
    "hop": windowed("scanning-wisard", options={"hop": 32}),
    "hop-bus": windowed("wisard-detector", FRONT_END, {"hop": 32, "bus": "wishbone"}),
    "tuned-images": Case("tuned-wisard", form="images"),  # with edges, warps and hidden LUTs
    "scanning-images": Case("scanning-wisard", form="images"),
}
# Commands that are no step of one model. They run in order, in the folder that `job_files` fills.
JOBS = {
    "no KIND": "train --data rows.csv -o best.pkl",
    "groups": "train elm --data groups.csv --group site -o groups.pkl",
    "time order": "train wisard --data rows.csv --in-time-order -o ordered.pkl",
    "test files": "train wisard --data rows.csv --test later.csv --no-held-out -o tested.pkl",
    "recording": "train scanning-wisard --data steps.csv --window 64 -o steps.pkl",
    "every window": "predict --model steps.pkl --data steps.csv --stride 1",
    "sounds": "train scanning-wisard --data sounds -o sounds.pkl",
    "predict sounds": "predict --model sounds.pkl --data sounds",
    "sweep": "compare --data rows.csv --models elm --sweep n_hidden=16,64 --runs 2 -o sweep",
    "explore": "explore --data rows.csv --models elm wisard --trials 8 -o explored",
}
CLIP_STEPS, ROWS_A_CLIP = 2000, 250

# A search takes the same time on any number of rows and would flatter the ratio, so none is left.
ELM_GIVEN = {"C": 1.0, "input_bits": 8, "weight_bits": 6, "hidden_bits": 8, "beta_bits": 8}
WISARD_GIVEN = {"tuple_size": 16, "bits_per_feature": 8}
ONE_PASS = [  # title, kind, settings
    ("`wisard`, dense", "wisard", WISARD_GIVEN | {"tuple_size": 8}),
    ("`wisard`, sparse", "wisard", WISARD_GIVEN),
    ("`wisard`, Bloom", "wisard", WISARD_GIVEN | {"table": "bloom", "filter_size": 1024}),
    ("`elm`", "elm", ELM_GIVEN),
    ("`online-elm`", "online-elm", ELM_GIVEN),
]
SCALING_ROWS = (300_000, 3_000_000)
SCALING_RUNS = 3
MOST_RATIO = 12

# Linux starts a child's peak at its parent's size, so a small process has to start the command.
LAUNCHER = """
import os, sys
quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
child = os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet)
_, status, used = os.wait4(child, 0)
print(used.ru_utime + used.ru_stime, used.ru_maxrss / 1024)
sys.exit(status != 0)
"""


class Used(NamedTuple):
    seconds: float
    mib: float

    def __str__(self) -> str:
        return f"{self.seconds:.{3 if self.seconds < 0.1 else 2}f} / {self.mib:.0f}"


def cpu_seconds() -> float:
    """Of this process, and of its children that have ended."""
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


def measured(work: Callable[..., Any], *arguments: Any, **options: Any) -> tuple[Any, Used]:
    before, start = reset_peak(), cpu_seconds()
    result = work(*arguments, **options)
    return result, Used(cpu_seconds() - start, max(0, resident_mib("VmHWM") - before))


def generated(rows: int, features: int, classes: int) -> tuple[pd.DataFrame, np.ndarray]:
    """Three overlapping clusters a class, as integers from 0 to 255, and labels as text."""
    random = np.random.default_rng(0)
    centres = random.normal(128, 25, (features, 3 * classes))
    clusters = random.integers(3 * classes, size=rows)
    columns = {
        f"x{feature}": random.normal(centre[clusters], 25).clip(0, 255).astype(int)
        for feature, centre in enumerate(centres)
    }
    labels = np.array([f"c{number}" for number in range(classes)], object)
    return pd.DataFrame(columns, copy=False), labels[clusters % classes]  # as read_csv lays it out


def data_file(folder: Path, size: str, case: Case) -> Path:
    rows, features, classes = SIZES[size]
    X, y = generated(rows, features * (1 if case.form == "table" else STEPS_A_FEATURE), classes)
    if case.form != "table":
        y = X.mean(axis=1).to_numpy() if case.regression else y.astype(str)
        shape = image_shape(size) if case.form == "images" else (-1, 1)
        arrays = {"x": X.to_numpy(np.uint8).reshape(rows, *shape)}
        arrays |= {} if case.kind in DETECTORS else {"y": y}
        np.savez(path := folder / "rows.npz", **arrays)
        return path
    if case.kind not in DETECTORS:
        X = X.copy().assign(label=X.x0 * X.x1 / 255 + X.x2 if case.regression else y)
    X.to_csv(path := folder / "rows.csv", index=False)
    return path


def image_shape(size: str) -> tuple[int, int, int]:
    return STEPS_A_FEATURE, SIZES[size][1], 1


def job_files(folder: Path, size: str) -> None:
    rows, features, classes = SIZES[size]
    X, y = generated(rows + rows // 4, features, classes)
    table, random = X.assign(label=y), np.random.default_rng(1)
    table[:rows].to_csv(folder / "rows.csv", index=False)
    table[rows:].to_csv(folder / "later.csv", index=False)
    sites = X.assign(site=random.integers(50, size=len(y)), label=y)
    sites[:rows].to_csv(folder / "groups.csv", index=False)

    def tone(label: Any, steps: int) -> np.ndarray:
        waves = 900 * np.sin(0.3 * (1 + label) * np.arange(steps)) + random.normal(0, 900, steps)
        return waves.astype(np.int16)

    states = np.arange(rows) * 4 * classes // rows % classes
    steps = {"shake": tone(states, rows), "label": np.char.add("c", states.astype(str))}
    pd.DataFrame(steps).to_csv(folder / "steps.csv", index=False)
    for clip in range(max(8 * classes, rows // ROWS_A_CLIP)):
        (own := folder / "sounds" / f"c{clip % classes}").mkdir(parents=True, exist_ok=True)
        wavfile.write(own / f"{clip}.wav", 8000, tone(clip % classes, CLIP_STEPS))


def provable(build: Path) -> bool:
    report = json.loads((build / "report.json").read_text())
    return report["architecture"] == "logic" and not report["options"]["reloadable"]


def through_api(case: Case, data: Path, folder: Path) -> list[Used | str]:
    roles = {"regression": case.regression, "detection": case.kind in DETECTORS}
    table, read = measured(read_training, data, **roles)
    model = estimator_class(case.kind, case.regression)(random_state=0, **case.settings)
    model, train = measured(told_shape(model, table.row_shape).fit, table.X, table.y)
    _, predict = measured(model.predict, table.X)
    _, save = measured(hwnn.save, model, folder / "api.pkl")
    _, load = measured(hwnn.load, folder / "api.pkl")
    made, build = measured(hwnn.build, model, out=folder / "api", **case.options)
    _, verify = measured(made.verify, table.X, simulator=SIMULATOR, rows=VERIFIED_ROWS)
    prove = measured(made.prove)[1] if provable(made.folder) else ""
    reloads = case.options.get("reloadable")
    refit = measured(lambda: list(made.words(model.refit(table.X, table.y))))[1] if reloads else ""
    return [read, train, predict, save, load, build, verify, prove, refit]


def command(*words: Any, folder: Path | None = None) -> Used:
    line = [sys.executable, "-m", "hwnn", *map(str, words)]
    done = subprocess.run([sys.executable, "-Sc", LAUNCHER, *line], capture_output=True, cwd=folder)
    if done.returncode:
        raise RuntimeError(f"{' '.join(line)} failed:\n{done.stderr.decode()}")
    return Used(*map(float, done.stdout.split()))


def through_cli(case: Case, data: Path, folder: Path) -> list[Used | str]:
    model, out = folder / "cli.pkl", folder / "cli"
    model.unlink(missing_ok=True)
    settings = [f"--set={name}={value}" for name, value in case.settings.items()]
    settings += ["--regression"] * case.regression
    options = [
        f"--{name.replace('_', '-')}" + ("" if value is True else f"={value}")
        for name, value in case.options.items()
    ]
    train = command("train", case.kind, "--data", data, "-o", model, *settings)
    predict = command("predict", "--model", model, "--data", data)
    load = command("info", "--model", model)
    build = command("build", "--model", model, "--out", out, *options)
    verify = command(
        "verify", out, "--data", data, "--rows", VERIFIED_ROWS, "--simulator", SIMULATOR
    )
    prove = command("verify", out, "--prove") if provable(out) else ""
    like = "train", "--like", model, "--data", data, "-o", model
    refit = command(*like) if case.options.get("reloadable") else ""
    return ["", train, predict, "", load, build, verify, prove, refit]


def imports(size: str) -> dict[str, Used]:
    """Each takes in a network of random arrays, and answers the rows."""
    X, (_, features, classes) = generated(*SIZES[size])[0].to_numpy(), SIZES[size]
    draw, luts = np.random.default_rng(0).integers, 100 * classes
    cuts = np.sort(draw(256, size=(features, 8)))
    layer = draw(cuts.size, size=(luts, 6)), draw(2, size=(luts, 64))
    elm = draw(-3, 4, (features, 64)), draw(-99, 99, 64), draw(-7, 8, (64, classes))
    makers = {
        "from_tables": lambda: hwnn.from_tables(cuts, [layer], classes),
        "from_weights": lambda: hwnn.ELMClassifier.from_weights(*elm, X, activation="sign"),
    }
    return {name: measured(lambda make=make: make().predict(X))[1] for name, make in makers.items()}


def print_jobs(sizes: list[str]) -> None:
    columns = []
    for size in sizes:
        with TemporaryDirectory() as scratch:
            job_files(folder := Path(scratch), size)
            jobs = {name: command(*line.split(), folder=folder) for name, line in JOBS.items()}
        columns.append(jobs | imports(size))
    print_head("Job", *sizes)
    for name in columns[0]:
        print_row(name, *(column[name] for column in columns))


def warm_up(cases: list[str], folder: Path) -> None:
    """Load every import, kernel and tool. An ELM's kernels start only after enough work."""
    X, y = generated(150_000, 16, 3)
    hwnn.ELMClassifier(**ELM_GIVEN).fit(X, y).predict(X)
    X, y = generated(150, 32, 3)
    for kind in {CASES[name].kind for name in cases}:
        told_shape(estimator_class(kind)(random_state=0), (32, 1)).fit(X, y).predict(X)
    model = hwnn.WiSARDClassifier(12, 4, random_state=0).fit(X, y)
    hwnn.build(model, out=folder / "api").verify(simulator=SIMULATOR, rows=VERIFIED_ROWS)


def print_steps(part: str, cases: list[str], sizes: list[str], folder: Path) -> None:
    measure = through_api if part == "api" else through_cli
    print_head(f"Case, through the {part.upper()}", "Size", *STEPS)
    for name, size in product(cases, sizes):
        if (case := CASES[name]).form == "images":
            case = case._replace(settings=case.settings | {"image_shape": image_shape(size)})
        print_row(f"`{name}`", size, *measure(case, data_file(folder, size, case), folder))


def print_scaling(kinds: list[str]) -> None:
    few, many = SCALING_ROWS
    sizes = f"{few:,} rows", f"{many:,} rows"
    print_head("One-pass model", "Step", *sizes, "Time ratio", "Bytes for each further row")
    tables = [generated(rows, *SIZES["usual"][1:]) for rows in SCALING_ROWS]
    for title, kind, settings in ONE_PASS:
        if kind not in kinds:
            continue
        # Turn about, so that both sizes meet the same load.
        runs = [[one_pass(kind, settings, *table) for table in tables] for _ in range(SCALING_RUNS)]
        best = np.min(runs, axis=0)  # [sizes, steps, seconds and MiB]
        for step, name in enumerate(("fit", "predict")):
            small, large = (Used(*figures) for figures in best[:, step])
            ratio = large.seconds / small.seconds
            verdict = "" if ratio <= MOST_RATIO else f", above {MOST_RATIO}"
            growth = (large.mib - small.mib) * 2**20 / (many - few)
            print_row(title, name, small, large, f"{ratio:.1f}{verdict}", f"{growth:z.1f}")


def one_pass(kind: str, settings: dict[str, Any], X: Any, y: Any) -> list[Used]:
    """Memory is that beyond the data, the model and the answers."""
    model, fit = measured(estimator_class(kind)(random_state=0, **settings).fit, X, y)
    answers, predict = measured(model.predict, X)
    return [
        used._replace(mib=max(0, used.mib - kept / 2**20))
        for used, kept in ((fit, len(pickle.dumps(model))), (predict, answers.nbytes))
    ]


def run(parts: list[str], cases: list[str], sizes: list[str] | None) -> None:
    with TemporaryDirectory() as scratch:
        warm_up(cases, Path(scratch))
        for part in parts:
            if part == "scaling":
                print_scaling(cases)
            elif part == "jobs":
                print_jobs(sizes or USUAL_SIZES[part])
            else:
                print_steps(part, cases, sizes or USUAL_SIZES[part], Path(scratch))
    print(f"\nThe run took {cpu_seconds():.0f} CPU seconds.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parts = [*USUAL_SIZES, "scaling"]
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument(
        "--sizes", nargs="+", choices=SIZES, help="else all for api, and two for the others"
    )
    options = parser.parse_args()
    # Libraries read these as they load, so the work goes to a new process.
    os.environ.update(NUMBA_NUM_THREADS="1", OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    arguments = options.parts, options.cases, options.sizes
    worker = multiprocessing.get_context("spawn").Process(target=run, args=arguments)
    worker.start()
    worker.join()
    sys.exit(worker.exitcode)


if __name__ == "__main__":
    main()
