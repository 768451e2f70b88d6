"""WiSARD beside wisardpkg: one thread each, 1 bit a pixel, tuples of 28, a mapping per class.

    pip install pybind11 && pip install --no-build-isolation wisardpkg==1.6.3
    python benchmarks/wisard_peer.py --data DIR

Each library runs in a process of its own, on the same bits in the form that it takes (lists for
wisardpkg, an array for hwnn), made before the clock starts. Memory is the peak resident size above
that of the loaded data and the warmed library; reading it needs Linux.
"""

import argparse
import ctypes
import multiprocessing
import os
import re
import time
from pathlib import Path
from statistics import mean, median
from typing import Any

import numpy as np

TUPLE_SIZE = 28
SETS = ("mnist", "fashion_mnist")
LIBRARIES = ("wisardpkg", "hwnn")


def resident_mib(field: str) -> float:
    return int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def fit(library: str, X: Any, y: Any, seed: int) -> Any:
    """Train, and return the model's predict function."""
    if library == "hwnn":
        from hwnn import WiSARDClassifier

        model = WiSARDClassifier(TUPLE_SIZE, 1, mapping="per_class", random_state=seed)
        return model.fit(X, y).predict
    import wisardpkg

    peer = wisardpkg.Wisard(TUPLE_SIZE, bleachingActivated=True)  # it seeds itself from the clock
    peer.train(X, y)
    return peer.classify


def measure(library: str, path: Path, seed: int) -> tuple[float, float, float, float]:
    """CPU seconds to fit and to predict, accuracy, and MiB."""
    data = np.load(path)
    pixels = data["x_train"]
    cut = pixels.mean()
    X, y, X_test = (
        (pixels > cut).view(np.uint8),
        data["y_train"],
        (data["x_test"] > cut).view(np.uint8),
    )
    if library == "wisardpkg":
        X, y, X_test = X.tolist(), y.astype(str).tolist(), X_test.tolist()
    fit(library, X[:100], y[:100], seed)(X_test[:100])

    ctypes.CDLL(None).malloc_trim(0)  # freed memory must not hide later use
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before, start = resident_mib("VmRSS"), time.process_time()
    predict = fit(library, X, y, seed)
    fitted = time.process_time()
    answers = predict(X_test)
    done, memory = time.process_time(), resident_mib("VmHWM") - before
    accuracy = float(np.mean(np.asarray(answers).astype(int) == data["y_test"]))
    return fitted - start, done - fitted, accuracy, memory


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds images/")
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    os.environ.update(NUMBA_NUM_THREADS="1", OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")

    print("| Set | Library | Fit, CPU s | Predict, CPU s | Accuracy | Memory, MiB |")
    print("|---|---|---|---|---|---|")
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        for name in SETS:
            path, rows = options.data / "images" / f"{name}.npz", []
            rounds = [  # turn about, so that both meet the same load
                [pool.apply(measure, (library, path, seed)) for library in LIBRARIES]
                for seed in range(options.runs)
            ]
            for library, runs in zip(LIBRARIES, zip(*rounds, strict=True), strict=True):
                fits, predicts, accuracies, memories = zip(*runs, strict=True)
                row = median(fits), median(predicts), 100 * mean(accuracies), max(memories)
                print(
                    "| {} | {} | {:.3f} | {:.3f} | {:.2f}% | {:.0f} |".format(name, library, *row)
                )
                rows.append(row)
            peer, own = rows
            print(
                f"| {name} | hwnn's gain | {peer[0] / own[0]:.0f}× | {peer[1] / own[1]:.0f}× "
                f"| {own[2] - peer[2]:+.2f} | {peer[3] / own[3]:.1f}× |",
                flush=True,
            )


if __name__ == "__main__":
    main()
