"""What a network answers, as Boolean functions of its codes. It uses none of the netlist's code."""

from hwnn.boolean.graph import Word
from hwnn.boolean.words import Algebra, Levels, argmax, fitted, joined, times
from hwnn.network.base import Network
from hwnn.network.heads import Head


def answer(algebra: Algebra, network: Network, codes: list[Word]) -> tuple[Word, Word]:
    """The outputs and the scores."""
    levels = Levels(codes)
    for layer in network.layers:
        levels = layer.module("specification").specify(algebra, layer, levels.words)
    outputs, scores = _head(algebra, network.readout, levels)
    return _flagged(algebra, network, outputs, scores), scores


def _head(algebra: Algebra, head: Head, levels: Levels) -> tuple[Word, Word]:
    classes, signed = head.classes, head.levels.signed
    words = [fitted(word if signed else [*word, 0], head.levels.width) for word in levels.words]
    if not classes:
        return joined(words), []
    if levels.winner is not None:
        return levels.winner, joined(words)
    ordered = [[*word[:-1], word[-1] ^ signed] for word in words]
    if head.voters:
        starts = range(0, len(words), classes)
        choices = [argmax(algebra, ordered[start:][:classes])[0] for start in starts]
        ballots = [
            [(algebra.named(algebra.graph.lookup({index: 1}, choice)), 1) for choice in choices]
            for index in range(classes)
        ]
        width = head.score_fields.width
        words = ordered = [fitted(algebra.total(each, 0), width) for each in ballots]
    return argmax(algebra, ordered)[0], joined(words)


def _flagged(algebra: Algebra, network: Network, index: Word, scores: Word) -> Word:
    """The outputs, with the flag of a network that has a least lead."""
    if not network.least_lead:
        return index
    graph, fields, labels = algebra.graph, network.score_fields, network.classes
    words = [scores[start:][: fields.width] for start in range(0, fields.bits, fields.width)]
    words = [[*word[:-1], word[-1] ^ fields.signed] for word in words]
    best, close = [0] * fields.width, []
    for place, word in enumerate(words):
        best = graph.choose(graph.lookup({place: 1}, index), word, best)
    width = max(fields.width, int(network.least_lead).bit_length()) + 1
    best = [algebra.named(bit) for bit in best] + [0] * (width - fields.width)
    for label, word in zip(labels, words, strict=True):
        rival = graph.lookup({n: 1 for n, own in enumerate(labels) if own == label}, index) ^ 1
        raised = graph.total(times(word, 1), int(network.least_lead), width)
        close.append(graph.all([rival, graph.greater(raised, best)]))
    return index + fitted([graph.any(close), 0], len(index))
