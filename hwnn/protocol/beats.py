"""The layout of the core's two AXI4-Stream ports."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from hwnn.arithmetic import ceil_div
from hwnn.errors import InputError
from hwnn.network.base import Answers, Network
from hwnn.network.heads import Fields
from hwnn.protocol.bits import from_bits, to_bits, to_bytes, to_integers
from hwnn.protocol.words import WordMap

MAX_BUS_BITS = 32_768  # Amaranth converts ports of up to 65,534 bits
MAX_FIELD_BITS = 64
CHUNK_BITS = 1 << 25  # bounds the memory of packing, which holds one byte a bit


def whole_bytes(bits: int) -> int:
    return ceil_div(bits, 8) * 8


class Port(NamedTuple):
    """One port of a core."""

    is_input: bool
    bits: int


@dataclass(frozen=True)
class Interface:
    """The ports of a core, and where each feature and each answer lies on them."""

    feature_bits: tuple[int, ...]
    signed: tuple[bool, ...]  # for each feature, whether its word is in two's complement
    bus_bits: int
    outputs: Fields
    scores: Fields
    scores_on_port: bool
    words: WordMap | None = None  # of a reloadable core
    field_bits: int | None = None  # that each feature takes on the bus; else just its own
    packets: bool = False  # tlast ends a batch of samples
    extends_sign: bool = True  # into the padding of signed outputs; report format 1 did not
    steps: int = 1  # of a sample that is scanned; each starts on a new beat
    hop: int | None = None  # the steps between answers to an endless stream, which has no tlast

    @classmethod
    def of(
        cls,
        network: Network,
        bus_width: int | None = None,
        scores: bool = True,
        field_bits: int | None = None,
        packets: bool = False,
        hop: int | None = None,
    ) -> "Interface":
        """By default a sample is one beat, or a beat a step."""
        widths, signed = (tuple(a.tolist()) for a in (network.coder.widths, network.coder.signed))
        if field_bits is not None and not max(widths) <= field_bits <= MAX_FIELD_BITS:
            raise InputError(
                f"--field-bits must be from {max(widths)}, the bits of the widest feature, to "
                f"{MAX_FIELD_BITS}, not {field_bits}."
            )
        if bus_width is None:
            sample_bits = field_bits * len(widths) if field_bits else sum(widths)
            bus_width = min(whole_bytes(sample_bits // network.steps), MAX_BUS_BITS)
        if bus_width % 8 or not 8 <= bus_width <= MAX_BUS_BITS:
            raise InputError(
                f"The bus width must be a multiple of 8 from 8 to {MAX_BUS_BITS}, not {bus_width}."
            )
        answers = network.output_fields, network.score_fields, scores
        whole = cls(widths, signed, bus_width, *answers, None, field_bits, packets)
        return replace(whole, steps=network.steps, hop=hop)

    @cached_property
    def step(self) -> "Interface":
        """The same ports with each step as a sample, so that a window is a batch of them."""
        if self.steps == 1:
            return self
        first = slice(len(self.feature_bits) // self.steps)
        bits, signed = self.feature_bits[first], self.signed[first]
        return replace(self, feature_bits=bits, signed=signed, steps=1, packets=True)

    @cached_property
    def lowest_places(self) -> list[int]:
        """Where each feature starts in a sample, and then where the sample ends."""
        if self.steps > 1:
            stride, within = self.step.beats * self.bus_bits, self.step.lowest_places[:-1]
            starts = [step * stride + place for step in range(self.steps) for place in within]
            return [*starts, self.steps * stride]
        return [0, *accumulate(self.field_bits or width for width in self.feature_bits)]

    @cached_property
    def places(self) -> list[int]:
        """The place in a sample of each bit of each feature."""
        starts = zip(self.lowest_places, self.feature_bits, strict=False)
        return [start + bit for start, width in starts for bit in range(width)]

    @property
    def sample_bits(self) -> int:
        return self.lowest_places[-1]

    @property
    def beats(self) -> int:
        return ceil_div(self.sample_bits, self.bus_bits)

    @property
    def sample_bytes(self) -> int:
        """Of all a sample's beats."""
        return self.beats * self.bus_bits // 8

    @property
    def answer_bytes(self) -> int:
        return ceil_div(self.outputs.bits, 8)

    @property
    def output_bits(self) -> int:
        """The width of a DMA engine's stream is a power of two."""
        return 8 << (self.answer_bytes - 1).bit_length() if self.packets else 8 * self.answer_bytes

    @property
    def user_bits(self) -> int:
        return 1 + (self.scores.bits if self.scores_on_port else 0)

    @property
    def ports(self) -> dict[str, Port]:
        """All but the clock and the reset."""
        ports = {
            "s_axis_tdata": Port(True, self.bus_bits),
            "s_axis_tvalid": Port(True, 1),
            "s_axis_tready": Port(False, 1),
            "s_axis_tlast": Port(True, 1),
            "m_axis_tdata": Port(False, self.output_bits),
            "m_axis_tvalid": Port(False, 1),
            "m_axis_tready": Port(True, 1),
            "m_axis_tlast": Port(False, 1),
            "m_axis_tuser": Port(False, self.user_bits),
        }
        if self.packets:
            ports["m_axis_tkeep"] = Port(False, self.output_bits // 8)
        if words := self.words:
            ports["mem_valid"], ports["mem_ready"] = Port(True, 1), Port(False, 1)
            ports["mem_address"] = Port(True, words.address_bits)
            ports["mem_wdata"] = Port(True, words.word_bits)
        if words and words.learns:
            ports["mem_read"], ports["mem_rvalid"] = Port(True, 1), Port(False, 1)
            ports["mem_rdata"] = Port(False, words.word_bits)
            ports["s_axis_tuser"] = Port(True, 1 + words.label_bits)
        return ports

    @property
    def hops_a_window(self) -> int:
        return ceil_div(self.steps, self.hop) if self.hop else 1

    def in_whole_hops(self, codes: np.ndarray) -> np.ndarray:
        """Codes [rows, steps, channels], filled up in front so that each row ends on an answer."""
        filler = -self.steps % (self.hop or 1)
        steps = codes.reshape(len(codes), self.steps, len(self.step.feature_bits))
        return np.pad(steps, ((0, 0), (filler, 0), (0, 0)), "wrap")

    def stream_of(self, codes: np.ndarray) -> np.ndarray:
        """Codes [steps, channels] of one stream, in which each row is an answered window."""
        stream = self.in_whole_hops(codes)
        return stream.reshape(-1, stream.shape[2])[stream.shape[1] - self.steps :]

    def stream_windows(self, stream: np.ndarray) -> np.ndarray:
        """A view [answers, features] of the answered windows in codes [steps, channels]."""
        windows = np.lib.stride_tricks.sliding_window_view(stream.ravel(), len(self.feature_bits))
        return windows[:: stream.shape[1] * (self.hop or self.steps)]

    def pack(self, codes: np.ndarray) -> np.ndarray:
        """Samples as little-endian bytes [rows, beats, bytes a beat]."""
        packed = np.zeros((len(codes), self.sample_bytes), np.uint8)
        widths, step = np.array(self.feature_bits), max(1, CHUNK_BITS // self.sample_bits)
        signs = (np.array(self.signed) << widths - 1).astype(codes.dtype)
        for start in range(0, len(codes), step):
            bits = to_bits(codes[start : start + step] ^ signs, widths)
            if len(self.places) < self.sample_bits:
                fields = np.zeros((len(bits), self.sample_bits), np.uint8)
                fields[:, self.places] = bits
                bits = fields
            chunk = to_bytes(bits)
            packed[start : start + step, : chunk.shape[1]] = chunk
        return packed.reshape(len(codes), self.beats, self.bus_bits // 8)


def unpack(words: np.ndarray, fields: Fields) -> np.ndarray:
    """Outputs or scores [rows, fields] from little-endian bytes [rows, bytes]."""
    bits = np.unpackbits(words, axis=1, count=fields.bits, bitorder="little")
    return from_bits(bits, fields.width, signed=fields.signed)


def answer_words(answers: Answers, interface: Interface) -> tuple[list[int], list[int]]:
    """Each row's `m_axis_tdata`, and its scores side by side."""

    def words(values: np.ndarray, fields: Fields, padding: int = 0) -> list[int]:
        bits = to_bits(values.astype(np.int64), fields.width)
        return to_integers(np.pad(bits, ((0, 0), (0, padding)), "edge") if padding else bits)

    outputs = interface.outputs
    extended = outputs.signed and interface.extends_sign
    extension = interface.output_bits - outputs.bits if extended else 0
    return words(answers.outputs, outputs, extension), words(answers.scores, interface.scores)
