"""Play a script on a build, under whichever simulator suits the job."""

import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from hwnn import sim
from hwnn.errors import CheckFailed, InputError
from hwnn.protocol.beats import Interface
from hwnn.protocol.names import CoreFiles
from hwnn.sim.player import play
from hwnn.toolchain import simulators
from hwnn.toolchain.yosys import cell_models

SIMULATORS = ("icarus", "verilator", "amaranth")

# Rough seconds, to choose a simulator and to warn of a long run: to start and for a cycle; then
# for each LUT to start, in a cycle, and for a sample.
_SPEEDS = {
    "icarus": (1.0, 8e-5, 2e-4, 1e-7, 1.5e-6),
    "verilator": (5.0, 3e-7, 4e-3, 3e-9, 0),
    "amaranth": (0.2, 1e-4, 1e-3, 3e-7, 2e-6),
}
# A core that takes a sample a clock runs for few cycles. Optimising its simulation pays only with
# so many rows, and past so many LUTs it takes minutes and saves seconds.
OPTIMISED_ROWS, OPTIMISED_LUTS = 50_000, 2000
CELL_MODELS_COST = 2  # how much slower a LUT is as a vendor's cell


@dataclass(frozen=True)
class Subject:
    """One form of a folder's core. A mapped one names the family whose cells it is made of."""

    folder: Path
    core: CoreFiles
    interface: Interface
    family: str | None = None
    optimised: bool = True  # by the C++ compiler, under Verilator

    @cached_property
    def verilog(self) -> dict[str, bytes]:
        """By file name, in the order that simulators are given them."""
        files = {f"{self.core.module}.v": (self.folder / self.core.verilog).read_bytes()}
        if self.family:
            files[simulators.MODELS] = cell_models(self.family, *files.values())
        return dict(sorted(files.items()))


def _harness(subject: Subject) -> simulators.Harness:
    interface, macros = subject.interface, [f"CORE={subject.core.module}"]
    files = tuple(Path(sim.__file__).with_name(name) for name in ("hwnn_player.v", "player.cpp"))
    widths = {
        "BUS_BITS": interface.bus_bits,
        "OUTPUT_BITS": interface.output_bits,
        "USER_BITS": interface.user_bits,
        "SCORE_BITS": max(1, interface.scores.bits),
    }
    macros += ["MAPPED"] if subject.family else []
    if words := interface.words:
        macros += ["RELOADABLE", *(["LEARNS"] if words.learns else [])]
        widths["WORD_BITS"] = words.word_bits
    level = "-O1" if subject.optimised else "-O0"
    return simulators.Harness(files, widths, tuple(macros), level)


def seconds(
    simulator: str, subject: Subject, luts: float, cycles: int = 0, samples: int = 0
) -> float:
    start, cycle, start_a_lut, cycle_a_lut, sample_a_lut = _SPEEDS[simulator]
    luts *= CELL_MODELS_COST if subject.family else 1
    core = b"".join(subject.verilog.values())
    if simulator == "verilator" and simulators.verilated_program(core, _harness(subject)).exists():
        start = start_a_lut = 0
    a_lut = start_a_lut + cycles * cycle_a_lut + samples * sample_a_lut
    return start + cycles * cycle + luts * a_lut


def available(asked: str | None) -> list[str]:
    """The simulators that may run. Amaranth's is the last resort, as it reads no emitted file."""
    if asked is None:
        return [name for name in simulators.PROGRAMS if simulators.installed(name)] or ["amaranth"]
    if asked not in SIMULATORS:
        raise InputError(f"There is no simulator {asked!r}. Choose from {', '.join(SIMULATORS)}.")
    if asked != "amaranth" and not simulators.installed(asked):
        raise CheckFailed(
            f"The {asked} simulator needs {', '.join(simulators.PROGRAMS[asked])} on PATH"
            f"{', and cocotb' if asked == 'icarus' else ''}. "
            "Install what is missing, or choose another --simulator."
        )
    return [asked]


@contextmanager
def staged(subject: Subject) -> Iterator[Path]:
    """A scratch folder that holds the core's files."""
    with TemporaryDirectory(prefix="hwnn-") as scratch:
        # Plain names in a scratch folder keep the user's path away from the simulators' quoting.
        work = Path(scratch)
        for name, text in subject.verilog.items():
            (work / name).write_bytes(text)
        for path in (subject.folder / name for name in subject.core.init_files):
            if path.is_file():  # Verilator drops the last word if no newline follows it
                (work / path.name).write_bytes(path.read_bytes() + b"\n")
            else:
                raise CheckFailed(f"The simulator could not load an init file: {path.name}")
        yield work


def simulate(
    simulator: str,
    subject: Subject,
    script: bytes,
    core: Callable[[], Any],
    waves: Path | None,
) -> str:
    """The trace. `core` gives the design for Amaranth's simulator; `waves` is a folder."""
    if simulator == "amaranth":
        return _run_amaranth(core(), script, waves)
    with staged(subject) as work:
        (work / "script.bin").write_bytes(script)
        if simulator == "icarus":
            printed = simulators.run_cocotb(
                work, "hwnn.sim.core_bench", subject.core.module, waves=bool(waves)
            )
        else:
            printed = simulators.run_verilated(work, _harness(subject), waves=bool(waves))
        for suffix in ("fst", "vcd"):
            if waves and (dump := work / f"waves.{suffix}").is_file():
                shutil.move(dump, waves / dump.name)
        # Both simulators carry on, and exit 0, after an init file that is short.
        if complaint := re.search(
            r"^.*\$readmem.*$", printed.replace(f"{work}/", ""), re.MULTILINE
        ):
            raise CheckFailed(f"The simulator could not load an init file: {complaint[0].strip()}")
        if not (work / "trace.txt").is_file():
            raise CheckFailed(f"The simulation stopped early:\n{printed[-2000:]}")
        return (work / "trace.txt").read_text()


def _run_amaranth(core: Any, script: bytes, waves: Path | None) -> str:
    from amaranth import ClockDomain, Module
    from amaranth.sim import Simulator

    top, trace = Module(), list[str]()
    top.domains.sync = sync = ClockDomain()
    top.submodules.core = core

    async def bench(context: Any) -> None:
        def write(name: str, value: int) -> None:
            context.set(sync.rst if name == "rst" else getattr(core, name), value)

        steps = play(script, write, lambda name: context.get(getattr(core, name)), trace)
        for phase, _ in enumerate(steps):
            context.set(sync.clk, phase % 2)
            await context.delay(5e-9)

    simulator = Simulator(top)
    simulator.add_testbench(bench)
    with simulator.write_vcd(str(waves / "waves.vcd")) if waves else nullcontext():
        simulator.run()
    return "\n".join(trace)
