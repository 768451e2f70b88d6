"""Scan: tests on a stream's recent past, tables that they address, and sums over the window."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from hwnn.layers.scan.grid import Grid
from hwnn.limits import MAX_FEATURES, MAX_NODES
from hwnn.network.layer import Layer, Values
from hwnn.validation import LATER_FIELD, freeze_array, is_integer, read_only, require

NO_CHANNEL = -1  # the second channel of a test that compares one reading with its threshold
MAX_ADDRESS_BITS = 8
MAX_ENTRY_BITS = 8
MAX_SCORE = (1 << 31) - 1
FEW_ROWS, FEW_CODES = 8, 1 << 15  # within both, numpy answers sooner than numba is imported

# A test is (channel, lag, other channel, other lag, threshold).
CHANNELS, LAGS, THRESHOLD = [0, 2], [1, 3], 4


def reach(tests: np.ndarray) -> Any:
    """How many steps a RAM's tests [..., address bits, 5] look back."""
    return tests[..., LAGS].max(axis=(-2, -1))


def undelayed(tests: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Tests [..., 5] moved up to the newest step, and by how many steps each was moved.

    Tests that differ only in that delay can share one comparator.
    """
    paired = tests[..., 2] != NO_CHANNEL
    delays = np.where(paired, tests[..., LAGS].min(axis=-1), tests[..., 1])
    moved = np.array(tests)
    moved[..., 1] -= delays
    moved[..., 3] -= delays * paired
    return moved, delays


@dataclass(frozen=True, eq=False)
class Scan(Layer):
    """RAMs that slide over a signal or an image.

    At step t, a test passes if x[t - lag, channel] - x[t - other lag, other channel] exceeds its
    threshold; with NO_CHANNEL, nothing is subtracted. A RAM's tests are its address, the first in
    the lowest bit. At each step that lies in a region, and from which all its tests stay within
    the sample, a RAM adds that region's entry at that address to the sums.
    """

    grid: Grid
    tests: np.ndarray  # [RAMs, address bits, 5]
    entries: np.ndarray  # [RAMs, regions, addresses, sums], unsigned
    entry_bits: int
    bias: np.ndarray  # [sums] their values before the first step
    roomy: bool = field(default=False, metadata=LATER_FIELD)  # its sums hold any other entries too

    def __post_init__(self) -> None:
        require(isinstance(self.grid, Grid), "it has no grid")
        require(self.steps > 1, "a sample needs two steps or more")
        self._check_tests()
        require(is_integer(self.entry_bits, 1, MAX_ENTRY_BITS), "its entries are too wide")
        freeze_array(self, "bias", np.int64, (None,), 0, MAX_SCORE)
        require(1 <= self.sums <= MAX_NODES, f"it must have 1 to {MAX_NODES:,} sums")
        shape = self.rams, self.grid.regions, 1 << self.address_bits, self.sums
        freeze_array(self, "entries", np.uint8, shape, 0, (1 << self.entry_bits) - 1)
        require(self.top_sums.max() <= MAX_SCORE, "its scores pass 31 bits")

    def _check_tests(self) -> None:
        tests = freeze_array(self, "tests", np.int64, (None, None, 5), NO_CHANNEL, MAX_FEATURES)
        require(len(tests), "it has no RAMs")
        require(1 <= self.address_bits <= MAX_ADDRESS_BITS, "its addresses are too wide")
        require(
            tests[..., CHANNELS].max() < self.grid.channels
            and np.delete(tests, 2, axis=-1).min() >= 0
            and reach(tests).max() < self.grid.steps
            and not tests[tests[..., 2] == NO_CHANNEL, 3].any(),
            "a test reads outside the sample",
        )

    def outputs(self, inputs: Values) -> Values:
        inputs.require_unsigned("scanning RAMs")
        require(inputs.shape == self.grid.shape, "its shape is not that of its inputs")
        require(
            (self.tests[..., THRESHOLD] < inputs.tops[self.tests[..., 0]]).all(),
            "a threshold is past its channel's codes",
        )
        return Values(self.top_sums)

    def row_cells(self) -> int:
        return 2 * self.grid.steps * self.grid.channels

    @property
    def sums(self) -> int:
        return len(self.bias)

    @property
    def steps(self) -> int:
        return self.grid.steps

    @property
    def rams(self) -> int:
        return len(self.tests)

    @property
    def address_bits(self) -> int:
        return self.tests.shape[1]

    @property
    def table_bits(self) -> int:
        return self.entries.size * int(self.entry_bits)

    @cached_property
    def reaches(self) -> np.ndarray:
        """[RAMs]: how many steps each looks back."""
        return read_only(reach(self.tests))

    @cached_property
    def top_sums(self) -> np.ndarray:
        """No sum exceeds these, at the end of a window or on the way to it."""
        tops = self.bias.copy()
        full = np.broadcast_to((1 << self.entry_bits) - 1, self.entries.shape)
        for entries, back in zip(full if self.roomy else self.entries, self.reaches, strict=True):
            visits = np.bincount(self.grid.visits(back)[:, 1], minlength=self.grid.regions)
            tops += visits @ entries.max(axis=1)
        return read_only(tops)

    @cached_property
    def _tables(self) -> np.ndarray:
        from hwnn.layers.scan.kernels import in_lanes

        return in_lanes(self.entries.reshape(self.rams, -1, self.sums), np.int16)

    def entries_read(self, codes: np.ndarray, ram: int) -> np.ndarray:
        """[rows, visits]: the entries that a RAM reads, numbered region after region."""
        readings = codes.reshape(len(codes), self.grid.steps, self.grid.channels)
        steps, regions = self.grid.visits(self.reaches[ram]).astype(np.int64).T
        read = np.tile(regions << self.address_bits, (len(codes), 1))
        for bit, (channel, lag, other, other_lag, threshold) in enumerate(self.tests[ram]):
            level = readings[:, steps - lag, channel].astype(np.int32)
            if other != NO_CHANNEL:
                level -= readings[:, steps - other_lag, other]
            read += (level > threshold) << bit
        return read

    def apply(self, values: Any) -> np.ndarray:
        few = len(values) <= FEW_ROWS and values.size <= FEW_CODES
        return self.bias + (self._plain_sums if few else self._compiled_sums)(values)

    def _plain_sums(self, codes: np.ndarray) -> np.ndarray:
        tables = self.entries.reshape(self.rams, -1, self.sums)
        read = (table[self.entries_read(codes, ram)] for ram, table in enumerate(tables))
        return np.sum([entries.sum(axis=1, dtype=np.int64) for entries in read], axis=0)

    def _compiled_sums(self, codes: np.ndarray) -> np.ndarray:
        from hwnn.layers.scan.kernels import add_entries, addresses, as_streams

        sums = np.zeros((len(codes), self._tables.shape[2]), np.int32)
        streams = as_streams(codes, self.grid.channels)
        for table, tests, visits in zip(self._tables, self.tests, self._visits, strict=True):
            add_entries(table, addresses(streams, tests), visits, len(tests), sums)
        return sums[:, : self.sums]

    @cached_property
    def _visits(self) -> list[np.ndarray]:
        return [self.grid.visits(back) for back in self.reaches]

    def describe(self) -> dict[str, Any]:
        return {
            "network": "scan",
            "image_shape" if self.grid.is_image else "signal_shape": list(self.grid.shape),
            "rams": self.rams,
            "tuple_size": self.address_bits,
            "comparators": len(np.unique(undelayed(self.tests)[0].reshape(-1, 5), axis=0)),
            "longest_reach": int(self.reaches.max()),
            "regions": self.grid.regions,
            "entry_bits": int(self.entry_bits),
            "table_bits": self.table_bits,
        }


RECORDS = {"scan": Scan, "scan_grid": Grid}
