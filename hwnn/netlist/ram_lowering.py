"""A RAM network as logic: comparators, tables, popcounts and the argmax.

With dynamic bleaching every round is built, side by side.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from hwnn.netlist.argmax import argmax
from hwnn.netlist.builder import Builder, Word
from hwnn.netlist.comparators import at_least, equal_to
from hwnn.netlist.functions import Bit, all_ones
from hwnn.netlist.lookups import one_of
from hwnn.netlist.sums import total
from hwnn.network.ram.code_sets import CELL_BITS, CodeSet
from hwnn.network.ram.network import UNUSED, RamNetwork

TABLES = "tables"  # the part whose truth tables a portable core keeps in init files


class Round(NamedTuple):
    """One bleaching round's answer, and whether the loop stops at it."""

    answer: Word
    ends: Bit


def bit_tests(network: RamNetwork) -> dict[int, tuple[int, int | CodeSet]]:
    """The feature and the value or set that each bit tests, for the bits that some tuple reads."""
    features, values = network.bit_features.tolist(), network.bit_values.tolist()
    used = sorted(set(network.mapping.ravel().tolist()) - {UNUSED})
    return {bit: (features[bit], network.bit_sets.get(bit, values[bit])) for bit in used}


def input_bit(builder: Builder, code: Sequence[Bit], test: int | CodeSet, categorical: bool) -> Bit:
    if isinstance(test, CodeSet):
        cell = code[test.shift :][:CELL_BITS]
        return builder.table(test.cells & all_ones(len(cell)), cell)
    return (equal_to if categorical else at_least)(builder, code, test)


def round_thresholds(network: RamNetwork) -> tuple[int, ...]:
    """Scores change only where the threshold passes a stored count, so only those rounds exist."""
    rule = network.bleaching
    if not rule.dynamic or len(network.classes) == 1:
        return (rule.threshold,)
    counts = np.unique(network.tables.counters).tolist()
    thresholds = (rule.threshold, *(count + 1 for count in counts if count >= rule.threshold))
    # The last round is empty for every sample.
    return thresholds if rule.empty_round_stands else thresholds[:-1] or thresholds


def lower_ram(
    builder: Builder, network: RamNetwork, codes: Sequence[Word], ways: int
) -> tuple[Word, Word]:
    builder.part, categories = "encoder", network.coder.categories
    bits = {UNUSED: 0} | {
        bit: input_bit(builder, codes[feature], value, feature in categories)
        for bit, (feature, value) in bit_tests(network).items()
    }
    addresses = [[bits[bit] for bit in positions] for positions in network.mapping.tolist()]
    entries = [network.tables.entries(table) for table in range(len(addresses))]
    rule, thresholds, rounds = network.bleaching, round_thresholds(network), list[Round]()
    worths, biases = network.vote_worths.tolist(), network.biases or (0,) * network.sums
    for threshold in thresholds:
        builder.part = TABLES
        votes: list[list[tuple[Bit, int]]] = [[] for _ in range(network.sums)]
        for table, (address, (stored, counters)) in enumerate(zip(addresses, entries, strict=True)):
            first = 0 if network.owners is None else int(network.owners[table])
            for column, voting in _voting(stored, counters, threshold):
                votes[first + column].append((one_of(builder, address, voting), worths[table]))
        builder.part = "popcounts"
        width = network.readout.levels.width
        scores = [total(builder, *each, width) for each in zip(votes, biases, strict=True)]
        if not network.classes:
            return [bit for score in scores for bit in score], []
        builder.part = "argmax"
        winner = argmax(builder, scores, ways, ties=len(thresholds) > 1)
        if rounds and not rule.empty_round_stands:
            ends = builder.any_of([rounds[-1].ends, builder.any_of(winner.score) ^ 1])
            rounds[-1] = rounds[-1]._replace(ends=ends)
        undecided = builder.all_of(
            [winner.tied, at_least(builder, winner.score, rule.stop_score + 1)]
        )
        rounds.append(Round(winner.position + [bit for s in scores for bit in s], undecided ^ 1))
    answer, width = _first_to_end(builder, rounds).answer, network.readout.output_fields.bits
    return answer[:width], answer[width:]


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
