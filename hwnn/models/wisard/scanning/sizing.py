"""How many RAMs a scanning network may have, for its core to keep within a user's limits."""

from bisect import bisect_right
from dataclasses import dataclass, field, replace
from math import prod

import numpy as np

from hwnn.errors import InputError
from hwnn.inputs.coder import Coder
from hwnn.layers.frames.chains import frame_coder, with_frames
from hwnn.layers.frames.layer import Frames
from hwnn.layers.scan.grid import Grid
from hwnn.layers.scan.layer import MAX_ENTRY_BITS, Scan
from hwnn.models.budget import MAX_BUDGET, LutBudget
from hwnn.models.wisard.scanning.wiring import Mix, Wiring
from hwnn.network.base import Network

TABLE_BITS = 1800 << 10  # all the block RAM of an Arty A7-35T
USUAL_LUTS = 800
USUAL_RAMS = 6  # with no budget given, LUTs are spent on at least this many
SMALL_RAM = 5, 3  # bits of an address and of an entry
SHARED_BY = 4  # address bits for each comparator, where tests are shared
SKETCH_MIX = Mix(paired=1, across=0.3, near=3)  # differences cost the most: a sketch has only those


@dataclass(frozen=True)
class Sizing:
    """Finds sizes within the limits, by pricing sketches: random networks of those sizes.

    With a cycle for each test at each step, one comparator and one memory serve all RAMs. With
    fewer, each RAM has its own adders and block RAMs, and the RAMs share comparators.
    """

    budget: LutBudget
    table_bits: int
    step_cycles: int
    coder: Coder
    sums: int
    has_classes: bool
    front: Frames | None = None
    spans: tuple[int, int] = (2, 2)  # the fewest and the most steps that the trainer's RAMs cover
    correction: float = 1  # how much more than its sketch a trained network has turned out to take
    _prices: dict[tuple[int, ...], float] = field(default_factory=dict, init=False)

    def tests_for(self, ram: int, rams: int, bits: int) -> int:
        """How many different tests there may be, once this RAM of `rams` is added."""
        shape, cycles = self.coder.row_shape, self.step_cycles
        if self.front:
            shape = self.front.output_shape
            cycles = cycles * self.front.steps // prod(shape[:-1])
        if rams * bits + shape[-1] + self.sums + 2 <= cycles:
            return rams * bits
        most = max(bits, int(rams * bits / SHARED_BY))
        return min(most, bits + (most - bits) * 3 * (ram + 1) // (2 * rams))

    def price(self, grid: Grid, rams: int, bits: int, entry_bits: int) -> float:
        key = *grid.row_cuts.tolist(), -1, *grid.column_cuts.tolist(), rams, bits, entry_bits
        if key not in self._prices:
            self._prices[key] = self.budget.count(self._sketch(grid, rams, bits, entry_bits))
        return self.correction * self._prices[key]

    def _sketch(self, grid: Grid, rams: int, bits: int, entry_bits: int) -> Network:
        coder = frame_coder(self.front) if self.front else self.coder
        random, top = np.random.default_rng(0), coder.top_codes.astype(np.int64)
        codes = random.integers(top + 1, size=(2, len(top)))
        wiring = Wiring(grid, codes, self.spans, bits, SKETCH_MIX, random)
        for ram in range(rams):
            wiring.add(lambda _: 0, 1, self.tests_for(ram, rams, bits))
        shape = rams, grid.regions, 1 << bits, self.sums
        entries = np.full(shape, (1 << entry_bits) - 1, np.uint8)
        scan = Scan(grid, np.array(wiring.rams), entries, entry_bits, np.zeros(self.sums, int))
        if self.has_classes:
            rest = Network(coder, tuple(map(str, range(self.sums))), (scan,))
        else:
            rest = Network(coder, (), (scan,), "outputs", *np.ones((2, self.sums)))
        watched = tuple(range(self.coder.row_shape[-1])) if self.budget.flagged else ()
        return replace(with_frames(self.coder, self.front, rest), watched=watched)

    def within(self, grid: Grid, bits: int, entry_bits: int, room: float = 1) -> "Sizing":
        """With the LUTs settled, if the user gave none, at `room` times what a few RAMs need."""
        if self.budget.luts is not None:
            return self
        needed = room * self.price(grid, USUAL_RAMS, bits, entry_bits)
        luts = max(USUAL_LUTS, int(needed)) if np.isfinite(needed) else USUAL_LUTS
        return replace(self, budget=replace(self.budget, luts=luts))

    def has_room_for(self, front: Frames | None) -> bool:
        """Whether the LUTs and the pace allow this front end, and a few RAMs behind it."""
        if front is None:
            return True
        grid = Grid.even(front.output_shape, (1, 1))
        luts = replace(self, front=front).price(grid, USUAL_RAMS, *SMALL_RAM)
        return luts <= (self.budget.luts or MAX_BUDGET)

    def _ram_bits(self, grid: Grid, bits: int, entry_bits: int) -> int:
        return (grid.regions << bits) * self.sums * entry_bits

    def holds(self, grid: Grid, rams: int, bits: int, entry_bits: int) -> bool:
        assert self.budget.luts is not None
        if rams * self._ram_bits(grid, bits, entry_bits) > self.table_bits:
            return False
        return self.price(grid, rams, bits, entry_bits) <= self.budget.luts

    def rams_held(self, grid: Grid, bits: int, entry_bits: int, most: int) -> int:
        """The most RAMs, up to `most`, that keep within the limits; perhaps none."""
        most = min(most, self.table_bits // self._ram_bits(grid, bits, entry_bits))
        if not most or self.holds(grid, most, bits, entry_bits):
            return most
        counts = range(1, most)
        return bisect_right(counts, False, key=lambda n: not self.holds(grid, n, bits, entry_bits))

    def most_rams(self, grid: Grid, bits: int, entry_bits: int, most: int) -> int:
        if rams := self.rams_held(grid, bits, entry_bits, most):
            return rams
        one = f"one RAM for {self.sums:,} {'classes' if self.has_classes else 'outputs'}"
        if (needed := self._ram_bits(grid, bits, entry_bits)) > self.table_bits:
            raise InputError(
                f"table_budget={self.table_bits} is too small: {one} takes {needed:,} bits."
            )
        if not np.isfinite(luts := self.price(grid, 1, bits, entry_bits)):
            raise InputError(f"Not even {one} fits {self.budget.boards[0].name} at this pace.")
        raise InputError(
            f"lut_budget={self.budget.luts} is too small: {one} takes {np.ceil(luts):,.0f} LUTs."
        )

    def widest_entries(self, grid: Grid, rams: int, bits: int, least: int) -> int:
        wider = range(least + 1, MAX_ENTRY_BITS + 1)
        return least + bisect_right(wider, False, key=lambda w: not self.holds(grid, rams, bits, w))
