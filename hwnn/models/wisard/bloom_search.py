"""Choose a Bloom WiSARD's "auto" settings on rows held out from the training rows.

A row cannot be taken out of a filter again, and how full the filters get depends on all the rows,
so this search counts nearly all of them for each candidate.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from hwnn.arithmetic import ceil_div
from hwnn.errors import InputError
from hwnn.kernels.chunks import sample_rows
from hwnn.layers.rams.layer import Bleaching
from hwnn.limits import MAX_TUPLE_SIZE
from hwnn.models.parameters import is_auto
from hwnn.models.related.splitter import FOLDS, Fold, scored_rows
from hwnn.models.wisard.search import (
    MEMORY_HANDICAP,
    OVER_BUDGET,
    SIZE_HANDICAP,
    TUPLE_INPUTS,
    Parameters,
    Point,
    Search,
    SearchRows,
    Trial,
    thresholds_up_to,
)
from hwnn.models.wisard.training import Settings, empty_network

TUPLE_SIZES = (2, 4, 6, 8, 12, 16, 20, 24, 28, 34, 40, 48, 56)
COUNTER_BITS = (1, 2, 3, 4, 6, 8)
QUIET_SHARES = (0, 0.01, 0.05, 0.1)  # a feature that varies in fewer of the rows is left out
SEARCH_CELLS = 1 << 26
SEARCH_ROWS = 100_000
SCORED_ROWS = 6000
UNLIMITED_BITS = 1 << 28  # what memory_bits=None spends at most
LEAST_FILTER = 1024  # of a filter sized by its rows: it leaves room for later ones
TUPLE_HANDICAP = 1e-6  # for each bit: of equals, the smaller tuple generalises further


def bloom_rows(rows: int, features: int) -> np.ndarray | slice:
    return sample_rows(rows, features, min(SEARCH_CELLS, SEARCH_ROWS * features))


def choose_bloom_settings(parameters: Parameters, sample: SearchRows, seed: int) -> Settings:
    best = HeldOutSearch(parameters, sample, seed).best()
    if best.merit < OVER_BUDGET:
        raise InputError(
            f"No Bloom filters with these settings fit memory_bits={parameters['memory_bits']}. "
            "Raise it, or lower filter_size, counter_bits or bits_per_feature."
        )
    return best.settings


class HeldOutSearch(Search):
    """The search for Bloom tables. Its further axes are the counters' width and the quiet share."""

    # Larger tuples are seen less often, so they go with narrower counters, or with more bits.
    _paired = (0, 2, 0, 0, 0), (0, 2, 0, -1, 0), (1, 1, 0, 0, 0)
    _forward = np.vstack([np.eye(5, dtype=int), _paired])
    steps = tuple(map(tuple, np.vstack([_forward, -_forward]).tolist()))

    def __init__(self, parameters: Parameters, sample: SearchRows, seed: int) -> None:
        super().__init__(parameters, sample, seed, TUPLE_SIZES)
        self.budget = parameters["memory_bits"] or UNLIMITED_BITS
        bleaching = parameters["bleaching"]
        self.given = None if isinstance(bleaching, str) else int(bleaching)
        least = (self.given or 1).bit_length()
        ordered = sample.thermometers.ordered
        self.varying = (ordered != ordered[:, ordered.shape[1] // 2, None]).mean(axis=1)
        self.axes += [
            self.options("counter_bits", sorted({max(least, width) for width in COUNTER_BITS})),
            list(QUIET_SHARES) if is_auto(parameters["bits_per_feature"]) else [0],
        ]
        rows = len(sample.codes)
        count = min(rows, max(FOLDS, ceil_div(rows, SCORED_ROWS)))
        wanted = max(1, SCORED_ROWS // 2 // ceil_div(rows, count))
        folds = sample.splitter.folds(count, np.random.default_rng(seed), slice(wanted))
        # Rows that cannot be split can still show which settings fit.
        self.folds = [fold for fold in folds if all(map(len, fold))] or [
            Fold(*[np.arange(rows)] * 2)
        ]

    def summit(self) -> Point:
        starts = zip((self.middling, 5, 0, 3, 0), self.axes, strict=True)
        here = tuple(min(place, len(axis) - 1) for place, axis in starts)
        return (
            self.climb(here) if self.sample.is_telling or self.merit(here) <= OVER_BUDGET else here
        )

    def settings(self, counts: np.ndarray, size: int, spacing: str, *others: Any) -> Settings:
        width, quiet = others
        if (counts * (self.varying >= quiet)).any():
            counts = counts * (self.varying >= quiet)
        size, filter_size = self.sizes(int(counts @ self.coder.groups), size, int(width))
        (mapping,) = self.options("mapping", ["shared"])
        rule = Bleaching(self.given or 1, dynamic=self.parameters["bleaching"] == "dynamic")
        filters = ("bloom", filter_size, int(self.parameters["hashes"]))
        return Settings(size, counts, spacing, mapping, int(width), rule, *filters)

    def sizes(self, bits: int, size: int, width: int) -> tuple[int, int]:
        """The tuple and filter sizes. Filters are powers of two, so tuples bend to the budget."""
        if not is_auto(self.parameters["filter_size"]):
            return size, int(self.parameters["filter_size"])
        words = self.budget // (len(self.sample.classes) * width)
        allowed = max(2, words / ceil_div(bits, size))
        per_class = 8 * self.sample.all_rows // len(self.sample.classes)
        useful = min(2 << size, max(LEAST_FILTER, 1 << per_class.bit_length()))
        if useful <= allowed:
            return size, useful
        if is_auto(self.parameters["tuple_size"]):
            nearest = 1 << round(np.log2(allowed))
            filling = ceil_div(bits, max(1, words // nearest))
            if nearest <= words and filling <= MAX_TUPLE_SIZE:
                return filling, nearest
        return size, 1 << int(np.log2(allowed))

    def trial(self, settings: Settings) -> Trial:
        sample, bits = self.sample, int(settings.bit_counts @ self.coder.groups)
        words = ceil_div(bits, settings.tuple_size) * settings.filter_size
        load = words * len(sample.classes) * settings.counter_bits / self.budget
        free = is_auto(self.parameters["filter_size"]) or self.searching
        if free and load > 1:
            return Trial(OVER_BUDGET - load, settings)
        if bits > TUPLE_INPUTS and len(self.axes[0]) > 1 and settings.bit_counts.max() > 1:
            return Trial(OVER_BUDGET - bits / TUPLE_INPUTS, settings)
        top = (1 << settings.counter_bits) - 1
        growth = sample.all_rows / len(self.folds[0].train)
        steps = thresholds_up_to(min(top, len(sample.codes)))
        thresholds = [max(1, round(self.given / growth))] if self.given else steps
        rules = [replace(settings.bleaching, threshold=threshold) for threshold in thresholds]
        empty = empty_network(sample.thermometers, sample.classes, settings, self.seed)
        reads = sample.fold_reads(empty, self.folds)
        best, score = self.judged(empty, reads, scored_rows(self.folds), rules)
        scaled = min(top, int(thresholds[best] * growth)) if thresholds[best] > 1 else 1
        rule = replace(settings.bleaching, threshold=self.given or scaled)
        handicap = SIZE_HANDICAP * np.log2(bits) + TUPLE_HANDICAP * settings.tuple_size
        handicap += MEMORY_HANDICAP * min(load, 1)
        return Trial(score.accuracy - handicap, settings._replace(bleaching=rule), *score)
