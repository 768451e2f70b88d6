"""One port through which every reloadable memory of a core is written, and read if it learns."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from amaranth import Cat, Const, Module, Mux, Signal, Value

from hwnn.gateware.fitted import FITTED
from hwnn.gateware.trees import balanced
from hwnn.netlist.cost import Cost, gate_luts
from hwnn.protocol.bits import to_integers
from hwnn.protocol.words import WordMap


class WordPort:
    """The signals between the core's shell and the memories, wherever in the engine they are.

    An access is registered, reaches its memory a cycle later, and a read's word is registered
    the cycle after that. No sample is in the engine meanwhile.
    """

    def __init__(self, words: WordMap) -> None:
        self.words = words
        self._indices = {region.name: index for index, region in enumerate(words.regions)}
        self._region = Signal(words.address_bits - words.place_bits, reset_less=True)
        self.place = Signal(words.place_bits, reset_less=True, name="word_place")
        self.data = Signal(words.word_bits, reset_less=True, name="word_data")
        self.writing, self.reading = Signal(name="word_writing"), Signal(name="word_reading")
        self.found = {name: Signal(width, name=f"{name}_found") for name, _, width in words.regions}
        # The engine's side of learning: the label of the sample on offer, and work still to do.
        self.learn, self.label = Signal(name="learn"), Signal(max(1, words.label_bits))
        self.counting = Signal(name="still_counting")
        # For steps: some of a window's have entered; and the one on offer gets no answer.
        self.midway, self.unanswered = Signal(name="midway"), Signal(name="unanswered")

    def __contains__(self, name: str) -> bool:
        return name in self._indices

    def follow_steps(self, m: Module, taken: Value, answers: Value, *, endless: bool) -> None:
        """For an engine that takes steps. A word waits for a window's end, but not a stream's."""
        m.d.comb += self.unanswered.eq(~answers)
        with m.If(taken):
            m.d.sync += self.midway.eq(0 if endless else ~answers)

    def _names(self, name: str) -> Value:
        index = self._indices[name]
        depth = self.words.regions[index].depth
        inside = self.place < depth if depth < 1 << len(self.place) else Const(1, 1)
        return (self._region == index) & inside

    def write_port(self, m: Module, name: str, memory: Any) -> Any:
        """Connect a memory. Later assignments to the port that this returns take precedence."""
        port = memory.write_port()
        m.d.comb += [
            port.addr.eq(self.place),
            port.data.eq(self.data),
            port.en.eq(self.writing & self._names(name)),
        ]
        return port

    def register(self, m: Module, name: str, bits: np.ndarray) -> Signal:
        """A region of one word. Like a memory, it keeps its value through a reset."""
        (first,) = to_integers(bits)
        register = Signal(bits.shape[1], init=first, reset_less=True, name=name)
        with m.If(self.writing & self._names(name)):
            m.d.sync += register.eq(self.data)
        m.d.comb += self.found[name].eq(register)
        return register

    def serve(
        self, m: Module, ports: Mapping[str, Value], entering: Value, leaving: Value, latency: int
    ) -> Value:
        """Drive the core's ports. Gives the condition under which no sample may enter."""
        inside = Signal(range(latency + 3), name="samples_inside")
        taken = ports["mem_valid"] & ports["mem_ready"]
        read = ports["mem_read"] if self.words.learns else Const(0, 1)
        m.d.comb += ports["mem_ready"].eq((inside == 0) & ~self.counting & ~self.midway)
        m.d.sync += [
            inside.eq(inside + (entering & ~self.unanswered) - leaving),
            self.place.eq(ports["mem_address"]),
            self._region.eq(ports["mem_address"][len(self.place) :]),
            self.data.eq(ports["mem_wdata"]),
            self.writing.eq(taken & ~read),
            self.reading.eq(taken & read),
        ]
        if self.words.learns:
            m.d.comb += Cat(self.learn, self.label).eq(ports["s_axis_tuser"])
            arriving, choices = Signal(name="word_arriving"), []
            for name, found in self.found.items():
                chosen = Signal(name=f"{name}_chosen", reset_less=True)
                m.d.sync += chosen.eq(self._names(name))
                choices.append(Mux(chosen, found, 0))
            m.d.sync += [arriving.eq(self.reading), ports["mem_rvalid"].eq(arriving)]
            with m.If(arriving):
                m.d.sync += ports["mem_rdata"].eq(balanced(choices, lambda a, b: a | b))
        return ports["mem_valid"] & ~self.midway | self.writing


def word_port_cost(widths: list[int], depth: int, lut_size: int, *, reads: bool = False) -> Cost:
    """For regions of these widths, the deepest of which has `depth` words."""
    address = depth.bit_length() + len(widths).bit_length()
    cost = Cost(14 + len(widths) * gate_luts(len(widths).bit_length() + 3, lut_size))
    cost += Cost(ff=8 + address + max(widths))
    if reads:
        cost += Cost(
            len(widths) + FITTED["read multiplexer"] * sum(widths) / (lut_size - 1),
            len(widths) + max(widths),
        )
    return cost
