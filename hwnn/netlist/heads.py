"""A network's head as logic: from its levels to its outputs and its scores."""

from collections.abc import Sequence
from typing import NamedTuple

from hwnn.netlist.argmax import argmax
from hwnn.netlist.builder import Builder, Word, joined, resized
from hwnn.netlist.comparators import equal_to
from hwnn.netlist.sums import count
from hwnn.network.heads import Head

HEAD = "head"


class Levels(NamedTuple):
    """A layer's outputs. One that breaks ties has had to find their `winner` too."""

    words: list[Word]
    winner: Word | None = None


def lower_head(builder: Builder, head: Head, levels: Levels, ways: int) -> tuple[Word, Word]:
    """The outputs and the scores."""
    builder.part, classes, signed = HEAD, head.classes, head.levels.signed
    words = [resized(word, head.levels.width, signed=signed) for word in levels.words]
    if not classes:
        return joined(words), []
    if levels.winner is not None:
        return levels.winner, joined(words)
    ordered = in_order(words, signed)
    if head.voters:
        voters = [ordered[start : start + classes] for start in range(0, len(words), classes)]
        choices = [argmax(builder, voter, ways).position for voter in voters]
        words = ordered = tallied(builder, choices, classes, head.score_fields.width)
    return argmax(builder, ordered, ways).position, joined(words)


def in_order(words: Sequence[Word], signed: bool) -> list[Word]:
    """Unsigned words that compare as these do. Doing it twice gives the words back."""
    return [[*word[:-1], word[-1] ^ signed] for word in words]


def tallied(builder: Builder, choices: Sequence[Word], classes: int, width: int) -> list[Word]:
    """How many of the voters' choices name each class."""
    ballots = [[equal_to(builder, choice, own) for choice in choices] for own in range(classes)]
    return [count(builder, each, width) for each in ballots]
