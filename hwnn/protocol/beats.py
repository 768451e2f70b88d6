"""The layout of the core's two AXI4-Stream ports."""

from dataclasses import dataclass

import numpy as np

from hwnn.arithmetic import ceil_div
from hwnn.errors import InputError
from hwnn.network.base import Fields, Network
from hwnn.protocol.bits import from_bits, to_bits, to_bytes
from hwnn.protocol.words import WordMap

MAX_BUS_BITS = 32_768  # Amaranth converts ports of up to 65,534 bits
CHUNK_BITS = 1 << 25  # bounds the memory of packing, which holds one byte a bit


def whole_bytes(bits: int) -> int:
    return ceil_div(bits, 8) * 8


@dataclass(frozen=True)
class Interface:
    feature_bits: tuple[int, ...]
    bus_bits: int
    outputs: Fields
    scores: Fields
    scores_on_port: bool
    words: WordMap | None = None  # of a reloadable core

    @classmethod
    def of(cls, network: Network, bus_width: int | None = None, scores: bool = True) -> "Interface":
        """By default a sample is one beat."""
        widths = tuple(network.coder.widths.tolist())
        if bus_width is None:
            bus_width = min(whole_bytes(sum(widths)), MAX_BUS_BITS)
        if bus_width % 8 or not 8 <= bus_width <= MAX_BUS_BITS:
            raise InputError(
                f"The bus width must be a multiple of 8 from 8 to {MAX_BUS_BITS}, not {bus_width}."
            )
        return cls(widths, bus_width, network.output_fields, network.score_fields, scores)

    @property
    def sample_bits(self) -> int:
        return sum(self.feature_bits)

    @property
    def beats(self) -> int:
        return ceil_div(self.sample_bits, self.bus_bits)

    @property
    def output_bits(self) -> int:
        return whole_bytes(self.outputs.bits)

    @property
    def user_bits(self) -> int:
        return 1 + self.scores.bits * self.scores_on_port

    def pack(self, codes: np.ndarray) -> np.ndarray:
        """Samples as little-endian bytes [rows, beats, bytes a beat]."""
        packed = np.zeros((len(codes), self.beats * self.bus_bits // 8), np.uint8)
        widths, step = np.array(self.feature_bits), max(1, CHUNK_BITS // self.sample_bits)
        for start in range(0, len(codes), step):
            chunk = to_bytes(to_bits(codes[start : start + step], widths))
            packed[start : start + step, : chunk.shape[1]] = chunk
        return packed.reshape(len(codes), self.beats, self.bus_bits // 8)


def unpack(words: np.ndarray, fields: Fields) -> np.ndarray:
    """Outputs or scores [rows, fields] from little-endian bytes [rows, bytes]."""
    bits = np.unpackbits(words, axis=1, count=fields.bits, bitorder="little")
    return from_bits(bits, fields.width, signed=fields.signed)
