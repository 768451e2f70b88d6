"""Training rows as packed input bits, followed by any shifted copies."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hwnn.arithmetic import ceil_div
from hwnn.inputs.coder import Coder
from hwnn.models.wisard.tuned.bit_blocks import BLOCK_BITS, WORDS, transpose
from hwnn.models.wisard.tuned.candidates import Candidates

SHIFTS = ((0, 1), (0, -1), (1, 0), (-1, 0), (1, 1), (-1, -1), (1, -1), (-1, 1))  # down, right


@dataclass(frozen=True)
class Rows:
    """Each copy is padded to whole blocks, and so are the bits, with at least one that is 0."""

    by_bit: np.ndarray  # [bits, rows / 64]
    by_row: np.ndarray  # [bits / BLOCK_BITS, rows, WORDS]
    labels: np.ndarray  # [rows]
    luts: np.ndarray  # [candidates]
    copies: int

    def weighted(self, weights: np.ndarray, shifted_share: float) -> np.ndarray:
        """Spread the original rows' `weights` over their copies. Padding weighs nothing."""
        shares = [1] + [shifted_share] * (self.copies - 1)
        return np.outer(shares, _padded(weights)).astype(np.float32).ravel()


def whole_blocks(count: int) -> int:
    return ceil_div(count, BLOCK_BITS) * BLOCK_BITS


def _padded(values: np.ndarray) -> np.ndarray:
    return np.pad(values, (0, -len(values) % BLOCK_BITS))


def pixel_sources(features: int, shape: Sequence[int] | None) -> np.ndarray:
    """[copies, features]: the feature that each copy reads in place of each. Edges repeat."""
    if shape is None:
        return np.arange(features)[None]
    pixels = np.arange(features).reshape(shape)
    lines, columns = np.arange(shape[0]), np.arange(shape[1])
    return np.array(
        [
            pixels.take(lines - down, 0, mode="clip").take(columns - right, 1, mode="clip").ravel()
            for down, right in ((0, 0), *SHIFTS)
        ]
    )


def pack_rows(
    coder: Coder, candidates: Candidates, codes: np.ndarray, labels: np.ndarray, sources: np.ndarray
) -> Rows:
    columns = np.ascontiguousarray(codes.T)
    shape = whole_blocks(len(candidates.luts) + 1), len(sources), whole_blocks(len(codes)) // 8
    packed = np.zeros(shape, np.uint8)
    tests = zip(candidates.features.tolist(), candidates.values.tolist(), strict=True)
    for bit, (feature, value) in enumerate(tests):
        test = np.equal if feature in coder.categories else np.greater_equal
        passed = test(columns[sources[:, feature]], value)
        packed[bit, :, : ceil_div(len(codes), 8)] = np.packbits(passed, axis=1, bitorder="little")
    by_bit = packed.reshape(len(packed), -1).view(np.uint64)
    by_row = np.empty((len(by_bit) // BLOCK_BITS, 64 * by_bit.shape[1], WORDS), np.uint64)
    transpose(by_bit, by_row)
    labels = np.tile(_padded(labels.astype(np.int16)), len(sources))
    return Rows(by_bit, by_row, labels, candidates.luts, len(sources))
