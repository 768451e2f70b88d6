"""The compressors of a netlist: counters in plain LUTs, and counters inside a carry chain's LUTs.

A place of a carry chain adds two bits. With a dual-output LUT, one may be any function of five
inputs, and the last place of a counter can take a digit of 0, 1 or 2 from the same five. So two
places count six bits, and every place removes up to two bits from the heap. With one output of a
six-input LUT, a place still adds one bit of a counter to one bit of the heap.
"""

from collections.abc import Iterator
from functools import cache, lru_cache
from typing import NamedTuple

from hwnn.netlist.adders import Choices, Compressor, Heights, Option, largest_sum
from hwnn.netlist.fabric import Fabric

LONGEST_CHAIN = 24
EFFICIENCIES = (0, 0.5, 0.9, 1.2, 1.55, 1.8)  # the bits that a compressor must remove for each LUT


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
SINGLE_OUTPUT_LINKS = (
    *(Link(counter, (1, 1, 1)) for counter in ((5,), (4, 1), (3, 2))),
    Link((5,), (1, 1, 0)),
    Link((5,), (1, 0, 0)),
    Link((3,), (1, 1)),
    Link((3,), (1, 0)),
    *PLAIN_LINKS,
)
TALLEST_LINK = max(max(link.takes) for link in COUNTING_LINKS)

Kind = tuple[int, bool]  # of LUT: its inputs, and whether it has two outputs
LINKS = {(6, True): COUNTING_LINKS, (6, False): SINGLE_OUTPUT_LINKS, (4, False): PLAIN_LINKS}
_LONGEST_FIRST = {
    kind: [(link, link.takes) for link in sorted(links, key=lambda link: -len(link.row))]
    for kind, links in LINKS.items()
}
# Counters, each with its LUTs.
COUNTERS: dict[Kind, dict[Heights, int]] = {
    (6, True): {(6,): 3, (5,): 2, (3, 2): 2, (4, 1): 2, (3,): 1, (2,): 1},
    (6, False): {(6,): 3, (5, 1): 3, (3,): 2, (2,): 2},
    (4, False): {(3,): 2, (2,): 2},
}


def counter_span(counter: Heights, fabric: Fabric) -> int:
    """The places of a counter in a chain. The last of a dual-output LUT may add a digit of 2."""
    if fabric.dual_output:
        return max(1, (largest_sum(counter) // 3).bit_length() + 1)
    return largest_sum(counter).bit_length()


@cache
def choices_on(fabric: Fabric) -> Choices:
    return lambda heights: [*_counters(heights, fabric), *_chains(heights, fabric)]


def _fits(takes: Heights, heights: Heights) -> bool:
    return len(takes) <= len(heights) and all(map(int.__le__, takes, heights))


def _counters(heights: Heights, fabric: Fabric) -> Iterator[Option]:
    for shape, luts in COUNTERS[fabric.lut_size, fabric.dual_output].items():
        if _fits(shape, heights):
            width = min(largest_sum(shape).bit_length(), len(heights))
            yield Compressor(0, (shape,), (), 0, width, min(luts, width)), shape


def _chains(heights: Heights, fabric: Fabric) -> Iterator[Option]:
    """For each length, the chain that takes the most bits."""
    # Only 7-series takes a carry from the logic without spending a place on it.
    for carry in (1, 0) if fabric.adds_functions else (0,):
        spare = (heights[0] - carry, *heights[1:LONGEST_CHAIN])
        spare = tuple(min(height, TALLEST_LINK) for height in spare)
        for places in range(2, len(spare) + 1):
            if not (chain := _fullest(spare[:places], (fabric.lut_size, fabric.dual_output))):
                break
            taken = (chain.taken[0] + carry, *chain.taken[1:])
            width = min((chain.largest + carry).bit_length(), len(heights))
            luts = fabric.chain_luts(places if fabric.adds_functions else width)
            if carry or any(chain.row):
                yield Compressor(0, chain.counters, chain.row, carry, width, luts), taken


class _Chain(NamedTuple):
    counters: tuple[Heights, ...]
    row: Heights
    taken: Heights
    largest: int  # of its sums


@lru_cache(1 << 16)
def _fullest(heights: Heights, kind: Kind) -> _Chain | None:
    """The chain over just these columns that takes the most bits, if any can be made."""
    if not heights:
        return _Chain((), (), (), 0)
    best, most = None, 0
    for link, takes in _LONGEST_FIRST[kind]:
        start = len(heights) - len(takes)
        if start < 0 or not _fits(takes, heights[start:]):
            continue
        below = _fullest(heights[:start], kind)
        if below and sum(taken := below.taken + takes) > most:
            counters, row = (*below.counters, link.counter), below.row + link.row
            best, most = _Chain(counters, row, taken, largest_sum(taken)), sum(taken)
    return best
