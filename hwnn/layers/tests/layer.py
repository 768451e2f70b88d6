"""Tests: thresholds on numbers, matches of categories, and sets of codes."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from hwnn.inputs.coder import Coder
from hwnn.layers.tests.bits import NEVER, Bits
from hwnn.layers.tests.code_sets import CodeSet
from hwnn.limits import MAX_CODE_BITS, MAX_FEATURES
from hwnn.network.layer import Layer, Values
from hwnn.validation import freeze_array, is_integer, read_only, require

TOP_CODE = (1 << MAX_CODE_BITS) - 1


class Test(NamedTuple):
    """One bit: the feature that it reads, and the threshold, category or set that passes."""

    feature: int
    passing: int | CodeSet
    categorical: bool


@dataclass(frozen=True, eq=False)
class Tests(Layer):
    """Bit i is code >= values[i] on the code of features[i], or code == values[i] on a category.

    A bit in `sets` is 1 at the codes of its set instead.
    """

    __test__ = False  # for pytest, which would go by the name

    features: np.ndarray  # [bits]
    values: np.ndarray  # [bits]
    categorical: tuple[int, ...] = ()  # the features that are categories
    sets: dict[int, CodeSet] = field(default_factory=dict)  # by bit

    @classmethod
    def of(
        cls, coder: Coder, features: Any, values: Any, sets: dict[int, CodeSet] | None = None
    ) -> "Tests":
        """Tests of a coder's codes."""
        return cls(features, values, tuple(sorted(coder.categories)), {} if sets is None else sets)

    def __post_init__(self) -> None:
        bits = len(freeze_array(self, "features", np.int64, (None,), 0, MAX_FEATURES - 1))
        require(bits, "it has no input bits")
        freeze_array(self, "values", np.int64, (bits,), 0, TOP_CODE)
        require(
            isinstance(self.sets, dict)
            and all(is_integer(bit, 0, bits - 1) for bit in self.sets)
            and all(isinstance(codes, CodeSet) for codes in self.sets.values()),
            "a set of codes does not fit its input bit",
        )

    def __len__(self) -> int:
        return len(self.features)

    def outputs(self, inputs: Values) -> Values:
        inputs.require_unsigned("tests")
        require(self.features.max() < len(inputs), "a test reads no feature")
        require(self.categorical == inputs.categorical, "its categories are not its inputs'")
        widths = inputs.widths[self.features]
        require((self.values < 1 << widths).all(), "a threshold is wider than its feature")
        require(
            all(codes.shift < widths[bit] for bit, codes in self.sets.items()),
            "a set of codes does not fit its input bit",
        )
        return Values.alike(len(self), 1)

    def each(self) -> Iterator[Test]:
        categorical = set(self.categorical)
        pairs = zip(self.features.tolist(), self.values.tolist(), strict=True)
        for bit, (feature, value) in enumerate(pairs):
            yield Test(feature, self.sets.get(bit, value), feature in categorical)

    def lowest_read_bits(self, inputs: Values, wanted: np.ndarray) -> np.ndarray:
        lowest = inputs.widths
        # A threshold's low zeros need no logic, and a threshold of 0 none at all.
        places = np.where(self.values, np.frexp(self.values & -self.values)[1] - 1, MAX_CODE_BITS)
        places[np.isin(self.features, self.categorical)] = 0
        places[list(self.sets)] = [codes.shift for codes in self.sets.values()]
        np.minimum.at(lowest, self.features[wanted], places[wanted])
        return lowest

    def row_cells(self) -> int:
        return len(self.sets) // 8

    @cached_property
    def _ranges(self) -> np.ndarray:
        """A number's range runs to the top of any type, so a code reads the same unclipped.

        Each set has a column of its own. Those come first, and the codes after them.
        """
        high = np.where(np.isin(self.features, self.categorical), self.values, TOP_CODE)
        ranges = np.stack([self.features + len(self.sets), self.values, high], axis=1)
        for column, bit in enumerate(self.sets):
            ranges[bit] = column, 1, 1
        return read_only(np.concatenate([ranges, [NEVER]], dtype=np.int32))

    def apply(self, values: Any) -> Bits:
        codes = np.asarray(values)
        codes = codes if codes.dtype in (np.uint8, np.uint16) else codes.astype(np.uint16)
        members = [own.holds(codes[:, self.features[bit]]) for bit, own in self.sets.items()]
        return Bits(
            read_only(np.column_stack([*members, codes]) if members else codes), self._ranges
        )

    def describe(self) -> dict[str, Any]:
        return {"encoded_bits": len(self)}


RECORDS = {"tests": Tests, "code_set": CodeSet}
