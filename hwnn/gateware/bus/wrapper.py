"""What the bus wrappers share: the registers, and the core behind them."""

from typing import Any

from amaranth import Cat, ClockSignal, Const, Instance, Module, Mux, ResetSignal, Signal, Value
from amaranth.lib.wiring import Component

from hwnn.gateware.core import core_members
from hwnn.gateware.trees import select
from hwnn.protocol.registers import WORD_BITS, RegisterMap


class Wrapper(Component):
    """The module `core` behind registers. A subclass adds a bus, with `members` as its ports.

    The answer is read off the core's own port, so only a beat is stored. A reloadable core's other
    ports pass through.
    """

    def __init__(self, core: str, registers: RegisterMap, members: dict[str, Any]) -> None:
        self._core, self._map = core, registers
        self._passed = {
            name: member
            for name, member in core_members(registers.interface).items()
            if name.startswith("mem_") or name == "s_axis_tuser"
        }
        super().__init__(members | self._passed)

    def registers(
        self, m: Module, writing: Value, write_index: Value, data: Value, read_index: Value
    ) -> tuple[Value, Value]:
        """Gives whether the word at `write_index` may be written, and the one at `read_index`.

        Once a word may be written it stays so until `writing`, which lasts one cycle.
        """
        interface, places = self._map.interface, self._map.registers
        core = {
            name: getattr(self, name) if name in self._passed else Signal(port.bits, name=name)
            for name, port in interface.ports.items()
        }
        offered, answered = core["s_axis_tvalid"], core["m_axis_tvalid"]
        restart, feeding, waiting = (
            Signal(name="restart"),
            Signal(name="feeding"),
            Signal(name="waiting"),
        )
        for_data = write_index == places["DATA"].offset // 4
        m.d.comb += feeding.eq(writing & for_data)
        m.d.sync += restart.eq(writing & (write_index == places["RESTART"].offset // 4))

        held = Signal(self._map.words_a_beat * WORD_BITS, reset_less=True, name="beat")
        taken = offered & core["s_axis_tready"]
        last_word = _counted(m, feeding, restart, self._map.words_a_beat, "word")
        last_beat = _counted(m, taken, restart, interface.beats, "beat")
        with m.If(feeding):
            m.d.sync += held.eq(Cat(held[WORD_BITS:], data))
        m.d.sync += [
            offered.eq(Mux(feeding, last_word, offered & ~taken) & ~restart),
            waiting.eq(Mux(waiting, ~answered, taken & last_beat) & ~restart),
        ]
        m.d.comb += [
            core["s_axis_tdata"].eq(held),
            core["s_axis_tlast"].eq(last_beat),
            core["m_axis_tready"].eq(feeding),
        ]
        m.submodules.core = Instance(
            self._core,
            ("i", "clk", ClockSignal()),
            ("i", "rst", ResetSignal() | restart),
            *(
                ("i" if p.is_input else "o", name, core[name])
                for name, p in interface.ports.items()
            ),
        )

        outputs = core["m_axis_tdata"]
        contents = {
            "STATUS": answered,
            "ID": Const(self._map.identity, WORD_BITS),
            "OUTPUT": outputs.as_signed() if interface.outputs.signed else outputs,
            "SCORES": core["m_axis_tuser"][1:],
        }
        words: list[Value] = [Const(0, WORD_BITS)] * (1 << len(read_index))
        for name in (name for name in contents if name in places):
            wide = Signal(places[name].words * WORD_BITS, name=name.lower())
            m.d.comb += wide.eq(contents[name])
            for word in range(places[name].words):
                words[places[name].offset // 4 + word] = wide.word_select(word, WORD_BITS)
        return ~(for_data & (offered | waiting)), select(words, read_index)


def _counted(m: Module, step: Value, clear: Value, period: int, name: str) -> Value:
    """Whether the next step is the last of a period."""
    if period == 1:
        return Const(1, 1)
    count = Signal(range(period), name=f"{name}_count")
    last = count == period - 1
    with m.If(clear | step & last):
        m.d.sync += count.eq(0)
    with m.Elif(step):
        m.d.sync += count.eq(count + 1)
    return last
