"""The `mac` architecture: a layered network as one pipeline with a fixed schedule."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from amaranth import Module, Signal

from hwnn.cores.mac.beta import Beta, BetaPort, Ram, parts
from hwnn.cores.mac.datapath import Beat, Datapath
from hwnn.cores.mac.front import chunk_inputs, lane_bits, node_weights
from hwnn.cores.mac.head import head, head_cycles
from hwnn.cores.mac.inputs import Input, input_values
from hwnn.cores.mac.layer import layer
from hwnn.cores.mac.layout import PADDING, Array, Assignment, LayerLayout
from hwnn.gateware.plan import Engine, EnginePlan, Timing
from hwnn.netlist.fabric import Fabric
from hwnn.network.base import Network
from hwnn.protocol.words import Contents
from hwnn.targets.store import Store


@dataclass(frozen=True, eq=False)
class MacPlan(EnginePlan):
    """How each layer of a network is folded."""

    architecture = "mac"

    network: Network
    fabric: Fabric
    store: Callable[[int, int], Store]  # where a memory of this depth and width goes
    inputs: list[Input]
    input_cycles: int
    layers: tuple[LayerLayout, ...]
    ram: Ram  # like `store`, for a reloadable β

    @property
    def last_nodes(self) -> Assignment:
        front = self.layers[-1].front
        assert isinstance(front, Array)
        return front.nodes

    @property
    def collected(self) -> tuple[LayerLayout, ...]:
        """The layers whose nodes are all gathered up before the next layer starts."""
        return self.layers[:-2]

    @cached_property
    def timing(self) -> Timing:
        latency = self.input_cycles + sum(layout.cycles for layout in self.layers)
        latency += sum(layout.front.beats > 1 for layout in self.collected)
        latency += head_cycles(self.network, self.last_nodes, self.fabric)
        return Timing(latency, max(layout.front.steps for layout in self.layers))

    def engine(self) -> Engine:
        return MacEngine(self)

    def describe(self) -> dict[str, Any]:
        return {"layers": [layout.describe() for layout in self.layers]}

    def stored(self) -> dict[str, Any]:
        return {"layers": [layout.stored() for layout in self.layers]}

    def contents(self) -> Contents:
        """The last layer's weights, and the values that its sums start from."""
        layout, name = self.layers[-1], f"layer{len(self.layers)}"
        array, beta = layout.front, layout.facts.layer.connections
        if not (isinstance(beta, Beta) and isinstance(array, Array)):
            return {}
        order = self.layers[-2].front.order() if array.streamed else np.zeros(0, int)
        reads = chunk_inputs(array, order, beta.inputs)
        bits, excess = array.dot.encode(node_weights(layout, reads))
        starts = beta.bias[array.order(repeat=True)] - excess.sum(axis=1).reshape(array.beats, -1)
        starts -= array.chunks if array.chunks > 1 else 0  # each accumulation adds one too many
        return (
            parts(f"{name}_weights", bits.reshape(array.steps, -1))
            | parts(f"{name}_bias", lane_bits(starts, beta.sum_bits))
            | beta.shift_region
        )


class MacEngine(Engine):
    """The input stage, the layers and the head, one after the other."""

    def __init__(self, plan: MacPlan) -> None:
        self._plan = plan
        super().__init__(plan.network)

    def elaborate(self, platform: Any) -> Module:
        m, plan, sample, answer = Module(), self._plan, self.sample, self.answer
        path = Datapath(self.pipeline(m), plan.fabric, plan.store)
        path.reloading = BetaPort(self.words, plan.ram) if self.words else None
        start = Signal(name="start")
        busy = path.busy(start, plan.timing.interval, "busy")
        m.d.comb += [start.eq(sample.valid & ~busy), sample.ready.eq(path.advance & ~busy)]

        values = input_values(path, plan.inputs, self.feature_codes())
        arrived = Beat([], start, sample.payload.flags)
        beat, order = path.after(arrived, plan.input_cycles, values, "input"), np.zeros(0, int)
        for number, layout in enumerate(plan.layers, 1):
            beat = layer(path, layout, beat, order, f"layer{number}")
            order = layout.front.order()
            if layout in plan.collected:
                beat = path.collect(beat, len(order), f"layer{number}_nodes")
                places = np.argsort(order, axis=None)[np.count_nonzero(order == PADDING) :]
                beat = beat._replace(values=[beat.values[place] for place in places.tolist()])

        beat = head(path, plan.network, plan.last_nodes, beat)
        m.d.comb += [
            answer.valid.eq(beat.valid),
            answer.payload.flags.eq(beat.flags),
            answer.payload.outputs.eq(beat.values[0]),
            answer.payload.scores.eq(beat.values[1]),
        ]
        return m
