"""The shell of every core: AXI4-Stream beats to whole samples, and answers to beats.

Each bit of the bus has a shift register that moves only on the beats in which that bit is read. The
last beat is not stored: it goes straight on. A core that scans is offered each step as a sample.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import chain
from typing import NamedTuple

from hwnn.netlist.builder import MUX, XOR, Builder, Word
from hwnn.netlist.cells import Netlist
from hwnn.netlist.comparators import equal_to
from hwnn.netlist.functions import Bit, combine
from hwnn.netlist.packing import packed
from hwnn.netlist.pipelining import Schedule, add_pipeline
from hwnn.protocol.beats import Interface

DEEPEST_SHIFT = 1024  # a power of two; Yosys's stack overflows on a chain of 4,000 registers
SCORES = "scores"  # an output that checks read where the scores are on no port
HANDSHAKE = "handshake"


class Offer(NamedTuple):
    """A whole sample. Its flags travel with it: malformed, and last of its batch."""

    words: Word  # every feature's, one after the other; a bit that nothing reads may be 0
    valid: Bit
    flags: Word


class Shell:
    """Adds a core's ports to a builder, with the logic between them and the engine."""

    def __init__(self, builder: Builder, interface: Interface) -> None:
        self.builder, self.interface = builder, interface
        self.reset, self.out_ready, self._valid, self._last = (
            builder.input(name, 1)[0]
            for name in ("rst", "m_axis_tready", "s_axis_tvalid", "s_axis_tlast")
        )
        self._last = 0 if interface.hop else self._last
        self._data = builder.input("s_axis_tdata", interface.bus_bits)

    def receive(self, read: Sequence[bool], room: Bit) -> Offer:
        """`read` marks the bits of the words that are used. With `room`, an offer is taken."""
        builder, interface, places = self.builder, self.interface.step, self.interface.step.places
        builder.part = HANDSHAKE
        at_last = builder.netlist.new_nets(1)[0] if interface.beats > 1 else 1
        ends = builder.any_of([self._last, at_last])
        ready = combine(0b00001110, [room, ends ^ 1, self.reset])
        builder.output("s_axis_tready", [builder.place(ready)])
        malformed = builder.table(XOR, [self._last, at_last])
        flags = [malformed, 1]
        if interface.packets:
            flags = [builder.all_of([self._last, at_last ^ 1]), self._last]
        bits = dict(enumerate(self._data, (interface.beats - 1) * interface.bus_bits))
        if interface.beats > 1:
            builder.part = "input"
            moving = builder.table(0b11111000, [self._valid, ready, self.reset])
            beat = self._count_beats(moving, ends, at_last)
            wanted = {place for place, is_read in zip(places, read, strict=True) if is_read}
            bits |= self._store(wanted, beat, moving)
        builder.part = HANDSHAKE
        valid = builder.all_of([self._valid, ends])
        return Offer([bits.get(place, 0) for place in places], valid, flags)

    def send(self, outputs: Word, scores: Word, valid: Bit, flags: Word) -> None:
        builder, interface = self.builder, self.interface
        builder.part = HANDSHAKE
        if stuck := flags[2:]:  # which is one more reason to be not sure
            outputs, place = list(outputs), interface.outputs.width
            outputs[place] = builder.any_of([outputs[place], *stuck])
        padding = outputs[-1] if interface.outputs.signed else 0
        builder.output("m_axis_tdata", outputs + [padding] * (interface.output_bits - len(outputs)))
        builder.output("m_axis_tvalid", [builder.all_of([valid, self.reset ^ 1])])
        builder.output("m_axis_tuser", [flags[0], *scores][: interface.user_bits])
        builder.output("m_axis_tlast", [flags[1] if interface.packets else 1])
        if interface.packets:
            builder.output("m_axis_tkeep", [1] * (interface.output_bits // 8))
        builder.output(SCORES, scores or [0])

    @cached_property
    def advance(self) -> Bit:
        """The logic of `send_through` stands still while an answer waits, unless in a reset."""
        builder = self.builder
        builder.part = HANDSHAKE
        (self._answered,) = builder.netlist.new_nets(1)
        return builder.plain(builder.any_of([self.out_ready, self._answered ^ 1, self.reset]))

    def send_through(
        self,
        logic: Netlist,
        schedule: Schedule,
        inputs: dict[str, Word],
        valid: Bit,
        flags: Word,
        beside: Callable[[Word], Word] = lambda valids: [],
    ) -> Netlist:
        """The finished netlist, whose answers come from `logic`. Its nets precede the builder's.

        `beside` may add logic that reads which stages hold a sample. It gives the nets to keep.
        """
        builder, fabric, advance, valids = self.builder, self.builder.fabric, self.advance, []
        for cycle in range(schedule.latency):
            last = cycle == schedule.latency - 1
            valid = builder.register(valid, advance, self.reset, self._answered if last else None)
            flags = [builder.register(flag, advance, self.reset) for flag in flags]
            valids.append(valid)
        kept = beside(valids)
        pipeline = Builder(fabric, first_net=builder.netlist.next_net)
        pipeline.part = "input"
        answer = add_pipeline(pipeline, logic, schedule, inputs, advance, self.reset)
        builder.netlist.next_net = pipeline.netlist.next_net
        self.send(answer["outputs"], answer[SCORES], valid, flags)
        # The logic is packed already. The shell is packed alone, so latency changes no LUT count.
        around = builder.netlist
        used = {"to the logic": [*chain(*inputs.values()), advance, *kept]}
        cells = packed(replace(around, outputs=around.outputs | used), fabric).cells
        return replace(around, cells=cells + pipeline.netlist.cells)

    def _count_beats(self, moving: Bit, ends: Bit, at_last: Bit) -> Word:
        builder, beats = self.builder, self.interface.step.beats
        beat = builder.netlist.new_nets((beats - 1).bit_length())
        for place, bit in enumerate(beat):
            counted = combine(XOR, [bit, builder.all_of(beat[:place])])
            builder.register(builder.table(MUX, [counted, 0, ends]), moving, self.reset, bit)
        nearly = builder.all_of([equal_to(builder, beat, beats - 2), ends ^ 1])
        builder.register(nearly, moving, self.reset, at_last)
        return beat

    def _store(self, wanted: set[int], beat: Word, moving: Bit) -> dict[int, Bit]:
        """The registers that hold the wanted places of a sample during its last beat."""
        builder, bus_bits = self.builder, self.interface.bus_bits
        last = self.interface.step.beats - 1
        groups: dict[tuple[int, ...], list[int]] = {}
        for column in range(bus_bits):
            beats = tuple(kept for kept in range(last) if kept * bus_bits + column in wanted)
            for start in range(0, len(beats), DEEPEST_SHIFT):
                groups.setdefault(beats[start : start + DEEPEST_SHIFT], []).append(column)
        stored: dict[int, Bit] = {}
        for beats, columns in groups.items():
            due = 1 if len(beats) == last else builder.table(sum(1 << at for at in beats), beat)
            enable = builder.table(0b11111000, [moving, due, self.reset]) if due != 1 else moving
            newer = [self._data[column] for column in columns]
            for kept in reversed(beats):
                # The reset keeps the registers out of shift-register LUTs.
                newer = [builder.register(bit, enable, self.reset) for bit in newer]
                stored |= {kept * bus_bits + c: bit for c, bit in zip(columns, newer, strict=True)}
        return stored


def codes_of(words: Word, interface: Interface) -> list[Word]:
    """Each feature's unsigned code. A signed word differs from it in the top bit."""
    codes, start = [], 0
    for width, signed in zip(interface.feature_bits, interface.signed, strict=True):
        *low, top = words[start : start + width]
        codes.append([*low, top ^ signed])
        start += width
    return codes
