"""A core as an AXI4-Lite subordinate."""

from typing import Any

from amaranth import Module, Signal
from amaranth.lib.wiring import In, Out

from hwnn.gateware.bus.wrapper import Wrapper
from hwnn.protocol.registers import WORD_BITS, RegisterMap


class AxiLiteWrapper(Wrapper):
    """Every write is of a whole word, whatever its strobes, and every response is OKAY."""

    def __init__(self, core: str, registers: RegisterMap) -> None:
        address = In(registers.address_bits)
        members = {
            **{"awaddr": address, "awprot": In(3), "awvalid": In(1), "awready": Out(1)},
            **{"wdata": In(WORD_BITS), "wstrb": In(4), "wvalid": In(1), "wready": Out(1)},
            **{"bresp": Out(2), "bvalid": Out(1), "bready": In(1)},
            **{"araddr": address, "arprot": In(3), "arvalid": In(1), "arready": Out(1)},
            **{"rdata": Out(WORD_BITS), "rresp": Out(2), "rvalid": Out(1), "rready": In(1)},
        }
        super().__init__(core, registers, {f"s_axil_{k}": member for k, member in members.items()})

    def elaborate(self, platform: Any) -> Module:
        m, writing = Module(), Signal(name="writing")
        writable, word = self.registers(
            m, writing, self.s_axil_awaddr[2:], self.s_axil_wdata, self.s_axil_araddr[2:]
        )
        asked = self.s_axil_awvalid & self.s_axil_wvalid
        reading = self.s_axil_arvalid & self.s_axil_arready
        m.d.comb += [self.s_axil_awready.eq(writing), self.s_axil_wready.eq(writing)]
        m.d.sync += [
            writing.eq(asked & writable & ~writing & ~self.s_axil_bvalid),
            self.s_axil_bvalid.eq(writing | self.s_axil_bvalid & ~self.s_axil_bready),
            self.s_axil_arready.eq(self.s_axil_arvalid & ~reading & ~self.s_axil_rvalid),
            self.s_axil_rvalid.eq(reading | self.s_axil_rvalid & ~self.s_axil_rready),
        ]
        with m.If(self.s_axil_arready):
            m.d.sync += self.s_axil_rdata.eq(word)
        return m
