"""Thermometers and one-hot decoding: the input bits of a RAM network."""

from itertools import groupby

from amaranth import Const, Value

from hwnn.gateware.pipeline import Pipeline
from hwnn.network.ram import UNUSED, RamNetwork


def bit_tests(network: RamNetwork) -> dict[int, tuple[int, int]]:
    """The feature and the value that each bit tests, for the bits that some tuple reads."""
    features, values = network.bit_features.tolist(), network.bit_values.tolist()
    used = set(network.mapping.ravel().tolist()) - {UNUSED}
    return {bit: (features[bit], values[bit]) for bit in used}


def input_bits(pipe: Pipeline, network: RamNetwork, codes: list[Value]) -> dict[int, Value]:
    """Each bit that a tuple reads, registered. Equal bits share a register; others get none."""
    tests = bit_tests(network)
    distinct = sorted(set(tests.values()))
    compared = [
        codes[feature] == value
        if feature in network.coder.categories
        else at_least(codes[feature], value)
        for feature, value in distinct
    ]
    registered = dict(zip(distinct, pipe.register_bits(compared, "encoded"), strict=True))
    return {bit: registered[test] for bit, test in tests.items()} | {UNUSED: Const(0, 1)}


def at_least(code: Value, threshold: int) -> Value:
    """code >= threshold as gates, which need no carry chain and skip the threshold's low zeros."""
    if not 0 < threshold < 1 << len(code):
        return Const(threshold <= 0, 1)
    lowest = (threshold & -threshold).bit_length() - 1
    result = code[lowest]
    for one, run in groupby(range(lowest + 1, len(code)), lambda bit: threshold >> bit & 1):
        places = list(run)
        span = code[places[0] : places[-1] + 1]
        if one:
            result &= span.all() if len(span) > 1 else span
        else:
            result |= span.any() if len(span) > 1 else span
    return result
