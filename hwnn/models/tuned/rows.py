"""Training rows as packed input bits, with the shifted or jittered copies that augment them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from hwnn.models.tuned.candidates import Candidates
from hwnn.models.tuned.lanes import LANES, WORDS, transpose
from hwnn.network.coder import Coder

SHIFTS = ((0, 0), (0, 1), (0, -1), (1, 0), (-1, 0), (1, 1), (-1, -1), (1, -1), (-1, 1))


@dataclass(frozen=True)
class Rows:
    """Padded to whole blocks with rows of no weight, and with at least one bit that is always 0."""

    by_bit: np.ndarray  # [bits, rows / 64]
    by_row: np.ndarray  # [bits / LANES, rows, WORDS]
    labels: np.ndarray
    weights: np.ndarray


def whole_blocks(count: int) -> int:
    return -(-count // LANES) * LANES


def pack_rows(
    coder: Coder,
    candidates: Candidates,
    copies: Iterator[np.ndarray],
    labels: np.ndarray,
    weights: np.ndarray,
) -> Rows:
    """`copies` yields codes [features, rows], a multiple of 8 rows in each but the last."""
    rows = whole_blocks(len(labels))
    by_bit = np.zeros((whole_blocks(len(candidates.luts) + 1), rows // 8), np.uint8)
    tests = list(zip(candidates.features.tolist(), candidates.values.tolist(), strict=True))
    start = 0
    for codes in copies:
        stop = start + -(-codes.shape[1] // 8)
        for bit, (feature, value) in enumerate(tests):
            test = np.equal if feature in coder.categories else np.greater_equal
            by_bit[bit, start:stop] = np.packbits(test(codes[feature], value), bitorder="little")
        start = stop
    by_row = np.empty((len(by_bit) // LANES, rows, WORDS), np.uint64)
    transpose(by_bit.view(np.uint64), by_row)
    padding = (0, rows - len(labels))
    return Rows(
        by_bit.view(np.uint64),
        by_row,
        np.pad(labels.astype(np.int16), padding),
        np.pad(weights.astype(np.float32), padding),
    )


def shifted(codes: np.ndarray, shape: Sequence[int], count: int) -> Iterator[np.ndarray]:
    """Images [features, rows] moved by each of the first `count` SHIFTS. Edges repeat."""
    pixels = np.arange(len(codes)).reshape(shape)
    for down, right in SHIFTS[:count]:
        moved = pixels.take(np.arange(shape[0]) - down, axis=0, mode="clip")
        yield codes[moved.take(np.arange(shape[1]) - right, axis=1, mode="clip").ravel()]


def jittered(
    coder: Coder, codes: np.ndarray, noise: float, count: int, random: np.random.Generator
) -> np.ndarray:
    """`count` copies of codes [features, rows] side by side, each number moved by normal noise."""
    low, high = np.quantile(codes, [0.25, 0.75], axis=1)
    spread = np.minimum(codes.std(axis=1), (high - low) / 1.35)
    spread[list(coder.categories)] = 0
    moved = random.standard_normal((len(codes), count, codes.shape[1]), np.float32)
    moved *= (noise * spread[:, None, None]).astype(np.float32)
    moved += codes[:, None]
    moved = np.rint(moved.reshape(len(codes), -1)).clip(0, coder.top_codes[:, None])
    return moved.astype(codes.dtype)
