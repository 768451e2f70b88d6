"""A core as Yosys reads it from the files, run on symbols for some cycles."""

import re
from collections.abc import Callable, Generator, Mapping, Sequence
from itertools import chain, count
from typing import Any

from hwnn.boolean.graph import Graph, Literal, Word
from hwnn.errors import CheckFailed

Wire = int | str  # Yosys's number for a bit, or "0", "1", "x" or "z"
# Works out a function. It yields each (wire, cycle) that it needs, and is sent that one's function.
Working = Generator[tuple[Wire, int], Literal, Literal]

# Yosys turns all other cells into gates of one bit.
WORD_CELLS = ("$mux", "$shr", "$shiftx", "$dff", "$mem_v2", "$mul")


class Design:
    """The cells of one flat module."""

    def __init__(self, module: Mapping[str, Any], graph: Graph) -> None:
        self.graph = graph
        self.ports: dict[str, list[Wire]] = {n: p["bits"] for n, p in module["ports"].items()}
        self.inputs = {
            wire: (name, place)
            for name, port in module["ports"].items()
            if port["direction"] == "input"
            for place, wire in enumerate(port["bits"])
        }
        self.drivers: dict[Wire, tuple[Mapping[str, Any], int]] = {}
        for cell in module["cells"].values():
            pins = cell["connections"]
            if cell["type"] == "$dff" and (
                pins["CLK"] != self.ports["clk"] or not _number(cell, "CLK_POLARITY")
            ):
                raise CheckFailed("Not proved: a register is not clocked by the rise of clk.")
            for pin in (p for p, way in cell.get("port_directions", {}).items() if way != "input"):
                for place, wire in enumerate(pins[pin]):
                    if wire in self.drivers or wire in self.inputs or isinstance(wire, str):
                        raise CheckFailed("Not proved: a wire has two drivers.")
                    self.drivers[wire] = cell, place
        self.registers = [w for w, (cell, _) in self.drivers.items() if cell["type"] == "$dff"]
        self.start = {wire: graph.variable() for wire in self.registers}
        # A wire's name ends in the numbers of its nets, or the first's. That is a hint, no more.
        self.nets: dict[Wire, int] = {}
        for name, named in module["netnames"].items():
            if "held" not in name and (found := re.fullmatch(r"[a-z]\w*_(\d+(n\d+)*)", name)):
                *listed, last = (2 * int(number) for number in found[1].split("n"))
                self.nets |= zip(named["bits"], chain(listed, count(last, 2)), strict=False)


class Run:
    """The design's wires in each cycle, from any state at all. Only what is read is worked out.

    `inputs` gives the ports of a cycle; those that it leaves out may be anything. `settle` may
    swap the function of a net for an equal one. If `blind`, memories and products may be anything.
    """

    def __init__(
        self,
        design: Design,
        inputs: Callable[[int], Mapping[str, Sequence[Literal]]],
        settle: Callable[[int, Literal], Literal] = lambda net, literal: literal,
        blind: bool = False,
    ) -> None:
        self.design, self.graph, self._inputs, self._settle = design, design.graph, inputs, settle
        self._blind = blind
        self._values: dict[tuple[Wire, int], Literal | None] = {}

    def port(self, name: str, cycle: int) -> Word:
        return [self.value(wire, cycle) for wire in self.design.ports[name]]

    def bit(self, name: str, cycle: int) -> Literal:
        return self.value(self.design.ports[name][0], cycle)

    def state(self, cycle: int) -> Word:
        return [self.value(wire, cycle) for wire in self.design.registers]

    def value(self, wire: Wire, cycle: int) -> Literal:
        """With a stack of its own, as the logic behind a wire may be deeper than Python's."""
        stack: list[Working] = [self._worked_out(wire, cycle)]
        found: Any = None
        while stack:
            try:
                needed = stack[-1].send(found)
            except StopIteration as finished:
                stack.pop()
                found = finished.value
            else:
                if (found := self._values.get(needed)) is None:
                    stack.append(self._worked_out(*needed))
        return found

    def _worked_out(self, wire: Wire, cycle: int) -> Working:
        if isinstance(wire, str):
            return int(wire) if wire in "01" else self.graph.variable()
        if (wire, cycle) not in self._values:
            self._values[wire, cycle] = None
            literal = yield from self._driven(wire, cycle)
            if wire in self.design.nets:
                literal = self._settle(self.design.nets[wire], literal)
            self._values[wire, cycle] = literal
        if (known := self._values[wire, cycle]) is None:
            raise CheckFailed("Not proved: the logic has a loop.")
        return known

    def _driven(self, wire: Wire, cycle: int) -> Working:
        graph = self.graph
        if wire in self.design.inputs:
            name, place = self.design.inputs[wire]
            given = self._inputs(cycle).get(name)
            return graph.variable() if given is None else given[place]
        if wire not in self.design.drivers:
            return graph.variable()
        cell, place = self.design.drivers[wire]
        pins = cell["connections"]

        def pin(name: str, at: int = place) -> tuple[Wire, int]:
            return pins[name][at], cycle

        match cell["type"]:
            case "$mem_v2" | "$mul" | "$shr" | "$shiftx" if self._blind and _is_data(cell):
                return graph.variable()
            case "$dff":
                return (yield pins["D"][place], cycle - 1) if cycle else self.design.start[wire]
            case "$mux" | "$_MUX_":
                if (select := (yield pin("S", 0))) < 2:
                    return (yield pin("B" if select else "A"))
                return graph.mux(select, (yield pin("B")), (yield pin("A")))
            case "$_NOT_":
                return (yield pin("A")) ^ 1
            case "$_AND_":
                return graph.mux((yield pin("A")), (yield pin("B")), 0)
            case "$_OR_":
                return graph.mux((yield pin("A")), 1, (yield pin("B")))
            case "$_XOR_" | "$_XNOR_":
                odd = graph.xor((yield pin("A")), (yield pin("B")))
                return odd ^ (cell["type"] == "$_XNOR_")
            case "$shr" | "$shiftx" if not (_number(cell, "A_SIGNED") or _number(cell, "B_SIGNED")):
                beyond = "0" if cell["type"] == "$shr" else "x"
                return (yield from self._selected(pins["A"][place:], pins["B"], beyond, cycle))
            case "$mem_v2" if not any(
                _number(cell, name) for name in ("WR_PORTS", "RD_CLK_ENABLE", "OFFSET")
            ):
                port, column = divmod(place, width := _number(cell, "WIDTH"))
                address = pins["RD_ADDR"][port * _number(cell, "ABITS") :][: _number(cell, "ABITS")]
                entries = cell["parameters"]["INIT"][-1 - column :: -width]
                return (yield from self._selected(entries, address, "x", cycle))
        raise CheckFailed(f"Not proved: the proof does not know this use of {cell['type']}.")

    def _selected(
        self, entries: Sequence[Wire], address: Sequence[Wire], beyond: Wire, cycle: int
    ) -> Working:
        bits = []
        for wire in address:
            bits.append((yield wire, cycle))

        def among(first: int, size: int) -> Working:
            if first >= len(entries) or not size:
                return (yield (entries[first] if first < len(entries) else beyond), cycle)
            bit, half = bits[size - 1], 1 << size - 1
            if bit < 2:
                return (yield from among(first + bit * half, size - 1))
            high = yield from among(first + half, size - 1)
            return self.graph.mux(bit, high, (yield from among(first, size - 1)))

        return (yield from among(0, len(bits)))


def _number(cell: Mapping[str, Any], parameter: str) -> int:
    return int(cell["parameters"][parameter] or "0", 2)


def _is_data(cell: Mapping[str, Any]) -> bool:
    """A shift of an unsigned number may be one of the handshake's own tables."""
    return cell["type"] in ("$mem_v2", "$mul") or bool(_number(cell, "A_SIGNED"))
