"""An ELM's inputs: each number's range mapped to [-1, 1], and each category a ±1 input."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from hwnn.inputs.coder import Coder
from hwnn.inputs.columns import Columns
from hwnn.inputs.cuts import find_cuts, settles_classes
from hwnn.inputs.edges import Guide
from hwnn.inputs.ranges import HEADROOM, extent, given_ranges, robust_range, sorted_columns
from hwnn.kernels.chunks import sample_rows
from hwnn.layers.scale.layer import NUMERIC, Scale

FAR = 1e30  # in codes: where floats stop, so that no sum overflows


class FixedInputs(NamedTuple):
    """A normaliser in the circuit's integers."""

    stage: Scale
    units: np.ndarray  # [inputs] what one step is worth on the scale of -1 to 1; 0 if constant


def unrounded_codes(coder: Coder, table: Columns) -> np.ndarray:
    """Codes as floats, neither rounded nor clipped. An infinity is its range's end."""
    values = coder.unclipped(table.number_matrix(coder.categories), rounded=False)
    coded = ~np.isfinite(values)
    coded[:, list(coder.categories)] = True
    return (np.where(coded, coder.encode(table), values) if coded.any() else values).clip(-FAR, FAR)


@dataclass(frozen=True, eq=False)
class Normaliser:
    """Maps codes to the inputs that hidden weights are drawn for, in floats or in integers."""

    coder: Coder
    ranges: np.ndarray  # [2, features] the codes that become -1 and 1

    @classmethod
    def fit(
        cls,
        coder: Coder,
        table: Columns,
        feature_ranges: Any = None,
        guide: Guide | None = None,
        *,
        shared: bool = False,
        exact: bool = False,
    ) -> "Normaliser":
        """Ranges without outliers, or the `exact` extremes. Pixels want one `shared` range."""
        ends = np.array(extent(table, coder.categories)[:2])
        given = given_ranges(feature_ranges, table.names, table.width).T
        ends = np.where(np.isnan(given), ends, given)
        if exact:
            low, high = coder.unclipped(ends, rounded=False).clip(-FAR, FAR)
        else:
            low, high = coder.scaled(ends)
        if shared:
            low, high = np.full(table.width, low.min()), np.full(table.width, high.max())
        elif not exact:
            rows = sample_rows(len(table), table.width)
            codes = coder.encode(table.rows(rows))
            start, end = robust_range(sorted_columns(codes), low, high)
            span, free = end - start, np.isnan(given[0]) & ~coder.categorical
            free[list(coder.edges)] = False  # their outliers have been drawn in already
            far = free & np.array([low < start - span, high > end + span])
            room = np.full(far.shape, HEADROOM)
            groups = guide.groups[rows] if guide else np.zeros(len(codes), int)
            for feature in np.flatnonzero(far.any(axis=0)):
                # Outliers that tell a class from the rest must stand well apart from them.
                cuts = find_cuts(codes[:, feature], groups).sharp()
                telling = (cuts.below < start[feature]).any(), (cuts.above > end[feature]).any()
                room[:, feature] = np.where(telling, 1 / 2, HEADROOM)
            low = np.where(far[0], np.floor(start - span * room[0]), low)
            high = np.where(far[1], np.ceil(end + span * room[1]), high)
        return cls(coder, np.array([low, high]))

    def without_noise(self, table: Columns, labels: np.ndarray) -> "Normaliser":
        """If a feature with edges settles the class alone, hold still the numbers that say nothing.

        Random weights would mix them into every node, and blur that feature's boundaries.
        """
        if not self.coder.edges:
            return self
        rows = sample_rows(len(table), table.width)
        codes, labels = self.coder.encode(table.rows(rows)).T, labels[rows]
        if not any(settles_classes(codes[feature], labels) for feature in self.coder.edges):
            return self
        quiet = [not len(find_cuts(column, labels).below) for column in codes]
        return Normaliser(self.coder, np.where(quiet, self.ranges[0], self.ranges))

    @cached_property
    def _inputs(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """Each input's feature, category, low end and span."""
        counts = self.coder.groups
        features = np.repeat(np.arange(len(counts)), counts)
        numeric = ~self.coder.categorical[features]
        places = np.arange(len(features)) - (np.cumsum(counts) - counts)[features]
        low, high = self.ranges[:, features]
        span = np.where(numeric, high - low, counts[features] > 1)
        return features, np.where(numeric, NUMERIC, places), np.where(numeric, low, 0), span

    def __len__(self) -> int:
        return len(self._inputs[0])

    def floats(self, codes: np.ndarray, clip: bool = False) -> np.ndarray:
        """[rows, inputs] from codes, rounded or not. An input that never varied is 0."""
        features, categories, low, span = self._inputs
        values = codes
        if self.coder.categories:
            values = codes[:, features]
            values = np.where(categories == NUMERIC, values, values == categories)
        values = (values - (low + span / 2)) * (2 / np.where(span > 0, span, np.inf))
        return values.clip(-1, 1, out=values) if clip else values

    def fixed(self, bits: int, gain_bits: int = 1) -> FixedInputs:
        """The stage that spreads each range over `bits` bits.

        Gains have `gain_bits` significant bits. With one they are shifts, which cost no logic and
        fill at least half the range; dense weights can make up the rest from `units`.
        """
        features, categories, low, span = self._inputs
        size, varies = 1 << bits, span > 0

        def gains(span: np.ndarray) -> np.ndarray:
            # When bits are dropped anyway, the very top code may share the last step.
            room = np.where(span > size, size / np.maximum(span, 1), size / (span + 1))
            grain = 2.0 ** (np.floor(np.log2(room)) - gain_bits + 1)
            return np.floor(room / grain) * grain

        gain = np.where(span == 1, size - 1, gains(span))
        low = np.where((span > 1) & (gains(low + span) == gain), 0, low)  # saves an adder
        gain, low = np.where(varies, gain, 1), np.where(varies, low, 0)
        scaled = (gain * 2**32).astype(np.int64)
        spare = np.minimum(np.log2(scaled & -scaled).astype(np.int64), 32)
        whole = scaled >> spare
        offset = -low.astype(np.int64) * whole
        stage = Scale(features, categories, whole, offset, 32 - spare, bits)
        return FixedInputs(stage, 2 / np.where(varies, span * gain, np.inf))
