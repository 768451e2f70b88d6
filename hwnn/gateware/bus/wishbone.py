"""A core as a Wishbone B4 slave, with classic cycles."""

from typing import Any

from amaranth import Module, Signal
from amaranth.lib.wiring import In, Out

from hwnn.gateware.bus.wrapper import Wrapper
from hwnn.protocol.registers import WORD_BITS, RegisterMap


class WishboneWrapper(Wrapper):
    """`wb_adr` counts words. Every write is of a whole word, whatever `wb_sel` says."""

    def __init__(self, core: str, registers: RegisterMap) -> None:
        members = {"cyc": In(1), "stb": In(1), "we": In(1), "sel": In(4), "ack": Out(1)}
        members |= {"adr": In(registers.address_bits - 2)}
        members |= {"dat_w": In(WORD_BITS), "dat_r": Out(WORD_BITS)}
        super().__init__(core, registers, {f"wb_{k}": member for k, member in members.items()})

    def elaborate(self, platform: Any) -> Module:
        m, granted = Module(), Signal(name="granted")
        asked = self.wb_cyc & self.wb_stb
        writable, word = self.registers(
            m, self.wb_ack & self.wb_we, self.wb_adr, self.wb_dat_w, self.wb_adr
        )
        m.d.comb += self.wb_ack.eq(asked & granted)
        m.d.sync += [
            granted.eq(asked & ~granted & (writable | ~self.wb_we)),
            self.wb_dat_r.eq(word),
        ]
        return m
