"""Play a script of beats into a core, and write down what comes out. It judges nothing.

The cocotb bench and Amaranth's simulator both run this player; player.cpp is Verilator's twin.

A script file is three little-endian uint32 (bytes a beat, patience, quiet cycles), PATTERN bytes of
back-pressure, then rows of an idle count, flags and the beat. A trace has one line for each event:

    S cycle                                  the beat that ends a sample was taken
    A cycle ready tlast tdata tuser scores   an answer is on offer (hex)
    R cycle                                  reset
    X cycle signal                           an unknown bit; ends the trace
    T cycle                                  nothing moved for `patience` cycles; ends the trace
    E cycle                                  the script is done
"""

import struct
from collections.abc import Callable, Iterator

HEADER = struct.Struct("<III")
PATTERN = 1021
LAST, ENDS, DRAIN, RESET, STALL = 1, 2, 4, 8, 16  # tlast; expect an answer; wait for all answers
ANSWER = ("m_axis_tlast", "m_axis_tdata", "m_axis_tuser", "scores")


class UnknownBit(Exception):
    """Raised by `read`, with the signal's name."""


def play(
    script: bytes, write: Callable[[str, int], None], read: Callable[[str], int], trace: list[str]
) -> Iterator[None]:
    """Yields twice a cycle: for the inputs to settle, then for the rising edge."""
    beat_bytes, patience, quiet = HEADER.unpack_from(script)
    pattern, rows = script[HEADER.size :][:PATTERN], script[HEADER.size + PATTERN :]
    size = 2 + beat_bytes
    count = len(rows) // size
    driven: dict[str, int] = {}
    row = idled = owed = waited = cycle = 0

    while row < count or owed > 0 or waited < quiet:
        idle, flags = rows[row * size : row * size + 2] if row < count else (0, 0)
        ready = pattern[cycle % PATTERN] if flags & STALL else 1
        due = row < count and idled >= idle and not (flags & DRAIN and owed > 0)
        reset = due and bool(flags & RESET)
        valid = due and not reset
        # Between beats the bus carries another row, which the core must ignore.
        shown = (row if valid else (row * 7 + 3) % count) * size
        inputs = {
            "rst": int(reset),
            "s_axis_tvalid": int(valid),
            "s_axis_tlast": rows[shown + 1] & LAST,
            "s_axis_tdata": int.from_bytes(rows[shown + 2 : shown + size], "little"),
            "m_axis_tready": ready,
        }
        for name, value in inputs.items():
            if driven.get(name) != value:
                write(name, value)
        driven = inputs
        yield

        idled, waited = idled + 1, waited + 1
        try:
            if reset:
                trace.append(f"R {cycle}")
                row, idled, owed, waited = row + 1, 0, 0, 0
            elif row > 0:  # the first row is a reset, and nothing is known before it
                if read("m_axis_tvalid"):
                    words = " ".join(f"{read(name):x}" for name in ANSWER)
                    trace.append(f"A {cycle} {ready} {words}")
                    owed, waited = (owed - 1, 0) if ready else (owed, waited)
                if read("s_axis_tready") and valid:
                    row, idled, waited = row + 1, 0, 0
                    if flags & ENDS:
                        trace.append(f"S {cycle}")
                        owed += 1
        except UnknownBit as unknown:
            trace.append(f"X {cycle} {unknown}")
            return
        if waited > patience:
            trace.append(f"T {cycle}")
            return
        if owed < 0:
            break
        cycle += 1
        yield
    trace.append(f"E {cycle}")
