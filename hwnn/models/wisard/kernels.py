"""Compiled loops of WiSARD training."""

import numpy as np
from numba import njit
from numpy import uint64


@njit(cache=True, nogil=True)
def merge(
    starts: np.ndarray,
    stored: np.ndarray,
    fresh: np.ndarray,
    merged: np.ndarray,
    was_stored: np.ndarray,
    sizes: np.ndarray,
) -> int:
    """Unite each table's stored addresses with its sorted `fresh` ones; return how many result."""
    end = 0
    for table in range(len(fresh)):
        first, old, last = end, starts[table], starts[table + 1]
        for address in fresh[table]:
            while old < last and stored[uint64(old)] <= address:
                merged[uint64(end)], was_stored[uint64(end)] = stored[uint64(old)], True
                old += 1
                end += 1
            merged[uint64(end)] = address
            end += end == first or merged[uint64(end - 1)] != address
        for rest in range(old, last):
            merged[uint64(end)], was_stored[uint64(end)] = stored[uint64(rest)], True
            end += 1
        sizes[table] = end - first
    return end
