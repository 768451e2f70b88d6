"""The input bits that RAMs may choose from, and what each costs."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from hwnn.arithmetic import roundest
from hwnn.inputs.coder import Coder
from hwnn.inputs.cuts import find_cuts
from hwnn.layers.tables.layer import Tables
from hwnn.layers.tests.bits import UNUSED
from hwnn.layers.tests.code_sets import CELL_BITS, CELLS, CodeSet
from hwnn.layers.tests.layer import Tests
from hwnn.layers.tests.lowering import half_luts
from hwnn.models.budget import LutBudget
from hwnn.models.wisard.tuned.sets import code_bit, ranked_sets, telling_shifts
from hwnn.models.wisard.tuned.sizing import OUT_OF_REACH
from hwnn.network.layer import Layer

MOST_THRESHOLDS = 96
FEWEST_FOR_CUTS = 8  # with fewer thresholds each, features are too many for one to decide a class
MOST_CATEGORIES = 1024
NUMBER_SETS = 8  # for each place in a number's code that tells
RARE_EDGE = 0.2  # two pixels that differ in fewer of the images are not worth a LUT
CODE_BITS = (2, 3)  # the top bits that RAMs may read as they are: of very many features, and of few


class Edge(NamedTuple):
    """Whether a pixel's top bits differ from a neighbour's. One LUT holds that, and many such bits
    tell a texture, which thresholds of single pixels cannot."""

    neighbour: int
    bits: int


Test = int | CodeSet | Edge  # a number is a threshold, or on a categorical feature the one category


class Candidates(NamedTuple):
    """The tests that may become input bits, and the halves of a LUT that each takes."""

    coder: Coder
    features: np.ndarray
    tests: list[Test]
    half_luts: np.ndarray

    def passes(self, bit: int, columns: np.ndarray) -> np.ndarray:
        """Whether each row of codes [features, rows] passes one test."""
        feature, test = int(self.features[bit]), self.tests[bit]
        if isinstance(test, CodeSet):
            return test.holds(columns[feature])
        if isinstance(test, Edge):
            shift = int(self.coder.widths[feature]) - test.bits
            return (columns[feature] ^ columns[test.neighbour]) >> shift != 0
        compare = np.equal if feature in self.coder.categories else np.greater_equal
        return compare(columns[feature], test)

    def without_number_sets(self) -> "Candidates":
        """The same list, with the sets of a number's codes priced out of reach."""
        sets = np.array([isinstance(test, CodeSet) for test in self.tests]) & (self.half_luts > 0)
        barred = sets & ~self.coder.categorical[self.features]
        return self._replace(half_luts=np.where(barred, OUT_OF_REACH, self.half_luts))

    def layers(self, bits: np.ndarray) -> list[Layer]:
        """The layers that make these candidates."""
        chosen = [(int(self.features[bit]), self.tests[bit]) for bit in bits]
        edges = {place: test for place, (_, test) in enumerate(chosen) if isinstance(test, Edge)}
        if not edges:
            return [tests_layer(self.coder, chosen)]
        plain = [place for place in range(len(chosen)) if place not in edges]
        tests, depth = [chosen[place] for place in plain], next(iter(edges.values())).bits
        wiring, entries = passing(np.searchsorted(plain, range(len(chosen))), 2 * depth)
        for place, edge in edges.items():
            wiring[place] = len(tests) + np.arange(2 * depth)
            entries[place] = 1 - np.eye(1 << depth).ravel()
            for pixel in chosen[place][0], edge.neighbour:
                top = int(self.coder.widths[pixel])
                tests += [(pixel, code_bit(bit)) for bit in range(top - depth, top)]
        return [tests_layer(self.coder, tests), Tables(wiring, entries)]


def tests_layer(coder: Coder, chosen: Sequence[tuple[int, Any]]) -> Tests:
    """From features, each with a threshold, a category or a set of codes."""
    features, tests = zip(*chosen, strict=True)
    values = np.array([0 if isinstance(test, CodeSet) else test for test in tests])
    sets = {bit: test for bit, test in enumerate(tests) if isinstance(test, CodeSet)}
    return Tests.of(coder, np.array(features), values, sets)


def passing(bits: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """The wiring and entries of tables that each give out one bit as it is, and so take no LUT."""
    wiring = np.full((len(bits), size), UNUSED)
    wiring[:, 0] = bits
    return wiring, np.tile(np.arange(1 << size, dtype=np.uint8) & 1, (len(bits), 1))


def priced(coder: Coder, found: list[tuple[int, Test]], lut_size: int) -> Candidates:
    """From features and their tests. If there are none, a free top bit stands in."""
    if not found:
        found = [(0, code_bit(int(coder.widths[0]) - 1))]
    fabric = LutBudget.for_lut_size(None, lut_size).fabrics[0]

    def price(feature: int, test: Test) -> int:
        if isinstance(test, Edge):
            return 2
        return half_luts(int(coder.widths[feature]), test, feature in coder.categories, fabric)

    prices = [price(*each) for each in found]
    features, tests = zip(*found, strict=True)
    return Candidates(coder, np.array(features), list(tests), np.array(prices))


def find_tests(
    coder: Coder, codes: np.ndarray, groups: np.ndarray, wanted: np.ndarray, count: int
) -> list[tuple[int, Test]]:
    """About `count` thresholds in all, and some sets, from a sample of training codes.

    `groups` are the rows' classes or groups of targets, and `wanted` [rows, sums] their answers.
    """
    each = int(np.clip(count // codes.shape[1], 1, MOST_THRESHOLDS))
    few_features = each >= FEWEST_FOR_CUTS
    # Half the weight is even over rows and half over classes, so rare classes get thresholds.
    sizes = np.bincount(groups)
    weights = 1 / len(groups) + 1 / (sizes[groups] * np.count_nonzero(sizes))
    # Sets of a number's cells would only learn a rare class's rows by heart.
    ample = wanted[:, (wanted != np.median(wanted, axis=0)).sum(axis=0) >= CELLS]
    found: list[tuple[int, Test]] = []
    for feature, column in enumerate(np.ascontiguousarray(codes.T)):
        mass = np.bincount(column, weights)
        seen = np.flatnonzero(mass)
        if len(seen) < 2:
            continue
        tests: list[Test] = []
        if feature in coder.categories:
            common = seen[np.argsort(-mass[seen], kind="stable")][:MOST_CATEGORIES]
            tests += common[: 1 if len(seen) == 2 else None].tolist()
            if len(seen) > 3 and coder.widths[feature] <= CELL_BITS:
                tests += ranked_sets(column, 0, wanted, each)
        else:
            values, steps = thresholds(seen, mass[seen], each), []
            if few_features:
                # Thresholds by quantile could pass a place where the class changes outright.
                cuts = find_cuts(column, groups).sharp()
                gaps = zip(cuts.below.tolist(), cuts.above.tolist(), strict=True)
                steps = [roundest(low + 1, high) for low, high in gaps]
                values = sorted({*values, *steps})
            top = int(seen[-1]).bit_length()
            tests += [
                *values,
                *map(code_bit, range(max(0, top - CODE_BITS[few_features]), top - 1)),
            ]
            for shift in (
                telling_shifts(column, ample, steps) if few_features and ample.size else ()
            ):
                tests += ranked_sets(column, shift, ample, NUMBER_SETS)
        found += [(feature, test) for test in tests]
    return found


def find_edges(
    coder: Coder, codes: np.ndarray, shape: Sequence[int], lut_size: int
) -> list[tuple[int, Test]]:
    """Between each pixel and the next across and down, where a sample of codes shows some."""
    pixels, depth = np.arange(codes.shape[1]).reshape(*shape[:2], -1), lut_size // 2
    if len(set(coder.widths.tolist())) > 1 or coder.widths[0] < depth:
        return []
    first = np.append(pixels[:, :-1], pixels[:-1])
    second, tops = np.append(pixels[:, 1:], pixels[1:]), codes >> int(coder.widths[0]) - depth
    seen = (tops[:, first] != tops[:, second]).mean(axis=0) > RARE_EDGE
    pairs = zip(first[seen].tolist(), second[seen].tolist(), strict=True)
    return [(pixel, Edge(neighbour, depth)) for pixel, neighbour in pairs]


def thresholds(seen: np.ndarray, mass: np.ndarray, count: int) -> list[int]:
    """Up to `count` cuts between the rising values `seen`, each the roundest of its stretch."""
    if len(seen) <= count + 1:
        edges = seen
    else:
        # The root keeps one common value, such as a background, from taking most thresholds.
        shares = np.cumsum(np.sqrt(mass))
        shares = (shares - shares[0]) / (shares[-1] - shares[0])
        edges = seen[np.unique(np.searchsorted(shares, np.linspace(0, 1, count + 1)))]
    return [roundest(int(low) + 1, int(high)) for low, high in pairwise(edges)]
