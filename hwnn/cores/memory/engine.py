"""The `memory` architecture: counters in block RAM, and the bleaching loop in hardware.

A round takes one step a clock, each reading one table in every lane. Rounds follow each other into
the pipeline without waiting, the threshold one higher each time; the one that decides flushes it.
"""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from amaranth import Cat, Const, Module, Mux, Signal, Value

from hwnn.cores.memory.lane import Lane, look_up, parities
from hwnn.cores.memory.layout import MemoryLayout
from hwnn.cores.memory.learning import Update, write_back
from hwnn.cores.memory.parts import front_part
from hwnn.gateware.memories import Reading, read
from hwnn.gateware.parts import is_greater, through
from hwnn.gateware.pipeline import Pipeline
from hwnn.gateware.plan import Engine, EnginePlan, Timing
from hwnn.gateware.trees import select
from hwnn.protocol.bits import to_bits
from hwnn.protocol.words import Contents

THRESHOLD = "threshold"  # its region in a reloadable core
BIAS = "bias"  # and, with a number, that of each sum's bias


@dataclass(frozen=True, eq=False)
class MemoryPlan(EnginePlan):
    """A layout, and the words of each of its lanes."""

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
            "lut_size": self.layout.fabric.lut_size,
            "steps": self.layout.steps,
            "lanes": len(self.lanes),
            "hashed_lanes": sum(lane.mix is not None for lane in self.lanes),
            "counter_bits": self.layout.counter_bits,
        }

    def stored(self) -> dict[str, Any]:
        lanes = [asdict(lane.shape) | {"hashes": lane.hashes_as_text()} for lane in self.lanes]
        layout = self.layout
        return {"steps": layout.steps, "largest_count": layout.largest_count, "lanes": lanes}

    def contents(self) -> Contents:
        layout, contents = self.layout, dict[str, np.ndarray]()
        if not layout.reloadable:
            return contents
        for number, lane in enumerate(self.lanes):
            parts = {"": lane.words, "_hash": lane.displacements, "_salt": lane.salt}
            contents |= {
                f"lane{number}{end}": bits for end, bits in parts.items() if bits is not None
            }
        if layout.holds_counts:
            threshold = min(layout.network.last.bleaching.threshold, layout.largest_count + 1)
            contents[THRESHOLD] = to_bits(np.array([[threshold]]), layout.counter_bits + 1)
        for index, bias in enumerate(layout.network.last.biases):
            contents[f"{BIAS}{index}"] = to_bits(np.array([[bias]]), layout.sum_bits)
        return contents


class MemoryEngine(Engine):
    """Holds one sample's input bits, and steps through the tables with them."""

    def __init__(self, plan: MemoryPlan) -> None:
        super().__init__(plan.layout.network)
        self._layout, self._lanes, self._contents = plan.layout, plan.lanes, plan.contents()

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        layout, network = self._layout, self._layout.network
        pipe, dynamic = self.pipeline(m), network.last.bleaching.dynamic
        busy, done, step = Signal(), Signal(), Signal(range(max(2, layout.steps)))

        turn: Any = Signal(range(layout.turns), name="turn") if layout.turns > 1 else Const(0, 1)
        stepping = turn == layout.turns - 1

        # The sequencer holds one sample's bits and counts through the steps.
        wraps = pipe.wire((step == layout.steps - 1) & stepping, "wraps")
        free, running = ~busy if dynamic else ~busy | wraps, busy
        holder = Pipeline(m, pipe.wire(self.sample.ready & self.sample.valid, "taking"))
        bits = self._input_bits(holder)
        flags = holder.register(self.sample.payload.flags, "flags")
        update, staying = None, ~done
        if self.words and layout.learning:
            answered = done if dynamic else wraps
            update, counting = self._update(pipe, holder, busy & answered, wraps, turn)
            free, running, staying = free & ~self.words.counting, busy | counting, busy & ~answered
        m.d.comb += self.sample.ready.eq(pipe.advance & free)
        pipe.update(busy, Mux(free, self.sample.valid, staying))
        restart = ~running | wraps | done
        pipe.update(step, Mux(restart, 0, step + stepping))
        if layout.turns > 1:
            pipe.update(turn, Mux(restart | stepping, 0, turn + 1))

        flush = done if dynamic else None
        read = pipe.delay(busy & wraps, 1 + layout.read_cycles, "round_read", flush=flush)
        votes = self._votes(pipe, bits, step, turn, self._threshold(pipe, busy, read), update)
        starting = (step == 0) & (turn == 0)
        first = pipe.delay(starting, 2 + layout.read_cycles + layout.count_cycles, "first")
        sums = [self._sum(pipe, index, own, first) for index, own in enumerate(votes)]

        found = through(pipe, layout.head, "head", levels=Cat(sums))
        answer: Value = Cat(found["outputs"], found["scores"])
        scoring = 2 + layout.count_cycles + layout.head.cycles
        valid = pipe.delay(read, scoring, "round_scored", flush=flush)
        if dynamic:
            m.d.comb += done.eq(valid & found["decided"])
            answer = self._standing_round(pipe, answer, found["votes"], valid, busy)
            valid = pipe.delay(done, 1, "valid")

        payload = self.answer.payload
        m.d.comb += [
            Cat(payload.outputs, payload.scores).eq(answer),
            payload.flags.eq(
                flags
                if dynamic
                else pipe.delay(flags, layout.timing.latency - layout.round_cycles, "flag")
            ),
            self.answer.valid.eq(valid),
        ]
        return m

    def _input_bits(self, holder: Pipeline) -> dict[int, Value]:
        """Each bit that a tuple reads, held for as long as its sample is worked on."""
        part, places = front_part(self._layout.fabric, self._layout.network)
        bits = through(holder, part, "front", codes=Cat(self.feature_codes()))["bits"]
        held = [Const(0, 1), *holder.register_bits(bits[1:], "encoded")]
        return {bit: held[place] for bit, place in places.items()}

    def _update(
        self, pipe: Pipeline, holder: Pipeline, answered: Value, wraps: Value, turn: Value
    ) -> tuple[Update, Value]:
        """What the lanes need to learn, and whether the learning round is being issued."""
        layout, words, counting = self._layout, self.words, Signal(name="counting")
        assert words is not None
        known = words.label < len(layout.network.classes)
        labelled = words.learn & known & ~self.sample.payload.flags[0]
        finished = pipe.delay(counting & wraps, layout.settling_cycles, "counted")
        pipe.update(words.counting, Mux(holder.advance, labelled, words.counting & ~finished))
        pipe.update(counting, Mux(counting, ~wraps, answered & words.counting))
        ends = pipe.delay(Cat(turn == 0, turn == layout.turns - 1), 2 + layout.read_cycles, "ends")
        writing = pipe.delay(counting, layout.settling_cycles, "writing")
        label = holder.register(words.label, "label")
        return Update(label, layout.counter_bits, layout.turns, ends[0], ends[1], writing), counting

    def _threshold(self, pipe: Pipeline, busy: Value, round_read: Value) -> Any:
        """The threshold of the round whose words are leaving the memories, if they hold counts."""
        rule = self._layout.network.last.bleaching
        if not self._layout.holds_counts:
            return None
        start: Value = Const(rule.threshold)
        if self.words:
            start = self.words.register(pipe.m, THRESHOLD, self._contents[THRESHOLD])
        if not rule.dynamic:
            return start
        highest = max(1 if self.words else rule.threshold, self._layout.largest_count + 1)
        threshold = Signal(range(highest + 1), reset_less=True)
        pipe.update(threshold, Mux(busy, threshold + round_read, start))
        return threshold

    def _votes(
        self,
        pipe: Pipeline,
        bits: dict[int, Value],
        step: Value,
        turn: Value,
        threshold: Value | None,
        update: Update | None,
    ) -> list[list[Value]]:
        """Each class's registered votes in one step, one from each lane that serves it."""
        layout, network = self._layout, self._layout.network
        width, arrival = layout.counter_bits, 1 + layout.read_cycles
        key_step = pipe.register(step, "key_step") if layout.steps > 1 else Cat()
        key_turn = pipe.register(turn, "key_turn") if layout.turns > 1 else Cat()
        if layout.turns > 1:
            first, last = pipe.delay(Cat(turn == 0, turn == layout.turns - 1), arrival, "turn_ends")
        votes: list[list[Value]] = [[] for _ in range(network.last.sums)]
        for number, lane in enumerate(self._lanes):
            name, classes = f"lane{number}", layout.classes_of(lane.shape)
            tuples = network.last.mapping[list(lane.shape.tables)].tolist()
            address = select([Cat(bits[bit] for bit in positions) for positions in tuples], step)
            address = pipe.register(address, f"{name}_address")
            found, hit = self._look_up(pipe, lane, address, key_step, key_turn, name)
            if lane.shape.short:
                hit = pipe.delay(step < len(tuples), arrival, f"{name}_present")
            if update:
                port = found.write_port
                write_back(pipe, update, classes, port, found.address, found.word, hit, name)
            counters = [found.word[width * column :][:width] for column in range(len(classes))]
            if threshold is not None:
                counters = [
                    ~is_greater(pipe, layout.fabric, threshold, counter, f"{name}_short")
                    for counter in counters
                ]
            cast = Mux(hit, Cat(counters), 0)
            if layout.turns > 1:  # the smallest counter reaches the threshold if they all do
                so_far = Signal(len(classes), reset_less=True, name=f"{name}_agreed")
                agreed = pipe.wire(Mux(first, cast, cast & so_far), f"{name}_agreeing")
                pipe.update(so_far, agreed)
                cast = Mux(last, agreed, 0)
            for index, vote in zip(classes, pipe.register(cast, f"{name}_votes"), strict=True):
                votes[index].append(vote)
        return votes

    def _look_up(
        self, pipe: Pipeline, lane: Lane, address: Value, step: Value, turn: Value, name: str
    ) -> tuple[Reading, Value]:
        filters = self._layout.filters
        if filters is None:
            key = Cat(address, step)
            return look_up(pipe, lane, key, self._layout.read_cycles, name, self.words)
        slot_bits = filters.counters.shape[1].bit_length() - 1
        matrices = [to_bits(numbers[:, None], slot_bits).T for numbers in filters.hashes]
        slot = select([parities(matrix, address) for matrix in matrices], turn)
        key = pipe.register(Cat(slot, step), f"{name}_slot")
        return read(pipe, name, lane.words, lane.shape.words, key, self.words), Const(1, 1)

    def _sum(self, pipe: Pipeline, index: int, votes: list[Value], first: Value) -> Value:
        layout, name, biases = self._layout, f"sum{index}", self._layout.network.last.biases
        adders = layout.count_parts[layout.vote_worths[index]]
        count = through(pipe, adders, name, bits=Cat(votes))["sum"]
        start: Any = biases[index] if biases else 0
        if self.words and biases:
            region = f"{BIAS}{index}"
            start = self.words.register(pipe.m, region, self._contents[region])
        total = Signal(layout.sum_bits, reset_less=True, name=name)
        pipe.update(total, count + (Mux(first, start, total) if layout.round_cycles > 1 else start))
        return total

    def _standing_round(
        self, pipe: Pipeline, answer: Value, votes: Value, valid: Value, busy: Value
    ) -> Value:
        """Keep each round's answer, unless the round is empty and an earlier one stands."""
        stands: Value = Const(1, 1)
        if not self._layout.network.last.bleaching.empty_round_stands:
            has_earlier = Signal()
            pipe.update(has_earlier, busy & (has_earlier | valid))
            stands = votes | ~has_earlier
        keeper = Pipeline(pipe.m, pipe.wire(pipe.advance & valid & stands, "round_stands"))
        return keeper.register(answer, "standing")
