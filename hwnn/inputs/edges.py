"""Codes by edges, for the columns in which evenly spaced codes would lose what matters."""

from typing import NamedTuple

import numpy as np

from hwnn.inputs.cuts import NEIGHBOURS, Cuts, find_cuts, target_groups
from hwnn.inputs.ranges import (
    FAR_SPREADS,
    LARGEST_FITTED,
    Ranges,
    as_single,
    between_decimals,
    decimal_unit,
)

FEWEST_ROWS = 16  # that can make a crowd
CELLS = 32  # about as many parts of a range as a model tells apart with ease
MOST_SENTINELS = 3  # distinct values at one end


class Guide(NamedTuple):
    """What a model's codes have to keep apart."""

    groups: np.ndarray  # [rows] each row's class, or its group of regression targets
    targets: np.ndarray | None = None  # [rows, outputs], in regression
    # A threshold can lie between any two codes, but a weighted sum needs distance between them.
    summed: bool = False

    @classmethod
    def of_targets(cls, targets: np.ndarray, summed: bool = False) -> "Guide":
        return cls(target_groups(targets), targets, summed)

    def rows(self, index: np.ndarray | slice) -> "Guide":
        targets = None if self.targets is None else self.targets[index]
        return Guide(self.groups[index], targets, self.summed)


def may_need_edges(ordered: np.ndarray, ranges: Ranges) -> np.ndarray:
    """[features]: a quick test of the `sorted_columns`, which most well-behaved ones fail."""
    rows, start, end = max(FEWEST_ROWS, ordered.shape[1] // 8), ranges.start, ranges.end
    if ordered.shape[1] <= rows:
        return np.zeros(len(ordered), bool)
    narrowest = np.fmin.reduce(ordered[:, rows:] - ordered[:, :-rows], axis=1)
    outliers = (ordered[:, 0] < start) | (np.fmax.reduce(ordered, axis=1) > end)
    free = ~ranges.given & (start < end) & (np.maximum(-ranges.low, ranges.high) < LARGEST_FITTED)
    return free & (outliers | (narrowest <= (end - start) / CELLS) | np.isnan(ordered[:, -rows]))


def is_coarse(values: np.ndarray) -> bool:
    """Whether 256 even steps tell all these distinct values apart, as they do pixels."""
    return len(values) < 2 or values[-1] - values[0] < 256 * np.diff(values).min()


class Readings:
    """A sample of one feature's readings, whose ordinary ones run from `start` to `end`."""

    def __init__(self, readings: np.ndarray, guide: Guide, start: float, end: float) -> None:
        known = np.isfinite(readings)
        self.readings = as_single(readings[known].astype(np.float64), (end - start) / (1 << 16))
        self.start, self.end, self.guide = start, end, guide.rows(known)
        self.values, self.places, self.counts = np.unique(
            self.readings, return_inverse=True, return_counts=True
        )

    def crowding(self) -> float:
        """The share of the rows that differ from their neighbours, yet lie in the fullest cell.

        No code can part equal readings, so the commonest value counts nowhere.
        """
        inside = (self.values >= self.start) & (self.values <= self.end)
        shares = (self.values[inside] - self.start) / (self.end - self.start)
        cells, commonest = (shares * CELLS).astype(int), np.zeros(CELLS + 1)
        np.maximum.at(commonest, cells, self.counts[inside])
        crowd = (np.bincount(cells, self.counts[inside], CELLS + 1) - commonest).max()
        return crowd / (self.counts.sum() - self.counts.max()) if crowd >= FEWEST_ROWS else 0

    def telling_cuts(self) -> Cuts | None:
        """The column's cuts if it needs edges, or None if a linear code serves."""
        crowding = self.crowding()
        outliers = self.values[0] < self.start or self.values[-1] > self.end
        if crowding < 1 / 8 and not outliers:
            return None
        cuts = find_cuts(self.readings, self.guide.groups)
        needed = (
            crowding >= 1 / 2  # even with no cut: it may matter together with another feature
            or (crowding >= 1 / 4 and len(cuts.below))
            or (crowding >= 1 / 8 and len(self._steps(cuts)))
            or (cuts.below < self.start).any()
            or (cuts.above > self.end).any()
        )
        return cuts if needed else None

    def edges(self, cuts: Cuts, count: int, low: float, high: float) -> np.ndarray:
        """`count` edges. The first and last enclose `low` to `high`, but for any sentinels."""
        lengths = self._gap_lengths(cuts)
        first, last = self._without_sentinels(cuts)
        values = self.values.copy()
        # Sentinels are drawn in, so that readings in a wrong unit also lie past the last edge.
        span = values[last] - values[first] or np.diff(values).min()
        values[:first], values[last + 1 :] = values[first] - span, values[last] + span
        lengths *= np.diff(values) > 0

        ends = np.cumsum(lengths)
        wanted = (np.arange(count) + 0.5) / count * ends[-1]
        gaps = ends.searchsorted(wanted)
        below, above = values[gaps], values[gaps + 1]
        edges = above - (ends[gaps] - wanted) / lengths[gaps] * (above - below)
        unit = decimal_unit((above - below) / 8)
        edges = between_decimals(edges.clip(below + unit, above - unit), unit)
        margin = span / CELLS
        if first == 0:
            edges[0] = between_decimals(min(low, values[0]) - margin, decimal_unit(margin / 8))
        if last == len(values) - 1:
            edges[-1] = between_decimals(max(high, values[-1]) + margin, decimal_unit(margin / 8))
        return np.sort(edges)

    def _gap_lengths(self, cuts: Cuts) -> np.ndarray:
        """The share of the codes that each gap between neighbouring values should get."""
        # Half the weight is even over rows and half over classes, so that a rare class gets codes.
        sizes = np.bincount(self.guide.groups)
        weights = 1 / len(self.guide.groups) + 1 / (
            sizes[self.guide.groups] * np.count_nonzero(sizes)
        )
        # The root keeps one common value, such as a background, from taking most of them.
        mass = np.bincount(self.places, weights) / np.sqrt(self.counts)
        by_rank = mass[1:] + mass[:-1]
        by_value = np.diff(self.values.clip(self.start, self.end))
        beyond = (self.values[:-1] < self.start) | (self.values[1:] > self.end)
        to_outliers = beyond & (self.values[:-1] <= self.end) & (self.values[1:] >= self.start)
        steps = np.isin(self.values[:-1], self._steps(cuts))
        crowded, regression = self.crowding() >= 1 / 8, self.guide.targets is not None
        among_outliers = by_rank * beyond
        if regression:  # a smooth target must not get the jitter of the ranks
            to_outliers &= np.diff(self.values) > self.end - self.start  # nor a step in its tail
            by_rank = self._straightened(by_rank, 32)
            among_outliers = self._straightened(among_outliers, 4)
        parts = (
            (by_value, 1 if crowded else 4),
            (by_rank, 4 if crowded else 0),
            (to_outliers, 1 / 2),
            (among_outliers, 2 if regression else 1 / 4),
            (steps, 3),
        )
        return np.sum([part * (weight / part.sum()) for part, weight in parts if part.any()], 0)

    def _steps(self, cuts: Cuts) -> np.ndarray:
        """The values after which the class changes outright, or a target jumps."""
        below, targets = cuts.sharp().below, self.guide.targets
        if targets is None:
            return below
        targets = targets[np.argsort(self.readings)] / np.abs(targets).max(axis=0).clip(1e-300)
        ends, least = np.cumsum(self.counts)[self.values.searchsorted(below)], targets.std(0) / 2
        jumps = []
        for end in ends:
            left, right = targets[:end][-NEIGHBOURS:], targets[end:][:NEIGHBOURS]
            scatter = left.std(axis=0) + right.std(axis=0)
            jump = abs(left.mean(axis=0) - right.mean(axis=0))
            # The last few rows of a heavy tail are far from the others without any jump.
            jumps.append(min(len(left), len(right)) >= 4 and (jump > least + 3 * scatter).any())
        return below[np.array(jumps, bool)]

    def _straightened(self, lengths: np.ndarray, pieces: int) -> np.ndarray:
        """The same lengths overall, but in proportion to the values within each of some pieces."""
        if not lengths.any():
            return lengths
        piece = ((np.cumsum(lengths) - lengths / 2) / lengths.sum() * pieces).astype(int)
        gaps = np.diff(self.values) * (lengths > 0)
        spans = np.bincount(piece, gaps)[piece]
        return np.bincount(piece, lengths)[piece] * gaps / np.where(spans > 0, spans, 1)

    def _without_sentinels(self, cuts: Cuts) -> tuple[int, int]:
        """The places of the first and last values that are not sentinels."""
        lower = _sentinels(-self.values[::-1], -cuts.above)
        return lower, len(self.values) - 1 - _sentinels(self.values, cuts.below)


def _sentinels(values: np.ndarray, below_cuts: np.ndarray) -> int:
    """How many of the highest `values` lie far above the others, with no cut among them."""
    lowest = min(MOST_SENTINELS, (len(values) - 1) // 4)  # the other end may have its own
    for count in range(min(MOST_SENTINELS, (len(values) - 1) // 2), 0, -1):
        inner, outer = values[-count - 1], values[-count]
        if outer - inner > FAR_SPREADS * (inner - values[lowest]) and (below_cuts <= inner).all():
            return count
    return 0
