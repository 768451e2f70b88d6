"""What a netlist's cells cost on an FPGA family, in sites and in time."""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from math import sqrt

from hwnn.netlist.cells import Cell, Chain, Logic, Netlist, Ram, Register
from hwnn.netlist.cost import Cost
from hwnn.netlist.functions import Bit

CARRY_BLOCK = 4  # the places of a 7-series CARRY4
SHARED_CONSTANTS = 2  # the cells in which nextpnr makes 0 and 1, which Yosys counts as no LUTs


@dataclass(frozen=True, kw_only=True)
class Fabric:
    """The logic of one family. A cell's delay includes a typical route to it."""

    lut_size: int
    widest_table: int  # the inputs of a table made of LUTs and the multiplexers that join them
    dual_output: bool  # a LUT can hold two functions of one input fewer, and feed a chain both
    chain_luts: Callable[[int], int]  # of a chain with this many places, and what its ends take
    carry_cells: Callable[[int], int]
    constant_luts: int = 0  # that the router adds to drive 0 and 1
    ram_luts: int = 0  # of a LUT that a second port writes; 0 where the family has none
    shared_cells: bool = False  # a flip-flop's input comes through the LUT of its own cell
    lut_ns: float
    join_ns: float  # for each input of a table beyond the LUT's
    chain_ns: float  # from a chain's inputs to its outputs, beside `place_ns` for each place
    place_ns: float
    register_ns: float  # from the clock to the output, and the set-up time
    spread: float  # what the slowest path adds to typical delays, for each √ns of them
    enable_ns: float  # the route of an enable, for each √flip-flop that it reaches
    stage_ns: float  # the logic between two registers when there is no clock to meet

    @property
    def adds_functions(self) -> bool:
        """Whether the LUT of a chain's place has inputs to spare, to work out its first addend."""
        return self.lut_size > 4

    def luts(self, cell: Cell) -> int:
        if isinstance(cell, Register):
            return 0
        if isinstance(cell, Chain):
            return self.chain_luts(len(cell.places))
        if isinstance(cell, Ram):
            return self.ram_luts
        return 1 << max(0, len(cell.inputs) - self.lut_size)

    def delay(self, cell: Logic) -> float:
        if isinstance(cell, Chain):
            return self.chain_ns + self.place_ns * len(cell.places)
        return self.lut_ns + self.join_ns * max(0, len(cell.inputs) - self.lut_size)

    def period_ns(self, stage_ns: float, enabled: int = 0) -> float:
        """The clock period of stages with this much logic, whose enable has `enabled` loads.

        Routes vary at random, so the slowest of many paths passes the typical one by a margin that
        grows as the root of its length. An enable crosses the side of the area that it serves.
        """
        data = stage_ns + self.spread * sqrt(stage_ns)
        return self.register_ns + max(data, self.lut_ns + self.enable_ns * sqrt(enabled))

    def stage_within(self, period_ns: float) -> float:
        """The most logic that a clock period has room for: the inverse of `period_ns`."""
        room = max(0, period_ns - self.register_ns)
        return (sqrt(room + self.spread**2 / 4) - self.spread / 2) ** 2

    def count(self, netlist: Netlist) -> dict[str, Cost]:
        """A whole core's LUTs as the family's usual tool reports them, and flip-flops, by part."""
        counts: dict[str, list[int]] = defaultdict(lambda: [0, 0])
        for cell in netlist.cells:
            counts[cell.part][0] += self.luts(cell)
            counts[cell.part][1] += isinstance(cell, Register)
        if self.constant_luts:
            counts["constants"][0] += self.constant_luts
        return {part: Cost(*count) for part, count in counts.items()}

    def count_carries(self, netlist: Netlist) -> int:
        chains = (cell for cell in self.legal(netlist).cells if isinstance(cell, Chain))
        return sum(self.carry_cells(len(chain.places) + chain.exit_place) for chain in chains)

    def occupied(self, netlist: Netlist) -> int:
        """The LUT positions or logic cells that nothing else can use."""
        sites = self.constant_luts + sum(map(self.luts, netlist.cells))
        if self.dual_output:  # the spare places of a CARRY4 take its slice's other LUTs
            chains = sum(self.luts(cell) for cell in netlist.cells if isinstance(cell, Chain))
            sites += CARRY_BLOCK * self.count_carries(netlist) - chains
        if self.shared_cells:
            registers = [cell for cell in netlist.cells if isinstance(cell, Register)]
            logic = (cell for cell in netlist.cells if not isinstance(cell, Register))
            paired = _only_registered(netlist) & {net for cell in logic for net in cell.outputs}
            sites += len(registers) - len(paired) + SHARED_CONSTANTS + _unmatched_carries(netlist)
        return sites

    def legal(self, netlist: Netlist) -> Netlist:
        """The netlist with no place of a chain that sends both its sum and its carry to logic.

        A 7-series slice has one way out for the two, beside the place's own flip-flop. So the
        carry leaves as the sum of one more place, unless that would take another CARRY4 and the
        flip-flop holds one of them.
        """
        if not self.dual_output:
            return netlist
        read, registered = _readers(netlist), _only_registered(netlist)

        def mended(cell: Cell) -> Cell:
            if not isinstance(cell, Chain) or len(cell.outputs) == len(cell.places):
                return cell
            top = cell.outputs[-2:]
            held = len(cell.places) % CARRY_BLOCK == 0 and not registered.isdisjoint(top)
            if held or not all(read[net] for net in top):
                return cell
            return cell._replace(exit_place=True)

        return replace(netlist, cells=list(map(mended, netlist.cells)))


def _readers(netlist: Netlist) -> Counter[Bit]:
    ports = [*netlist.outputs.values(), *(cell.inputs for cell in netlist.cells)]
    return Counter(net for port in ports for net in port)


def _unmatched_carries(netlist: Netlist) -> int:
    """The chains whose first carry may take an iCE40 cell of its own.

    nextpnr finds that carry's LUT by its addends alone, which fails if another LUT adds the same.
    """
    read, chains = _readers(netlist), [cell for cell in netlist.cells if isinstance(cell, Chain)]
    adders = Counter(
        place
        for chain in chains
        for place, net in zip(chain.places, chain.outputs, strict=True)
        if read[net]
    )
    return sum(adders[chain.places[0]] > bool(read[chain.outputs[0]]) for chain in chains)


def _only_registered(netlist: Netlist) -> set[Bit]:
    """The nets that one flip-flop takes in, and nothing else reads."""
    read = _readers(netlist)
    inputs = (cell.input for cell in netlist.cells if isinstance(cell, Register))
    return {net for net in inputs if read[net] == 1}
