"""Time and peak memory of every step, for every model kind, through the API and the command line.

    python benchmarks/suite.py [--kinds wisard elm] [--sizes small usual]

Each cell is CPU seconds, with those of child processes, and peak MiB. Through the API that is the
peak above what the process held before the step; through the command line, the whole process's.
The data is generated, and models have their default settings. Reading memory needs Linux.
"""

import argparse
import os
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from peers import reset_peak, resident_mib

import hwnn
from hwnn.data import read_training
from hwnn.models.kinds import KINDS, estimator_class

SIZES = {  # rows, features, classes
    "small": (150, 4, 3),
    "usual": (5_000, 16, 4),
    "rows": (50_000, 16, 4),
    "features": (5_000, 160, 4),
    "classes": (5_000, 16, 40),
}
VERIFIED_ROWS = 16
ELM_INTERVAL = 200  # without one, an ELM's circuit grows to fill the board


def write_table(path: Path, rows: int, features: int, classes: int) -> None:
    """Three overlapping clusters a class, as 8-bit integers."""
    random = np.random.default_rng(0)
    clusters = random.integers(3 * classes, size=rows)
    centres = random.normal(128, 25, (3 * classes, features))
    X = np.clip(centres[clusters] + random.normal(0, 25, (rows, features)), 0, 255).astype(int)
    labels = np.char.add("c", (clusters % classes).astype(str))
    pd.DataFrame(X).add_prefix("x").assign(label=labels).to_csv(path, index=False)


def through_api(kind: str, data: Path, folder: Path, *, circuits: bool = True) -> list[str]:
    cells = []

    def step(work: Callable[[], Any]) -> Any:
        before, start = reset_peak(), sum(os.times()[:4])
        result = work()
        cells.append(f"{sum(os.times()[:4]) - start:.2f} / {resident_mib('VmHWM') - before:.0f}")
        return result

    table = step(lambda: read_training(data))
    model = step(lambda: estimator_class(kind)(random_state=0).fit(table.X, table.y))
    step(lambda: model.predict(table.X))
    step(lambda: hwnn.save(model, folder / "api.pkl"))
    step(lambda: hwnn.load(folder / "api.pkl"))
    if circuits:
        interval = ELM_INTERVAL if "elm" in kind else None
        build = step(lambda: hwnn.build(model, out=folder / "api", interval=interval))
        step(lambda: build.verify(table.X, simulator="icarus", rows=VERIFIED_ROWS))
    return cells


def through_cli(kind: str, data: Path, folder: Path) -> list[str]:
    def step(*arguments: Any) -> str:
        command = [sys.executable, "-m", "hwnn", *map(str, arguments)]
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        _, process.returncode, used = os.wait4(process.pid, 0)
        assert not process.returncode, command
        return f"{used.ru_utime + used.ru_stime:.2f} / {used.ru_maxrss / 1024:.0f}"

    model, out = folder / "cli.pkl", folder / "cli"
    return [
        "",
        step("train", kind, "--data", data, "-o", model),
        step("predict", "--model", model, "--data", data),
        "",
        step("info", "--model", model),
        step(
            "build", "--model", model, "--out", out, *["--interval", ELM_INTERVAL] * ("elm" in kind)
        ),
        step("verify", out, "--data", data, "--simulator", "icarus", "--rows", VERIFIED_ROWS),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kinds", nargs="+", default=list(KINDS))
    parser.add_argument("--sizes", nargs="+", default=list(SIZES))
    parser.add_argument("--cli-sizes", nargs="*", default=["small", "rows"])
    arguments = parser.parse_args()
    print("| Kind | Size | Through | Read | Train | Predict | Save | Load | Build | Verify |")
    print("|---" * 10 + "|")
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for size, shape in SIZES.items():
            write_table(folder / f"{size}.csv", *shape)
        for kind in arguments.kinds:
            through_api(kind, folder / "small.csv", folder, circuits=False)  # imports and kernels
            routes = [
                ("API", through_api, arguments.sizes),
                ("CLI", through_cli, arguments.cli_sizes),
            ]
            for route, measure, sizes in routes:
                for size in sizes:
                    cells = measure(kind, folder / f"{size}.csv", folder)
                    print(f"| `{kind}` | {size} | {route} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
