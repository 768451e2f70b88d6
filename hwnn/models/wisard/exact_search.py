"""Choose WiSARD's "auto" settings by leave-one-out accuracy on training rows.

Leaving a row out of a WiSARD is subtracting 1 from its own counters, so each candidate costs one
pass over a sample. Related rows are held out in folds instead.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

from hwnn.arithmetic import ceil_div
from hwnn.kernels.chunks import row_chunks
from hwnn.layers.rams.layer import Bleaching
from hwnn.models.parameters import is_auto
from hwnn.models.related.splitter import scored_rows
from hwnn.models.wisard.left_out import SCORED_COUNTERS, left_out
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
from hwnn.models.wisard.training import DENSE_TUPLE_SIZE, Settings, empty_network
from hwnn.network.base import Network

TUPLE_SIZES = (2, 4, 6, 8, 12, 16, 20, 24, 32, 48)
LOGIC_TUPLE_SIZE = 8  # the most for a fixed threshold, whose RAMs become plain logic
COUNTER_BITS = (8, 4, 2)
LOGIC_LUTS = 10_000
TRIAL_COUNTERS = 1 << 26  # the most that a candidate might hold
SCORED_ROWS = 3000
PER_CLASS_HANDICAP = 0.01  # its circuit is larger, so it must be clearly more accurate
FEWEST_SCORED = 10  # rows of each class, if it has so many


def choose_settings(parameters: Parameters, sample: SearchRows, seed: int) -> Settings:
    """Settings that keep the estimator's `parameters`, and fill in each "auto"."""
    search = LeaveOneOutSearch(parameters, sample, seed)
    if search.searching:
        best = search.best()
        if best.merit < OVER_BUDGET and parameters["memory_bits"] is not None:
            # Nothing fits, so the smallest model would give up accuracy for no gain.
            return choose_settings(parameters | {"memory_bits": None}, sample, seed)
        return best.settings
    first = search.settings_at((0, 0, 0, 0))
    return search.trial(first).settings if is_auto(parameters["bleaching"]) else first


class LeaveOneOutSearch(Search):
    """The search for dense and sparse tables. Its fourth axis is the mapping."""

    steps = tuple((*step, 0, 0) for step in ((0, -1), (0, 1), (-1, 0), (1, 0), (1, 1), (-1, -1)))

    def __init__(self, parameters: Parameters, sample: SearchRows, seed: int) -> None:
        self.fixed = parameters["bleaching"] != "dynamic"
        sizes = [size for size in TUPLE_SIZES if size <= LOGIC_TUPLE_SIZE or not self.fixed]
        sizes = [
            size for size in sizes if size <= DENSE_TUPLE_SIZE or parameters["table"] != "dense"
        ]
        super().__init__(parameters, sample, seed, sizes)
        self.axes.append(self.options("mapping", ["shared", "per_class"]))
        self.folds = sample.splitter.needed_folds()
        given = parameters["bleaching"]
        self.threshold = 1 if isinstance(given, str) else int(given)
        enough = max(COUNTER_BITS[0], self.threshold.bit_length())
        self.counter_bits = self.options("counter_bits", [enough] if self.fixed else COUNTER_BITS)

    def settings(self, counts: np.ndarray, size: int, spacing: str, *others: Any) -> Settings:
        (mapping,) = others
        rule, width = Bleaching(self.threshold, dynamic=not self.fixed), int(self.counter_bits[0])
        return Settings(size, counts, spacing, mapping, width, rule, self.parameters["table"])

    def summit(self) -> Point:
        """Climb from a middling start, for each mapping and spacing in turn."""
        best: Point = (self.middling, min(4, len(self.axes[1]) - 1), 0, 0)
        if not self.sample.is_telling and self.merit(best) > OVER_BUDGET:
            return best
        for mapping, spacing in product(range(len(self.axes[3])), range(self.spacings)):
            found = [best, self.climb((*best[:2], spacing, mapping))]
            if self.merit(found[1]) < OVER_BUDGET:
                found.append(self.climb((0, 0, spacing, mapping)))
            best = max(found, key=self.merit)
        return best

    def trial(self, settings: Settings) -> Trial:
        sample, budget = self.sample, self.parameters["memory_bits"]
        limited = self.searching and budget is not None
        mappings = 1 if settings.mapping == "shared" else len(sample.classes)
        bits = int(settings.bit_counts @ self.coder.groups)
        load = mappings * bits / TUPLE_INPUTS
        if self.fixed:
            luts = len(sample.classes) * bits / settings.tuple_size
            load = max(load, luts * (1 + 2.0 ** max(0, settings.tuple_size - 6)) / LOGIC_LUTS)
        rams, rows = ceil_div(bits, settings.tuple_size), len(sample.codes)
        addresses = 2.0**settings.tuple_size
        counters = rams * min(
            addresses * len(sample.classes), rows * len(sample.classes) / mappings
        )
        load = max(load if limited else load / 16, counters / TRIAL_COUNTERS)
        if self.searching and load > 1:
            return Trial(-load, settings)

        # Wide counters, so that a row can be taken out of one that would have saturated.
        wide = settings._replace(counter_bits=16)
        empty = empty_network(sample.thermometers, sample.classes, wide, self.seed)
        network = sample.counted(empty)
        if limited and not self.fixed:
            entries = _entries(network, sample.all_rows / len(sample.codes))
            for width in self.counter_bits:
                settings = settings._replace(counter_bits=int(width))
                load = (
                    network.last.tables.memory_bits(entries, network.last.tuple_size, width)
                    / budget
                )
                if load <= 1:
                    break
            else:
                return Trial(-load, settings)

        top = (1 << settings.counter_bits) - 1
        rules = [settings.bleaching]
        # Bleaching from 1 stops at the first lead, so most rows lead by 1 and none stands out.
        declining = self.searching and self.parameters["decline"] and not self.fixed
        if chosen := is_auto(self.parameters["bleaching"]) or declining:
            reach = min(top, int(network.last.tables.counters.max()))
            rules = [Bleaching(step, dynamic=not self.fixed) for step in thresholds_up_to(reach)]
        if self.folds:
            scored, reads = scored_rows(self.folds), sample.fold_reads(empty, self.folds)
        else:
            scored, reads = _left_out_reads(network, sample)
        reads = (np.minimum(read, min(top, np.iinfo(read.dtype).max), out=read) for read in reads)
        best, score = self.judged(network, reads, scored, rules)
        rule = rules[best]
        if chosen and rule.threshold > 1:
            scaled = round(rule.threshold * sample.all_rows / len(sample.codes))
            if is_auto(self.parameters["counter_bits"]) and self.fixed:
                width = max(settings.counter_bits, scaled.bit_length())
                settings, top = settings._replace(counter_bits=width), scaled
            rule = replace(rule, threshold=min(top, scaled))
        handicap = (PER_CLASS_HANDICAP if mappings > 1 else 0) + SIZE_HANDICAP * np.log2(bits)
        handicap += MEMORY_HANDICAP * load * limited
        return Trial(score.accuracy - handicap, settings._replace(bleaching=rule), *score)


def _entries(network: Network, growth: float) -> float:
    """The entries expected from `growth` times the rows.

    The share of entries seen only once is the exponent at which they are still growing (Good and
    Turing). It falls with more rows, so this errs high.
    """
    entries = network.last.tables.entry_count
    if growth == 1:
        return entries
    once = np.count_nonzero(network.last.tables.counters.sum(axis=-1) == 1)
    return entries * growth ** (once / entries)


def _left_out_reads(
    network: Network, sample: SearchRows
) -> tuple[np.ndarray, Iterator[np.ndarray]]:
    """Some rows, and the counters that they read when each is left out in turn."""
    row_counters = len(network.last.mapping) * network.last.tables.counters.shape[-1]
    wanted = min(SCORED_ROWS, max(200, SCORED_COUNTERS // row_counters), len(sample.codes))
    scored = np.linspace(0, len(sample.codes) - 1, wanted).astype(int)
    seen = np.bincount(sample.labels[scored], minlength=len(sample.classes))
    for label in np.flatnonzero(seen < FEWEST_SCORED)[: wanted // 100]:
        scored = np.union1d(scored, np.flatnonzero(sample.labels == label)[:FEWEST_SCORED])
    parts = [scored[chunk] for chunk in row_chunks(len(scored), row_counters, SCORED_COUNTERS // 8)]
    repeats = np.ones(len(sample.codes), int) if sample.repeats is None else sample.repeats
    return scored, (
        left_out(network, sample.codes[rows], sample.labels[rows], repeats[rows]) for rows in parts
    )
