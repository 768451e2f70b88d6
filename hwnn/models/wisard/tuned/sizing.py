"""How many RAMs and comparators a LUT budget buys."""

from bisect import bisect_right
from dataclasses import dataclass, replace

from hwnn.arithmetic import ceil_div
from hwnn.errors import InputError
from hwnn.models.budget import LutBudget
from hwnn.netlist.part_counts import head_luts, popcount_luts

MAX_RAMS_PER_CLASS = 1 << 13
UNLIMITED = 1 << 30
OUT_OF_REACH = 2 * UNLIMITED  # the price of an input bit that no RAM may read


@dataclass(frozen=True)
class Sizing:
    """Either a `budget` of LUTs, or `rams` for each sum and comparators unlimited.

    There is a sum of votes for each class or output. RAMs are counted over all the sums, which
    take them in turn. Comparators are counted in halves of a LUT.
    """

    budget: LutBudget
    rams: int | None
    sums: int
    argmax: bool = True
    hidden: int = 0  # LUTs between the comparators and the RAMs
    correction: int = 0  # what the exact count of a whole core adds to the counts of its parts

    @property
    def luts(self) -> int | None:
        return self.budget.luts

    @property
    def lut_size(self) -> int:
        return self.budget.lut_size

    def core_luts(self, input_half_luts: int, rams: int) -> int:
        """From the counts of the parts."""
        each, more = divmod(rams, self.sums)
        compared, width = self.sums if self.argmax else 1, (each + (more > 0)).bit_length()
        shared = max(
            (self.sums - more) * popcount_luts(each, fabric)
            + more * popcount_luts(each + 1, fabric)
            + head_luts(compared, width, fabric)
            for fabric in self.budget.fabrics
        )
        return ceil_div(input_half_luts, 2) + self.hidden + rams + shared + self.correction

    def require(self, input_half_luts: int) -> None:
        """Refuse a budget without room for one RAM a sum and this encoder."""
        least = self.core_luts(input_half_luts, self.sums)
        if self.luts is not None and self.luts < least:
            what = f"{self.sums} {'classes' if self.argmax else 'output(s)'}"
            raise InputError(
                f"lut_budget={self.luts} is too small for {what}. "
                f"The least that works is lut_budget={least}."
            )

    def holds(self, rams: int, input_half_luts: int) -> bool:
        if self.luts is None:
            return rams <= self.most_rams
        return self.core_luts(input_half_luts, rams) <= self.luts

    @property
    def most_rams(self) -> int:
        if self.argmax and self.sums == 1:
            return 1
        return min(self.sums * (self.rams or MAX_RAMS_PER_CLASS), self.luts or UNLIMITED)

    def rams_beside(self, input_half_luts: int) -> int:
        """Adders do not always grow with their inputs, so more may fit. Never under one a sum."""
        counts = range(self.sums + 1, self.most_rams + 1)
        return self.sums + bisect_right(
            counts, False, key=lambda rams: not self.holds(rams, input_half_luts)
        )

    def at_most(self, rams: int) -> "Sizing":
        """This budget, or a smaller one of about so many RAMs if it buys more."""
        smaller = replace(
            self, budget=replace(self.budget, luts=None), rams=ceil_div(rams, self.sums)
        )
        return smaller if self.rams_beside(0) > 2 * rams else self

    def encoder_beside(self, rams: int) -> int:
        """The halves of a LUT that are left for input bits."""
        return UNLIMITED if self.luts is None else 2 * (self.luts - self.core_luts(0, rams))
