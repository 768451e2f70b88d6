"""What a netlist's cells cost on an FPGA family, in sites and in time."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

from hwnn.netlist.cells import Cell, Chain, Logic, Netlist, Register
from hwnn.netlist.cost import Cost


@dataclass(frozen=True, kw_only=True)
class Fabric:
    """The logic of one family. Delays include a typical route, and only guide pipelining."""

    lut_size: int
    widest_table: int  # the inputs of a table made of LUTs and the multiplexers that join them
    dual_output: bool  # a LUT can hold two functions of one input fewer, and feed a chain both
    chain_luts: Callable[[int], int]  # of a chain with this many places
    carry_cells: Callable[[int], int]
    lut_ns: float
    join_ns: float  # for each input of a table beyond the LUT's
    chain_ns: float  # from a chain's inputs to its outputs, beside `place_ns` for each place
    place_ns: float
    register_ns: float  # from the clock to the output, and the set-up time
    stage_ns: float  # the logic between two registers when no clock or latency is asked for

    def luts(self, cell: Cell) -> int:
        if isinstance(cell, Register):
            return 0
        if isinstance(cell, Chain):
            return self.chain_luts(len(cell.places))
        return 1 << max(0, len(cell.inputs) - self.lut_size)

    def delay(self, cell: Logic) -> float:
        if isinstance(cell, Chain):
            return self.chain_ns + self.place_ns * len(cell.places)
        return self.lut_ns + self.join_ns * max(0, len(cell.inputs) - self.lut_size)

    def count(self, netlist: Netlist) -> dict[str, Cost]:
        """LUT sites and flip-flops, by the part of the circuit."""
        counts: dict[str, list[int]] = defaultdict(lambda: [0, 0])
        for cell in netlist.cells:
            counts[cell.part][0] += self.luts(cell)
            counts[cell.part][1] += isinstance(cell, Register)
        return {part: Cost(*count) for part, count in counts.items()}

    def count_carries(self, netlist: Netlist) -> int:
        chains = (cell for cell in netlist.cells if isinstance(cell, Chain))
        return sum(self.carry_cells(len(chain.places)) for chain in chains)
