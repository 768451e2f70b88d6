"""Neurons as logic: each is a table of its inputs, or else a sum of their bits."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from hwnn.arithmetic import signed_powers
from hwnn.layers.neurons.activations import Activation, Clip, Lookup
from hwnn.layers.neurons.connections import Dense, Taps, signed_bits
from hwnn.layers.neurons.layer import Neurons
from hwnn.netlist.builder import PACKING, Builder, TooLarge, Word, resized
from hwnn.netlist.functions import Bit
from hwnn.netlist.heads import Levels
from hwnn.netlist.lookups import WIDEST_TRUTH_TABLE
from hwnn.netlist.sums import total, weighted
from hwnn.protocol.bits import to_integers

TABLED_INPUTS = 6  # a node that reads no more bits than this is a table
MOST_BITS_A_LUT = 3  # that any compressor takes off a sum

Terms = list[tuple[Bit, int]]


def can_lower(layer: Neurons) -> bool:
    """Distances and long activation tables are left to the `mac` core."""
    activation = layer.activation
    long_table = isinstance(activation, Lookup) and activation.level_bits > WIDEST_TRUTH_TABLE
    return isinstance(layer.connections, Dense | Taps) and not long_table


def lower(builder: Builder, layer: Neurons, words: Sequence[Word], ways: int) -> Levels:
    # Planning tries logic for networks that are far too large, so give up before building any.
    if _added_bits(layer, words) / MOST_BITS_A_LUT > builder.room / PACKING:  # adders never shrink
        raise TooLarge
    make = partial(node, activation=layer.activation) if layer.activation else level
    outputs = []
    for weights, constant in layer.linear_forms():
        terms = [term for read, weight in weights for term in weighted(words[read], weight)]
        outputs.append(make(builder, terms, constant, int(layer.shift)))
    return Levels(outputs)


def _added_bits(layer: Neurons, words: Sequence[Word]) -> int:
    """About how many bits the sums add: each input bit once for each digit of its weight."""
    weights = layer.weight_matrix()
    nets = np.array([len({bit >> 1 for bit in word} - {0}) for word in words])
    nets = nets.reshape(-1, len(weights)).min(axis=0)
    values, places = np.unique(weights, return_inverse=True)
    digits = np.array([len(signed_powers(value)) for value in values.tolist()])
    summed = nets @ (weights != 0) > TABLED_INPUTS
    return int((nets @ digits[places.reshape(weights.shape)])[summed].sum())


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
    *bits, negative = resized(word, max(len(word), size + 1), signed=True)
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
    truths = to_integers(values >> np.arange(width)[:, None] & 1)
    return [builder.table(truth, bits) for truth in truths]


def _range(terms: Terms, constant: int) -> tuple[int, int]:
    constant += sum(weight for bit, weight in terms if bit == 1)
    weights = [weight for bit, weight in terms if bit > 1]
    return constant + sum(min(w, 0) for w in weights), constant + sum(max(w, 0) for w in weights)
