"""ELM beside hpelm: one thread each, 1,000 dense sigmoid neurons, and C = 1.

    pip install hpelm==1.0.10
    python benchmarks/elm_peer.py --data DIR

Each library gets the pixels in the form that it takes, made before the clock starts: bytes for
hwnn, and for hpelm floats from 0 to 1 with one-hot targets, in single precision, its faster one.
"""

import contextlib
import io
import os
from pathlib import Path
from typing import Any

import numpy as np
from peers import Figures, compare, timed

NEURONS, C = 1000, 1.0
WIDTHS = {"hwnn, 8 bits": (8, 8, 8, 8), "hwnn, narrow": (8, 3, 5, 8), "hwnn on BLAS": (8, 8, 8, 8)}
WARM_UP_ROWS = 12_000  # enough for hwnn to load its kernels
LIBRARIES = ("hpelm", *WIDTHS)


def fit(library: str, X: Any, y: Any, seed: int) -> Any:
    """Train, and return the model's predict function."""
    if library != "hpelm":
        from hwnn import ELMClassifier

        names = "input_bits", "weight_bits", "hidden_bits", "beta_bits"
        widths = dict(zip(names, WIDTHS[library], strict=True))
        return ELMClassifier(NEURONS, "sigmoid", C=C, random_state=seed, **widths).fit(X, y).predict
    import hpelm

    np.random.seed(seed)
    with contextlib.redirect_stdout(io.StringIO()):
        peer = hpelm.ELM(X.shape[1], y.shape[1], precision="single", norm=1 / C)
        peer.add_neurons(NEURONS, "sigm")
        peer.train(X, y, "c")
    return lambda X: peer.predict(X).argmax(axis=1)


def measure(library: str, path: Path, seed: int) -> Figures:
    os.environ["HWNN_VNNI"] = "0" if library.endswith("BLAS") else "1"
    data = np.load(path)
    X, y, X_test = data["x_train"], data["y_train"], data["x_test"]
    if library == "hpelm":
        X, X_test = X / np.float32(255), X_test / np.float32(255)
        y = np.eye(y.max() + 1, dtype=np.float32)[y]
    fit(library, X[:WARM_UP_ROWS], y[:WARM_UP_ROWS], seed)(X_test[:100])
    return timed(lambda: fit(library, X, y, seed), X_test, data["y_test"])


if __name__ == "__main__":
    compare(__doc__, measure, LIBRARIES)
