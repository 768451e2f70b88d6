"""Compiled loops of WiSARD training."""

import numpy as np
from numba import njit
from numpy import uint64


@njit(cache=True, nogil=True)
def merge(
    starts: np.ndarray,
    stored: np.ndarray,
    fresh: np.ndarray,
    merged: np.ndarray,
    was_stored: np.ndarray,
    met: np.ndarray,
    sizes: np.ndarray,
) -> int:
    """Unite each table's stored addresses with its sorted `fresh` ones; return how many result.

    `met` counts the fresh ones at each merged address.
    """
    end, one = uint64(0), uint64(1)
    for table in range(len(fresh)):
        first, old, last = end, uint64(starts[table]), uint64(starts[table + 1])
        latest, run = uint64(0), uint64(0)
        for address in fresh[table]:
            while old < last and stored[old] <= address:
                latest, run = stored[old], uint64(0)
                merged[end], was_stored[end] = latest, True
                old += one
                end += one
            new = uint64((end == first) | (latest != address))
            end += new
            latest, run = uint64(address), (run & (new - one)) + one
            merged[end - one], met[end - one] = latest, run
        for rest in range(old, last):
            merged[end], was_stored[end] = stored[rest], True
            end += one
        sizes[table] = end - first
    return np.int64(end)  # type: ignore[return-value]


@njit(cache=True, nogil=True)
def assign_clusters(
    entries: np.ndarray, count: int, most: int, bar: float, growth: float
) -> np.ndarray:
    """The discriminator that learns each row, given the `entries` [rows, RAMs] that rows read.

    It is the best match among those whose score reaches their bar, or else a new one while there
    are fewer than `most`, or else the best match of all.
    """
    seen, sizes = np.zeros((count, most), np.uint8), np.zeros(most, np.int64)
    chosen, scores, started = np.empty(len(entries), np.int64), np.empty(most, np.int64), 0
    rams = entries.shape[1]
    for row in range(len(entries)):
        scores[:] = 0
        for entry in entries[row]:
            for cluster in range(started):
                scores[cluster] += seen[entry, cluster]
        best = -1
        for cluster in range(started):
            reached = scores[cluster] >= rams * min(1.0, bar + sizes[cluster] / growth)
            if reached and (best < 0 or scores[cluster] > scores[best]):
                best = cluster
        if best < 0 and started < most:
            best, started = started, started + 1
        elif best < 0:
            best = int(scores.argmax())
        for entry in entries[row]:
            seen[entry, best] = 1
        chosen[row] = best
        sizes[best] += 1
    return chosen
