"""Inputs that sit on the tests' thresholds, and that visit each cell of their sets."""

from collections import defaultdict

import numpy as np

from hwnn.layers.tests.code_sets import CELLS
from hwnn.layers.tests.layer import Tests
from hwnn.network.base import Network


def aimed(
    network: Network, index: int, random: np.random.Generator, most: int
) -> dict[str, np.ndarray]:
    if index:
        return {}
    tests, top = network.layers[0], network.types[0].tops
    return {
        "thresholds": _on_thresholds(tests, top, random),
        **({"code sets": _on_cells(tests, top, random)} if tests.sets else {}),
    }


def _on_thresholds(tests: Tests, top: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Each feature is on one of its thresholds or just below, and visits each several times."""
    counts = np.bincount(tests.features, minlength=len(top))
    rows = int(np.clip(16 * counts.max(), 64, 512))
    codes = random.integers(0, top + 1, (rows, len(top)))
    by_feature = tests.values[np.argsort(tests.features, kind="stable")].astype(np.int64)
    for feature, values in enumerate(np.split(by_feature, np.cumsum(counts)[:-1])):
        if len(values):
            codes[:, feature] = random.permutation(np.resize(np.union1d(values, values - 1), rows))
    return np.clip(codes, 0, top)


def _on_cells(tests: Tests, top: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Each set of codes sees every one of its cells, twice."""
    shifts: dict[int, set[int]] = defaultdict(set)
    for bit, members in tests.sets.items():
        shifts[int(tests.features[bit])].add(members.shift)
    rows = 2 * CELLS * max(map(len, shifts.values()))
    codes = random.integers(0, top + 1, (rows, len(top)))
    for feature, own in shifts.items():
        shift, cell = np.resize(np.repeat(sorted(own), CELLS), rows), np.arange(rows) % CELLS
        column = codes[:, feature] & ~(CELLS - 1 << shift) | cell << shift
        codes[:, feature] = random.permutation(column & top[feature])
    return codes
