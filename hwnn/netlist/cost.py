"""What the parts of a circuit cost. The compiler's estimate and LUT budgets both come from here."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import ceil
from typing import Any

from hwnn.arithmetic import ceil_div
from hwnn.netlist.adders import adder_tree

BUDGET_MARGIN = {6: 1.04, 4: 1.05}  # by LUT size; Yosys has passed the formula by 2.6%
SPLIT_LUTS = 40  # the least allowance, unless that is over a quarter of the RAMs and comparators


@dataclass(frozen=True)
class Cost:
    lut: float = 0
    ff: float = 0
    bram: float = 0
    dsp: float = 0

    @classmethod
    def of(cls, figures: Mapping[str, Any]) -> "Cost":
        return cls(figures["lut"], figures["ff"], figures["bram"], figures["dsp"])

    def __add__(self, other: "Cost") -> "Cost":
        return Cost(
            self.lut + other.lut, self.ff + other.ff, self.bram + other.bram, self.dsp + other.dsp
        )

    def __mul__(self, times: float) -> "Cost":
        return Cost(self.lut * times, self.ff * times, self.bram * times, self.dsp * times)

    def as_dict(self) -> dict[str, float]:
        whole = {"lut": round(self.lut), "ff": round(self.ff)}
        return whole | {"bram": self.bram, "dsp": round(self.dsp)}


def total(costs: Iterable[Cost]) -> Cost:
    return sum(costs, Cost())


def gate_luts(inputs: int, lut_size: int) -> int:
    """A chain or tree of LUTs that folds this many inputs into one output."""
    return max(0, ceil_div(inputs - 1, lut_size - 1))


def comparator_spans(width: int, threshold: int, lut_size: int) -> list[tuple[int, int]]:
    """The bits that each LUT of `code >= threshold` reads, lowest first.

    The threshold's low zeros need no logic. Spans count from the top, so that thresholds with
    equal low bits share their first LUTs.
    """
    if not 0 < threshold < 1 << width:
        return []
    lowest, edges = (threshold & -threshold).bit_length() - 1, [width]
    while edges[-1] - lowest > lut_size:
        edges.append(edges[-1] - (lut_size - 1))
    return list(pairwise([lowest, *reversed(edges)]))


def comparator_luts(width: int, threshold: int, lut_size: int) -> int:
    """A top bit is free. Synthesis spends one more LUT to shorten a chain of three."""
    spans = sum(high - low > 1 for low, high in comparator_spans(width, threshold, lut_size))
    return spans + (spans > 2)


def compare_luts(width: int, lut_size: int) -> float:
    """a > b on two variables."""
    if lut_size < 6:
        return width
    return 1.5 if width <= 3 else 3 if width <= 6 else 2 * ceil_div(width, 3)


def mux_luts(choices: int, lut_size: int) -> float:
    """One bit of a multiplexer."""
    return 0 if choices < 2 else max(1, (choices - 1) / (3 if lut_size == 6 else 1.4))


def popcount_cycles(counts: Iterable[int], lut_size: int) -> int:
    return max(len(adder_tree((int(count),), lut_size).levels) for count in counts)


def popcount_cost(counts: Sequence[int], lut_size: int) -> Cost:
    """One popcount for each of `counts`, all finishing in the same cycle."""
    cycles, cost = popcount_cycles(counts, lut_size), Cost()
    for count in map(int, counts):
        tree = adder_tree((count,), lut_size)
        waiting = (cycles - len(tree.levels)) * count.bit_length()
        cost += Cost(tree.luts, sum(tree.level_bits) + waiting)
    return cost


def argmax_cycles(count: int) -> int:
    return (count - 1).bit_length()


def argmax_cost(count: int, width: int, lut_size: int, *, ties: bool = False) -> Cost:
    """With `ties` the tree also says whether the top score is tied, and what it is."""
    cost = Cost()
    for level in range(argmax_cycles(count)):
        matches, count = count // 2, ceil_div(count, 2)
        kept = width * (ties or count > 1)
        tie_luts = ties * (1 + gate_luts(2 * width, lut_size))
        cost += Cost(
            matches * (compare_luts(width, lut_size) + kept + level + tie_luts),
            count * (kept + level + 1 + ties),
        )
    return cost


def handshake_cost(latency: int) -> Cost:
    """The enable, and the valid and malformed flags that travel with a sample."""
    return Cost(3, 2 * latency)


def tuned_core_luts(encoder_luts: int, rams_per_class: Sequence[int], lut_size: int) -> int:
    """A ceiling on the LUTs of a `--no-scores` logic core in which each RAM is one LUT."""
    width = max(1, int(max(rams_per_class)).bit_length())
    parts = popcount_cost(rams_per_class, lut_size) + argmax_cost(
        len(rams_per_class), width, lut_size
    )
    functions = encoder_luts + sum(rams_per_class)
    luts = functions + parts.lut
    # Yosys splits some functions in two, for the flip-flop's set input. Small cores feel it most.
    return ceil(max(luts * BUDGET_MARGIN[lut_size] + 8, luts + min(SPLIT_LUTS, functions / 4)))
