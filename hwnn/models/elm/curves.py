"""Activation functions, and the tables that stand for them in a layer."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from hwnn.layers.neurons.activations import Activation, Clip, Lookup
from hwnn.layers.neurons.connections import Connections
from hwnn.layers.neurons.layer import Neurons

DIRECT_INDEX_BITS = 10  # a table with more levels interpolates
INFINITE = math.inf


class Curve(NamedTuple):
    """An activation function, with the range of levels over which it changes."""

    function: Callable[[np.ndarray], np.ndarray]
    # Outside this range, for a given number of output bits, it is flat to within half a step.
    live: Callable[[int], tuple[float, float]]


def _tail(bits: int) -> float:
    return (bits + 1) * math.log(2)


CURVES = {
    "sigmoid": Curve(expit, lambda bits: (-_tail(bits), _tail(bits))),
    "tanh": Curve(np.tanh, lambda bits: (-_tail(bits) / 2, _tail(bits) / 2)),
    "relu": Curve(lambda z: np.maximum(z, 0), lambda bits: (0, INFINITE)),
    "softplus": Curve(lambda z: np.logaddexp(z, 0), lambda bits: (-_tail(bits), INFINITE)),
    "sine": Curve(np.sin, lambda bits: (0, 2 * math.pi)),
    "sign": Curve(lambda z: np.where(z > 0, 1.0, -1.0), lambda bits: (0, 0)),
}


class FixedLayer(NamedTuple):
    """A layer whose output h stands for h × unit + zero."""

    layer: Neurons
    unit: float
    zero: float


def table_levels(level_bits: int) -> tuple[np.ndarray, int]:
    """The levels at which a `Lookup` holds values, and the fraction bits between them."""
    fraction_bits = 0 if level_bits <= DIRECT_INDEX_BITS else level_bits // 2 - 1
    return np.arange(0, (1 << level_bits) + bool(fraction_bits), 1 << fraction_bits), fraction_bits


def fixed_layer(
    connections: Connections,
    step: float,
    offset: np.ndarray,
    activation: str,
    bits: int,
    sample: np.ndarray,
) -> FixedLayer:
    """The layer for activation(step × sum + offset[node]), with outputs of at most `bits` bits.

    `sample` holds inputs of the layer; they set where an unbounded curve saturates. Tables are
    drawn for whatever spacing a plain shift gives, so only the sine needs a multiplier.
    """

    def layer(origin: float, shift: int, shape: Activation, multiplier: int = 1) -> Neurons:
        bias = np.rint((offset - origin) / step).clip(-(2.0**59), 2.0**59).astype(np.int64)
        multipliers = None if multiplier == 1 else np.full(len(bias), multiplier)
        return Neurons(connections, bias, multipliers, shift, shape)

    if activation == "sign":
        return FixedLayer(layer(-step / 2, 0, Clip(1)), 2.0, -1.0)
    curve = CURVES[activation]
    low, high = curve.live(bits)
    if high == INFINITE:
        seen = connections.sums(sample) * step + offset
        # Narrow outputs do better to clip the rare large values than to coarsen all the others.
        high = max(float(np.quantile(seen, 1 - 4.0**-bits)) * (0.75 + bits / 16), step)

    if activation == "relu":
        shift = max(0, math.ceil(math.log2(high / step / (1 << bits))))
        needed = int(np.clip(math.ceil(math.log2(high / step + 1)), 1, bits))
        origin = -step * ((1 << shift) - 1) / 2  # so that the shift rounds to nearest
        return FixedLayer(layer(origin, shift, Clip(needed)), step * (1 << shift), 0.0)

    level_bits, multiplier = bits + 2, 1
    if activation == "sine":  # a period must be exactly the table
        ratio = step * (1 << level_bits) / (high - low)
        shift = max(0, level_bits + 2 - math.ceil(math.log2(ratio)))
        multiplier, spacing = round(ratio * 2**shift), (high - low) / (1 << level_bits)
        first = low + spacing / 2
    else:
        sums_bits = max(1, math.ceil(math.log2((high - low) / step)))
        level_bits = min(level_bits, sums_bits)
        shift = sums_bits - level_bits
        spacing = step * (1 << shift)
        low -= (spacing * (1 << level_bits) - (high - low)) / 2
        first = low + (spacing - step) / 2  # the middle of the sums that give level 0
    levels, fraction_bits = table_levels(level_bits)
    values = curve.function(first + spacing * levels)
    zero, unit = float(values.min()), float(np.ptp(values) or 1) / ((1 << bits) - 1)
    table = np.rint((values - zero) / unit).astype(np.int64)
    shape = Lookup(table, fraction_bits, wrap=activation == "sine")
    return FixedLayer(layer(low, shift, shape, multiplier), unit, zero)
