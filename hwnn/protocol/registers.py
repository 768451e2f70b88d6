"""The registers of a core behind a bus, for the gateware, the C driver and the README alike."""

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from hwnn.arithmetic import ceil_div
from hwnn.network.base import Network
from hwnn.protocol.beats import Interface
from hwnn.protocol.frames import model_id

WORD_BITS = 32
BUSES = {"axi-lite": "axil", "wishbone": "wb"}  # and what each adds to the core's name


def wrapper_name(core: str, bus: str) -> str:
    return f"{core}_{BUSES[bus]}"


class Register(NamedTuple):
    """A run of 32-bit words."""

    offset: int  # in bytes
    words: int
    access: str
    meaning: str


@dataclass(frozen=True)
class RegisterMap:
    """One sample at a time: write its words to DATA, wait for STATUS, and read the answer."""

    interface: Interface
    network: Network
    fingerprint: str  # of the built network

    @property
    def loads_id(self) -> bool:
        return bool(self.interface.words and self.interface.words.has_id)

    @cached_property
    def identity(self) -> int:
        """What ID reads. A reloadable core's is a digest of all that the driver takes on trust."""
        if not (self.loads_id and self.interface.words):
            return int.from_bytes(model_id(self.fingerprint)[:4], "little")
        network = self.network
        units = () if network.classes else (network.output_scale, network.output_offset)
        meaning = [network.coder.describe_features(), network.classes, *map(np.asarray, units)]
        text = json.dumps([self.interface.words.circuit, meaning], default=np.ndarray.tolist)
        return int.from_bytes(hashlib.sha256(text.encode()).digest()[:4], "little") or 1

    def id_writes(self) -> list[tuple[int, int]]:
        """The (mem_address, mem_wdata) pairs that end a load. They shift ID in, high bits first."""
        if not (self.loads_id and (words := self.interface.words)):
            return []
        address, bits = len(words.regions) << words.place_bits, min(words.word_bits, WORD_BITS)
        starts = reversed(range(0, WORD_BITS, bits))
        return [(address, (self.identity >> start) % (1 << bits)) for start in starts]

    @property
    def words_a_beat(self) -> int:
        return ceil_div(self.interface.bus_bits, WORD_BITS)

    @property
    def registers(self) -> dict[str, Register]:
        interface, registers, offset = self.interface, {}, 0
        beat = (
            f"Each {interface.bus_bits}-bit beat takes {self.words_a_beat} write(s), low bits first"
        )
        identity = f"{self.identity:#010x}, which tells this model from others"
        if self.loads_id:
            identity = (
                f"{self.identity:#010x} while the loaded model has these input codes, labels and "
                "units. It is 0 from a load's first word until its last ones set it"
            )
        for name, bits, access, meaning in (
            ("STATUS", 1, "read", "Bit 0: the answer is ready. It stays until DATA is written"),
            ("RESTART", 1, "write", "Any write drops a half-written sample and any answer"),
            ("DATA", 1, "write", f"The next part of a sample. {beat}"),
            ("ID", WORD_BITS, "read", identity),
            ("OUTPUT", interface.output_bits, "read", "`m_axis_tdata`, low word first"),
            ("SCORES", interface.user_bits - 1, "read", "The scores, class 0 in the lowest bits"),
        ):
            if bits:
                registers[name] = Register(offset, ceil_div(bits, WORD_BITS), access, meaning)
                offset += 4 * registers[name].words
        return registers

    @property
    def address_bits(self) -> int:
        """Of a byte's address."""
        *_, last = self.registers.values()
        return (last.offset + 4 * last.words - 1).bit_length()
