"""How many RAMs and comparators a LUT budget buys."""

from bisect import bisect_right
from dataclasses import dataclass
from functools import lru_cache
from math import ceil

from hwnn.errors import InputError
from hwnn.netlist import cost

MAX_RAMS_PER_CLASS = 1 << 13
MAX_BUDGET = 1_000_000
UNLIMITED = 1 << 30


@lru_cache(1 << 14)
def core_luts(encoder_luts: int, rams: int, classes: int, lut_size: int) -> int:
    return cost.tuned_core_luts(encoder_luts, [rams] * classes, lut_size)


@lru_cache(1 << 10)
def core_flip_flops(rams: int, classes: int, lut_size: int) -> int:
    """All but the input bits' own: the votes, the adders, the argmax and the handshake."""
    latency = 2 + cost.popcount_cycles([rams], lut_size) + cost.argmax_cycles(classes)
    parts = cost.popcount_cost([rams] * classes, lut_size) + cost.handshake_cost(latency)
    return rams * classes + ceil(
        (parts + cost.argmax_cost(classes, rams.bit_length(), lut_size)).ff
    )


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
        flip_flops = core_flip_flops(1, self.classes, self.lut_size) + 1
        least = max(self.core_luts(encoder_luts, 1), ceil(flip_flops / 2))
        if self.luts is not None and self.luts < least:
            raise InputError(
                f"lut_budget={self.luts} is too small for {self.classes} classes. "
                f"The least that works is lut_budget={least}."
            )

    def holds(self, rams: int, encoder_luts: int, bits: int) -> bool:
        """Whether `rams` for each class fit beside an encoder that makes `bits` input bits."""
        if self.luts is None:
            return rams <= self.most_rams
        return self.core_luts(encoder_luts, rams) <= self.luts and bits <= self._bits_beside(rams)

    @property
    def most_rams(self) -> int:
        if self.classes == 1:
            return 1
        return self.rams or min(MAX_RAMS_PER_CLASS, (self.luts or 0) // self.classes)

    def rams_beside(self, encoder_luts: int, bits: int) -> int:
        """Adders do not always grow with their inputs, so more may fit; but this many do."""
        counts = range(1, self.most_rams + 1)
        return bisect_right(counts, False, key=lambda n: not self.holds(n, encoder_luts, bits))

    def encoder_beside(self, rams: int) -> tuple[int, int]:
        """The LUTs and the flip-flops that are left for input bits."""
        if self.luts is None:
            return UNLIMITED, UNLIMITED
        luts = bisect_right(range(self.luts), self.luts, key=lambda n: self.core_luts(n, rams)) - 1
        return luts, self._bits_beside(rams)

    def _bits_beside(self, rams: int) -> int:
        """Each input bit takes a flip-flop, and a chip has two of those for each LUT."""
        return 2 * (self.luts or 0) - core_flip_flops(rams, self.classes, self.lut_size)
