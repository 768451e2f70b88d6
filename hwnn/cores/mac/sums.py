"""The adders inside the multipliers, each register just wide enough for its worst case.

They work on whole words, which lets a DSP block take them in.
"""

from collections.abc import Sequence
from typing import NamedTuple

from amaranth import Cat, Const, Mux, Shape, Signal, Value

from hwnn.gateware.pipeline import Pipeline


class Term(NamedTuple):
    """Worth value * 2**shift, with the value between `low` and `high`."""

    value: Value
    low: int
    high: int
    shift: int = 0

    @classmethod
    def of(cls, unsigned: Value, shift: int = 0) -> "Term":
        return cls(unsigned, 0, (1 << len(unsigned)) - 1, shift)


def shape_of(low: int, high: int) -> Shape:
    return Shape.cast(range(low, max(high, 1) + 1))


def tree_cycles(terms: int) -> int:
    return (terms - 1).bit_length()


def ones(width: int) -> Value:
    return Const((1 << width) - 1, width)


def resized(value: Value, width: int) -> Value:
    """The low `width` bits, of the value extended by its sign if it has one."""
    if len(value) >= width:
        return value[:width]
    spare = width - len(value)
    return Cat(value, value[-1].replicate(spare) if value.shape().signed else Const(0, spare))


def registered(pipe: Pipeline, term: Term, name: str) -> Term:
    register = Signal(shape_of(term.low, term.high), name=name, reset_less=True)
    pipe.update(register, term.value)
    return term._replace(value=register)


def delayed(pipe: Pipeline, term: Term, cycles: int, name: str) -> Term:
    return term._replace(value=pipe.delay(term.value, cycles, name))


def add(pipe: Pipeline, a: Term, b: Term, name: str) -> Term:
    """The bits below the larger shift pass the adder by."""
    a, b = sorted((a, b), key=lambda term: term.shift)
    gap = b.shift - a.shift
    upper = a.value.shift_right(gap) + b.value
    total = Cat(resized(a.value, gap), upper) if gap else upper
    if gap and upper.shape().signed:
        total = total.as_signed()
    low, high = a.low + (b.low << gap), a.high + (b.high << gap)
    return registered(pipe, Term(total, low, high, a.shift), name)


def add_all(pipe: Pipeline, terms: Sequence[Term], name: str) -> Value:
    """The sum, `tree_cycles` later. Neighbours are added first, so order terms by their shifts."""
    for level in range(tree_cycles(len(terms))):
        odd = [delayed(pipe, terms[-1], 1, f"{name}_odd{level}")] if len(terms) % 2 else []
        pairs = zip(terms[::2], terms[1::2], strict=False)
        terms = [add(pipe, a, b, f"{name}_sum{level}") for a, b in pairs] + odd
    return terms[0].value.shift_left(terms[0].shift) if terms[0].shift else terms[0].value


def add_plus_one(plain: Value, complement: Value, width: int) -> Value:
    """plain + ~complement + 1, modulo 2**width, for an unsigned `complement`.

    A carry chain takes one operand as it is, while the other may be any function that fits in the
    adder's own LUTs. Yosys keeps the order of a subtraction's operands, but not of an addition's.
    """
    spare = ones(max(0, width - len(complement)))
    return (resized(plain, width) - Cat(complement[:width], spare))[:width]


def clipped(pipe: Pipeline, level: Value, bits: int, name: str) -> Value:
    """clip(level, 0, 2**bits - 1), a cycle later."""
    signed = level.shape().signed
    size = level[:-1] if signed else level
    value = resized(size, bits)
    if len(size) > bits:
        value = Mux(size[bits:].any(), ones(bits), value)
    return pipe.register(Mux(level[-1], Const(0, bits), value) if signed else value, name)
