"""How large a scanning network may be, for its circuit to keep within a user's limits."""

from bisect import bisect_right
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hwnn.arithmetic import ceil_div
from hwnn.errors import InputError
from hwnn.layers.scan.grid import Grid
from hwnn.layers.scan.layer import MAX_ENTRY_BITS
from hwnn.models.calibration import Unseen

BLOCK_BITS = 18 << 10  # of the smallest block RAM
BLOCK_SHAPES = ((512, 36), (1024, 18), (2048, 9), (4096, 4))  # (words, bits)
TABLE_BITS = 100 * BLOCK_BITS  # all of an Arty A7-35T's
USUAL_LUTS = 800
USUAL_RAMS = 6  # with no budget given, LUTs are spent on at least this many
SHARED_BY = 4  # address bits for each comparator, where tests are shared
WIRED_LUTS, FOLDED_LUTS = 70, 420  # for control; when folded, also the small memories


class Trained(NamedTuple):
    """A trainer's result: a `Scan`'s fields, but for a real-valued and signed bias."""

    grid: Grid
    tests: np.ndarray
    entries: np.ndarray
    entry_bits: int
    bias: np.ndarray
    unseen: Unseen | None


def _blocks(words: int, width: int) -> int:
    """In the widest shape that is deep enough, which needs no LUTs to join banks."""
    deep, wide = next((shape for shape in BLOCK_SHAPES if shape[0] >= words), BLOCK_SHAPES[0])
    return ceil_div(words, deep) * ceil_div(width, wide)


def _rom_luts(words: int, width: int) -> int:
    """A small table is built of LUTs, and a deep one needs some to choose among its blocks."""
    leaves = ceil_div(words, 64)
    small = width * (1 << (leaves - 1).bit_length() if leaves <= 4 else 3 * leaves // 2)
    return small if small <= 50 * _blocks(words, width) else width * ((words - 1) // 4096)


@dataclass(frozen=True)
class Budget:
    """The limits, and the price of a network by formula, which errs on the high side.

    With a cycle for each test at each step, one comparator and one memory serve all RAMs. With
    fewer, each RAM has its own adders and block RAMs, and the RAMs share comparators.
    """

    luts: int | None
    table_bits: int
    step_cycles: int
    classes: int
    code_bits: int
    channels: int
    flagged: bool = False  # the core also says when it is not sure

    def _folds(self, rams: int, bits: int) -> bool:
        return rams * bits + self.channels + self.classes + 2 <= self.step_cycles

    def tests_for(self, ram: int, rams: int, bits: int) -> int:
        """How many different tests there may be, once this RAM of `rams` is added."""
        if self._folds(rams, bits):
            return rams * bits
        most = max(bits, int(rams * bits / SHARED_BY))
        return min(most, bits + (most - bits) * 3 * (ram + 1) // (2 * rams))

    def price(self, grid: Grid, rams: int, bits: int, entry_bits: int) -> int:
        """The LUTs of the whole core without scores."""
        classes, code_bits, folds = self.classes, self.code_bits, self._folds(rams, bits)
        words, width = grid.regions << bits, classes * entry_bits
        score_bits = (rams * grid.steps << entry_bits + 1).bit_length()
        choosing = score_bits * (classes + 2) / 3
        if not folds and grid.visits(0)[0, 0] < classes + 2:  # no time to compare them in turn
            choosing = classes * (2 * score_bits + 2)
        choosing += self.flagged * (classes + 2) * (score_bits + 1)
        if folds:
            ring = code_bits * self.channels / 3
            return int(FOLDED_LUTS + ring + choosing + width + _rom_luts(rams * words, width))
        tests, line = self.tests_for(rams, rams, bits), ceil_div(grid.width, 32)
        if grid.is_image:
            delays = line * (2 * self.channels * code_bits + rams * bits * 0.9)
        else:
            delays = tests * code_bits / 2 + rams * (bits + 4) + 2 * line
        adding = classes * (rams * (entry_bits + 1) + 1)
        tables = rams * _rom_luts(words, width)
        return int(WIRED_LUTS + delays + tests * (code_bits + 2) + tables + adding + choosing)

    def _holds_tables(self, grid: Grid, rams: int, bits: int, entry_bits: int) -> bool:
        words, width = grid.regions << bits, self.classes * entry_bits
        copies = rams
        if self._folds(rams, bits):
            words, copies = words * rams, 1
        # A board's serial link holds two samples, and a folded core its program and its rings.
        sample_bytes = grid.steps * ceil_div(self.channels * self.code_bits, 8) + 4
        others = min(16, max(1, 1 << sample_bytes.bit_length() >> 10)) + 8 * self._folds(rams, bits)
        most = max(self.table_bits, TABLE_BITS) // BLOCK_BITS - others
        return copies * words * width <= self.table_bits and copies * _blocks(words, width) <= most

    def holds(self, grid: Grid, rams: int, bits: int, entry_bits: int) -> bool:
        least = self.price(grid, USUAL_RAMS, bits, entry_bits)
        cheap = self.price(grid, rams, bits, entry_bits) <= (self.luts or max(USUAL_LUTS, least))
        return cheap and self._holds_tables(grid, rams, bits, entry_bits)

    def rams_held(self, grid: Grid, bits: int, entry_bits: int, most: int) -> int:
        """The most RAMs, up to `most`, that keep within the limits; perhaps none."""
        counts = range(most, 0, -1)
        return next((rams for rams in counts if self.holds(grid, rams, bits, entry_bits)), 0)

    def most_rams(self, grid: Grid, bits: int, entry_bits: int, most: int) -> int:
        if rams := self.rams_held(grid, bits, entry_bits, most):
            return rams
        if not self._holds_tables(grid, 1, bits, entry_bits):
            needed = (grid.regions << bits) * self.classes * entry_bits
            raise InputError(
                f"table_budget={self.table_bits} is too small: one RAM for {self.classes:,} "
                f"classes takes {needed:,} bits."
            )
        raise InputError(
            f"lut_budget={self.luts} is too small: one RAM for {self.classes:,} classes takes "
            f"{self.price(grid, 1, bits, entry_bits):,} LUTs."
        )

    def widest_entries(self, grid: Grid, rams: int, bits: int, least: int) -> int:
        wider = range(least + 1, MAX_ENTRY_BITS + 1)
        return least + bisect_right(wider, False, key=lambda w: not self.holds(grid, rams, bits, w))
