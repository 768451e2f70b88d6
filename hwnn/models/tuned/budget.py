"""How many RAMs and comparators a LUT budget buys."""

from bisect import bisect_right
from dataclasses import dataclass
from functools import cache

from hwnn.errors import InputError
from hwnn.network import cost

MAX_RAMS_PER_CLASS = 1 << 13
MAX_BUDGET = 1_000_000
FIXED_FLIP_FLOPS = 150
UNLIMITED = 1 << 30


@cache
def core_luts(encoder_luts: int, rams: int, classes: int, lut_size: int) -> int:
    return cost.tuned_core_luts(encoder_luts, [rams] * classes, lut_size)


@dataclass(frozen=True)
class Budget:
    """Either `luts` for the whole core, or `rams` for each class and comparators unlimited."""

    luts: int | None
    rams: int | None
    classes: int
    lut_size: int

    def core_luts(self, encoder_luts: int, rams: int) -> int:
        return core_luts(encoder_luts, rams, self.classes, self.lut_size)

    def require(self, encoder_luts: int) -> None:
        """Refuse a budget without room for one RAM a class and `encoder_luts`."""
        least = self.core_luts(encoder_luts, 1)
        if self.luts is not None and self.luts < least:
            raise InputError(
                f"lut_budget={self.luts} is too small for {self.classes} classes. "
                f"The least that works is lut_budget={least}."
            )

    def rams_beside(self, encoder_luts: int) -> int:
        """RAMs for each class. Adders are not quite monotonic, but what is returned fits."""
        if self.luts is None:
            return self.rams or 1
        counts = range(1, min(MAX_RAMS_PER_CLASS, self.luts // self.classes) + 1)
        return max(
            1, bisect_right(counts, self.luts, key=lambda n: self.core_luts(encoder_luts, n))
        )

    def encoder_beside(self, rams: int) -> tuple[int, int]:
        """The LUTs and the flip-flops that are left for input bits."""
        if self.luts is None:
            return UNLIMITED, UNLIMITED
        luts = bisect_right(range(self.luts), self.luts, key=lambda n: self.core_luts(n, rams)) - 1
        flip_flops = 2 * self.luts - 2 * rams * self.classes - FIXED_FLIP_FLOPS
        return luts, max(flip_flops, self.luts // 2)
