"""How to add up a heap of bits in few LUTs. The gateware builds this and the cost model counts it.

A heap is given by its column heights: column j holds bits of weight 2**j. Each level of the tree
is a set of compressors, which take bits off the heap and put their sum back.
"""

from dataclasses import dataclass
from functools import cache

Heights = tuple[int, ...]

# What one LUT a column can count, as bits taken from each column. In a chain the LUT also XORs in
# one more bit of the heap, which leaves five inputs of a LUT6 for counting.
COUNTERS = {6: ((6,), (5, 1), (3,)), 4: ((3,),)}
CHAIN_COUNTERS = {6: ((5,), (4, 1), (3, 2), (3,), (1,)), 4: ((1,),)}
# LUT4 families spend cells to get on and off a carry chain.
CHAIN_OVERHEAD = {6: 0, 4: 2}
MAX_CHAIN_COLUMNS = 16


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


@dataclass(frozen=True)
class AdderTree:
    levels: tuple[tuple[Compressor, ...], ...]
    level_bits: tuple[int, ...]  # the heap's size after each level

    @property
    def luts(self) -> int:
        return sum(compressor.luts for level in self.levels for compressor in level)


@cache
def adder_tree(heights: Heights, lut_size: int) -> AdderTree:
    """The cheapest of several greedy trees, where a level of latency is worth two LUTs."""
    width = max(1, largest_sum(heights).bit_length())
    padded = (*heights, *[0] * width)[:width]
    trees = [_greedy_tree(padded, lut_size, choosiness) for choosiness in (0, 0.5, 0.9, 1.2)]
    return min(trees, key=lambda tree: tree.luts + 2 * len(tree.levels))


def _greedy_tree(heights: Heights, lut_size: int, choosiness: float) -> AdderTree:
    """Each level takes the compressors that remove at least `choosiness` bits for each LUT."""
    levels, level_bits = [], []
    while max(heights) > 1:
        left, made = list(heights), [0] * len(heights)
        level: list[Compressor] = []
        while max(left) > 1:
            # Options look no deeper than eight bits, so tall heaps share their answers.
            best, taken = _best_compressor(tuple(min(height, 8) for height in left), lut_size)
            if level and best.removed < max(1, choosiness * best.luts):
                break
            level.append(best)
            left = [height - count for height, count in zip(left, taken, strict=True)]
            for column in range(best.column, best.column + best.width):
                made[column] += 1
        heights = tuple(old + new for old, new in zip(left, made, strict=True))
        levels.append(tuple(level))
        level_bits.append(sum(heights))
    return AdderTree(tuple(levels), tuple(level_bits))


@cache
def _best_compressor(heights: Heights, lut_size: int) -> tuple[Compressor, Heights]:
    """The most bits removed for each LUT, and how many bits that takes from each column."""
    options = []
    for column, height in enumerate(heights):
        if height > 1:
            options += _counters(heights, column, lut_size) + _chains(heights, column, lut_size)
    finishing = [option for option in options if _finishes(heights, *option)]
    if finishing:
        return min(finishing, key=lambda option: option[0].luts)
    return max(options, key=lambda option: (option[0].removed / option[0].luts, option[0].width))


def _finishes(heights: Heights, compressor: Compressor, taken: Heights) -> bool:
    made = range(compressor.column, compressor.column + compressor.width)
    return all(heights[j] - taken[j] + (j in made) <= 1 for j in range(len(heights)))


def _counters(heights: Heights, column: int, lut_size: int) -> list[tuple[Compressor, Heights]]:
    options = []
    for shape in (*COUNTERS[lut_size], (2,)):
        taken = (*[0] * column, *shape, *[0] * len(heights))[: len(heights)]
        if sum(taken) == sum(shape) and all(map(int.__le__, taken, heights)):
            width = min(largest_sum(shape).bit_length(), len(heights) - column)
            options.append((Compressor(column, (shape,), (), 0, width, width), taken))
    return options


def _chains(heights: Heights, column: int, lut_size: int) -> list[tuple[Compressor, Heights]]:
    """Carry chains of growing length from `column`, each counter the largest that fits."""
    options = []
    row = [int(height > 0) for height in heights]
    spare = [height - bit for height, bit in zip(heights, row, strict=True)]
    carry = int(spare[column] > 1)
    spare[column] -= carry
    taken = [0] * len(heights)
    taken[column] = carry
    counters: list[Heights] = []
    end, luts = column, CHAIN_OVERHEAD[lut_size]
    while end < min(len(heights), column + MAX_CHAIN_COLUMNS):
        shape = next(
            (
                shape
                for shape in CHAIN_COUNTERS[lut_size]
                if end + largest_sum(shape).bit_length() <= len(heights)
                and all(map(int.__le__, shape, spare[end:]))
            ),
            (0,),
        )
        span = max(1, largest_sum(shape).bit_length())
        for offset in range(span):
            taken[end + offset] += row[end + offset] + (*shape, 0, 0)[offset]
        counters.append(shape)
        end += span
        luts += span if any(shape) or lut_size == 4 else 0
        width = min(largest_sum(tuple(taken[column:])).bit_length(), len(heights) - column)
        # Yosys makes plain logic of anything narrower. And it sends the narrower operand into the
        # chain, so counters that end before the row does would each need a second LUT.
        if width > 2 and (any(shape) or max(map(sum, counters)) == 1):
            chain = Compressor(column, tuple(counters), tuple(row[column:end]), carry, width, luts)
            options.append((chain, tuple(taken)))
    return options
