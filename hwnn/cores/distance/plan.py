"""The plan and the circuit of a `Distance` layer."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from amaranth import Cat, Const, Module, Mux, Signal, Value

from hwnn.cores.target import Target
from hwnn.gateware.digit_sums import digit_sums, program
from hwnn.gateware.memories import instructions, program_bits, program_store, read, scratch
from hwnn.gateware.pipeline import Pipeline
from hwnn.gateware.plan import Engine, EnginePlan, StepEngine, Timing
from hwnn.gateware.word_port import WordPort, word_port_cost
from hwnn.layers.distance.layer import MAX_WEIGHT, Distance
from hwnn.netlist.cost import Cost, total
from hwnn.network.base import Network
from hwnn.protocol.bits import to_bits
from hwnn.protocol.words import Contents
from hwnn.targets.store import Store, stores_as_dict

BAR = "bar"
STEP_CYCLES = 2  # to read a sum, and to write it back
DRAIN_CYCLES = 8  # from the last instruction's address to the answer


@dataclass(frozen=True)
class DistancePlan(EnginePlan):
    """The plan of a core that sums a window's frames as they come, and then runs its `program`."""

    architecture: ClassVar[str] = "distance"

    network: Network
    stores: dict[str, Store] = field(default_factory=dict)
    digit_room: int | None = None  # of a reloadable core
    outer_port: WordPort | None = None  # of the core that holds this one

    @property
    def layer(self) -> Distance:
        return self.network.last

    @cached_property
    def program(self) -> np.ndarray:
        """A reloadable one starts with idle rows, so that any weights take the same time."""
        own, layer = program(self.layer.weights), self.layer
        if self.digit_room is None:
            return own
        rows = self.digit_room + len(layer.weights) * (MAX_WEIGHT.bit_length() + 1) + 2
        return np.vstack([np.tile([layer.features - 1, 0, 0, 0, 0], (rows - len(own), 1)), own])

    @cached_property
    def width(self) -> int:
        """Of a residual, with its sign."""
        layer, top = self.layer, self.layer.frames * self.network.types[0].top
        largest = int((np.abs(layer.weights).sum(axis=1) * top + np.abs(layer.biases)).max())
        if self.digit_room is not None:
            largest = 2 * layer.features * MAX_WEIGHT * top
        return max(largest.bit_length(), layer.shift + layer.address_bits) + 1

    @property
    def timing(self) -> Timing:
        latency = len(self.program) + DRAIN_CYCLES
        return Timing(latency, STEP_CYCLES * self.layer.steps + latency - 1)

    def memories(self) -> dict[str, Store]:
        layer, top = self.layer, self.layer.frames * self.network.types[0].top
        style = None if self.digit_room is None else "block"
        return {
            "distance_sums": Store(max(2, layer.features), top.bit_length(), False, "block"),
            "distance_program": program_store(self.program, style),
            "distance_biases": Store(len(layer.biases) + 1, self.width, False, style),
            "distance_table": Store(len(layer.entries), layer.entry_bits, False),
        }

    @property
    def bias_bits(self) -> np.ndarray:
        return to_bits(np.append(self.layer.biases, 0)[:, None], self.width)

    @property
    def entry_bits(self) -> np.ndarray:
        return to_bits(self.layer.entries[:, None], self.layer.entry_bits)

    def contents(self) -> Contents:
        if self.digit_room is None:
            return {}
        return {
            "distance_program": program_bits(self.program),
            "distance_biases": self.bias_bits,
            BAR: to_bits(np.array([[self.layer.bar]]), self.network.score_fields.width),
        }

    def costs(self, target: Target) -> dict[str, Cost]:
        stores, score = self.stores, self.network.score_fields.width
        counters = sum(store.address_bits for store in stores.values())
        counters += self.layer.frames.bit_length()
        adding = 2.5 * self.width + 2 * stores["distance_sums"].width + 1.5 * score
        widths = [stores["distance_program"].width, self.width, score]
        port = word_port_cost(widths, len(self.program), target.lut_size) + Cost(score, score)
        memories = {name: target.side_store_cost(store) for name, store in stores.items()}
        if not stores["distance_table"].block:
            memories["distance_table"] = target.family.curve_cost(self.entry_bits)
        return {
            "sums": Cost(adding, 2 * self.width + score + stores["distance_sums"].width),
            "tables": total(memories.values()),
            "handshake": Cost(1.5 * counters + 20, counters + 30),
        } | ({} if self.digit_room is None else {"word port": port})

    def engine(self) -> Engine:
        return DistanceEngine(self)

    def describe(self) -> dict[str, Any]:
        return {"instructions": len(self.program)}

    def stored(self) -> dict[str, Any]:
        return stores_as_dict(self.stores)


class DistanceEngine(StepEngine[DistancePlan]):
    """The circuit of a `DistancePlan`. It takes no value until its last answer has left."""

    def elaborate(self, platform: Any) -> Module:
        m, plan, layer, stores = Module(), self.plan, self.plan.layer, self.plan.stores
        pipe, idle = Pipeline(m, Const(1, 1)), len(plan.program) - 1
        counter, working = Signal(range(idle + 1), init=idle), Signal()
        name, port = "distance_program", self.words or plan.outer_port
        feature, *flags = instructions(pipe, name, plan.program, stores[name], counter, port)
        pooled, starts = self._pool(pipe, working, feature)
        m.d.sync += counter.eq(Mux(starts, 0, counter + (counter != idle)))

        def bias_of(row: Value) -> Value:
            name = "distance_biases"
            return read(pipe, name, plan.bias_bits, stores[name], row, port).word

        rows, shift = len(layer.biases), int(layer.shift)
        row, finished, residual = digit_sums(pipe, working, flags, pooled, rows, bias_of, shift)
        size = residual[:-1] ^ residual[-1].replicate(len(residual) - 1)
        address = Mux(size[layer.address_bits :].any(), -1, size)[: layer.address_bits]
        table = plan.entry_bits, stores["distance_table"]
        entry = read(pipe, "distance_table", *table, pipe.register(address, "size"), None).word

        answer, score = self.answer, Signal(plan.network.score_fields.width, reset_less=True)
        counts = pipe.delay(finished, 3, "counts")
        with m.If(~working):
            m.d.sync += score.eq(layer.top_score)
        with m.Elif(counts):
            m.d.sync += score.eq(score - entry)
        bar = port.register(m, BAR, plan.contents()[BAR]) if port else Const(layer.bar, len(score))
        m.d.sync += answer.payload.outputs.eq(score > bar)
        m.d.comb += answer.payload.scores.eq(Cat(bar, score))
        done = pipe.delay(finished & (row == rows - 1), 4, "done")
        leaves = answer.valid & answer.ready
        m.d.sync += [
            answer.valid.eq(done | answer.valid & ~leaves),
            working.eq(starts | working & ~leaves),
        ]
        return m

    def _pool(self, pipe: Pipeline, working: Value, wanted: Value) -> tuple[Value, Value]:
        """Add each value to its feature's sum. Gives the `wanted` sum, and when all are whole."""
        m, layer, sample = pipe.m, self.plan.layer, self.sample
        feature, frame = Signal(range(max(2, layer.features))), Signal(range(max(2, layer.frames)))
        store = self.plan.stores["distance_sums"]
        port, pooled = scratch(m, "distance_sums", store, Mux(working, wanted, feature))
        taken = sample.valid & sample.ready
        adding = pipe.delay(taken, 1, "adding")
        value, tlast = pipe.register(self.feature_codes()[0], "value"), Signal()
        wraps = feature == layer.features - 1
        last = wraps & (frame == layer.frames - 1)
        m.d.comb += [
            sample.ready.eq(~working & ~adding),
            port.addr.eq(feature),
            port.data.eq(Mux(frame == 0, 0, pooled) + value),
            port.en.eq(adding),
        ]
        m.d.sync += tlast.eq(sample.payload.flags[1])
        with m.If(adding):
            m.d.sync += [feature.eq(Mux(wraps, 0, feature + 1)), frame.eq(frame + wraps)]
            with m.If(last | tlast):
                m.d.sync += [
                    Cat(feature, frame).eq(0),
                    self.answer.payload.flags.eq(Cat(last ^ tlast, 1)),
                ]
        return pooled, adding & (last | tlast)
