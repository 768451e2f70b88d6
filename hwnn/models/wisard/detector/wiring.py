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
FENCE_SHARE = 0.2
FENCE_GAP = 1 / 8  # of a feature's range; its fences stand one to two gaps beyond it


class Fences(NamedTuple):
    """Tests on which all normal rows agree, and the rows that a fence is there for."""

    tests: list[tuple[int, Test]]
    inside: list[bool]  # what each test gives on normal rows
    strays: np.ndarray  # the rows that would lie outside the fences of all the other rows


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
        if candidates.halves.sum() <= room:
            return candidates
    return priced(coder, found[: np.searchsorted(candidates.halves.cumsum(), room)], lut_size)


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


def find_fences(coder: Coder, codes: np.ndarray, luts: int, lut_size: int) -> Fences:
    """For as many features as a share of `luts` allows: far readings, and unseen categories."""
    fences, strays, room = Fences([], [], np.zeros(0, int)), [], FENCE_SHARE * luts
    for feature, column in enumerate(codes.T):
        if feature in coder.categories:
            tests = {len(coder.categories[feature]): False}
            lonely = np.bincount(column)[column] == 1
        else:
            tests, lonely = _number_fences(column.astype(int), int(coder.top_codes[feature]))
        found: list[tuple[int, Test]] = [(feature, value) for value in tests]
        room -= priced(coder, found, lut_size).halves.sum() / 2 + 2 * len(tests) / lut_size
        if room < 0:
            break
        fences.tests.extend(found)
        fences.inside.extend(tests.values())
        strays += np.flatnonzero(lonely).tolist()
    return fences._replace(strays=np.array(strays, int))


def _number_fences(column: np.ndarray, top: int) -> tuple[dict[int, bool], np.ndarray]:
    def fences(low: int, high: int) -> tuple[int, int]:
        """The first code inside, and the first beyond. A fence past the codes' end is left out."""
        gap = int((high - low) * FENCE_GAP)
        first = roundest(max(1, low - 2 * gap), low - gap) if low > gap else 0
        last = (
            roundest(high + gap + 1, min(top, high + 2 * gap + 1)) if high + gap < top else top + 1
        )
        return first, last

    ordered = np.sort(column).tolist()
    first, last = fences(ordered[0], ordered[-1])
    tests = {value: value == first for value in (first, last) if 0 < value <= top}
    # Without the extreme rows, the fences would stand further in.
    first, last = fences(ordered[1], ordered[-2]) if len(ordered) > 2 else (first, last)
    return tests, (column < first) | (column >= last)


def fence_tuples(fences: Fences, first_bit: int, size: int) -> tuple[np.ndarray, np.ndarray]:
    """The tuples that read the fences, and the one address of each at which all of them hold."""
    padding = 0, -len(fences.tests) % size
    bits = np.pad(first_bit + np.arange(len(fences.tests)), padding, constant_values=UNUSED)
    inside = np.pad(np.array(fences.inside, int), padding).reshape(-1, size)
    return bits.reshape(-1, size), inside @ (1 << np.arange(size))
