"""What a layer hands to its C template: tables of constants, and the types to work in."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from hwnn.network.layer import Values


@dataclass(frozen=True)
class Routine:
    """One layer in C. Its template reads item i of the table `name` by calling `name(i)`."""

    tables: dict[str, Any]  # arrays of integers, which are flattened
    code_bytes: int  # roughly, on a Cortex-M0
    values: dict[str, Any] = field(default_factory=dict)  # anything else that the template needs
    scratch_bytes: int = 0  # of its own arrays on the stack


def smallest_type(low: int, high: int, least_bytes: int = 1) -> np.dtype:
    """The narrowest of C's exact integer types that holds `low` to `high`."""
    kind = np.min_scalar_type(min(int(low), ~int(high)) if low < 0 else int(high))
    return np.dtype(f"{kind.kind}{max(kind.itemsize, least_bytes)}")


def value_type(values: Values) -> np.dtype:
    """The type of the array in which one layer hands these to the next."""
    return smallest_type(~values.top if values.signed else 0, values.top)
