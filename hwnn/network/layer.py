"""What every layer of a network offers, and the type of what one layer hands the next.

A kind of layer is a folder of `hwnn.layers`, with these modules:

layer
    The frozen record, which validates and evaluates itself, and the `RECORDS` that files may hold.
lowering
    `lower(builder, layer, words, ways)` makes its logic. `can_lower(layer)` may exclude some.
specification
    `specify(algebra, layer, words)` says what that logic must equal, without the netlist's code.
vectors
    `aimed(network, index, random, most)` gives inputs that make its faults show. A layer with
    stored entries also has `wanted(layer)` and `entries(layer, values)`, for the covering search.
c_model
    `routine(layer, inputs)` gives the tables and types for its C function, `layer.h.jinja`.

A layer that cannot be one-clock logic has no `lowering` and no `specification`.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from importlib import import_module
from importlib.util import find_spec
from typing import Any, ClassVar

import numpy as np

from hwnn.limits import MAX_ACTIVATION_BITS
from hwnn.network.heads import Fields
from hwnn.validation import require


@dataclass(frozen=True, eq=False)
class Values:
    """The type of a layer's inputs or outputs: so many integers for each sample.

    Value i runs from 0 to tops[i], or from -1 - tops[i] if they are `signed`. A bit has the top 1.
    """

    tops: np.ndarray
    signed: bool = False
    categorical: tuple[int, ...] = ()  # the values that are indices of categories
    shape: tuple[int, ...] = ()  # of a window or an image

    @classmethod
    def alike(cls, count: int, top: int, signed: bool = False) -> "Values":
        return cls(np.full(count, top, np.int64), signed)

    def __len__(self) -> int:
        return len(self.tops)

    @property
    def top(self) -> int:
        return int(self.tops.max())

    @property
    def widths(self) -> np.ndarray:
        """The bits of each unsigned value."""
        return np.maximum(1, np.frexp(self.tops)[1]).astype(np.int64)

    @property
    def fields(self) -> Fields:
        """All the values at the width of the widest."""
        return Fields(len(self), max(1, self.top.bit_length() + self.signed), self.signed)

    def require_unsigned(self, reader: str, bits: int = MAX_ACTIVATION_BITS) -> None:
        what = "single bits" if bits == 1 else f"unsigned numbers of at most {bits} bits"
        require(not self.signed and self.top < 1 << bits, f"{reader} read only {what}")


class Layer(ABC):
    """One step of a network: a frozen record of integers, and the function that they define."""

    threaded: ClassVar[bool] = True  # False where a library spreads the work over the cores itself

    @abstractmethod
    def outputs(self, inputs: Values) -> Values:
        """The type of what it gives. It refuses inputs that it cannot read."""

    @abstractmethod
    def apply(self, values: Any) -> Any:
        """The golden model, from [rows, inputs] to [rows, outputs].

        Either may be an object that `np.asarray` turns into that array.
        """

    def apply_last(self, values: Any) -> tuple[np.ndarray, np.ndarray | int]:
        """The levels for a head, and how often bleaching raised its threshold to reach them."""
        return np.asarray(self.apply(values)), 0

    @abstractmethod
    def describe(self) -> dict[str, Any]:
        """Its shape as plain values. Lists of the same name are joined along the chain."""

    @abstractmethod
    def row_cells(self) -> int:
        """About how many 8-byte cells `apply` takes for each row."""

    @property
    def steps(self) -> int:
        """How many equal parts of a sample its circuit takes, one after the other."""
        return 1

    @property
    def breaks_ties(self) -> bool:
        """Whether it changes its levels while the highest are tied, as only a last layer may."""
        return False

    def lowest_read_bits(self, inputs: Values, wanted: np.ndarray) -> np.ndarray:
        """For each input, the lowest bit that can change one of the `wanted` outputs.

        An input that none of them reads has its width.
        """
        return np.zeros(len(inputs), np.int64)

    def module(self, name: str) -> Any:
        """The module of that name in this layer's folder, or None."""
        path = f"{type(self).__module__.rpartition('.')[0]}.{name}"
        return import_module(path) if find_spec(path) else None
