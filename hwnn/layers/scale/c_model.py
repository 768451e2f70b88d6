"""Gains, offsets and one-hot decoding in C."""

import numpy as np

from hwnn.layers.scale.layer import NUMERIC, Scale
from hwnn.network.layer import Values
from hwnn.network.routine import Routine


def routine(layer: Scale, inputs: Values) -> Routine:
    largest = (inputs.tops[layer.features] * layer.gain + np.abs(layer.offset)).max()
    wide = bool(largest >> 31 or layer.shift.max() > 30)
    tables = {
        "feature": layer.features,
        "category": layer.categories - NUMERIC,
        "gain": layer.gain,
        "offset": layer.offset,
        "shift": layer.shift,
    }
    return Routine(tables, 160 if wide else 60, {"wide": wide})
