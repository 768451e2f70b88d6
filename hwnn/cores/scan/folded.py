"""For a slow sensor: each lane has one comparator and one table memory, which RAMs take in turn."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from amaranth import Cat, Const, Module, Mux, Signal, Value

from hwnn.arithmetic import ceil_div
from hwnn.cores.scan.lookups import Lookup
from hwnn.cores.scan.plan import ScanPlan
from hwnn.cores.scan.position import Position, position_cost
from hwnn.cores.scan.tally import Marks, Tally
from hwnn.cores.target import Target
from hwnn.gateware.memories import read, scratch
from hwnn.gateware.parts import is_greater
from hwnn.gateware.pipeline import Pipeline
from hwnn.gateware.plan import Engine, StepEngine, Timing
from hwnn.gateware.trees import select
from hwnn.layers.scan.layer import NO_CHANNEL
from hwnn.netlist.cost import Cost, counter_cost, mux_luts
from hwnn.netlist.parts import greater_part
from hwnn.protocol.bits import to_bits
from hwnn.protocol.words import Contents
from hwnn.targets.store import Store

# The stages of a test, in cycles after the program counter named it.
WORD, PLACES, READINGS, LEVEL, ADDRESS, ENTRY = range(1, 7)


@dataclass(frozen=True)
class FoldedPlan(ScanPlan):
    """The plan of a scan core that runs a program of tests at each step, a test a clock a lane.

    A step's readings go one after the other into a ring, of which each lane has two copies.
    """

    lanes: int = 1

    @property
    def turns(self) -> int:
        """The tables of each lane."""
        return ceil_div(len(self.tables), self.lanes)

    @property
    def tests(self) -> int:
        """In each lane's program."""
        return self.turns * (1 + self.sliding) * self.scan.address_bits

    @property
    def tally(self) -> Tally:
        return Tally(self.network.readout, self.fabric, resting=True)

    @property
    def sum_cycles(self) -> int:
        return self.adders([1] * self.lanes).cycles

    @property
    def rest(self) -> int:
        """Cycles after the tests, in which the ring and then the scores are read undisturbed."""
        anyway = self.scan.grid.channels + self.scan.address_bits - 1
        return max(PLACES, self.tally.cycles - anyway)

    @cached_property
    def ring_bits(self) -> int:
        reach = max(lookup.reach(self.scan) for table in self.tables for lookup in table)
        return max(1, ((reach + 1) * self.scan.grid.channels - 1).bit_length())

    @property
    def step_cycles(self) -> int:
        working = max(self.tests + self.rest, self.interface.step.beats - 1)
        return self.scan.grid.channels + working

    @property
    def timing(self) -> Timing:
        latency = self.tests + ENTRY + self.sum_cycles + self.tally.cycles
        return Timing(latency, self.step_cycles * self.scan.steps)

    def lane_tables(self, lane: int) -> list[list[Lookup]]:
        return self.tables[lane * self.turns : (lane + 1) * self.turns]

    def program(self, lane: int) -> np.ndarray:
        """Each test's bits: how far back its readings lie, its threshold, and if it has two."""
        network, channels = self.network, self.scan.grid.channels
        tests = [lookup.tests(network.last) for table in self.lane_tables(lane) for lookup in table]
        channel, lag, other, other_lag, threshold = np.concatenate(tests).T
        paired = other != NO_CHANNEL
        back = [(lag + 1) * channels - channel, (other_lag + 1) * channels - other]
        fields = np.column_stack([back[0] - 1, (back[1] - 1) * paired, threshold, paired])
        widths = np.array([self.ring_bits, self.ring_bits, self.code_bits, 1])
        return _padded(to_bits(fields, widths), self.stores["program"])

    def entries(self, lane: int) -> np.ndarray:
        """A lane with fewer tables than turns has zeros for the rest."""
        tables = [table[0].table(self.scan) for table in self.lane_tables(lane)]
        return _padded(np.concatenate(tables), self.stores["table"])

    def table_contents(self) -> Contents:
        return {f"table{lane}": self.entries(lane) for lane in range(self.lanes)}

    def memories(self) -> dict[str, Store]:
        """The program has a word for each count, so that no read of it is out of range."""
        test_bits = 2 * self.ring_bits + self.code_bits + 1
        return {
            "program": Store(self.tests + self.rest + 1, test_bits, False),
            "ring": Store(1 << self.ring_bits, self.code_bits, False, "block"),
            "table": Store(self.turns * self.table_words, self.word_bits, False, self.table_style),
        }

    def engine(self) -> Engine:
        return FoldedEngine(self)

    def describe(self) -> dict[str, Any]:
        return super().describe() | {"lanes": self.lanes, "comparators": self.lanes}

    def costs(self, target: Target) -> dict[str, Cost]:
        network, size, stores = self.network, target.lut_size, self.stores
        code, ring, adders = self.code_bits, self.ring_bits, self.adders([1] * self.lanes)
        writing = Cost(code * mux_luts(network.last.grid.channels, size) + ring + 4, ring + 4)
        kind = target.family.arithmetic
        places = 2 * (ring + 1) * kind.subtractor
        level = (code + 1) * (1 if kind.shared_luts else 2)  # a second reading may be masked
        comparing = Cost(places + level + 1, 2 * ring + 4 * code + 16)
        table = stores["table"].address_bits - self.scan.address_bits
        sequencer = counter_cost(self.tests + self.rest, size) + Cost(table + 14, table + 8 * ENTRY)
        comparing += greater_part(self.fabric, code + 1, True).cost
        masks = self.lanes * self.word_bits if self.lanes > 1 else 0
        negating = self.word_bits if self.sliding and not kind.shared_luts else 0
        return {
            "delay lines": writing + target.store_cost(stores["ring"]) * (2 * self.lanes),
            "comparators": (comparing + target.side_store_cost(stores["program"])) * self.lanes,
            "tables": target.store_cost(stores["table"]) * self.lanes,
            "sums": adders.cost * self.scan.sums + Cost(masks + negating),
            **self.tally.costs(self.gain_bits(adders), target.scores),
            "handshake": position_cost(network, network.last.grid, self.interface.hop, 0, size)
            + sequencer,
        }


def _padded(bits: np.ndarray, store: Store) -> np.ndarray:
    return np.pad(bits, ((0, store.depth - len(bits)), (0, 0)))


class Ring(NamedTuple):
    """The writing side of the rings. `newest` is the place of the last reading written."""

    newest: Value
    full: Value  # whether every place holds a reading of this window
    place: Value
    reading: Value
    writes: Value


class Turn(NamedTuple):
    """Where the program is, in the cycle in which it names a test."""

    counter: Value
    table: Value
    continues: Value  # the test is one of an address's, and not the last
    leaves: Value
    marks: Marks


class FoldedEngine(StepEngine[FoldedPlan]):
    """The circuit of a `FoldedPlan`."""

    def elaborate(self, platform: Any) -> Module:
        m, plan, network = Module(), self.plan, self.plan.network
        pipe, busy = self.pipeline(m), Signal()
        taken = pipe.wire(self.sample.valid & self.sample.ready, "taken")
        position = Position(m, network.last.grid, plan.interface, taken, self)
        ring = self._write(pipe, busy, position)
        turn = self._sequence(pipe, busy, taken, position)
        table = pipe.delay(turn.table, ADDRESS, "table")
        continues = pipe.delay(turn.continues, ADDRESS, "continues")
        lanes = [
            self._lane(pipe, lane, ring, turn.counter, table, continues)
            for lane in range(plan.lanes)
        ]
        cycles = ENTRY + plan.sum_cycles
        marks = turn.marks.later(pipe, cycles, "marks")
        if plan.lanes == 1:
            words, marks = [lanes[0][0]], marks._replace(counts=marks.counts & ~lanes[0][1])
        else:
            words = [pipe.wire(Mux(unseen, 0, word), "entry") for word, unseen in lanes]
        gains = plan.gains(pipe, words, [1] * plan.lanes)
        negated = pipe.delay(turn.leaves, cycles, "negated") if plan.sliding else None
        bias = plan.scan.bias.tolist()
        plan.tally.build(self, pipe, gains, marks, bias, sliding=plan.sliding, negated=negated)
        return m

    def _write(self, pipe: Pipeline, busy: Value, position: Position) -> Ring:
        """Store a step's readings while it waits on the port, and take it with the last."""
        m, codes = pipe.m, self.feature_codes()
        channel = Signal(range(max(2, len(codes))))
        last = channel == len(codes) - 1 if len(codes) > 1 else Const(1, 1)
        writes = pipe.wire(self.sample.valid & pipe.advance & ~busy, "writes")
        m.d.comb += self.sample.ready.eq(pipe.advance & ~busy & last)
        newest, full, fresh = Signal(self.plan.ring_bits), Signal(), Signal(init=1)
        place = pipe.wire(Mux(fresh, 0, newest + 1)[: len(newest)], "place")
        with m.If(writes):
            m.d.sync += [
                channel.eq(Mux(last, 0, channel + 1)),
                newest.eq(place),
                full.eq(~fresh & (full | newest.all())),
                fresh.eq(last & position.ends),
            ]
        return Ring(newest, full, place, pipe.wire(select(codes, channel), "reading"), writes)

    def _sequence(self, pipe: Pipeline, busy: Signal, taken: Value, position: Position) -> Turn:
        m, plan, bits = pipe.m, self.plan, self.plan.scan.address_bits
        counter, bit = Signal(range(plan.tests + plan.rest + 1)), Signal(range(max(2, bits)))
        table = Signal(range(max(2, plan.stores["table"].depth >> bits)), reset_less=True)
        testing, leaves, step = Signal(), Signal(), Signal(2 + len(position.flags), reset_less=True)
        completes, finishes = testing & (bit == bits - 1), counter == plan.tests - 1
        with m.If(taken):
            m.d.sync += [Cat(busy, testing).eq(0b11), Cat(counter, bit, leaves).eq(0)]
            m.d.sync += [
                table.eq(position.region),
                step.eq(Cat(position.inside, position.answers, position.flags)),
            ]
        with m.Elif(pipe.advance & busy):
            m.d.sync += [counter.eq(counter + 1), bit.eq(Mux(completes, 0, bit + 1))]
            with m.If(finishes):
                m.d.sync += testing.eq(0)
            with m.Elif(completes):
                stride = leaves if plan.sliding else plan.scan.grid.regions
                m.d.sync += [table.eq(table + stride), leaves.eq(~leaves)]
            with m.If(counter == plan.tests + plan.rest - 1):
                m.d.sync += busy.eq(0)
        marks = Marks(completes & step[0], testing & finishes & step[1], step[2:])
        return Turn(counter, table, testing & ~completes, leaves, marks)

    def _lane(
        self, pipe: Pipeline, lane: int, ring: Ring, counter: Value, table: Value, continues: Value
    ) -> tuple[Value, Value]:
        """An entry, and whether any of its tests read from before the window's start."""
        plan, width = self.plan, self.plan.ring_bits
        program, store = plan.program(lane), plan.stores["program"]
        word = read(pipe, f"program{lane}", program, store, counter, None).word
        places = [
            pipe.register(ring.newest - word[start : start + width], f"place{lane}")
            for start in (0, width)
        ]
        first, second = (
            self._recall(pipe, f"ring{lane}{side}", ring, place[:width])
            for side, place in zip("ab", places, strict=True)
        )
        paired = pipe.delay(word[-1], READINGS - WORD, f"paired{lane}")
        threshold = pipe.delay(word[2 * width : -1], LEVEL - WORD, f"threshold{lane}")
        level = pipe.register(first - Mux(paired, second, 0), f"level{lane}")
        address = Signal(plan.scan.address_bits, reset_less=True)
        passed = is_greater(pipe, plan.fabric, level, Cat(threshold, 0).as_signed(), f"test{lane}")
        pipe.update(address, Cat(address[1:], passed))

        early = (places[0][-1] | places[1][-1]) & ~ring.full
        unseen = Signal()
        pipe.update(unseen, pipe.delay(early, LEVEL - PLACES, f"early{lane}") | unseen & continues)
        entries = plan.entries(lane), plan.stores["table"]
        port = self.words or plan.outer_port
        entry = read(pipe, f"table{lane}", *entries, Cat(address, table), port).word
        return entry, pipe.delay(unseen, 1, f"unseen{lane}")

    def _recall(self, pipe: Pipeline, name: str, ring: Ring, place: Value) -> Value:
        writing, reading = scratch(pipe.m, name, self.plan.stores["ring"], place, pipe.advance)
        pipe.m.d.comb += [
            writing.addr.eq(ring.place),
            writing.data.eq(ring.reading),
            writing.en.eq(ring.writes),
        ]
        return reading
