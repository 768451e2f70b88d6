"""A UART of 8 data bits, no parity and 1 stop bit, at a whole number of clocks a bit."""

from typing import Any

from amaranth import Cat, Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.cdc import FFSynchronizer
from amaranth.lib.wiring import In, Out


class UartReceiver(wiring.Component):
    """Each byte is valid for one clock. Frames have a CRC, so the stop bit goes unchecked."""

    def __init__(self, clocks_per_bit: int) -> None:
        self.clocks_per_bit = clocks_per_bit
        super().__init__(
            {"rx": In(1, init=1), "bytes": Out(stream.Signature(8, always_ready=True))}
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        line = Signal(init=1)
        m.submodules.synchronizer = FFSynchronizer(self.rx, line, init=1)
        timer = Signal(range(self.clocks_per_bit))
        busy = Signal()
        # The start bit's 0 walks down the ones and marks the byte's end, which saves a counter.
        shift = Signal(9, reset_less=True)

        m.d.comb += self.bytes.payload.eq(shift[1:])
        m.d.sync += self.bytes.valid.eq(0)
        with m.If(~busy):
            m.d.sync += [busy.eq(~line), timer.eq(self.clocks_per_bit // 2 - 1), shift.eq(-1)]
        with m.Elif(timer != 0):
            m.d.sync += timer.eq(timer - 1)
        with m.Elif(shift[0]):
            m.d.sync += [timer.eq(self.clocks_per_bit - 1), shift.eq(Cat(shift[1:], line))]
            with m.If(shift.all() & line):  # a glitch, not a start bit
                m.d.sync += busy.eq(0)
        with m.Else():
            m.d.sync += [busy.eq(0), self.bytes.valid.eq(1)]
        return m


class UartTransmitter(wiring.Component):
    """Sends a stream of bytes on the line `tx`."""

    def __init__(self, clocks_per_bit: int) -> None:
        self.clocks_per_bit = clocks_per_bit
        super().__init__({"bytes": In(stream.Signature(8)), "tx": Out(1, init=1)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        timer = Signal(range(self.clocks_per_bit))
        tick = Signal()
        m.d.sync += [tick.eq(timer == 0), timer.eq(timer - 1)]
        with m.If(timer == 0):
            m.d.sync += timer.eq(self.clocks_per_bit - 1)

        # The data and the stop bit still to go. `low` is stored inverted because iCE40 flip-flops
        # power up at 0, when the line must idle high.
        shift, low = Signal(9), Signal()
        idle = shift == 0
        m.d.comb += [self.tx.eq(~low), self.bytes.ready.eq(tick & idle)]
        with m.If(tick & ~idle):
            m.d.sync += [low.eq(~shift[0]), shift.eq(shift[1:])]
        with m.Elif(tick & self.bytes.valid):
            m.d.sync += [low.eq(1), shift.eq(Cat(self.bytes.payload, 1))]
        return m
