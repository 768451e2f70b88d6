"""A layered network's input stage: one-hot decoding, and constant gains as shifts and adds."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from amaranth import Const, Mux, Value

from hwnn.arithmetic import signed_powers
from hwnn.cores.mac.sums import Term, add_all, clipped, resized, shape_of, tree_cycles
from hwnn.gateware.pipeline import Pipeline
from hwnn.layers.scale.layer import NUMERIC
from hwnn.network.base import Network


@dataclass(frozen=True)
class Input:
    """One input of the first layer, as Scale defines it."""

    feature: int
    category: int
    gain: int
    offset: int
    shift: int
    code_bits: int
    bits: int

    @cached_property
    def powers(self) -> list[tuple[int, int]]:
        return signed_powers(self.gain)

    @property
    def span(self) -> tuple[int, int]:
        """The least and greatest value, just before the shift."""
        return self.offset, self.offset + self.gain * ((1 << self.code_bits) - 1)

    @property
    def addend(self) -> int:
        """The offset, less what the complements that stand for negative powers add."""
        top = (1 << self.code_bits) - 1
        return self.offset - sum(top << shift for sign, shift in self.powers if sign < 0)

    @property
    def clips(self) -> bool:
        return self.offset < 0 or self.span[1] >> self.shift >= 1 << self.bits

    @property
    def selects(self) -> bool:
        """Whether it is just one of two constants."""
        return self.category != NUMERIC or not self.gain

    @property
    def cycles(self) -> int:
        if self.selects:
            return 1
        return tree_cycles(len(self.powers)) + bool(self.addend) + self.clips

    def of(self, value: int) -> int:
        return min(max((value * self.gain + self.offset) >> self.shift, 0), (1 << self.bits) - 1)


def stage_inputs(network: Network) -> list[Input]:
    scale, widths = network.layers[0], network.coder.widths.tolist()
    return [Input(*row, widths[row[0]], int(scale.bits)) for row in scale.each()]  # type: ignore[call-arg]


def input_values(pipe: Pipeline, inputs: Sequence[Input], codes: Sequence[Value]) -> list[Value]:
    """All the inputs, after the cycles of the slowest."""
    cycles, values = max(each.cycles for each in inputs), []
    for index, each in enumerate(inputs):
        value = _value(pipe, each, codes[each.feature], f"input{index}")
        values.append(pipe.delay(value, cycles - each.cycles, f"input{index}_wait"))
    return values


def _value(pipe: Pipeline, each: Input, code: Value, name: str) -> Value:
    if each.selects:
        off, on = (Const(each.of(value), each.bits) for value in (0, 1))
        return pipe.register(Mux(code == max(each.category, 0), on, off), name)
    terms = [Term.of(code if sign > 0 else ~code, shift) for sign, shift in each.powers]
    total = add_all(pipe, terms, name)
    if each.addend:
        shape = shape_of(*each.span)
        total = resized(total + each.addend, shape.width)
        total = pipe.register(total.as_signed() if shape.signed else total, f"{name}_offset")
    level = total.shift_right(each.shift)
    return clipped(pipe, level, each.bits, name) if each.clips else resized(level, each.bits)
