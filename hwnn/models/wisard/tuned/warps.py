"""Copies of images, each a little shifted, turned and stretched."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array

from hwnn.kernels.chunks import row_chunks

COPIES = 16
WARPS = 64  # in one copy. The rows of a stretch share a warp, which is quick.
FEWEST_ROWS = 16  # in a stretch
SHIFT = 0.8  # pixels, as a standard deviation
SLANT = 0.06  # of each entry of the affine matrix


def warped(columns: np.ndarray, shape: Sequence[int], random: np.random.Generator) -> np.ndarray:
    """One copy of the images' codes [features, rows]."""
    copy, count = np.empty_like(columns), columns.shape[1]
    for rows in row_chunks(count, WARPS, max(count, FEWEST_ROWS * WARPS)):
        images = columns[:, rows].astype(np.float32).reshape(shape[0] * shape[1], -1)
        moved = random_warp(shape[0], shape[1], random) @ images
        copy[:, rows] = np.rint(moved, out=moved).reshape(len(columns), -1)
    return copy


def random_warp(height: int, width: int, random: np.random.Generator) -> csr_array:
    """[pixels, pixels]: each pixel blends the four around the place that it reads. Edges repeat."""
    sides = np.array([[height], [width]])
    places = np.indices((height, width)).reshape(2, -1) - (sides - 1) / 2
    places = places + random.normal(0, SLANT, (2, 2)) @ places + random.normal(0, SHIFT, (2, 1))
    places = (places + (sides - 1) / 2).clip(0, sides - 1)
    low = places.astype(int)
    (lines, columns), part = np.stack([low, np.minimum(low + 1, sides - 1)], 1), places - low
    down, right = np.stack([1 - part, part], 1).astype(np.float32)
    sources = (lines[:, None] * width + columns).ravel()
    pixels = np.tile(np.arange(height * width), 4)
    return csr_array(((down[:, None] * right).ravel(), (pixels, sources)), (height * width,) * 2)
