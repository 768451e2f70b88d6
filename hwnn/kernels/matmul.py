"""Exact integer matrix products, at the speed of the best unit that is sure to be exact.

Bytes go through AVX-512 VNNI or AVX2 where the processor has either. Everything else goes through
BLAS, in a float type that holds every partial sum. HWNN_VNNI=0 in the environment forces BLAS. The
answers are the same either way.
"""

import os
from importlib import import_module
from typing import Any

import numpy as np

from hwnn.kernels.chunks import row_chunks

EXACT_FLOAT32, EXACT_FLOAT64 = 1 << 24, 1 << 53
START_UP_PRODUCTS = 1 << 33  # what numpy gets through while numba starts
SMALL_PRODUCTS = 1 << 16  # below this, laying the operands out takes longer than BLAS
GRAM_ROWS = 1024  # 1,024 products of two signed bytes still fit a float32
KERNEL_GRAM_ROWS = 4096

_products_seen = 0


def worth_compiling(products: int) -> bool:
    """Whether this process has met enough work, counting `products`, to repay starting numba."""
    global _products_seen
    _products_seen += products
    return _products_seen >= START_UP_PRODUCTS and products >= SMALL_PRODUCTS


def _byte_kernels(products: int) -> Any:
    if worth_compiling(products) and os.environ.get("HWNN_VNNI") != "0":
        module = import_module("hwnn.kernels.byte_products")
        return module if module.AVAILABLE else None
    return None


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
        self._packed: dict[bool, np.ndarray] = {}

    def times(self, left: np.ndarray) -> np.ndarray:
        """left @ matrix: int32 where that is sure to hold it, or else int64, which must."""
        low, high = _extent(left)
        bound = max(high, -low) * self._reach
        kernels = _byte_kernels(len(left) * self.matrix.size)
        if kernels and self._is_bytes and high - low <= 255 and bound < 1 << 31:
            shifted = (left - low if low else left).astype(np.uint8, copy=False)
            run = kernels.run_of((high - low) * self._largest)
            if (narrow := run > 0) not in self._packed:
                self._packed[narrow] = kernels.packed(self.matrix.astype(np.int8), narrow)
            sums = kernels.product(shifted, self._packed[narrow], self.matrix.shape[1], run)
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
    kernels = _byte_kernels(count * size * size // 2)
    middle = (high - low) // 2 + 1
    total, sums = np.zeros((size, size)), np.zeros(size)
    for chunk in row_chunks(count, 1, KERNEL_GRAM_ROWS if kernels else GRAM_ROWS):
        sums += unsigned[chunk].sum(axis=0, dtype=np.uint32)
        if kernels:
            kernels.add_gram(unsigned[chunk], middle, total)
        else:
            signed = np.subtract(unsigned[chunk], middle, dtype=np.float32)
            total += signed.T @ signed
    # Put back what was taken off each side: rows = left + first = right + second.
    first, second = low if kernels else low + middle, low + middle
    true_sums = sums + count * low
    total += (second * true_sums - count * first * second)[:, None]
    if first:
        total += first * true_sums
    return np.where(np.tri(size, dtype=bool), total.T, total) if kernels else total
