"""The registers of a core behind a bus, for the gateware, the C driver and the README alike."""

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from hwnn.arithmetic import ceil_div
from hwnn.network.base import Network
from hwnn.protocol.beats import Interface
from hwnn.protocol.frames import model_id
from hwnn.protocol.words import WordMap

WORD_BITS = 32
BUSES = {"axi-lite": "axil", "wishbone": "wb"}  # and what each adds to the core's name


def wrapper_name(core: str, bus: str) -> str:
    return f"{core}_{BUSES[bus]}"


def _digest(*parts: Any) -> int:
    """32 bits, which are never all 0."""
    text = json.dumps(parts, default=np.ndarray.tolist)
    return int.from_bytes(hashlib.sha256(text.encode()).digest()[:4], "little") or 1


class Register(NamedTuple):
    """A run of 32-bit words."""

    offset: int  # in bytes
    words: int
    access: str
    meaning: str


@dataclass(frozen=True)
class RegisterMap:
    """One sample at a time: write its words to DATA, wait for STATUS, and read the answer.

    With a hop, DATA takes an endless stream of steps, and an answer waits until NEXT is written.
    """

    interface: Interface
    network: Network
    fingerprint: str  # of `network`

    @property
    def loads_id(self) -> bool:
        return bool(self.interface.words and self.interface.words.has_id)

    @property
    def port(self) -> WordMap:
        assert self.interface.words is not None
        return self.interface.words

    @property
    def model_id(self) -> int:
        return int.from_bytes(model_id(self.fingerprint)[:4], "little")

    @property
    def circuit(self) -> int:
        return _digest(self.port.circuit)

    @cached_property
    def suits(self) -> int:
        """What an image must share with the header that loads it."""
        return _digest(self.port.circuit, self.network.coder.describe_features())

    @cached_property
    def identity(self) -> int:
        """What ID reads. A reloadable core's is a digest of all that the driver takes on trust."""
        if not self.loads_id:
            return self.model_id
        network = self.network
        units = () if network.classes else (network.output_scale, network.output_offset)
        return _digest(self.suits, network.classes, *units)

    @property
    def id_bits(self) -> tuple[int, int]:
        """How many bits each of `id_writes` shifts in, and how many they all do."""
        bits = min(self.port.word_bits, WORD_BITS)
        return bits, bits * ceil_div(2 * WORD_BITS, bits)

    @property
    def loaded_ids(self) -> int:
        return self.identity << WORD_BITS | self.model_id

    def id_writes(self) -> list[tuple[int, int]]:
        """The (mem_address, mem_wdata) pairs that end a load. They shift in ID and then MODEL."""
        if not self.loads_id:
            return []
        address, (bits, total) = len(self.port.regions) << self.port.place_bits, self.id_bits
        starts = reversed(range(0, total, bits))
        return [(address, (self.loaded_ids >> start) % (1 << bits)) for start in starts]

    @property
    def parts_a_word(self) -> int:
        """The writes to WORD that make one word of the word port."""
        return ceil_div(self.port.word_bits, WORD_BITS)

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
                "units. A load's first word clears it, and no answer comes until its "
                "last words set it"
            )
        status = "Bit 0: the answer is ready. It stays until DATA is written"
        if interface.hop:
            status = "Bit 0, and `irq`: an answer waits. Bit 1: a later one was lost meanwhile"
        for name, bits, access, meaning in (
            ("STATUS", 1, "read", status),
            ("RESTART", 1, "write", "Any write drops a half-written sample and any answer"),
            ("DATA", 1, "write", f"The next part of a sample. {beat}"),
            ("ID", WORD_BITS, "read", identity),
            ("OUTPUT", interface.output_bits, "read", "`m_axis_tdata`, low word first"),
            ("SCORES", interface.user_bits - 1, "read", "The scores, class 0 in the lowest bits"),
            ("NEXT", bool(interface.hop), "write", "Any write clears STATUS, for the next answer"),
            *self._loading_registers(),
        ):
            if bits:
                registers[name] = Register(offset, ceil_div(bits, WORD_BITS), access, meaning)
                offset += 4 * registers[name].words
        return registers

    def _loading_registers(self) -> list[tuple[str, int, str, str]]:
        if not self.loads_id:
            return []
        word = f"Each {self.port.word_bits}-bit word takes {self.parts_a_word} write(s)"
        return [
            (
                "MODEL",
                1,
                "read",
                f"The loaded model's own id: {self.model_id:#010x} at first",
            ),
            ("CIRCUIT", 1, "read", f"{self.circuit:#010x}, whichever model is loaded"),
            ("ADDRESS", 1, "write", "The next word's `mem_address`. It acts as RESTART too"),
            ("WORD", 1, "write", f"{word}, low bits first, and adds 1 to ADDRESS"),
        ]

    @property
    def address_bits(self) -> int:
        """Of a byte's address."""
        *_, last = self.registers.values()
        return (last.offset + 4 * last.words - 1).bit_length()
