"""The compressors that synthesis maps well when it is given tables and additions.

The cores that are written in Amaranth build these trees, and their cost counts the same ones.
"""

from functools import partial

from hwnn.netlist.adders import AdderTree, Compressor, Heights, Option, largest_sum, plan_tree

# What one LUT a column can count, as bits taken from each column. In a chain the LUT also XORs in
# one more bit of the heap, which leaves five inputs of a LUT6 for counting.
COUNTERS = {6: ((6,), (5, 1), (3,)), 4: ((3,),)}
CHAIN_COUNTERS = {6: ((5,), (4, 1), (3, 2), (3,), (1,)), 4: ((1,),)}
# LUT4 families spend cells to get on and off a carry chain.
CHAIN_OVERHEAD = {6: 0, 4: 2}
MAX_CHAIN_COLUMNS = 16


def adder_tree(heights: Heights, lut_size: int) -> AdderTree:
    return plan_tree(heights, _CHOICES[lut_size], (0, 0.5, 0.9, 1.2))


def _choices(heights: Heights, lut_size: int) -> list[Option]:
    return _counters(heights, lut_size) + _chains(heights, lut_size)


_CHOICES = {size: partial(_choices, lut_size=size) for size in COUNTERS}


def _counters(heights: Heights, lut_size: int) -> list[Option]:
    options: list[Option] = []
    for shape in (*COUNTERS[lut_size], (2,)):
        if len(shape) <= len(heights) and all(map(int.__le__, shape, heights)):
            width = min(largest_sum(shape).bit_length(), len(heights))
            options.append((Compressor(0, (shape,), (), 0, width, width), shape))
    return options


def _chains(heights: Heights, lut_size: int) -> list[Option]:
    """Carry chains of growing length, each counter the largest that fits."""
    options = []
    row = [int(height > 0) for height in heights]
    spare = [height - bit for height, bit in zip(heights, row, strict=True)]
    carry = int(spare[0] > 1)
    spare[0] -= carry
    taken = [0] * len(heights)
    taken[0] = carry
    counters: list[Heights] = []
    end, luts = 0, CHAIN_OVERHEAD[lut_size]
    while end < min(len(heights), MAX_CHAIN_COLUMNS):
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
        width = min(largest_sum(tuple(taken)).bit_length(), len(heights))
        # Yosys makes plain logic of anything narrower. And it sends the narrower operand into the
        # chain, so counters that end before the row does would each need a second LUT.
        if width > 2 and (any(shape) or max(map(sum, counters)) == 1):
            chain = Compressor(0, tuple(counters), tuple(row[:end]), carry, width, luts)
            options.append((chain, tuple(taken)))
    return options
