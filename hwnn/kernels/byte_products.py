"""Exact products of unsigned and signed bytes: 64 an instruction with VNNI, or 16 with AVX2.

AVX2's own byte product, which does 32, saturates at 16 bits. It serves where the values are small
enough for a `run` of several words to be summed in 16 bits; others are widened first.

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
# A tile's accumulators and weights must all stay in registers.
TILE_ROWS, VECTORS, LANES = (6, 4, 16) if VNNI else (3, 3, 8)
PANEL = VECTORS * LANES
WORDS, HALVES, BYTES = (ir.VectorType(ir.IntType(n), LANES * 32 // n) for n in (32, 16, 8))
BLOCK_ROWS = 96  # stay in the cache while every panel passes
SHORTEST_RUN = 4  # after each run the sums are widened, which takes as long as two words


def run_of(largest_product: int) -> int:
    """How many words of four bytes can be summed in 16 bits, or 0 where that does not pay."""
    run = 0 if VNNI else 32767 // max(1, 2 * largest_product)
    return run if run >= SHORTEST_RUN else 0


def packed(matrix: np.ndarray, narrow: bool) -> np.ndarray:
    """Bytes [terms, columns] as 32-bit words [panels, words, PANEL], padded with 0."""
    terms = _as_terms(matrix, 0, narrow)
    shape = ceil_div(matrix.shape[1], PANEL), len(terms) * terms.itemsize // 4, PANEL
    size = 4 * shape[0] * shape[1] * PANEL
    memory = np.zeros(size + 64, np.uint8)
    start = -memory.ctypes.data % 64  # a load across two cache lines costs double
    words = memory[start : start + size].view(np.uint32).reshape(shape)
    _pack(terms, words)
    return words


def product(left: np.ndarray, right: np.ndarray, columns: int, run: int) -> np.ndarray:
    """int32 [rows, columns], from uint8 [rows, terms] and `packed` int8."""
    out = np.empty((len(left), columns), np.int32)
    _product(_as_terms(left, 1, run > 0).view(np.uint32), right, run, out)
    return out


def add_gram(rows: np.ndarray, middle: int, upper: np.ndarray) -> None:
    """Add rowsᵀ (rows - middle) to the upper triangle of a float64 matrix.

    The rows are uint8 and under twice `middle`. Entries below the diagonal are left meaningless.
    """
    run = run_of((2 * middle - 1) * middle)
    # (word + lift) ^ signs takes the middle from each term, with no borrow between them.
    ones, sign = (0x01010101, 0x80) if VNNI or run else (0x00010001, 0x8000)
    _add_gram(packed(rows, run > 0), (sign - middle) * ones, sign * ones, run, upper)


def _as_terms(matrix: np.ndarray, axis: int, narrow: bool) -> np.ndarray:
    """Each byte at the width of a term, and whole words of them along `axis`."""
    terms = 4 if VNNI or narrow else 2
    if short := -matrix.shape[axis] % terms:
        matrix = np.pad(matrix, [(0, short * (side == axis)) for side in (0, 1)])
    view = np.ascontiguousarray(matrix, f"uint{32 // terms}").view()
    view.flags.writeable = False  # one array type, so one compiled kernel
    return view


def _add_products(builder: Any, total: Any, left: Any, right: Any) -> Any:
    """Add to each word of `total` the products of the terms in the same word of the other two."""
    if VNNI:
        return _call(builder, "llvm.x86.avx512.vpdpbusd.512", WORDS, [total, left, right])
    halves = [builder.bitcast(side, HALVES) for side in (left, right)]
    return builder.add(total, _call(builder, "llvm.x86.avx2.pmadd.wd", WORDS, halves))


def _add_narrow_products(builder: Any, total: Any, left: Any, right: Any) -> Any:
    """The same for each half of a word."""
    sides = [builder.bitcast(side, BYTES) for side in (left, right)]
    return builder.add(total, _call(builder, "llvm.x86.avx2.pmadd.ub.sw", HALVES, sides))


def _call(builder: Any, name: str, result: Any, operands: list[Any]) -> Any:
    kind = ir.FunctionType(result, [it.type for it in operands])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), operands)


@intrinsic
def _tile(
    _: Any, left: Any, steps: Any, last: Any, right: Any, run: Any, out: Any, used: Any
) -> Any:
    """out[r, c] = Σ left[min(r, last) × steps[0] + k × steps[1]] · right[k, c], k in `used`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        left, right, out, used = (
            context.make_array(signature.args[i])(context, builder, values[i]) for i in (0, 3, 5, 6)
        )
        (row_step, term_step), last, run = (
            cgutils.unpack_tuple(builder, values[1]),
            values[2],
            values[4],
        )
        index, zeros, count = (
            last.type,
            ir.Constant(WORDS, None),
            builder.extract_value(used.shape, 0),
        )

        def vector_at(words: Any, place: int) -> Any:
            return builder.bitcast(builder.gep(words, [index(place * LANES)]), WORDS.as_pointer())

        def least(a: Any, b: Any) -> Any:
            return builder.select(builder.icmp_signed("<", a, b), a, b)

        rows = [builder.mul(least(last, index(row)), row_step) for row in range(TILE_ROWS)]
        starts = [builder.gep(left.data, [row]) for row in rows]
        places = [vector_at(out.data, place) for place in range(TILE_ROWS * VECTORS)]

        def summed(start: Any, stop: Any, kind: Any, add: Any) -> list[Any]:
            sums = [cgutils.alloca_once_value(builder, ir.Constant(kind, None)) for _ in places]
            with cgutils.for_range(builder, stop, start) as loop:
                k = builder.load(builder.gep(used.data, [loop.index]))
                words = builder.gep(right.data, [builder.mul(k, index(PANEL))])
                weights = [builder.load(vector_at(words, v), align=4) for v in range(VECTORS)]
                for row, first in enumerate(starts):
                    word = builder.load(builder.gep(first, [builder.mul(k, term_step)]), align=1)
                    spread = builder.insert_element(zeros, word, ir.IntType(32)(0))
                    spread = builder.shuffle_vector(spread, zeros, zeros)
                    for total, weight in zip(sums[row * VECTORS :], weights, strict=False):
                        builder.store(add(builder, builder.load(total), spread, weight), total)
            return list(map(builder.load, sums))

        with builder.if_else(builder.icmp_signed("==", run, index(0))) as (wide, narrow):
            with wide:
                for place, total in zip(
                    places, summed(index(0), count, WORDS, _add_products), strict=True
                ):
                    builder.store(total, place, align=4)
            with narrow:
                if VNNI:
                    return
                for place in places:
                    builder.store(zeros, place, align=4)
                with cgutils.for_range_slice(builder, index(0), count, run) as (start, _):
                    stop, ones = least(count, builder.add(start, run)), ir.Constant(HALVES, 1)
                    for place, total in zip(
                        places, summed(start, stop, HALVES, _add_narrow_products), strict=True
                    ):
                        grown = _add_products(builder, builder.load(place, align=4), total, ones)
                        builder.store(grown, place, align=4)

    return types.void(
        left, types.UniTuple(types.intp, 2), types.intp, right, types.intp, out, used
    ), generate


@njit(cache=True, nogil=True)
def _pack(matrix: np.ndarray, words: np.ndarray) -> None:
    terms, columns = 4 // matrix.itemsize, uint64(matrix.shape[1])
    line = np.zeros(len(words) * PANEL, np.uint32)
    for word in range(words.shape[1]):
        line[:] = 0
        for term in range(terms):
            row, shift = matrix[terms * word + term], np.uint32(32 // terms * term)
            for column in range(columns):
                line[column] |= np.uint32(row[column]) << shift
        for panel in range(len(words)):
            for lane in range(PANEL):
                words[panel, word, lane] = line[uint64(panel * PANEL + lane)]


@njit(cache=True, nogil=True)
def _product(left: np.ndarray, right: np.ndarray, run: int, out: np.ndarray) -> None:
    rows, columns = out.shape
    tile = np.empty((TILE_ROWS, PANEL), np.int32)
    used = np.empty((BLOCK_ROWS // TILE_ROWS, left.shape[1]), np.intp)
    counts = np.empty(len(used), np.intp)
    for block in range(0, rows, BLOCK_ROWS):
        tops = range(block, min(rows, block + BLOCK_ROWS), TILE_ROWS)
        # Skip the words that are 0 in all of a tile's rows, as many are in images.
        for place, top in enumerate(tops):
            count = 0
            for word in range(left.shape[1]):
                any_bits = np.uint32(0)
                for row in range(TILE_ROWS):
                    any_bits |= left[uint64(min(rows - 1, top + row)), word]
                used[place, uint64(count)] = word
                count += any_bits != 0
            counts[place] = count
        for panel in range(len(right)):
            first, lanes = uint64(panel * PANEL), uint64(min(PANEL, columns - panel * PANEL))
            for place, top in enumerate(tops):
                steps, words = (left.shape[1], 1), used[place, : counts[place]]
                _tile(left[top], steps, rows - 1 - top, right[panel], run, tile, words)  # type: ignore
                for row in range(min(TILE_ROWS, rows - top)):
                    for lane in range(lanes):
                        out[top + row, first + lane] = tile[row, lane]


@njit(cache=True, nogil=True)
def _add_gram(words: np.ndarray, lift: int, signs: int, run: int, upper: np.ndarray) -> None:
    size = len(upper)
    tile = np.empty((TILE_ROWS, PANEL), np.int32)
    signed, every = np.empty(words.shape[1:], np.uint32), np.arange(words.shape[1])
    for panel in range(len(words)):
        first, lanes = uint64(panel * PANEL), uint64(min(PANEL, size - panel * PANEL))
        for word in range(len(signed)):
            for lane in range(PANEL):
                signed[word, lane] = (words[panel, word, lane] + lift) ^ signs
        for other in range(panel + 1):
            rows = min(PANEL, size - other * PANEL)
            for top in range(0, rows, TILE_ROWS):
                _tile(words[other, 0, top:], (1, PANEL), rows - 1 - top, signed, run, tile, every)  # type: ignore
                for row in range(min(TILE_ROWS, rows - top)):
                    for lane in range(lanes):
                        upper[other * PANEL + top + row, first + lane] += tile[row, lane]
