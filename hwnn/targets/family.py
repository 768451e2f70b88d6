"""All that hwnn knows of an FPGA family."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from hwnn.arithmetic import ceil_div
from hwnn.netlist.cost import Cost, counter_cost, mux_luts
from hwnn.netlist.fabric import Fabric
from hwnn.targets.primitives import Library
from hwnn.targets.store import Store

# Left to join LUT4s into wider LUTs, Yosys buys a little speed with up to twice the area.
NARROW_LUTS = "-nowidelut"


class Arithmetic(NamedTuple):
    """How a family multiplies and adds, as Yosys maps it."""

    dsp_blocks: Callable[[int, int], float]  # for signed operands, the wider first; 0 for logic
    shared_luts: bool  # an adder's LUTs can also choose its operand, and a DSP block adds
    mux4: float  # LUTs for one bit of a four-way multiplexer
    subtractor: int = 1  # LUTs a bit: 2 where a carry cell cannot invert its operand
    counter: int = 1  # LUTs a bit: 2 where a carry cell's LUT cannot also clear its sum


class Pll(NamedTuple):
    """A setting of a PLL: Verilog that makes `clock` and `locked` from `oscillator`."""

    mhz: float
    verilog: str


class Flow(NamedTuple):
    """The tools that take a design to a bitstream, and how to read what they report."""

    platform: str  # the class in `amaranth.vendor`
    platform_family: str | None  # its `family`, where that class serves several
    constraints: str  # file suffixes
    bitstream: str
    synth: Callable[[str, bool], str]  # Yosys's command, from the part and whether it has DSPs
    cells: Mapping[str, Mapping[str, float]]  # by figure: what each type of cell takes of it
    sites: Mapping[str, Mapping[str, float]] | None  # the same for nextpnr; None for Vivado
    core_only: str = ""  # what `synth` needs for a core, which has no pins
    route: Callable[[Any, list[str], str], list[str]] = lambda platform, stock, top: stock
    flash_only: bool = False  # openFPGALoader always loads it through the flash
    reads_flash: bool = True  # openFPGALoader can read the flash back, to verify it
    flip_flops_in_log: str | None = None  # counts them, where nextpnr's report does not

    @property
    def uses_vivado(self) -> bool:
        return self.sites is None


@dataclass(frozen=True, kw_only=True, eq=False)
class Family:
    """A family's logic, memories, multipliers, PLL and tools."""

    name: str
    title: str
    fabric: Fabric
    library: Library
    arithmetic: Arithmetic
    flow: Flow
    plls: Callable[[float, Any], Iterator[Pll]]  # from the oscillator's MHz and the platform
    max_clock_mhz: float  # at the slowest speed grade; a profile may give its part's own
    block_shapes: tuple[tuple[int, int], ...]  # (depth, width) of the smallest block RAM
    block_size: float  # that block, in the family's whole blocks
    fills_blocks: bool = False  # whether a memory must define every bit of its blocks
    lut_rams: tuple[tuple[int, float], ...]  # (depth, LUTs a bit); 0 LUTs is flip-flops
    free_join: int  # the LUTs that a slice's own multiplexers join into one larger table
    join_cost: float  # past that, what joining adds to each LUT of a table
    luts_a_flip_flop: float = 0  # where one with no LUT before it takes a whole cell
    link_luts: tuple[int, float]  # fitted: the serial link's, and more for each bit of the answer

    @property
    def block_bytes(self) -> int:
        return min(depth * width for depth, width in self.block_shapes) // 8

    def placed(self, cost: Cost) -> Cost:
        """An estimate, with the cells that its flip-flops are likely to take from the LUTs."""
        return cost + Cost(cost.ff * self.luts_a_flip_flop)

    def counter(self, period: int) -> Cost:
        """One that logic clears or loads. Up to two bits, it takes no carry chain."""
        luts_a_bit = self.arithmetic.counter if period > 4 else 1
        return counter_cost(period, self.fabric.lut_size, luts_a_bit)

    def table_luts(self, depth: int) -> float:
        """One bit of a table in logic."""
        leaves = ceil_div(depth, 1 << self.fabric.lut_size)
        if leaves <= self.free_join:
            return 1 << (leaves - 1).bit_length()
        # A last leaf that is partly empty often shares a LUT with its multiplexer.
        spare = leaves - depth / (1 << self.fabric.lut_size)
        return (leaves - spare / 2) * (1 + self.join_cost) - self.join_cost

    def curve_cost(self, bits: np.ndarray) -> Cost:
        """A smooth curve [entries, width] in LUTs, whose upper bits stay alike over long runs."""
        leaf, luts = min(len(bits), 1 << self.fabric.lut_size), 0.0
        for column in bits.T:
            leaves = {row.tobytes() for row in column.reshape(-1, leaf) if row.min() < row.max()}
            luts += self.table_luts(leaf * max(1, len(leaves)))
        return Cost(luts, bits.shape[1])

    @lru_cache(1 << 12)  # noqa: B019, since a family lasts as long as the process
    def store_cost(self, store: Store) -> Cost:
        """A memory with a registered output."""
        if store.block:
            return self._block_cost(store, self.block_shape(store))
        if not store.ram_style:
            return Cost(store.width * self.table_luts(store.depth), store.width)
        shapes = self.lut_rams
        depth, luts = next((shape for shape in shapes if shape[0] >= store.depth), shapes[-1])
        banks = ceil_div(store.depth, depth)
        held = Cost(banks * luts) if luts else Cost(ff=banks)
        a_bit = held + Cost(mux_luts(banks, self.fabric.lut_size), 1)
        return a_bit * store.width + Cost(banks)

    def block_shape(self, store: Store) -> tuple[int, int]:
        """The shape that takes the fewest blocks, and then the fewest LUTs."""
        costs = {shape: self._block_cost(store, shape) for shape in self.block_shapes}
        return min(costs, key=lambda shape: (costs[shape].bram, costs[shape].lut))

    def _block_cost(self, store: Store, shape: tuple[int, int]) -> Cost:
        banks, width = ceil_div(store.depth, shape[0]), shape[1]
        # Written banks share a block only where each gets its own write enable.
        unit = (9 if width % 9 == 0 else width) if store.ram_style else 1
        blocks = ceil_div(banks * ceil_div(store.width, unit) * unit, width)
        luts = store.width * mux_luts(banks, self.fabric.lut_size)
        return Cost(luts, (banks - 1).bit_length(), blocks * self.block_size)


BLOCKS_OF_18_KBIT = ((16384, 1), (8192, 2), (4096, 4), (2048, 9), (1024, 18), (512, 36))


def weighed(cells: Mapping[str, int], weights: Mapping[str, Mapping[str, float]]) -> dict[str, Any]:
    """Each figure, from the counts of cells and what those that match each pattern take of it."""
    figures = {}
    for figure, own in weights.items():
        pairs = product(cells.items(), own.items())
        total = sum(n * weight for (cell, n), (kind, weight) in pairs if re.fullmatch(kind, cell))
        figures[figure] = int(total) if total == int(total) else total
    return figures


def multipliers(widest: tuple[int, int], least_product: int) -> Callable[[int, int], float]:
    """`dsp_blocks` for blocks with these operands. A narrower product becomes logic."""

    def blocks(wide: int, narrow: int) -> float:
        if narrow < 3 or wide + narrow - 1 < least_product:
            return 0
        pieces = zip((wide, narrow), widest, strict=True)
        a, b = (1 + max(0, ceil_div(bits - most, most - 1)) for bits, most in pieces)
        return a * b

    return blocks
