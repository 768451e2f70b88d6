"""Whether a file's order ties its rows together, as when it lists one run or person after another.

A random held-out row then has a near copy among the training rows, and flatters the model.
"""

import numpy as np
import pandas as pd

from hwnn.kernels.chunks import some_rows
from hwnn.study.datasets import Dataset

NEAR = 0.05  # of a class's rows, to either side: chance puts a tenth of the likest rows there
TIED = 0.6  # the share of rows whose likest is that near, from which they count as tied
FEWEST_ROWS = 30  # of a class, for it to have a say
ASKED_ROWS, MOST_ROWS, MOST_COLUMNS = 400, 8000, 256


def rows_are_tied(data: Dataset) -> bool:
    """Whether most rows lie close, in the file, to the row of their class that is likest them."""
    if data.regression and _sorted(pd.DataFrame(data.y.astype(np.float64))).any():
        return False
    rows = some_rows(len(data), MOST_ROWS)
    X = data.features(rows)
    X = X.select_dtypes(["number", "bool"]) if isinstance(X, pd.DataFrame) else X
    if not X.shape[1] or (isinstance(X, np.ndarray) and X.dtype.kind not in "biuf"):
        return False
    table = pd.DataFrame(np.asarray(X)[:, some_rows(X.shape[1], MOST_COLUMNS)].astype(np.float64))
    ranks, labels, near = table.rank(pct=True), data.labels[rows], []
    for label in np.flatnonzero(np.bincount(labels) >= FEWEST_ROWS):
        # Sorting puts like rows together and ties none, so a sorted column and all trends go.
        kept = (part := ranks[labels == label]).loc[:, ~_sorted(part)].fillna(0.5).to_numpy()
        trends = np.vander(np.linspace(-1, 1, len(kept)), 4)
        own = kept - trends @ np.linalg.lstsq(trends, kept)[0]
        if not (np.abs(own) > 1e-9).any():
            continue
        asked = some_rows(len(own), 1 + ASKED_ROWS * len(own) // len(rows))
        distances = np.square(own).sum(axis=1) - 2 * own[asked] @ own.T
        distances[np.arange(len(asked)), asked] = np.inf
        near += list(np.abs(distances.argmin(axis=1) - asked) <= max(2, NEAR * len(own)))
    return bool(near) and bool(np.mean(near) >= TIED)


def _sorted(table: pd.DataFrame) -> np.ndarray:
    """For each column, whether it never falls or never rises."""
    steps = table.ffill().diff()
    return ~((steps > 0).any() & (steps < 0).any()).to_numpy()


def stretch(data: Dataset, start: float, end: float) -> tuple[np.ndarray, np.ndarray]:
    """The rows that train, and those that lie between these shares of their class.

    A run may cross either end, so the rows near the stretch do neither.
    """
    by_class = pd.Series(data.labels).groupby(data.labels)
    places = (by_class.cumcount() / by_class.transform("size")).to_numpy()
    train = (places < start - NEAR) | (places >= end + NEAR)
    return np.flatnonzero(train), np.flatnonzero((start <= places) & (places < end))
