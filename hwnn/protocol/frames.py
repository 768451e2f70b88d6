"""The serial link's frames, for the host and the gateware alike. docs/link.md describes them."""

import hashlib
import re
import struct
import zlib
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

from hwnn.protocol.beats import Interface, whole_bytes

VERSION = 1

DEFAULT_BAUD = 1_000_000
BITS_PER_BYTE = 10  # with the start and stop bits

# Byte stuffing as in RFC 1662: FLAG ends a frame and appears nowhere else.
FLAG, ESCAPE, ESCAPE_MASK = 0x7E, 0x7D, 0x20
_ESCAPED = re.compile(b"\\x%x(.)" % ESCAPE, re.DOTALL)

SEQUENCE_BYTES = 3
HEADER_BYTES = 1 + SEQUENCE_BYTES
CRC_BYTES = 4
MODEL_ID_BYTES = 8
ADDRESS_BYTES = 4
HOP_BYTES = 4


class Kind(IntEnum):
    """A reply repeats its request's kind. Each kind has one length in each direction.

    A new kind needs its `payload_sizes` and a state in gateware/link/endpoint.py. A request whose
    reply was lost is served again, so one that changes the board must be safe to repeat.
    """

    IDENTIFY = 0
    PREDICT = 1
    SCORE = 2
    WRITE = 3
    LEARN = 4
    READ = 5


CHANGES = (Kind.WRITE, Kind.LEARN)  # each names the board's model id, and then its next one


class Frame(NamedTuple):
    """A request or a reply, without its CRC and its escapes."""

    kind: int
    sequence: int
    payload: bytes = b""


class Sizes(NamedTuple):
    """Bytes of payload."""

    request: int
    reply: int


class Circuit(NamedTuple):
    """What a reloadable board adds to its identity. Its answers may be wider than a model's."""

    circuit_id: bytes
    output_width: int
    score_width: int


_CIRCUIT = struct.Struct(f"<{MODEL_ID_BYTES}sBB")


def circuit_of(interface: Interface) -> Circuit | None:
    if (words := interface.words) is None:
        return None
    return Circuit(model_id(words.circuit), interface.outputs.width, interface.scores.width)


@dataclass(frozen=True)
class Identity:
    """What a board says of itself. Every version of the protocol keeps these fields first."""

    model_id: bytes
    buffer_bytes: int  # a power of two; it holds one byte less
    has_scores: bool
    version: int = VERSION
    circuit: Circuit | None = None
    field_bits: int | None = None  # it shares a byte with `has_scores`
    hop: int | None = None  # the steps in each request, of a board that follows a stream

    LAYOUT = struct.Struct(f"<B{MODEL_ID_BYTES}sBB")

    def to_bytes(self) -> bytes:
        buffer_bits = self.buffer_bytes.bit_length() - 1
        layout = self.has_scores | (self.field_bits or 0) << 1
        fixed = self.LAYOUT.pack(self.version, self.model_id, buffer_bits, layout)
        circuit = _CIRCUIT.pack(*self.circuit) if self.circuit else b""
        return fixed + circuit + (self.hop.to_bytes(HOP_BYTES, "little") if self.hop else b"")

    @classmethod
    def from_bytes(cls, payload: bytes) -> "Identity":
        version, model, buffer_bits, layout = cls.LAYOUT.unpack_from(payload)
        rest = payload[cls.LAYOUT.size :]
        circuit = None
        if len(rest) >= _CIRCUIT.size:
            circuit, rest = Circuit(*_CIRCUIT.unpack_from(rest)), rest[_CIRCUIT.size :]
        hop = int.from_bytes(rest, "little") if len(rest) == HOP_BYTES else None
        has_scores, field_bits = bool(layout & 1), layout >> 1 or None
        return cls(model, 1 << buffer_bits, has_scores, version, circuit, field_bits, hop)

    @property
    def seed(self) -> int:
        """Where each reply's CRC starts, so that only this model's board can sign an answer."""
        return zlib.crc32(self.model_id, self.circuit_seed)

    @property
    def circuit_seed(self) -> int:
        """The seed of the reply to a change, during which the model id moves."""
        return zlib.crc32(self.circuit.circuit_id if self.circuit else b"")


def model_id(fingerprint: str) -> bytes:
    return hashlib.sha256(fingerprint.encode()).digest()[:MODEL_ID_BYTES]


def payload_sizes(interface: Interface) -> dict[Kind, Sizes]:
    """A sample, or a step, travels without its last beat's padding: the bus plays no part."""
    step, outputs = whole_bytes(interface.step.sample_bits) // 8, interface.answer_bytes
    sample = step * (interface.hop or interface.steps)
    sizes = {
        Kind.IDENTIFY: Sizes(0, Identity.LAYOUT.size + (HOP_BYTES if interface.hop else 0)),
        Kind.PREDICT: Sizes(sample, outputs),
        Kind.SCORE: Sizes(sample, outputs + whole_bytes(interface.user_bits) // 8),
    }
    if words := interface.words:
        page, change = words.page_words * words.word_bytes, 2 * MODEL_ID_BYTES + ADDRESS_BYTES
        sizes[Kind.IDENTIFY] = Sizes(0, sizes[Kind.IDENTIFY].reply + _CIRCUIT.size)
        sizes[Kind.WRITE] = Sizes(change + page, MODEL_ID_BYTES)
        if words.learns:
            sizes[Kind.LEARN] = Sizes(change + sample, MODEL_ID_BYTES)
            sizes[Kind.READ] = Sizes(ADDRESS_BYTES, page)
    return sizes


def line_bytes(payload_bytes: int) -> int:
    """A frame's length on the line when none of its bytes needs an escape."""
    return HEADER_BYTES + payload_bytes + CRC_BYTES + 1


def encode(frame: Frame, seed: int = 0) -> bytes:
    """The bytes to send. Requests have seed 0; replies have their board's."""
    data = bytes([frame.kind]) + frame.sequence.to_bytes(SEQUENCE_BYTES, "little") + frame.payload
    data += zlib.crc32(data, seed).to_bytes(CRC_BYTES, "little")
    for special in (ESCAPE, FLAG):
        data = data.replace(bytes([special]), bytes([ESCAPE, special ^ ESCAPE_MASK]))
    return data + bytes([FLAG])


def decode(stuffed: bytes, seed: int = 0) -> Frame | None:
    """The frame between two flags, or None if it is damaged or signed with another seed."""
    data = _unstuff(stuffed)
    body, crc = data[:-CRC_BYTES], int.from_bytes(data[-CRC_BYTES:], "little")
    if len(body) < HEADER_BYTES or zlib.crc32(body, seed) != crc:
        return None
    return Frame(body[0], int.from_bytes(body[1:HEADER_BYTES], "little"), body[HEADER_BYTES:])


def decode_identity(stuffed: bytes) -> tuple[int, Identity] | None:
    """The sequence number and contents of an IDENTIFY reply, which carries its own seed."""
    payload = _unstuff(stuffed)[HEADER_BYTES:-CRC_BYTES]
    if len(payload) < Identity.LAYOUT.size:
        return None
    identity = Identity.from_bytes(payload)
    frame = decode(stuffed, identity.seed)
    return (frame.sequence, identity) if frame and frame.kind == Kind.IDENTIFY else None


def _unstuff(data: bytes) -> bytes:
    return _ESCAPED.sub(lambda match: bytes([match[1][0] ^ ESCAPE_MASK]), data)
