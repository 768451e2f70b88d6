"""A detector's input bits and tuples, drawn at random within the range of the normal rows."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from hwnn.arithmetic import ceil_div, roundest
from hwnn.inputs.coder import Coder
from hwnn.layers.tests.bits import UNUSED
from hwnn.models.wisard.tuned.candidates import Candidates, Test, priced

TAIL = 0.005  # the share of the rows at each end that do not stretch the thresholds' range
THRESHOLDS = (48, 32, 24, 16, 12, 8, 6, 4, 3, 2, 1)  # for each feature: the most that fit
ENCODER_SHARE = 0.3  # of the budget
FENCE_GAP = 1 / 8  # of a feature's range; its fences stand one to two gaps beyond it


class Fences(NamedTuple):
    """Tests on which all normal rows agree, and the rows that a fence is there for."""

    tests: list[tuple[int, Test]]
    inside: list[bool]  # what each test gives on normal rows
    strays: np.ndarray  # the rows that would lie outside the fences of all unrelated rows
    luts: float  # about what they take, with the RAMs that read them


def spread_tests(
    coder: Coder, codes: np.ndarray, luts: int, lut_size: int, random: np.random.Generator
) -> Candidates:
    """Thresholds at even steps, and the commonest categories, within a share of `luts`."""
    room = 2 * ENCODER_SHARE * luts
    varying = np.flatnonzero(np.ptp(codes, axis=0))
    features = random.permutation(varying)[:luts].tolist()
    ends = np.quantile(codes[:, features], [TAIL, 1 - TAIL], axis=0, method="nearest").T.tolist()
    for each in THRESHOLDS:
        if each > 1 and each * len(features) > 4 * room:
            continue
        found: list[tuple[int, Test]] = []
        for feature, (low, high) in zip(features, ends, strict=True):
            if feature in coder.categories:
                sizes = np.bincount(codes[:, feature])
                values = np.argsort(-sizes, kind="stable")[: min(each, np.count_nonzero(sizes))]
            else:
                values = np.array(_even_thresholds(low, high, int(coder.top_codes[feature]), each))
            found += [(feature, value) for value in values.tolist()]
        candidates = priced(coder, found, lut_size)
        if candidates.half_luts.sum() <= room:
            return candidates
    return priced(coder, found[: np.searchsorted(candidates.half_luts.cumsum(), room)], lut_size)


def _even_thresholds(low: int, high: int, top: int, most: int) -> list[int]:
    """Multiples of a power of two, whose comparators are small, to just outside the codes given."""
    if most < 4:
        edges = np.unique(np.linspace(low, max(high, low + 1), most + 1).round().astype(int))
        return [roundest(a + 1, b) for a, b in pairwise(edges.tolist()) if b <= top]
    step = 1 << (ceil_div(high + 1 - low, most - 2) - 1).bit_length()
    return [value for value in range(low // step * step, high + step + 1, step) if 0 < value <= top]


def random_tuples(
    candidates: Candidates, count: int, size: int, random: np.random.Generator
) -> np.ndarray:
    """[count, size] input bits. A tuple reads different features, as far as there are any."""
    _, starts, sizes = np.unique(candidates.features, return_index=True, return_counts=True)
    chosen = np.array(
        [
            np.resize(random.choice(len(sizes), min(size, len(sizes)), False), size)
            for _ in range(count)
        ]
    )
    return starts[chosen] + random.integers(sizes[chosen])


def find_fences(coder: Coder, codes: np.ndarray, units: np.ndarray, lut_size: int) -> Fences:
    """For every feature: far readings, and unseen categories. Related rows share a unit."""
    tests: list[tuple[int, Test]] = []
    inside: list[bool] = []
    strays = np.zeros(len(codes), bool)
    for feature, column in enumerate(codes.T):
        if feature in coder.categories:
            own = {len(coder.categories[feature]): False}
            one_unit = np.zeros(column.max() + np.intp(1), units.dtype)
            one_unit[column] = units
            strays |= np.bincount(column, units != one_unit[column])[column] == 0
        else:
            top = int(coder.top_codes[feature])
            first, last = _number_fences(int(column.min()), int(column.max()), top)
            own = {value: value == first for value in (first, last) if 0 < value <= top}
            # Without the extreme rows, the fences would stand further in.
            low = column.min(where=units != units[column.argmin()], initial=top)
            high = column.max(where=units != units[column.argmax()], initial=0)
            if low <= high:
                first, last = _number_fences(int(low), int(high), top)
                strays |= (column < first) | (column > last - 1)
        tests += [(feature, value) for value in own]
        inside += own.values()
    luts = priced(coder, tests, lut_size).half_luts.sum() / 2 + 2 * len(tests) / lut_size
    return Fences(tests, inside, strays, float(luts))


def _number_fences(low: int, high: int, top: int) -> tuple[int, int]:
    """The first code inside, and the first beyond. A fence past the codes' end is left out."""
    gap = int((high - low) * FENCE_GAP)
    first = roundest(max(1, low - 2 * gap), low - gap) if low > gap else 0
    last = roundest(high + gap + 1, min(top, high + 2 * gap + 1)) if high + gap < top else top + 1
    return first, last


def fence_tuples(fences: Fences, first_bit: int, size: int) -> tuple[np.ndarray, np.ndarray]:
    """The tuples that read the fences, and the one address of each at which all of them hold."""
    padding = 0, -len(fences.tests) % size
    bits = np.pad(first_bit + np.arange(len(fences.tests)), padding, constant_values=UNUSED)
    inside = np.pad(np.array(fences.inside, int), padding).reshape(-1, size)
    return bits.reshape(-1, size), inside @ (1 << np.arange(size))
