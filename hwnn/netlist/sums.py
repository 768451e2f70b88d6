"""Add up weighted bits."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache

from hwnn.arithmetic import signed_powers
from hwnn.netlist.adders import Compressor, Heights, plan_tree
from hwnn.netlist.builder import Builder, Sum, Word
from hwnn.netlist.compressors import EFFICIENCIES, choices_on, counter_span
from hwnn.netlist.functions import Bit, Operand, combine, truth_table

Terms = Iterable[tuple[Bit, int]]  # bits and their weights, of either sign


def weighted(word: Sequence[Bit], factor: int = 1) -> list[tuple[Bit, int]]:
    return [(bit, factor << place) for place, bit in enumerate(word)]


def count(builder: Builder, bits: Sequence[Bit], width: int) -> Word:
    return total(builder, ((bit, 1) for bit in bits), 0, width)


def total(builder: Builder, terms: Terms, constant: int, width: int) -> Word:
    """The sum of the terms and the constant, modulo 2**width."""
    record = Sum(list(terms), constant, [], [])
    weights: Counter[Bit] = Counter()
    for bit, weight in record.terms:  # an inverted bit is 1 less its net
        constant += weight * (bit & 1)
        weights[bit & ~1] += -weight if bit & 1 else weight
    heap: list[Word] = [[] for _ in range(width)]
    for net, weight in weights.items():
        for sign, column in signed_powers(weight) if net else ():
            if column < width:
                heap[column].append(net if sign > 0 else net ^ 1)
                constant -= (sign < 0) << column
    for column, bits in enumerate(heap):
        bits += [1] * (constant >> column & 1)
    tree = plan_tree(tuple(map(len, heap)), choices_on(builder.fabric), EFFICIENCIES, width)
    for level in tree.levels:
        for bits in heap:  # the earliest are taken first, from the end
            bits.sort(key=lambda bit: -builder.arrival(bit))
        sums = []
        for each in level:
            before = None if builder.sums is None else _weighed(heap)
            sums.append((each.column, _compress(builder, heap, each)))
            if before is not None:
                taken = list((before - _weighed(heap)).elements())
                record.steps.append((taken, weighted(sums[-1][1], 1 << each.column)))
        for column, word in sums:
            for bits, bit in zip(heap[column:], word, strict=False):
                bits.append(bit)
    word = [bits[0] if bits else 0 for bits in heap]
    if builder.sums is not None:
        builder.sums.append(record._replace(word=word))
    return word


def _weighed(heap: list[Word]) -> Counter[tuple[Bit, int]]:
    return Counter((bit, 1 << column) for column, bits in enumerate(heap) for bit in bits)


def _compress(builder: Builder, heap: list[Word], compressor: Compressor) -> Word:
    """Take the compressor's bits off the heap, and give their sum."""
    columns = heap[compressor.column :]

    def counted(shape: Heights, start: int) -> Word:
        return [columns[start + j].pop() for j, height in enumerate(shape) for _ in range(height)]

    if not compressor.chained:
        (shape,) = compressor.counters
        bits = counted(shape, 0)
        return [builder.table(_sum_bit(shape, j), bits) for j in range(compressor.width)]
    carry = _take_plain(columns[0]) if compressor.carry else 0
    row = [_take_plain(columns[j]) if used else 0 for j, used in enumerate(compressor.row)]
    places: list[tuple[Operand, Operand]] = []
    for shape in compressor.counters:
        start, last = len(places), counter_span(shape, builder.fabric) - 1
        bits = counted(shape, start)
        places += [(combine(_sum_bit(shape, j), bits), row[start + j]) for j in range(last)]
        once, twice = (combine(_sum_reaches(shape, digit << last), bits) for digit in (1, 2))
        places.append((once, twice if twice.truth else row[start + last]))
    return builder.chain(places, carry, compressor.width)


def _take_plain(bits: Word) -> Bit:
    """An early bit that is not inverted, if there is one: a carry chain cannot invert."""
    last = len(bits) - 1
    return bits.pop(
        next((at for at in range(last, max(-1, last - 16), -1) if not bits[at] & 1), -1)
    )


def _value(shape: Heights, address: int) -> int:
    weights = [1 << column for column, height in enumerate(shape) for _ in range(height)]
    return sum(weight for place, weight in enumerate(weights) if address >> place & 1)


@cache
def _sum_bit(shape: Heights, bit: int) -> int:
    return truth_table(sum(shape), lambda address: _value(shape, address) >> bit & 1)


@cache
def _sum_reaches(shape: Heights, least: int) -> int:
    return truth_table(sum(shape), lambda address: _value(shape, address) >= least)
