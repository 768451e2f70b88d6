"""Choose a Bloom WiSARD's "auto" settings on rows held out from the training rows.

A row cannot be taken out of a filter again, and how full the filters get depends on all the rows,
so this search counts nearly all of them for each candidate.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from hwnn.arithmetic import ceil_div
from hwnn.errors import InputError
from hwnn.kernels.chunks import row_chunks, sample_rows
from hwnn.limits import MAX_TUPLE_SIZE
from hwnn.models.parameters import is_auto
from hwnn.models.wisard import trials as shared
from hwnn.models.wisard.training import Settings, empty_network, trained
from hwnn.models.wisard.trials import OVER_BUDGET, Sample, Trial, Wishes, options
from hwnn.network.ram.network import Bleaching
from hwnn.network.ram.tables import BloomTables

TUPLE_SIZES = (2, 4, 6, 8, 12, 16, 20, 24, 28, 34, 40, 48, 56)
COUNTER_BITS = (1, 2, 3, 4, 6, 8)
QUIET_SHARES = (0, 0.01, 0.05, 0.1)  # a feature that varies in fewer of the rows is left out
SEARCH_CELLS = 1 << 26
SEARCH_ROWS = 100_000
SCORED_ROWS = 6000
FOLDS = 5
UNLIMITED_BITS = 1 << 28  # what memory_bits=None spends at most
LEAST_FILTER = 1024  # of a filter sized by its rows: it leaves room for later ones
TUPLE_HANDICAP = 1e-6  # for each bit: of equals, the smaller tuple generalises further


def bloom_rows(rows: int, features: int) -> np.ndarray | slice:
    return sample_rows(rows, features, min(SEARCH_CELLS, SEARCH_ROWS * features))


def choose_bloom_settings(wishes: Wishes, sample: Sample, seed: int) -> Settings:
    best = _Search(wishes, sample, seed).best()
    if best.merit < OVER_BUDGET:
        raise InputError(
            f"No Bloom filters with these settings fit memory_bits={wishes['memory_bits']}. "
            "Raise it, or lower filter_size, counter_bits or bits_per_feature."
        )
    return best.settings


class _Search:
    """A point has one place on each axis."""

    def __init__(self, wishes: Wishes, sample: Sample, seed: int) -> None:
        self.wishes, self.sample, self.seed = wishes, sample, seed
        self.budget = wishes["memory_bits"] or UNLIMITED_BITS
        self.coder = sample.thermometers.coder
        self.searching = shared.needs_search(wishes)
        self.given = None if isinstance(wishes["bleaching"], str) else int(wishes["bleaching"])
        least = (self.given or 1).bit_length()
        ordered = sample.thermometers.ordered
        self.varying = (ordered != ordered[:, ordered.shape[1] // 2, None]).mean(axis=1)
        self.axes: list[list[Any]] = [
            shared.bit_count_options(self.coder, wishes["bits_per_feature"]),
            options(wishes["tuple_size"], TUPLE_SIZES),
            options(wishes["counter_bits"], sorted({max(least, width) for width in COUNTER_BITS})),
            options(wishes["thresholds"], ["even", "quantile"][: 1 + self.searching]),
            list(QUIET_SHARES) if is_auto(wishes["bits_per_feature"]) else [0],
        ]
        rows = len(sample.codes)
        order = np.random.RandomState(seed).permutation(rows)
        held = max(1, min(rows // FOLDS, SCORED_ROWS))
        folds = int(np.clip(SCORED_ROWS // 2 // held, 1, min(FOLDS, rows)))
        self.folds = [np.sort(order[held * fold :][:held]) for fold in range(folds)]
        self.trials: dict[tuple[Any, ...], Trial] = {}

    def best(self) -> Trial:
        starts = zip(
            (shared.middling(self.axes[0], self.coder), 5, 3, 0, 0), self.axes, strict=True
        )
        here = tuple(min(place, len(axis) - 1) for place, axis in starts)
        if self.sample.is_telling or self.at(here).merit <= OVER_BUDGET:
            here = shared.climb(here, self.around, lambda point: self.at(point).merit)
        return self.at(here)

    def around(self, point: tuple[int, ...]) -> list[tuple[int, ...]]:
        # Larger tuples are seen less often, so they go with narrower counters, or with more bits.
        paired = [(0, 2, 0, 0, 0), (0, 2, -1, 0, 0), (1, 1, 0, 0, 0)]
        moves = np.vstack([np.eye(len(point), dtype=int), paired])
        points = point + np.vstack([0 * moves[:1], moves, -moves])
        inside = ((points >= 0) & (points < list(map(len, self.axes)))).all(axis=1)
        return list(map(tuple, points[inside].tolist()))

    def at(self, point: tuple[int, ...]) -> Trial:
        counts, size, width, spacing, quiet = (
            axis[place] for axis, place in zip(self.axes, point, strict=True)
        )
        if (self.varying >= quiet).any():
            counts = counts * (self.varying >= quiet)
        bits = int(counts @ self.coder.groups)
        size, filter_size = self.sizes(bits, int(size), int(width))
        key = (counts.tobytes(), size, filter_size, width, spacing)
        if key not in self.trials:
            mapping = "shared" if is_auto(self.wishes["mapping"]) else self.wishes["mapping"]
            rule = Bleaching(self.given or 1, dynamic=self.wishes["bleaching"] == "dynamic")
            filters = ("bloom", filter_size, int(self.wishes["hashes"]))
            settings = Settings(size, counts, spacing, mapping, int(width), rule, *filters)
            self.trials[key] = self.trial(settings, bits)
        return self.trials[key]

    def sizes(self, bits: int, size: int, width: int) -> tuple[int, int]:
        """The tuple and filter sizes. Filters are powers of two, so tuples bend to the budget."""
        if not is_auto(self.wishes["filter_size"]):
            return size, int(self.wishes["filter_size"])
        words = self.budget // (len(self.sample.classes) * width)
        allowed = max(2, words / ceil_div(bits, size))
        per_class = 8 * self.sample.all_rows // len(self.sample.classes)
        useful = min(2 << size, max(LEAST_FILTER, 1 << per_class.bit_length()))
        if useful <= allowed:
            return size, useful
        if is_auto(self.wishes["tuple_size"]):
            nearest = 1 << round(np.log2(allowed))
            filling = ceil_div(bits, max(1, words // nearest))
            if nearest <= words and filling <= MAX_TUPLE_SIZE:
                return filling, nearest
        return size, 1 << int(np.log2(allowed))

    def trial(self, settings: Settings, bits: int) -> Trial:
        sample = self.sample
        words = ceil_div(bits, settings.tuple_size) * settings.filter_size
        load = words * len(sample.classes) * settings.counter_bits / self.budget
        free = is_auto(self.wishes["filter_size"]) or self.searching
        if free and load > 1:
            return Trial(OVER_BUDGET - load, settings)
        if bits > shared.TUPLE_INPUTS and len(self.axes[0]) > 1 and settings.bit_counts.max() > 1:
            return Trial(OVER_BUDGET - bits / shared.TUPLE_INPUTS, settings)
        top = (1 << settings.counter_bits) - 1
        growth = sample.all_rows / max(1, len(sample.codes) - len(self.folds[0]))
        steps = shared.thresholds_up_to(min(top, len(sample.codes)))
        thresholds = [max(1, round(self.given / growth))] if self.given else steps
        accuracies = np.mean(
            [self.accuracies(settings, held, thresholds) for held in self.folds], 0
        )
        best = int(np.argmax(accuracies))
        scaled = min(top, int(thresholds[best] * growth)) if thresholds[best] > 1 else 1
        rule = replace(settings.bleaching, threshold=self.given or scaled)
        handicap = shared.SIZE_HANDICAP * np.log2(bits) + TUPLE_HANDICAP * settings.tuple_size
        handicap += shared.MEMORY_HANDICAP * min(load, 1)
        return Trial(accuracies[best] - handicap, settings._replace(bleaching=rule))

    def accuracies(self, settings: Settings, held: np.ndarray, thresholds: list[int]) -> np.ndarray:
        """On the rows `held`, after counting all the others."""
        sample = self.sample
        network = empty_network(sample.thermometers, sample.classes, settings, self.seed)
        network = trained(network, np.delete(sample.codes, held, 0), np.delete(sample.labels, held))
        tables = network.tables
        assert isinstance(tables, BloomTables)
        rules = [replace(settings.bleaching, threshold=threshold) for threshold in thresholds]
        right = np.zeros(len(rules))
        for chunk in row_chunks(len(held), len(tables) * tables.counters.shape[-1], 1 << 21):
            read = tables.smallest(network.addresses(sample.codes[held[chunk]]))
            right += shared.right_answers(network, read, sample.labels[held[chunk]], rules)
        return right / len(held)
