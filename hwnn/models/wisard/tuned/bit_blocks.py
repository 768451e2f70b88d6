"""Compiled loops over bits packed 256 to a block."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.extending import intrinsic
from numpy import uint64

BLOCK_BITS = 256
WORDS = BLOCK_BITS // 64

compiled = njit(cache=True, nogil=True, error_model="numpy")


def _add_where(typing: Any, sums: Any, place: Any, words: Any, word: Any, amount: Any) -> Any:
    """Add `amount` to those of the 256 int16 `sums` from `place` whose bit, from `word`, is set.

    Both arrays are read flat. LLVM turns this into masked adds, or what the processor has instead.
    """

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        def start(index: int) -> Any:
            array = context.make_array(signature.args[index])(context, builder, values[index])
            return builder.gep(array.data, [values[index + 1]])

        vector = ir.VectorType(ir.IntType(16), 32)
        zero = ir.Constant(vector, None)
        first = ir.Constant(ir.VectorType(ir.IntType(32), 32), None)
        amounts = builder.insert_element(zero, values[4], ir.IntType(32)(0))
        amounts = builder.shuffle_vector(amounts, zero, first)
        targets = builder.bitcast(start(0), vector.as_pointer())
        masks = builder.bitcast(start(2), ir.IntType(32).as_pointer())
        for part in map(ir.IntType(32), range(BLOCK_BITS // 32)):
            mask = builder.load(builder.gep(masks, [part]))
            mask = builder.bitcast(mask, ir.VectorType(ir.IntType(1), 32))
            target = builder.gep(targets, [part])
            old = builder.load(target, align=2)
            builder.store(builder.select(mask, builder.add(old, amounts), old), target, align=2)

    return types.void(sums, types.int64, words, types.int64, types.int16), generate


add_where: Any = intrinsic(_add_where)


@compiled
def _transpose_squares(square: np.ndarray) -> None:
    """WORDS squares of 64 by 64 bits, side by side and in place (Hacker's Delight, 7-3)."""
    step, mask = 32, uint64(0xFFFFFFFF)
    while step:
        for line in range(64):
            if not line & step:
                for part in range(WORDS):
                    low, high = square[line, part], square[line + step, part]
                    moved = (low >> uint64(step) ^ high) & mask
                    square[line, part] = low ^ moved << uint64(step)
                    square[line + step, part] = high ^ moved
        step >>= 1
        mask ^= mask << uint64(step)


@compiled
def transpose(by_bit: np.ndarray, by_row: np.ndarray) -> None:
    """Copy [bits, row words] into [blocks, rows, WORDS]."""
    square = np.empty((64, WORDS), uint64)
    for group in range(len(by_bit) // 64):
        for word in range(0, by_bit.shape[1], WORDS):
            for line in range(64):
                for part in range(WORDS):
                    square[line, part] = by_bit[64 * group + line, word + part]
            _transpose_squares(square)
            for part in range(WORDS):
                for line in range(64):
                    row = 64 * (word + part) + line
                    by_row[group // WORDS, row, group % WORDS] = square[line, part]


@compiled
def transpose_back(by_row: np.ndarray, by_bit: np.ndarray) -> None:
    square = np.empty((64, WORDS), uint64)
    for block in range(len(by_row)):
        for word in range(by_bit.shape[1]):
            for line in range(64):
                for part in range(WORDS):
                    square[line, part] = by_row[block, 64 * word + line, part]
            _transpose_squares(square)
            for part in range(WORDS):
                for line in range(64):
                    by_bit[BLOCK_BITS * block + 64 * part + line, word] = square[line, part]


@compiled
def lut_outputs(by_bit: np.ndarray, inputs: np.ndarray, table: np.ndarray, out: np.ndarray) -> None:
    """A table's output on every row, packed like its inputs: a tree of multiplexers."""
    span = min(128, by_bit.shape[1])
    level = np.empty((len(table) // 2, span), uint64)
    ones = uint64(0) - table.astype(uint64)
    for start in range(0, by_bit.shape[1], span):
        count = uint64(min(span, by_bit.shape[1] - start))
        for place in range(len(inputs)):
            chooser = by_bit[inputs[place], start:]
            for node in range(len(table) >> place + 1):
                # Each node replaces the first of its two children.
                low = level[node << place]
                if place == 0:
                    off, change = ones[2 * node], ones[2 * node] ^ ones[2 * node + 1]
                    for word in range(count):
                        low[word] = off ^ change & chooser[word]
                else:
                    high = level[2 * node + 1 << place - 1]
                    for word in range(count):
                        low[word] ^= (low[word] ^ high[word]) & chooser[word]
        own = out[start:]
        for word in range(count):
            own[word] = level[0, word]


@compiled
def add_bits(sums: np.ndarray, words: np.ndarray, amount: int) -> None:
    """Add `amount` to the int16 sum of every row whose bit is set."""
    for word in range(0, len(words), WORDS):
        add_where(sums, 64 * word, words, word, np.int16(amount))


@compiled
def add_votes(
    by_bit: np.ndarray, inputs: np.ndarray, table: np.ndarray, sign: int, scores: np.ndarray
) -> None:
    """Add `sign` to the score of every row that a RAM votes for."""
    votes = np.empty(by_bit.shape[1], uint64)
    lut_outputs(by_bit, inputs, table, votes)
    add_bits(scores, votes, sign)
