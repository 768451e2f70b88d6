"""The RAMs' compiled loops. They check no bounds: the layer has validated itself.

Inner loops run across rows, which lets them vectorise. Indices are unsigned where it matters,
since numba tests each signed one for wrap-around.
"""

import numpy as np
from numpy import int64, uint64

from hwnn.kernels.jit import compiled

SHARED = 1 << 15  # marks a slot that several entries hash to; the bits below name the last one
ENTRIES_A_ROW = 4  # a table with more takes longer to hash than to search


@compiled
def search(starts: np.ndarray, stored: np.ndarray, wanted: np.ndarray, out: np.ndarray) -> None:
    """Hash each small table afresh, and leave a binary search just the rows that this cannot place.

    The search takes all rows in step, so that no load waits for the one before it. A first step
    leaves a power of four to search, and each later pass takes two steps. They shift their
    comparisons, since a choice would be compiled to a branch. `out` may be `wanted`'s memory.
    """
    count, low = wanted.shape[1], uint64(0xFFFFFFFF)
    slots, places = np.empty(SHARED, np.uint16), np.empty(count, np.int64)
    keys, asked = np.empty(count, np.uint64), np.empty(count, np.uint64)

    def slot(address: np.uint64, shift: np.uint64) -> np.uint64:
        return (((address ^ address >> uint64(32)) & low) * uint64(0x9E3779B1) & low) >> shift

    for table in range(len(wanted)):
        own, given, answers = stored[starts[table] : starts[table + 1]], wanted[table], out[table]
        if not len(own):
            answers[:] = -1
            continue
        rows, first, levels = uint64(0), starts[table], int(np.log2(len(own)))
        if len(own) < min(ENTRIES_A_ROW * count, SHARED // 2):
            bits = min(levels + 4, 15)
            shift = uint64(32 - bits)
            for index in range(uint64(1 << bits)):
                slots[index] = 0
            for entry in range(len(own) - 1, -1, -1):  # entry 0 goes last, as it looks like none
                at = slot(own[uint64(entry)], shift)
                slots[at] = entry | int64(slots[at] != 0) * SHARED
            for row in range(uint64(count)):
                key = given[row]
                held = int64(slots[slot(key, shift)])
                found = own[uint64(held & SHARED - 1)] == key
                answers[row] = first + (held & SHARED - 1) | int64(found) - 1
                keys[rows], asked[rows] = key, row
                rows += uint64((held >= SHARED) & (not found))
        else:
            rows = uint64(count)
            for row in range(rows):
                keys[row], asked[row] = given[row], row
        rest = len(own) - (1 << levels)
        odd, middle = levels % 2, own[(1 << levels) // 2 :]
        for row in range(rows):
            place = rest & -int64(own[rest] <= keys[row])
            places[row] = place + (
                int64(odd & (middle[uint64(place)] <= keys[row])) << levels - odd
            )
        for level in range(levels - odd - 2, -1, -2):
            far, near = own[2 << level :], own[1 << level :]
            for row in range(rows):
                place, key = places[row], keys[row]
                place += int64(far[uint64(place)] <= key) << level + 1
                places[row] = place + (int64(near[uint64(place)] <= key) << level)
        for row in range(rows):
            found = own[uint64(places[row])] == keys[row]
            answers[asked[row]] = first + places[row] | int64(found) - 1


@compiled
def hash_places(
    byte_hashes: np.ndarray, addresses: np.ndarray, first_table: int, size: int, out: np.ndarray
) -> None:
    for index, parts in enumerate(byte_hashes):
        for table in range(len(addresses)):
            keys, places = addresses[table], out[index, table]
            places[:] = (first_table + table) * size  # its low bits are 0, so XOR adds
            for byte in range(len(parts)):
                part, shift = parts[byte], uint64(8 * byte)
                for row in range(uint64(len(keys))):
                    places[row] ^= part[keys[row] >> shift & uint64(255)]


def count(places: np.ndarray, columns: np.ndarray, top: int, counters: np.ndarray) -> None:
    """Count rows in order, saturating at `top`. `places` is what the tables' `locate` gave."""
    flat = counters.reshape(-1, counters.shape[-1])
    (_count_each if places.ndim == 2 else _count_smallest)(places, columns, top, flat)


@compiled
def _count_each(places: np.ndarray, columns: np.ndarray, top: int, counters: np.ndarray) -> None:
    for table in range(len(places)):
        for row in range(uint64(len(columns))):
            place, column = uint64(places[table, row]), columns[row]
            counters[place, column] += counters[place, column] < top


@compiled
def _count_smallest(
    places: np.ndarray, columns: np.ndarray, top: int, counters: np.ndarray
) -> None:
    """Only a row's smallest counters rise, and one that two hashes name rises once."""
    for table in range(places.shape[1]):
        for row in range(uint64(len(columns))):
            column, raised = columns[row], top
            for index in range(len(places)):
                raised = min(raised, counters[uint64(places[index, table, row]), column] + 1)
            for index in range(len(places)):
                place = uint64(places[index, table, row])
                counters[place, column] = max(counters[place, column], raised)


@compiled
def bleach(
    counters: np.ndarray,
    places: np.ndarray,
    first_classes: np.ndarray,
    worths: np.ndarray,
    threshold: int,
    dynamic: bool,
    stop_score: int,
    empty_round_stands: bool,
    scores: np.ndarray,
    raises: np.ndarray,
) -> None:
    """Apply the bleaching rule to each row. `scores` arrive at their biases, `raises` at 0."""
    tables, rows = places.shape
    columns = counters.shape[1]
    flat, sums = (
        counters.reshape(-1),
        np.zeros((scores.shape[1] if columns == 1 else 0, rows), np.int64),
    )
    for table in range(tables if len(counters) else 0):
        first, worth = uint64(first_classes[table]), worths[table]
        if columns == 1:  # one class's votes then lie side by side
            own, read = sums[first], places[table]
            for row in range(uint64(rows)):
                own[row] += worth * (
                    (read[row] >= 0) & (flat[uint64(max(read[row], 0))] >= threshold)
                )
            continue
        for row in range(uint64(rows)):
            stored = places[table, row] >= 0
            place = uint64(max(places[table, row], 0))
            for column in range(uint64(columns)):
                votes = stored & (counters[place, column] >= threshold)
                scores[row, first + column] += worth if votes else 0
    for voted in range(len(sums)):
        scores[:, voted] += sums[voted]

    counts = np.empty(tables * columns, np.int64)
    voters = np.empty(tables * columns, np.int64)
    for row in range(rows if dynamic else 0):
        score = scores[row]
        live, lowest = -1, 0  # the counters that still vote: listed only once a row ties
        while True:
            winner, tied = 0, False
            for other in range(1, len(score)):
                if score[other] > score[winner]:
                    winner, tied = other, False
                elif score[other] == score[winner]:
                    tied = True
            if not (tied and score[winner] > stop_score):
                break
            if live < 0:
                live = 0
                for table in range(tables):
                    stored, place = places[table, row] >= 0, uint64(max(places[table, row], 0))
                    for column in range(uint64(columns)):
                        counts[uint64(live)] = counted = counters[place, column]
                        voters[uint64(live)] = first_classes[table] + int64(column)
                        live += stored & (counted >= threshold)
            # No score changes until the threshold passes the lowest live counter.
            lowest = highest = counts[0]
            for index in range(uint64(live)):
                lowest, highest = min(lowest, counts[index]), max(highest, counts[index])
            raises[row] = lowest + 1 - threshold
            if lowest == highest and not empty_round_stands:
                break
            kept = 0
            for index in range(uint64(live)):
                level, voter = counts[index], voters[index]
                counts[uint64(kept)], voters[uint64(kept)] = level, voter
                score[uint64(voter)] -= level == lowest
                kept += level != lowest
            live = kept
