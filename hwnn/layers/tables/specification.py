"""What tables answer, as Boolean functions."""

from collections.abc import Sequence

from hwnn.boolean.graph import Word
from hwnn.boolean.words import Algebra, Levels
from hwnn.layers.tables.layer import Tables
from hwnn.layers.tests.bits import UNUSED


def specify(algebra: Algebra, layer: Tables, words: Sequence[Word]) -> Levels:
    outputs = []
    for inputs, entries in zip(layer.wiring.tolist(), layer.entries.tolist(), strict=True):
        address = [0 if bit == UNUSED else words[bit][0] for bit in inputs]
        outputs.append([algebra.named(algebra.graph.lookup(dict(enumerate(entries)), address))])
    return Levels(outputs)
