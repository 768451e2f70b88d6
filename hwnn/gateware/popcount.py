"""Pipelined compressor trees."""

from collections.abc import Iterable, Sequence
from functools import cache
from itertools import chain

from amaranth import Cat, Const, Value

from hwnn.gateware.inferred_adders import adder_tree
from hwnn.gateware.pipeline import Pipeline
from hwnn.netlist.adders import Compressor, Heights, largest_sum
from hwnn.netlist.cost import Cost


def popcount(pipe: Pipeline, bits: Sequence[Value], lut_size: int, cycles: int, name: str) -> Value:
    """How many of the bits are set, `cycles` later."""
    return heap_sum(pipe, [bits], lut_size, cycles, name)


def heap_sum(
    pipe: Pipeline, columns: Sequence[Sequence[Value]], lut_size: int, cycles: int, name: str
) -> Value:
    """The sum of all bits, those of column j weighing 2**j. `cycles` covers the tree's depth."""
    heights = tuple(map(len, columns))
    width = max(1, largest_sum(heights).bit_length())
    heap = [list(column) for column in (*columns, *[()] * width)[:width]]
    levels = adder_tree(heights, lut_size).levels
    for depth, level in enumerate(levels):
        sums = [_compress(pipe, heap, compressor, f"{name}_count") for compressor in level]
        # Bits that only wait take a reset, which keeps them out of shift-register LUTs.
        waiting = iter(pipe.register_bits(list(chain(*heap)), f"{name}_held{depth}", reset=True))
        heap = [[next(waiting) for _ in column] for column in heap]
        summed = iter(pipe.register_bits(list(chain(*sums)), f"{name}_level{depth}"))
        for compressor in level:
            for offset in range(compressor.width):
                heap[compressor.column + offset].append(next(summed))
    total = Cat(column[0] if column else Const(0, 1) for column in heap)
    return pipe.delay(total, cycles - len(levels), f"{name}_wait")


def _compress(pipe: Pipeline, heap: list[list[Value]], compressor: Compressor, name: str) -> Value:
    """Take the compressor's bits off the heap, oldest first so that none lingers in registers."""
    counted: list[Value] = []
    padding: list[Value] = []
    for shape in compressor.counters:
        columns = heap[compressor.column + len(counted) :]
        bits = [columns[offset].pop(0) for offset, count in enumerate(shape) for _ in range(count)]
        if len(bits) > 1:
            inputs = pipe.wire(Cat(bits), f"{name}_in")
            counted += [
                Const(table, 1 << len(bits)).bit_select(inputs, 1) for table in _tables(shape)
            ]
            # Yosys feeds a carry chain from the narrower operand, and from the counters that
            # takes a second LUT a bit. This 0 widens them, and is folded away only afterwards.
            padding = [Const(0, 1 << len(bits)).bit_select(inputs, 1)]
        else:
            counted += bits or [Const(0, 1)]
    total: Value = Cat(counted)
    if compressor.chained:
        columns = heap[compressor.column :]
        row = [columns[j].pop(0) if used else Const(0, 1) for j, used in enumerate(compressor.row)]
        total = Cat(row) + Cat(total, padding)
        if compressor.carry:
            total += columns[0].pop(0)
    return pipe.wire(total[: compressor.width], name)


@cache
def _tables(shape: Heights) -> list[int]:
    """A truth table for each bit of a counter's sum."""
    weights = [1 << column for column, count in enumerate(shape) for _ in range(count)]
    sums = [
        sum(weight for bit, weight in enumerate(weights) if address >> bit & 1)
        for address in range(1 << len(weights))
    ]
    return [
        sum((total >> bit & 1) << address for address, total in enumerate(sums))
        for bit in range(largest_sum(shape).bit_length())
    ]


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
