"""What the serial link adds to a core, in logic and in time."""

from collections.abc import Mapping

from hwnn.boards import Board
from hwnn.netlist.cost import Cost
from hwnn.protocol.beats import Interface
from hwnn.protocol.frames import BITS_PER_BYTE, HEADER_BYTES, Kind, line_bytes, payload_sizes
from hwnn.targets.family import Family


def buffer_bytes(interface: Interface, family: Family) -> int:
    """The link's buffer holds at least two requests, so that one arrives while one is served."""
    request = HEADER_BYTES + max(size.request for size in payload_sizes(interface).values())
    return max(family.block_bytes, 1 << (2 * request).bit_length())


def wrapper_estimate(interface: Interface, family: Family) -> Cost:
    fixed, per_bit = family.link_luts
    words, flip_flops = interface.words, 200 + interface.bus_bits
    if words:
        fixed = round(1.6 * fixed + (30 + per_bit * words.word_bits if words.learns else 0))
        flip_flops += 115 + 8 * words.word_bytes
    luts = round(fixed + per_bit * (interface.output_bits + interface.user_bits))
    blocks = buffer_bytes(interface, family) // family.block_bytes * family.block_size
    return Cost(luts, flip_flops, blocks)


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
    if interface.steps > 1:  # a core that scans may be slower than that
        feeding = max(feeding, timing["interval_cycles"])
        feeding = feeding * (interface.hop or interface.steps) // interface.steps
    speed: dict[str, float] = {"baud": board.baud}
    for case in ("", "worst_"):
        computing = (feeding + timing[f"{case}latency_cycles"]) / board.clock_mhz / 1e6
        # The last two bytes of the reply's header are still going out when the core starts.
        serving = reply + max(0, computing - 2 * byte)
        speed[f"{case}latency_ns"] = round((request + serving) * 1e9)
        speed[f"{case}samples_per_second"] = round(1 / max(request, serving), 1)
    return speed
