"""Integer arithmetic that Python has no name for."""

from typing import Any


def ceil_div(dividend: Any, divisor: Any) -> Any:
    """The quotient of integers, or of arrays of them, rounded up."""
    return -(-dividend // divisor)
