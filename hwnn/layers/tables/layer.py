"""Tables: hidden LUTs, each a truth table of a few bits, which any later table may read."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from hwnn.layers.tests.bits import UNUSED, Bits, wired_bits
from hwnn.limits import MAX_LUT_INPUTS, MAX_TUPLE_INPUTS
from hwnn.network.layer import Layer, Values
from hwnn.validation import freeze_array, require


@dataclass(frozen=True, eq=False)
class Tables(Layer):
    """Output i is entries[i, a], where the inputs that wiring[i] names spell the address a.

    A table that only passes one bit on costs nothing, and lets a later layer read past this one.
    """

    wiring: np.ndarray  # [tables, address bits] input bits or UNUSED, the lowest address bit first
    entries: np.ndarray  # [tables, 2 ** address bits] of 0 or 1

    def __post_init__(self) -> None:
        count, size = freeze_array(self, "wiring", np.int64, (None, None), UNUSED, 1 << 62).shape
        require(
            size <= MAX_LUT_INPUTS and 1 <= count * size <= MAX_TUPLE_INPUTS,
            f"tables must have 1 to {MAX_LUT_INPUTS} inputs, {MAX_TUPLE_INPUTS:,} at most in all",
        )
        freeze_array(self, "entries", np.uint8, (count, 1 << size), 0, 1)

    def outputs(self, inputs: Values) -> Values:
        inputs.require_unsigned("tables", 1)
        require(self.wiring.max() < len(inputs), f"wiring must lie below {len(inputs)}")
        return Values.alike(len(self.wiring), 1)

    def lowest_read_bits(self, inputs: Values, wanted: np.ndarray) -> np.ndarray:
        return wired_bits(self.wiring[wanted], len(inputs))

    def row_cells(self) -> int:
        return len(self.wiring)

    def places(self, values: Any) -> np.ndarray:
        """[tables, rows]: which of the flattened entries each row reads."""
        places = Bits.of(values).addresses(self.wiring).view(np.int64)
        places += np.arange(0, self.entries.size, self.entries.shape[1])[:, None]
        return places

    def apply(self, values: Any) -> np.ndarray:
        return np.ascontiguousarray(self.entries.ravel().take(self.places(values)).T)

    def describe(self) -> dict[str, Any]:
        wired = (self.wiring != UNUSED).sum(axis=1)
        return {"hidden_tables": [int(np.count_nonzero(wired > 1))]}


RECORDS = {"tables": Tables}
