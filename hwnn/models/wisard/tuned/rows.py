"""Training rows as packed input bits."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from hwnn.arithmetic import ceil_div
from hwnn.limits import check_limit
from hwnn.models.wisard.tuned.bit_blocks import BLOCK_BITS, WORDS, transpose, transpose_back
from hwnn.models.wisard.tuned.candidates import Candidates

MAX_PACKED_CELLS = 1 << 36


@dataclass(frozen=True)
class PackedRows:
    """The bits that a table may read, twice over: packed along the rows, and along the bits.

    Whole blocks of room for hidden LUTs' outputs come first, and then the candidates. Each batch of
    rows is padded to whole blocks, and so are the bits, with one or more of 0.
    """

    by_bit: np.ndarray  # [bits, rows / 64]
    by_row: np.ndarray  # [bits / BLOCK_BITS, rows, WORDS]
    candidates: Candidates
    hidden_room: int = 0

    def without_room(self) -> "PackedRows":
        """A view of the candidates alone."""
        room = self.hidden_room
        return PackedRows(self.by_bit[room:], self.by_row[room // BLOCK_BITS :], self.candidates)

    def without_number_sets(self) -> "PackedRows":
        return replace(self, candidates=self.candidates.without_number_sets())

    def some(self, rows: np.ndarray) -> "PackedRows":
        """A copy of these rows, which must be whole blocks."""
        by_row = self.by_row.take(rows, axis=1)
        by_bit = np.empty((len(self.by_bit), len(rows) // 64), np.uint64)
        transpose_back(by_row, by_bit)
        return replace(self, by_bit=by_bit, by_row=by_row)


def whole_blocks(count: int) -> int:
    return ceil_div(count, BLOCK_BITS) * BLOCK_BITS


def joined(batches: Iterable[np.ndarray]) -> np.ndarray:
    """The batches' targets or weights, at the places of their packed rows. The padding is 0."""
    return np.concatenate(
        [np.pad(b, [(0, -len(b) % BLOCK_BITS)] + [(0, 0)] * (b.ndim - 1)) for b in batches]
    )


def pack_rows(
    candidates: Candidates, batches: Iterable[np.ndarray], total: int, hidden: int = 0
) -> PackedRows:
    """`batches` of codes [features, rows] have `total` rows, padding included."""
    count, room = len(candidates.tests), whole_blocks(hidden)
    way_out = "Use fewer rows or features."
    check_limit("rows times input bits", total * count, MAX_PACKED_CELLS, way_out)
    packed, start = np.zeros((room + whole_blocks(count + 1), total // 8), np.uint8), 0
    for batch in batches:
        columns = np.ascontiguousarray(batch)
        for bit in range(count):
            passed = np.packbits(candidates.passes(bit, columns), bitorder="little")
            packed[room + bit, start : start + len(passed)] = passed
        start += whole_blocks(columns.shape[1]) // 8
    by_bit = packed.view(np.uint64)
    by_row = np.empty((len(by_bit) // BLOCK_BITS, total, WORDS), np.uint64)
    transpose(by_bit, by_row)
    return PackedRows(by_bit, by_row, candidates, room)
