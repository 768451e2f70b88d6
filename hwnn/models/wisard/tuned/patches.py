"""Candidates that an image offers: single LUTs that each read a few neighbouring pixels."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from hwnn.inputs.coder import Coder

RARE_EDGE = 0.2  # two pixels that differ in fewer of the images are not worth a LUT
RARE_POOL = 0.03  # nor is a line that is lit, or dark, in fewer
POOLS_A_SIDE = 4  # a line spans at most a quarter of the image, or it would not say where it is lit
DIRECTIONS = ((0, 1), (1, 0), (1, 1), (1, -1))  # across, down and the diagonals


class Patch(NamedTuple):
    """A LUT that applies a rule to the top bits of some pixels' codes."""

    pixels: tuple[int, ...]
    shift: int  # the low bits of each code, which it does not read
    bits: int  # and the top bits, which it does
    rule: Callable[[np.ndarray], np.ndarray]  # from [pixels, rows] of top bits to the rows' answers

    def passes(self, columns: np.ndarray) -> np.ndarray:
        """The answer to each row of codes [features, rows]."""
        return self.rule(columns[list(self.pixels)] >> self.shift)

    def inputs(self) -> list[tuple[int, int]]:
        """The pixel, and the place in its code, of each address bit from the lowest."""
        return [(pixel, self.shift + bit) for pixel in self.pixels for bit in range(self.bits)]

    def entries(self, lut_size: int) -> np.ndarray:
        places = self.bits * np.arange(len(self.pixels))[:, None]
        return self.rule(np.arange(1 << lut_size) >> places & (1 << self.bits) - 1)


def find_patches(
    coder: Coder, codes: np.ndarray, shape: Sequence[int], lut_size: int
) -> list[list[Patch]]:
    """The edges and the pools whose answers vary enough over a sample of codes."""
    width = int(coder.widths[0])
    if (coder.widths != width).any():
        return []
    pixels, columns = np.arange(codes.shape[1]).reshape(*shape[:2], -1), codes.T.copy()
    edges = _edges(pixels, width, min(width, lut_size // 2))
    length = min(lut_size, max(shape[:2]) // POOLS_A_SIDE)
    pools = _pools(pixels, columns, width, length) if length > 1 else []
    return [
        [edge for edge in edges if edge.passes(columns).mean() > RARE_EDGE],
        [pool for pool in pools if RARE_POOL < pool.passes(columns).mean() < 1 - RARE_POOL],
    ]


def _edges(pixels: np.ndarray, width: int, bits: int) -> Iterator[Patch]:
    """Whether a pixel differs from the next across or down. Many such bits tell a texture."""
    for line in _lines(pixels, DIRECTIONS[:2], 2):
        yield Patch(line, width - bits, bits, _differ)


def _pools(pixels: np.ndarray, columns: np.ndarray, width: int, length: int) -> Iterator[Patch]:
    """Whether any pixel of a short line stands out from the background, as in max pooling.

    A stroke that crosses the line gives the same answer wherever it does so. Training would need
    many warped copies to learn as much.
    """
    lit = (columns >> width - 1).mean(axis=1)
    for line in _lines(pixels, DIRECTIONS, length):
        yield Patch(line, width - 1, 1, _any_lit if lit[list(line)].mean() < 0.5 else _any_dark)


def _lines(
    pixels: np.ndarray, directions: Sequence[tuple[int, int]], length: int
) -> Iterator[tuple[int, ...]]:
    """Every straight run of so many of the `pixels` [height, width, channels], in one channel."""
    height, width, _ = pixels.shape
    for down, across in directions:
        for top, left in np.ndindex(height, width):
            rows, columns = top + down * np.arange(length), left + across * np.arange(length)
            if rows[-1] < height and 0 <= columns[-1] < width:
                yield from map(tuple, pixels[rows, columns].T.tolist())


def _differ(tops: np.ndarray) -> np.ndarray:
    return tops[0] != tops[1]


def _any_lit(tops: np.ndarray) -> np.ndarray:
    return tops.max(axis=0) > 0


def _any_dark(tops: np.ndarray) -> np.ndarray:
    return tops.min(axis=0) == 0
