"""RAMs as logic: tables and popcounts. With dynamic bleaching every round is built."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from math import inf
from typing import NamedTuple

import numpy as np

from hwnn.layers.rams.layer import Rams
from hwnn.layers.tables.lowering import address_nets
from hwnn.netlist.argmax import Winner, argmax
from hwnn.netlist.builder import Builder, TooLarge, Word, joined, split
from hwnn.netlist.comparators import at_least
from hwnn.netlist.functions import Bit
from hwnn.netlist.heads import HEAD, Levels
from hwnn.netlist.lookups import one_of
from hwnn.netlist.sums import total

TABLES = "tables"  # the part whose truth tables a portable core keeps in init files
FORECAST_ROUNDS = 4  # the first ones also build the decoders that later ones share
LATER_ROUND_SHARE = 1 / 3  # of an early round's LUTs: fewer counters vote as the threshold rises


class Round(NamedTuple):
    """One bleaching round's answer, and whether the loop stops at it."""

    answer: Word
    ends: Bit


def can_lower(layer: Rams) -> bool:
    return layer.tables.storage != "bloom"


def lower(builder: Builder, layer: Rams, words: Sequence[Word], ways: int) -> Levels:
    addresses = address_nets(layer.mapping, words)
    entries = [layer.tables.entries(table) for table in range(len(addresses))]
    worths, biases = layer.vote_worths.tolist(), layer.biases or (0,) * layer.sums
    width = layer.sum_bits

    def sums_at(threshold: int) -> list[Word]:
        builder.part = TABLES
        votes: list[list[tuple[Bit, int]]] = [[] for _ in range(layer.sums)]
        for table, first in enumerate(layer.first_sums.tolist()):
            for column, voting in _voting(*entries[table], threshold):
                vote = one_of(builder, addresses[table], voting)
                votes[first + column].append((vote, worths[table]))
        builder.part = "popcounts"
        return [total(builder, *each, width) for each in zip(votes, biases, strict=True)]

    if len(thresholds := _round_thresholds(layer)) == 1:
        return Levels(sums_at(thresholds[0]))
    rounds: list[Round] = []
    rooms = [builder.room]
    for threshold in thresholds:
        scores = sums_at(threshold)
        builder.part = HEAD
        winner = argmax(builder, scores, ways, ties=True)
        if rounds and not layer.bleaching.empty_round_stands:
            ends = builder.any_of([rounds[-1].ends, builder.any_of(winner.score) ^ 1])
            rounds[-1] = rounds[-1]._replace(ends=ends)
        decided = is_decided(builder, winner, layer.bleaching.stop_score)
        rounds.append(Round(winner.position + joined(scores), decided))
        rooms.append(builder.room)
        if _cannot_finish(rooms, len(thresholds), len(rounds[0].answer)):
            raise TooLarge
    answer, index_bits = _first_to_end(builder, rounds).answer, len(winner.position)
    return Levels(split(answer[index_bits:], width), answer[:index_bits])


def _cannot_finish(rooms: list[float], rounds: int, answer_bits: int) -> bool:
    """A cautious forecast from the room that was left after each round, since planning tries logic
    for many networks that are far too large. Each round also needs a multiplexer for its answer."""
    if len(rooms) <= FORECAST_ROUNDS or rooms[-1] == inf:
        return False
    cheapest, left = min(before - after for before, after in pairwise(rooms)), rounds - len(rooms)
    return LATER_ROUND_SHARE * cheapest * left + rounds * answer_bits / 2 > rooms[-1]


def is_decided(builder: Builder, winner: Winner, stop_score: int) -> Bit:
    """Whether bleaching ends with the round that has this winner."""
    return builder.all_of([winner.tied, at_least(builder, winner.score, stop_score + 1)]) ^ 1


def _round_thresholds(layer: Rams) -> tuple[int, ...]:
    """Scores change only where the threshold passes a stored count, so only those rounds exist."""
    rule = layer.bleaching
    if not rule.dynamic or layer.sums == 1:
        return (rule.threshold,)
    counts = np.unique(layer.tables.counters).tolist()
    thresholds = (rule.threshold, *(count + 1 for count in counts if count >= rule.threshold))
    # The last round is empty for every sample.
    return thresholds if rule.empty_round_stands else thresholds[:-1] or thresholds


def _voting(
    stored: np.ndarray, counters: np.ndarray, threshold: int
) -> Iterator[tuple[int, list[int]]]:
    """Each column that votes at all, and the addresses at which it does."""
    voting = counters >= threshold
    for column in np.flatnonzero(voting.any(axis=0)).tolist():
        yield column, stored[voting[:, column]].tolist()


def _first_to_end(builder: Builder, rounds: Sequence[Round]) -> Round:
    if len(rounds) == 1:
        return rounds[0]
    half = len(rounds) // 2
    early, late = _first_to_end(builder, rounds[:half]), _first_to_end(builder, rounds[half:])
    answer = builder.mux(early.ends, early.answer, late.answer)
    return Round(answer, builder.any_of([early.ends, late.ends]))
