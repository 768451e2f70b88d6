"""Weighted sums of a window's frames, which one adder takes from the ring."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from amaranth import Module, Mux, Signal, Value

from hwnn.cores.target import Target
from hwnn.gateware.digit_sums import digit_sums, program
from hwnn.gateware.memories import instructions, program_store, read
from hwnn.gateware.pipeline import Pipeline
from hwnn.layers.neurons.layer import Neurons
from hwnn.netlist.cost import Cost, total
from hwnn.protocol.bits import to_bits
from hwnn.targets.store import Store

DRAIN_CYCLES = 4  # after the last instruction's address: fetch, read the ring, and add twice


@dataclass(frozen=True)
class Mixer:
    """The circuit of the `Neurons` that `chains.mix_of` finds."""

    layer: Neurons
    top: int  # of a frame's values

    @cached_property
    def program(self) -> np.ndarray:
        return program(self.layer.weight_matrix().T)

    @property
    def cycles(self) -> int:
        return len(self.program) + DRAIN_CYCLES

    @property
    def bits(self) -> int:
        """Of an output."""
        assert self.layer.activation is not None
        return self.layer.activation.level_bits

    @cached_property
    def width(self) -> int:
        """Of a sum, with its sign."""
        layer = self.layer
        largest = int(np.abs(np.stack(layer.connections.bounds(self.top)) + layer.bias).max())
        return max(largest.bit_length(), int(layer.shift) + self.bits) + 1

    def memories(self) -> dict[str, Store]:
        return {
            "mix_program": program_store(self.program),
            "mix_biases": Store(self.layer.nodes + 1, self.width, False),
        }

    def costs(self, target: Target, stores: dict[str, Store]) -> dict[str, Cost]:
        counters = sum(stores[name].address_bits for name in self.memories())
        adding = Cost(2.5 * self.width + self.bits + 2 * counters, 2 * self.width + counters)
        return {"trends": adding + total(target.store_cost(stores[n]) for n in self.memories())}

    def build(
        self,
        m: Module,
        stores: dict[str, Store],
        launches: Value,
        playing: Value,
        value: Value,
        rest: Any,
    ) -> tuple[Value, Value]:
        """Send the sums to the `rest` from each launch, while `playing`.

        Gives a place in the window, and when to read it. Its `value` is to come a cycle later.
        """
        layer, idle = self.layer, len(self.program) - 1
        pipe = Pipeline(m, Signal(name="mix_advances"))
        m.d.comb += pipe.advance.eq(rest.s_axis_tready | ~rest.s_axis_tvalid)
        counter = Signal(range(idle + 1), init=idle, name="mix_counter")
        pipe.update(counter, Mux(launches, 0, counter + (counter != idle)))
        name = "mix_program"
        place, *flags = instructions(pipe, name, self.program, stores[name], counter)
        biases = to_bits(np.append(layer.bias, 0)[:, None], self.width), stores["mix_biases"]

        def bias_of(row: Value) -> Value:
            return read(pipe, "mix_biases", *biases, row, None).word

        sums = digit_sums(pipe, playing, flags, value, layer.nodes, bias_of, int(layer.shift))
        level, top = sums.level, (1 << self.bits) - 1
        clipped = Mux(level[-1], 0, Mux(level[self.bits :].any(), top, level[: self.bits]))
        m.d.comb += [
            rest.s_axis_tdata.eq(clipped),
            rest.s_axis_tvalid.eq(pipe.delay(sums.finished, 1, "mixed")),
            rest.s_axis_tlast.eq(sums.row == layer.nodes),
        ]
        return place, pipe.advance
