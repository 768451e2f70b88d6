"""The scanning trainers' compiled loops."""

from typing import Any

import numpy as np
from numba import njit, types
from numba.extending import intrinsic
from numpy import float32, uint64

from hwnn.layers.scan.kernels import LANES, vector_at, visit_entries


@njit(cache=True, nogil=True)
def count_visits(address: np.ndarray, visits: np.ndarray, bits: int, regions: int) -> np.ndarray:
    """[rows, entries]: how often each row reads each of a RAM's entries."""
    counts = np.zeros((len(address), regions << bits), np.uint32)
    for row in range(len(address)):
        read, count = address[row], counts[row]
        for visit in range(uint64(len(visits))):
            count[uint64((visits[visit, 1] << bits) + read[visits[visit, 0]])] += 1
    return counts.astype(np.float32)


@intrinsic
def _spread_row(_: Any, table: Any, lane: Any, row: Any, visits: Any, bits: Any, pull: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        pulls = context.make_array(pull)(context, builder, values[5])
        vector = builder.load(vector_at(builder, pulls, values[1]), align=4)

        def add(entry: Any) -> None:
            builder.store(builder.fadd(builder.load(entry, align=4), vector), entry, align=4)

        visit_entries(context, builder, signature, values, add)

    return types.void(table, types.int64, row, visits, types.int64, pull), emit


@njit(cache=True, nogil=True)
def spread(
    table: np.ndarray, address: np.ndarray, visits: np.ndarray, bits: int, pulls: np.ndarray
) -> None:
    """Add each row's float32 `pulls` [rows, lanes] to every entry that the row reads."""
    for row in range(len(address)):
        for lane in range(0, table.shape[1], LANES):
            _spread_row(table, lane, address[row], visits, bits, pulls[row])  # type: ignore[call-arg]


@njit(cache=True, nogil=True, error_model="numpy")
def adam_step(state: tuple[np.ndarray, ...], rate: float, limit: float, steps: int) -> None:
    """Move one RAM's `free` weights along the `pulls`, which are cleared, and refresh its table."""
    pulls, speed, power, weights, free, table = state
    step, top, fresh = float32(rate), float32(limit), float32(max(0.01, 1 / steps))
    for k in range(uint64(len(weights))):
        pull = pulls[k]
        pulls[k] = 0
        # The small constants keep idle entries from decaying into slow subnormal numbers.
        speed[k] += float32(0.1) * (pull - speed[k]) + float32(1e-20)
        power[k] += fresh * (pull * pull - power[k]) + float32(1e-12)
        move = step * speed[k] / (np.sqrt(power[k]) + float32(0.1))
        weight = weights[k] + move * float32(free[k])
        weight = weight if weight < top else top
        weight = weight if weight > -top else -top
        weights[k] = weight
        table[k] = np.int32(np.rint(weight))


@njit(cache=True, nogil=True)
def moved_streams(images: np.ndarray, rows: np.ndarray, moves: np.ndarray) -> np.ndarray:
    """`as_streams` of some images [rows, height, width, channels], each moved by an affine map.

    `moves` [rows, 2, 3] gives the source of each pixel, which is kept within the image.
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
