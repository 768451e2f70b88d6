"""Exact products of unsigned and signed bytes: 64 an instruction with VNNI, or 16 with AVX2.

numba keys its cache by the processor's name and features, so a cache that several machines share
never hands this code to one that lacks the instruction.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic
from numpy import uint64

from hwnn.arithmetic import ceil_div

FEATURES = cpu_target.target_context.codegen().magic_tuple()[2].split(",")
VNNI = "+avx512vnni" in FEATURES
AVAILABLE = VNNI or "+avx2" in FEATURES
# A 32-bit word holds TERMS terms of one sum. AVX2's byte product saturates, so it gets 16-bit ones.
# A tile's accumulators and weights must all stay in registers.
TERMS, TILE_ROWS, VECTORS, LANES = (4, 6, 4, 16) if VNNI else (2, 3, 3, 8)
TERM_BITS = 32 // TERMS
PANEL = VECTORS * LANES
BLOCK_ROWS = 96  # stay in the cache while every panel passes
# (word + LIFT) ^ SIGNS takes 128 from each term, with no borrow between them.
SIGNS, LIFT = (0x80808080, 0) if VNNI else (0x80008000, 0x7F807F80)


def packed(matrix: np.ndarray) -> np.ndarray:
    """Bytes [terms, columns] as words [panels, terms / TERMS, PANEL], padded with 0."""
    shape = ceil_div(matrix.shape[1], PANEL), ceil_div(len(matrix), TERMS), PANEL
    size = 4 * shape[0] * shape[1] * PANEL
    memory = np.zeros(size + 64, np.uint8)
    start = -memory.ctypes.data % 64  # a load across two cache lines costs double
    words = memory[start : start + size].view(np.uint32).reshape(shape)
    _pack(_as_terms(matrix, 0), words)
    return words


def product(left: np.ndarray, right: np.ndarray, columns: int) -> np.ndarray:
    """int32 [rows, columns], from uint8 [rows, terms] and `packed` int8."""
    out = np.empty((len(left), columns), np.int32)
    _product(_as_terms(left, 1).view(np.uint32), right, out)
    return out


def add_gram(rows: np.ndarray, upper: np.ndarray) -> None:
    """Add rowsᵀ (rows - 128), for uint8 rows, to the upper triangle of a float64 matrix.

    Entries below the diagonal are left meaningless.
    """
    _add_gram(packed(rows), upper)


def _as_terms(matrix: np.ndarray, axis: int) -> np.ndarray:
    """Each byte at the width of a term, and whole words of them along `axis`."""
    if short := -matrix.shape[axis] % TERMS:
        matrix = np.pad(matrix, [(0, short * (side == axis)) for side in (0, 1)])
    view = np.ascontiguousarray(matrix, f"uint{TERM_BITS}").view()
    view.flags.writeable = False  # one array type, so one compiled kernel
    return view


def _add_products(builder: Any, total: Any, left: Any, right: Any) -> Any:
    """Add to each word of `total` the products of the terms in the same word of the other two."""
    if VNNI:
        return _call(builder, "llvm.x86.avx512.vpdpbusd.512", [total, left, right])
    halves = [builder.bitcast(side, ir.VectorType(ir.IntType(16), 16)) for side in (left, right)]
    return builder.add(total, _call(builder, "llvm.x86.avx2.pmadd.wd", halves))


def _call(builder: Any, name: str, operands: list[Any]) -> Any:
    kind = ir.FunctionType(ir.VectorType(ir.IntType(32), LANES), [it.type for it in operands])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), operands)


@intrinsic
def _tile(_: Any, left: Any, row_step: Any, term_step: Any, last: Any, right: Any, out: Any) -> Any:
    """out[r, c] = Σ over words k of left[min(r, last) × row_step + k × term_step] · right[k, c]."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        left, right, out = (
            context.make_array(signature.args[i])(context, builder, values[i]) for i in (0, 4, 5)
        )
        row_step, term_step, last = values[1:4]
        vector, index = ir.VectorType(ir.IntType(32), LANES), row_step.type
        zeros = ir.Constant(vector, None)

        def vector_at(words: Any, place: int) -> Any:
            return builder.bitcast(builder.gep(words, [index(place * LANES)]), vector.as_pointer())

        rows = [
            builder.select(builder.icmp_signed("<", last, index(row)), last, index(row))
            for row in range(TILE_ROWS)
        ]
        starts = [builder.gep(left.data, [builder.mul(row, row_step)]) for row in rows]
        sums = [cgutils.alloca_once_value(builder, zeros) for _ in range(TILE_ROWS * VECTORS)]
        with cgutils.for_range(builder, builder.extract_value(right.shape, 0)) as loop:
            words = builder.gep(right.data, [builder.mul(loop.index, index(PANEL))])
            weights = [builder.load(vector_at(words, v), align=4) for v in range(VECTORS)]
            for row, start in enumerate(starts):
                word = builder.load(
                    builder.gep(start, [builder.mul(loop.index, term_step)]), align=1
                )
                spread = builder.insert_element(zeros, word, ir.IntType(32)(0))
                spread = builder.shuffle_vector(spread, zeros, zeros)
                for total, weight in zip(sums[row * VECTORS :], weights, strict=False):
                    grown = _add_products(builder, builder.load(total), spread, weight)
                    builder.store(grown, total)
        for place, total in enumerate(sums):
            builder.store(builder.load(total), vector_at(out.data, place), align=4)

    return types.void(left, types.intp, types.intp, types.intp, right, out), generate


@njit(cache=True, nogil=True)
def _pack(matrix: np.ndarray, words: np.ndarray) -> None:
    for word in range(words.shape[1]):
        for panel in range(len(words)):
            row, first = uint64(TERMS * word), uint64(panel * PANEL)
            for lane in range(uint64(min(PANEL, matrix.shape[1] - panel * PANEL))):
                value = np.uint32(0)
                for term in range(TERMS):
                    value |= np.uint32(matrix[row + uint64(term), first + lane] << TERM_BITS * term)
                words[panel, word, lane] = value


@njit(cache=True, nogil=True)
def _product(left: np.ndarray, right: np.ndarray, out: np.ndarray) -> None:
    rows, columns = out.shape
    tile = np.empty((TILE_ROWS, PANEL), np.int32)
    for block in range(0, rows, BLOCK_ROWS):
        for panel in range(len(right)):
            first, lanes = uint64(panel * PANEL), uint64(min(PANEL, columns - panel * PANEL))
            for top in range(block, min(rows, block + BLOCK_ROWS), TILE_ROWS):
                _tile(left[top], left.shape[1], 1, rows - 1 - top, right[panel], tile)  # type: ignore
                for row in range(min(TILE_ROWS, rows - top)):
                    for lane in range(lanes):
                        out[top + row, first + lane] = tile[row, lane]


@njit(cache=True, nogil=True)
def _add_gram(words: np.ndarray, upper: np.ndarray) -> None:
    size = len(upper)
    tile = np.empty((TILE_ROWS, PANEL), np.int32)
    signed = np.empty(words.shape[1:], np.uint32)
    for panel in range(len(words)):
        first, lanes = uint64(panel * PANEL), uint64(min(PANEL, size - panel * PANEL))
        for word in range(len(signed)):
            for lane in range(PANEL):
                signed[word, lane] = (words[panel, word, lane] + LIFT) ^ SIGNS
        for other in range(panel + 1):
            rows = min(PANEL, size - other * PANEL)
            for top in range(0, rows, TILE_ROWS):
                _tile(words[other, 0, top:], 1, PANEL, rows - 1 - top, signed, tile)  # type: ignore
                for row in range(min(TILE_ROWS, rows - top)):
                    for lane in range(lanes):
                        upper[other * PANEL + top + row, first + lane] += tile[row, lane]
