"""What tests answer, as Boolean functions."""

from collections.abc import Sequence

from hwnn.boolean.graph import Graph, Literal, Word
from hwnn.boolean.words import Algebra, Levels, at_least
from hwnn.layers.tests.code_sets import CELL_BITS, CodeSet
from hwnn.layers.tests.layer import Test, Tests


def specify(algebra: Algebra, layer: Tests, words: Sequence[Word]) -> Levels:
    bits = (_passed(algebra.graph, words[test.feature], test) for test in layer.each())
    return Levels([[algebra.named(bit)] for bit in bits])


def _passed(graph: Graph, code: Word, test: Test) -> Literal:
    if isinstance(test.passing, CodeSet):
        return graph.table(test.passing.cells, code[test.passing.shift :][:CELL_BITS])
    if test.categorical:
        return graph.lookup({test.passing: 1}, code)
    return at_least(graph, code, test.passing)
