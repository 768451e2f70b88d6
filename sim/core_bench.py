"""The cocotb bench: plays script.bin into a core and writes trace.txt."""

from pathlib import Path
from typing import Any

import cocotb
from cocotb.triggers import Timer

from hwnn.sim.player import UnknownBit, play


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
    half_period = Timer(5, "ns")
    for phase, _ in enumerate(play(Path("script.bin").read_bytes(), write, read, trace)):
        dut.clk.value = phase % 2
        await half_period
    Path("trace.txt").write_text("\n".join(trace))
    assert trace[-1].startswith("E"), f"the script did not finish: {trace[-1]}"
