"""The front end in C. Its numbers fit in 32 bits, as the layer has checked."""

from hwnn.layers.frames.layer import FRACTION_BITS, MANTISSA_BITS, TERMS, Frames
from hwnn.network.layer import Values
from hwnn.network.routine import Routine


def routine(layer: Frames, inputs: Values) -> Routine:
    tables = {"sign": layer.signs, "shift": layer.shifts, "damping": layer.damping}
    values = {"terms": TERMS, "fraction_bits": FRACTION_BITS, "mantissa_bits": MANTISSA_BITS}
    return Routine(tables if layer.bands else {}, 300 if layer.bands else 70, values)
