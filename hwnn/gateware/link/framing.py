"""Between the UART's bytes and whole, checked frames."""

from collections.abc import Mapping
from typing import Any

from amaranth import Cat, Module, Mux, ResetInserter, Signal, Value
from amaranth.lib import crc, stream, wiring
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out

from hwnn.protocol.frames import CRC_BYTES, ESCAPE, ESCAPE_MASK, FLAG, HEADER_BYTES


def _serial_crc(seed: int, restart: Value) -> Any:
    """zlib.crc32(data, seed), one bit a clock: a byte lasts many clocks, and this is smallest."""
    algorithm = crc.Algorithm(
        crc_width=32,
        polynomial=0x04C11DB7,
        initial_crc=int(f"{seed ^ 0xFFFFFFFF:032b}"[::-1], 2),
        reflect_input=True,
        reflect_output=True,
        xor_output=0xFFFFFFFF,
    )
    return ResetInserter(restart)(algorithm(data_width=1).create())


class Inbox(wiring.Component):
    """Buffers requests, and lets through only those of a known kind, its length and a good CRC.

    `requests` gives each one's header and payload, in order. A frame that fails a check, or finds
    the buffer full, leaves no trace, so nothing behind the inbox ever has to undo anything.
    """

    def __init__(self, payload_bytes: Mapping[int, int], buffer_bytes: int) -> None:
        self.payload_bytes, self.buffer_bytes = payload_bytes, buffer_bytes
        super().__init__(
            {
                "line": In(stream.Signature(8, always_ready=True)),
                "requests": Out(stream.Signature(8)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        byte = Signal(8, reset_less=True)
        arrived, ended, escaped = Signal(), Signal(), Signal()
        m.d.sync += [arrived.eq(0), ended.eq(0)]
        with m.If(self.line.valid):
            raw = self.line.payload
            m.d.sync += [
                byte.eq(raw ^ Mux(escaped, ESCAPE_MASK, 0)),
                escaped.eq(raw == ESCAPE),
                ended.eq(raw == FLAG),
                arrived.eq((raw != FLAG) & (raw != ESCAPE)),
            ]

        m.submodules.checksum = check = _serial_crc(0, ended)
        bit, checking, crc_good = Signal(3), Signal(), Signal()
        m.d.comb += [check.data.eq(byte.bit_select(bit, 1)), check.valid.eq(checking)]
        m.d.sync += [
            checking.eq(arrived | (checking & ~bit.all())),
            bit.eq(bit + checking),
            crc_good.eq(check.match_detected),
        ]

        m.submodules.buffer = buffer = Memory(shape=8, depth=self.buffer_bytes, init=[])
        write, read = buffer.write_port(), buffer.read_port()
        accepted = Signal.like(write.addr)  # the end of the last good frame
        following = (write.addr + 1)[: len(write.addr)]
        full = Signal()
        m.d.sync += full.eq(following == read.addr)

        # The bytes to come after the present one; the last CRC_BYTES are not stored.
        lengths = {k: HEADER_BYTES + n + CRC_BYTES - 1 for k, n in self.payload_bytes.items()}
        left = Signal(range(max(lengths.values()) + 1), reset_less=True)
        started, bad, counted = Signal(), Signal(), Signal()
        m.d.sync += [counted.eq(arrived), write.en.eq(0)]
        with m.If(arrived & started):
            m.d.sync += left.eq(left - 1)
            with m.If(left == 0):
                m.d.sync += bad.eq(1)
        with m.Elif(arrived):
            m.d.sync += started.eq(1)
            with m.Switch(byte):
                for kind, length in lengths.items():
                    with m.Case(kind):
                        m.d.sync += left.eq(length)
                with m.Default():
                    m.d.sync += bad.eq(1)
        with m.If(counted & (left >> (CRC_BYTES - 1).bit_length()).any()):
            m.d.sync += [write.en.eq(~full), bad.eq(bad | full)]

        m.d.comb += write.data.eq(byte)
        with m.If(write.en):
            m.d.sync += write.addr.eq(following)
        with m.If(ended):
            m.d.sync += [started.eq(0), bad.eq(0)]
            with m.If(crc_good & ~bad & (left == 0)):
                m.d.sync += accepted.eq(write.addr)
            with m.Else():
                m.d.sync += write.addr.eq(accepted)

        # Never reading during a write spares the logic that would emulate a collision rule.
        out = self.requests
        m.d.comb += [read.en.eq(~write.en), out.payload.eq(read.data)]
        with m.If(~out.valid):
            m.d.sync += out.valid.eq(read.en & (read.addr != accepted))
        with m.Elif(out.ready):
            m.d.sync += [out.valid.eq(0), read.addr.eq(read.addr + 1)]
        return m


class Outbox(wiring.Component):
    """Escapes a reply's bytes, which may come at any pace; after the `last`, adds CRC and flag.

    With `silent_bytes`, one that is marked `silent` enters the CRC and is not sent.
    """

    def __init__(self, seed: int, *, silent_bytes: bool = False) -> None:
        self.seed, self.silent_bytes, self.silent = seed, silent_bytes, Signal()
        self.spoils = Signal()  # with the last byte: the checksum is to be wrong
        super().__init__(
            {"reply": In(stream.Signature(8)), "last": In(1), "line": Out(stream.Signature(8))}
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        restart = Signal()
        m.submodules.checksum = check = _serial_crc(self.seed, restart)
        byte, bit = Signal(8, reset_less=True), Signal(3)
        last, closing, escaped, silent = Signal(), Signal(), Signal(), Signal()
        crc_sent, spoilt = Signal(range(CRC_BYTES)), Signal()
        m.d.sync += restart.eq(0)
        m.d.comb += self.line.payload.eq(byte ^ Mux(escaped, ESCAPE_MASK, 0))

        with m.FSM():
            with m.State("take"):
                m.d.comb += self.reply.ready.eq(1)
                m.d.sync += [
                    byte.eq(self.reply.payload),
                    last.eq(self.last),
                    spoilt.eq(self.spoils),
                ]
                if self.silent_bytes:
                    m.d.sync += silent.eq(self.silent)
                with m.If(self.reply.valid):
                    m.next = "shift"
            with m.State("shift"):
                # Fed its own top bit, the CRC register has no feedback and simply shifts out.
                m.d.comb += [check.valid.eq(1), check.data.eq(Mux(closing, ~check.crc[0], byte[0]))]
                m.d.sync += [
                    byte.eq(Cat(byte[1:], check.data ^ (closing & ~spoilt))),
                    bit.eq(bit + 1),
                ]
                with m.If(bit.all()):
                    m.next = "inspect"
                    if self.silent_bytes:
                        with m.If(silent):
                            m.next = "take"
            with m.State("inspect"):
                m.d.sync += escaped.eq((byte == FLAG) | (byte == ESCAPE))
                with m.If((byte == FLAG) | (byte == ESCAPE)):
                    m.next = "escape"
                with m.Else():
                    m.next = "send"
            with m.State("escape"):
                m.d.comb += [self.line.valid.eq(1), self.line.payload.eq(ESCAPE)]
                with m.If(self.line.ready):
                    m.next = "send"
            with m.State("send"):
                m.d.comb += self.line.valid.eq(1)
                with m.If(self.line.ready):
                    m.d.sync += [closing.eq(last), crc_sent.eq(crc_sent + closing)]
                    with m.If(crc_sent == CRC_BYTES - 1):
                        m.next = "flag"
                    with m.Elif(last):
                        m.next = "shift"
                    with m.Else():
                        m.next = "take"
            with m.State("flag"):
                m.d.comb += [self.line.valid.eq(1), self.line.payload.eq(FLAG)]
                m.d.sync += [closing.eq(0), restart.eq(1)]
                with m.If(self.line.ready):
                    m.next = "take"
        return m
