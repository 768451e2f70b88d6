"""Random neurons that are cheap as logic, and the inputs that they read."""

from abc import ABC, abstractmethod
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from hwnn.arithmetic import roundest
from hwnn.inputs.coder import Coder
from hwnn.layers.scale.layer import NUMERIC, Scale
from hwnn.layers.tests.lowering import half_luts
from hwnn.models.elm.budgeted import kernels
from hwnn.models.elm.normaliser import Normaliser
from hwnn.netlist.fabric import Fabric
from hwnn.netlist.part_counts import popcount_luts

THRESHOLDS = 24  # on each number of a table, at most
RAMP_BITS = 6
MOST_RAMP_TAPS = 6


class Neurons(NamedTuple):
    """Each gives clip(weights · inputs[taps] + bias, 0, top)."""

    taps: np.ndarray  # [neurons, taps] int32
    weights: np.ndarray  # [neurons, taps] int16; 0 for a tap that is not there
    bias: np.ndarray  # [neurons] int16
    luts: np.ndarray  # [neurons]

    def some(self, which: np.ndarray) -> "Neurons":
        return Neurons(*(part[which] for part in self))

    def joined(self, other: "Neurons") -> "Neurons":
        return Neurons(*map(np.concatenate, zip(self, other, strict=True)))


class Shape(ABC):
    """A kind of neuron. `stage` offers all the inputs that one may read, each for `input_luts`."""

    stage: Scale
    input_luts: np.ndarray
    digits: float  # that one of its output weights usually needs

    def __init__(self, fabric: Fabric) -> None:
        self.fabric, self.bit_luts = fabric, popcount_luts(255, fabric) / 247

    @property
    def digit_luts(self) -> float:
        """Of adding a neuron's output to a sum once."""
        return self.bit_luts * self.stage.bits

    @abstractmethod
    def draw(self, count: int, inputs: np.ndarray, rng: np.random.Generator) -> Neurons:
        """Neurons that are neither always on nor always off for `inputs` [inputs, rows]."""


class Votes(Shape):
    """One LUT: whether enough of a few thresholded inputs match a pattern."""

    digits = 1

    def __init__(
        self, coder: Coder, codes: np.ndarray, fabric: Fabric, image: tuple[int, ...] | None
    ) -> None:
        super().__init__(fabric)
        self.image, tests = image, []
        pixel_cuts = _pixel_cuts(codes) if image else None
        for feature in range(len(coder.widths)):
            if feature in coder.categories:
                values = range(len(coder.categories[feature]))
                tests += [(feature, value, 0) for value in values]
            else:
                cuts = pixel_cuts or _cuts(codes[:, feature])
                tests += [(feature, NUMERIC, cut) for cut in cuts]
        features, categories, cuts = np.array(tests or [(0, NUMERIC, 1)]).T
        numeric, ones = categories == NUMERIC, np.ones_like(cuts)
        self.stage = Scale(features, categories, ones, (1 - cuts) * numeric, 0 * ones, 1)
        described = zip(
            coder.widths[features], np.where(numeric, cuts, categories), ~numeric, strict=True
        )
        halves = [half_luts(int(width), int(v), bool(c), fabric) for width, v, c in described]
        self.input_luts = np.array(halves) / 2
        self._starts = np.flatnonzero(np.diff(features, prepend=-1, append=-1))

    def draw(self, count: int, inputs: np.ndarray, rng: np.random.Generator) -> Neurons:
        size = count, self.fabric.lut_size
        read = (
            self._near(size, rng) if self.image else rng.integers(len(self._starts) - 1, size=size)
        )
        taps = rng.integers(self._starts[read], self._starts[read + 1])
        if self.image:  # the cheapest cut of each pixel comes first
            taps = np.where(rng.random((count, 1)) < 0.7, self._starts[read], taps)
        # The pattern is that of some row, since most others would never occur.
        pattern = inputs[taps, rng.integers(inputs.shape[1], size=(count, 1))].astype(np.int16)
        misses = rng.integers(size[1] // 2, size=count)
        bias = 1 + misses - pattern.sum(axis=1)
        return Neurons(
            taps.astype(np.int32), 2 * pattern - 1, bias.astype(np.int16), np.ones(count)
        )

    def _near(self, size: tuple[int, int], rng: np.random.Generator) -> np.ndarray:
        """Pixels around a place, at distances from a sixteenth to a quarter of the image."""
        assert self.image is not None
        spread, places = 2 ** rng.uniform(-4.5, -2.5, (size[0], 1)), []
        for side in self.image[:2]:
            centre = rng.uniform(0, side, (size[0], 1))
            around = centre + rng.normal(0, np.maximum(spread * side, 1), size)
            places.append(around.astype(int).clip(0, side - 1))
        places += [rng.integers(side, size=size) for side in self.image[2:]]
        return np.ravel_multi_index(places, self.image)


class Ramps(Shape):
    """A clipped ReLU of a few inputs that are added or subtracted. It follows slopes."""

    digits = 1.7

    def __init__(self, normaliser: Normaliser, fabric: Fabric) -> None:
        super().__init__(fabric)
        self.stage = normaliser.fixed(RAMP_BITS, gain_bits=2).stage
        self.input_luts = np.full(len(self.stage), 2 * RAMP_BITS * self.bit_luts)

    def draw(self, count: int, inputs: np.ndarray, rng: np.random.Generator) -> Neurons:
        size, used = (count, MOST_RAMP_TAPS), rng.integers(1, MOST_RAMP_TAPS + 1, count)
        taps = rng.integers(len(inputs), size=size, dtype=np.int32)
        weights = rng.choice(np.array([-2, -1, -1, 1, 1, 2], np.int16), size)
        weights *= np.arange(MOST_RAMP_TAPS) < used[:, None]
        # It bends at some row, or at the lowest of several, which leaves it nearly straight.
        sums = kernels.sums_at(
            inputs, taps, weights, rng.integers(inputs.shape[1], size=(8, count))
        )
        bias = -np.where(rng.random(count) < 0.3, sums.min(axis=0), sums[0])
        luts = self.digit_luts * used + RAMP_BITS / (1 + self.fabric.dual_output) + 1
        return Neurons(taps, weights, bias.astype(np.int16), luts)


def _cuts(codes: np.ndarray) -> list[int]:
    """Quantiles, each moved to a round number nearby, whose comparator is small."""
    shares = np.linspace(0, 1, THRESHOLDS + 2)
    edges = np.unique(np.quantile(codes, shares, method="nearest")).tolist()
    return [roundest(low + 1, high) for low, high in pairwise(edges)]


def _pixel_cuts(codes: np.ndarray) -> list[int]:
    """The half and the quarters of the brightest pixel, each as the roundest number near it."""
    eighths = (np.array([[3, 5], [1, 3], [5, 7]]) * (int(codes.max()) + 1) // 8).tolist()
    return list(dict.fromkeys(roundest(low + 1, max(high, low + 1)) for low, high in eighths))
