"""Compiled loops that refit one class's RAMs while the other classes stand still."""

import numpy as np
from numba import njit
from numpy import float32, uint32, uint64

from hwnn.models.tuned.lanes import LANES, WORDS, add_where

compiled = njit(cache=True, nogil=True, error_model="numpy")
# A rounded weight is at most twice its value, so no int16 sum of them overflows.
LARGEST_SUM = 16_000
FORBIDDEN = 1e30


@compiled
def softmax_terms(scores, labels, decay, handicap, start, stop, tops, totals, truths) -> None:
    """Each row's top score, its sum of decay[top - score], and its own class's term of that."""
    top, total, truth = tops[start:stop], totals[start:stop], truths[start:stop]
    label = labels[start:stop]
    top[:], total[:] = 0, 0
    for owner in range(len(scores)):
        score = scores[owner, start:stop]
        for row in range(len(top)):
            top[row] = max(top[row], score[row])
    for owner in range(len(scores)):
        score = scores[owner, start:stop]
        for row in range(len(top)):
            term = decay[uint32(top[row] - score[row])]
            own = label[row] == owner
            term *= handicap if own else float32(1)
            truth[row] = term if own else truth[row]
            total[row] += term


@compiled
def draw_rows(owner, score, labels, weights, tops, totals, decay, handicap, size, seed):
    """About `size` draws in proportion to the residual, no row twice.

    Returns the rows, their odds of being called `owner`, their targets, and weights that undo
    the draw's bias.
    """
    pulls = np.empty(len(labels), float32)
    for row in range(len(labels)):
        share = decay[uint32(tops[row] - score[row])] / totals[row]
        miss = float32(1) - share * handicap if labels[row] == owner else share
        pulls[row] = weights[row] * (abs(miss) + float32(1e-5))
    parts = np.zeros(64, float32)
    for start in range(0, len(pulls), 64):
        for lane in range(64):
            parts[lane] += pulls[uint64(start + lane)]
    rate = float32(size / parts.sum())
    drawn = np.empty(len(labels), np.uint8)
    for row in range(len(labels)):
        mixed = uint32(uint32(row + seed) * uint32(0x9E3779B1))
        mixed = uint32(uint32(mixed ^ mixed >> uint32(15)) * uint32(0x85EBCA6B))
        drawn[row] = float32(mixed >> uint32(8)) < pulls[row] * rate * float32(1 << 24)
    rows, count = np.empty(len(labels) + 1, uint32), 0
    for row in range(len(labels)):
        rows[uint64(count)] = row
        count += drawn[row]
    odds, targets, stakes = np.empty((3, count), float32)
    for place in range(count):
        row = rows[place]
        targets[place] = labels[row] == owner
        term = decay[uint32(tops[row] - score[row])] * (handicap if targets[place] else float32(1))
        odds[place] = term / max(totals[row] - term, term * float32(1e-6))
        stakes[place] = weights[row] / min(float32(1), pulls[row] * rate)
    return rows[:count], odds, targets, stakes


@compiled
def read_bit(column, rows, place, addresses) -> None:
    kept = np.uint8(~(1 << place))
    for index in range(len(rows)):
        row = rows[index]
        bit = column[row >> uint32(6)] >> uint64(row & uint32(63)) & uint64(1)
        addresses[index] = addresses[index] & kept | np.uint8(bit << uint64(place))


@compiled
def address_sums(addresses, residuals, sums) -> float:
    """Sum the residuals by address. Returns a bound on any partial sum at one address."""
    parts = np.zeros((len(sums), 4, 2), float32)  # four, so that runs of one address overlap
    for index in range(len(addresses)):
        parts[addresses[index], index & 3, 0] += residuals[index]
        parts[addresses[index], index & 3, 1] += abs(residuals[index])
    largest = 1e-20
    for address in range(len(sums)):
        part = parts[address]
        sums[address] = part[0, 0] + part[1, 0] + part[2, 0] + part[3, 0]
        largest = max(largest, part[0, 1] + part[1, 1] + part[2, 1] + part[3, 1])
    return largest


@compiled
def best_swap(blocks, firsts, addresses, amounts, lit, places, refunds, charges, unit):
    """The place and the input bit that gain most, and the gain; `unit` is an amount's worth."""
    totals = np.zeros(len(lit), np.int32)
    for index in range(len(amounts)):
        totals[addresses[index]] += amounts[index]
    standing = np.abs(totals).sum()
    best, best_place, best_bit = 0.0, -1, -1
    worth = np.empty(LANES, np.int32)
    for block in range(len(blocks)):
        lit[:] = 0
        words = blocks[block]
        for index in range(len(amounts)):
            add_where(lit, LANES * addresses[index], words, WORDS * index, amounts[index])
        for place in places:
            worth[:] = -standing
            for address in range(len(lit)):
                other = address | 1 << place
                if other != address:
                    total = np.int32(totals[address] + totals[other])
                    low, high = lit[address], lit[other]
                    for lane in range(LANES):
                        on = np.int32(low[lane] + high[lane])
                        worth[lane] += np.int32(abs(on) + abs(np.int32(total - on)))
            for lane in range(LANES):
                gain = worth[lane] * unit - charges[firsts[block] + lane] + refunds[place]
                if gain > best:
                    best, best_place, best_bit = gain, place, firsts[block] + lane
    return best_place, best_bit


@compiled
def fill_table(sums, blur, table) -> None:
    """1 where the residuals sum above 0. Each entry hears its neighbours, by `blur`."""
    step = 1
    while step < len(sums):
        for address in range(len(sums)):
            if not address & step:
                low, high = sums[address], sums[address + step]
                sums[address], sums[address + step] = low + blur * high, high + blur * low
        step *= 2
    for address in range(len(sums)):
        table[address] = sums[address] > 0


@compiled
def refit(
    by_bit, by_row, chosen_blocks, sample, mapping, tables, fresh, uses, luts, spare, price,
    alpha, blur, swaps,
) -> None:  # fmt: skip
    """Refit each RAM in turn on the `sample` that `draw_rows` gave.

    `uses` counts each bit's readers. A bit that has none is charged `price` for each of its `luts`,
    and is taken only while `spare` (LUTs, flip-flops) lasts. Bit -1 reads 0.
    """
    rows, odds, targets, stakes = sample
    count, size = len(rows), mapping.shape[1]
    blocks = np.empty((len(chosen_blocks), count, WORDS), uint64)
    for block in range(len(blocks)):
        source = by_row[chosen_blocks[block]]
        for index in range(count):
            for word in range(WORDS):
                blocks[block, index, word] = source[rows[index], word]
    firsts = chosen_blocks * LANES
    addresses, amounts = np.zeros(count, np.uint8), np.empty(count, np.int16)
    residuals, sums = np.empty(count, float32), np.empty(1 << size, float32)
    room = np.empty((LANES << size) + 32, np.int16)
    aligned = np.int64(-np.int64(room.ctypes.data) % 64 // 2)
    lit = room[aligned : aligned + (LANES << size)].reshape(1 << size, LANES)
    charges, refunds = np.empty(len(uses)), np.empty(size)
    every_place = np.arange(size)
    half_vote = np.array([np.exp(alpha / 2), np.exp(-alpha / 2)], float32)
    factors = np.empty(1 << size, float32)

    for ram in range(len(mapping)):
        inputs, table = mapping[ram], tables[ram]
        for place in range(size):
            read_bit(by_bit[inputs[place]], rows, place, addresses)
        # The loss's slope with the vote half on is close to its change from off to on.
        for address in range(len(table)):
            factors[address] = 1 if fresh[ram] else half_vote[table[address]]
        for index in range(count):
            odds[index] *= factors[addresses[index]]
        for index in range(count):
            share = float32(1) - float32(1) / (float32(1) + odds[index])
            residuals[index] = stakes[index] * (targets[index] - share)
        largest = address_sums(addresses, residuals, sums)

        for step in range(size if fresh[ram] else swaps):
            scale = float32(LARGEST_SUM / largest)
            for index in range(count):
                amounts[index] = np.int16(np.rint(residuals[index] * scale))
            for first in firsts:
                for bit in range(first, first + LANES):
                    allowed = luts[bit] <= spare[0] and spare[1] > 0
                    charges[bit] = 0 if uses[bit] else price * luts[bit] if allowed else FORBIDDEN
            for place in range(size):
                bit = inputs[place]
                refunds[place] = price * luts[bit] if bit >= 0 and uses[bit] == 1 else 0
            places = every_place[step : step + 1] if fresh[ram] else every_place
            place, bit = best_swap(
                blocks, firsts, addresses, amounts, lit, places, refunds, charges, 1 / scale
            )
            if place < 0 or bit == inputs[place]:
                break
            if not uses[bit]:
                spare[0] -= luts[bit]
                spare[1] -= 1
            uses[bit] += 1
            uses[inputs[place]] -= inputs[place] >= 0
            inputs[place] = bit
            read_bit(by_bit[bit], rows, place, addresses)
            largest = address_sums(addresses, residuals, sums)

        fill_table(sums, float32(blur), table)
        for address in range(len(table)):
            factors[address] = half_vote[1 - table[address]]
        for index in range(count):
            odds[index] *= factors[addresses[index]]
