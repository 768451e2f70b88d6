"""The counted parts that only the `memory` core has."""

from functools import lru_cache

import numpy as np

from hwnn.layers.rams.lowering import is_decided
from hwnn.layers.tests.bits import UNUSED
from hwnn.layers.tests.layer import Tests
from hwnn.netlist.argmax import argmax
from hwnn.netlist.builder import Builder, Word, split
from hwnn.netlist.fabric import Fabric
from hwnn.netlist.heads import HEAD
from hwnn.netlist.one_clock import lower_layers
from hwnn.netlist.parts import Part
from hwnn.network.base import Network
from hwnn.network.heads import Fields


def front_part(
    fabric: Fabric, network: Network, *, as_synthesised: bool = False
) -> tuple[Part, dict[int, int]]:
    """The layers before the RAMs, from `codes` to `bits`, within the cycle.

    Beside it, where each input of the RAMs lies among those bits. Equal ones share a place.
    Synthesis finds that a code's tests can share its unused top bits, and so must a price.
    """
    places: dict[int, int] = {}

    def make(builder: Builder) -> None:
        widths = network.coder.widths
        bits, ends = builder.input("codes", int(widths.sum())), np.cumsum(widths).tolist()
        codes = [bits[end - width : end] for end, width in zip(ends, widths.tolist(), strict=True)]
        if as_synthesised:
            codes = [_narrowed(builder, code, network.layers[0], j) for j, code in enumerate(codes)]
        words, distinct = lower_layers(builder, network.layers[:-1], codes).words, {0: 0}
        for bit in np.unique(network.last.mapping).tolist():
            places[bit] = distinct.setdefault(0 if bit == UNUSED else words[bit][0], len(distinct))
        builder.output("bits", list(distinct))

    return Part.of(fabric, "encoder", make, staged=False), places


def _narrowed(builder: Builder, code: Word, tests: Tests, feature: int) -> Word:
    """The code with all its bits above the feature's highest threshold joined into one."""
    own = np.flatnonzero(tests.features == feature)
    if not tests.sets.keys().isdisjoint(own.tolist()):
        return code
    used = int(tests.values[own].max(initial=0)).bit_length()
    return [*code[:used], builder.any_of(code[used:])] if used < len(code) else code


@lru_cache(1 << 8)
def round_part(fabric: Fabric, scores: Fields, stop_score: int) -> Part:
    """A head for one round of bleaching. It also says if the round has `decided`, and if it has
    any `votes`."""

    def make(builder: Builder) -> None:
        levels = builder.input("levels", scores.bits)
        winner = argmax(builder, split(levels, scores.width), 2, ties=True)
        builder.output("outputs", winner.position)
        builder.output("scores", levels)
        builder.output("decided", [is_decided(builder, winner, stop_score)])
        builder.output("votes", [builder.any_of(winner.score)])

    return Part.of(fabric, HEAD, make)
