"""What a network answers, as Boolean functions of its codes. It uses none of the netlist's code."""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

from hwnn.network.base import Network
from hwnn.network.layered.activations import Activation, Lookup
from hwnn.network.layered.connections import Dense
from hwnn.network.layered.network import LayeredNetwork
from hwnn.network.ram.network import RamNetwork
from hwnn.verify.proof.graph import Graph, Literal, Terms, Word, constant


class Algebra(Protocol):
    """The graph, and two steps that may give an equal function in another form."""

    graph: Graph
    ways: int  # how many scores are compared at a time, which changes no answer

    def named(self, literal: Literal) -> Literal:
        """The same function."""

    def total(self, terms: Terms, start: int) -> Word:
        """The exact sum, in two's complement."""


def ram_answer(algebra: Algebra, network: RamNetwork, codes: Sequence[Word]) -> tuple[Word, Word]:
    """The outputs and the scores."""
    graph, rule = algebra.graph, network.bleaching
    read = {bit: _input_bit(algebra, network, codes, bit) for bit in np.unique(network.mapping)}
    width = network.readout.levels.width

    def scores_at(threshold: int) -> list[Word]:
        votes: list[list[tuple[Literal, int]]] = [[] for _ in range(network.sums)]
        for table, inputs in enumerate(network.mapping):
            stored, counters = network.tables.entries(table)
            for column, counts in enumerate(counters.T):
                voting = dict.fromkeys(stored[counts >= threshold].tolist(), 1)
                vote = algebra.named(graph.lookup(voting, [read[bit] for bit in inputs]))
                owner = column if network.owners is None else network.owners[table]
                votes[owner].append((vote, network.worths[table] if network.worths else 1))
        starts = network.biases or [0] * network.sums
        return [_fitted(algebra.total(*each), width) for each in zip(votes, starts, strict=True)]

    def answer_of(scores: list[Word]) -> tuple[Word, Literal]:
        """The class and the scores, and whether bleaching goes on."""
        index, best = _argmax(algebra, scores)
        leaders = [(graph.differ(score, best) ^ 1, 1) for score in scores]
        tied = graph.any(graph.total(leaders, 0, len(scores).bit_length())[1:])
        high = _at_least(graph, best, rule.stop_score + 1)
        return index + _joined(scores), graph.all([tied, high])

    scores = scores_at(rule.threshold)
    if not network.classes:
        return _joined(scores), []
    answer, going_on = answer_of(scores)
    # Scores change only where the threshold passes a stored count.
    for count in np.unique(network.tables.counters).tolist() if rule.dynamic else ():
        if count >= rule.threshold:
            scores = scores_at(count + 1)
            if not rule.empty_round_stands:
                going_on = graph.all([going_on, graph.any(_joined(scores))])
            raised, still_tied = answer_of(scores)
            answer = graph.choose(going_on, raised, answer)
            going_on = graph.all([going_on, still_tied])
    return answer[: -width * len(scores)], answer[-width * len(scores) :]


def _input_bit(algebra: Algebra, network: RamNetwork, codes: Sequence[Word], bit: int) -> Literal:
    if bit < 0:
        return 0
    graph, feature, value = algebra.graph, network.bit_features[bit], int(network.bit_values[bit])
    if members := network.bit_sets.get(bit):
        return algebra.named(graph.table(members.cells, codes[feature][members.shift :][:6]))
    if feature in network.coder.categories:
        return algebra.named(graph.lookup({value: 1}, codes[feature]))
    return algebra.named(_at_least(graph, codes[feature], value))


def layered_answer(
    algebra: Algebra, network: LayeredNetwork, codes: Sequence[Word]
) -> tuple[Word, Word]:
    """The outputs and the scores."""
    graph, stage, values = algebra.graph, network.input_stage, []
    fields = stage.features, stage.categories, stage.gain, stage.offset, stage.shift
    for feature, category, gain, offset, shift in zip(*(f.tolist() for f in fields), strict=True):
        code = codes[feature]
        code = code if category < 0 else [algebra.named(graph.lookup({category: 1}, code))]
        level = _shifted(algebra.total(_times(code, gain), offset), shift)
        values.append([algebra.named(bit) for bit in _clipped(graph, level, stage.bits)])
    for layer in network.layers:
        connections: Any = layer.connections
        matrix = connections.weights if isinstance(connections, Dense) else connections.matrix()
        inputs, values = values, []
        nodes_a_group = layer.nodes * len(matrix) // len(inputs)
        for node, bias in enumerate(layer.bias.tolist()):
            factor = 1 if layer.multiplier is None else int(layer.multiplier[node])
            group = inputs[node // nodes_a_group * len(matrix) :]
            terms = [
                term
                for word, weight in zip(group, matrix[:, node].tolist(), strict=False)
                if weight
                for term in _times(word, weight * factor)
            ]
            level = _shifted(algebra.total(terms, bias * factor), int(layer.shift))
            values.append([algebra.named(b) for b in _activated(graph, level, layer.activation)])
    words = [_fitted(level, network.level_fields.width) for level in values]
    if not (classes := len(network.classes)):
        return _joined(words), []
    ordered = [[*word[:-1], word[-1] ^ 1] for word in words]
    if network.voters:
        choices = [
            _argmax(algebra, ordered[n:][:classes])[0] for n in range(0, len(words), classes)
        ]
        ballots = [
            [(algebra.named(graph.lookup({index: 1}, choice)), 1) for choice in choices]
            for index in range(classes)
        ]
        width = network.score_fields.width
        words = ordered = [_fitted(algebra.total(each, 0), width) for each in ballots]
    return _argmax(algebra, ordered)[0], _joined(words)


def flagged(algebra: Algebra, network: Network, index: Word, scores: Word) -> Word:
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
        raised = graph.total(_times(word, 1), int(network.least_lead), width)
        close.append(graph.all([rival, graph.greater(raised, best)]))
    return index + _fitted([graph.any(close), 0], len(index))


def _activated(graph: Graph, level: Word, activation: Activation | None) -> Word:
    if activation is None:
        return level
    size = activation.level_bits
    if not isinstance(activation, Lookup):
        return _clipped(graph, level, size)
    address = _fitted(level, size) if activation.wrap else _clipped(graph, level, size)
    values = activation.apply(np.arange(1 << size)).tolist()
    return [
        graph.lookup({at: value >> place & 1 for at, value in enumerate(values)}, address)
        for place in range(activation.bits)
    ]


def _argmax(algebra: Algebra, scores: list[Word]) -> tuple[Word, Word]:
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


def _at_least(graph: Graph, word: Word, value: int) -> Literal:
    width = max(len(word), value.bit_length())
    return graph.greater(constant(max(value, 0), width), (word + [0] * width)[:width]) ^ 1


def _clipped(graph: Graph, level: Word, bits: int) -> Word:
    *digits, negative = _fitted(level, max(len(level), bits + 1))
    over = graph.any(digits[bits:])
    return [graph.mux(negative, 0, graph.mux(over, 1, digit)) for digit in digits[:bits]]


def _times(word: Word, factor: int) -> Terms:
    return [(bit, factor << place) for place, bit in enumerate(word)]


def _shifted(word: Word, places: int) -> Word:
    return word[places:] or word[-1:]


def _fitted(word: Word, width: int) -> Word:
    """A signed word in another width."""
    return (word + word[-1:] * width)[:width]


def _joined(words: Sequence[Word]) -> Word:
    return [bit for word in words for bit in word]
