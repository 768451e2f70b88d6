"""Input bits: a thermometer for each number, and a group of equal bits for each category."""

from functools import cached_property
from statistics import NormalDist
from typing import Any

import numpy as np

from hwnn.inputs.coder import Coder
from hwnn.inputs.cuts import find_cuts
from hwnn.inputs.ranges import given_ranges, robust_range, sorted_columns

SPACINGS = ("even", "quantile", "gaussian")
AT_CUTS = "cuts"  # a spacing that only a search chooses


class Thermometers:
    """Places thresholds from a sample of training codes. None is true of every code."""

    def __init__(
        self,
        coder: Coder,
        codes: np.ndarray,
        feature_ranges: Any = None,
        labels: np.ndarray | None = None,
    ) -> None:
        self.coder, self.codes = coder, codes
        self.labels = np.zeros(len(codes), int) if labels is None else labels
        # A constant feature keeps the whole code range: later batches may vary it.
        low, high = np.zeros(len(coder.widths)), coder.top_codes.astype(float)
        if coder.widths.max() > 1:  # a bit has no other range
            low, high = robust_range(self.ordered, low, high)
        for feature, edges in coder.edges.items():  # their outliers have been drawn in already
            low[feature], high[feature] = 0, len(edges)
        given = coder.scaled(given_ranges(feature_ranges, coder.names, len(low)).T.copy())
        self.low, self.high = np.where(np.isnan(given), [low, high], given)

    @cached_property
    def ordered(self) -> np.ndarray:
        return sorted_columns(self.codes)

    def bits(self, counts: np.ndarray, spacing: str) -> tuple[np.ndarray, np.ndarray]:
        """A network's `bit_features` and `bit_values`, for `counts` bits in each group."""
        sizes = counts * self.coder.groups
        features = np.repeat(np.arange(len(sizes)), sizes)
        ranks = np.arange(len(features)) - (np.cumsum(sizes) - sizes)[features]
        shares = (ranks % counts[features] + 1) / (counts[features] + 1)
        low, high = self.low[features], self.high[features]
        if spacing == "gaussian":
            mean, deviation = self._moments
            levels, places = np.unique(shares, return_inverse=True)
            normal = np.array([NormalDist().inv_cdf(level) for level in levels])[places]
            cuts = mean[features] + deviation[features] * normal
        else:
            cuts = low + shares * (high - low)
        if spacing in ("quantile", AT_CUTS):
            for feature, end in enumerate(np.cumsum(sizes)):
                own = cuts[end - sizes[feature] : end]
                if spacing == AT_CUTS and self.cut_counts[feature]:
                    own[:] = np.sort(np.resize(self._class_cuts[feature], len(own)))
                elif len(own):
                    self._cut_by_quantile(feature, own)
        elif spacing == "gaussian":
            cuts = np.clip(cuts, low, np.maximum(low, high - 1))
        above = np.minimum(np.floor(cuts) + 1, self.coder.top_codes[features])
        categorical = self.coder.categorical[features]
        return features, np.where(categorical, ranks // counts[features], above).astype(np.int64)

    @cached_property
    def cut_counts(self) -> np.ndarray:
        """[features]: at how many places along each number the class changes."""
        return np.array(list(map(len, self._class_cuts)))

    @cached_property
    def _class_cuts(self) -> list[np.ndarray]:
        """The middles of those places, the most informative first."""
        found = []
        for feature, column in enumerate(self.codes.T):
            rows = slice(0 if feature in self.coder.categories else None)
            cuts = find_cuts(column[rows].astype(np.float32), self.labels[rows])
            found.append((cuts.below + cuts.above) / 2 - 0.5)
        return found

    @cached_property
    def _moments(self) -> tuple[np.ndarray, np.ndarray]:
        ordinary = np.clip(self.ordered, self.low[:, None], self.high[:, None])
        mean, deviation = ordinary.mean(axis=1), ordinary.std(axis=1)
        constant = deviation == 0
        return (
            np.where(constant, (self.low + self.high) / 2, mean),
            np.where(constant, (self.high - self.low) / 4, deviation),
        )

    def _cut_by_quantile(self, feature: int, cuts: np.ndarray) -> None:
        """Move `cuts` into the gaps between values, no two in one gap while another is free."""
        values = self.ordered[feature]
        gaps = np.flatnonzero(np.diff(values))  # each lies after this row
        if not len(gaps) or feature in self.coder.categories:
            return
        ranks = np.arange(len(cuts))
        if len(gaps) <= len(cuts):
            chosen = (2 * ranks + 1) * len(gaps) // (2 * len(cuts))
        else:
            wanted = (ranks + 1) / (len(cuts) + 1) * len(values) - 1
            nearest = np.searchsorted((gaps[1:] + gaps[:-1]) / 2, wanted)
            skipped = np.maximum.accumulate(nearest - ranks)
            chosen = ranks + np.minimum(skipped, len(gaps) - len(cuts))
        cuts[:] = (values[gaps[chosen]] + values[gaps[chosen] + 1]) / 2 - 0.5
