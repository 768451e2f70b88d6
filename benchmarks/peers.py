"""What the benchmarks beside other libraries share: the clock, the memory gauge and the table.

Each run has a process of its own and one thread. Memory is the peak resident size above that of
the loaded data and the warmed library; reading it needs Linux.
"""

import argparse
import ctypes
import multiprocessing
import os
import re
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import mean, median
from typing import Any

import numpy as np

SETS = ("mnist", "fashion_mnist")
Figures = tuple[float, float, float, float]  # CPU seconds to fit and to predict, accuracy, MiB


def resident_mib(field: str) -> float:
    return int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def reset_peak() -> float:
    """Start a new peak, and give the MiB resident now."""
    ctypes.CDLL(None).malloc_trim(0)  # freed memory must not hide later use
    Path("/proc/self/clear_refs").write_text("5")
    return resident_mib("VmRSS")


def timed(fit: Callable[[], Any], X_test: Any, y_test: np.ndarray) -> Figures:
    """`fit` trains and returns the model's predict function."""
    before, start = reset_peak(), time.process_time()
    predict = fit()
    fitted = time.process_time()
    answers = predict(X_test)
    done, memory = time.process_time(), resident_mib("VmHWM") - before
    accuracy = float(np.mean(np.asarray(answers).astype(int) == y_test))
    return fitted - start, done - fitted, accuracy, memory


def compare(
    description: str, measure: Callable[[str, Path, int], Figures], libraries: Sequence[str]
) -> None:
    """Read the command line and print the table. The first library is the peer."""
    parser = argparse.ArgumentParser(description=description.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds images/")
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    os.environ.update(NUMBA_NUM_THREADS="1", OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")

    print("| Set | Library | Fit, CPU s | Predict, CPU s | Accuracy | Memory, MiB |")
    print("|---|---|---|---|---|---|")
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        for name in SETS:
            path, rows = options.data / "images" / f"{name}.npz", []
            rounds = [  # turn about, so that all meet the same load
                [pool.apply(measure, (library, path, seed)) for library in libraries]
                for seed in range(options.runs)
            ]
            for library, runs in zip(libraries, zip(*rounds, strict=True), strict=True):
                fits, predicts, accuracies, memories = zip(*runs, strict=True)
                row = median(fits), median(predicts), 100 * mean(accuracies), max(memories)
                print(
                    "| {} | {} | {:.3f} | {:.3f} | {:.2f}% | {:.0f} |".format(name, library, *row)
                )
                rows.append(row)
            peer = rows[0]
            for library, own in zip(libraries[1:], rows[1:], strict=True):
                print(
                    f"| {name} | gain of {library} | {peer[0] / own[0]:.1f}× "
                    f"| {peer[1] / own[1]:.1f}× | {own[2] - peer[2]:+.2f} "
                    f"| {peer[3] / own[3]:.1f}× |",
                    flush=True,
                )
