"""The netlist and its four kinds of cell."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

from hwnn.netlist.functions import Bit, Function


class Table(NamedTuple):
    """A look-up table. It has two truth tables and outputs where one LUT can hold both."""

    inputs: tuple[Bit, ...]
    truths: tuple[int, ...]
    outputs: tuple[Bit, ...]
    part: str  # the stage of the circuit that the report charges it to

    def reading(self, nets: dict[Bit, Bit]) -> "Table":
        return self._replace(inputs=tuple(nets[net] for net in self.inputs))


class Chain(NamedTuple):
    """An adder on a carry chain. Each place adds two functions, which its own LUT works out.

    The outputs are the sum, lowest bit first. There may be one more of them than places.
    """

    places: tuple[tuple[Function, Function], ...]
    carry_in: Bit
    outputs: tuple[Bit, ...]
    part: str
    exit_place: bool = False  # the last output is the sum of a place that adds nothing

    @property
    def inputs(self) -> tuple[Bit, ...]:
        nets = tuple(net for place in self.places for addend in place for net in addend.inputs)
        return (*nets, self.carry_in) if self.carry_in > 1 else nets

    def reading(self, nets: dict[Bit, Bit]) -> "Chain":
        def moved(addend: Function) -> Function:
            return Function(tuple(nets[net] for net in addend.inputs), addend.truth)

        places = tuple((moved(a), moved(b)) for a, b in self.places)
        return self._replace(places=places, carry_in=nets.get(self.carry_in, self.carry_in))


class Ram(NamedTuple):
    """A table that is read within the cycle, and whose entries are written one a clock."""

    address: tuple[Bit, ...]  # a net or a constant for each input of a LUT
    truth: int  # what it holds at first
    output: Bit
    part: str
    write: tuple[Bit, ...] = ()  # an address, the entry and the enable, once it is in a core

    @property
    def inputs(self) -> tuple[Bit, ...]:
        return tuple(net for net in self.address + self.write if net > 1)

    @property
    def outputs(self) -> tuple[Bit, ...]:
        return (self.output,)

    def reading(self, nets: dict[Bit, Bit]) -> "Ram":
        return self._replace(address=tuple(nets.get(net, net) for net in self.address))


class Register(NamedTuple):
    """A flip-flop that starts at 0. Families differ on a reset without the enable, so a register
    that has a reset must be enabled whenever that is high."""

    input: Bit
    output: Bit
    enable: Bit
    reset: Bit
    part: str

    @property
    def inputs(self) -> tuple[Bit, ...]:
        return tuple(net for net in (self.input, self.enable, self.reset) if net > 1)

    @property
    def outputs(self) -> tuple[Bit, ...]:
        return (self.output,)


Logic = Table | Chain | Ram
Cell = Logic | Register


@dataclass
class Netlist:
    """Cells and named ports. Logic comes after the logic that it reads, and nothing is inverted:
    cells and output ports read nets or constants."""

    cells: list[Cell] = field(default_factory=list)
    inputs: dict[str, list[Bit]] = field(default_factory=dict)
    outputs: dict[str, list[Bit]] = field(default_factory=dict)
    next_net: Bit = 2

    def new_nets(self, count: int) -> list[Bit]:
        first, self.next_net = self.next_net, self.next_net + 2 * count
        return list(range(first, self.next_net, 2))

    def live_nets(self) -> set[Bit]:
        """The nets on which some output depends."""
        live = {net for port in self.outputs.values() for net in port}
        waiting = self.cells[::-1]
        while True:  # registers close loops, so one pass may not reach everything
            unreached = []
            for cell in waiting:
                if live.isdisjoint(cell.outputs):
                    unreached.append(cell)
                else:
                    live.update(cell.inputs)
            if len(unreached) == len(waiting):
                return live
            waiting = unreached

    def swept(self, *dropped: str) -> "Netlist":
        """Without the `dropped` output ports, and without the cells that then serve no output."""
        outputs = {name: port for name, port in self.outputs.items() if name not in dropped}
        live = replace(self, outputs=outputs).live_nets()
        cells = [cell for cell in self.cells if not live.isdisjoint(cell.outputs)]
        return replace(self, cells=cells, outputs=outputs)
