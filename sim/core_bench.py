"""The cocotb bench: plays script.bin into a core and writes trace.txt."""

from contextlib import suppress
from itertools import cycle
from pathlib import Path
from typing import Any

import cocotb
from cocotb.clock import Clock
from cocotb.simtime import get_sim_time
from cocotb.triggers import First, Timer

from hwnn.sim.player import WAKING, UnknownBit, play

HALF_NS = 5


async def _run_freely(dut: Any, most: int) -> int:
    """A rising edge and up to so many more cycles, with no Python between. Gives how many."""
    start, clock = get_sim_time("ns"), Clock(dut.clk, 2 * HALF_NS, "ns", impl="gpi")
    clock.start()
    await First(*(dut[name].value_change for name in WAKING), Timer(2 * HALF_NS * most + 1, "ns"))
    clock.stop()
    passed, late = divmod(round(get_sim_time("ns") - start), 2 * HALF_NS)
    await Timer(max(1, HALF_NS - late), "ns")
    return passed


@cocotb.test()
async def play_script(dut: Any) -> None:
    def write(name: str, value: int) -> None:
        dut[name].value = value

    def read(name: str) -> int:
        if name == "scores" and not hasattr(dut, name):  # a mapped core may keep none
            return 0
        try:
            return int(str(dut[name].value), 2)
        except ValueError:
            raise UnknownBit(name) from None

    trace: list[str] = []
    half_period = Timer(HALF_NS, "ns")
    steps, passed = play(Path("script.bin").read_bytes(), write, read, trace), None
    with suppress(StopIteration):
        for level in cycle((0, 1)):
            if most := steps.send(passed):
                passed = await _run_freely(dut, most)
            else:
                dut.clk.value, passed = level, None
                await half_period
    Path("trace.txt").write_text("\n".join(trace))
    assert trace[-1].startswith("E"), f"the script did not finish: {trace[-1]}"
