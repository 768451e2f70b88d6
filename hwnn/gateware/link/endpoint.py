"""The board's end of the serial link: UART pins on one side, the core's ports on the other."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from hwnn.gateware.core import core_members
from hwnn.gateware.link.framing import Inbox, Outbox
from hwnn.gateware.link.uart import UartReceiver, UartTransmitter
from hwnn.gateware.link.words import Loader
from hwnn.gateware.trees import select_byte
from hwnn.netlist.shell import DEEPEST_SHIFT
from hwnn.protocol.beats import Interface, whole_bytes
from hwnn.protocol.frames import HEADER_BYTES, Identity, Kind, payload_sizes


def core_ports(interface: Interface) -> dict[str, Any]:
    """The core's ports, as seen by whatever drives them."""
    return {name: member.flip() for name, member in core_members(interface).items()}


class Link(wiring.Component):
    """Serves one request at a time, while the inbox collects the next ones.

    A request's header goes straight back out as the head of its reply. Its payload then goes to
    the core, and the answer is read off the core's port while back-pressure holds it there.
    """

    def __init__(self, interface: Interface, identity: Identity, clocks_per_bit: int) -> None:
        self.interface, self.identity, self.clocks_per_bit = interface, identity, clocks_per_bit
        self.sizes = payload_sizes(interface)
        super().__init__({"rx": In(1, init=1), "tx": Out(1, init=1), **core_ports(interface)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        lengths = {int(kind): size.request for kind, size in self.sizes.items()}
        m.submodules.receiver = receiver = UartReceiver(self.clocks_per_bit)
        m.submodules.inbox = inbox = Inbox(lengths, self.identity.buffer_bytes)
        m.submodules.feeder = feeder = Feeder(self.interface)
        words = self.interface.words
        seed = self.identity.circuit_seed if words else self.identity.seed
        m.submodules.outbox = outbox = Outbox(seed, silent_bytes=bool(words))
        m.submodules.transmitter = transmitter = UartTransmitter(self.clocks_per_bit)
        wiring.connect(m, receiver.bytes, inbox.line)
        wiring.connect(m, outbox.line, transmitter.bytes)
        requests, reply = inbox.requests, outbox.reply
        m.d.comb += [
            receiver.rx.eq(self.rx),
            self.tx.eq(transmitter.tx),
            feeder.bytes.payload.eq(requests.payload),
            self.s_axis_tdata.eq(feeder.beats.payload),
            self.s_axis_tvalid.eq(feeder.beats.valid),
            self.s_axis_tlast.eq(feeder.last),
            feeder.beats.ready.eq(self.s_axis_tready),
        ]

        kind = Signal(range(max(Kind if words else self.sizes) + 1), reset_less=True)
        longest = max(self.sizes[Kind.IDENTIFY].reply, self.sizes[Kind.SCORE].reply)
        index = Signal(range(max(longest, words.word_bytes if words else 0)))
        identity = Cat(Const(byte, 8) for byte in self.identity.to_bytes())
        loader, start = None, "header"
        if words:
            loader, start = Loader(self, requests, outbox, kind, index), "start"
            identity = Cat(identity[:8], loader.model_id, identity[8 + len(loader.model_id) :])
        answer = Cat(self.m_axis_tdata[: 8 * self.interface.answer_bytes], self.m_axis_tuser)
        with m.If(reply.valid & reply.ready):
            m.d.sync += index.eq(index + 1)
        m.d.comb += reply.payload.eq(requests.payload)
        m.d.sync += self.m_axis_tready.eq(0)

        # A reset, or a word that is written, begins a stream anew.
        fresh = Signal(init=1)
        if loader and self.interface.hop:
            with m.If(self.mem_valid & self.mem_ready):
                m.d.sync += fresh.eq(1)

        with m.FSM():
            if loader:
                loader.first_states(m)
            if self.interface.hop:  # a reloadable core's window is filled only once it is needed
                self._fill_window(m, "feed" if loader else start)
            with m.State("header"):
                m.d.comb += [reply.valid.eq(requests.valid), requests.ready.eq(reply.ready)]
                with m.If(index == 0):
                    m.d.sync += kind.eq(requests.payload)
                with m.If(reply.valid & reply.ready & (index == HEADER_BYTES - 1)):
                    m.d.sync += index.eq(0)
                    with m.If(kind == Kind.IDENTIFY):
                        m.next = "identify"
                    if loader:
                        loader.dispatch(m)
                        if self.interface.hop:
                            with m.Elif(fresh):
                                m.next = "fill"
                    with m.Else():
                        m.next = "feed"
            with m.State("identify"):
                m.d.comb += [
                    reply.valid.eq(1),
                    reply.payload.eq(select_byte(identity, index)),
                    outbox.last.eq(index == self.sizes[Kind.IDENTIFY].reply - 1),
                ]
                with m.If(reply.ready & outbox.last):
                    m.d.sync += index.eq(0)
                    m.next = start
            with m.State("feed"):
                m.d.comb += [
                    feeder.bytes.valid.eq(requests.valid),
                    requests.ready.eq(feeder.bytes.ready),
                ]
                with m.If(feeder.done):
                    m.next = "answer"
                    if Kind.LEARN in self.sizes:
                        with m.If(kind == Kind.LEARN):
                            m.next = "discard"
            with m.State("answer"):
                short, long = (self.sizes[k].reply - 1 for k in (Kind.PREDICT, Kind.SCORE))
                # Registered, so that the core's logic and the link's never share a path.
                answered = Signal()
                m.d.sync += answered.eq(self.m_axis_tvalid)
                m.d.comb += [
                    reply.valid.eq(answered),
                    reply.payload.eq(select_byte(answer, index)),
                    outbox.last.eq(index == Mux(kind == Kind.SCORE, long, short)),
                ]
                with m.If(answered & reply.ready & outbox.last):
                    m.d.sync += [index.eq(0), answered.eq(0), self.m_axis_tready.eq(1)]
                    if self.interface.hop:
                        # A new stream's window holds zeros. The host takes this first reply for
                        # lost, and so sends the whole window again.
                        m.d.comb += outbox.spoils.eq(fresh)
                        m.d.sync += fresh.eq(0)
                    m.next = start
            if loader:
                loader.states(m)
        return m

    def _fill_window(self, m: Module, then: str) -> None:
        """Give the core a first window of zeros, so that from then on each hop has an answer."""
        left = Signal(range(self.interface.beats), init=self.interface.beats - 1)
        with m.State("fill"):
            m.d.comb += self.s_axis_tvalid.eq(1)
            with m.If(self.s_axis_tready):
                m.d.sync += left.eq(left - 1)
                with m.If(left == 0):
                    m.next = "filled"
                    if self.interface.words:  # it may be filled again
                        m.d.sync += left.eq(left.init)
        with m.State("filled"):
            with m.If(self.m_axis_tvalid):
                m.d.sync += self.m_axis_tready.eq(1)
                m.next = then


class Feeder(wiring.Component):
    """Turns one sample's bytes into beats, and fills each step's last beat up with zeros.

    It takes no byte while `done`, which lasts for the one clock after a sample's last beat.
    """

    def __init__(self, interface: Interface) -> None:
        self.interface = interface
        super().__init__(
            {
                "bytes": In(stream.Signature(8)),
                "beats": Out(stream.Signature(interface.bus_bits)),
                "last": Out(1),
                "done": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        step, lanes = self.interface.step, self.interface.bus_bits // 8
        beats = step.beats * (self.interface.hop or self.interface.steps)
        used = whole_bytes(step.sample_bits) // 8 % lanes  # of a step's last beat, unless all
        ends_step: Value = self.last if beats == step.beats else Const(1, 1)
        if used and 1 < step.beats < beats:
            within = Signal(range(step.beats))
            ends_step = within == step.beats - 1
            with m.If(self.beats.valid & self.beats.ready):
                m.d.sync += within.eq(Mux(ends_step, 0, within + 1))
        lane, beat = Signal(range(max(2, lanes))), Signal(range(max(2, beats)))
        word = Signal(self.interface.bus_bits, reset_less=True)
        shift = Signal()  # registered, because it enables every flip-flop of a wide word
        padding = Signal()
        m.d.comb += [self.beats.payload.eq(word), self.bytes.ready.eq(shift & ~padding)]
        m.d.sync += [
            self.done.eq(0),
            self.last.eq(beat == beats - 1),
            shift.eq((self.bytes.valid | padding) & ~shift & ~self.beats.valid & ~self.done),
        ]
        with m.If(shift):
            byte = Mux(padding, 0, self.bytes.payload)
            for number, start in enumerate(range(0, lanes, DEEPEST_SHIFT)):
                part = word[8 * start : 8 * (start + DEEPEST_SHIFT)]
                with m.If(
                    lane[(DEEPEST_SHIFT - 1).bit_length() :] == number
                    if lanes > DEEPEST_SHIFT
                    else 1
                ):
                    m.d.sync += part.eq(Cat(part[8:], byte))
            with m.If(lane == lanes - 1):
                m.d.sync += [lane.eq(0), padding.eq(0), self.beats.valid.eq(1)]
            if lanes > 1:
                with m.Else():
                    m.d.sync += lane.eq(lane + 1)
                    if used:
                        with m.If(ends_step & (lane == used - 1)):
                            m.d.sync += padding.eq(1)
        with m.If(self.beats.valid & self.beats.ready):
            m.d.sync += [self.beats.valid.eq(0), self.done.eq(self.last)]
            if beats > 1:
                m.d.sync += beat.eq(Mux(self.last, 0, beat + 1))
        return m
