"""Scale: gains, offsets and one-hot decoding, from codes to the inputs of neurons."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from hwnn.limits import MAX_ACTIVATION_BITS, MAX_CODE_BITS, MAX_FEATURES
from hwnn.network.layer import Layer, Values
from hwnn.validation import freeze_array, is_integer, require

NUMERIC = -1


@dataclass(frozen=True, eq=False)
class Scale(Layer):
    """Output i is clip((v * gain[i] + offset[i]) >> shift[i], 0, 2**bits - 1).

    v is the code of `features[i]`; or, where `categories[i]` is not NUMERIC, 1 if the code equals
    it and else 0. A gain of 1 with no offset is wiring, and costs nothing in the circuit.
    """

    features: np.ndarray  # [inputs]
    categories: np.ndarray  # [inputs]
    gain: np.ndarray  # [inputs]
    offset: np.ndarray  # [inputs]
    shift: np.ndarray  # [inputs]
    bits: int = 8

    def __post_init__(self) -> None:
        count = len(freeze_array(self, "features", np.int64, (None,), 0, MAX_FEATURES - 1))
        require(1 <= count <= MAX_FEATURES, f"it must have 1 to {MAX_FEATURES:,} inputs")
        freeze_array(self, "categories", np.int64, (count,), NUMERIC, (1 << MAX_CODE_BITS) - 1)
        freeze_array(self, "gain", np.int64, (count,), 0, 1 << 24)
        freeze_array(self, "offset", np.int64, (count,), -(1 << 42), 1 << 42)
        freeze_array(self, "shift", np.int64, (count,), 0, 40)
        require(
            is_integer(self.bits, 1, MAX_ACTIVATION_BITS),
            f"inputs must have 1 to {MAX_ACTIVATION_BITS} bits",
        )

    def __len__(self) -> int:
        return len(self.features)

    @property
    def top(self) -> int:
        return (1 << int(self.bits)) - 1

    @cached_property
    def _computed(self) -> np.ndarray:
        """The inputs that are more than a feature's code, shifted down."""
        return np.flatnonzero((self.categories != NUMERIC) | (self.gain != 1) | (self.offset != 0))

    @cached_property
    def _formulas(self) -> np.ndarray:
        """Those inputs' gains, offsets and shifts. 32 bits are quicker, where they are enough."""
        parts = np.array([self.gain, self.offset, self.shift])[:, self._computed]
        reach = np.abs(parts[0]) * float(1 << MAX_CODE_BITS) + np.abs(parts[1])
        narrow = (reach < 1 << 31).all() and (parts[2] < 32).all()
        return parts.astype(np.int32) if narrow else parts

    @cached_property
    def _in_order(self) -> bool:
        return bool((self.features == np.arange(len(self))).all())

    def some(self, inputs: np.ndarray) -> "Scale":
        parts = self.features, self.categories, self.gain, self.offset, self.shift
        features, categories, gain, offset, shift = (part[inputs] for part in parts)
        return Scale(features, categories, gain, offset, shift, self.bits)

    def outputs(self, inputs: Values) -> Values:
        inputs.require_unsigned("gains")
        require(self.features.max() < len(inputs), "an input reads no feature")
        require(
            (self.categories <= inputs.tops[self.features]).all(),
            "a category is wider than its feature",
        )
        return Values.alike(len(self), self.top)

    def lowest_read_bits(self, inputs: Values, wanted: np.ndarray) -> np.ndarray:
        return np.where(np.isin(np.arange(len(inputs)), self.features[wanted]), 0, inputs.widths)

    def row_cells(self) -> int:
        return len(self)

    def describe(self) -> dict[str, Any]:
        return {}

    def each(self) -> list[tuple[int, ...]]:
        """Each output's feature, category, gain, offset and shift."""
        fields = self.features, self.categories, self.gain, self.offset, self.shift
        return list(zip(*(field.tolist() for field in fields), strict=True))

    def apply(self, values: Any) -> np.ndarray:
        """Codes [rows, features] to inputs [rows, inputs], as uint8 or uint16."""
        codes, kind, some = np.asarray(values), np.min_scalar_type(self.top), self._computed
        picked = codes[:, : len(self)] if self._in_order else codes.take(self.features, axis=1)
        values = picked >> self.shift.astype(np.uint8) if self.shift.any() else picked
        if np.iinfo(values.dtype).max > self.top:
            values = np.minimum(values, np.full(len(self), self.top, values.dtype))
        values = values.astype(kind, order="C", copy=bool(len(some)))
        if len(some):
            wide, categories = picked.take(some, axis=1), self.categories[some]
            if (categories != NUMERIC).any():
                wide = np.where(categories == NUMERIC, wide, wide == categories)
            gain, offset, shift = self._formulas
            wide = wide.astype(gain.dtype)
            wide *= gain
            wide += offset
            wide >>= shift
            values[:, some] = wide.clip(0, self.top, out=wide).astype(kind)
        return values


RECORDS = {"scale": Scale}
