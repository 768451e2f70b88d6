"""Thermometers and one-hot decoding: the input bits of a RAM network."""

import numpy as np
from amaranth import Cat, Const, Value

from hwnn.arithmetic import ceil_div
from hwnn.gateware.fitted import FITTED
from hwnn.gateware.pipeline import Pipeline
from hwnn.layers.tests.bits import UNUSED
from hwnn.layers.tests.code_sets import CELL_BITS, CELLS, CodeSet
from hwnn.layers.tests.lowering import half_luts
from hwnn.netlist.comparators import comparator_spans
from hwnn.netlist.cost import Cost, gate_luts
from hwnn.network.base import Network
from hwnn.targets import with_lut_size


def bit_tests(network: Network) -> dict[int, tuple[int, int | CodeSet]]:
    tests, used = list(network.layers[0].each()), np.unique(network.last.mapping).tolist()
    return {bit: tests[bit][:2] for bit in used if bit != UNUSED}


def input_bits(
    pipe: Pipeline, network: Network, codes: list[Value], lut_size: int
) -> dict[int, Value]:
    """Each bit that a tuple reads, registered. Equal bits share a register; others get none."""
    tests = bit_tests(network)
    distinct = list(dict.fromkeys(tests.values()))

    def passed(feature: int, test: int | CodeSet) -> Value:
        if isinstance(test, CodeSet):
            cell = codes[feature][test.shift :][:CELL_BITS]
            return Const(test.cells, CELLS).bit_select(cell, 1)
        if feature in network.coder.categories:
            return codes[feature] == test
        return at_least(codes[feature], test, lut_size)

    compared = [passed(*test) for test in distinct]
    registered = dict(zip(distinct, pipe.register_bits(compared, "encoded"), strict=True))
    return {bit: registered[test] for bit, test in tests.items()} | {UNUSED: Const(0, 1)}


def at_least(code: Value, threshold: int, lut_size: int) -> Value:
    """code >= threshold as a chain of LUTs, each comparing a few bits and the result below them."""
    result: Value = Const(threshold <= 0, 1)
    for number, (low, high) in enumerate(comparator_spans(len(code), threshold, lut_size)):
        bits, part = code[low:high], threshold % (1 << high) >> low
        if number:
            bits, part = Cat(result, bits), 2 * part + 1
        # A truth table, since Yosys turns even a narrow `>=` into a carry chain on Gowin.
        result = Const(-1 << part, 1 << len(bits)).bit_select(bits, 1) if len(bits) > 1 else bits
    return result


def encoder_cost(network: Network, lut_size: int) -> Cost:
    """Yosys departs from the gateware's own mapping to LUT6s. The factors are fitted to it."""
    every, widths = set(bit_tests(network).values()), network.coder.widths.tolist()
    tests = {(feature, test) for feature, test in every if not isinstance(test, CodeSet)}
    luts, links, fabric = 0.0, set(), with_lut_size(lut_size)[0].fabric
    for feature, test in every - tests:
        luts += ceil_div(half_luts(widths[feature], test, False, fabric), 2)
    if lut_size < 6:
        return Cost(luts + _structural_luts(network, tests, lut_size), len(every))
    for feature, value in tests:
        spans = comparator_spans(widths[feature], value, lut_size)
        if feature in network.coder.categories:
            luts += max(1, gate_luts(widths[feature], lut_size))
        elif len(spans) < 2:
            luts += _comparator_luts(widths[feature], value, lut_size)
        elif value.bit_length() - spans[0][0] < lut_size:
            luts += FITTED["comparator"]  # its leading zeros go to the flip-flop's set input
        else:  # with no input to spare, the best mapping is often missed
            luts += FITTED["comparator"] + FITTED["long comparator"] * (
                widths[feature] - spans[0][0] > 10
            )
            links.add((feature, value % (1 << spans[-1][0])))
    return Cost(luts + len(links), len(every))


def _structural_luts(network: Network, tests: set[tuple[int, int]], lut_size: int) -> int:
    widths = network.coder.widths.tolist()
    # Thresholds of one feature share the LUTs that compare equal low bits.
    links, shortcuts = set(), 0
    for feature, value in tests:
        if feature not in network.coder.categories:
            spans = comparator_spans(widths[feature], value, lut_size)
            own = {(feature, high, value % (1 << high)) for low, high in spans if high - low > 1}
            shortcuts += _comparator_luts(widths[feature], value, lut_size) - len(own)
            links |= own
    categories = [feature for feature, _ in tests if feature in network.coder.categories]
    return len(links) + shortcuts + sum(max(1, gate_luts(widths[f], lut_size)) for f in categories)


def _comparator_luts(width: int, threshold: int, lut_size: int) -> int:
    """A top bit is free. Synthesis spends one more LUT to shorten a chain of three."""
    spans = sum(high - low > 1 for low, high in comparator_spans(width, threshold, lut_size))
    return spans + (spans > 2)
