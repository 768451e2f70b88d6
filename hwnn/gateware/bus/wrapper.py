"""What the bus wrappers share: the registers, and the core behind them."""

from collections.abc import Mapping
from typing import Any

from amaranth import Cat, ClockSignal, Const, Instance, Module, Mux, ResetSignal, Signal, Value
from amaranth.lib.wiring import Component, In, Out

from hwnn.gateware.core import reloading_members
from hwnn.gateware.trees import select
from hwnn.protocol.registers import WORD_BITS, RegisterMap


class Wrapper(Component):
    """The module `core` behind registers. A subclass adds a bus, with `members` as its ports.

    The answer is read off the core's own port, so only a beat is stored. A reloadable core's answer
    is stored, since it takes no word while it holds one. Its words come from the registers, or from
    its own ports, which pass through. A stream's answer is stored too, so that steps never
    wait for the processor, and it raises `irq`.
    """

    def __init__(self, core: str, registers: RegisterMap, members: dict[str, Any]) -> None:
        self._core, self._map = core, registers
        self._passed = reloading_members(registers.interface)
        super().__init__(
            members | self._passed | ({"irq": Out(1)} if registers.interface.hop else {})
        )

    def registers(
        self, m: Module, writing: Value, write_index: Value, data: Value, read_index: Value
    ) -> tuple[Value, Value]:
        """Gives whether the word at `write_index` may be written, and the one at `read_index`.

        Once a word may be written it stays so until `writing`, which lasts one cycle.
        """
        interface, places = self._map.interface, self._map.registers
        core = {
            name: Signal(port.bits, name=f"core_{name}" if name in self._passed else name)
            for name, port in interface.ports.items()
        }
        offered, answered = core["s_axis_tvalid"], core["m_axis_tvalid"]
        restart, feeding, waiting = (Signal(name=n) for n in ("restart", "feeding", "waiting"))
        for_data = write_index == places["DATA"].offset // 4
        m.d.comb += feeding.eq(writing & for_data)
        restarts = (places[name].offset // 4 for name in ("RESTART", "ADDRESS") if name in places)
        m.d.sync += restart.eq(writing & write_index.matches(*restarts))

        held = Signal(self._map.words_a_beat * WORD_BITS, reset_less=True, name="beat")
        taken = offered & core["s_axis_tready"]
        last_word = _counted(m, feeding, restart, self._map.words_a_beat, "word")
        last_beat = (
            Const(0, 1) if interface.hop else _counted(m, taken, restart, interface.beats, "beat")
        )
        with m.If(feeding):
            m.d.sync += held.eq(Cat(held[WORD_BITS:], data))
        m.d.sync += [
            offered.eq(Mux(feeding, last_word, offered & ~taken) & ~restart),
            waiting.eq(Mux(waiting, ~answered, taken & last_beat) & ~restart),
        ]
        m.d.comb += [
            core["s_axis_tdata"].eq(held),
            core["s_axis_tlast"].eq(last_beat),
            core["m_axis_tready"].eq(1 if interface.words or interface.hop else feeding),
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
        writable = ~(for_data & (offered | waiting))
        constants: dict[str, Value] = {"ID": Const(self._map.identity, WORD_BITS)}
        whole: Value = Const(1, 1)
        if interface.words:
            writable &= ~self._word_port(m, core, writing, write_index, data, restart)
            model, identity, whole = self._loaded_ids(m, core)
            constants = {"ID": identity, "MODEL": model, "CIRCUIT": Const(self._map.circuit)}
        if interface.words or interface.hop:
            answer = Signal(len(outputs) + len(scores), reset_less=True, name="answer")
            kept, stores = Signal(name="answer_kept"), answered
            ready = kept & ~restart
            if interface.hop:
                waits = ready & ~(writing & (write_index == places["NEXT"].offset // 4))
                lost, stores = Signal(name="answer_lost"), answered & ~waits
                m.d.sync += [
                    kept.eq((waits | answered) & whole),
                    lost.eq(waits & (lost | answered)),
                ]
                m.d.comb += self.irq.eq(ready)
                ready = Cat(ready, lost & ~restart)
            else:
                m.d.sync += kept.eq((ready | answered) & ~feeding & whole)
            with m.If(stores):
                m.d.sync += answer.eq(Cat(outputs, scores))
            outputs, scores = answer[: len(outputs)], answer[len(outputs) :]
        contents = {
            "STATUS": ready,
            **constants,
            "OUTPUT": outputs.as_signed() if interface.outputs.signed else outputs,
            "SCORES": scores,
        }
        words: list[Value] = [Const(0, WORD_BITS)] * (1 << len(read_index))
        for name in (name for name in contents if name in places):
            wide = Signal(places[name].words * WORD_BITS, name=name.lower())
            m.d.comb += wide.eq(contents[name])
            for word in range(places[name].words):
                words[places[name].offset // 4 + word] = wide.word_select(word, WORD_BITS)
        return writable, select(words, read_index)

    def _word_port(
        self,
        m: Module,
        core: Mapping[str, Value],
        writing: Value,
        write_index: Value,
        data: Value,
        restart: Value,
    ) -> Value:
        """Gives whether a word from the registers waits for the core, which holds up all writes."""
        places, parts = self._map.registers, self._map.parts_a_word
        address = Signal(len(core["mem_address"]), reset_less=True, name="load_address")
        word = Signal(parts * WORD_BITS, reset_less=True, name="load_word")
        filling, pending = Signal(name="load_filling"), Signal(name="load_pending")
        m.d.comb += filling.eq(writing & (write_index == places["WORD"].offset // 4))
        with m.If(writing & (write_index == places["ADDRESS"].offset // 4)):
            m.d.sync += address.eq(data)
        last_part = _counted(m, filling, restart, parts, "load_part")
        with m.If(filling):
            m.d.sync += [word.eq(Cat(word[WORD_BITS:], data)), pending.eq(last_part)]
        for name, member in self._passed.items():
            outer, inner = getattr(self, name), core[name]
            m.d.comb += inner.eq(outer) if member.flow == In else outer.eq(inner)
        # Until a reset is over the ports may be undriven, and nothing would clear what they spoil.
        awake = Signal(name="awake")
        m.d.sync += awake.eq(1)
        m.d.comb += self.mem_ready.eq(core["mem_ready"] & awake)
        with m.If(self.mem_valid & awake):  # the ports go first
            m.d.comb += core["mem_valid"].eq(1)
        with m.Else():
            own = {"mem_valid": pending, "mem_address": address, "mem_wdata": word, "mem_read": 0}
            m.d.comb += [core[name].eq(value) for name, value in own.items() if name in core]
            with m.If(pending & core["mem_ready"]):
                m.d.sync += [pending.eq(0), address.eq(address + 1)]
        return pending

    def _loaded_ids(self, m: Module, core: Mapping[str, Value]) -> tuple[Value, Value, Value]:
        """MODEL, ID, and whether the load is whole. Like the memories, they outlast a reset.

        Any other word leaves a lone 1 in their register, which the last word shifts to its top.
        """
        port, (bits, total) = self._map.port, self._map.id_bits
        ids = Signal(total + 1, init=1 << total | self._map.loaded_ids, reset_less=True, name="ids")
        with m.If(core["mem_valid"] & core["mem_ready"] & ~core.get("mem_read", Const(0, 1))):
            with m.If(core["mem_address"][port.place_bits :] != len(port.regions)):
                m.d.sync += ids.eq(1)
            with m.Elif(~ids[-1]):
                m.d.sync += ids.eq(Cat(core["mem_wdata"][:bits], ids))
        return ids[:WORD_BITS], ids[WORD_BITS : 2 * WORD_BITS], ids[-1]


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
