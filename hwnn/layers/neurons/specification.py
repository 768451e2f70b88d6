"""What neurons answer, as Boolean functions."""

from collections.abc import Sequence

import numpy as np

from hwnn.boolean.graph import Graph, Word
from hwnn.boolean.words import Algebra, Levels, clipped, fitted, shifted, times
from hwnn.layers.neurons.activations import Activation, Lookup
from hwnn.layers.neurons.layer import Neurons


def specify(algebra: Algebra, layer: Neurons, words: Sequence[Word]) -> Levels:
    outputs = []
    for weights, constant in layer.linear_forms():
        terms = [term for read, weight in weights for term in times(words[read], weight)]
        level = shifted(algebra.total(terms, constant), int(layer.shift))
        output = _activated(algebra.graph, level, layer.activation)
        outputs.append([algebra.named(bit) for bit in output])
    return Levels(outputs)


def _activated(graph: Graph, level: Word, activation: Activation | None) -> Word:
    if activation is None:
        return level
    size = activation.level_bits
    if not isinstance(activation, Lookup):
        return clipped(graph, level, size)
    address = fitted(level, size) if activation.wrap else clipped(graph, level, size)
    values = activation.apply(np.arange(1 << size)).tolist()
    return [
        graph.lookup({at: value >> place & 1 for at, value in enumerate(values)}, address)
        for place in range(activation.bits)
    ]
