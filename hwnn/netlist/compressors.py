"""The compressors of a netlist: counters in plain LUTs, and counters inside a carry chain's LUTs.

A place of a carry chain adds two bits. With a dual-output LUT, one may be any function of five
inputs, and the last place of a counter can take a digit of 0, 1 or 2 from the same five. So two
places count six bits, and every place removes up to two bits from the heap.
"""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from hwnn.netlist.adders import Choices, Compressor, Heights, largest_sum
from hwnn.netlist.fabric import Fabric

LONGEST_CHAIN = 24
CHOOSINESS = (0, 0.5, 0.9, 1.2, 1.55, 1.8)


class Link(NamedTuple):
    """A stretch of chain: a counter, and the places that also add a bit of the heap."""

    counter: Heights
    row: Heights

    @property
    def takes(self) -> Heights:
        return tuple(map(sum, zip((*self.counter, 0, 0), self.row, strict=False)))


PLAIN_LINKS = (Link((1,), (1,)), Link((1,), (0,)))
COUNTING_LINKS = (
    Link((5,), (1, 0)),
    Link((4,), (1, 0)),
    Link((3,), (1, 1)),
    Link((3,), (1, 0)),
    Link((3, 2), (1, 1, 1)),
    Link((3, 2), (1, 1, 0)),
    Link((1, 4), (1, 1, 0)),
    *PLAIN_LINKS,
)
# Counters, each with its LUTs.
DUAL_COUNTERS = {(6,): 3, (5,): 2, (3, 2): 2, (4, 1): 2, (3,): 1, (2,): 1}
SINGLE_COUNTERS = {(3,): 2, (2,): 2}


def counter_span(counter: Heights) -> int:
    """The places of a counter in a chain. The last takes what is left, which may be 2."""
    return max(1, (largest_sum(counter) // 3).bit_length() + 1)


@cache
def choices_on(fabric: Fabric) -> Choices:
    def choices(heights: Heights, column: int) -> Iterator[tuple[Compressor, Heights]]:
        above = heights[column:]
        for compressor, taken in (*_counters(above, fabric), *_chains(above, fabric)):
            placed = Compressor(column, *compressor)
            yield placed, (*[0] * column, *taken, *[0] * len(heights))[: len(heights)]

    return choices


_Option = tuple[tuple[tuple[Heights, ...], Heights, int, int, int], Heights]


def _fits(takes: Heights, heights: Heights) -> bool:
    return len(takes) <= len(heights) and all(map(int.__le__, takes, heights))


def _counters(heights: Heights, fabric: Fabric) -> Iterator[_Option]:
    for shape, luts in (DUAL_COUNTERS if fabric.dual_output else SINGLE_COUNTERS).items():
        if _fits(shape, heights):
            width = min(largest_sum(shape).bit_length(), len(heights))
            yield ((shape,), (), 0, width, min(luts, width)), shape


def _chains(heights: Heights, fabric: Fabric) -> Iterator[_Option]:
    """For each length, the chain that takes the most bits."""
    links = COUNTING_LINKS if fabric.dual_output else PLAIN_LINKS
    # Only 7-series takes a carry from the logic without spending a place on it.
    for carry in (1, 0) if fabric.dual_output else (0,):
        spare = (heights[0] - carry, *heights[1:LONGEST_CHAIN])
        best: dict[int, tuple[Heights, tuple[Link, ...]]] = {0: ((), ())}
        for start in range(len(spare) + 1):
            if start not in best:
                continue
            taken, chain = best[start]
            for link in links:
                takes = link.takes
                rival = best.get(start + len(takes), ((),))[0]
                if _fits(takes, spare[start:]) and sum(taken) + sum(takes) > sum(rival):
                    best[start + len(takes)] = taken + takes, (*chain, link)
            if start > 1:
                taken = (taken[0] + carry, *taken[1:])
                width = min(largest_sum(taken).bit_length(), len(heights))
                luts = fabric.chain_luts(start if fabric.dual_output else width)
                row = tuple(bit for link in chain for bit in link.row)
                if carry or any(row):
                    yield (tuple(link.counter for link in chain), row, carry, width, luts), taken
