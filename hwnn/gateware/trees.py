"""Balanced trees of logic."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from amaranth import Mux, Value

T = TypeVar("T")


def balanced(items: Sequence[T], combine: Callable[[T, T], T]) -> T:
    """Reduce as a tree. A linear chain is slow in hardware and overflows Amaranth's recursion."""
    if len(items) == 1:
        return items[0]
    half = (len(items) + 1) // 2
    return combine(balanced(items[:half], combine), balanced(items[half:], combine))


def select(choices: Sequence[Value], index: Value) -> Value:
    """choices[index]; an index past the end gives one of the choices."""
    for bit in index:
        pairs = [choices[start : start + 2] for start in range(0, len(choices), 2)]
        choices = [Mux(bit, pair[1], pair[0]) if len(pair) == 2 else pair[0] for pair in pairs]
    return choices[0]


def select_byte(value: Value, index: Value) -> Value:
    """Two-way choices map to half the LUTs of a Switch."""
    parts = [value[start : start + 8] for start in range(0, len(value), 8)]
    return select(parts, index[: (len(parts) - 1).bit_length()])
