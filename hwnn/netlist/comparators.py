"""Compare a word with a constant, or with another word.

Only the bits above a constant's low zeros are read, so a test of the top bit is free.
"""

from collections.abc import Sequence
from functools import cache
from itertools import pairwise

from hwnn.netlist.builder import Builder
from hwnn.netlist.functions import Bit, Function, all_ones, combine, truth_table

FEWEST_SHARING = 6  # thresholds, to pay for the comparisons that they share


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


def at_least(builder: Builder, code: Sequence[Bit], threshold: int) -> Bit:
    """A row of LUTs, each comparing a few bits and the result below them."""
    result = int(threshold <= 0)
    for number, (low, high) in enumerate(
        comparator_spans(len(code), threshold, builder.fabric.lut_size)
    ):
        bits, part = list(code[low:high]), threshold % (1 << high) >> low
        if number:
            bits, part = [result, *bits], 2 * part + 1
        result = builder.table(all_ones(len(bits)) >> part << part, bits)
    return result


def at_least_each(builder: Builder, code: Sequence[Bit], thresholds: Sequence[int]) -> list[Bit]:
    """Many thresholds on one code.

    They can share the comparisons of its top three bits, of which each then reads only two. That
    input saved is worth having where it lets a threshold's first LUT go, or pair with another's.
    """

    def gains(threshold: int) -> bool:
        spans = comparator_spans(len(code), threshold, size)
        return len(spans) > 1 and spans[0][1] - spans[0][0] in (2, size)

    def sharing(threshold: int) -> Bit:
        top, rest = divmod(threshold, 1 << len(code) - 3)
        middle, low = divmod(rest, 1 << len(code) - 6)
        reached, passed = (at_least(builder, code[-3:], top + more) for more in (0, 1))
        below = [at_least(builder, code[:-6], low), *code[-6:-3]]
        lower = combine(all_ones(4) >> 2 * middle + 1 << 2 * middle + 1, below)
        return builder.table(_CARRY, [passed, reached, lower])

    size = builder.fabric.lut_size
    shared = builder.fabric.dual_output and sum(map(gains, set(thresholds))) >= FEWEST_SHARING
    return [
        sharing(each) if shared and gains(each) else at_least(builder, code, each)
        for each in thresholds
    ]


def equal_to(builder: Builder, code: Sequence[Bit], value: int) -> Bit:
    return builder.all_of([bit ^ (~value >> place & 1) for place, bit in enumerate(code)])


@cache
def _exceeds(width: int, or_equal: bool) -> int:
    """Of two words of this width, one after the other."""
    return truth_table(2 * width, lambda both: both % (1 << width) + or_equal > both >> width)


_CARRY = 0b11101010  # of (greater, at least, greater below)


def greater(builder: Builder, a: Sequence[Bit], b: Sequence[Bit]) -> Bit:
    """Whether a > b, for words of one width."""
    pairs = [(x, y) for x, y in zip(a, b, strict=True) if x != y]
    first = builder.fabric.lut_size // 2

    def compared(low: int, high: int, or_equal: bool = False) -> Function:
        xs, ys = [x for x, _ in pairs[low:high]], [y for _, y in pairs[low:high]]
        return combine(_exceeds(len(xs), or_equal), xs + ys)

    def tree(low: int, high: int, or_equal: bool) -> Bit:
        if high - low <= first:
            return builder.place(compared(low, high, or_equal))
        middle = low + first * ((high - low + first) // (2 * first))
        upper = [tree(middle, high, False), tree(middle, high, True)]
        return builder.table(_CARRY, [*upper, tree(low, middle, or_equal)])

    if len(pairs) <= first:
        return tree(0, len(pairs), False)
    if 2 * (len(pairs) - first) < builder.fabric.lut_size:
        upper = [compared(first, len(pairs), or_equal) for or_equal in (False, True)]
        return builder.table(_CARRY, [*upper, tree(0, first, False)])
    if not builder.fabric.dual_output:
        return tree(0, len(pairs), False)
    # Two bits a place. An odd width starts with three, in a place that passes on a carry of 1.
    odd = len(pairs) % 2
    places: list[tuple[Function, Function | Bit]] = [(compared(0, 3), 0)] * odd
    places += [
        (compared(low, low + 2), compared(low, low + 2, True))
        for low in range(3 * odd, len(pairs), 2)
    ]
    return builder.chain(places, odd, len(places) + 1)[-1]


def equal(builder: Builder, a: Sequence[Bit], b: Sequence[Bit]) -> Bit:
    differences = [[x ^ flip, y ^ flip ^ 1] for x, y in zip(a, b, strict=True) for flip in (0, 1)]
    return builder.any_product(differences) ^ 1
