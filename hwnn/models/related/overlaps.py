"""Find rows that are windows of one recording and share steps, in whatever order they come."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from hwnn.inputs.columns import Columns
from hwnn.kernels.chunks import row_chunks, some_rows
from hwnn.models.related.points import hash_factors, numbers, scrambled

PROBED_ROWS, PROBED_CELLS = 64, 1 << 15
SPARE_BITS = 12  # a match carries so many more than it takes to name one cell of the table
LONGEST_MATCH = 32  # cells; where readings repeat so often that it takes more, none is sought
LEAST_SHARE = 0.15  # of the probed rows must run on into another
FEW_STRIDES = 8


def find_starts(table: Columns, rows: np.ndarray) -> np.ndarray | None:
    """Where each of these distinct rows starts, counted in cells; None if they do not overlap.

    One row runs on into another if it holds, further on, the cells with which that one begins.
    Recordings that nothing joins are laid far apart.
    """
    width = table.width
    probed = some_rows(len(rows), int(np.clip(PROBED_CELLS // width, 8, PROBED_ROWS)))
    cells = scrambled(numbers(table, rows[probed], slice(None)))
    repeats = (np.count_nonzero(np.diff(cells) == 0) + 1) / (cells.size + 1)
    bits = np.log2(len(rows) * width) + SPARE_BITS
    length = int(np.ceil(bits / max(-np.log2(repeats), 1e-3)))
    if length >= min(width, LONGEST_MATCH + 1):
        return None
    factors = hash_factors(length)
    heads = [
        scrambled(numbers(table, rows[part], slice(length))) @ factors
        for part in row_chunks(len(rows), max(length, width // 8))
    ]
    keys, owners, uses = np.unique(np.concatenate(heads), return_index=True, return_counts=True)

    def matches(asked: np.ndarray, shifts: np.ndarray) -> np.ndarray:
        """[3, n]: an asked row, a row that begins within it, and how many cells later."""
        cells = scrambled(numbers(table, rows[asked], slice(None)))
        hashes = sliding_window_view(cells, length, axis=1)[:, shifts] @ factors
        places = keys.searchsorted(hashes).clip(max=len(keys) - 1)
        later = owners[places]
        # A beginning that several rows have, such as silence, joins nothing.
        found = (keys[places] == hashes) & (uses[places] == 1) & (later != asked[:, None])
        row, shift = np.nonzero(found)
        return np.array([asked[row], later[row, shift], shifts[shift]])

    shifts = np.arange(1, width - length + 1)
    earlier, _, found = matches(probed, shifts)
    nearest = np.unique(earlier, return_index=True)[1]
    if len(nearest) < max(2, LEAST_SHARE * len(probed)):
        return None
    if len(strides := np.unique(found[nearest])) <= FEW_STRIDES:
        shifts = np.unique(np.outer(strides, (1, 2, 3)))  # windows may have been left out
        shifts = shifts[shifts <= width - length]
    everyone, parts = np.arange(len(rows)), row_chunks(len(rows), max(width, len(shifts) * length))
    parents, starts = everyone.copy(), np.zeros(len(rows), np.int64)
    for part in parts:
        earlier, later, found = matches(everyone[part], shifts)
        parents[later], starts[later] = earlier, found
    for _ in range(len(rows).bit_length()):  # each pass doubles the chain that has been summed
        starts, parents = starts + starts[parents], parents[parents]
    extents = np.zeros(len(rows), np.int64)
    np.maximum.at(extents, parents, starts + 2 * width)
    return starts + (extents.cumsum() - extents)[parents]
