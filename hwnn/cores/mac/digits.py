"""Weights as signed digits, so that a product in LUTs is a few rows that need no adder to make.

A row is 0, x or 2x, or for a negative digit the complement of one of them. A complement exceeds
the true row by a constant that depends on the weight alone, so the node's bias takes it back.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

LOWER_DIGITS = ((0, 1), (-1, 0), (-1, 0, 1, 2), (-2, -1, 0, 1))


@dataclass(frozen=True)
class Digit:
    """Worth values[code] * 2**shift. The values are in rising order."""

    values: tuple[int, ...]
    shift: int = 0

    @property
    def code_bits(self) -> int:
        return max(1, (len(self.values) - 1).bit_length())

    def row_bits(self, x_bits: int) -> int:
        return x_bits + (2 in self.values or -2 in self.values)


def binary_digits(bits: int) -> tuple[Digit, ...]:
    return tuple(Digit((0, 1), shift) for shift in range(bits))


@cache
def digits_for(low: int, high: int, lut_size: int) -> tuple[Digit, ...]:
    """The cheapest digits that spell every weight from `low` to `high`, lowest first."""
    options: list[tuple[Digit, ...]] = []
    if -2 <= low <= high <= 2:
        options.append((Digit(tuple(range(low, high + 1))),))
        if high - low < 4:
            return options[0]
    for values in LOWER_DIGITS:
        radix = len(values)
        rest = digits_for((low - values[0]) // radix, (high - values[0]) // radix, lut_size)
        raised = (Digit(digit.values, digit.shift + radix // 2) for digit in rest)
        options.append((Digit(values), *raised))

    def price(digit: Digit) -> int:
        """In tenths of a row. Five values take a third code bit, and a second LUT4."""
        return 10 + 2 * digit.code_bits + (6 if lut_size == 4 and digit.code_bits > 2 else 0)

    return min(options, key=lambda digits: sum(map(price, digits)))


def spell(
    weights: np.ndarray, digits: tuple[Digit, ...], x_bits: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each weight's codes as bits [..., code bits], and by how much its rows exceed its product."""
    rest, bits, excess = weights.astype(np.int64), [], np.zeros(weights.shape, np.int64)
    for digit in digits:
        values = np.array(digit.values)
        if digit is digits[-1]:
            codes = np.searchsorted(values, rest).clip(max=len(values) - 1)
        else:
            rest, codes = np.divmod(rest - values[0], len(values))
        bits += [(codes >> bit & 1).astype(np.uint8) for bit in range(digit.code_bits)]
        excess += (values[codes] < 0) * ((1 << digit.row_bits(x_bits)) - 1 << digit.shift)
    return np.stack(bits, axis=-1), excess
