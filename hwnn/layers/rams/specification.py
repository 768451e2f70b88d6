"""What RAMs answer, as Boolean functions."""

from collections.abc import Sequence

import numpy as np

from hwnn.boolean.graph import Literal, Word
from hwnn.boolean.words import Algebra, Levels, argmax, at_least, fitted, joined
from hwnn.layers.rams.layer import Rams
from hwnn.layers.tests.bits import UNUSED


def specify(algebra: Algebra, layer: Rams, words: Sequence[Word]) -> Levels:
    graph, rule, width = algebra.graph, layer.bleaching, layer.sum_bits

    def sums_at(threshold: int) -> list[Word]:
        votes: list[list[tuple[Literal, int]]] = [[] for _ in range(layer.sums)]
        for table, inputs in enumerate(layer.mapping.tolist()):
            stored, counters = layer.tables.entries(table)
            address = [0 if bit == UNUSED else words[bit][0] for bit in inputs]
            for column, counts in enumerate(counters.T):
                voting = dict.fromkeys(stored[counts >= threshold].tolist(), 1)
                vote = algebra.named(graph.lookup(voting, address))
                owner = column if layer.owners is None else layer.owners[table]
                votes[owner].append((vote, layer.worths[table] if layer.worths else 1))
        starts = layer.biases or [0] * layer.sums
        return [fitted(algebra.total(*each), width) for each in zip(votes, starts, strict=True)]

    def answer_of(scores: list[Word]) -> tuple[Word, Literal]:
        """The scores and then the class, and whether bleaching goes on."""
        index, best = argmax(algebra, scores)
        leaders = [(graph.differ(score, best) ^ 1, 1) for score in scores]
        tied = graph.any(graph.total(leaders, 0, len(scores).bit_length())[1:])
        high = at_least(graph, best, rule.stop_score + 1)
        return joined(scores) + index, graph.all([tied, high])

    if not rule.dynamic:
        return Levels(sums_at(rule.threshold))
    answer, going_on = answer_of(sums_at(rule.threshold))
    # Scores change only where the threshold passes a stored count.
    for count in np.unique(layer.tables.counters).tolist():
        if count >= rule.threshold:
            scores = sums_at(count + 1)
            if not rule.empty_round_stands:
                going_on = graph.all([going_on, graph.any(joined(scores))])
            raised, still_tied = answer_of(scores)
            answer = graph.choose(going_on, raised, answer)
            going_on = graph.all([going_on, still_tied])
    scores = [answer[own * width :][:width] for own in range(layer.sums)]
    return Levels(scores, answer[layer.sums * width :])
