"""The host's end of the serial link: pipelined requests, each answered exactly once."""

import secrets
import time
from collections import deque
from collections.abc import Callable, Container, Sequence
from dataclasses import replace
from typing import Protocol

from hwnn.errors import CheckFailed
from hwnn.protocol import frames
from hwnn.protocol.frames import Frame, Identity, Kind

CONNECT_SECONDS = 5.0
FIRST_PROBE_SECONDS = 0.05  # above a USB serial adapter's 16 ms latency timer
LAST_PROBE_SECONDS = 1.0
PROBE_ROOM_BYTES = 32
MAX_FRAME_BYTES = 1 << 20

_SEQUENCES = 1 << 8 * frames.SEQUENCE_BYTES
_PROBE = -1  # in place of a row's number


class Port(Protocol):
    """The part of pyserial's Serial that a session uses. `read` must time out soon."""

    @property
    def in_waiting(self) -> int: ...

    def read(self, size: int, /) -> bytes: ...

    def write(self, data: bytes, /) -> int | None: ...


class Session:
    """A conversation with the board that holds the model `fingerprint`, or any if that is None.

    The board replies in order, so a reply proves that every earlier request still unanswered is
    lost, and only such a request is sent again. In a silence, an IDENTIFY request draws a reply.
    """

    def __init__(
        self,
        port: Port,
        name: str,
        fingerprint: str | None,
        *,
        timeout: float,
        probe_after: float = FIRST_PROBE_SECONDS,
        clock: Callable[[], float] = time.monotonic,
        reopen: Callable[[], None] | None = None,
        sequence: int | None = None,
    ) -> None:
        self._port, self._name, self._clock = port, name, clock
        self._timeout, self._probe_after = timeout, probe_after
        # A random start keeps replies meant for an earlier program from matching.
        self._sequence = secrets.randbelow(_SEQUENCES) if sequence is None else sequence
        self._partial = b""
        self.resent = 0
        self.identity = self._connect(min(timeout, CONNECT_SECONDS), reopen)
        if fingerprint is not None:
            self.require(frames.model_id(fingerprint))

    def identify(self) -> Identity:
        """Ask again what the board holds. From now on, only that model's replies count."""
        identity = self._connect(self._timeout)
        self._require_circuit(identity)
        self.identity = identity
        return identity

    def expect(self, model_id: bytes) -> None:
        self.identity = replace(self.identity, model_id=model_id)

    def require(self, model_id: bytes, identity: Identity | None = None) -> None:
        identity = identity or self.identity
        if identity.model_id == model_id:
            return
        way_out = "Build this model and load it with `hwnn program`."
        if identity.circuit:
            way_out = (
                "It was restarted, reloaded or taught, or one of those was cut short. "
                "`hwnn load` puts this model on it; `hwnn read` first saves what it has learned."
            )
        raise CheckFailed(
            f"The board on {self._name} holds another model ({identity.model_id.hex()}, not "
            f"{model_id.hex()}). {way_out}"
        )

    def exchange(self, kind: Kind, payloads: Sequence[bytes], reply_bytes: int) -> list[bytes]:
        """The reply to each payload. All payloads have one length."""
        if not payloads:
            return []
        room = self.identity.buffer_bytes - PROBE_ROOM_BYTES
        window = max(1, room // (frames.HEADER_BYTES + len(payloads[0])))
        replies: dict[int, bytes] = {}
        unsent = deque(range(len(payloads)))
        sequences: dict[int, int] = {}  # a row keeps its number when it is sent again
        sent: dict[int, int] = {}  # the rows on their way, by sequence number, oldest first
        answered_at = heard_at = probed_at = self._clock()
        patience = self._probe_after

        while len(replies) < len(payloads):
            burst = []
            while unsent and len(sent) < window:
                row = unsent.popleft()
                if row not in sequences:
                    sequences[row] = self._next_sequence()
                sent[sequences[row]] = row
                burst.append(frames.encode(Frame(kind, sequences[row], payloads[row])))
            if burst:
                self._port.write(b"".join(burst))

            for stuffed in self._receive():
                reply = self._accept(stuffed, kind, sent)
                if reply is None or reply.sequence not in sent:
                    continue
                row = sent[reply.sequence]
                if row != _PROBE:
                    if (reply.kind, len(reply.payload)) != (kind, reply_bytes):
                        continue
                    replies[row], answered_at = reply.payload, self._clock()
                    del sequences[row]
                lost = _retire(sent, reply.sequence)
                unsent.extendleft(reversed(lost))
                self.resent += len(lost)
                if lost:
                    patience = self._probe_after
                elif row != _PROBE:  # a slow board is given its time
                    patience = self._probe_after + 2 * (self._clock() - heard_at)
                    patience = min(patience, self._timeout / 4)
                heard_at = probed_at = self._clock()

            if self._clock() - answered_at > self._timeout:
                raise CheckFailed(
                    f"The board on {self._name} gave no answer for {self._timeout:g} s, after "
                    f"{len(replies):,} of {len(payloads):,} rows. Check its cable and power."
                )
            if self._clock() - probed_at > patience:
                sent[self._probe()] = _PROBE
                probed_at, patience = self._clock(), _longer(patience)
        return [replies[row] for row in range(len(payloads))]

    def _connect(self, limit: float, reopen: Callable[[], None] | None = None) -> Identity:
        """`reopen` is called once, if the board has not answered in a quarter of the time."""
        start = asked_at = self._clock()
        asked, patience, heard = {self._probe()}, self._probe_after, False
        while self._clock() - start <= limit:
            for stuffed in self._receive():
                heard = True
                if (reply := frames.decode_identity(stuffed)) and reply[0] in asked:
                    return self._check(reply[1])
            if reopen and self._clock() - start > limit / 4:
                reopen()
                reopen, patience, asked_at = None, self._probe_after, start
            if self._clock() - asked_at > patience:
                asked.add(self._probe())
                asked_at, patience = self._clock(), _longer(patience)
        raise CheckFailed(
            f"No hwnn board answered on {self._name} in {limit:g} s"
            + (", though something sent bytes. " if heard or self._partial else ". ")
            + "Check the port and the baud rate, and load the bitstream with `hwnn program`."
        )

    def _check(self, identity: Identity) -> Identity:
        if identity.version != frames.VERSION:
            raise CheckFailed(
                f"The board on {self._name} speaks version {identity.version} of the link, and "
                f"this hwnn version {frames.VERSION}. Build and program it again."
            )
        return identity

    def _require_circuit(self, identity: Identity) -> None:
        if identity.circuit != self.identity.circuit:
            raise CheckFailed(f"The board on {self._name} was given another bitstream meanwhile.")

    def _accept(self, stuffed: bytes, kind: Kind, sent: Container[int]) -> Frame | None:
        """While the board is being changed its id moves, so those replies are not signed by it."""
        changing = kind in frames.CHANGES
        seed = self.identity.circuit_seed if changing else self.identity.seed
        reply = frames.decode(stuffed, seed)
        if (reply is None or reply.kind == Kind.IDENTIFY) and (
            probe := frames.decode_identity(stuffed)
        ):
            if probe[0] not in sent:  # from before, when the board may have held another
                return None
            if not changing:  # the board may have been programmed anew meanwhile
                self.require(self.identity.model_id, self._check(probe[1]))
            self._require_circuit(probe[1])
            return Frame(Kind.IDENTIFY, probe[0])
        return reply

    def _probe(self) -> int:
        """The leading flag ends whatever noise or half a frame the board has collected."""
        sequence = self._next_sequence()
        self._port.write(bytes([frames.FLAG]) + frames.encode(Frame(Kind.IDENTIFY, sequence)))
        return sequence

    def _next_sequence(self) -> int:
        self._sequence = (self._sequence + 1) % _SEQUENCES
        return self._sequence

    def _receive(self) -> list[bytes]:
        data = self._partial + self._port.read(max(1, self._port.in_waiting))
        *whole, partial = data.split(bytes([frames.FLAG]))
        self._partial = partial[-MAX_FRAME_BYTES:]
        return whole


def _retire(sent: dict[int, int], sequence: int) -> list[int]:
    """Remove `sequence` and all before it; return the rows that those others carried."""
    lost = []
    while (oldest := next(iter(sent))) != sequence:
        lost.append(sent.pop(oldest))
    del sent[sequence]
    return [row for row in lost if row != _PROBE]


def _longer(patience: float) -> float:
    return max(patience, min(2 * patience, LAST_PROBE_SECONDS))
