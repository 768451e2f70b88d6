"""Rows of any table as points, between which distances can be taken."""

import zlib

import numpy as np

from hwnn.inputs.columns import Columns, cell_number, cell_text, distinct_cells
from hwnn.inputs.deferred import HELD_CELLS
from hwnn.kernels.chunks import row_chunks, some_rows
from hwnn.models.related.neighbours import DIRECTIONS

MOST_COLUMNS = 64  # a draw of so many keeps the distances of a wider table well enough
SAMPLE_ROWS = 512  # that set each column's centre and scale
TAIL = 0.01  # at each end of a column, which has no say in its scale
FARTHEST = 6  # standard deviations; one wild reading must not outweigh the other columns
FEW_VALUES = 6  # a column of so few numbers may well hold categories, and is taken as text
MOST_TEXTS = 16  # of a column, that get an axis each


def numbers(table: Columns, rows: np.ndarray | slice, columns: np.ndarray | slice) -> np.ndarray:
    """Some cells as floats. A text is its hash, and a missing cell is NaN."""
    if table.is_deferred:
        table = table.rows(rows)
        parts = map(table.rows, row_chunks(max(1, len(table)), table.width, HELD_CELLS))
        return np.vstack([numbers(part, slice(None), columns) for part in parts])
    if (matrix := table.matrix) is not None:
        if isinstance(rows, slice) or isinstance(columns, slice):
            return matrix[rows, columns].astype(np.float64)
        if table.width <= 16 * len(columns):  # whole rows are far quicker to pick
            return matrix[rows].take(columns, axis=1).astype(np.float64)
        return matrix[np.c_[rows], columns].astype(np.float64)
    chosen = np.arange(table.width)[columns]
    return np.column_stack([_numbers(np.asarray(table.cells[j][rows]))[0] for j in chosen])


def _numbers(column: np.ndarray) -> tuple[np.ndarray, bool]:
    """With whether any cell is a text."""
    if column.dtype.kind in "biuf":
        return column.astype(np.float64), False
    cells, places = distinct_cells(column)
    values = [cell_number(cell) for cell in cells]
    hashed = [
        zlib.crc32(cell_text(cell).encode(errors="replace")) if value is None else value
        for cell, value in zip(cells, values, strict=True)
    ]
    return np.array(hashed, np.float64)[places], None in values


def scrambled(values: np.ndarray) -> np.ndarray:
    """A 64-bit hash of each float, which is the same for 0 and -0."""
    bits = np.where(np.isnan(values), np.nan, values + 0.0).view(np.uint64)
    bits = (bits ^ bits >> np.uint64(32)) * np.uint64(0x9E3779B97F4A7C15)
    return bits ^ bits >> np.uint64(29)


def _commonest(column: np.ndarray) -> np.ndarray:
    values, counts = np.unique(column, return_counts=True)
    return values[np.argsort(-counts, kind="stable")[:MOST_TEXTS]]


def hash_factors(count: int) -> np.ndarray:
    """Odd numbers. Their dot product with scrambled cells is a hash of the row."""
    return np.random.default_rng(0).integers(1 << 63, size=count, dtype=np.uint64) | np.uint64(1)


class Points:
    """Some columns that vary, each at a variance of about 1. Rows are worked out on demand."""

    def __init__(self, table: Columns) -> None:
        self.table = table
        rows, drawn = some_rows(len(table), SAMPLE_ROWS), some_rows(table.width, 4 * MOST_COLUMNS)
        sample = numbers(table, rows, drawn)
        known = ~np.isnan(sample)
        changes = ((sample[1:] != sample[:-1]) & (known[1:] | known[:-1])).sum(axis=0)
        # Columns that seldom change, as an image's border, say little about which row this is.
        ranked = np.lexsort((np.random.default_rng(0).random(len(drawn)), -changes))
        chosen = np.sort(ranked[: max(1, min(MOST_COLUMNS, np.count_nonzero(changes)))])
        self.columns, sample = drawn[chosen], sample[:, chosen]
        sample = np.sort(np.nan_to_num(sample, nan=0, posinf=0, neginf=0).clip(-1e150, 1e150), 0)
        values = 1 + np.count_nonzero(np.diff(sample, axis=0), axis=0)
        texts = [
            not table.is_deferred and _numbers(np.asarray(table.cells[j][rows]))[1]
            for j in self.columns
        ]
        self.texts = texts | ((values > 2) & (values <= FEW_VALUES))
        tail = int(TAIL * len(sample))
        self.centre, inner = sample[len(sample) // 2], sample[tail : len(sample) - tail].std(axis=0)
        spread = np.where(inner > 0, inner, sample.std(axis=0))
        self.spread = np.where(spread > 0, spread, 1)
        gaps = np.diff(sample, axis=0) / self.spread
        steps = np.where(self.texts, 2**0.5, gaps.min(axis=0, where=gaps > 0, initial=FARTHEST))
        self.commonest = {j: _commonest(sample[:, j]) for j in np.flatnonzero(self.texts)}
        self.step = float(np.median(steps))  # the least by which a usual column can differ
        self.hashes, self.bearings = self._hashes_and_bearings()

    def _hashes_and_bearings(self) -> tuple[np.ndarray, np.ndarray]:
        """One pass gives each row's hash, and where it lies along a few random directions."""
        count, axes = len(self.table), self.at(np.arange(1)).shape[1]
        hashes, bearings = np.empty(count, np.uint64), np.empty((count, DIRECTIONS), np.float16)
        directions = np.random.default_rng(0).normal(size=(axes, DIRECTIONS)).astype(np.float32)
        factors = hash_factors(len(self.columns))
        for rows in row_chunks(count, max(axes, self.table.width // 8), 1 << 16):
            cells = self.cells(rows)
            hashes[rows] = scrambled(cells) @ factors
            bearings[rows] = self.placed(cells) @ directions
        return hashes, bearings

    def cells(self, rows: np.ndarray | slice) -> np.ndarray:
        return numbers(self.table, rows, self.columns)

    def placed(self, cells: np.ndarray) -> np.ndarray:
        """[rows, axes]. A missing number lies at its column's centre."""
        with np.errstate(all="ignore"):
            scaled = ((cells - self.centre) / self.spread).astype(np.float32)
        scaled[np.isnan(scaled)] = 0
        scaled.clip(-FARTHEST, FARTHEST, out=scaled)
        texts = [cells[:, [column]] == known for column, known in self.commonest.items()]
        return np.hstack([scaled[:, ~self.texts], *texts], dtype=np.float32) if texts else scaled

    def at(self, rows: np.ndarray) -> np.ndarray:
        return self.placed(self.cells(rows))
