"""Numbers as words of Boolean functions, for stating what a layer answers.

None of this is the netlist's code, so a proof does not share the compiler's mistakes.
"""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from hwnn.boolean.graph import Graph, Literal, Terms, Word, constant


class Algebra(Protocol):
    """The graph, and two steps that may give an equal function in another form."""

    graph: Graph
    ways: int  # how many scores are compared at a time, which changes no answer

    def named(self, literal: Literal) -> Literal:
        """The same function."""

    def total(self, terms: Terms, start: int) -> Word:
        """The exact sum, in two's complement."""


class Levels(NamedTuple):
    """A layer's outputs. One that breaks ties has had to find their `winner` too."""

    words: list[Word]
    winner: Word | None = None


def argmax(algebra: Algebra, scores: list[Word]) -> tuple[Word, Word]:
    """The first index of the largest unsigned score, and that score."""
    graph, bits = algebra.graph, max(1, (len(scores) - 1).bit_length())
    field = [constant(index, bits) + score for index, score in enumerate(scores)]
    while len(field) > 1:
        groups, field = [field[n:][: algebra.ways] for n in range(0, len(field), algebra.ways)], []
        for best, *others in groups:
            for other in others:
                best = graph.choose(graph.greater(other[bits:], best[bits:]), other, best)
            field.append([algebra.named(bit) for bit in best])
    return field[0][:bits], field[0][bits:]


def at_least(graph: Graph, word: Word, value: int) -> Literal:
    width = max(len(word), value.bit_length())
    return graph.greater(constant(max(value, 0), width), (word + [0] * width)[:width]) ^ 1


def clipped(graph: Graph, level: Word, bits: int) -> Word:
    *digits, negative = fitted(level, max(len(level), bits + 1))
    over = graph.any(digits[bits:])
    return [graph.mux(negative, 0, graph.mux(over, 1, digit)) for digit in digits[:bits]]


def times(word: Word, factor: int) -> Terms:
    return [(bit, factor << place) for place, bit in enumerate(word)]


def shifted(word: Word, places: int) -> Word:
    return word[places:] or word[-1:]


def fitted(word: Word, width: int) -> Word:
    """A signed word in another width."""
    return (word + word[-1:] * width)[:width]


def joined(words: Sequence[Word]) -> Word:
    return [bit for word in words for bit in word]
