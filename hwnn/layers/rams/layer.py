"""RAMs: tuples of bits address tables of counters, and the counters that are high enough vote."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from hwnn.layers.rams.counters import (
    BloomTables,
    Counters,
    DenseTables,
    SparseTables,
)
from hwnn.layers.rams.kernels import bleach
from hwnn.layers.tests.bits import UNUSED, Bits, wired_bits
from hwnn.limits import MAX_COUNTER_BITS, MAX_NODES, MAX_TUPLE_INPUTS, MAX_TUPLE_SIZE
from hwnn.network.layer import Layer, Values
from hwnn.validation import freeze_array, is_integer, read_only, require

MAX_WORTH = 1 << 16


@dataclass(frozen=True)
class Bleaching:
    """A class scores the number of its counters that reach the threshold.

    When `dynamic`, the threshold rises by one while the top score is tied and above `stop_score`.
    A raise that leaves every score at 0 ends the loop (and counts as a raise); the round before
    it stands, unless `empty_round_stands`. The lowest class index wins what is still tied.
    """

    threshold: int = 1
    dynamic: bool = True
    stop_score: int = 0
    empty_round_stands: bool = False

    def __post_init__(self) -> None:
        require(is_integer(self.threshold, 1, 1 << MAX_COUNTER_BITS), "bleaching starts below 1")
        require(is_integer(self.stop_score, 0, MAX_TUPLE_INPUTS), "stop_score is not a score")
        for flag in (self.dynamic, self.empty_round_stands):
            require(isinstance(flag, bool | np.bool_), "a bleaching flag is not a Boolean")


@dataclass(frozen=True, eq=False)
class Rams(Layer):
    """WiSARD discriminators: each sum counts the RAMs that recognise a sample.

    The mapping gathers input bits into tuples, each tuple addresses one table of counters, and the
    bleaching rule says which of the counters that were read vote.
    """

    sums: int
    mapping: np.ndarray  # [tables, tuple size] input bits or UNUSED, the lowest address bit first
    owners: np.ndarray | None  # [tables] each table's sum; None when all the sums share them
    tables: Counters
    counter_bits: int
    bleaching: Bleaching
    worths: tuple[int, ...] = ()  # of each table's vote, or 1
    biases: tuple[int, ...] = ()  # where each sum starts, or 0

    @classmethod
    def of_luts(
        cls, sums: int, mapping: np.ndarray, owners: np.ndarray, entries: np.ndarray, **votes: Any
    ) -> "Rams":
        """RAMs that hold just their votes, as `entries` [tables, addresses] of 0 or 1."""
        tables = DenseTables(entries.astype(np.uint8)[:, :, None])
        return cls(sums, mapping, owners, tables, 1, Bleaching(dynamic=False), **votes)

    def __post_init__(self) -> None:
        require(is_integer(self.sums, 1, MAX_NODES), f"RAMs vote into 1 to {MAX_NODES:,} sums")
        freeze_array(self, "mapping", np.int64, (None, None), UNUSED, 1 << 62)
        require(
            self.tuple_size <= MAX_TUPLE_SIZE and 1 <= self.mapping.size <= MAX_TUPLE_INPUTS,
            f"tuples must have 1 to {MAX_TUPLE_SIZE} inputs, {MAX_TUPLE_INPUTS:,} at most in all",
        )
        if self.owners is not None:
            freeze_array(self, "owners", np.int64, (len(self.mapping),), 0, self.sums - 1)
        self._check_tables()
        self._check_votes()

    def _check_tables(self) -> None:
        require(isinstance(self.bleaching, Bleaching), "it has no bleaching rule")
        require(
            is_integer(self.counter_bits, 1, MAX_COUNTER_BITS),
            f"counters must have 1 to {MAX_COUNTER_BITS} bits",
        )
        tables = self.tables
        require(
            isinstance(tables, Counters) and len(tables) == len(self.mapping),
            "it needs one table for each tuple",
        )
        require(tables.holds_tuples_of(self.tuple_size), "the tables do not match the tuple size")
        columns = self.sums if self.owners is None else 1
        require(tables.counters.shape[-1] == columns, f"the tables must have {columns} columns")
        require(
            int(tables.counters.max(initial=0)) < 1 << int(self.counter_bits),
            f"a counter is wider than {self.counter_bits} bits",
        )

    def _check_votes(self) -> None:
        for name, count, low, high in (
            ("worths", len(self.mapping), 1, MAX_WORTH),
            ("biases", self.sums, 0, MAX_WORTH * MAX_TUPLE_INPUTS),
        ):
            values = getattr(self, name)
            require(
                isinstance(values, tuple)
                and len(values) in (0, count)
                and all(is_integer(value, low, high) for value in values),
                f"{name} must be empty, or {count} integers from {low} to {high:,}",
            )
        plain = not (self.worths or self.biases)
        require(plain or not self.bleaching.dynamic, "only plain votes can be bleached")

    def outputs(self, inputs: Values) -> Values:
        inputs.require_unsigned("RAMs", 1)
        require(self.mapping.max() < len(inputs), f"mapping must lie below {len(inputs)}")
        return Values(self.top_sums)

    @cached_property
    def top_sums(self) -> np.ndarray:
        votes = (
            np.full(self.sums, self.vote_worths.sum())
            if self.owners is None
            else np.bincount(self.owners, self.vote_worths, self.sums).astype(np.int64)
        )
        return read_only(votes + (self.biases or 0))

    @property
    def sum_bits(self) -> int:
        return Values(self.top_sums).fields.width

    @property
    def breaks_ties(self) -> bool:
        return bool(self.bleaching.dynamic)

    @property
    def tuple_size(self) -> int:
        return self.mapping.shape[1]

    @property
    def rams_per_class(self) -> np.ndarray:
        if self.owners is None:
            return np.full(self.sums, len(self.mapping))
        return np.bincount(self.owners, minlength=self.sums)

    @cached_property
    def vote_worths(self) -> np.ndarray:
        """[tables]: what each table adds to a sum when it votes."""
        return read_only(np.array(self.worths or [1] * len(self.mapping)), np.int64)

    @cached_property
    def first_sums(self) -> np.ndarray:
        """[tables]: the sum that each table's first column votes into."""
        shared = self.owners is None
        return read_only(np.zeros(len(self.mapping), np.int64) if shared else np.array(self.owners))

    def lowest_read_bits(self, inputs: Values, wanted: np.ndarray) -> np.ndarray:
        return wired_bits(self.mapping, len(inputs))

    def row_cells(self) -> int:
        return self.tables.read_cells

    def addresses(self, values: Any) -> np.ndarray:
        """The address [tables, rows] that each row reads in each table."""
        return Bits.of(values).addresses(self.mapping)

    def apply(self, values: Any) -> np.ndarray:
        return self.apply_last(values)[0]

    def apply_last(self, values: Any) -> tuple[np.ndarray, np.ndarray]:
        return self.bleached(*self.tables.read(self.addresses(values)), self.bleaching)

    def bleached(
        self, counters: np.ndarray, places: np.ndarray, rule: Bleaching
    ) -> tuple[np.ndarray, np.ndarray]:
        """The sums and raises, from the rows of `counters` that `places` [tables, rows] name."""
        rows = places.shape[1]
        sums = np.full((rows, self.sums), self.biases or 0, np.int64)
        raises = np.zeros(rows, np.int64)
        bleach(
            read_only(counters.reshape(-1, counters.shape[-1])),
            places,
            self.first_sums,
            self.vote_worths,
            int(rule.threshold),
            bool(rule.dynamic),
            int(rule.stop_score),
            bool(rule.empty_round_stands),
            sums,
            raises,
        )
        return sums, raises

    def describe(self) -> dict[str, Any]:
        return {
            "network": "ram",
            "mapping": "shared" if self.owners is None else "per_class",
            "tuple_size": self.tuple_size,
            "rams_per_class": int(self.rams_per_class.max()),
            "tables": len(self.mapping),
            **self.tables.describe(),
            "counter_bits": int(self.counter_bits),
            "bleaching": "dynamic" if self.bleaching.dynamic else "fixed",
            "threshold": int(self.bleaching.threshold),
        }


RECORDS = {
    "rams": Rams,
    "bleaching": Bleaching,
    "dense_tables": DenseTables,
    "sparse_tables": SparseTables,
    "bloom_tables": BloomTables,
}
