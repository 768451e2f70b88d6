"""Make a netlist, folding constants and sharing equal tables on the way."""

from collections.abc import Iterable, Sequence
from math import inf
from typing import NamedTuple

from hwnn.netlist.cells import Cell, Chain, Netlist, Register, Table
from hwnn.netlist.fabric import Fabric
from hwnn.netlist.functions import Bit, Function, Operand, all_ones, combine

Word = list[Bit]  # an unsigned number, lowest bit first

MUX = 0b11001010  # of (if low, if high, select)
XOR = 0b0110
PACKING = 2  # a netlist may shrink this much when it is packed


def joined(words: Iterable[Word]) -> Word:
    return [bit for word in words for bit in word]


def split(bits: Word, width: int) -> list[Word]:
    return [bits[start : start + width] for start in range(0, len(bits), width)]


def resized(word: Word, width: int, *, signed: bool = False) -> Word:
    """The same number in another width, or its low bits."""
    return (word + [word[-1] if signed else 0] * width)[:width]


class Sum(NamedTuple):
    """A weighted sum as it was built: the bits that each compressor took, and those it gave."""

    terms: list[tuple[Bit, int]]
    constant: int
    steps: list[tuple[list[tuple[Bit, int]], list[tuple[Bit, int]]]]
    word: Word


class TooLarge(Exception):
    """The netlist has passed the builder's `most_luts`."""


class Builder:
    """Adds cells to a netlist, each charged to the current `part`.

    Small gates are fine: `packing` later merges those that fit in one LUT.
    """

    def __init__(self, fabric: Fabric, most_luts: float = inf, first_net: Bit = 2) -> None:
        self.fabric, self.netlist, self.part = fabric, Netlist(next_net=first_net), ""
        self.room = most_luts
        self.sums: list[Sum] | None = None  # a proof asks for them by putting a list here
        self._tables: dict[Function, Bit] = {}
        self._asked: dict[tuple[Operand, ...], Function] = {}
        self._functions: dict[Bit, tuple[Function, str]] = {}
        self._arrivals: dict[Bit, float] = {}

    def input(self, name: str, width: int) -> Word:
        self.netlist.inputs[name] = self.netlist.new_nets(width)
        return self.netlist.inputs[name]

    def output(self, name: str, bits: Sequence[Bit]) -> None:
        self.netlist.outputs[name] = [self.plain(bit) for bit in bits]

    def arrival(self, bit: Bit) -> float:
        """How long after the inputs a bit is ready, in nanoseconds."""
        return self._arrivals.get(bit & ~1, 0)

    def add(self, cell: Cell) -> None:
        self.netlist.cells.append(cell)
        if isinstance(cell, Register):
            return
        ready = max(map(self.arrival, cell.inputs), default=0) + self.fabric.delay(cell)
        self._arrivals |= dict.fromkeys(cell.outputs, ready)
        self.room -= self.fabric.luts(cell)
        if self.room < 0:
            raise TooLarge

    def place(self, operand: Operand) -> Bit:
        """The bit that carries a function."""
        function = Function.of(operand)
        if (bit := function.bit) is not None:
            return bit
        if len(function.inputs) > self.fabric.widest_table:
            return self._split(function)
        if function not in self._tables and function.inverted() in self._tables:
            return self._tables[function.inverted()] ^ 1
        return self._table(function, self.part)

    def table(self, truth: int, operands: Sequence[Operand]) -> Bit:
        key = truth, *operands  # wide tuples ask for the same decoders many times
        if key not in self._asked:
            self._asked[key] = combine(truth, operands)
        function = self._asked[key]
        return (len(function.inputs) > 1 and self._tables.get(function)) or self.place(function)

    def plain(self, bit: Bit) -> Bit:
        """The same value on a net of its own, for a reader that cannot invert."""
        if bit < 2 or not bit & 1:
            return bit
        function, part = self._functions.get(bit ^ 1, (Function.of(bit ^ 1), self.part))
        return self._table(function.inverted(), part)

    def all_of(self, bits: Sequence[Bit]) -> Bit:
        size, bits = self.fabric.lut_size, [bit for bit in dict.fromkeys(bits) if bit != 1]
        # The first gate takes the odd bits, so that every other LUT is full.
        take, start = (len(bits) - 2) % (size - 1) + 2, 0
        while len(bits) - start > 1:
            bits.append(self.table(1 << (1 << take) - 1, bits[start : start + take]))
            take, start = size, start + take
        return bits[-1] if bits else 1

    def any_of(self, bits: Sequence[Bit]) -> Bit:
        return self.all_of([bit ^ 1 for bit in bits]) ^ 1

    def any_product(self, products: Sequence[Sequence[Bit]]) -> Bit:
        """The OR of ANDs, with as many whole products in each LUT as it has inputs for."""
        groups: list[list[Function]] = []
        nets: set[Bit] = set()
        for bits in products:
            if len(bits) > self.fabric.lut_size:
                bits = [self.all_of(bits)]
            product = combine(1 << (1 << len(bits)) - 1, bits)
            nets.update(product.inputs)
            if not groups or max(len(nets), len(groups[-1]) + 1) > self.fabric.lut_size:
                groups.append([])
                nets = set(product.inputs)
            groups[-1].append(product)
        return self.any_of([self.table(all_ones(len(group)) - 1, group) for group in groups])

    def mux(self, select: Bit, if_high: Sequence[Bit], if_low: Sequence[Bit]) -> Word:
        pairs = zip(if_low, if_high, strict=True)
        return [self.table(MUX, [low, high, select]) for low, high in pairs]

    def chain(self, places: Sequence[tuple[Operand, Operand]], carry_in: Bit, width: int) -> Word:
        """The low `width` bits of the sum. Six-input LUTs take functions as addends: two with one
        input fewer than a dual-output LUT between them, or one of that size and a bit."""
        if self.fabric.adds_functions:
            addends = [(Function.of(a), self._second_addend(a, b)) for a, b in places]
        else:  # the carry gets out through one more place
            padded = [*places, (0, 0)][:width]
            addends = [(self._wire(a), self._wire(b)) for a, b in padded]
        outputs = self.netlist.new_nets(width)
        self.add(Chain(tuple(addends[:width]), self.plain(carry_in), tuple(outputs), self.part))
        return outputs if self.fabric.adds_functions else _folded(addends, carry_in, outputs)

    def register(self, bit: Bit, enable: Bit, reset: Bit = 0, output: Bit | None = None) -> Bit:
        """Give `output`, from `netlist.new_nets`, for a register whose input depends on it."""
        output = output or self.netlist.new_nets(1)[0]
        self.add(Register(self.plain(bit), output, self.plain(enable), reset, self.part))
        return output

    def _wire(self, operand: Operand) -> Function:
        return Function.of(self.plain(self.place(operand)))

    def _second_addend(self, first: Operand, second: Operand) -> Function:
        """On a LUT's last input it cannot be inverted, as the carry logic does not see that."""
        inputs = {*Function.of(first).inputs, *Function.of(second).inputs}
        roomy = self.fabric.dual_output and len(inputs) < self.fabric.lut_size
        return Function.of(second) if roomy else self._wire(second)

    def _table(self, function: Function, part: str) -> Bit:
        if function not in self._tables:
            (net,) = self.netlist.new_nets(1)
            self.add(Table(function.inputs, (function.truth,), (net,), part))
            self._tables[function], self._functions[net] = net, (function, part)
        return self._tables[function]

    def _split(self, function: Function) -> Bit:
        """Quarters of the table, and a four-way multiplexer of one LUT6 or of two LUT4s."""
        *rest, low, high = function.inputs
        if len(rest) < self.fabric.widest_table:
            rest, size = [*rest, low], 2 << len(rest)
            halves = divmod(function.truth, 1 << size)
            if_high, if_low = (self.table(half, rest) for half in halves)
            return self.mux(high, [if_high], [if_low])[0]
        mask = all_ones(len(rest))
        a, b, c, d = (self.table(function.truth >> (n << len(rest)) & mask, rest) for n in range(4))
        # While `high` is set, the first LUT hands `low` on to the second.
        first = self.table(MUX, [combine(MUX, [a, b, low]), low, high])
        return self.table(MUX, [first, combine(MUX, [c, d, first]), high])


def _folded(addends: Sequence[tuple[Function, Function]], carry_in: Bit, outputs: Word) -> Word:
    """A chain's sum, with each bit that constants reduce to another bit replaced by that one.

    Yosys finds these too, and would add a LUT for them that nothing had counted.
    """
    word, carry = [], Function.of(carry_in).bit
    for (first, second), output in zip(addends, outputs, strict=True):
        low, high = sorted((first.bit or 0, second.bit or 0))
        if carry is None and high < 2:  # the sum shows the carry
            carry = output ^ low ^ high
        bits = None if carry is None else sorted((low, high, carry))
        if bits and bits[1] < 2:
            word.append(bits[0] ^ bits[1] ^ bits[2])
            carry = bits[0] if bits[0] == bits[1] else bits[2]
        else:
            word.append(output)
            carry = None
    return word
