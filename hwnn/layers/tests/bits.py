"""Bits that are worked out only as tables read them, which is far quicker than storing them."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from numpy import uint8, uint32, uint64

from hwnn.kernels.jit import compiled
from hwnn.validation import read_only

UNUSED = -1  # an address bit that always reads 0
NEVER = (0, 1, 0)  # a range that holds no value
BLOCK = 512  # rows transposed at a time
PAD = 64  # keeps the transposed columns from sharing cache sets
SQUARES_FROM = 32, 16  # rows and columns; numpy transposes fewer


@dataclass(frozen=True, eq=False)
class Bits:
    """Bit i of a row is 1 where low <= columns[row, column] <= high, by line i of `ranges`."""

    columns: np.ndarray  # [rows, columns], unsigned and read-only
    ranges: np.ndarray  # [bits + 1, (column, low, high)]; UNUSED reads the last, which is NEVER

    @classmethod
    def of(cls, values: Any) -> "Bits":
        if isinstance(values, Bits):
            return values
        return cls(read_only(values, np.uint8), _own_ranges(values.shape[1]))

    def __len__(self) -> int:
        return len(self.columns)

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        column, low, high = self.ranges[:-1].T
        read = self.columns[:, column]
        return ((read >= low) & (read <= high)).astype(dtype or np.uint8, order="C")

    def addresses(self, wiring: np.ndarray, rows: np.ndarray | None = None) -> np.ndarray:
        """uint64 [tables, rows], from `wiring` [tables, address bits], the lowest bit first."""
        codes, wiring = self.columns, read_only(wiring, np.int64)
        rows = np.arange(len(codes)) if rows is None else np.array(rows, np.int64)
        addresses = np.empty((len(wiring), len(rows)), np.uint64)
        columns = np.empty((codes.shape[1], min(BLOCK + PAD, len(rows))), codes.dtype)
        for start in range(0, len(rows), BLOCK):
            block = rows[start : start + BLOCK]
            if len(block) >= SQUARES_FROM[0] and len(columns) >= SQUARES_FROM[1]:
                from hwnn.kernels.transposing import transpose_squares

                transpose_squares(codes, block, columns)
            else:
                columns[:, : len(block)] = codes[block].T
            _gather_bits(columns, self.ranges, wiring, start, addresses)
        return addresses


@lru_cache(16)
def _own_ranges(count: int) -> np.ndarray:
    """For columns that are bits already."""
    return read_only(np.array([*((column, 1, 1) for column in range(count)), NEVER]), np.int32)


def wired_bits(wiring: np.ndarray, inputs: int) -> np.ndarray:
    """`lowest_read_bits` for tables with this wiring: 0 for a bit that is read, and else 1."""
    lowest = np.ones(inputs, np.int64)
    lowest[wiring[wiring != UNUSED]] = 0
    return lowest


@compiled
def _gather_bits(
    columns: np.ndarray, ranges: np.ndarray, wiring: np.ndarray, start: int, out: np.ndarray
) -> None:
    """Bits collect in bytes first: a vector holds eight times as many of those."""
    code, size, rows = columns.dtype.type, wiring.shape[1], uint64(min(BLOCK, out.shape[1] - start))
    parts = np.zeros((8, BLOCK), np.uint8)
    for table in range(len(wiring)):
        for bit in range(uint64(size)):
            test = ranges[wiring[table, bit]]
            column, byte = columns[uint64(test[0])], parts[bit >> uint64(3)]
            low, high = code(test[1]), code(test[2])
            weight = uint8(uint64(1) << (bit & uint64(7)))
            if weight == 1:
                for row in range(rows):
                    byte[row] = (column[row] >= low) & (column[row] <= high)
                continue
            for row in range(rows):
                byte[row] |= weight if (column[row] >= low) & (column[row] <= high) else uint8(0)
        address = out[table, start:]
        for half in range(1 + (size > 32)):
            own, shift, lower = parts[4 * half :], uint64(32 * half), uint64(half * 0xFFFFFFFF)
            for row in range(rows):
                word = uint32(own[0, row]) | uint32(own[1, row]) << uint32(8)
                word |= uint32(own[2, row]) << uint32(16) | uint32(own[3, row]) << uint32(24)
                address[row] = address[row] & lower | uint64(uint32(word)) << shift
