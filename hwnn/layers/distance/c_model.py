"""A distance in C."""

import numpy as np

from hwnn.layers.distance.layer import Distance
from hwnn.network.layer import Values
from hwnn.network.routine import Routine


def routine(layer: Distance, inputs: Values) -> Routine:
    rows, features = np.nonzero(layer.weights)
    tables = {
        "first": rows.searchsorted(np.arange(len(layer.weights) + 1)),
        "feature": features,
        "weight": layer.weights[rows, features],
        "bias": layer.biases,
        "entry": layer.entries,
    }
    return Routine(tables, 260, {"wide": True}, 4 * layer.features)
