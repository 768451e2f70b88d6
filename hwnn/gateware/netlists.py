"""A netlist in an Amaranth module: as portable logic, or in a family's own cells."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any

import numpy as np
from amaranth import Cat, ClockSignal, Const, Instance, Module, Mux, Signal, Value
from amaranth.lib.memory import Memory

from hwnn.gateware.memories import constant_words
from hwnn.gateware.pipeline import BITS_A_REGISTER
from hwnn.netlist.cells import Chain, Netlist, Ram, Register, Table
from hwnn.netlist.functions import Bit, Function, combine
from hwnn.targets.primitives import Library, Primitive, Sized


class Wires:
    """The bit of an Amaranth value that carries each net."""

    def __init__(self, netlist: Netlist, ports: Mapping[str, Value]) -> None:
        self._places: dict[Bit, tuple[Value, int]] = {0: (Const(0, 1), 0), 1: (Const(1, 1), 0)}
        self._bits: dict[Bit, Value] = {}
        for name, nets in netlist.inputs.items():
            self._carry(ports[name], nets)

    def signal(self, nets: Sequence[Bit], name: str, *, reset_less: bool = False) -> Signal:
        """The name ends in the number of its first net, by which a proof finds its way. Where
        the others of a cell's output do not follow on, they are named too."""
        in_turn = reset_less or list(nets) == list(range(nets[0], nets[0] + 2 * len(nets), 2))
        numbers = (str(net >> 1) for net in (nets[:1] if in_turn else nets))
        name = f"{name.replace(' ', '_')}_{'n'.join(numbers)}"
        signal = Signal(len(nets), name=name, reset_less=reset_less)
        self._carry(signal, nets)
        return signal

    def __getitem__(self, net: Bit) -> Value:
        if net not in self._bits:
            value, place = self._places[net]
            self._bits[net] = value if len(value) == 1 else value[place]
        return self._bits[net]

    def word(self, nets: Sequence[Bit]) -> Value:
        """Neighbouring bits of a signal go as one slice, which is quicker to emit and simulate."""
        parts = []
        places = [(*self._places[net], net) for net in nets]
        for _, run in groupby(enumerate(places), lambda at: (id(at[1][0]), at[1][1] - at[0])):
            (_, (value, first, net)), *more = run
            parts.append(value[first : first + 1 + len(more)] if more else self[net])
        return parts[0] if len(parts) == 1 else Cat(parts)

    def drive(self, m: Module, netlist: Netlist, ports: Mapping[str, Value]) -> None:
        m.d.comb += [ports[name].eq(self.word(nets)) for name, nets in netlist.outputs.items()]

    def _carry(self, value: Value, nets: Iterable[Bit]) -> None:
        self._places |= {net: (value, place) for place, net in enumerate(nets)}


def add_portable(
    m: Module, netlist: Netlist, ports: Mapping[str, Value], stored: str | None = None
) -> None:
    """Tables, additions and registers. The truth tables of the part `stored` go in init files."""
    wires, banks = Wires(netlist, ports), defaultdict(list)
    for cell in netlist.cells:
        if isinstance(cell, Register):
            banks[cell.part, cell.enable, cell.reset].append(cell)
    registers = [
        (wires.signal([cell.output for cell in some], f"{part} held", reset_less=True), some)
        for (part, _, _), bank in banks.items()
        for start in range(0, len(bank), BITS_A_REGISTER)
        for some in [bank[start : start + BITS_A_REGISTER]]
    ]
    functions = {
        output: Function(cell.inputs, truth)
        if len(cell.truths) == 1
        else combine(truth, cell.inputs)
        for cell in netlist.cells
        if isinstance(cell, Table)
        for output, truth in zip(cell.outputs, cell.truths, strict=True)
    }
    tables = (cell for cell in netlist.cells if isinstance(cell, Table) and cell.part == stored)
    kept = _stored_truths(m, {net: functions[net] for cell in tables for net in cell.outputs})
    for cell in netlist.cells:
        if isinstance(cell, Table):
            for net in cell.outputs:
                wires.signal([net], cell.part)
        elif isinstance(cell, Chain):
            wires.signal(cell.outputs, f"{cell.part} sum")
        elif isinstance(cell, Ram):
            wires.signal(cell.outputs, cell.part)

    def value(function: Function, truth: Value | None = None) -> Value:
        if truth is None and (bit := function.bit) is not None:
            return ~wires[bit ^ 1] if bit > 1 and bit & 1 else wires[bit]
        if truth is None:
            truth = Const(function.truth, 1 << len(function.inputs))
        return truth.bit_select(wires.word(function.inputs), 1)

    statements = [wires[net].eq(value(f, kept.get(net))) for net, f in functions.items()]
    for cell in netlist.cells:
        if isinstance(cell, Chain):
            first, second = (Cat(map(value, addends)) for addends in zip(*cell.places, strict=True))
            if tabled := [a for a, b in cell.places if a.bit is None and b.bit is not None]:
                # Yosys feeds the carry from the narrower operand, and from a table that takes a
                # second LUT. This 0 widens the tables, and is folded away only afterwards.
                first = Cat(first, value(tabled[0], Const(0, 1 << len(tabled[0].inputs))))
            total = first + second + wires[cell.carry_in] if cell.carry_in else first + second
            statements.append(wires.word(cell.outputs).eq(total))
        elif isinstance(cell, Ram):
            statements += _add_ram(m, cell, wires)
    m.d.comb += statements
    for signal, cells in registers:
        held = Mux(wires[cells[0].enable], wires.word([cell.input for cell in cells]), signal)
        m.d.sync += signal.eq(Mux(wires[cells[0].reset], 0, held) if cells[0].reset else held)
    wires.drive(m, netlist, ports)


def _add_ram(m: Module, ram: Ram, wires: Wires) -> list[Any]:
    """Gives its connections. Hundreds of init files would be a burden, so it holds its entries."""
    first = [ram.truth >> place & 1 for place in range(1 << len(ram.address))]
    memory = Memory(shape=1, depth=len(first), init=first, attrs={"ram_style": "distributed"})
    m.submodules[f"ram_{ram.output >> 1}"] = memory
    writing, reading = memory.write_port(), memory.read_port(domain="comb")
    return [
        Cat(writing.addr, writing.data, writing.en).eq(wires.word(ram.write)),
        reading.addr.eq(wires.word(ram.address)),
        wires[ram.output].eq(reading.data),
    ]


def _stored_truths(m: Module, functions: Mapping[Bit, Function]) -> dict[Bit, Value]:
    """One word for each table, in files by the number of inputs."""
    by_size = defaultdict(list)
    for net, function in functions.items():
        by_size[len(function.inputs)].append(net)
    words: dict[Bit, Value] = {}
    for size, nets in sorted(by_size.items()):
        truths = b"".join(functions[net].truth.to_bytes(32, "little") for net in nets)
        rows = np.frombuffer(truths, np.uint8).reshape(len(nets), -1)
        bits = np.unpackbits(rows, axis=1, count=1 << size, bitorder="little")
        words |= zip(nets, constant_words(m, f"rams{size}", bits), strict=True)
    return words


def add_mapped(m: Module, netlist: Netlist, ports: Mapping[str, Value], library: Library) -> None:
    """One instance for each of the family's cells, and no other logic."""
    wires, clock, primitives = Wires(netlist, ports), ClockSignal(), list(_mapped(netlist, library))
    outputs = [
        [("o", port, wires.signal(_listed(nets), part)) for port, nets in primitive.outputs.items()]
        for part, primitive in primitives
    ]
    for number, ((_, primitive), made) in enumerate(zip(primitives, outputs, strict=True)):
        kind, parameters, inputs, _, clocked, keep = primitive
        m.submodules[f"cell_{number}"] = Instance(
            kind,
            *[
                ("p", name, Const(*v) if isinstance(v, Sized) else v)
                for name, v in parameters.items()
            ],
            *([("a", "keep", 1)] if keep else []),
            *([("i", clocked, clock)] if clocked else []),
            *[
                ("i", port, wires[n] if isinstance(n, int) else wires.word(n))
                for port, n in inputs.items()
            ],
            *made,
        )
    wires.drive(m, netlist, ports)


def _mapped(netlist: Netlist, library: Library) -> Iterator[tuple[str, Primitive]]:
    new_nets = replace(netlist).new_nets
    for cell in netlist.cells:
        if isinstance(cell, Register):
            yield f"{cell.part} held", library.register(cell)
        elif isinstance(cell, Chain):
            yield from ((f"{cell.part} sum", each) for each in library.chain(cell, new_nets))
        elif isinstance(cell, Ram):
            assert library.ram is not None
            yield cell.part, library.ram(cell)
        else:
            yield from ((cell.part, each) for each in library.table(cell, new_nets))


def _listed(nets: Bit | Sequence[Bit]) -> Sequence[Bit]:
    return [nets] if isinstance(nets, int) else nets
