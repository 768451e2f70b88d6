"""Sets of codes as candidates: the LUT of a comparator can as well hold any table of its bits."""

from collections.abc import Iterator

import numpy as np

from hwnn.layers.tests.code_sets import CELL_BITS, CELLS, CodeSet

ROUGH_SIZES = 16  # stretches of a number's range, with equal shares of the rows
FEW_STEPS = 4
DOUBT = 10  # rows' worth of the overall mean in each cell's mean
SURE = 3  # standard deviations past chance


def code_bit(place: int) -> CodeSet:
    """One bit of a code, which takes no logic."""
    return CodeSet.of(place, np.arange(CELLS) & 1)


def telling_shifts(column: np.ndarray, wanted: np.ndarray, steps: list[int]) -> Iterator[int]:
    """Where a number's cells say clearly more about the targets than its rough size does.

    That is so when particular values matter, as with prices or packet lengths. `steps` are the
    thresholds at which the class changes outright, and comparators explain a few better.
    """
    steps = steps if len(steps) <= FEW_STEPS else []
    edges = np.union1d(
        np.quantile(column, np.linspace(0, 1, ROUGH_SIZES + 1)), np.subtract(steps, 1)
    )
    rough = np.searchsorted(edges, column)
    means = _sums(rough, wanted.T) / np.maximum(1, np.bincount(rough))
    rest = wanted.T - means[:, rough]
    doubt = DOUBT * rest.var(axis=1, keepdims=True) + 1e-9
    for shift in range(max(1, int(column.max()).bit_length() - CELL_BITS + 2)):
        cells = column >> shift & CELLS - 1
        # By chance alone, each cell adds about 1.
        surprise = (_sums(cells, rest) ** 2 / (_sums(cells, rest**2) + doubt)).sum(axis=1)
        chance = np.count_nonzero(np.bincount(cells))
        if surprise.max() > chance + SURE * (2 * chance) ** 0.5:
            yield shift


def ranked_sets(column: np.ndarray, shift: int, wanted: np.ndarray, most: int) -> list[CodeSet]:
    """For each sum, the cells whose mean target reaches some level; up to `most` sets in all."""
    cells, targets = column >> shift & CELLS - 1, wanted.T[:most]
    sizes, sets = np.bincount(cells, minlength=CELLS), []
    for target in targets:
        means = np.bincount(cells, target - target.mean(), CELLS) / (sizes + DOUBT)
        parts = np.array_split(np.unique(means[sizes > 0])[1:], most // len(targets))
        sets += [CodeSet.of(shift, means >= part[len(part) // 2]) for part in parts if len(part)]
    return list(dict.fromkeys(sets))


def _sums(places: np.ndarray, lines: np.ndarray) -> np.ndarray:
    return np.array([np.bincount(places, line) for line in lines])
