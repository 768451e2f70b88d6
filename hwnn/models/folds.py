"""Training rows held out in turn, to choose a model's settings on."""

import numpy as np

from hwnn.arithmetic import ceil_div

MOST_TRIAL_SUMS = 60  # folds × classes or outputs: a trial's time grows with both


def stratified_folds(
    labels: np.ndarray, count: int, random: np.random.Generator
) -> list[np.ndarray]:
    """All rows, cut into `count` random folds over which every class is spread evenly."""
    order = np.lexsort((random.random(len(labels)), labels))
    return [np.sort(order[fold::count]) for fold in range(count)]


def trial_folds(folds: list[np.ndarray], scored_rows: int, sums: int) -> list[np.ndarray]:
    """The first folds, enough to score so many rows if that is not too slow."""
    needed = ceil_div(scored_rows * len(folds), max(1, sum(map(len, folds))))
    return folds[: min(needed, max(2, MOST_TRIAL_SUMS // sums))]
