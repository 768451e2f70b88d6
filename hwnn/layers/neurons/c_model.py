"""Neurons in C, in 32 bits wherever the worst case allows it."""

from typing import Any

import numpy as np

from hwnn.layers.neurons.activations import Lookup
from hwnn.layers.neurons.connections import Dense, Taps
from hwnn.layers.neurons.layer import Neurons
from hwnn.network.layer import Values
from hwnn.network.routine import Routine


def routine(layer: Neurons, inputs: Values) -> Routine:
    connections, activation = layer.connections, layer.activation
    tables: dict[str, Any] = {"bias": layer.bias}
    if isinstance(connections, Dense):
        kind, tables["weight"] = "dense", connections.weights.T
    elif isinstance(connections, Taps):
        kind, tables["position"], tables["sign"] = "taps", connections.positions, connections.signs
        tables["rotation"] = connections.rotations
    else:
        kind, tables["centre"] = connections.metric, connections.centres.T
    if layer.multiplier is not None:
        tables["multiplier"] = layer.multiplier
    if isinstance(activation, Lookup):
        tables["activation"] = activation.values
    # The bounds of a sum hold for each part of it too.
    sums = np.abs(np.stack(connections.bounds(inputs.top))).max(axis=0) + np.abs(layer.bias)
    factors = 1 if layer.multiplier is None else np.maximum(np.abs(layer.multiplier), 1)
    level_bits = max(layer.shift, activation.level_bits if activation else 0)
    wide = bool((sums.astype(float) * factors).max() >= 2**31 or level_bits > 30)
    weight = int(np.abs(tables.get("weight", 1)).max())
    values = {
        "wide_products": inputs.top * weight >= 2**31 and wide,
        "kind": kind,
        "sum_type": "int64_t" if sums.max() >> 31 else "int32_t",
        "wide": wide,
        "has_table": isinstance(activation, Lookup),
    }
    return Routine(tables, 170 if wide else 100, values)
