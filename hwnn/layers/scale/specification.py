"""What Scale answers, as Boolean functions."""

from collections.abc import Sequence

from hwnn.boolean.graph import Word
from hwnn.boolean.words import Algebra, Levels, clipped, shifted, times
from hwnn.layers.scale.layer import NUMERIC, Scale


def specify(algebra: Algebra, layer: Scale, words: Sequence[Word]) -> Levels:
    graph, outputs = algebra.graph, []
    for feature, category, gain, offset, shift in layer.each():
        code = words[feature]
        code = code if category == NUMERIC else [algebra.named(graph.lookup({category: 1}, code))]
        level = shifted(algebra.total(times(code, gain), offset), shift)
        outputs.append([algebra.named(bit) for bit in clipped(graph, level, layer.bits)])
    return Levels(outputs)
