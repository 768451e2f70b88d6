"""An ELM's inputs: each number's range mapped to [-1, 1], and each category a ±1 input."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from hwnn.inputs.coder import Coder
from hwnn.inputs.coder_fit import HEADROOM, extent, given_ranges, robust_range, sorted_columns
from hwnn.inputs.columns import Columns
from hwnn.kernels.chunks import sample_rows
from hwnn.network.layered.input_stage import NUMERIC, InputStage

FAR = 1e30  # in codes: where floats stop, so that no sum overflows


class FixedInputs(NamedTuple):
    stage: InputStage
    units: np.ndarray  # [inputs] what one step is worth on the scale of -1 to 1; 0 if constant


def unrounded_codes(coder: Coder, table: Columns) -> np.ndarray:
    """Codes as floats, neither rounded nor clipped. An infinity is its range's end."""
    values = coder.unclipped(table.number_matrix(coder.categories), rounded=False)
    coded = ~np.isfinite(values)
    coded[:, list(coder.categories)] = True
    return (np.where(coded, coder.encode(table), values) if coded.any() else values).clip(-FAR, FAR)


@dataclass(frozen=True, eq=False)
class Normaliser:
    coder: Coder
    ranges: np.ndarray  # [2, features] the codes that become -1 and 1

    @classmethod
    def fit(
        cls,
        coder: Coder,
        table: Columns,
        feature_ranges: Any = None,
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
            codes = coder.encode(table.rows(sample_rows(len(table), table.width)))
            start, end = robust_range(sorted_columns(codes), low, high)
            span, free = end - start, np.isnan(given[0])
            low = np.where(free & (low < start - span), np.floor(start - span * HEADROOM), low)
            high = np.where(free & (high > end + span), np.ceil(end + span * HEADROOM), high)
        return cls(coder, np.array([low, high]))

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
        stage = InputStage(features, categories, whole, offset, 32 - spare, bits)
        return FixedInputs(stage, 2 / np.where(varies, span * gain, np.inf))
