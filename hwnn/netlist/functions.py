"""Boolean functions of a few nets, as truth tables in integers.

A net is an even number. A `Bit` is a net, or a net plus one for its complement, so `bit ^ 1`
inverts at no cost. Net 0 is always low, which makes 0 and 1 the two constants.
"""

from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from typing import NamedTuple

Bit = int


class Function(NamedTuple):
    """Bit `a` of `truth` is the value when the inputs spell `a`, the first input lowest."""

    inputs: tuple[Bit, ...]
    truth: int

    @classmethod
    def of(cls, bit: "Operand") -> "Function":
        if isinstance(bit, Function):
            return bit
        return cls((), bit) if bit < 2 else cls((bit & ~1,), 0b01 if bit & 1 else 0b10)

    @property
    def bit(self) -> Bit | None:
        """The same value as a bit, if it takes no logic."""
        if len(self.inputs) > 1:
            return None
        return self.inputs[0] | self.truth & 1 if self.inputs else self.truth

    def inverted(self) -> "Function":
        return Function(self.inputs, self.truth ^ all_ones(len(self.inputs)))

    def over(self, inputs: Sequence[Bit]) -> int:
        """The truth table over other inputs, which include this function's."""
        columns = input_columns(len(inputs))
        words = tuple(columns[inputs.index(net)] for net in self.inputs)
        return _apply_cached(self.truth, words, all_ones(len(inputs)))


Operand = Bit | Function


def all_ones(inputs: int) -> int:
    """The truth table of a constant 1."""
    return (1 << (1 << inputs)) - 1


@cache
def input_columns(inputs: int) -> tuple[int, ...]:
    """The truth table of each input itself."""
    return tuple(
        all_ones(inputs) // ((1 << (1 << place)) + 1) << (1 << place) for place in range(inputs)
    )


def truth_table(inputs: int, rule: Callable[[int], object]) -> int:
    return sum(bool(rule(address)) << address for address in range(1 << inputs))


def apply(truth: int, words: Sequence[int], ones: int) -> int:
    """Evaluate a table on many cases at once. Each word has one input's value in every case."""
    if not words or not truth:
        return ones if truth else 0
    half, rest = 1 << len(words) - 1, words[:-1]
    low, high = truth & (1 << half) - 1, truth >> half
    when_low = apply(low, rest, ones)
    return when_low if low == high else when_low ^ (when_low ^ apply(high, rest, ones)) & words[-1]


_apply_cached = lru_cache(1 << 14)(apply)


def combine(truth: int, operands: Sequence[Operand]) -> Function:
    """A table of bits or of other functions, over just the nets that it depends on, in order."""
    used: set[Bit] = set()
    for operand in operands:
        used.update(operand.inputs if isinstance(operand, Function) else (operand & ~1,))
    nets = sorted(used - {0})
    columns, ones = dict(zip(nets, input_columns(len(nets)), strict=True)), all_ones(len(nets))
    words = [
        _apply_cached(operand.truth, tuple(map(columns.get, operand.inputs)), ones)
        if isinstance(operand, Function)
        else columns.get(operand & ~1, 0) ^ (ones if operand & 1 else 0)
        for operand in operands
    ]
    truth, kept = _reduced(truth, tuple(words), len(nets))
    return Function(tuple(map(nets.__getitem__, kept)), truth)


@lru_cache(1 << 14)
def _reduced(truth: int, words: tuple[int, ...], inputs: int) -> tuple[int, tuple[int, ...]]:
    truth = apply(truth, words, all_ones(inputs))
    kept = tuple(
        place
        for place, column in enumerate(input_columns(inputs))
        if (truth & column) >> (1 << place) != truth & ~column
    )
    if len(kept) < inputs:
        columns = dict(zip(kept, input_columns(len(kept)), strict=True))
        truth = apply(truth, [columns.get(p, 0) for p in range(inputs)], all_ones(len(kept)))
    return truth, kept
