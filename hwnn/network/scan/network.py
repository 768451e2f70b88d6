"""The scanning network: tests on a stream's recent past, tables, and scores that add up."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from hwnn.inputs.coder import Coder
from hwnn.inputs.windows import channel_names
from hwnn.kernels.chunks import on_all_cores, row_chunks
from hwnn.limits import MAX_FEATURES
from hwnn.network.base import Answers, Network
from hwnn.network.heads import Argmax, Fields, Head
from hwnn.network.scan.grid import Grid
from hwnn.validation import freeze_array, is_integer, read_only, require

NO_CHANNEL = -1  # the second channel of a test that compares one reading with its threshold
MAX_ADDRESS_BITS = 8
MAX_ENTRY_BITS = 8
MAX_SCORE = (1 << 31) - 1
CHUNK_CODES = 1 << 17
FEW_ROWS = 8  # numpy answers these sooner than numba is imported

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
class ScanNetwork(Network):
    """A weightless network whose RAMs slide over a signal or an image.

    At step t, a test passes if x[t - lag, channel] - x[t - other lag, other channel] exceeds its
    threshold; with NO_CHANNEL, nothing is subtracted. A RAM's tests are its address, the first in
    the lowest bit. At each step that lies in a region, and from which all its tests stay within
    the sample, a RAM adds that region's entry at that address to the scores.
    """

    grid: Grid
    tests: np.ndarray  # [RAMs, address bits, 5]
    entries: np.ndarray  # [RAMs, regions, addresses, classes], unsigned
    entry_bits: int
    bias: np.ndarray  # [classes] the scores before the first step

    def __post_init__(self) -> None:
        super().__post_init__()
        require(self.classes, "it has no classes")
        require(isinstance(self.grid, Grid), "it has no grid")
        require(self.steps > 1, "a sample needs two steps or more")
        self._check_coder()
        self._check_tests()
        require(is_integer(self.entry_bits, 1, MAX_ENTRY_BITS), "its entries are too wide")
        shape = self.rams, self.grid.regions, 1 << self.address_bits, len(self.classes)
        freeze_array(self, "entries", np.uint8, shape, 0, (1 << self.entry_bits) - 1)
        freeze_array(self, "bias", np.int64, (len(self.classes),), 0, MAX_SCORE)
        require(self.top_score <= MAX_SCORE, "its scores pass 31 bits")

    def _check_coder(self) -> None:
        coder, grid = self.coder, self.grid
        require(coder.row_shape == grid.shape, "its shape is not its coder's")
        require(not coder.categories and not coder.edges, "its readings must be scaled numbers")
        for part in coder.widths, coder.signed, coder.offset, coder.scale, coder.fill:
            by_step = part.reshape(grid.steps, -1)
            require((by_step == by_step[0]).all(), "every step must have the same code")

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
        require(
            (tests[..., THRESHOLD] < self.coder.top_codes[tests[..., 0]]).all(),
            "a threshold is past its channel's codes",
        )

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
    def step_coder(self) -> Coder:
        """The coder of one step, with a feature for each channel."""
        channels = self.grid.channels
        names = channel_names(self.coder.names, channels)
        return self.coder.of_features(np.arange(channels), names)

    @cached_property
    def top_score(self) -> int:
        """No score, nor any sum on the way to one, exceeds this."""
        tops = self.bias.copy()
        for entries, back in zip(self.entries, self.reaches, strict=True):
            visits = np.bincount(self.grid.visits(back)[:, 1], minlength=self.grid.regions)
            tops += visits @ entries.max(axis=1)
        return int(tops.max())

    @property
    def readout(self) -> Head:
        width = max(1, self.top_score.bit_length())
        return Argmax(Fields(len(self.classes), width), len(self.classes))

    @cached_property
    def _tables(self) -> np.ndarray:
        from hwnn.network.scan.kernels import in_lanes

        return in_lanes(self.entries.reshape(self.rams, -1, len(self.classes)), np.int16)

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

    def _evaluate(self, codes: np.ndarray) -> Answers:
        scores = self.bias + (self._plain_sums if len(codes) <= FEW_ROWS else self._sums)(codes)
        return Answers(self.readout.outputs(scores, scores), scores, np.zeros(len(codes), np.int64))

    def _plain_sums(self, codes: np.ndarray) -> np.ndarray:
        tables = self.entries.reshape(self.rams, -1, len(self.classes))
        read = (table[self.entries_read(codes, ram)] for ram, table in enumerate(tables))
        return np.sum([entries.sum(axis=1, dtype=np.int64) for entries in read], axis=0)

    def _sums(self, codes: np.ndarray) -> np.ndarray:
        from hwnn.network.scan.kernels import add_entries, addresses, as_streams

        tables = self._tables
        visits = [self.grid.visits(back) for back in self.reaches]
        sums = np.zeros((len(codes), tables.shape[2]), np.int32)

        def answer(rows: slice) -> None:
            streams = as_streams(codes[rows], self.grid.channels)
            for table, tests, visited in zip(tables, self.tests, visits, strict=True):
                add_entries(table, addresses(streams, tests), visited, len(tests), sums[rows])

        on_all_cores(answer, row_chunks(len(codes), codes.shape[1], CHUNK_CODES))
        return sums[:, : len(self.classes)]

    def describe(self) -> dict[str, Any]:
        return super().describe() | {
            "image_shape" if self.grid.is_image else "signal_shape": list(self.grid.shape),
            "rams": self.rams,
            "tuple_size": self.address_bits,
            "comparators": len(np.unique(undelayed(self.tests)[0].reshape(-1, 5), axis=0)),
            "longest_reach": int(self.reaches.max()),
            "regions": self.grid.regions,
            "entry_bits": int(self.entry_bits),
            "table_bits": self.table_bits,
        }
