"""A layered network as logic: each node is a table of its inputs, or else a sum of their bits."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from hwnn.arithmetic import ceil_div
from hwnn.netlist.argmax import argmax
from hwnn.netlist.builder import Builder, Word
from hwnn.netlist.comparators import at_least, equal_to
from hwnn.netlist.functions import Bit
from hwnn.netlist.lookups import WIDEST_TRUTH_TABLE
from hwnn.netlist.sums import count, total, weighted
from hwnn.network.layered.activations import Activation, Clip, Lookup
from hwnn.network.layered.connections import Dense, Taps, signed_bits
from hwnn.network.layered.input_stage import NUMERIC
from hwnn.network.layered.network import Layer, LayeredNetwork

TABLED_INPUTS = 6  # a node that reads no more bits than this is a table

Terms = list[tuple[Bit, int]]


def can_lower(network: LayeredNetwork) -> bool:
    """Distances and long activation tables are left to the `mac` core."""
    return all(
        isinstance(layer.connections, Dense | Taps)
        and not (
            isinstance(layer.activation, Lookup)
            and layer.activation.level_bits > WIDEST_TRUTH_TABLE
        )
        for layer in network.layers
    )


def lower_layered(
    builder: Builder, network: LayeredNetwork, codes: Sequence[Word], ways: int
) -> tuple[Word, Word]:
    builder.part, stage, values = "input stage", network.input_stage, []
    fields = stage.features, stage.categories, stage.gain, stage.offset, stage.shift
    for feature, category, gain, offset, shift in zip(*(f.tolist() for f in fields), strict=True):
        code = codes[feature]
        code = code if category == NUMERIC else [equal_to(builder, code, category)]
        if stage.bits == 1 and gain:  # a threshold
            values.append([at_least(builder, code, ceil_div((1 << shift) - offset, gain))])
        else:
            values.append(node(builder, weighted(code, gain), offset, shift, Clip(stage.bits)))
    for number, layer in enumerate(network.layers, 1):
        builder.part = f"layer {number}"
        make = partial(node, activation=layer.activation) if layer.activation else level
        values = [make(builder, *sums, int(layer.shift)) for sums in _sums(layer, values)]

    builder.part, width, classes = "head", network.level_fields.width, len(network.classes)
    words = [_extended(value, width) for value in values]
    if not classes:
        return [bit for word in words for bit in word], []
    ordered = [[*word[:-1], word[-1] ^ 1] for word in words]  # as unsigned numbers
    if network.voters:
        voters = [ordered[start : start + classes] for start in range(0, len(words), classes)]
        choices = [argmax(builder, voter, ways).position for voter in voters]
        ballots = [[equal_to(builder, choice, c) for choice in choices] for c in range(classes)]
        words = ordered = [count(builder, each, network.score_fields.width) for each in ballots]
    return argmax(builder, ordered, ways).position, [bit for word in words for bit in word]


def _sums(layer: Layer, inputs: Sequence[Word]) -> list[tuple[Terms, int]]:
    """Each node's terms and constant, just before the shift."""
    connections: Any = layer.connections
    weights = connections.weights if isinstance(connections, Dense) else connections.matrix()
    run = layer.nodes * len(weights) // len(inputs)  # the nodes that read one group of inputs
    factors = np.ones_like(layer.bias) if layer.multiplier is None else layer.multiplier
    sums = []
    for index, (bias, factor) in enumerate(zip(layer.bias.tolist(), factors.tolist(), strict=True)):
        first, column = index // run * len(weights), weights[:, index]
        terms = [
            term
            for row in np.flatnonzero(column).tolist()
            for term in weighted(inputs[first + row], int(column[row]) * factor)
        ]
        sums.append((terms, bias * factor))
    return sums


def level(builder: Builder, terms: Terms, constant: int, shift: int) -> Word:
    """(terms + constant) >> shift, in two's complement. The top bit is 0 if that cannot be set."""
    low, high = _range(terms, constant)
    width = max(signed_bits(low, high), shift + 1)
    if low >= 0:
        return [*total(builder, terms, constant, width - 1)[shift:], 0] if high else [0]
    return total(builder, terms, constant, width)[shift:]


def node(builder: Builder, terms: Terms, constant: int, shift: int, activation: Activation) -> Word:
    """activation((terms + constant) >> shift)"""
    constant += sum(weight for bit, weight in terms if bit == 1)
    terms = [(bit, weight) for bit, weight in terms if bit > 1 and weight]
    if len(terms) <= TABLED_INPUTS:
        weights = np.array([weight for _, weight in terms], np.int64)

        def output(addresses: np.ndarray) -> np.ndarray:
            sums = (addresses[:, None] >> np.arange(len(terms)) & 1) @ weights + constant
            return activation.apply(sums >> shift)

        return _tables(builder, [bit for bit, _ in terms], output, activation.bits)
    size = activation.level_bits
    word = level(builder, terms, constant, shift)
    *bits, negative = _extended(word, max(len(word), size + 1))
    if not (isinstance(activation, Lookup) and activation.wrap):
        over = builder.any_of(bits[size:])
        bits = [builder.table(0b00001110, [bit, over, negative]) for bit in bits[:size]]
    if isinstance(activation, Clip):
        return bits
    return _tables(builder, bits[:size], activation.apply, activation.bits)


def _tables(
    builder: Builder, bits: Word, function: Callable[[np.ndarray], np.ndarray], width: int
) -> Word:
    values = function(np.arange(1 << len(bits))).astype(np.int64)
    planes = np.packbits(values >> np.arange(width)[:, None] & 1, axis=1, bitorder="little")
    return [builder.table(int.from_bytes(plane.tobytes(), "little"), bits) for plane in planes]


def _range(terms: Terms, constant: int) -> tuple[int, int]:
    constant += sum(weight for bit, weight in terms if bit == 1)
    weights = [weight for bit, weight in terms if bit > 1]
    return constant + sum(min(w, 0) for w in weights), constant + sum(max(w, 0) for w in weights)


def _extended(word: Word, width: int) -> Word:
    return (word + word[-1:] * width)[:width]
