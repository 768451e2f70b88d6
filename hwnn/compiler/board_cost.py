"""What the serial link adds to a core."""

from hwnn.wire.beats import Interface
from hwnn.wire.frames import HEADER_BYTES, Kind, payload_sizes

# The bytes in the family's smallest block RAM, and how much of a whole block that is.
_BLOCKS = {"xc7": (2048, 0.5), "ice40": (512, 1), "ecp5": (2048, 1), "gowin": (2048, 1)}

# LUTs: a fixed part, and a part for each bit of the answer. Fitted to Yosys.
_LUTS = {"xc7": (260, 0.35), "ice40": (400, 0.8), "ecp5": (480, 1.0), "gowin": (520, 1.0)}


def buffer_bytes(interface: Interface, family: str) -> int:
    """The link's buffer holds at least two requests, so that one arrives while one is served."""
    request = HEADER_BYTES + payload_sizes(interface)[Kind.PREDICT].request
    return max(_BLOCKS[family][0], 1 << (2 * request).bit_length())


def wrapper_estimate(interface: Interface, family: str) -> dict[str, float]:
    block_bytes, blocks = _BLOCKS[family]
    fixed, per_bit = _LUTS[family]
    return {
        "lut": round(fixed + per_bit * (interface.output_bits + interface.user_bits)),
        "ff": 220 + interface.bus_bits,
        "bram": buffer_bytes(interface, family) // block_bytes * blocks,
        "dsp": 0,
    }
