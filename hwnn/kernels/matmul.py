"""Exact integer matrix products, at the speed of the best unit that is sure to be exact.

Large products of bytes go through ONNX Runtime. Everything else goes through BLAS, in a float type
that holds every partial sum. HWNN_VNNI=0 in the environment forces BLAS. The answers are the same
either way.
"""

import os
from typing import Any

import numpy as np

from hwnn.kernels.byte_products import Multiplier, may_saturate, product, transposed
from hwnn.kernels.chunks import row_chunks

EXACT_FLOAT32, EXACT_FLOAT64 = 1 << 24, 1 << 53
START_UP_PRODUCTS = 1 << 33  # what numpy gets through while numba and ONNX Runtime start
SMALL_PRODUCTS = 1 << 16  # below this, laying the operands out takes longer than BLAS
GRAM_ROWS = 1024  # 1,024 products of two signed bytes still fit a float32
BYTE_GRAM_ROWS = 8192
GRAM_COLUMNS = 128  # of each strip of the upper triangle

_products_seen = 0


def worth_compiling(products: int) -> bool:
    """Whether this process has met enough work, counting `products`, to repay starting them."""
    global _products_seen
    _products_seen += products
    return _products_seen >= START_UP_PRODUCTS and products >= SMALL_PRODUCTS


def _in_bytes(products: int) -> bool:
    return worth_compiling(products) and os.environ.get("HWNN_VNNI") != "0"


def _extent(values: np.ndarray) -> tuple[int, int]:
    if values.dtype == np.uint8:
        return 0, int(values.max(initial=0))
    return int(values.min(initial=0)), int(values.max(initial=0))


class Factor:
    """The right side [terms, columns] of many products, laid out once for each unit."""

    def __init__(self, matrix: np.ndarray) -> None:
        self.matrix = matrix
        low, high = _extent(matrix)
        self._is_bytes = low >= -128 and high <= 127
        self._largest = max(high, -low)
        self._reach = int(np.abs(matrix, dtype=np.int64).sum(axis=0).max(initial=0))
        self._floats: dict[type, np.ndarray] = {}
        self._multipliers: dict[bool, Multiplier] = {}

    def __reduce__(self) -> Any:
        return Factor, (self.matrix,)  # a Multiplier cannot be copied

    def times(self, left: np.ndarray) -> np.ndarray:
        """left @ matrix: int32 where that is sure to hold it, or else int64, which must."""
        low, high = _extent(left)
        bound = max(high, -low) * self._reach
        worthy = _in_bytes(len(left) * self.matrix.size)
        if worthy and self._is_bytes and high - low <= 255 and bound < 1 << 31:
            shifted = (left - low if low else left).astype(np.uint8, copy=False)
            if (wide := may_saturate((high - low) * self._largest)) not in self._multipliers:
                self._multipliers[wide] = Multiplier(self.matrix.astype(np.int8), wide)
            sums = self._multipliers[wide](shifted)
            if low:  # both sides wrap alike, and the true sum fits
                sums += (low * self.matrix.sum(axis=0, dtype=np.int64)).astype(np.int32)
            return sums
        if bound > EXACT_FLOAT64:
            return left.astype(np.int64) @ self.matrix.astype(np.int64)
        kind = np.float32 if bound <= EXACT_FLOAT32 else np.float64
        if kind not in self._floats:
            self._floats[kind] = self.matrix.astype(kind)
        sums = left.astype(kind) @ self._floats[kind]
        return sums.astype(np.int32 if bound < 1 << 31 else np.int64)


def gram(rows: np.ndarray) -> np.ndarray:
    """rowsᵀ @ rows as float64, which for integers is exact up to 2⁵³."""
    count, size = rows.shape
    low, high = _extent(rows) if rows.dtype.kind in "iu" else (0, EXACT_FLOAT64)
    if high - low > 255 or count < 64:
        floats = rows.astype(np.float64, copy=False)
        return floats.T @ floats
    unsigned = (rows - low if low else rows).astype(np.uint8, copy=False)
    in_bytes = _in_bytes(count * size * size // 2)
    middle = (high - low) // 2 + 1
    total, sums = np.zeros((size, size)), np.zeros(size)
    for chunk in row_chunks(count, 1, BYTE_GRAM_ROWS if in_bytes else GRAM_ROWS):
        if in_bytes:
            sums += _add_byte_gram(unsigned[chunk], middle, total)
        else:
            sums += unsigned[chunk].sum(axis=0, dtype=np.uint32)
            signed = np.subtract(unsigned[chunk], middle, dtype=np.float32)
            total += signed.T @ signed
    if taken := low if in_bytes else low + middle:  # off each value, which is now put back
        true_sums = sums + count * low
        total += (taken * true_sums - count * taken**2)[:, None]
        total += taken * true_sums
    return total


def _add_byte_gram(rows: np.ndarray, middle: int, total: np.ndarray) -> np.ndarray:
    """Add rowsᵀ @ rows to the total, and give the sum of the rows.

    The rows are uint8, and under twice `middle`. Only the upper triangle is multiplied out.
    """
    left, wide = transposed(rows), may_saturate((2 * middle - 1) * middle)
    sums = product(left, np.ones((len(rows), 1), np.int8), False)
    for start in range(0, len(total), GRAM_COLUMNS):
        strip = slice(start, start + GRAM_COLUMNS)
        right = rows[:, strip].copy()
        right -= np.uint8(middle)  # since that side is signed
        block = product(left[: strip.stop], right.view(np.int8), wide)
        block += middle * sums[: strip.stop]
        total[: strip.stop, strip] += block
        total[strip, :start] += block[:start].T
    return sums[:, 0]
