"""Training rows held out in turn, to choose a model's settings on."""

import numpy as np


def stratified_folds(
    labels: np.ndarray, count: int, random: np.random.Generator
) -> list[np.ndarray]:
    """All rows, cut into `count` random folds over which every class is spread evenly."""
    order = np.lexsort((random.random(len(labels)), labels))
    return [np.sort(order[fold::count]) for fold in range(count)]
