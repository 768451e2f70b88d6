"""The `memory` architecture: counters in block RAM, and the bleaching loop in hardware.

A round takes one step a clock, each reading one table in every lane. Rounds follow each other into
the pipeline without waiting, the threshold one higher each time; the one that decides flushes it.
"""

from dataclasses import dataclass
from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value

from hwnn.gateware.argmax import Winner, argmax
from hwnn.gateware.bleaching import is_decided
from hwnn.gateware.encoder import input_bits
from hwnn.gateware.lane import Lane, LaneShape, look_up
from hwnn.gateware.pipeline import Pipeline
from hwnn.gateware.plan import Engine, Plan, Timing
from hwnn.gateware.popcount import popcount
from hwnn.gateware.trees import select
from hwnn.network.cost import argmax_cycles, popcount_cycles
from hwnn.network.ram import RamNetwork


@dataclass(frozen=True, eq=False)
class MemoryLayout:
    """Where the tables go. It is all that cost and timing need, and is quick to work out."""

    network: RamNetwork
    lut_size: int
    steps: int
    lanes: tuple[LaneShape, ...]
    largest_count: int  # 1 under a fixed threshold, where a word holds votes, not counts

    @property
    def counter_bits(self) -> int:
        return self.largest_count.bit_length()

    def classes_of(self, lane: LaneShape) -> range:
        if self.network.owners is None:
            return range(len(self.network.classes))
        owner = int(self.network.owners[lane.tables[0]])
        return range(owner, owner + 1)

    @property
    def lanes_per_class(self) -> list[int]:
        counts = [0] * len(self.network.classes)
        for lane in self.lanes:
            for index in self.classes_of(lane):
                counts[index] += 1
        return counts

    @property
    def read_cycles(self) -> int:
        return 2 if any(lane.displacements for lane in self.lanes) else 1

    @property
    def count_cycles(self) -> int:
        return popcount_cycles(set(self.lanes_per_class), self.lut_size)

    @property
    def timing(self) -> Timing:
        rule, classes = self.network.bleaching, len(self.network.classes)
        # Beside these: a cycle each to vote, to accumulate and to leave.
        latency = self.steps + self.read_cycles + self.count_cycles + argmax_cycles(classes) + 3
        if not rule.dynamic:
            return Timing(latency, self.steps)
        most_raises = max(0, self.largest_count + 1 - rule.threshold) if classes > 1 else 0
        return Timing(latency + 1, latency + 1, self.steps, most_raises)


@dataclass(frozen=True, eq=False)
class MemoryPlan(Plan):
    architecture = "memory"

    layout: MemoryLayout
    lanes: tuple[Lane, ...]

    @property
    def timing(self) -> Timing:
        return self.layout.timing

    def engine(self) -> Engine:
        return MemoryEngine(self)

    def describe(self) -> dict[str, Any]:
        return {
            "lut_size": self.layout.lut_size,
            "steps": self.layout.steps,
            "lanes": len(self.lanes),
            "hashed_lanes": sum(lane.mix is not None for lane in self.lanes),
            "counter_bits": self.layout.counter_bits,
        }


class MemoryEngine(Engine):
    def __init__(self, plan: MemoryPlan) -> None:
        super().__init__(plan.layout.network)
        self._layout, self._lanes = plan.layout, plan.lanes

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        layout, network = self._layout, self._layout.network
        pipe, dynamic = self.pipeline(m), network.bleaching.dynamic
        busy, done, step = Signal(), Signal(), Signal(range(max(2, layout.steps)))

        # The sequencer holds one sample's bits and counts through the steps.
        wraps = pipe.wire(step == layout.steps - 1, "wraps")
        free = ~busy if dynamic else ~busy | wraps
        m.d.comb += self.sample.ready.eq(pipe.advance & free)
        holder = Pipeline(m, pipe.wire(self.sample.ready & self.sample.valid, "taking"))
        bits = input_bits(holder, network, self.feature_codes(), layout.lut_size)
        malformed = holder.register(self.sample.payload.malformed, "malformed")
        pipe.update(busy, Mux(free, self.sample.valid, ~done))
        pipe.update(step, Mux(~busy | wraps | done, 0, step + 1))

        flush = done if dynamic else None
        read = pipe.delay(busy & wraps, 1 + layout.read_cycles, "round_read", flush=flush)
        votes = self._votes(pipe, bits, step, self._threshold(pipe, busy, read))
        first = pipe.delay(step == 0, 2 + layout.read_cycles + layout.count_cycles, "first")
        scores = [
            self._score(pipe, lane_votes, first, f"class{index}")
            for index, lane_votes in enumerate(votes)
        ]

        choosing = argmax_cycles(len(scores))
        winner = argmax(pipe, scores, "argmax", ties=dynamic, lut_size=layout.lut_size)
        answer = Cat(winner.position, pipe.delay(Cat(scores), choosing, "scores"))
        valid = pipe.delay(read, 2 + layout.count_cycles + choosing, "round_scored", flush=flush)
        if dynamic:
            m.d.comb += done.eq(valid & is_decided(network.bleaching, winner))
            answer = self._standing_round(pipe, answer, winner, valid, busy)
            valid = pipe.delay(done, 1, "valid")

        payload = self.answer.payload
        m.d.comb += [
            Cat(payload.outputs, payload.scores).eq(answer),
            payload.malformed.eq(
                malformed
                if dynamic
                else pipe.delay(malformed, layout.timing.latency - layout.steps, "flag")
            ),
            self.answer.valid.eq(valid),
        ]
        return m

    def _threshold(self, pipe: Pipeline, busy: Value, round_read: Value) -> Value | None:
        """The threshold of the round whose words are leaving the memories."""
        rule = self._layout.network.bleaching
        if not rule.dynamic:
            return None
        highest = max(rule.threshold, self._layout.largest_count + 1)
        threshold = Signal(range(highest + 1), reset_less=True)
        pipe.update(threshold, Mux(busy, threshold + round_read, rule.threshold))
        return threshold

    def _votes(
        self, pipe: Pipeline, bits: dict[int, Value], step: Value, threshold: Value | None
    ) -> list[list[Value]]:
        """Each class's registered votes in one step, one from each lane that serves it."""
        layout, network = self._layout, self._layout.network
        width = layout.counter_bits
        key_step = pipe.register(step, "key_step") if layout.steps > 1 else Cat()
        votes: list[list[Value]] = [[] for _ in network.classes]
        for number, lane in enumerate(self._lanes):
            name = f"lane{number}"
            tuples = network.mapping[list(lane.shape.tables)].tolist()
            address = select([Cat(bits[bit] for bit in positions) for positions in tuples], step)
            key = Cat(pipe.register(address, f"{name}_address"), key_step)
            word, hit = look_up(pipe, lane, key, layout.read_cycles, name)
            classes = layout.classes_of(lane.shape)
            counters = [word[width * column :][:width] for column in range(len(classes))]
            if threshold is not None:
                counters = [counter >= threshold for counter in counters]
            cast = pipe.register(Mux(hit, Cat(counters), 0), f"{name}_votes")
            for index, vote in zip(classes, cast, strict=True):
                votes[index].append(vote)
        return votes

    def _score(self, pipe: Pipeline, votes: list[Value], first: Value, name: str) -> Value:
        layout = self._layout
        count = popcount(pipe, votes, layout.lut_size, layout.count_cycles, name)
        score = Signal(layout.network.score_fields.width, reset_less=True, name=f"{name}_score")
        pipe.update(score, count + Mux(first, 0, score) if layout.steps > 1 else count)
        return score

    def _standing_round(
        self, pipe: Pipeline, answer: Value, winner: Winner, valid: Value, busy: Value
    ) -> Value:
        """Keep each round's answer, unless the round is empty and an earlier one stands."""
        stands: Value = Const(1, 1)
        if not self._layout.network.bleaching.empty_round_stands:
            has_earlier = Signal()
            pipe.update(has_earlier, busy & (has_earlier | valid))
            stands = winner.score.any() | ~has_earlier
        keeper = Pipeline(pipe.m, pipe.wire(pipe.advance & valid & stands, "round_stands"))
        return keeper.register(answer, "standing")
