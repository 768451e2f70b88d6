"""The registers of a core behind a bus, for the gateware, the C driver and the README alike."""

from dataclasses import dataclass
from typing import NamedTuple

from hwnn.arithmetic import ceil_div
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
    fingerprint: str

    @property
    def identity(self) -> int:
        return int.from_bytes(model_id(self.fingerprint)[:4], "little")

    @property
    def words_a_beat(self) -> int:
        return ceil_div(self.interface.bus_bits, WORD_BITS)

    @property
    def registers(self) -> dict[str, Register]:
        interface, registers, offset = self.interface, {}, 0
        beat = (
            f"Each {interface.bus_bits}-bit beat takes {self.words_a_beat} write(s), low bits first"
        )
        for name, bits, access, meaning in (
            ("STATUS", 1, "read", "Bit 0: the answer is ready. It stays until DATA is written"),
            ("RESTART", 1, "write", "Any write drops a half-written sample and any answer"),
            ("DATA", 1, "write", f"The next part of a sample. {beat}"),
            ("ID", WORD_BITS, "read", f"{self.identity:#010x}, which tells this model from others"),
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
