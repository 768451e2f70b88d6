"""The sums' accumulators, and the head that reads them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from amaranth import Cat, Const, Mux, Signal, Value

from hwnn.gateware.parts import is_greater, through
from hwnn.gateware.pipeline import Pipeline
from hwnn.gateware.plan import Engine
from hwnn.gateware.trees import select
from hwnn.netlist.cost import Cost, mux_luts
from hwnn.netlist.fabric import Fabric
from hwnn.netlist.parts import greater_part, head_part
from hwnn.network.heads import Argmax, Head


class Marks(NamedTuple):
    """What travels down the pipeline beside a step's entries."""

    counts: Value  # the entries are to be added
    answers: Value  # they are the last before an answer
    flags: Value

    def later(self, pipe: Pipeline, cycles: int, name: str) -> "Marks":
        both = pipe.delay(Cat(self), cycles, name)
        return Marks(both[0], both[1], both[2:])


@dataclass(frozen=True)
class Tally:
    """The end of a scan core.

    Where the sums are `resting` after a window, for all of its `cycles`, the head reads them where
    they are, and an argmax takes them in turn with one comparator. Else the head reads a copy.
    """

    head: Head
    fabric: Fabric
    resting: bool

    @property
    def in_turn(self) -> bool:
        return self.resting and isinstance(self.head, Argmax)

    @property
    def cycles(self) -> int:
        """From a window's last entries to its answer."""
        if self.in_turn:
            return 2 + self.head.classes
        return 1 + head_part(self.fabric, self.head).cycles

    def build(
        self,
        engine: Engine,
        pipe: Pipeline,
        gains: Sequence[Value],
        marks: Marks,
        bias: Sequence[int],
        *,
        sliding: bool,
        negated: Value | None = None,
    ) -> None:
        """Add up the `gains`, or take them off while `negated`, and drive the answer.

        The sums may wrap around on the way: only those of whole windows need to fit.
        """
        m, answer, width = pipe.m, engine.answer, self.head.levels.width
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
        leaving = summed.later(pipe, self.cycles - 1, "leaving")
        if self.in_turn:
            outputs, scores = self._winner_in_turn(pipe, sums, summed.answers), Cat(sums)
        else:
            levels = sums if self.resting else [pipe.register(total, "kept") for total in totals]
            found = through(pipe, head_part(self.fabric, self.head), "head", levels=Cat(levels))
            outputs, scores = found["outputs"], found["scores"]
        if not sliding:
            with m.If(pipe.advance & (leaving if self.resting else marks).answers):
                m.d.sync += [total.eq(total.init) for total in sums]
        m.d.comb += [
            answer.valid.eq(leaving.answers),
            answer.payload.flags.eq(leaving.flags),
            answer.payload.outputs.eq(outputs),
            answer.payload.scores.eq(scores),
        ]

    def _winner_in_turn(self, pipe: Pipeline, sums: Sequence[Value], start: Value) -> Value:
        if len(sums) < 2:
            return Const(0, 1)
        turn = Signal(range(len(sums)), name="winner_turn")
        pipe.update(turn, Mux(turn == len(sums) - 1, 0, turn + (start | turn.any())))
        score = pipe.register(select(sums, turn), "winner_score")
        index = pipe.register(turn, "winner_index")
        best, winner = Signal.like(score), Signal.like(index)
        better = is_greater(pipe, self.fabric, score, best, "winner")
        with pipe.m.If(pipe.advance & ((index == 0) | better)):
            pipe.m.d.sync += [best.eq(score), winner.eq(index)]
        return winner

    def costs(self, gain_bits: int, scores_on_port: bool) -> dict[str, Cost]:
        """A carry chain needs no LUT above the bits of the gain, where the LUTs have six inputs."""
        levels, size = self.head.levels, self.fabric.lut_size
        adding = min(gain_bits, levels.width) if size == 6 else levels.width
        if self.in_turn:
            index = (levels.count - 1).bit_length()
            turning = Cost(levels.width * mux_luts(levels.count, size) + index + 3)
            turning += Cost(ff=2 * levels.width + 3 * index)
            choosing = turning + greater_part(self.fabric, levels.width).cost if index else Cost()
        else:
            unread = () if scores_on_port else ("scores",)
            choosing = head_part(self.fabric, self.head).cost_without(*unread)
            choosing += Cost(ff=0 if self.resting else levels.bits)
        return {
            "scores": Cost(adding, levels.width) * levels.count,
            "head": choosing + Cost(4, 3 * self.cycles),
        }
