"""A family's own cells, as a netlist is mapped to them."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from hwnn.netlist.cells import Chain, Ram, Register, Table
from hwnn.netlist.functions import Bit, all_ones

NewNets = Callable[[int], list[Bit]]


class Sized(NamedTuple):
    """A parameter that is a number of so many bits."""

    value: int
    bits: int


class Primitive(NamedTuple):
    """One instance of a vendor's cell. A port has a net, a constant, or a list of them."""

    kind: str
    parameters: dict[str, Sized | int | str]
    inputs: dict[str, Bit | Sequence[Bit]]
    outputs: dict[str, Bit | Sequence[Bit]]
    clock: str | None = None  # the port that takes it
    keep: bool = False  # from synthesis, which would change what the cell costs


class Library(NamedTuple):
    """How a family builds each kind of cell. `models` are Yosys's files of their behaviour."""

    table: Callable[[Table, NewNets], Iterator[Primitive]]
    chain: Callable[[Chain, NewNets], Iterator[Primitive]]
    register: Callable[[Register], Primitive]
    models: tuple[str, ...]
    ram: Callable[[Ram], Primitive] | None = None


class Join(NamedTuple):
    """A slice's multiplexer that joins two LUTs, by its kind and the names of its pins."""

    kind: str
    low: str
    high: str
    select: str
    output: str


def repeated(truth: int, inputs: int, wanted: int) -> int:
    """The truth table with more inputs, on which it does not depend."""
    return truth * (all_ones(wanted) // all_ones(inputs))


def joined_luts(
    table: Table,
    new_nets: NewNets,
    lut: Callable[[Sequence[Bit], int, Bit], Primitive],
    joins: Sequence[Join],
    lut_size: int,
) -> Iterator[Primitive]:
    """A table as LUTs and the slice's multiplexers, the lowest of which is the first join."""
    inputs, (truth,), (output,) = table.inputs, table.truths, table.outputs
    if len(inputs) <= lut_size:
        yield lut(inputs, truth, output)
        return
    low, high = new_nets(2)
    for net, half in zip((high, low), divmod(truth, 1 << (1 << len(inputs) - 1)), strict=True):
        part = Table(inputs[:-1], (half,), (net,), table.part)
        yield from joined_luts(part, new_nets, lut, joins, lut_size)
    join = joins[len(inputs) - lut_size - 1]
    pins = {join.low: low, join.high: high, join.select: inputs[-1]}
    yield Primitive(join.kind, {}, {**pins}, {join.output: output})


def addends(chain: Chain) -> list[tuple[Bit, Bit]]:
    """Of a chain on a family whose places add nets."""
    return [(a.bit or 0, b.bit or 0) for a, b in chain.places]
