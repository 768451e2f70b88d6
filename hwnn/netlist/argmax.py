"""The largest of several words, as a tournament in which the lowest index wins a tie."""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

from hwnn.netlist.builder import Builder, Word
from hwnn.netlist.comparators import equal, greater
from hwnn.netlist.functions import Bit


class Winner(NamedTuple):
    """The best so far. What nothing reads of it is swept away."""

    position: Word
    score: Word
    tied: Bit  # another score equals the winner's


def argmax(builder: Builder, scores: Sequence[Word], ways: int, *, ties: bool = False) -> Winner:
    """Each match compares all pairs among `ways` scores. Two is smallest, and more is faster.

    The scores have one width. `tied` stays 0 unless `ties` asks for it.
    """
    bits = range(max(1, (len(scores) - 1).bit_length()))
    field = [
        Winner([index >> bit & 1 for bit in bits], score, 0) for index, score in enumerate(scores)
    ]
    while len(field) > 1:
        matches = [field[start : start + ways] for start in range(0, len(field), ways)]
        field = [_match(builder, players, ties) for players in matches]
    return field[0]


def _match(builder: Builder, players: Sequence[Winner], ties: bool) -> Winner:
    hurdles: list[list[Bit]] = [[] for _ in players]
    equals = [[player.tied] for player in players]
    for (first, low), (second, high) in combinations(enumerate(players), 2):
        beaten = greater(builder, high.score, low.score)
        hurdles[first].append(beaten ^ 1)
        hurdles[second].append(beaten)
        if ties:
            equals[first].append(equal(builder, low.score, high.score))
    wins = [builder.all_of(each) for each in hurdles]

    def winners(bits: Sequence[Bit]) -> Bit:
        if len(set(bits)) == 1:
            return bits[0]
        return builder.any_product([pair for pair in zip(wins, bits, strict=True) if pair[1]])

    positions, scores, _ = zip(*players, strict=True)
    return Winner(
        [winners(bits) for bits in zip(*positions, strict=True)],
        [winners(bits) for bits in zip(*scores, strict=True)],
        winners([builder.any_of(each) for each in equals]),
    )
