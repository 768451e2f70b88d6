"""Copies of images, each a little shifted, turned and stretched, for any trainer to learn from."""

from collections.abc import Sequence

import numpy as np
from numba import njit
from numpy import float32, uint64

from hwnn.kernels.chunks import row_chunks


def affine_moves(shape: Sequence[int], turns: np.ndarray, shifts: np.ndarray) -> np.ndarray:
    """[rows, 2, 3]: each pixel's source, by `turns` [rows, 2, 2] about the centre and `shifts`."""
    centre = (np.array(shape[:2]) - 1) / 2
    return np.dstack([turns, centre + 0.5 - turns @ centre + shifts]).astype(np.float32)


def random_moves(
    shape: Sequence[int],
    count: int,
    slant: float,
    shift: float,
    random: np.random.Generator,
    mirror: bool = False,
) -> np.ndarray:
    """Each is sheared or scaled by up to `slant`, and moved by up to `shift` pixels."""
    turns = np.eye(2) + random.uniform(-slant, slant, (count, 2, 2))
    if mirror:
        turns[:, :, 1] *= random.choice([-1, 1], (count, 1))
    return affine_moves(shape, turns, random.uniform(-shift, shift, (count, 2)))


def moved_columns(codes: np.ndarray, shape: Sequence[int], moves: np.ndarray) -> np.ndarray:
    """[features, rows]: a copy of every image in `codes` [rows, features], each by its own move."""
    images = np.ascontiguousarray(codes).reshape(len(codes), *shape[:2], -1)
    columns = np.empty((shape[0] * shape[1], images.shape[3], len(codes)), codes.dtype)
    for part in row_chunks(len(codes), codes.shape[1]):
        streams = moved_streams(images, np.arange(part.start, part.stop), moves[part])
        columns[..., part] = streams[:-1].transpose(2, 0, 1)
    return columns.reshape(-1, len(codes))


@njit(cache=True, nogil=True)
def moved_streams(images: np.ndarray, rows: np.ndarray, moves: np.ndarray) -> np.ndarray:
    """[channels + 1, rows, pixels]: some of the images [rows, height, width, channels], moved.

    A pixel takes the nearest one to its source, so codes stay as they were, and edges repeat. The
    last channel is 0, as a scan's streams need.
    """
    _, height, width, channels = images.shape
    streams = np.zeros((channels + 1, len(rows), height * width), images.dtype)
    sources = np.empty(height * width, np.uint32)
    for k in range(len(rows)):
        down, across = moves[k, 0], moves[k, 1]
        for y in range(height):
            top, left = float32(down[0] * y + down[2]), float32(across[0] * y + across[2])
            line = sources[y * width :]
            for x in range(uint64(width)):
                place = float32(np.int32(x))
                row = min(max(np.int32(top + down[1] * place), 0), height - 1)
                column = min(max(np.int32(left + across[1] * place), 0), width - 1)
                line[x] = (row * width + column) * channels
        image = images[rows[k]].ravel()
        for channel in range(channels):
            stream, readings = streams[channel, k], image[channel:]
            for step in range(uint64(len(sources))):
                stream[step] = readings[sources[step]]
    return streams
