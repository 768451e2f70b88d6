"""Frames: each channel's mean over some steps, and its loudness in a bank of resonators."""

from dataclasses import dataclass, field
from functools import cached_property
from math import prod
from typing import Any

import numpy as np

from hwnn.limits import MAX_FEATURES
from hwnn.network.layer import Layer, Values
from hwnn.validation import LATER_FIELD, freeze_array, is_integer, require

TERMS = 4  # signed powers of two in a resonator's coefficient
FRACTION_BITS = 4  # of a resonator's state, below a code's lowest bit
MANTISSA_BITS = 3  # of a logarithm, which so has eight steps to an octave
LOGARITHM_BITS = 8
MAX_SHIFT = 15
MAX_BANDS = 64
MAX_FRAME_STEPS = 1 << 14
MAX_MAGNITUDE = (1 << 31) - 1  # of any number that the layer computes


@dataclass(frozen=True, eq=False)
class Frames(Layer):
    """Cuts a window into frames, the last of which ends with it. Steps before the first are unread.

    A frame gives the `means` of the channels, if asked, and then a logarithm for each band and
    channel. A mean is the frame's sum, shifted down until it is as wide as a code.

    A band is Chamberlin's state-variable filter. With x as the code times 16, and f(v) as the sum
    of `signs * (v >> shifts)`, it starts each frame at `low = x`, `band = 0` and
    `total = floor`. Each later step is

        band += f(x - low) - (band >> damping)
        low += f(band)
        total += abs(band >> magnitude_shift)

    So a frame depends on its own steps alone, and an offset in the readings moves no band at all.
    The logarithm is `total` as a floating-point number, with three bits below its leading one.
    """

    shape: tuple[int, ...]  # (steps, channels)
    code_bits: int
    frame_steps: int
    means: bool
    signs: np.ndarray  # [bands, TERMS] of -1, 0 or 1
    shifts: np.ndarray  # [bands, TERMS]
    damping: np.ndarray  # [bands]
    magnitude_shift: int = 0
    floor: int = field(default=0, metadata=LATER_FIELD)  # what is far quieter than this looks alike

    def __post_init__(self) -> None:
        require(
            isinstance(self.shape, tuple)
            and len(self.shape) == 2
            and all(is_integer(side, 1, MAX_FEATURES) for side in self.shape)
            and self.steps > 1,
            "its shape must be (steps, channels), with two steps or more",
        )
        require(is_integer(self.code_bits, 1, 16), "its codes must have 1 to 16 bits")
        longest = min(self.steps, MAX_FRAME_STEPS)
        require(is_integer(self.frame_steps, 1, longest), f"a frame has 1 to {longest:,} steps")
        bands = len(freeze_array(self, "signs", np.int64, (None, TERMS), -1, 1))
        freeze_array(self, "shifts", np.int64, (bands, TERMS), 0, MAX_SHIFT)
        freeze_array(self, "damping", np.int64, (bands,), 0, MAX_SHIFT)
        require(isinstance(self.means, bool) and (self.means or bands), "it has no outputs")
        require(bands <= MAX_BANDS, f"it has more than {MAX_BANDS} bands")
        require(not bands or self.frame_steps > 1, "a band needs frames of two steps or more")
        require(is_integer(self.magnitude_shift, 0, MAX_SHIFT), "magnitude_shift is no shift")
        require(is_integer(self.floor, 0, MAX_MAGNITUDE), "its floor is no total")
        require(self.largest <= MAX_MAGNITUDE, "its resonators could overflow")

    @classmethod
    def of_means(cls, shape: tuple[int, ...], code_bits: int, frame_steps: int) -> "Frames":
        none = np.zeros((0, TERMS), int)
        return cls(shape, code_bits, frame_steps, True, none, none, none[:, 0])

    @property
    def steps(self) -> int:
        return self.shape[0]

    @property
    def channels(self) -> int:
        return self.shape[1]

    @property
    def bands(self) -> int:
        return len(self.damping)

    @property
    def frames(self) -> int:
        return self.steps // self.frame_steps

    @property
    def output_shape(self) -> tuple[int, ...]:
        """With bands, that of an image whose rows are the frames."""
        if not self.bands:
            return self.frames, self.channels
        return self.frames, self.means + self.bands, self.channels

    @property
    def output_bits(self) -> int:
        return max(self.code_bits * self.means, LOGARITHM_BITS * bool(self.bands))

    @property
    def mean_shift(self) -> int:
        return (int(self.frame_steps) - 1).bit_length()

    @cached_property
    def largest(self) -> float:
        """No state and no total exceeds this in magnitude, whatever the readings."""
        fields = self.signs, self.shifts, self.damping
        state, total = resonator_bounds(*fields, self.code_bits, self.frame_steps)
        total = total / (1 << self.magnitude_shift) + self.frame_steps + self.floor
        return max(state, total, self.means * (self.frame_steps << self.code_bits))

    def outputs(self, inputs: Values) -> Values:
        inputs.require_unsigned("frames", self.code_bits)
        require(inputs.shape == self.shape, "its shape is not that of its inputs")
        tops = np.full(prod(self.output_shape), (1 << self.output_bits) - 1)
        return Values(tops, shape=self.output_shape)

    def row_cells(self) -> int:
        return prod(self.shape)

    def apply(self, values: Any) -> np.ndarray:
        codes = np.asarray(values).reshape(-1, *self.shape)[:, self.steps % self.frame_steps :]
        framed = codes.reshape(-1, self.frame_steps, self.channels)
        kind = np.uint8 if self.output_bits <= 8 else np.uint16
        out = np.empty((len(framed), self.means + self.bands, self.channels), kind)
        if self.means:
            out[:, 0] = framed.sum(axis=1, dtype=np.int64) >> self.mean_shift
        if self.bands:
            from hwnn.layers.frames.kernels import band_totals

            bank = self.signs, self.shifts, self.damping, self.magnitude_shift
            totals = band_totals(np.ascontiguousarray(framed, np.uint16), *bank)
            out[:, self.means :] = logarithm(totals + self.floor)
        return out.reshape(len(codes), prod(self.output_shape))

    def describe(self) -> dict[str, Any]:
        return {
            "window_shape": list(self.shape),
            "frame_steps": int(self.frame_steps),
            "bands": self.bands,
        }


def logarithm(totals: np.ndarray) -> np.ndarray:
    """Eight times the binary logarithm, less 16, by Mitchell's rule. Up to 16, the total itself."""
    exponent = np.maximum(np.frexp(totals)[1] - MANTISSA_BITS - 1, 0)
    return (exponent << MANTISSA_BITS) + (totals >> exponent)


def resonator_bounds(
    signs: np.ndarray, shifts: np.ndarray, damping: np.ndarray, code_bits: int, steps: int
) -> tuple[float, float]:
    """The largest magnitude of any state within a frame, and of any band's summed over it.

    Both states are linear in the readings and in the shifts' rounding errors, so each is at most
    the sum of the magnitudes of its responses to those.
    """
    f, loss = (signs * 0.5**shifts).sum(axis=1), 0.5**damping
    # The responses to one reading, to an error in the band, and to an error in the low-pass state.
    band, low = np.zeros((2, 3, len(f)))
    band[0], low[0], band[1], low[1], low[2] = f, f * f, 1, f, 1
    top = float(1 << code_bits + FRACTION_BITS)
    sizes = np.array([top, TERMS + 1, TERMS])
    reach = np.zeros((2, len(f)))
    with np.errstate(all="ignore"):  # an unstable band ends as infinity or NaN
        for _ in range(steps - 1):
            reach += sizes @ np.abs([band, low])
            band += -f * low - loss * band
            low += f * band
    # Both are counted from the frame's first reading, which is itself up to `top` from zero.
    reach = np.nan_to_num(reach, nan=np.inf, posinf=np.inf).max(axis=1, initial=0)
    return float(reach.max() + top), float(reach[0] * steps)


RECORDS = {"frames": Frames}
