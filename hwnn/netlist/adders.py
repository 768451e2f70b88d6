"""How to add up a heap of bits in few LUTs.

A heap is given by its column heights: column j holds bits of weight 2**j. Each level of the tree
is a set of compressors, which take bits off the heap and put their sum back. Which compressors
there are depends on the fabric, and is told in `compressors.py`.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from itertools import zip_longest
from typing import NamedTuple

Heights = tuple[int, ...]


def largest_sum(heights: Heights) -> int:
    return sum(height << column for column, height in enumerate(heights))


@dataclass(frozen=True)
class Compressor:
    """Counters whose results lie end to end, plus, on a carry chain, a row of bits and a carry."""

    column: int
    counters: tuple[Heights, ...]
    row: Heights  # 0 or 1 for each column: the bits added through the carry chain
    carry: int
    width: int  # of the result
    luts: int

    @property
    def chained(self) -> bool:
        return bool(self.carry or any(self.row))

    @property
    def removed(self) -> int:
        return sum(map(sum, self.counters)) + sum(self.row) + self.carry - self.width


Option = tuple[Compressor, Heights]  # with the bits that it takes from its own column up
# The compressors that could start at the lowest column of a heap.
Choices = Callable[[Heights], Iterable[Option]]


@dataclass(frozen=True)
class AdderTree:
    """The compressors of each level, after which no column has more than one bit."""

    levels: tuple[tuple[Compressor, ...], ...]
    level_bits: tuple[int, ...]  # the heap's size after each level

    @property
    def luts(self) -> int:
        return sum(compressor.luts for level in self.levels for compressor in level)


@cache
def plan_tree(
    heights: Heights, choices: Choices, efficiencies: tuple[float, ...], width: int | None = None
) -> AdderTree:
    """The cheapest of several greedy trees, where a level of latency is worth two LUTs.

    There is one tree for each of the least `efficiencies`. With `width` the sum is modulo 2**width.
    """
    width = width or max(1, largest_sum(heights).bit_length())
    padded = (*heights, *[0] * width)[:width]
    trees = [_greedy_tree(padded, choices, least) for least in efficiencies]
    return min(trees, key=lambda tree: tree.luts + 2 * len(tree.levels))


def _greedy_tree(heights: Heights, choices: Choices, efficiency: float) -> AdderTree:
    """Each level takes the compressors that remove at least `efficiency` bits for each LUT."""
    levels, level_bits = [], []
    while max(heights) > 1:
        left, made = list(heights), [0] * len(heights)
        level: list[Compressor] = []
        while max(left) > 1:
            # Options look no deeper than eight bits, so tall heaps share their answers.
            best, taken = _best_compressor(tuple(min(height, 8) for height in left), choices)
            if level and best.removed < max(1, efficiency * best.luts):
                break
            level.append(best)
            left = [height - count for height, count in zip(left, taken, strict=True)]
            for column in range(best.column, best.column + best.width):
                made[column] += 1
        heights = tuple(old + new for old, new in zip(left, made, strict=True))
        levels.append(tuple(level))
        level_bits.append(sum(heights))
    return AdderTree(tuple(levels), tuple(level_bits))


@lru_cache(1 << 16)
def _best_compressor(heights: Heights, choices: Choices) -> Option:
    """One that finishes the sum, or else the most bits removed for each LUT."""
    columns = [column for column, height in enumerate(heights) if height > 1]
    found = {column: _lowest_column(heights[column:], choices) for column in columns}
    column = columns[0]
    if not (best := found[column].finishing):
        column = max(columns, key=lambda column: found[column].merit)
        best = found[column].thriftiest
    taken = (*[0] * column, *best[1], *[0] * len(heights))[: len(heights)]
    return replace(best[0], column=column), taken


class _Best(NamedTuple):
    thriftiest: Option
    merit: tuple[float, int]
    finishing: Option | None  # the smallest that leaves no column with two bits


@lru_cache(1 << 16)
def _lowest_column(heights: Heights, choices: Choices) -> _Best:
    options = list(choices(heights))
    merits = [((sum(taken) - each.width) / each.luts, each.width) for each, taken in options]
    finishing = [option for option in options if _finishes(heights, *option)]
    smallest = min(finishing, key=lambda option: option[0].luts, default=None)
    return _Best(options[merits.index(max(merits))], max(merits), smallest)


def _finishes(heights: Heights, compressor: Compressor, taken: Heights) -> bool:
    return max(heights[len(taken) :], default=0) <= 1 and all(
        height - count + (column < compressor.width) <= 1
        for column, (height, count) in enumerate(zip_longest(heights, taken, fillvalue=0))
    )
