"""Spheres as distance nodes: each gives exp(-(distance / radius)²), through one shared table."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from hwnn.layers.neurons.activations import Lookup
from hwnn.layers.neurons.connections import Connections, Dense, Distance
from hwnn.layers.neurons.layer import Neurons
from hwnn.layers.scale.layer import Scale
from hwnn.models.elm.curves import table_levels
from hwnn.models.elm.normaliser import Normaliser
from hwnn.models.elm.sphere.spheres import Metric
from hwnn.models.elm.training import HiddenLayer

GAIN_BITS = 3  # distances, unlike weights, cannot make up for an input's scale
LEAST_MULTIPLIER, MOST_MULTIPLIER = 8, 4095  # the widest sphere's, and the narrowest's


@dataclass
class SphereLayer(HiddenLayer):
    """Its `nodes` only count the spheres, for the search of widths."""

    centres: np.ndarray  # codes [spheres, features]
    radii: np.ndarray  # on inputs that run from -1 to 1
    metric: Metric

    def _spheres(self, input_bits: int, hidden_bits: int) -> tuple[Scale, list[Neurons]]:
        stage, unit = scaled_inputs(self.normaliser, input_bits)
        distance = Distance(stage.apply(self.centres).T, self.metric.plain)
        top, ones = stage.top, np.ones(distance.nodes)
        if self.metric.name == "kernel":  # two curves with the radius between them: two layers
            rates = ones * self.metric.gamma * unit**2
            first = _radial(distance, top, rates, lambda t: -np.expm1(-t), 1, hidden_bits + 2)
            assert first.activation is not None
            rates = 2 / ((1 << min(16, hidden_bits + 2)) - 1) / self.radii**2
            each = Dense(ones[None].astype(np.int32), distance.nodes)
            return stage, [first, _radial(each, first.activation.top, rates, _bell, 1, hidden_bits)]
        if self.metric.name == "l2":
            rates = (unit / self.radii) ** 2
            return stage, [_radial(distance, top, rates, _bell, 1, hidden_bits)]
        return stage, [_radial(distance, top, unit / self.radii, _bell, 2, hidden_bits)]

    def layers(self, widths: dict[str, int]) -> tuple[Scale, list[Neurons], float]:
        stage, layers = self._spheres(widths["input_bits"], widths["hidden_bits"])
        return stage, layers, 1 / ((1 << widths["hidden_bits"]) - 1)


def scaled_inputs(normaliser: Normaliser, bits: int) -> tuple[Scale, float]:
    """The input stage, and about what one step of any of its inputs is worth."""
    stage, units = normaliser.fixed(bits, GAIN_BITS)
    return stage, float(units[units > 0].mean()) if units.any() else 1.0


def _bell(exponent: np.ndarray) -> np.ndarray:
    return np.exp(-exponent)


def _radial(
    connections: Connections,
    top: int,
    rates: np.ndarray,
    curve: Callable[[np.ndarray], np.ndarray],
    power: int,
    bits: int,
) -> Neurons:
    """Node j gives curve((rates[j] × sum) ** power), from 0 to 1, in `bits` bits.

    The table is drawn for whatever spacing a plain shift gives, so equal rates need no multiplier.
    """
    bits, equal = min(16, bits), not np.ptp(rates)
    step = rates.min() / (1 if equal else LEAST_MULTIPLIER)
    multipliers = np.rint(np.minimum(rates / step, MOST_MULTIPLIER)).astype(np.int64)
    flat = ((bits + 1) * math.log(2)) ** (1 / power) / step  # beyond it, within half a step
    reach = min(flat, float((connections.bounds(top)[1] * multipliers.astype(float)).max()))
    sums_bits = max(1, math.ceil(math.log2(reach + 1)))
    level_bits = min(bits + 2, sums_bits)
    shift = sums_bits - level_bits
    levels, fraction_bits = table_levels(level_bits)
    middles = (levels + 0.5) * 2.0**shift - 0.5
    table = np.rint(curve((middles * step) ** power) * ((1 << bits) - 1)).astype(np.int64)
    bias = np.zeros(len(rates), np.int64)
    shape = Lookup(table, fraction_bits)
    return Neurons(connections, bias, None if equal else multipliers, shift, shape)
