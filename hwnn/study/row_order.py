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
    rows = some_rows(len(data), MOST_ROWS)
    table = pd.DataFrame(data.features(rows))
    table = table.iloc[:, some_rows(table.shape[1], MOST_COLUMNS)].select_dtypes(["number", "bool"])
    ranks = np.nan_to_num(table.rank(pct=True).to_numpy(np.float64), nan=0.5)
    labels, near = data.labels[rows], []
    for label in np.flatnonzero(np.bincount(labels) >= FEWEST_ROWS):
        own = ranks[labels == label]
        # Sorting by a column puts like rows together, and ties none of them.
        steps = np.diff(own, axis=0)
        if ((steps >= 0).all(axis=0) ^ (steps <= 0).all(axis=0)).any():
            continue
        asked = some_rows(len(own), 1 + ASKED_ROWS * len(own) // len(rows))
        distances = np.square(own).sum(axis=1) - 2 * own[asked] @ own.T
        distances[np.arange(len(asked)), asked] = np.inf
        near += list(np.abs(distances.argmin(axis=1) - asked) <= max(2, NEAR * len(own)))
    return bool(near) and bool(np.mean(near) >= TIED)


def stretches(data: Dataset, count: int) -> np.ndarray:
    """For each row, which of so many equal stretches of its class it lies in."""
    by_class = pd.Series(data.labels).groupby(data.labels)
    return (by_class.cumcount() * count // by_class.transform("size")).to_numpy()
