"""A layer's bias, multiplier, shift and activation in one compiled pass. It checks no bounds."""

import numpy as np
from numba import njit


@njit(cache=True, nogil=True)
def activate(
    sums: np.ndarray,
    bias: np.ndarray,
    multiplier: np.ndarray,
    shift: int,
    last: int,
    wrap: bool,
    table: np.ndarray,
    fraction_bits: int,
    out: np.ndarray,
) -> None:
    """Levels run from 0 to `last`. An empty table passes them through."""
    nodes = np.uint64(sums.shape[1])
    levels = np.empty(nodes, np.uint32)
    for row in range(len(sums)):
        for node in range(nodes):
            level = (sums[row, node] + bias[node]) * multiplier[node] >> shift
            levels[node] = level & last if wrap else min(max(level, 0), last)
        if not len(table):
            for node in range(nodes):
                out[row, node] = levels[node]
        elif not fraction_bits:
            for node in range(nodes):
                out[row, node] = table[levels[node]]
        else:
            for node in range(nodes):
                index = np.uint32(levels[node] >> fraction_bits)
                rise = table[index + np.uint32(1)] - table[index]
                fraction = levels[node] & ((1 << fraction_bits) - 1)
                out[row, node] = table[index] + (rise * fraction >> fraction_bits)
