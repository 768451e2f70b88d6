"""The RAM network's compiled loops. They check no bounds: the network has validated itself.

Inner loops run across rows, which lets them vectorise. Indices are unsigned where it matters,
since numba tests each signed one for wrap-around.
"""

import numpy as np
from numpy import uint8, uint64

from hwnn.kernels.jit import compiled
from hwnn.validation import read_only

BLOCK = 256  # rows transposed at a time
PAD = 64  # keeps the transposed columns from sharing cache sets


def tap_addresses(codes: np.ndarray, taps: np.ndarray) -> np.ndarray:
    """The addresses [tables, rows] that read-only `codes` give through a network's `taps`."""
    block = min(BLOCK, len(codes))
    addresses = np.zeros((len(taps), len(codes)), np.uint64)
    columns = np.empty((codes.shape[1], block + PAD * (block == BLOCK)), codes.dtype)
    # Where rows are whole 32-bit words, four bytes are moved at a time.
    whole = codes.itemsize == 1 and not codes.shape[1] % 4
    words = codes.view(np.uint32) if whole else read_only(np.empty((len(codes), 0), np.uint32))
    _gather_bits(codes, words, taps, columns, np.empty(block, np.uint8), addresses)
    return addresses


@compiled
def _gather_bits(
    codes: np.ndarray,
    words: np.ndarray,
    taps: np.ndarray,
    columns: np.ndarray,
    byte: np.ndarray,
    out: np.ndarray,
) -> None:
    fours = np.empty(len(byte), np.uint32)
    code = codes.dtype.type
    size = taps.shape[1]
    for start in range(0, len(codes), BLOCK):
        block = codes[start : start + BLOCK]
        rows = uint64(len(block))
        some = words[start : start + BLOCK]
        for word in range(words.shape[1]):
            for row in range(rows):
                fours[row] = some[row, word]
            for part in range(4):
                column, shift = columns[4 * word + part], np.uint32(8 * part)
                for row in range(rows):
                    column[row] = np.uint32(fours[row] >> shift) & 255
        for feature in range(uint64(4 * words.shape[1]), uint64(codes.shape[1])):
            for row in range(rows):
                columns[feature, row] = block[row, feature]
        for table in range(len(taps)):
            address = out[table, start : start + BLOCK]
            # Bits collect in bytes first: a vector holds eight times as many of those.
            for first in range(0, size, 8):
                for row in range(rows):
                    byte[row] = 0
                for bit in range(first, min(first + 8, size)):
                    column = columns[taps[table, bit, 0]]
                    low, high = code(taps[table, bit, 1]), code(taps[table, bit, 2])
                    weight = uint8(1 << (bit - first))
                    for row in range(rows):
                        inside = (column[row] >= low) & (column[row] <= high)
                        byte[row] |= weight if inside else uint8(0)
                for row in range(rows):
                    address[row] |= uint64(byte[row]) << uint64(first)


@compiled
def search(starts: np.ndarray, stored: np.ndarray, wanted: np.ndarray, out: np.ndarray) -> None:
    """Binary search, all rows in step, so that no load waits for the one before it."""
    for table in range(len(wanted)):
        first, count = starts[table], starts[table + 1] - starts[table]
        for start in range(0, wanted.shape[1], BLOCK):
            keys, places = wanted[table, start : start + BLOCK], out[table, start : start + BLOCK]
            rows = uint64(len(keys))
            for row in range(rows):
                places[row] = first
            left = count
            while left > 1:
                half = left >> 1
                for row in range(rows):
                    places[row] += half & -np.int64(stored[uint64(places[row] + half)] <= keys[row])
                left -= half
            for row in range(rows):
                found = count > 0 and stored[uint64(places[row])] == keys[row]
                places[row] |= np.int64(found) - 1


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
    winners: np.ndarray,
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
    for row in range(rows):
        score = scores[row]
        live, lowest = -1, 0  # the counters that still vote: listed only once a row ties
        while True:
            winner, tied = 0, False
            for other in range(1, len(score)):
                if score[other] > score[winner]:
                    winner, tied = other, False
                elif score[other] == score[winner]:
                    tied = True
            winners[row, 0] = winner
            if not (dynamic and tied and score[winner] > stop_score):
                break
            if live < 0:
                live = 0
                for table in range(tables):
                    if places[table, row] >= 0:
                        for column in range(columns):
                            counts[live] = counters[places[table, row], column]
                            voters[live] = first_classes[table] + column
                            live += counts[live] >= threshold
            # No score changes until the threshold passes the lowest live counter.
            lowest = highest = counts[0]
            for index in range(uint64(live)):
                lowest, highest = min(lowest, counts[index]), max(highest, counts[index])
            raises[row] = lowest + 1 - threshold
            if lowest == highest and not empty_round_stands:
                break
            kept = 0
            for index in range(uint64(live)):
                if counts[index] == lowest:
                    score[voters[index]] -= 1
                else:
                    counts[kept], voters[kept] = counts[index], voters[index]
                    kept += 1
            live = kept
