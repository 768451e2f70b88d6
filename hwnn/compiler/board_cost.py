"""What the serial link adds to a core, in logic and in time."""

from collections.abc import Mapping

from hwnn.boards import Board
from hwnn.protocol.beats import Interface
from hwnn.protocol.frames import BITS_PER_BYTE, HEADER_BYTES, Kind, line_bytes, payload_sizes

# The bytes in the family's smallest block RAM, and how much of a whole block that is.
_BLOCKS = {"xc7": (2048, 0.5), "ice40": (512, 1), "ecp5": (2048, 1), "gowin": (2048, 1)}

# LUTs: a fixed part, and a part for each bit of the answer. Fitted to Yosys.
_LUTS = {"xc7": (235, 0.57), "ice40": (315, 0.98), "ecp5": (362, 1.0), "gowin": (365, 1.33)}


def buffer_bytes(interface: Interface, family: str) -> int:
    """The link's buffer holds at least two requests, so that one arrives while one is served."""
    request = HEADER_BYTES + max(size.request for size in payload_sizes(interface).values())
    return max(_BLOCKS[family][0], 1 << (2 * request).bit_length())


def wrapper_estimate(interface: Interface, family: str) -> dict[str, float]:
    block_bytes, blocks = _BLOCKS[family]
    fixed, per_bit = _LUTS[family]
    words, flip_flops = interface.words, 200 + interface.bus_bits
    if words:
        fixed = round(1.6 * fixed + words.learns * (30 + per_bit * words.word_bits))
        flip_flops += 115 + 8 * words.word_bytes
    return {
        "lut": round(fixed + per_bit * (interface.output_bits + interface.user_bits)),
        "ff": flip_flops,
        "bram": buffer_bytes(interface, family) // block_bytes * blocks,
        "dsp": 0,
    }


def core_speed(timing: Mapping[str, int], mhz: float) -> dict[str, float]:
    """`timing` is the report's, in cycles. The worst figures are for the most bleaching."""
    speed = {"clock_mhz": mhz}
    for case in ("", "worst_"):
        speed[f"{case}latency_ns"] = round(timing[f"{case}latency_cycles"] * 1e3 / mhz, 1)
        speed[f"{case}samples_per_second"] = round(mhz * 1e6 / timing[f"{case}interval_cycles"], 1)
    return speed


def link_speed(timing: Mapping[str, int], interface: Interface, board: Board) -> dict[str, float]:
    """From a request's first bit to its reply's last, with no escapes and no delay in USB."""
    byte = BITS_PER_BYTE / board.baud
    request, reply = (byte * line_bytes(size) for size in payload_sizes(interface)[Kind.PREDICT])
    # The link takes three clocks to move a byte, and one more to hand over a beat.
    feeding = interface.beats * (3 * interface.bus_bits // 8 + 1)
    speed: dict[str, float] = {"baud": board.baud}
    for case in ("", "worst_"):
        computing = (feeding + timing[f"{case}latency_cycles"]) / board.clock_mhz / 1e6
        # The last two bytes of the reply's header are still going out when the core starts.
        serving = reply + max(0, computing - 2 * byte)
        speed[f"{case}latency_ns"] = round((request + serving) * 1e9)
        speed[f"{case}samples_per_second"] = round(1 / max(request, serving), 1)
    return speed
