"""Play a script of beats into a core, and write down what comes out. It judges nothing.

The cocotb bench and Amaranth's simulator both run this player; player.cpp is Verilator's twin.

A script file is six little-endian uint32 (bytes a beat, patience, quiet cycles, bytes a word,
words, whether it learns), PATTERN bytes of back-pressure, words of a uint32 address and data, then
rows of an idle count, flags and the beat. For a core with a word port, each row ends in a uint32:
s_axis_tuser, or how many of the words to WRITE or READ. A trace has one line for each event:

    S cycle                                  the beat that ends a sample was taken
    A cycle ready tlast tdata tuser scores   an answer is on offer (hex)
    W cycle rdata                            a word was read (hex)
    R cycle                                  reset
    X cycle signal                           an unknown bit; ends the trace
    T cycle                                  nothing moved for `patience` cycles; ends the trace
    E cycle                                  the script is done
"""

import struct
from collections.abc import Callable, Generator

HEADER = struct.Struct("<6I")
PATTERN = 1021
LAST, ENDS, DRAIN, RESET, STALL = 1, 2, 4, 8, 16  # tlast; expect an answer; wait for all answers
WRITE, READ = 32, 64
ANSWER = ("m_axis_tlast", "m_axis_tdata", "m_axis_tuser", "scores")
WAKING = ("m_axis_tvalid", "s_axis_tready")
LONG_WAIT = 24  # cycles


class UnknownBit(Exception):
    """Raised by `read`, with the signal's name."""


def _number(data: bytes, start: int, size: int) -> int:
    return int.from_bytes(data[start : start + size], "little")


def play(
    script: bytes, write: Callable[[str, int], None], read: Callable[[str], int], trace: list[str]
) -> Generator[int, int | None, None]:
    """Yields twice a cycle: for the inputs to settle, then for the rising edge.

    In a long wait for the core, it yields how many more cycles may pass with the inputs held, as
    long as no WAKING signal changes. A bench that lets some pass sends their number back.
    """
    beat_bytes, patience, quiet, word_bytes, word_count, learns = HEADER.unpack_from(script)
    pattern, rest = script[HEADER.size :][:PATTERN], script[HEADER.size + PATTERN :]
    size, word_size = 2 + beat_bytes + (4 if word_bytes else 0), 4 + word_bytes
    words, rows = rest[: word_count * word_size], rest[word_count * word_size :]
    count = len(rows) // size
    driven: dict[str, int] = {}
    row = idled = owed = waited = cycle = word = row_words = 0

    while row < count or owed > 0 or waited < quiet:
        idle, flags = rows[row * size : row * size + 2] if row < count else (0, 0)
        ready = pattern[cycle % PATTERN] if flags & STALL else 1
        due = row < count and idled >= idle and not (flags & DRAIN and owed > 0)
        reset = due and bool(flags & RESET)
        porting = due and bool(flags & (WRITE | READ))
        valid = due and not reset and not porting
        # Between beats the bus carries another row, which the core must ignore.
        shown = (row if valid else (row * 7 + 3) % count) * size
        inputs = {
            "rst": int(reset),
            "s_axis_tvalid": int(valid),
            "s_axis_tlast": rows[shown + 1] & LAST,
            "s_axis_tdata": _number(rows, shown + 2, beat_bytes),
            "m_axis_tready": ready,
        }
        if word_bytes:
            inputs["mem_valid"] = int(porting)
            inputs["mem_address"] = _number(words, word * word_size, 4)
            inputs["mem_wdata"] = _number(words, word * word_size + 4, word_bytes)
        if learns:
            inputs["mem_read"] = int(bool(flags & READ))
            inputs["s_axis_tuser"] = _number(rows, shown + size - 4, 4) if valid else 1
        for name, value in inputs.items():
            if driven.get(name) != value:
                write(name, value)
        driven = inputs
        yield 0

        idled, waited = idled + 1, waited + 1
        try:
            if reset:
                trace.append(f"R {cycle}")
                row, idled, owed, waited = row + 1, 0, 0, 0
            elif row > 0:  # the first row is a reset, and nothing is known before it
                if read("m_axis_tvalid"):
                    answer = " ".join(f"{read(name):x}" for name in ANSWER)
                    trace.append(f"A {cycle} {ready} {answer}")
                    owed, waited = (owed - 1, 0) if ready else (owed, waited)
                if learns and read("mem_rvalid"):
                    trace.append(f"W {cycle} {read('mem_rdata'):x}")
                if porting and read("mem_ready"):
                    word, row_words, waited = word + 1, row_words + 1, 0
                    if row_words == _number(rows, (row + 1) * size - 4, 4):
                        row, row_words, idled = row + 1, 0, 0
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
        held = valid or (owed > 0 and (row == count or flags & DRAIN))
        still = held and waited >= LONG_WAIT and not (learns or read("m_axis_tvalid"))
        passed = (yield patience - waited if still else 0) or 0
        cycle, idled, waited = cycle + 1 + passed, idled + passed, waited + passed
    trace.append(f"E {cycle}")
