"""The softmax of the scores, and samples of the rows that it gets most wrong."""

from typing import NamedTuple

import numpy as np
from numpy import float32, uint32, uint64

from hwnn.models.wisard.tuned.bit_blocks import compiled


class Softmax(NamedTuple):
    """A row's term for a class is favour * decay[top - score], times `handicap` if it is true."""

    decay: np.ndarray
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
    stakes: np.ndarray  # weights that undo the draw's bias


@compiled
def add_terms(
    scores: np.ndarray, labels: np.ndarray, softmax: Softmax, start: int, stop: int
) -> None:
    """Bring rows `start` to `stop` of `softmax` up to date."""
    decay, favours, handicap, tops, totals, truths = softmax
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
            term = decay[uint32(top[row] - score[row])] * favours[owner]
            own = label[row] == owner
            term *= handicap if own else float32(1)
            truth[row] = term if own else truth[row]
            total[row] += term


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
    """About `size` draws in proportion to the residual, no row twice."""
    decay, favours, handicap, tops, totals, _ = softmax
    decay = decay * favours[owner]
    pulls = np.empty(len(labels), float32)
    for row in range(len(labels)):
        share = decay[uint32(tops[row] - score[row])] / totals[row]
        miss = float32(1) - share * handicap if labels[row] == owner else share
        pulls[row] = weights[row] * (abs(miss) + float32(1e-5))
    parts = np.zeros(64, float32)
    for start in range(0, len(pulls), 64):
        for part in range(64):
            parts[part] += pulls[uint64(start + part)]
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
    return DrawnRows(rows[:count], odds, targets, stakes)
