"""The scores' accumulators, and the choice of the highest."""

from collections.abc import Sequence
from typing import NamedTuple

from amaranth import Cat, Signal, Value

from hwnn.gateware.argmax import (
    argmax,
    argmax_cost,
    argmax_cycles,
    argmax_in_turn,
    argmax_in_turn_cost,
    argmax_in_turn_cycles,
)
from hwnn.gateware.pipeline import Pipeline
from hwnn.gateware.plan import Engine
from hwnn.netlist.cost import Cost
from hwnn.network.heads import Fields


class Marks(NamedTuple):
    """What travels down the pipeline beside a step's entries."""

    counts: Value  # the entries are to be added
    answers: Value  # they are the last before an answer
    flags: Value

    def later(self, pipe: Pipeline, cycles: int, name: str) -> "Marks":
        both = pipe.delay(Cat(self), cycles, name)
        return Marks(both[0], both[1], both[2:])


def quiet_cycles(classes: int) -> int:
    """To be read in turn, the scores must stand still this long after a window's last entries."""
    return tally_cycles(classes, in_turn=True)


def tally_cycles(classes: int, in_turn: bool) -> int:
    """From a window's last entries to its answer."""
    return 1 + (argmax_in_turn_cycles if in_turn else argmax_cycles)(classes)


def tally(
    engine: Engine,
    pipe: Pipeline,
    gains: Sequence[Value],
    marks: Marks,
    bias: Sequence[int],
    *,
    in_turn: bool,
    sliding: bool,
    lut_size: int,
    negated: Value | None = None,
) -> None:
    """Add up each class's `gains`, or take them off while `negated`, and drive the answer.

    The sums may wrap around on the way: only those of whole windows need to fit.
    """
    m, answer, width = pipe.m, engine.answer, engine.network.score_fields.width
    sums = [Signal(width, init=first % (1 << width), name="score") for first in bias]
    totals = [
        total + gain
        if negated is None
        else (Cat(negated, total) + (Cat(0, gain) ^ negated.replicate(width + 1)))[1:]
        for total, gain in zip(sums, gains, strict=True)
    ]
    totals = [pipe.wire(total[:width], "total") for total in totals]
    with m.If(pipe.advance & marks.counts):
        m.d.sync += [total.eq(new) for total, new in zip(sums, totals, strict=True)]
    summed = marks.later(pipe, 1, "summed")
    leaving = summed.later(pipe, tally_cycles(len(sums), in_turn) - 1, "leaving")
    if in_turn:
        winner = argmax_in_turn(pipe, sums, summed.answers, "winner", lut_size)
        scores, spent = Cat(sums), leaving.answers
    else:
        kept = [pipe.register(total, "kept") for total in totals]
        winner = argmax(pipe, kept, "winner", lut_size=lut_size).position
        scores, spent = pipe.delay(Cat(kept), argmax_cycles(len(sums)), "scores"), marks.answers
    if not sliding:
        with m.If(pipe.advance & spent):
            m.d.sync += [total.eq(total.init) for total in sums]
    m.d.comb += [
        answer.valid.eq(leaving.answers),
        answer.payload.flags.eq(leaving.flags),
        answer.payload.outputs.eq(winner),
        answer.payload.scores.eq(scores),
    ]


def tally_costs(
    scores: Fields, gain_bits: int, in_turn: bool, on_port: bool, lut_size: int
) -> dict[str, Cost]:
    """A carry chain needs no LUT above the bits of the gain, where the LUTs have six inputs."""
    classes, width = scores.count, scores.width
    adding = min(gain_bits, width) if lut_size == 6 else width
    choosing = argmax_in_turn_cost(classes, width, lut_size)
    if not in_turn:
        copies = 1 + on_port * argmax_cycles(classes)
        choosing = argmax_cost(classes, width, lut_size) + Cost(ff=copies * scores.bits)
    return {
        "scores": Cost(adding, width) * classes,
        "argmax": choosing + Cost(4, 3 * tally_cycles(classes, in_turn)),
    }
