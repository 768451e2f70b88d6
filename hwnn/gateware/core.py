"""The shell of `hwnn_core`: AXI4-Stream beats to whole samples, and answers to beats."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal
from amaranth.lib.wiring import Component, In, Out

from hwnn.gateware.assembler import assemble
from hwnn.gateware.plan import Plan
from hwnn.gateware.word_port import WordPort, word_ports
from hwnn.protocol.beats import Interface


class Core(Component):
    def __init__(self, plan: Plan, interface: Interface) -> None:
        self._plan, self._interface = plan, interface
        # Checks read this wire where the scores are on no port. Synthesis then removes it.
        self.scores = Signal(max(1, interface.scores.bits), name="scores")
        super().__init__(
            {
                "s_axis_tdata": In(interface.bus_bits),
                "s_axis_tvalid": In(1),
                "s_axis_tready": Out(1),
                "s_axis_tlast": In(1),
                "m_axis_tdata": Out(interface.output_bits),
                "m_axis_tvalid": Out(1),
                "m_axis_tready": In(1),
                "m_axis_tlast": Out(1),
                "m_axis_tuser": Out(interface.user_bits),
                **word_ports(interface.words),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.engine = engine = self._plan.engine()
        sample, answer = engine.sample, engine.answer
        beats = self._interface.beats
        beat, taken = Signal(range(max(2, beats))), Signal()
        at_last_beat: Any = Signal(name="at_last_beat") if beats > 1 else Const(1, 1)
        ends = self.s_axis_tlast | at_last_beat
        if beats > 1:
            m.d.comb += taken.eq(self.s_axis_tvalid & self.s_axis_tready)
            with m.If(taken):
                m.d.sync += beat.eq(Mux(ends, 0, beat + 1))
                m.d.sync += at_last_beat.eq(~ends & (beat == beats - 2))

        offered, room = self.s_axis_tvalid & ends, sample.ready
        if words := self._interface.words:
            engine.words = port = WordPort(words)
            entering, leaving = sample.valid & sample.ready, answer.valid & answer.ready
            held = port.serve(m, self, entering, leaving, self._plan.timing.latency)
            offered, room = offered & ~held, room & ~held
            if words.learns:
                m.d.comb += Cat(port.learn, port.label).eq(self.s_axis_tuser)

        codes = assemble(m, engine.network, self._interface, self.s_axis_tdata, beat, taken)
        m.d.comb += [
            *(port.eq(code) for port, code in zip(engine.feature_codes(), codes, strict=True)),
            sample.payload.malformed.eq(self.s_axis_tlast ^ at_last_beat),
            sample.valid.eq(offered),
            self.s_axis_tready.eq(room | ~ends),
            self.scores.eq(answer.payload.scores),
            self.m_axis_tdata.eq(answer.payload.outputs),
            self.m_axis_tuser.eq(Cat(answer.payload.malformed, self.scores)),
            self.m_axis_tvalid.eq(answer.valid),
            self.m_axis_tlast.eq(1),
            answer.ready.eq(self.m_axis_tready),
        ]
        return m
