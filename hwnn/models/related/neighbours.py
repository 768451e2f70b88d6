"""The nearest neighbours of rows, in time that grows no faster than the table."""

import numpy as np

from hwnn.kernels.chunks import row_chunks

NEIGHBOURS = 128  # of each row, whose distances are looked at
PART_ROWS = 4000  # a larger table is searched in parts
DIRECTIONS = 6  # along which it is halved into those parts
_NUMBER_BITS = np.uint32((1 << PART_ROWS.bit_length()) - 1)


def parts_of(rows: np.ndarray, bearings: np.ndarray, direction: int = 0) -> list[np.ndarray]:
    """Halve the rows at the median of one bearing after another, as a k-d tree does."""
    if len(rows) <= PART_ROWS:
        return [rows]
    order = np.argpartition(bearings[rows, direction % DIRECTIONS].astype("f4"), len(rows) // 2)
    halves = np.split(rows[order], [len(rows) // 2])
    return [part for half in halves for part in parts_of(np.sort(half), bearings, direction + 1)]


def neighbours(places: np.ndarray, of: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Each point's nearest others [points, neighbours] in order, and their squared distances.

    `of` picks the points whose neighbours are wanted.
    """
    of = np.arange(len(places)) if of is None else of
    lengths, count = np.square(places).sum(axis=1), min(NEIGHBOURS, (len(places) - 1) // 2 + 8)
    keys = np.empty((len(of), count), np.uint32)
    for chunk in row_chunks(len(of), len(places)):
        rows = of[chunk]
        squares = (-2 * places[rows]) @ places.T
        squares += lengths
        squares += lengths[rows, None]
        squares[np.arange(len(rows)), rows] = np.inf
        # Positive floats sort as their bits do. With the point's number in the last bits, a
        # plain partition carries it along, several times faster than argpartition.
        bits = np.maximum(squares, 1e-4, out=squares).view(np.uint32)  # below that lies rounding
        bits &= ~_NUMBER_BITS
        bits |= np.arange(len(places), dtype=np.uint32)
        bits.partition(count - 1)
        keys[chunk] = np.sort(bits[:, :count])
    return (keys & _NUMBER_BITS).astype(np.int32), (keys & ~_NUMBER_BITS).view(np.float32)
