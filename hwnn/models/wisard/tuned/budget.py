"""How many RAMs and comparators a LUT budget buys."""

from bisect import bisect_right
from dataclasses import dataclass

from hwnn.errors import InputError
from hwnn.netlist.one_clock import core_luts
from hwnn.netlist.part_counts import argmax_luts, popcount_luts
from hwnn.network.ram.network import RamNetwork
from hwnn.targets import with_lut_size

MAX_RAMS_PER_CLASS = 1 << 13
MAX_BUDGET = 1_000_000
UNLIMITED = 1 << 30


@dataclass(frozen=True)
class Budget:
    """Either `luts` for the whole core, or `rams` for each class and comparators unlimited.

    It must hold on every family whose LUTs have `lut_size` inputs.
    """

    luts: int | None
    rams: int | None
    classes: int
    lut_size: int

    def core_luts(self, encoder_luts: int, rams: int) -> int:
        """From the counts of the parts, before any two of them share a LUT."""
        shared = max(
            self.classes * popcount_luts(rams, family.fabric)
            + argmax_luts(self.classes, rams.bit_length(), family.fabric)
            for family in with_lut_size(self.lut_size)
        )
        return encoder_luts + self.classes * rams + shared

    def spare(self, network: RamNetwork) -> int:
        """The LUTs that a network's whole core leaves over, by its exact count."""
        if self.luts is None:
            return UNLIMITED
        return self.luts - max(core_luts(network, f.fabric) for f in with_lut_size(self.lut_size))

    def require(self, encoder_luts: int) -> None:
        """Refuse a budget without room for one RAM a class and `encoder_luts`."""
        least = self.core_luts(encoder_luts, 1)
        if self.luts is not None and self.luts < least:
            raise InputError(
                f"lut_budget={self.luts} is too small for {self.classes} classes. "
                f"The least that works is lut_budget={least}."
            )

    def holds(self, rams: int, encoder_luts: int) -> bool:
        """Whether `rams` for each class fit beside an encoder."""
        if self.luts is None:
            return rams <= self.most_rams
        return self.core_luts(encoder_luts, rams) <= self.luts

    @property
    def most_rams(self) -> int:
        if self.classes == 1:
            return 1
        return self.rams or min(MAX_RAMS_PER_CLASS, (self.luts or 0) // self.classes)

    def rams_beside(self, encoder_luts: int) -> int:
        """Adders do not always grow with their inputs, so more may fit; but this many do."""
        counts = range(1, self.most_rams + 1)
        return bisect_right(counts, False, key=lambda rams: not self.holds(rams, encoder_luts))

    def encoder_beside(self, rams: int) -> int:
        """The LUTs that are left for input bits."""
        return UNLIMITED if self.luts is None else self.luts - self.core_luts(0, rams)
