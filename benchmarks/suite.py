"""Time and peak memory of every step, for each kind and option, through the API and the CLI.

    python benchmarks/suite.py [--parts api cli scaling] [--cases wisard elm] [--sizes small rows]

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
from peers import reset_peak, resident_mib

import hwnn
from hwnn.data import read_training
from hwnn.models.kinds import ALL_KINDS, DETECTORS, KINDS, estimator_class, told_shape

SIZES = {  # rows, features, classes
    "small": (150, 4, 3),
    "usual": (10_000, 16, 3),
    "rows": (100_000, 16, 3),
    "features": (10_000, 160, 3),
    "classes": (10_000, 16, 30),
}
USUAL_SIZES = {"api": list(SIZES), "cli": ["small", "rows"]}
STEPS = ("Read", "Train", "Predict", "Save", "Load", "Build", "Verify", "Prove")
VERIFIED_ROWS = 4
SIMULATOR = "icarus"  # it caches nothing, so that a second run measures the same
STEPS_A_FEATURE = 8  # a window is this much longer than a table's row


class Case(NamedTuple):
    kind: str
    settings: dict[str, Any] = {}  # noqa: RUF012
    options: dict[str, Any] = {}  # noqa: RUF012
    regression: bool = False


CASES = {kind: Case(kind) for kind in KINDS | DETECTORS} | {
    "tuned-regressor": Case("tuned-wisard", regression=True),
    "elm-regressor": Case("elm", regression=True),
    "elm-budget": Case("elm", {"lut_budget": 2000}),
    "clusters": Case("wisard", {"clusters": 3}),
    "decline": Case("tuned-wisard", {"decline": 0.1}),
    "latency": Case("tuned-wisard", options={"latency": 3}),
    "max-luts": Case("elm", options={"max_luts": 1500}),
    "bus": Case("wisard", options={"bus": "axi-lite"}),
    "reloadable": Case("tuned-wisard", options={"reloadable": True, "bus": "wishbone"}),
    "scanning-regressor": Case("scanning-wisard", regression=True),
    "front-end": Case("scanning-wisard", {"bands": 6, "frame_steps": 16}),
    "hop": Case("scanning-wisard", options={"hop": 32}),
}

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
    X, y = generated(rows, features * (STEPS_A_FEATURE if scans(case) else 1), classes)
    if scans(case):
        y = X.mean(axis=1).to_numpy() if case.regression else y.astype(str)
        np.savez(path := folder / "rows.npz", x=X.to_numpy(np.uint8)[..., None], y=y)
        return path
    if case.kind not in DETECTORS:
        X = X.copy().assign(label=X.x0 * X.x1 / 255 + X.x2 if case.regression else y)
    X.to_csv(path := folder / "rows.csv", index=False)
    return path


def scans(case: Case) -> bool:
    return ALL_KINDS[case.kind].scans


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
    return [read, train, predict, save, load, build, verify, prove]


def through_cli(case: Case, data: Path, folder: Path) -> list[Used | str]:
    def command(*words: Any) -> Used:
        line = [sys.executable, "-m", "hwnn", *map(str, words)]
        done = subprocess.run([sys.executable, "-Sc", LAUNCHER, *line], capture_output=True)
        if done.returncode:
            raise RuntimeError(f"{' '.join(line)} failed:\n{done.stderr.decode()}")
        return Used(*map(float, done.stdout.split()))

    model, out = folder / "cli.pkl", folder / "cli"
    model.unlink(missing_ok=True)
    settings = [f"--set={name}={value}" for name, value in case.settings.items()]
    settings += ["--regression"] * case.regression
    options = [f"--{name.replace('_', '-')}={value}" for name, value in case.options.items()]
    train = command("train", case.kind, "--data", data, "-o", model, *settings)
    predict = command("predict", "--model", model, "--data", data)
    load = command("info", "--model", model)
    build = command("build", "--model", model, "--out", out, *options)
    verify = command(
        "verify", out, "--data", data, "--rows", VERIFIED_ROWS, "--simulator", SIMULATOR
    )
    prove = command("verify", out, "--prove") if provable(out) else ""
    return ["", train, predict, "", load, build, verify, prove]


def print_row(*cells: Any) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_head(*titles: str) -> None:
    print()
    print_row(*titles)
    print("|---" * len(titles) + "|")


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
        case = CASES[name]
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
            else:
                print_steps(part, cases, sizes or USUAL_SIZES[part], Path(scratch))
    print(f"\nThe run took {cpu_seconds():.0f} CPU seconds.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parts = [*USUAL_SIZES, "scaling"]
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--sizes", nargs="+", choices=SIZES, help="else all, and two for cli")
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
