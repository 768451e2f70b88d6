"""Integer arithmetic that Python has no name for."""

from typing import Any


def ceil_div(dividend: Any, divisor: Any) -> Any:
    """The quotient of integers, or of arrays of them, rounded up."""
    return -(-dividend // divisor)


def signed_powers(value: int) -> list[tuple[int, int]]:
    """The fewest (sign, shift) whose sign * 2**shift add up to the value, lowest first."""
    powers, shift = [], 0
    while value:
        if value & 1:
            powers.append((2 - (value & 3), shift))
            value -= powers[-1][0]
        value, shift = value >> 1, shift + 1
    return powers


def roundest(low: int, high: int) -> int:
    """The number from `low` to `high` with most low zeros, whose comparator is the smallest."""
    zeros = ((low - 1) ^ high).bit_length() - 1
    return high >> zeros << zeros
