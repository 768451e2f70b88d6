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
from hwnn.models.wisard.tuned.patches import Patch
from hwnn.models.wisard.tuned.sets import code_bit, ranked_sets, telling_shifts
from hwnn.models.wisard.tuned.sizing import OUT_OF_REACH
from hwnn.network.layer import Layer

MOST_THRESHOLDS = 96
FEWEST_FOR_CUTS = 8  # with fewer thresholds each, features are too many for one to decide a class
MOST_CATEGORIES = 1024
NUMBER_SETS = 8  # for each place in a number's code that tells
CODE_BITS = (2, 3)  # the top bits that RAMs may read as they are: of very many features, and of few

# A number is a threshold, or on a categorical feature the one category.
Test = int | CodeSet | Patch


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
        if isinstance(test, Patch):
            return test.passes(columns)
        compare = np.equal if feature in self.coder.categories else np.greater_equal
        return compare(columns[feature], test)

    def without_number_sets(self) -> "Candidates":
        """The same list, with the sets of a number's codes priced out of reach."""
        sets = np.array([isinstance(test, CodeSet) for test in self.tests]) & (self.half_luts > 0)
        barred = sets & ~self.coder.categorical[self.features]
        return self._replace(half_luts=np.where(barred, OUT_OF_REACH, self.half_luts))

    def layers(self, bits: np.ndarray, lut_size: int) -> list[Layer]:
        """The layers that make these candidates."""
        chosen = [(int(self.features[bit]), self.tests[bit]) for bit in bits]
        if not any(isinstance(test, Patch) for _, test in chosen):
            return [tests_layer(self.coder, chosen)]
        places: dict[tuple[int, Test], int] = {}  # of the first layer's tests
        wiring, entries = passing(bits, lut_size)
        for table, (feature, test) in enumerate(chosen):
            read: list[tuple[int, Test]] = [(feature, test)]
            if isinstance(test, Patch):
                read = [(pixel, code_bit(place)) for pixel, place in test.inputs()]
                entries[table] = test.entries(lut_size)
            wiring[table, : len(read)] = [places.setdefault(each, len(places)) for each in read]
        return [tests_layer(self.coder, list(places)), Tables(wiring, entries)]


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
        if isinstance(test, Patch):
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
