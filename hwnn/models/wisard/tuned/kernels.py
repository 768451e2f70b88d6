"""Compiled loops that refit one sum's RAMs while the other sums stand still."""

from typing import NamedTuple

import numpy as np
from numpy import float32, uint32, uint64

from hwnn.models.wisard.tuned.bit_blocks import BLOCK_BITS, WORDS, add_where, compiled
from hwnn.models.wisard.tuned.residuals import DrawnRows

# A rounded weight is at most twice its value, so no int16 sum of them overflows.
LARGEST_SUM = 16_000
FORBIDDEN = 1e30
BLUR = 0.005  # enough to fill the entries that no row reads; more costs accuracy


class BitPrices(NamedTuple):
    """A bit that no RAM uses is charged `price` for each half LUT, while `spare` lasts."""

    half_luts: np.ndarray  # [bits]
    uses: np.ndarray  # [bits]
    spare: np.ndarray  # [1] half_luts
    price: float


class Step(NamedTuple):
    """How one round refits its RAMs."""

    alpha: float  # a vote's worth in logits, or in the target's standard deviations
    removal: float  # the share of a table's old vote that is taken out; less makes it change more
    candidate_share: float  # the share of the candidates that each choice sees
    rewire: bool
    linear: bool  # whether a vote adds to a level, or multiplies it


@compiled
def read_bit(column: np.ndarray, rows: np.ndarray, place: int, addresses: np.ndarray) -> None:
    kept = np.uint8(~(1 << place))
    for index in range(len(rows)):
        row = rows[index]
        bit = column[row >> uint32(6)] >> uint64(row & uint32(63)) & uint64(1)
        addresses[index] = addresses[index] & kept | np.uint8(bit << uint64(place))


@compiled
def address_sums(addresses: np.ndarray, residuals: np.ndarray, sums: np.ndarray) -> float:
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
def best_swap(
    blocks: np.ndarray,
    addresses: np.ndarray,
    amounts: np.ndarray,
    places: np.ndarray,
    refunds: np.ndarray,
    charges: np.ndarray,
    ones: np.ndarray,
) -> tuple[int, int]:
    """The place, and the column of `blocks`, that most raise the sum of |amounts by address|.

    One pass over the rows sums `ones` [addresses, BLOCK_BITS], which then prices every place.
    The answer is (-1, -1) if nothing gains more than its charge.
    """
    totals = np.zeros(len(ones), np.int32)
    for index in range(len(amounts)):
        totals[addresses[index]] += amounts[index]
    standing = np.abs(totals).sum()
    best, best_place, best_column = 0.0, -1, -1
    worth = np.empty(BLOCK_BITS, np.int32)
    for block in range(len(blocks)):
        ones[:] = 0
        words = blocks[block]
        for index in range(len(amounts)):
            add_where(ones, BLOCK_BITS * addresses[index], words, WORDS * index, amounts[index])
        for place in places:
            worth[:] = -standing
            for address in range(len(ones)):
                other = address | 1 << place
                if other != address:
                    total = np.int32(totals[address] + totals[other])
                    low, high = ones[address], ones[other]
                    for column in range(BLOCK_BITS):
                        on = np.int32(low[column] + high[column])
                        worth[column] += np.int32(abs(on) + abs(np.int32(total - on)))
            for column in range(BLOCK_BITS):
                gain = worth[column] - charges[BLOCK_BITS * block + column] + refunds[place]
                if gain > best:
                    best, best_place, best_column = gain, place, BLOCK_BITS * block + column
    return best_place, best_column


@compiled
def choose_input(
    blocks: np.ndarray,
    bits: np.ndarray,
    addresses: np.ndarray,
    residuals: np.ndarray,
    scale: float,
    inputs: np.ndarray,
    places: np.ndarray,
    prices: BitPrices,
    candidate_share: float,
    ones: np.ndarray,
) -> int:
    """Put the best of `bits` at the best of `places` in `inputs`, and return that place or -1."""
    half_luts, uses, spare, price = prices
    amounts = np.empty(len(residuals), np.int16)
    for index in range(len(residuals)):
        amounts[index] = np.int16(np.rint(residuals[index] * float32(scale)))
    charges, refunds = np.full(len(bits), FORBIDDEN), np.zeros(len(inputs))
    for column, bit in enumerate(bits):
        affordable = uses[bit] or half_luts[bit] <= spare[0]
        if affordable and (candidate_share >= 1 or np.random.random() < candidate_share):
            charges[column] = 0 if uses[bit] else scale * price * half_luts[bit]
    for place, bit in enumerate(inputs):
        if bit >= 0 and uses[bit] == 1:
            refunds[place] = scale * price * half_luts[bit]
    place, column = best_swap(blocks, addresses, amounts, places, refunds, charges, ones)
    if place < 0:
        return -1
    bit = bits[column]
    if not uses[bit]:
        spare[0] -= half_luts[bit]
    uses[bit] += 1
    uses[inputs[place]] -= inputs[place] >= 0
    inputs[place] = bit
    return place


@compiled
def fill_table(sums: np.ndarray, table: np.ndarray) -> None:
    """1 where the residuals sum above 0. Each entry hears a little of its neighbours."""
    step = 1
    while step < len(sums):
        for address in range(len(sums)):
            if not address & step:
                low, high = sums[address], sums[address + step]
                sums[address], sums[address + step] = low + BLUR * high, high + BLUR * low
        step *= 2
    for address in range(len(sums)):
        table[address] = sums[address] > 0


@compiled
def move_levels(
    levels: np.ndarray, addresses: np.ndarray, table: np.ndarray, amount: float, linear: bool
) -> None:
    """Add `amount` where the table votes, and take it off where it does not."""
    up = float32(amount if linear else np.exp(amount))
    down, word = -up if linear else float32(1) / up, uint64(0)
    for address in range(len(table)):
        word |= uint64(table[address]) << uint64(address)
    for index in range(len(levels)):
        change = up if word >> uint64(addresses[index]) & uint64(1) else down
        levels[index] = levels[index] + change if linear else levels[index] * change


@compiled
def gather_blocks(
    by_row: np.ndarray, chosen_blocks: np.ndarray, rows: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Some rows of some blocks, side by side in memory, and which bit each column is."""
    blocks = np.empty((len(chosen_blocks), len(rows), WORDS), uint64)
    bits = np.empty(len(chosen_blocks) * BLOCK_BITS, np.int64)
    for block, chosen in enumerate(chosen_blocks):
        for column in range(BLOCK_BITS):
            bits[BLOCK_BITS * block + column] = BLOCK_BITS * chosen + column
        for index in range(len(rows)):
            for word in range(WORDS):
                blocks[block, index, word] = by_row[chosen, rows[index], word]
    return blocks, bits


@compiled
def read_addresses(by_bit: np.ndarray, rows: np.ndarray, inputs: np.ndarray) -> np.ndarray:
    """Input -1 reads the last bit, which is always 0."""
    addresses = np.zeros(len(rows), np.uint8)
    for place in range(len(inputs)):
        read_bit(by_bit[inputs[place]], rows, place, addresses)
    return addresses


@compiled
def rewire(
    by_bit: np.ndarray,
    blocks: np.ndarray,
    bits: np.ndarray,
    rows: np.ndarray,
    addresses: np.ndarray,
    residuals: np.ndarray,
    inputs: np.ndarray,
    first_free: int,
    prices: BitPrices,
    step: Step,
) -> np.ndarray:
    """Choose a table's inputs from `first_free` on, or if none is free, swap the best one.

    It gives the residuals' sums by the new `addresses`.
    """
    size = len(inputs)
    places, sums = np.arange(size), np.empty(1 << size, float32)
    room = np.empty((BLOCK_BITS << size) + 32, np.int16)
    aligned = -np.int64(room.ctypes.data) % 64 // 2
    ones = room[aligned : aligned + (BLOCK_BITS << size)].reshape(1 << size, BLOCK_BITS)
    largest = address_sums(addresses, residuals, sums)
    for turn in range(first_free, size) if first_free < size else range(int(step.rewire)):
        offered = places[turn : turn + 1] if first_free < size else places
        scale, share = LARGEST_SUM / largest, step.candidate_share
        place = choose_input(
            blocks, bits, addresses, residuals, scale, inputs, offered, prices, share, ones
        )
        if place >= 0:
            read_bit(by_bit[inputs[place]], rows, place, addresses)
            largest = address_sums(addresses, residuals, sums)
    return sums


@compiled
def refit(
    by_bit: np.ndarray,
    by_row: np.ndarray,
    chosen_blocks: np.ndarray,
    sample: DrawnRows,
    mapping: np.ndarray,
    tables: np.ndarray,
    fresh: bool,
    prices: BitPrices,
    step: Step,
    seed: int,
) -> None:
    """Refit each RAM in turn: all its inputs if `fresh`, or else one, and then its contents."""
    np.random.seed(seed)  # numba keeps one generator for each thread
    rows, levels, targets, weights = sample
    blocks, bits = gather_blocks(by_row, chosen_blocks, rows)
    residuals, first_free = np.empty(len(rows), float32), 0 if fresh else mapping.shape[1]
    for ram in range(len(mapping)):
        inputs, table = mapping[ram], tables[ram]
        addresses = read_addresses(by_bit, rows, inputs)
        # The loss's slope with the vote half on is close to its change from off to on.
        half = 0.0 if fresh else step.alpha / 2
        move_levels(levels, addresses, table, -half * step.removal, step.linear)
        for index in range(len(rows)):
            level = levels[index]
            answer = level if step.linear else float32(1) - float32(1) / (float32(1) + level)
            residuals[index] = weights[index] * (targets[index] - answer)
        move_levels(levels, addresses, table, half * (step.removal - 1), step.linear)
        sums = rewire(
            by_bit, blocks, bits, rows, addresses, residuals, inputs, first_free, prices, step
        )
        fill_table(sums, table)
        move_levels(levels, addresses, table, step.alpha / 2, step.linear)
