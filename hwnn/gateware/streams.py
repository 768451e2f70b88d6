"""A core with Amaranth's own streams for ports."""

from typing import Any

from amaranth import Cat, Module, Shape
from amaranth.lib import data, stream
from amaranth.lib.wiring import Component, In, Out

from hwnn.gateware.core import Core, reloading_members
from hwnn.network.heads import Fields
from hwnn.protocol.beats import Interface


class StreamCore(Component):
    """A model's circuit, for use in an Amaranth design. `hwnn.component` makes one.

    Attributes
    ----------
    sample : In(stream)
        `payload.data` is a beat, as `Build.encode` gives it, and `payload.last` is AXI's `tlast`.
    answer : Out(stream)
        `payload.outputs` is an array of the class index and any "not sure" flag, or of the
        regression outputs. Beside it are `malformed`, `last`, and `scores` if there are any.

    A reloadable core also has its `mem_` ports, and a learning one `s_axis_tuser`.
    """

    def __init__(self, core: Core, interface: Interface) -> None:
        self._core, self.interface = core, interface
        answer = {"outputs": _array(interface.outputs), "malformed": 1}
        if interface.user_bits > 1:
            answer["scores"] = _array(interface.scores)
        beat = data.StructLayout({"data": interface.bus_bits, "last": 1})
        self._others = reloading_members(interface)
        super().__init__(
            {
                "sample": In(stream.Signature(beat)),
                "answer": Out(stream.Signature(data.StructLayout(answer | {"last": 1}))),
                **self._others,
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m, sample, answer = Module(), self.sample, self.answer
        m.submodules.core = core = self._core
        outputs = core.m_axis_tdata[: self.interface.outputs.bits]
        m.d.comb += [
            Cat(core.s_axis_tdata, core.s_axis_tlast).eq(sample.payload),
            core.s_axis_tvalid.eq(sample.valid),
            sample.ready.eq(core.s_axis_tready),
            answer.payload.eq(Cat(outputs, core.m_axis_tuser, core.m_axis_tlast)),
            answer.valid.eq(core.m_axis_tvalid),
            core.m_axis_tready.eq(answer.ready),
        ]
        for name, member in self._others.items():
            outer, inner = getattr(self, name), getattr(core, name)
            m.d.comb += inner.eq(outer) if member.flow == In else outer.eq(inner)
        return m


def _array(fields: Fields) -> data.ArrayLayout:
    return data.ArrayLayout(Shape(fields.width, fields.signed), fields.count)
