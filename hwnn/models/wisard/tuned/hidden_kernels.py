"""Compiled loops that refit hidden LUTs one at a time, while the RAMs stand still."""

from typing import NamedTuple

import numpy as np
from numpy import float32, uint64

from hwnn.models.wisard.tuned.bit_blocks import add_bits, compiled, lut_outputs
from hwnn.models.wisard.tuned.kernels import (
    BitPrices,
    Step,
    address_sums,
    fill_table,
    gather_blocks,
    read_addresses,
    rewire,
)
from hwnn.models.wisard.tuned.residuals import drawn_by


class Answers(NamedTuple):
    """What the network answers to some rows, in the form in which one more vote changes it."""

    levels: np.ndarray  # [sums, rows] the softmax's terms, or the outputs
    targets: np.ndarray  # [sums, rows] 1 for the true class, or the outputs wanted
    weights: np.ndarray  # [rows]


class Luts(NamedTuple):
    """Tables, and the bits that address each."""

    wiring: np.ndarray  # [..., inputs]
    entries: np.ndarray  # [..., addresses]


@compiled
def vote_changes(by_bit: np.ndarray, bit: int, rams: Luts) -> tuple[np.ndarray, np.ndarray]:
    """The sums whose RAMs read a bit, and [those sums, rows]: the votes that it adds when set."""
    reads = np.zeros(rams.wiring.shape[:2], np.bool_)
    for owner, slot, place in np.ndindex(rams.wiring.shape):
        reads[owner, slot] |= rams.wiring[owner, slot, place] == bit
    owners = np.flatnonzero(reads.sum(axis=1))
    changes = np.zeros((len(owners), 64 * by_bit.shape[1]), np.int16)
    kept, votes = by_bit[bit].copy(), np.empty(by_bit.shape[1], uint64)
    for sign in (-1, 1):
        by_bit[bit] = ~uint64(0) if sign > 0 else uint64(0)
        for index, owner in enumerate(owners):
            for slot in np.flatnonzero(reads[owner]):
                lut_outputs(by_bit, rams.wiring[owner, slot], rams.entries[owner, slot], votes)
                add_bits(changes[index], votes, sign)
    by_bit[bit] = kept
    return owners, changes


@compiled
def row_gains(
    answers: Answers,
    totals: np.ndarray,
    owners: np.ndarray,
    changes: np.ndarray,
    outputs: np.ndarray,
    step: Step,
) -> np.ndarray:
    """How much each row gains, in votes' worths, from a hidden LUT answering 1 in place of 0.

    It is the loss's slope with the LUT half on, which is close to the change from off to on.
    """
    count, half = uint64(len(outputs)), float32(step.alpha / 2 * step.removal)
    up, down = np.exp(half), np.exp(-half)
    gains, expected, total = np.zeros(count, float32), np.zeros(count, float32), totals.copy()
    for index, owner in enumerate(owners):
        change, level, target = changes[index], answers.levels[owner], answers.targets[owner]
        for row in range(count):
            votes = float32(change[row])
            move = -votes if outputs[row] else votes
            if step.linear:
                gains[row] += votes * (target[row] - level[row] - move * half)
            else:
                moved = level[row] * (up if move > 0 else down if move < 0 else float32(1))
                total[row] += moved - level[row]
                gains[row] += votes * target[row]
                expected[row] += votes * moved
    for row in range(count):
        gains[row] = answers.weights[row] * (gains[row] - expected[row] / total[row])
    return gains


@compiled
def move_answers(
    answers: Answers,
    totals: np.ndarray,
    owners: np.ndarray,
    changes: np.ndarray,
    flips: np.ndarray,
    step: Step,
) -> None:
    """`flips` is 1 where a hidden LUT now answers 1, and -1 where it no longer does."""
    for row in np.flatnonzero(flips):
        for index, owner in enumerate(owners):
            votes = flips[row] * changes[index, row]
            if votes:
                if step.linear:
                    answers.levels[owner, row] += step.alpha * votes
                else:
                    answers.levels[owner, row] *= np.exp(float32(step.alpha * votes))
        if not step.linear:
            totals[row] = answers.levels[:, row].sum()


@compiled
def refit_hidden(
    by_bit: np.ndarray,
    by_row: np.ndarray,
    chosen_blocks: np.ndarray,
    answers: Answers,
    hidden: Luts,
    rams: Luts,
    order: np.ndarray,
    fresh: np.ndarray,
    prices: BitPrices,
    step: Step,
    draws: float,
    seed: int,
) -> None:
    """Refit the hidden LUTs in this `order`: an input, or all but one of a `fresh` LUT's, and then
    the entries. Hidden LUT n makes bit n, and chooses among the blocks `chosen_blocks[n]`.
    """
    np.random.seed(seed)
    count, size = by_row.shape[1], hidden.wiring.shape[1]
    totals = np.ones(count, float32) if step.linear else answers.levels.sum(axis=0)
    sums = np.empty(1 << size, float32)
    for bit in order:
        inputs, table = hidden.wiring[bit], hidden.entries[bit]
        owners, changes = vote_changes(by_bit, bit, rams)
        outputs = np.zeros(count, np.int16)
        add_bits(outputs, by_bit[bit], 1)
        gains = row_gains(answers, totals, owners, changes, outputs, step)
        if step.rewire:
            rows, chances = drawn_by(np.abs(gains), draws, np.random.randint(1 << 31))
            blocks, bits = gather_blocks(by_row, chosen_blocks[bit], rows)
            read, drawn = read_addresses(by_bit, rows, inputs), gains[rows] / chances
            first_free = 1 if fresh[bit] else size
            rewire(by_bit, blocks, bits, rows, read, drawn, inputs, first_free, prices, step)
        addresses = np.zeros(count, np.int16)
        for place in range(size):
            add_bits(addresses, by_bit[inputs[place]], 1 << place)
        address_sums(addresses.astype(np.uint8), gains, sums)
        fill_table(sums, table)
        lut_outputs(by_bit, inputs, table, by_bit[bit])
        flips = -outputs
        add_bits(flips, by_bit[bit], 1)
        move_answers(answers, totals, owners, changes, flips, step)
