"""The scanning WiSARD's accuracy, speed and circuits, as the tables of docs/scanning-wisard.md.

    python benchmarks/scanning.py --data DIR --out DIR [JOB or SET ...] [--circuits]

signals     the five signal sets, with the defaults
others      four more signal sets
ucr         the sets of DIR/ucr, beside MiniRocket's published accuracies in its index.csv
images      MNIST, Fashion-MNIST and CIFAR-10 (an .npz of DIR/images, or the file of --cifar)
hop         the bearing set, sized for the iCEBreaker
minirocket  aeon's MiniRocketClassifier on the signal sets, or on those named. It needs aeon and
            not hwnn, so it can run in an environment of its own

Each model is trained with three seeds. With --circuits, seed 0's is also synthesised, and verified
on every test row; the hop's is routed. Models and builds stay in --out, and are used again if they
are there. Times are CPU seconds, without loading or compiling kernels.
"""

import argparse
import json
import resource
import time
from pathlib import Path
from typing import Any

import numpy as np

SIGNALS = ("bearing", "har", "spoken_digits", "osuleaf", "gunpoint")
OTHERS = ("acsf1", "arrowhead", "bearing_48k", "italy")
IMAGES = {
    "mnist": {"image_shape": (28, 28)},
    "fashion_mnist": {"image_shape": (28, 28), "lut_budget": 2000},
    "cifar10": {"image_shape": (32, 32, 3), "lut_budget": 7500},
}
SETTINGS: dict[str, dict[str, Any]] = {**IMAGES, "hop": {"table_budget": 56_000}}
SHAPE = ("rams", "tuple_size", "regions", "entry_bits", "bands", "frame_steps")
STEP_CYCLES = 2000
HOP, HOP_STEP_CYCLES = 256, 1000  # 12 kHz from a clock of 12 MHz


def load(name: str, options: argparse.Namespace) -> list[np.ndarray]:
    path = options.data / ("images" if name in IMAGES else "signals") / f"{name}.npz"
    path = path if path.exists() or name in SETTINGS else options.data / "ucr" / path.name
    path = {"hop": path.with_stem("bearing"), "cifar10": options.cifar or path}.get(name, path)
    arrays = np.load(path)
    return [arrays[key] for key in ("x_train", "y_train", "x_test", "y_test")]


def measured(model: Any, X: Any, y: Any, X_test: Any, y_test: Any) -> dict[str, float]:
    start, wall = time.process_time(), time.perf_counter()
    model.fit(X, y)
    fitted, wall = time.process_time(), time.perf_counter() - wall
    answers = model.predict(X_test)
    return {
        "accuracy": 100 * float(np.mean(answers == y_test)),
        "fit": fitted - start,
        "predict": time.process_time() - fitted,
        "fit_wall": wall,
        "peak_mib": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024,
    }


def minirocket(options: argparse.Namespace) -> None:
    from aeon.classification.convolution_based import MiniRocketClassifier

    for name in [job for job in options.jobs if job != "minirocket"] or SIGNALS:
        X, y, X_test, y_test = load(name, options)
        X, X_test = (np.ascontiguousarray(rows.transpose(0, 2, 1)) for rows in (X, X_test))
        some = np.unique(y, return_index=True)[1]
        MiniRocketClassifier().fit(X[some], y[some]).predict(X[some])
        figures = measured(MiniRocketClassifier(random_state=0), X, y, X_test, y_test)
        show(f"minirocket {name}", figures)


def scanning(name: str, options: argparse.Namespace) -> float:
    import hwnn

    rows, settings, runs = load(name, options), SETTINGS.get(name, {}), []
    for seed in range(options.seeds):
        path = options.out / f"{name}_{seed}.pkl"
        if not path.with_suffix(".json").exists():
            quick = settings | {"table_budget": 20_000, "epochs": 1}
            warm = hwnn.ScanningWiSARDClassifier(**quick).fit(rows[0][:20], np.arange(20) % 2)
            warm.predict(rows[0][:20])
            model = hwnn.ScanningWiSARDClassifier(**settings, random_state=seed)
            figures = measured(model, *rows)
            hwnn.save(model, path)
            path.with_suffix(".json").write_text(json.dumps(figures))
        runs.append(json.loads(path.with_suffix(".json").read_text()))
    model = hwnn.load(options.out / f"{name}_0.pkl")
    shape = model.network_.describe()
    show(
        name,
        {key: np.mean([run[key] for run in runs]) for key in runs[0]}
        | {"seeds": [round(run["accuracy"], 2) for run in runs]}
        | {key: shape[key] for key in SHAPE if key in shape},
    )
    if options.circuits:
        show(f"{name} circuit", circuit(name, model, rows[2], options.out / name))
    return float(np.mean([run["accuracy"] for run in runs]))


def circuit(name: str, model: Any, X_test: np.ndarray, out: Path) -> dict[str, Any]:
    import hwnn

    steps = model.network_.steps
    if name == "hop":
        pace = {"hop": HOP, "interval": steps * HOP_STEP_CYCLES}
        build = hwnn.build(model, "icebreaker", out=out, scores=False, **pace)
        build.bitstream()
    else:
        interval = steps * (1 if name in IMAGES else STEP_CYCLES)
        build = hwnn.build(model, "arty_a7", out=out, scores=False, interval=interval)
        build.synthesize()
    resources = build.report["resources"]
    counted = resources["routed"] or resources["synthesis"]
    figures = {key: counted.get(key) for key in ("lut", "ff", "bram", "dsp", "carry", "fmax_mhz")}
    return figures | {
        "estimated_lut": resources["estimate"]["lut"],
        "step_cycles": build.report["plan"]["step_cycles"],
        "latency": build.report["timing"]["latency_cycles"],
        "verified": build.verify(X_test, simulator="verilator").summary(),
    }


def show(title: str, figures: dict[str, Any]) -> None:
    rounded = {k: round(float(v), 3) if isinstance(v, float) else v for k, v in figures.items()}
    print(title, json.dumps(rounded), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("jobs", nargs="*", default=["signals", "others", "ucr", "hop", "images"])
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--cifar", type=Path)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--circuits", action="store_true")
    options = parser.parse_args()
    if "minirocket" in options.jobs:
        minirocket(options)
        return
    for job in options.jobs:
        ucr = [path.stem for path in sorted(options.data.glob("ucr/*.npz"))]
        groups = {"signals": SIGNALS, "others": OTHERS, "ucr": ucr, "images": tuple(IMAGES)}
        show(job, {"mean": np.mean([scanning(name, options) for name in groups.get(job, [job])])})


if __name__ == "__main__":
    main()
