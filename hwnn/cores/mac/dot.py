"""A pipelined dot product of unsigned inputs and stored weights, in DSP blocks and in LUTs.

Products add up along short chains, one a cycle, and a tree adds the chains. On 7-series a chain's
adders are free: a DSP block has its own, and a row of a LUT product shares its adder's LUTs.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

import numpy as np
from amaranth import Cat, Const, Signal, Value

from hwnn.arithmetic import ceil_div
from hwnn.cores.mac.digits import Digit, spell
from hwnn.cores.mac.sums import (
    Term,
    add,
    add_all,
    add_plus_one,
    delayed,
    ones,
    registered,
    resized,
    tree_cycles,
)
from hwnn.gateware.pipeline import Pipeline
from hwnn.gateware.trees import select


@dataclass(frozen=True)
class Dot:
    """The shape of one dot product. Its first `dsp_inputs` products are DSP blocks."""

    inputs: int
    x_bits: int
    weight_bits: int  # signed, as a DSP block reads them
    digits: tuple[Digit, ...]  # as LUTs read them
    longest_chain: int
    dsp_inputs: int = 0

    def _chains(self, start: int, end: int) -> list[range]:
        count = ceil_div(end - start, self.longest_chain)
        length = ceil_div(end - start, max(1, count))
        return [range(at, min(at + length, end)) for at in range(start, end, max(1, length))]

    @cached_property
    def dsp_chains(self) -> list[range]:
        return self._chains(0, self.dsp_inputs)

    @cached_property
    def lut_chains(self) -> list[range]:
        """Each is built once for each digit."""
        return self._chains(self.dsp_inputs, self.inputs)

    @cached_property
    def chain_cycles(self) -> int:
        dsp = [len(chain) + 1 for chain in self.dsp_chains[:1]]
        return max(dsp + [len(chain) for chain in self.lut_chains[:1]])

    @cached_property
    def cycles(self) -> int:
        terms = len(self.dsp_chains) + len(self.lut_chains) * len(self.digits)
        return self.chain_cycles + tree_cycles(terms)

    @cached_property
    def code_bits(self) -> int:
        return sum(digit.code_bits for digit in self.digits)

    @property
    def word_bits(self) -> int:
        return self.field_start(self.inputs)

    def field_start(self, index: int) -> int:
        in_dsp = min(index, self.dsp_inputs)
        return in_dsp * self.weight_bits + (index - in_dsp) * self.code_bits

    @property
    def chain_excess(self) -> int:
        """Each adder along a chain of LUTs adds one too many."""
        adders = sum(len(chain) - 1 for chain in self.lut_chains)
        return adders * sum(1 << digit.shift for digit in self.digits)

    def encode(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Weights [..., inputs] as words [..., bits], and the excess [...] of each word's sum."""
        plain = weights[..., : self.dsp_inputs, None] >> np.arange(self.weight_bits) & 1
        codes, excess = spell(weights[..., self.dsp_inputs :], self.digits, self.x_bits)
        fields = [part.reshape(*weights.shape[:-1], -1) for part in (plain.astype(np.uint8), codes)]
        return np.concatenate(fields, axis=-1), excess.sum(axis=-1) + self.chain_excess


class DotInputs:
    """A dot product's inputs, each delayed to its place in a chain. Many nodes may share them."""

    def __init__(self, pipe: Pipeline, dot: Dot, inputs: list[Value], name: str) -> None:
        self.pipe, self.dot, self.name = pipe, dot, name
        chains = dot.dsp_chains + dot.lut_chains
        self._places = [place for chain in chains for place in range(len(chain))]
        self._inputs = self._skewed(inputs, "x")
        self._rows: dict[tuple[int, int, int, bool], Value] = {}

    def times(self, word: Value, *, constant: bool = False) -> Value:
        """The sum and its excess, `dot.cycles` later. A `constant` word needs no delays."""
        dot, terms = self.dot, []
        fields = [word[dot.field_start(i) : dot.field_start(i + 1)] for i in range(dot.inputs)]
        if not constant:
            fields = self._skewed(fields, "w")
        starts = accumulate((digit.code_bits for digit in dot.digits), initial=0)
        for chain in dot.dsp_chains:
            terms.append((self._dsp_chain(chain, fields), len(chain) + 1))
        for digit, start in zip(dot.digits, starts, strict=False):
            codes = [field[start : start + digit.code_bits] for field in fields]
            terms += [(self._lut_chain(each, digit, codes), len(each)) for each in dot.lut_chains]
        name = f"{self.name}_wait"
        ready = [delayed(self.pipe, term, dot.chain_cycles - took, name) for term, took in terms]
        return add_all(self.pipe, ready, self.name)

    def _skewed(self, values: list[Value], label: str) -> list[Value]:
        """Each value delayed by its place, with one register a cycle for all that still wait."""
        values = list(values)
        for cycle in range(max(self._places)):
            waiting = [index for index, place in enumerate(self._places) if place > cycle]
            word = Cat(values[index] for index in waiting)
            word, start = self.pipe.delay(word, 1, f"{self.name}_{label}{cycle}"), 0
            for index in waiting:
                width = len(values[index])
                values[index], start = word[start : start + width], start + width
        return values

    def _dsp_chain(self, chain: range, fields: list[Value]) -> Term:
        reach = (1 << self.dot.x_bits) - 1 << self.dot.weight_bits - 1
        products = [
            registered(
                self.pipe,
                Term(
                    self._in_dsp(self._inputs[index] * fields[index].as_signed()), -reach, reach - 1
                ),
                f"{self.name}_product",
            )
            for index in chain
        ]
        total = registered(self.pipe, products[0], f"{self.name}_dsp")
        for product in products[1:]:
            total = add(self.pipe, total, product, f"{self.name}_dsp")
        return total

    def _in_dsp(self, product: Value) -> Value:
        """Left alone, Vivado makes logic of a narrow product, and the plan's LUTs run out."""
        wire = Signal(product.shape(), name=f"{self.name}_times", attrs={"use_dsp": "yes"})
        self.pipe.m.d.comb += wire.eq(product)
        return wire

    def _lut_chain(self, chain: range, digit: Digit, codes: list[Value]) -> Term:
        bits, total = digit.row_bits(self.dot.x_bits), None
        for place, index in enumerate(chain):
            rows = [self._row(index, value, bits, place > 0) for value in digit.values]
            row, high = select(rows, codes[index]), (place + 1 << bits) - 1
            if total is not None:
                row = add_plus_one(total.value, row, high.bit_length())
            total = registered(self.pipe, Term(row, 0, high, digit.shift), f"{self.name}_row")
        assert total is not None
        return total

    def _row(self, index: int, multiple: int, bits: int, complement: bool) -> Value:
        if not multiple:
            return ones(bits) if complement else Const(0, bits)
        key = index, abs(multiple), bits, complement ^ (multiple < 0)
        if key not in self._rows:
            row = resized(Cat(Const(0, abs(multiple) - 1), self._inputs[index]), bits)
            self._rows[key] = self.pipe.wire(~row if key[-1] else row, f"{self.name}_multiple")
        return self._rows[key]
