"""The search for a WiSARD's "auto" settings, whether its tables are exact or Bloom filters."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from hwnn.kernels.chunks import row_chunks
from hwnn.layers.rams.layer import Bleaching
from hwnn.models.parameters import is_auto
from hwnn.models.related.splitter import Fold, Splitter
from hwnn.models.wisard.left_out import answers_to, counters_read
from hwnn.models.wisard.thresholds import AT_CUTS, Thermometers
from hwnn.models.wisard.training import Settings, trained
from hwnn.network.base import Answers, Network
from hwnn.network.heads import leads

BIT_COUNTS = (1, 2, 4, 8, 16, 32, 64)
MIDDLING_BITS = 400  # in all; where a search starts
TUPLE_INPUTS = 24_000  # about 8,000 LUTs of address logic
SIZE_HANDICAP = 0.002  # for each doubling of the input bits
MEMORY_HANDICAP = 0.005  # for spending the whole budget
DECLINE_HANDICAP = 1  # for each share of the rows by which `decline` may miss, beyond half its own
TELLING_ROWS = 50
OVER_BUDGET = -1  # merits below this are of models that do not fit

Parameters = dict[str, Any]  # the estimator's
Point = tuple[int, ...]  # a place on each axis


class SearchRows(NamedTuple):
    """The training rows that a search counts and scores: all of them, or a draw of `all_rows`."""

    thermometers: Thermometers
    codes: np.ndarray
    labels: np.ndarray
    classes: tuple[str, ...]
    all_rows: int
    splitter: Splitter
    weights: np.ndarray | None = None
    repeats: np.ndarray | None = None  # how often each row is counted, for its weight

    def counted(self, empty: Network, rows: np.ndarray | slice = slice(None)) -> Network:
        repeats = None if self.repeats is None else self.repeats[rows]
        return trained(empty, self.codes[rows], self.labels[rows], repeats)

    def fold_reads(self, empty: Network, folds: list[Fold]) -> Iterator[np.ndarray]:
        """The counters [tables, rows, columns] that the scored rows read, a few rows at a time."""
        for train, test in folds:
            network = self.counted(empty, train)
            cells = len(network.last.tables) * network.last.tables.counters.shape[-1]
            for chunk in row_chunks(len(test), cells, 1 << 21):
                yield counters_read(network, self.codes[test[chunk]])

    @property
    def is_telling(self) -> bool:
        """A first batch of a few rows or classes would choose by chance, for all that follow it."""
        seen = len(np.unique(self.labels))
        return len(self.labels) >= TELLING_ROWS and 2 * seen > len(self.classes)


class Score(NamedTuple):
    """How a network did on rows that it had not counted."""

    accuracy: float  # by the rows' weights
    balanced_accuracy: float
    rows: int


class Trial(NamedTuple):
    """Some settings, and how they did on rows that they had not counted."""

    merit: float  # the accuracy less handicaps; below OVER_BUDGET, how far it is from fitting
    settings: Settings
    accuracy: float = 0
    balanced_accuracy: float = 0
    rows: int = 1


class Search(ABC):
    """Climbs a grid of settings, whose first axes are the bit counts, tuple sizes and spacings.

    A subclass adds any other axes, says which steps lead from a point, and judges settings.
    """

    steps: Sequence[Point]

    def __init__(
        self, parameters: Parameters, sample: SearchRows, seed: int, tuple_sizes: Sequence[int]
    ) -> None:
        self.parameters, self.sample, self.seed = parameters, sample, seed
        self.coder = coder = sample.thermometers.coder
        self.searching = needs_search(parameters)
        given = parameters["bits_per_feature"]
        if is_auto(given):
            counts = [np.where(coder.categorical, max(1, bits // 8), bits) for bits in BIT_COUNTS]
            counts = counts[3:] if coder.categorical.all() else counts
        else:
            counts = [np.broadcast_to(np.asarray(given, np.int64), len(coder.widths))]
        spacings = self.options("thresholds", ["even", "quantile"] if self.searching else ["even"])
        self.spacings = len(spacings)  # before the last, which only `best` steps on to
        self.axes: list[list[Any]] = [
            counts,
            self.options("tuple_size", tuple_sizes),
            [*spacings, AT_CUTS],
        ]
        self.middling = int(np.argmin([abs(c @ coder.groups - MIDDLING_BITS) for c in counts[:5]]))
        self._trials: dict[tuple[Any, ...], Trial] = {}

    @abstractmethod
    def settings(self, counts: np.ndarray, size: int, spacing: str, *others: Any) -> Settings:
        """The settings for one value of each axis."""

    @abstractmethod
    def trial(self, settings: Settings) -> Trial: ...

    @abstractmethod
    def summit(self) -> Point:
        """The best point found whose thresholds take no notice of the labels."""

    def options(self, name: str, automatic: Sequence[Any]) -> list[Any]:
        return list(automatic) if is_auto(self.parameters[name]) else [self.parameters[name]]

    def best(self) -> Trial:
        """The summit's trial, unless thresholds at the cuts between classes do clearly better."""
        summit = self.summit()
        usual, free = self.at(summit), is_auto(self.parameters["thresholds"])
        if not (free and self.searching and self.sample.is_telling):
            return usual
        cuts = self.sample.thermometers.cut_counts
        if not cuts.any():
            return usual
        # Start where every cut has a bit and, if it can, one tuple holds them all.
        bits = sum(counts.max() < cuts.max() for counts in self.axes[0][:-1])
        needed = min(24, int(self.axes[0][bits] @ (cuts > 0)))
        size = sum(size < needed for size in self.axes[1][:-1])
        fitted = self.at(self.climb((bits, size, self.spacings, *summit[3:])))
        # The cuts were placed on the scored rows, which may win a row each, and chance wins more.
        errors = (1 - usual.accuracy) * usual.rows
        doubt = cuts.sum() / len(self.sample.codes) + errors**0.5 / usual.rows
        gain = fitted.merit - usual.merit + (fitted.balanced_accuracy - usual.balanced_accuracy) / 2
        return fitted if gain > doubt and fitted.accuracy >= usual.accuracy - 0.002 else usual

    def judged(
        self,
        network: Network,
        reads: Iterable[np.ndarray],
        rows: np.ndarray,
        rules: list[Bleaching],
    ) -> tuple[int, Score]:
        """The place of the best rule, and its score on `rows`, which read these counters."""
        labels, share = self.sample.labels[rows], self.parameters["decline"]
        weights = None if self.sample.weights is None else self.sample.weights[rows]

        def summed_up(answers: Answers) -> tuple[np.ndarray, np.ndarray]:
            winners = answers.outputs[:, 0]
            return winners, leads(answers.scores, network.classes) if share else winners

        parts = [[summed_up(answers_to(network, read, rule)) for rule in rules] for read in reads]
        scores, sizes = [], np.bincount(labels)
        for winners, margins in np.concatenate(parts, axis=2):
            right = winners == labels
            accuracy = float(np.average(right, weights=weights))
            # Rows with one lead are flagged together, so few may have the lead at the bar.
            at_bar = np.mean(margins == np.quantile(margins, share, method="lower"))
            coarse = max(0, at_bar - share / 2) if share else 0
            recalls = np.bincount(labels, right)[sizes > 0] / sizes[sizes > 0]
            scores.append(Score(accuracy - DECLINE_HANDICAP * coarse, recalls.mean(), len(rows)))
        best = int(np.argmax([score.accuracy for score in scores]))
        return best, scores[best]

    def settings_at(self, point: Point) -> Settings:
        counts, size, spacing, *others = (a[i] for a, i in zip(self.axes, point, strict=True))
        if spacing == AT_CUTS and is_auto(self.parameters["bits_per_feature"]):
            counts = counts * (self.coder.categorical | (self.sample.thermometers.cut_counts > 0))
        return self.settings(counts, int(size), spacing, *others)

    def at(self, point: Point) -> Trial:
        settings = self.settings_at(point)
        key = tuple(part.tobytes() if isinstance(part, np.ndarray) else part for part in settings)
        if key not in self._trials:
            self._trials[key] = self.trial(settings)
        return self._trials[key]

    def merit(self, point: Point) -> float:
        return self.at(point).merit

    def climb(self, here: Point) -> Point:
        """Step to the best neighbour for as long as it is better."""
        while True:
            points = here + np.array([[0] * len(here), *self.steps])
            inside = ((points >= 0) & (points < list(map(len, self.axes)))).all(axis=1)
            inside &= (points[:, 2] == self.spacings) == (here[2] == self.spacings)
            best = max(map(tuple, points[inside].tolist()), key=self.merit)
            if best == here:
                return here
            here = best


def needs_search(parameters: Parameters) -> bool:
    return is_auto(parameters["tuple_size"]) or is_auto(parameters["bits_per_feature"])


def thresholds_up_to(top: int) -> list[int]:
    return np.unique(np.geomspace(1, top, 12).round()).astype(int).tolist()
