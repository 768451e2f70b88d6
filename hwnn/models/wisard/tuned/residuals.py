"""The softmax of the scores, and samples of the rows that it gets most wrong."""

from typing import NamedTuple

import numpy as np
from numpy import float32, int32, uint32, uint64

from hwnn.models.wisard.tuned.bit_blocks import compiled

LEAST_POWER = float32(-58)  # of two: a smaller term is taken as this, so that none underflows
LEAST_MISS = float32(1e-5)  # a row that is all but certain is still drawn now and then


class Softmax(NamedTuple):
    """A row's term for a class is favour * 2 ** (rate * (score - top)), times `handicap` if it is
    the true class."""

    rate: np.float32
    favours: np.ndarray  # [classes] more for the first, which win the ties
    handicap: np.float32
    tops: np.ndarray  # [rows] the top score
    totals: np.ndarray  # [rows] the sum of the terms
    truths: np.ndarray  # [rows] the true class's term


class DrawnRows(NamedTuple):
    """The rows that one sum is refitted on."""

    rows: np.ndarray
    levels: np.ndarray  # the odds of being called this class, or the output
    targets: np.ndarray  # 1 for this class's rows, or the output wanted
    weights: np.ndarray  # these undo the draw's bias


@compiled
def power_of_two(power: np.float32) -> np.float32:
    """Within 0.3%, for a power of at most 0. Unlike `exp` or a table, this runs in vector lanes.

    The whole part goes straight into a float's exponent (Schraudolph, 1999), and a parabola
    gives the rest.
    """
    shifted = max(power, LEAST_POWER) + float32(127)
    whole = int32(shifted)
    part = shifted - float32(whole)
    rest = float32(1) + part * (float32(0.6565) + float32(0.3435) * part)
    return int32(whole << int32(23)).view(float32) * rest


@compiled
def add_terms(
    scores: np.ndarray, labels: np.ndarray, softmax: Softmax, start: int, stop: int
) -> None:
    """Bring rows `start` to `stop` of `softmax` up to date."""
    rate, favours, handicap, tops, totals, truths = softmax
    top, total, truth = tops[start:stop], totals[start:stop], truths[start:stop]
    label, count = labels[start:stop], uint64(stop - start)
    top[:], total[:], truth[:] = 0, 0, 0
    for owner in range(len(scores)):
        score = scores[owner, start:stop]
        for row in range(count):
            top[row] = max(top[row], score[row])
    for owner in range(len(scores)):
        score, favour, own = scores[owner, start:stop], favours[owner], np.int16(owner)
        for row in range(count):
            term = power_of_two(rate * float32(np.int16(score[row] - top[row]))) * favour
            true_term = term * handicap if label[row] == own else float32(0)
            truth[row] += true_term
            total[row] += true_term if label[row] == own else term


@compiled
def drawn_by(importance: np.ndarray, size: float, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """About `size` rows in proportion to their importance, none twice, and the chance of each.

    The rows are a multiple of 64.
    """
    count, parts = uint64(len(importance)), np.zeros(64, float32)
    for start in range(0, len(importance), 64):
        for part in range(64):
            parts[part] += importance[uint64(start + part)]
    rate = float32(size / max(parts.sum(), float32(1e-30)))
    drawn = np.empty(count, np.uint8)
    for row in range(count):  # a hash of the row, as a generator's draws would not vectorise
        mixed = uint32(uint32(uint32(row) + uint32(seed)) * uint32(0x9E3779B1))
        mixed = uint32(uint32(mixed ^ mixed >> uint32(15)) * uint32(0x85EBCA6B))
        drawn[row] = float32(int32(mixed >> uint32(8))) < importance[row] * rate * float32(1 << 24)
    rows, found, eights = np.empty(len(importance) + 1, uint32), uint64(0), drawn.view(uint64)
    for eight in range(uint64(len(eights))):
        if eights[eight]:
            for row in range(uint64(8) * eight, uint64(8) * eight + uint64(8)):
                rows[found] = row
                found += uint64(drawn[row])
    chances = np.empty(found, float32)
    for place in range(found):
        chances[place] = min(float32(1), importance[rows[place]] * rate)
    return rows[:found], chances


@compiled
def draw_rows(
    owner: int,
    score: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    softmax: Softmax,
    size: float,
    seed: int,
) -> DrawnRows:
    """About `size` rows for one class, in proportion to their residuals."""
    rate, favours, handicap, tops, totals, _ = softmax
    importance, favour, own = np.empty(len(labels), float32), favours[owner], np.int16(owner)
    for row in range(uint64(len(labels))):
        term = power_of_two(rate * float32(np.int16(score[row] - tops[row]))) * favour
        miss = (
            float32(1) - term / totals[row] * handicap if labels[row] == own else term / totals[row]
        )
        importance[row] = weights[row] * (abs(miss) + LEAST_MISS)
    rows, chances = drawn_by(importance, size, seed)
    odds, targets, unbiased = np.empty((3, len(rows)), float32)
    for place, row in enumerate(rows):
        targets[place] = labels[row] == own
        term = power_of_two(rate * float32(score[row] - tops[row])) * favour
        term *= handicap if targets[place] else float32(1)
        odds[place] = term / max(totals[row] - term, term * float32(1e-6))
        unbiased[place] = weights[row] / chances[place]
    return DrawnRows(rows, odds, targets, unbiased)
