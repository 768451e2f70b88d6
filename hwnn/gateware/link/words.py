"""The link's states that reload, teach and read a core, and the id that says what it holds."""

from typing import Any

from amaranth import Cat, Module, Signal, Value

from hwnn.gateware.trees import select_byte
from hwnn.protocol.frames import ADDRESS_BYTES, CHANGES, MODEL_ID_BYTES, Kind


class Loader:
    """Holds the model id in a register, and lets a change through only if it names that id.

    The change then gives the board its next id. So a repeat, or one out of turn, does nothing.
    """

    def __init__(self, link: Any, requests: Any, outbox: Any, kind: Value, index: Signal) -> None:
        self.link, self.words = link, link.interface.words
        self.requests, self.outbox, self.kind, self.index = requests, outbox, kind, index
        self.model_id = Signal(
            8 * MODEL_ID_BYTES, init=int.from_bytes(link.identity.model_id, "little")
        )
        self._in_turn = Signal(name="in_turn")

    def _after(self, m: Module, moves: Value, count: int) -> Any:
        """Count a byte on `moves`, and enter a block that applies to the last of `count`."""
        ends = moves & (self.index == count - 1)
        with m.If(ends):
            m.d.sync += self.index.eq(0)
        with m.Elif(moves):
            m.d.sync += self.index.eq(self.index + 1)
        return m.If(ends)

    def _take(self, m: Module, count: int, into: Signal | None = None) -> Any:
        m.d.comb += self.requests.ready.eq(1)
        if into is not None:
            with m.If(self.requests.valid):
                m.d.sync += into.eq(Cat(into[8:], self.requests.payload))
        return self._after(m, self.requests.valid, count)

    def _give(self, m: Module, value: Value, count: int) -> Any:
        reply = self.outbox.reply
        m.d.comb += [reply.valid.eq(1), reply.payload.eq(select_byte(value, self.index))]
        return self._after(m, reply.ready, count)

    def first_states(self, m: Module) -> None:
        """A reply's CRC starts from the id of the moment. A change's reply carries it instead."""
        with m.State("start"), m.If(self.requests.valid):
            with m.If(self.requests.payload.matches(*map(int, CHANGES))):
                m.next = "header"
            with m.Else():
                m.next = "sign"
        with m.State("sign"):
            m.d.comb += self.outbox.silent.eq(1)
            with self._give(m, self.model_id, MODEL_ID_BYTES):
                m.next = "header"

    def dispatch(self, m: Module) -> None:
        """Further branches of the choice at the end of a header."""
        with m.Elif(self.kind.matches(*map(int, CHANGES))):
            m.d.sync += self._in_turn.eq(1)
            m.next = "compare"
        if self.words.learns:
            with m.Elif(self.kind == Kind.READ):
                m.next = "address"

    def states(self, m: Module) -> None:
        link, words, requests, in_turn = self.link, self.words, self.requests, self._in_turn
        address = Signal(8 * ADDRESS_BYTES, reset_less=True)  # or a label
        word = Signal(8 * words.word_bytes, reset_less=True)
        place = address[: words.page_words.bit_length() - 1]
        m.d.comb += [link.mem_address.eq(address), link.mem_wdata.eq(word)]

        with m.State("compare"):
            with m.If(
                requests.valid & (requests.payload != select_byte(self.model_id, self.index))
            ):
                m.d.sync += in_turn.eq(0)
            with self._take(m, MODEL_ID_BYTES):
                m.next = "rename"
        with m.State("rename"):
            with m.If(requests.valid & in_turn):
                m.d.sync += self.model_id.eq(Cat(self.model_id[8:], requests.payload))
            with self._take(m, MODEL_ID_BYTES):
                m.next = "address"
        with m.State("address"), self._take(m, ADDRESS_BYTES, address):
            m.next = "gather"
            if words.learns:
                with m.If(self.kind == Kind.LEARN):
                    m.next = "feed"
                with m.Elif(self.kind == Kind.READ):
                    m.next = "ask"
        with m.State("gather"), self._take(m, words.word_bytes, word):
            m.next = "store"
        with m.State("store"):
            m.d.comb += link.mem_valid.eq(in_turn)
            with m.If(link.mem_ready):
                m.d.sync += place.eq(place + 1)
                m.next = "gather"
                with m.If(place.all()):
                    m.next = "receipt"
        with m.State("receipt"):
            m.d.comb += self.outbox.last.eq(self.index == MODEL_ID_BYTES - 1)
            with self._give(m, self.model_id, MODEL_ID_BYTES):
                m.next = "start"
        if not words.learns:
            return

        m.d.comb += link.mem_read.eq(self.kind == Kind.READ)
        m.d.sync += link.s_axis_tuser.eq(Cat(in_turn & (self.kind == Kind.LEARN), address))
        with m.State("discard"), m.If(link.m_axis_tvalid):
            m.d.sync += link.m_axis_tready.eq(1)
            m.next = "receipt"
        with m.State("ask"):
            m.d.comb += link.mem_valid.eq(1)
            with m.If(link.mem_ready):
                m.next = "await"
        with m.State("await"), m.If(link.mem_rvalid):
            m.next = "tell"
        with m.State("tell"):
            m.d.comb += self.outbox.last.eq(place.all() & (self.index == words.word_bytes - 1))
            with self._give(m, link.mem_rdata, words.word_bytes):
                m.d.sync += place.eq(place + 1)
                m.next = "ask"
                with m.If(place.all()):
                    m.next = "start"
