"""Hidden LUTs in C."""

import numpy as np

from hwnn.layers.tables.layer import Tables
from hwnn.layers.tests.bits import UNUSED
from hwnn.network.layer import Values
from hwnn.network.routine import Routine, smallest_type


def addressing(wiring: np.ndarray, inputs: Values) -> Routine:
    """For address.h.jinja. The highest bit comes first, and an unused one is past the end."""
    unused, size = wiring == UNUSED, wiring.shape[1]
    kind = smallest_type(0, (1 << size) - 1, 4)
    values = {"size": size, "has_unused": unused.any(), "address_type": f"{kind}_t"}
    return Routine({"wire": np.where(unused, len(inputs), wiring)[:, ::-1]}, 70, values)


def routine(layer: Tables, inputs: Values) -> Routine:
    wired = addressing(layer.wiring, inputs)
    return Routine(wired.tables | {"entry": layer.entries}, wired.code_bytes + 40, wired.values)
