"""The resonators' compiled loop. It checks no bounds: the layer has validated itself."""

import numpy as np
from numba import njit
from numpy import int32, uint64

from hwnn.layers.frames.layer import FRACTION_BITS

LANES = 64  # frames and channels that run side by side, so that one instruction serves many


@njit(inline="always")
def _scaled(value: int32, signs: tuple[int32, ...], shifts: tuple[int32, ...]) -> int32:
    first = int32(signs[0] * int32(value >> shifts[0])) + int32(
        signs[1] * int32(value >> shifts[1])
    )
    last = int32(signs[2] * int32(value >> shifts[2])) + int32(signs[3] * int32(value >> shifts[3]))
    return int32(first + last)


@njit(inline="always")
def _terms(row: np.ndarray, mask: int) -> tuple[int32, ...]:
    """A mask tells the compiler that a shift is short, so that it keeps to 32-bit lanes."""
    return int32(row[0] & mask), int32(row[1] & mask), int32(row[2] & mask), int32(row[3] & mask)


@njit(cache=True, nogil=True)
def band_totals(
    frames: np.ndarray,
    signs: np.ndarray,
    shifts: np.ndarray,
    damping: np.ndarray,
    magnitude_shift: int,
) -> np.ndarray:
    """[frames, bands, channels], from codes [frames, steps, channels]."""
    count, steps, channels = frames.shape
    totals = np.empty((count, len(damping), channels), np.int32)
    x = np.zeros((steps, LANES), np.int32)
    low, band, total = np.empty(LANES, int32), np.empty(LANES, int32), np.empty(LANES, int32)
    for first in range(0, count * channels, LANES):
        lanes = min(LANES, count * channels - first)
        for lane in range(lanes):
            frame, channel = divmod(first + lane, channels)
            for step in range(steps):
                x[step, lane] = frames[frame, step, channel] << FRACTION_BITS
        for number in range(len(damping)):
            own_signs, own_shifts = _terms(signs[number], -1), _terms(shifts[number], 15)
            loss, drop = int32(damping[number] & 15), int32(magnitude_shift & 15)
            low[:], band[:], total[:] = x[0], 0, 0
            for step in range(1, steps):
                now = x[step]
                for k in range(uint64(lanes)):
                    push = _scaled(int32(now[k] - low[k]), own_signs, own_shifts)
                    moved = int32(band[k] - int32(band[k] >> loss) + push)
                    band[k] = moved
                    low[k] += _scaled(moved, own_signs, own_shifts)
                    total[k] += abs(int32(moved >> drop))
            for lane in range(lanes):
                frame, channel = divmod(first + lane, channels)
                totals[frame, number, channel] = total[lane]
    return totals
