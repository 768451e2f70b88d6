"""WiSARD beside wisardpkg: one thread each, 1 bit a pixel, tuples of 28, a mapping per class.

    pip install pybind11 && pip install --no-build-isolation wisardpkg==1.6.3
    python benchmarks/wisard_peer.py --data DIR

Each library gets the same bits in the form that it takes (lists for wisardpkg, an array for hwnn),
made before the clock starts.
"""

from pathlib import Path
from typing import Any

import numpy as np
from peers import Figures, compare, timed

TUPLE_SIZE = 28
LIBRARIES = ("wisardpkg", "hwnn")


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


def measure(library: str, path: Path, seed: int) -> Figures:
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
    return timed(lambda: fit(library, X, y, seed), X_test, data["y_test"])


if __name__ == "__main__":
    compare(__doc__, measure, LIBRARIES)
