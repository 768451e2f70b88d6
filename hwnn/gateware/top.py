"""A board's top level: the core behind the link, or in a harness that times it alone."""

from typing import Any

from amaranth import Cat, ClockDomain, ClockSignal, Instance, Module, ResetSignal, Signal, Value
from amaranth.hdl import Elaboratable, IOBufferInstance
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from hwnn.gateware.link.endpoint import core_ports
from hwnn.protocol.beats import Interface

# An iCE40's block RAM reads as zeros for about 3 µs after configuration; this is five times that.
RESET_SECONDS = 15e-6

HARNESS_CHAINS = 64


class Top(Elaboratable):
    """Module `hwnn_core` behind a `front`, which has `rx`, `tx` and the core's ports.

    It has no vendor primitives, so the file that is synthesised is the file that is simulated.
    """

    def __init__(self, front: wiring.Component, uart: int) -> None:
        self.front, self.uart = front, uart

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.front = front = self.front
        m.domains.sync = ClockDomain()
        m.domains.power_on = ClockDomain(reset_less=True, local=True)

        clock = platform.request(platform.default_clk, dir="-")
        uart = platform.request("uart", self.uart, dir="-")
        clk, rx, tx = Signal(), Signal(), Signal()
        m.submodules += [
            IOBufferInstance(clock.io, i=clk),
            IOBufferInstance(uart.rx.io, i=rx),
            IOBufferInstance(uart.tx.io, o=tx),
        ]

        timer = Signal(int(RESET_SECONDS * platform.default_clk_frequency).bit_length() + 1)
        reset = Signal(init=1)
        m.d.power_on += reset.eq(~timer[-1])
        with m.If(~timer[-1]):
            m.d.power_on += timer.eq(timer + 1)
        m.d.comb += [
            ClockSignal("power_on").eq(clk),
            ClockSignal().eq(clk),
            ResetSignal().eq(reset),
            front.rx.eq(rx ^ uart.rx.invert[0]),
            tx.eq(front.tx ^ uart.tx.invert[0]),
        ]

        ports = [
            ("i" if member.flow == Out else "o", name, getattr(front, name))
            for name, member in front.signature.members.items()
            if name not in ("rx", "tx")
        ]
        m.submodules.core = Instance("hwnn_core", ("i", "clk", clk), ("i", "rst", reset), *ports)
        return m


class Harness(wiring.Component):
    """Feeds every input of the core from a register and folds every output into one pin.

    Nothing is constant and nothing is unobserved, so synthesis keeps all of the core's logic, and
    every path through the core starts and ends at a flip-flop. It computes nothing useful.
    """

    def __init__(self, interface: Interface) -> None:
        self.ports = core_ports(interface)
        super().__init__({"rx": In(1), "tx": Out(1), **self.ports})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        inputs, outputs = (
            Cat(getattr(self, name) for name, member in self.ports.items() if member.flow == flow)
            for flow in (Out, In)
        )
        # Without the enable, synthesis would merge the core's input registers into this chain.
        chain = Signal(len(inputs), reset_less=True)
        enable = Signal(reset_less=True)
        m.d.sync += enable.eq(~enable)
        with m.If(enable):
            # Many short chains, since one of thousands overflows Yosys's stack. The XOR keeps their
            # heads from being copies of one another.
            heads = Cat(
                self.rx, chain[: HARNESS_CHAINS - 1] ^ self.rx.replicate(HARNESS_CHAINS - 1)
            )
            m.d.sync += chain.eq(Cat(heads, chain))
        m.d.comb += inputs.eq(chain)

        level: Value = outputs
        group = 1  # first a plain register, then four bits to a LUT
        while group == 1 or len(level) > 1:
            folded = Cat(
                level[start : start + group].xor() for start in range(0, len(level), group)
            )
            level, group = Signal(len(folded), reset_less=True), 4
            m.d.sync += level.eq(folded)
        m.d.comb += self.tx.eq(level)
        return m
