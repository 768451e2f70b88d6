"""What the bus wrappers share: the registers, and the core behind them."""

from collections.abc import Mapping
from typing import Any

from amaranth import Cat, ClockSignal, Const, Instance, Module, Mux, ResetSignal, Signal, Value
from amaranth.lib.wiring import Component

from hwnn.gateware.core import core_members
from hwnn.gateware.trees import select
from hwnn.protocol.registers import WORD_BITS, RegisterMap


class Wrapper(Component):
    """The module `core` behind registers. A subclass adds a bus, with `members` as its ports.

    The answer is read off the core's own port, so only a beat is stored. A reloadable core's other
    ports pass through, and its answer is stored, since it takes no word while it holds one.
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
            core["m_axis_tready"].eq(1 if interface.words else feeding),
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

        outputs, scores, ready = core["m_axis_tdata"], core["m_axis_tuser"][1:], answered
        if interface.words:
            answer = Signal(len(outputs) + len(scores), reset_less=True, name="answer")
            kept = Signal(name="answer_kept")
            ready = kept & ~restart
            m.d.sync += kept.eq((ready | answered) & ~feeding)
            with m.If(answered):
                m.d.sync += answer.eq(Cat(outputs, scores))
            outputs, scores = answer[: len(outputs)], answer[len(outputs) :]
        contents = {
            "STATUS": ready,
            "ID": self._identity(m, core),
            "OUTPUT": outputs.as_signed() if interface.outputs.signed else outputs,
            "SCORES": scores,
        }
        words: list[Value] = [Const(0, WORD_BITS)] * (1 << len(read_index))
        for name in (name for name in contents if name in places):
            wide = Signal(places[name].words * WORD_BITS, name=name.lower())
            m.d.comb += wide.eq(contents[name])
            for word in range(places[name].words):
                words[places[name].offset // 4 + word] = wide.word_select(word, WORD_BITS)
        return ~(for_data & (offered | waiting)), select(words, read_index)

    def _identity(self, m: Module, core: Mapping[str, Value]) -> Value:
        """Like the core's memories, a loaded ID outlasts a reset."""
        if not (words := self._map.interface.words):
            return Const(self._map.identity, WORD_BITS)
        identity = Signal(WORD_BITS, init=self._map.identity, reset_less=True, name="loaded_id")
        for_id = core["mem_address"][words.place_bits :] == len(words.regions)
        with m.If(core["mem_valid"] & core["mem_ready"] & ~core.get("mem_read", Const(0, 1))):
            m.d.sync += identity.eq(Mux(for_id, Cat(core["mem_wdata"], identity), 0))
        return identity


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
