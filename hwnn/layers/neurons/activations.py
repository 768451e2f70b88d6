"""Activations, from a node's signed level to an unsigned output.

A signed function (tanh, sine, sign) is stored with an offset, which the next layer's bias undoes.
"""

from dataclasses import dataclass

import numpy as np

from hwnn.limits import MAX_ACTIVATION_BITS
from hwnn.validation import freeze_array, is_integer, read_only, require

MAX_TABLE_INDEX_BITS = 16


@dataclass(frozen=True)
class Clip:
    """clip(level, 0, 2**bits - 1): a clipped ReLU, and with one bit the sign. It needs no table."""

    bits: int

    def __post_init__(self) -> None:
        require(
            is_integer(self.bits, 1, MAX_ACTIVATION_BITS),
            f"activations must have 1 to {MAX_ACTIVATION_BITS} bits",
        )

    @property
    def top(self) -> int:
        return (1 << int(self.bits)) - 1

    @property
    def level_bits(self) -> int:
        """The levels that it tells apart are 0 to 2**level_bits - 1."""
        return int(self.bits)

    def apply(self, levels: np.ndarray) -> np.ndarray:
        return np.clip(levels, 0, self.top).astype(np.min_scalar_type(self.top))

    @property
    def table(self) -> tuple[bool, np.ndarray, int]:
        """`wrap`, `values` and `fraction_bits` for the compiled kernel; no values is a clip."""
        return False, read_only(np.zeros(0, np.int64)), 0

    def describe(self) -> str:
        return f"{self.bits}-bit clip"


@dataclass(frozen=True, eq=False)
class Lookup:
    """A table over the levels 0 to 2**level_bits - 1. Others saturate at its ends, or `wrap`.

    Without `fraction_bits` it has 2**n values and gives values[level]. With them it has 2**n + 1
    and interpolates: for i, f = divmod(level, 2**fraction_bits) it gives
    values[i] + ((values[i + 1] - values[i]) * f >> fraction_bits).
    """

    values: np.ndarray
    fraction_bits: int = 0
    wrap: bool = False

    def __post_init__(self) -> None:
        freeze_array(self, "values", np.int64, (None,), 0, (1 << MAX_ACTIVATION_BITS) - 1)
        require(is_integer(self.fraction_bits, 0, 16), "a table takes 0 to 16 fraction bits")
        require(isinstance(self.wrap, bool | np.bool_), "wrap is not a Boolean")
        require(
            self.entries in [2 << bits for bits in range(MAX_TABLE_INDEX_BITS)],
            f"a table needs 2**n values (n from 1 to {MAX_TABLE_INDEX_BITS}), and one more to "
            "interpolate",
        )

    @property
    def entries(self) -> int:
        return len(self.values) - bool(self.fraction_bits)

    @property
    def top(self) -> int:
        return max(1, int(self.values.max()))

    @property
    def bits(self) -> int:
        return self.top.bit_length()

    @property
    def level_bits(self) -> int:
        return self.entries.bit_length() - 1 + int(self.fraction_bits)

    def apply(self, levels: np.ndarray) -> np.ndarray:
        last, fraction_bits = (1 << self.level_bits) - 1, int(self.fraction_bits)
        levels = levels & last if self.wrap else np.clip(levels, 0, last)
        output_type = np.min_scalar_type(self.top)
        if not fraction_bits:
            return self.values.astype(output_type)[levels]
        index, fraction = levels >> fraction_bits, levels & ((1 << fraction_bits) - 1)
        rise = np.diff(self.values)[index] * fraction >> fraction_bits
        return (self.values[index] + rise).astype(output_type)

    @property
    def table(self) -> tuple[bool, np.ndarray, int]:
        return bool(self.wrap), self.values, int(self.fraction_bits)

    def describe(self) -> str:
        return f"{self.bits}-bit table"


Activation = Clip | Lookup
