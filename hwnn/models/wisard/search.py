"""Choose WiSARD's "auto" settings by leave-one-out accuracy on training rows.

Leaving a row out of a WiSARD is subtracting 1 from its own counters, so each candidate costs one
pass over a sample.
"""

from dataclasses import replace

import numpy as np

from hwnn.arithmetic import ceil_div
from hwnn.kernels.chunks import row_chunks
from hwnn.models.parameters import is_auto
from hwnn.models.wisard import trials as shared
from hwnn.models.wisard.training import DENSE_TUPLE_SIZE, Settings, empty_network, trained
from hwnn.models.wisard.trials import OVER_BUDGET, Sample, Trial, Wishes, options
from hwnn.network.ram.network import Bleaching, RamNetwork
from hwnn.network.ram.tables import SparseTables

TUPLE_SIZES = (2, 4, 6, 8, 12, 16, 20, 24, 32, 48)
LOGIC_TUPLE_SIZE = 8  # the most for a fixed threshold, whose RAMs become plain logic
COUNTER_BITS = (8, 4, 2)
LOGIC_LUTS = 10_000
HASH_OVERHEAD = 1.15
TRIAL_COUNTERS = 1 << 26  # the most that a candidate might hold
SCORED_ROWS = 3000
SCORED_COUNTERS = 1 << 23
PER_CLASS_HANDICAP = 0.01  # its circuit is larger, so it must be clearly more accurate

Point = tuple[int, int, str, str]  # places among the bit counts and tuple sizes; spacing; mapping


def choose_settings(wishes: Wishes, sample: Sample, seed: int) -> Settings:
    """Settings that keep the estimator's parameters, `wishes`, and fill in each "auto"."""
    search = _Search(wishes, sample, seed)
    if search.searching:
        best = search.best()
        if best.merit < OVER_BUDGET and wishes["memory_bits"] is not None:
            # Nothing fits, so the smallest model would give up accuracy for no gain.
            return choose_settings(wishes | {"memory_bits": None}, sample, seed)
        return best.settings
    first = search.settings((0, 0, search.spacings[0], search.mappings[0]))
    return search.trial(first).settings if is_auto(wishes["bleaching"]) else first


class _Search:
    def __init__(self, wishes: Wishes, sample: Sample, seed: int) -> None:
        self.wishes, self.sample, self.seed = wishes, sample, seed
        self.fixed = wishes["bleaching"] != "dynamic"
        self.searching = shared.needs_search(wishes)
        self.coder = sample.thermometers.coder
        self.bit_counts = shared.bit_count_options(self.coder, wishes["bits_per_feature"])
        sizes = [size for size in TUPLE_SIZES if size <= LOGIC_TUPLE_SIZE or not self.fixed]
        sizes = [size for size in sizes if size <= DENSE_TUPLE_SIZE or wishes["table"] != "dense"]
        self.sizes = options(wishes["tuple_size"], sizes)
        self.spacings = options(wishes["thresholds"], ["even", "quantile"])
        self.mappings = options(wishes["mapping"], ["shared", "per_class"])
        self.threshold = 1 if isinstance(wishes["bleaching"], str) else int(wishes["bleaching"])
        enough = max(COUNTER_BITS[0], self.threshold.bit_length())
        self.counter_bits = options(
            wishes["counter_bits"], [enough] if self.fixed else COUNTER_BITS
        )
        self.trials: dict[Point, Trial] = {}

    def settings(self, point: Point) -> Settings:
        bits, size, spacing, mapping = point
        rule = Bleaching(self.threshold, dynamic=not self.fixed)
        counts, width = self.bit_counts[bits], int(self.counter_bits[0])
        table = self.wishes["table"]
        return Settings(int(self.sizes[size]), counts, spacing, mapping, width, rule, table)

    def best(self) -> Trial:
        """Climb from a middling start, for each mapping and spacing in turn."""
        bits, size = shared.middling(self.bit_counts, self.coder), min(4, len(self.sizes) - 1)
        start = (bits, size, self.spacings[0], self.mappings[0])
        if not self.sample.is_telling and self.merit(start) > OVER_BUDGET:
            return self.trials[start]
        for mapping in self.mappings:
            for spacing in self.spacings:
                if self.climb((bits, size, spacing, mapping)) < OVER_BUDGET:
                    self.climb((0, 0, spacing, mapping))
                bits, size = max(self.trials, key=self.merit)[:2]
        return self.trials[max(self.trials, key=self.merit)]

    def climb(self, start: Point) -> float:
        return self.merit(shared.climb(start, self.around, self.merit))

    def around(self, point: Point) -> list[Point]:
        moves = ((0, 0), (0, -1), (0, 1), (-1, 0), (1, 0), (1, 1), (-1, -1))
        return [
            (point[0] + more_bits, point[1] + wider, *point[2:])
            for more_bits, wider in moves
            if 0 <= point[0] + more_bits < len(self.bit_counts)
            and 0 <= point[1] + wider < len(self.sizes)
        ]

    def merit(self, point: Point) -> float:
        if point not in self.trials:
            self.trials[point] = self.trial(self.settings(point))
        return self.trials[point].merit

    def trial(self, settings: Settings) -> Trial:
        sample, budget = self.sample, self.wishes["memory_bits"]
        limited = self.searching and budget is not None
        mappings = 1 if settings.mapping == "shared" else len(sample.classes)
        bits = int(settings.bit_counts @ self.coder.groups)
        load = mappings * bits / shared.TUPLE_INPUTS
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
        network = empty_network(sample.thermometers, sample.classes, wide, self.seed)
        network = trained(network, sample.codes, sample.labels)
        if limited and not self.fixed:
            entries = _entries(network, sample.all_rows / len(sample.codes))
            for width in self.counter_bits:
                settings = settings._replace(counter_bits=int(width))
                if (load := _memory_bits(network, entries, width) / budget) <= 1:
                    break
            else:
                return Trial(-load, settings)

        top = (1 << settings.counter_bits) - 1
        rules = [settings.bleaching]
        if is_auto(self.wishes["bleaching"]):
            reach = min(top, int(network.tables.counters.max()))
            rules = [Bleaching(step, dynamic=False) for step in shared.thresholds_up_to(reach)]
        accuracies = _left_out_accuracies(network, sample, top, rules)
        rule = rules[int(np.argmax(accuracies))]
        if is_auto(self.wishes["bleaching"]) and rule.threshold > 1:
            scaled = round(rule.threshold * sample.all_rows / len(sample.codes))
            if is_auto(self.wishes["counter_bits"]):
                width = max(settings.counter_bits, scaled.bit_length())
                settings, top = settings._replace(counter_bits=width), scaled
            rule = replace(rule, threshold=min(top, scaled))
        handicap = PER_CLASS_HANDICAP * (mappings > 1) + shared.SIZE_HANDICAP * np.log2(bits)
        handicap += shared.MEMORY_HANDICAP * load * limited
        return Trial(max(accuracies) - handicap, settings._replace(bleaching=rule))


def _entries(network: RamNetwork, growth: float) -> float:
    """The entries expected from `growth` times the rows.

    The share of entries seen only once is the exponent at which they are still growing (Good and
    Turing). It falls with more rows, so this errs high.
    """
    entries = network.tables.entry_count
    if growth == 1:
        return entries
    once = np.count_nonzero(network.tables.counters.sum(axis=-1) == 1)
    return entries * growth ** (once / entries)


def _memory_bits(network: RamNetwork, entries: float, counter_bits: int) -> float:
    word = network.tables.counters.shape[-1] * counter_bits
    sparse = HASH_OVERHEAD * entries * (network.tuple_size + word)
    if isinstance(network.tables, SparseTables):
        return sparse
    return len(network.mapping) * 2.0**network.tuple_size * word


def _left_out_accuracies(
    network: RamNetwork, sample: Sample, top: int, rules: list[Bleaching]
) -> list[float]:
    counters = network.tables.counters.reshape(-1, network.tables.counters.shape[-1])
    row_counters = len(network.mapping) * counters.shape[1]
    wanted = min(SCORED_ROWS, max(200, SCORED_COUNTERS // row_counters), len(sample.codes))
    scored = np.linspace(0, len(sample.codes) - 1, wanted).astype(int)
    right = np.zeros(len(rules))
    for chunk in row_chunks(len(scored), row_counters, SCORED_COUNTERS // 8):
        codes, labels = sample.codes[scored[chunk]], sample.labels[scored[chunk]]
        places = network.tables.locate(network.addresses(codes))
        read = counters.take(places, axis=0)  # [tables, rows, columns]
        if network.owners is None:
            read -= labels[:, None] == np.arange(len(sample.classes))
        else:
            read[places < 0] = 0
            read[..., 0] -= network.owners[:, None] == labels
        np.minimum(read, min(top, np.iinfo(read.dtype).max), out=read)
        right += shared.right_answers(network, read, labels, rules)
    return list(right / len(scored))
