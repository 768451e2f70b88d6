"""A board's top level: the core behind the link, or in a harness that times it alone."""

from collections.abc import Sequence
from typing import Any

from amaranth import (
    Cat,
    ClockDomain,
    ClockSignal,
    Const,
    Instance,
    Module,
    ResetSignal,
    Signal,
    Value,
)
from amaranth.build.res import ResourceError
from amaranth.hdl import Elaboratable, IOBufferInstance
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from hwnn.gateware.link.endpoint import core_ports
from hwnn.protocol.beats import Interface
from hwnn.protocol.names import PLL

# An iCE40's block RAM reads as zeros for about 3 µs after configuration; this is five times that.
RESET_SECONDS = 15e-6

HARNESS_CHAINS = 64


class Top(Elaboratable):
    """The module `core` behind a `front`, which has `rx`, `tx` and the core's ports.

    It has no vendor primitives, so the file that is synthesised is the file that is simulated. Any
    PLL is a module of its own. `drive_high` names pins as "resource.subsignal".
    """

    def __init__(
        self,
        front: wiring.Component,
        core: str,
        uart: int,
        drive_high: Sequence[str],
        mhz: float,
        pll: bool,
    ) -> None:
        self.front, self.core, self.uart = front, core, uart
        self.drive_high, self.mhz, self.pll = drive_high, mhz, pll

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
        for name in self.drive_high:
            resource, _, subsignal = name.partition(".")
            pins = platform.request(resource, dir="-")
            if subsignal and not hasattr(pins, subsignal):
                raise ResourceError(f"{resource} has no pin {subsignal}")
            pin = getattr(pins, subsignal) if subsignal else pins
            m.submodules += IOBufferInstance(pin.io, o=Const(-1, len(pin.io)))

        steady: Value = Const(1, 1)
        if self.pll:
            oscillator, clk, locked, seen = clk, Signal(name="pll_clock"), Signal(), Signal(2)
            m.submodules.pll = Instance(PLL, i_oscillator=oscillator, o_clock=clk, o_locked=locked)
            m.d.power_on += seen.eq(Cat(locked, seen[0]))
            steady = seen[1]

        timer = Signal(int(RESET_SECONDS * self.mhz * 1e6).bit_length() + 1)
        reset = Signal(init=1)
        m.d.power_on += reset.eq(~timer[-1])
        with m.If(steady & ~timer[-1]):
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
        m.submodules.core = Instance(self.core, ("i", "clk", clk), ("i", "rst", reset), *ports)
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
