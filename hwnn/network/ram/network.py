"""The RAM network: thresholds, tuples of the resulting bits, tables of counters, bleaching."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from math import isfinite
from typing import Any

import numpy as np

from hwnn.kernels.chunks import on_all_cores, row_chunks
from hwnn.limits import MAX_CODE_BITS, MAX_COUNTER_BITS, MAX_TUPLE_INPUTS, MAX_TUPLE_SIZE
from hwnn.network.base import Answers, Network
from hwnn.network.heads import Argmax, Fields, Head, Outputs
from hwnn.network.ram.code_sets import CodeSet
from hwnn.network.ram.tables import Tables, counter_type
from hwnn.validation import LATER_FIELD, freeze_array, is_integer, read_only, require

UNUSED = -1  # a tuple position that always reads 0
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
class RamNetwork(Network):
    """A weightless network, in which each class scores the tables that recognise a sample.

    Input bit i is code >= bit_values[i], or code == bit_values[i] on a categorical feature. The
    mapping gathers these bits into tuples, each tuple addresses one table of counters, and the
    bleaching rule turns the counters that were read into scores. With no classes the sums of the
    votes are the outputs, each worth sum * output_scale + output_offset.
    """

    bit_features: np.ndarray  # [bits]
    bit_values: np.ndarray  # [bits]
    mapping: np.ndarray  # [tables, tuple size] input bits or UNUSED, the lowest address bit first
    owners: np.ndarray | None  # [tables] each table's class; None when all classes share them
    tables: Tables
    counter_bits: int
    bleaching: Bleaching
    # By input bit: the codes at which it is 1, in place of its value.
    bit_sets: dict[int, CodeSet] = field(default_factory=dict, metadata=LATER_FIELD)
    worths: tuple[int, ...] = field(default=(), metadata=LATER_FIELD)  # of each table's vote, or 1
    biases: tuple[int, ...] = field(default=(), metadata=LATER_FIELD)  # where each sum starts, or 0
    output_scale: tuple[float, ...] = field(default=(), metadata=LATER_FIELD)
    output_offset: tuple[float, ...] = field(default=(), metadata=LATER_FIELD)

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check_units()
        self._check_wiring()
        self._check_tables()
        self._check_votes()

    def _check_units(self) -> None:
        units = self.output_scale, self.output_offset
        require(
            all(isinstance(part, tuple) and len(part) == len(units[0]) for part in units)
            and all(isinstance(unit, float) and isfinite(unit) for part in units for unit in part),
            "each output needs a finite scale and offset",
        )
        require(self.classes or self.output_scale, "it has no classes")
        require(not (self.classes and self.output_scale), "it has both classes and outputs")

    def _check_wiring(self) -> None:
        last_feature = len(self.coder.widths) - 1
        bits = len(freeze_array(self, "bit_features", np.int64, (None,), 0, last_feature))
        require(bits, "it has no input bits")
        freeze_array(self, "bit_values", np.int64, (bits,), 0, (1 << MAX_CODE_BITS) - 1)
        require(
            (self.bit_values <= self.coder.top_codes[self.bit_features]).all(),
            "a threshold is wider than its feature",
        )
        freeze_array(self, "mapping", np.int64, (None, None), UNUSED, bits - 1)
        require(
            self.tuple_size <= MAX_TUPLE_SIZE and 1 <= self.mapping.size <= MAX_TUPLE_INPUTS,
            f"tuples must have 1 to {MAX_TUPLE_SIZE} inputs, {MAX_TUPLE_INPUTS:,} at most in all",
        )
        if self.owners is not None:
            freeze_array(self, "owners", np.int64, (len(self.mapping),), 0, self.sums - 1)
        require(
            isinstance(self.bit_sets, dict)
            and all(
                is_integer(bit, 0, bits - 1)
                and isinstance(codes, CodeSet)
                and codes.shift < self.coder.widths[self.bit_features[bit]]
                for bit, codes in self.bit_sets.items()
            ),
            "a set of codes does not fit its input bit",
        )

    def _check_tables(self) -> None:
        require(isinstance(self.bleaching, Bleaching), "it has no bleaching rule")
        require(
            is_integer(self.counter_bits, 1, MAX_COUNTER_BITS),
            f"counters must have 1 to {MAX_COUNTER_BITS} bits",
        )
        tables = self.tables
        require(
            isinstance(tables, Tables) and len(tables) == len(self.mapping),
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
        require(self.counts_votes or not self.bleaching.dynamic, "only plain votes can be bleached")

    @property
    def sums(self) -> int:
        """How many sums the tables vote into: one for each class, or for each output."""
        return len(self.classes or self.output_scale)

    @property
    def counts_votes(self) -> bool:
        """Whether the answer is simply the class with the most votes."""
        return not (self.worths or self.biases or self.output_scale)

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
    def readout(self) -> Head:
        tops = np.array(self.biases or [0]) + (
            self.vote_worths.sum()
            if self.owners is None
            else np.bincount(self.owners, self.vote_worths, self.sums)
        )
        levels = Fields(self.sums, max(1, int(tops.max()).bit_length()))
        return (Argmax if self.classes else Outputs)(levels, len(self.classes))

    def lowest_read_bits(self) -> list[int]:
        lowest = self.coder.widths.tolist()
        for bit in set(self.mapping.ravel().tolist()) - {UNUSED}:
            feature, value = int(self.bit_features[bit]), int(self.bit_values[bit])
            if bit in self.bit_sets:
                lowest[feature] = min(lowest[feature], self.bit_sets[bit].shift)
            elif feature in self.coder.categories:
                lowest[feature] = 0
            elif value:
                lowest[feature] = min(lowest[feature], (value & -value).bit_length() - 1)
        return lowest

    @cached_property
    def taps(self) -> np.ndarray:
        """[tables, tuple size, 3]: each address bit is 1 where low <= codes[feature] <= high.

        A number's `high` is the top of its type, so a code that was not clipped reads the same.
        Each of `bit_sets` reads a column of its own, which follows the features.
        """
        categorical = self.coder.categorical[self.bit_features]
        high = np.where(categorical, self.bit_values, np.iinfo(self.coder.code_type).max)
        bits = np.stack([self.bit_features, self.bit_values, high], axis=1)
        for column, bit in enumerate(self.bit_sets, len(self.coder.widths)):
            bits[bit] = column, 1, 1
        never = [[0, 1, 0]]  # last, which is where UNUSED points
        return read_only(np.concatenate([bits, never], dtype=np.int32)[self.mapping])

    @cached_property
    def _first_classes(self) -> np.ndarray:
        """The class of each table's first column."""
        shared = self.owners is None
        return read_only(np.zeros(len(self.mapping), np.int64) if shared else np.array(self.owners))

    def addresses(self, codes: np.ndarray) -> np.ndarray:
        """The address [tables, rows] that each row reads in each table."""
        from hwnn.network.ram.kernels import tap_addresses

        return tap_addresses(self._tapped(self.coder.checked(codes)), self.taps)

    def _tapped(self, codes: np.ndarray) -> np.ndarray:
        """The columns that `taps` read."""
        members = [s.holds(codes[:, self.bit_features[bit]]) for bit, s in self.bit_sets.items()]
        return read_only(np.column_stack([codes, *members])) if members else codes

    def _evaluate(self, codes: np.ndarray) -> Answers:
        from hwnn.network.ram.kernels import tap_addresses

        answers = self.blank_answers(len(codes))

        def answer(rows: slice) -> None:
            counters, places = self.tables.read(tap_addresses(self._tapped(codes[rows]), self.taps))
            self.score(counters, places, self.bleaching, Answers(*(part[rows] for part in answers)))

        on_all_cores(answer, row_chunks(len(codes), self.tables.read_cells))
        if self.classes:
            return answers
        return answers._replace(outputs=answers.scores, scores=answers.scores[:, :0])

    def decode(self, outputs: np.ndarray) -> np.ndarray:
        """Label texts [rows], or values [rows, outputs] in the targets' units."""
        if self.classes:
            return super().decode(outputs)
        return outputs * np.array(self.output_scale) + self.output_offset

    def with_counters(self, counters: np.ndarray) -> "RamNetwork":
        return replace(self, tables=replace(self.tables, counters=counters))

    def taught(self, codes: np.ndarray, labels: np.ndarray) -> "RamNetwork":
        """The golden model of learning on the chip: dense or Bloom tables after these rows."""
        from hwnn.network.ram.kernels import count

        assert self.tables.fixed_size
        require(((labels >= 0) & (labels < len(self.classes))).all(), "a label is not a class")
        counters = self.tables.counters.astype(counter_type(self.counter_bits))
        top = (1 << self.counter_bits) - 1
        for rows in row_chunks(len(codes), len(self.mapping)):
            places, own = self.tables.locate(self.addresses(codes[rows])), labels[rows]
            if self.owners is None:
                count(places, own.astype(np.uint16), top, counters)
                continue
            for owner in np.unique(own):
                chosen = places.compress(self.owners == owner, -2).compress(own == owner, -1)
                count(chosen, np.zeros(chosen.shape[-1], np.uint16), top, counters)
        return self.with_counters(counters)

    def blank_answers(self, rows: int) -> Answers:
        scores = np.full((rows, self.sums), self.biases or 0, np.int64)
        return Answers(np.zeros((rows, 1), np.int64), scores, np.zeros(rows, np.int64))

    def score(
        self, counters: np.ndarray, places: np.ndarray, rule: Bleaching, answers: Answers
    ) -> None:
        """Fill blank `answers` from the rows of `counters` that `places` [tables, rows] name."""
        from hwnn.network.ram.kernels import bleach

        bleach(
            read_only(counters.reshape(-1, counters.shape[-1])),
            places,
            self._first_classes,
            self.vote_worths,
            int(rule.threshold),
            bool(rule.dynamic),
            int(rule.stop_score),
            bool(rule.empty_round_stands),
            *answers,
        )

    def describe(self) -> dict[str, Any]:
        return {
            "network": "ram",
            **super().describe(),
            "encoded_bits": len(self.bit_features),
            "mapping": "shared" if self.owners is None else "per_class",
            "tuple_size": self.tuple_size,
            "rams_per_class": int(self.rams_per_class.max()),
            "tables": len(self.mapping),
            **self.tables.describe(),
            "counter_bits": int(self.counter_bits),
            "bleaching": "dynamic" if self.bleaching.dynamic else "fixed",
            "threshold": int(self.bleaching.threshold),
        }
