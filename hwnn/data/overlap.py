"""Find test rows that are copies of training rows, whatever order or format they were saved in.

Honest samples of coarse data share rows too. The share of training rows that recur among the
training rows says how many to expect, and only a clear excess counts as copying.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

# Distances between rows, in standard deviations of a column.
SAME = 1e-4  # survives float32, and six printed digits
ROUNDED = 1e-2  # counts only where every test row is this near
CHANCE = 1e-4  # that an honest test set shares as many rows
LEAST_EXCESS = 0.01  # of the test rows; published splits have a few such rows
_DIRECTIONS = 6
_SAMPLE_ROWS = 5000
_BLOCK_CELLS = 1 << 20


def copied_rows(X: Any, y: Any, X_test: Any, y_test: Any, regression: bool) -> np.ndarray:
    """For each test row, whether it was copied from the training rows."""
    from scipy.spatial import KDTree

    points, test = _projected([(X, y), (X_test, y_test)], regression)
    _, first, counts = np.unique(points[:, 0].round(11), return_index=True, return_counts=True)
    tree = KDTree(points[first], balanced_tree=False)
    distances, nearest = tree.query(test, distance_upper_bound=ROUNDED)
    if (distances <= SAME).all() and np.array_equal(np.bincount(nearest), counts):
        return np.ones(len(test), bool)
    if len(counts) > 50:  # a file that is written out twice is no coarser for it
        counts = counts // np.gcd.reduce(counts)
    some = slice(None, None, len(counts) // _SAMPLE_ROWS + 1)
    gaps = tree.query(tree.data[some], [2], distance_upper_bound=ROUNDED)[0][:, 0]

    def recurring(within: float) -> float:
        alone = np.mean((counts[some] == 1) & (gaps > within)) * len(counts)
        return max(1 - alone / counts.sum(), 0)

    for within in (SAME, ROUNDED):
        if (distances <= within).all() and recurring(within) < 0.1:
            return np.ones(len(test), bool)
    for seen, within in ((distances <= ROUNDED, ROUNDED), (distances <= SAME, SAME)):
        if (seen.all() or within == SAME) and _is_excess(seen, recurring(within), counts.sum()):
            return seen
    return np.zeros(len(test), bool)


def _is_excess(seen: np.ndarray, expected: float, training_rows: int) -> bool:
    from scipy.stats import betabinom

    # Rows recur in pairs, so the training rows give half as many independent trials.
    known = training_rows / 2
    tail = betabinom.sf(seen.sum() - 1, len(seen), expected * known + 1, (1 - expected) * known + 1)
    return bool(seen.mean() > expected + LEAST_EXCESS and tail < CHANCE)


def _projected(parts: list[tuple[Any, Any]], regression: bool) -> list[np.ndarray]:
    """Each row, with its label, as a point in a few dimensions that keep distances roughly."""
    sides = [(X, np.reshape(y, (len(X), -1))) for X, y in parts]
    X, y = sides[0]
    sample = _numbers(X, y, slice(None, None, len(X) // 500 + 1), regression)
    spread = np.nan_to_num(pd.DataFrame(sample).std().to_numpy())
    spread = np.where(spread > 0, spread, 1)
    directions = np.random.default_rng(0).normal(size=(len(spread), _DIRECTIONS))
    directions /= np.sqrt(directions.size)

    def blocks(X: Any, y: np.ndarray) -> Iterator[np.ndarray]:
        step = _BLOCK_CELLS // len(spread) + 1
        for start in range(0, len(X), step):
            values = _numbers(X, y, slice(start, start + step), regression) / spread
            yield np.where(np.isnan(values), -np.pi, values) @ directions

    return [np.concatenate(list(blocks(*side))) for side in sides]


def _numbers(X: Any, y: np.ndarray, rows: slice, regression: bool) -> np.ndarray:
    """Rows at float32's precision, with a number for each text and NaN for what is not finite."""
    if isinstance(X, pd.DataFrame):
        columns = [
            column.to_numpy(np.float64, na_value=np.nan)
            if column.dtype.kind in "biuf"
            else _hashed(column)
            for _, column in X.iloc[rows].items()
        ]
    else:
        columns = [X[rows]]
    labels = y[rows] if regression else _hashed(pd.Series(y[rows, 0]))
    with np.errstate(over="ignore"):
        values = np.column_stack([*columns, labels]).astype(np.float32).astype(np.float64)
    values[np.isinf(values)] = np.nan
    return values


def _hashed(texts: pd.Series) -> np.ndarray:
    places, distinct = texts.factorize()
    hashes = pd.util.hash_array(np.array([str(text) for text in distinct], object))
    return np.append(hashes / 2.0**64, np.nan)[places]
