"""Thermometers and one-hot decoding: the input bits of a RAM network."""

from amaranth import Cat, Const, Value

from hwnn.gateware.pipeline import Pipeline
from hwnn.netlist.cost import comparator_spans
from hwnn.network.ram.network import UNUSED, RamNetwork


def bit_tests(network: RamNetwork) -> dict[int, tuple[int, int]]:
    """The feature and the value that each bit tests, for the bits that some tuple reads."""
    features, values = network.bit_features.tolist(), network.bit_values.tolist()
    used = set(network.mapping.ravel().tolist()) - {UNUSED}
    return {bit: (features[bit], values[bit]) for bit in used}


def input_bits(
    pipe: Pipeline, network: RamNetwork, codes: list[Value], lut_size: int
) -> dict[int, Value]:
    """Each bit that a tuple reads, registered. Equal bits share a register; others get none."""
    tests = bit_tests(network)
    distinct = sorted(set(tests.values()))
    compared = [
        codes[feature] == value
        if feature in network.coder.categories
        else at_least(codes[feature], value, lut_size)
        for feature, value in distinct
    ]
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
