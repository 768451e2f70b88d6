"""A step a clock: delay lines, a comparator for each test, and a table for each lookup."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from amaranth import Cat, Module, Mux, Signal, Value

from hwnn.arithmetic import ceil_div
from hwnn.cores.scan.lookups import Lookup
from hwnn.cores.scan.plan import ScanPlan
from hwnn.cores.scan.position import Position, position_cost
from hwnn.cores.scan.tally import Marks, Tally
from hwnn.cores.target import Target
from hwnn.gateware.memories import read
from hwnn.gateware.parts import through
from hwnn.gateware.pipeline import Pipeline
from hwnn.gateware.plan import Engine, StepEngine, Timing
from hwnn.layers.scan.layer import NO_CHANNEL, THRESHOLD, undelayed
from hwnn.netlist.cost import Cost, total
from hwnn.netlist.parts import Part, exceeds_part, sum_part, word_weights
from hwnn.protocol.words import Contents
from hwnn.targets.store import Store

Test = tuple[int, ...]
LONGEST_LINE = 3000  # Yosys's stack overflows on a chain of 4,000 registers
FRONT_CYCLES = 4  # the readings, the tests, the addresses and the entries each have a register
SHIFT_LUT_STEPS = 3, 32  # the fewest and the most that AMD's tools put in one LUT


@dataclass(frozen=True)
class WiredPlan(ScanPlan):
    """The plan of a scan core in which nothing is used twice in a step."""

    @cached_property
    def lookups(self) -> list[Lookup]:
        return [lookup for table in self.tables for lookup in table]

    @cached_property
    def bits(self) -> list[list[tuple[Test, int]]]:
        """For each lookup, each address bit's test of the newest step, and its delay."""
        moved = (undelayed(lookup.tests(self.scan)) for lookup in self.lookups)
        return [list(zip(map(tuple, a.tolist()), b.tolist(), strict=True)) for a, b in moved]

    @cached_property
    def test_delays(self) -> dict[Test, set[int]]:
        return _grouped(bit for bits in self.bits for bit in bits)

    @cached_property
    def channel_lags(self) -> dict[int, set[int]]:
        taps = (tap for test in self.test_delays for tap in (test[:2], test[2:4]))
        return _grouped(tap for tap in taps if tap[0] != NO_CHANNEL)

    @cached_property
    def first_step(self) -> int:
        """The first of a window that adds to the scores."""
        if self.sliding:
            return 0
        return int(self.scan.grid.visits(int(self.scan.reaches.min()))[0, 0])

    @cached_property
    def late_starts(self) -> set[int]:
        """The steps from which a lookup counts, where the others have started before it."""
        starts = {lookup.reach(self.scan) for lookup in self.lookups}
        return {step for step in starts if step > self.first_step}

    @property
    def tally(self) -> Tally:
        """The sums can rest while the next window's first steps add nothing."""
        resting = Tally(self.network.readout, self.fabric, resting=True)
        return replace(resting, resting=self.first_step >= resting.cycles)

    @property
    def factors(self) -> list[int]:
        return [-1 if lookup.leaves else 1 for lookup in self.lookups]

    @property
    def clears_words(self) -> bool:
        """Whether a lookup gives 0 until it starts, as `bias` cannot undo unknown entries."""
        return self.scan.roomy and bool(self.late_starts)

    @cached_property
    def sum_cycles(self) -> int:
        """A reloadable core's words have a register of their own, which can clear them."""
        return self.adders(self.factors).cycles + self.clears_words

    @property
    def timing(self) -> Timing:
        return Timing(FRONT_CYCLES + self.sum_cycles + self.tally.cycles, self.interface.beats)

    def comparator(self, test: Test) -> Part:
        return exceeds_part(self.fabric, self.code_bits, test[THRESHOLD], test[2] != NO_CHANNEL)

    @cached_property
    def bias(self) -> list[int]:
        """Until it starts, a lookup reads address 0. That costs no logic, and is undone here."""
        network, bias = self.network, np.array(self.scan.bias)
        counted = network.last.grid.visits(self.first_step)
        for lookup in [] if self.scan.roomy else self.lookups:
            start, idle = (
                lookup.reach(network.last),
                network.last.entries[lookup.ram, :, 0].astype(np.int64),
            )
            if lookup.region is None:
                bias -= idle[counted[counted[:, 0] < start, 1]].sum(axis=0)
            else:
                bias -= (-start if lookup.leaves else start) * idle[lookup.region]
        return bias.tolist()

    @property
    def slices(self) -> dict[int, Store]:
        """The memories that lie side by side in a table, by their lowest bits."""
        store, bits = self.stores["table"], self.word_bits
        firsts = range(0, bits, store.width)
        return {first: replace(store, width=min(store.width, bits - first)) for first in firsts}

    def slice_name(self, number: int, first: int) -> str:
        return f"table{number}" + (f"_from{first}" if first else "")

    def table_contents(self) -> Contents:
        return {
            self.slice_name(number, first): bits[:, first : first + store.width]
            for number, bits in enumerate(lookup.table(self.scan) for lookup in self.lookups)
            for first, store in self.slices.items()
        }

    def unbanked(self, target: Target) -> "WiredPlan":
        """With tables in slices that each fit one block, where banks would take LUTs to join."""
        store = self.stores["table"]
        widths = [wide for deep, wide in target.family.block_shapes if deep >= store.depth]
        if not (store.block and widths and target.store_cost(store).lut):
            return self
        return replace(self, stores={"table": replace(store, width=max(widths))})

    def engine(self) -> Engine:
        return WiredEngine(self)

    def describe(self) -> dict[str, Any]:
        return super().describe() | {"lanes": None, "comparators": len(self.test_delays)}

    def costs(self, target: Target) -> dict[str, Cost]:
        network, size, code_bits = self.network, target.lut_size, self.code_bits
        in_luts = target.board.family == "xc7"
        lines = total(_line_cost(lags, in_luts) for lags in self.channel_lags.values()) * code_bits
        lines += total(_line_cost(delays, in_luts) for delays in self.test_delays.values())
        comparing = total(self.comparator(test).cost for test in self.test_delays)
        # Synthesis gives one subtractor to all the tests of one pair of readings, and one row of
        # inverters to all those that subtract the same reading.
        pairs = [test[:THRESHOLD] for test in self.test_delays if test[2] != NO_CHANNEL]
        subtractor = sum_part(self.fabric, word_weights([1, -1], code_bits), code_bits + 1).cost
        inverters = 0 if target.family.arithmetic.shared_luts else code_bits
        shared = subtractor.lut * (len(pairs) - len(set(pairs)))
        shared += inverters * (len(set(pairs)) - len({pair[2:] for pair in pairs}))
        comparing += Cost(-shared)
        adders = self.adders(self.factors)
        marks = len(self.late_starts) + 1
        return {
            "delay lines": lines,
            "comparators": comparing + Cost(ff=len(self.lookups) * self.scan.address_bits),
            "tables": total(map(target.store_cost, self.slices.values())) * len(self.lookups),
            "sums": adders.cost * self.scan.sums
            + Cost(ff=len(self.lookups) * self.word_bits if self.clears_words else 0),
            **self.tally.costs(self.gain_bits(adders), target.scores),
            "handshake": position_cost(network, network.last.grid, self.interface.hop, marks, size)
            + Cost(marks, 4 * (FRONT_CYCLES + self.sum_cycles) + 2 * marks),
        }

    def memories(self) -> dict[str, Store]:
        return {"table": Store(self.table_words, self.word_bits, False, self.table_style)}


def _grouped(pairs: Iterable[Any]) -> dict[Any, set[int]]:
    groups: dict[Any, set[int]] = {}
    for key, value in pairs:
        groups.setdefault(key, set()).add(value)
    return groups


def _line_cost(taps: set[int], in_luts: bool) -> Cost:
    """Of one bit."""
    fewest, most = SHIFT_LUT_STEPS
    runs = np.diff([-1, *sorted(taps)]).tolist()
    return total(
        Cost(ceil_div(run, most)) if in_luts and run >= fewest else Cost(ff=run) for run in runs
    )


def _delay_line(m: Module, value: Value, taps: set[int], moves: Value, name: str) -> list[Value]:
    """The values of the last moves, the newest first."""
    width, length = len(value), max(taps) + 1
    line = Signal(width * length, name=name, reset_less=True)
    with m.If(moves):
        m.d.sync += line.eq(Cat(value, line))
    return [line[lag * width : (lag + 1) * width] for lag in range(length)]


class WiredEngine(StepEngine[WiredPlan]):
    """The circuit of a `WiredPlan`."""

    def elaborate(self, platform: Any) -> Module:
        m, plan, network = Module(), self.plan, self.plan.network
        pipe = self.pipeline(m)
        m.d.comb += self.sample.ready.eq(pipe.advance)
        taken = pipe.wire(self.sample.valid & pipe.advance, "taken")
        position = Position(m, network.last.grid, plan.interface, taken, self)
        counts = self.sample.valid & position.inside & position.reached(plan.first_step)
        marks = Marks(counts, self.sample.valid & position.answers, position.flags)

        region = pipe.delay(position.region, FRONT_CYCLES - 1, "region")
        started = {
            step: pipe.delay(
                position.reached(step), 4 if plan.clears_words else 2, f"started_{step}"
            )
            for step in sorted(plan.late_starts)
        }
        tables, port, words = plan.table_contents(), self.words or plan.outer_port, list[Value]()
        for number, address in enumerate(self._addresses(pipe, taken)):
            reads = started.get(plan.lookups[number].reach(plan.scan))
            if reads is not None and not plan.clears_words:
                address = Mux(reads, address, 0)
            place = Cat(pipe.register(address, f"address{number}"), region)
            names = {plan.slice_name(number, first): store for first, store in plan.slices.items()}
            word: Value = Cat(
                read(pipe, name, tables[name], store, place, port).word
                for name, store in names.items()
            )
            if plan.clears_words:
                word = pipe.register(
                    word if reads is None else Mux(reads, word, 0), f"word{number}"
                )
            words.append(word)

        gains = plan.gains(pipe, words, plan.factors)
        marks = marks.later(pipe, FRONT_CYCLES + plan.sum_cycles, "marks")
        plan.tally.build(self, pipe, gains, marks, plan.bias, sliding=plan.sliding)
        return m

    def _addresses(self, pipe: Pipeline, taken: Value) -> list[Value]:
        m, plan, codes = pipe.m, self.plan, self.feature_codes()
        readings = {
            channel: _delay_line(m, codes[channel], lags, taken, f"channel{channel}")
            for channel, lags in plan.channel_lags.items()
        }
        arrived = pipe.wire(pipe.delay(self.sample.valid, 1, "arrived") & pipe.advance, "tested")
        results = {}
        for number, (test, delays) in enumerate(plan.test_delays.items()):
            channel, lag, other, other_lag, _ = test
            read = {"first": readings[channel][lag]}
            if other != NO_CHANNEL:
                read["second"] = readings[other][other_lag]
            passed = through(pipe, plan.comparator(test), f"test{number}", **read)["exceeds"]
            results[test] = _delay_line(m, passed, delays, arrived, f"test{number}")
        return [Cat(results[test][delay] for test, delay in bits) for bits in plan.bits]
