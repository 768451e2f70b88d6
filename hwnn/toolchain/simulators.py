"""Run a bench on `hwnn_core.v` in a scratch folder, under Icarus Verilog or Verilator."""

import hashlib
import logging
import os
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from hwnn.errors import CheckFailed
from hwnn.toolchain.run import cache_dir
from hwnn.toolchain.yosys import CORE_FILE

log = logging.getLogger(__name__)

TOP = "hwnn_core"
PROGRAMS = {"icarus": ("iverilog", "vvp"), "verilator": ("verilator", "make", "g++")}
CACHED_PROGRAMS = 50
_DUMP = f'module waves; initial begin $dumpfile("waves.fst"); $dumpvars(0, {TOP}); end endmodule\n'
_VERILATOR = "--cc --exe -Wno-fatal -Wno-lint -Wno-style --x-assign unique --x-initial unique"
_MAKE = ("OPT_FAST=-O1", "OPT_SLOW=-O0", "OPT_GLOBAL=-O0", "VM_PARALLEL_BUILDS=0")


def installed(simulator: str) -> bool:
    return all(map(shutil.which, PROGRAMS[simulator]))


def run_cocotb(work: Path, bench: str, *, waves: bool = False) -> str:
    """Run the cocotb module `bench` under Icarus. Gives all that the simulator printed."""
    from cocotb_tools.runner import get_runner

    runner, printed = get_runner("icarus"), work / "icarus.log"
    runner.log.setLevel(logging.CRITICAL)
    if waves:
        (work / "waves.v").write_text(_DUMP)
    try:
        runner.build(
            sources=[work / name for name in (CORE_FILE, *["waves.v"] * waves)],
            hdl_toplevel=TOP,
            # Under a later standard, Icarus 13 leaves `always @*` outputs at X.
            build_args=["-g2005", *["-s", "waves"] * waves],
            build_dir=work,
            timescale=("1ns", "1ps"),
            log_file=printed,
        )
    except RuntimeError:
        raise CheckFailed(f"Icarus cannot compile {CORE_FILE}: {_cause(printed, work)}") from None
    # Whether the runner raises after a failed test depends on its caller. The trace decides.
    with suppress(RuntimeError, SystemExit):
        runner.test(bench, TOP, build_dir=work, waves=waves, log_file=printed)
    return printed.read_text(errors="replace")


class Harness(NamedTuple):
    """C++ and Verilog around the core, whose top module is `player`."""

    files: tuple[Path, ...]
    parameters: dict[str, int]
    macros: tuple[str, ...] = ()


def verilated_program(core: bytes, harness: Harness, *, waves: bool = False) -> Path:
    """Where the compiled simulation is cached. Init files are read at run time, so play no part."""
    verilator = Path(shutil.which("verilator") or "verilator").resolve()
    recipe = repr(
        (verilator, verilator.stat().st_mtime_ns, _VERILATOR, _MAKE, harness[1:], waves)
    ).encode()
    parts = (recipe, core, *(path.read_bytes() for path in harness.files))
    name = hashlib.sha256(b"".join(hashlib.sha256(part).digest() for part in parts)).hexdigest()
    return cache_dir() / "verilated" / name


def run_verilated(work: Path, harness: Harness, *, waves: bool = False) -> str:
    """Compile the core with a C++ harness, unless that is cached, and run it in `work`."""
    program = verilated_program((work / CORE_FILE).read_bytes(), harness, waves=waves)
    if program.is_file():
        program.touch()
    else:
        _verilate(work, harness, waves, program)
    return _run([str(program)], work, "The Verilator simulation failed")


def _verilate(work: Path, harness: Harness, waves: bool, program: Path) -> None:
    log.info("Compiling the core with Verilator. The result is cached.")
    names = [Path(shutil.copy(path, work)).name for path in harness.files]
    options = [*_VERILATOR.split(), *["--trace"] * waves, "--top-module", "player", "-o", "player"]
    options += [f"-G{name}={value}" for name, value in harness.parameters.items()]
    options += [f"-D{name}" for name in harness.macros]
    _run(["verilator", *options, *names, CORE_FILE], work, f"Verilator cannot read {CORE_FILE}")
    make = ["make", "-C", "obj_dir", "-f", "Vplayer.mk", f"-j{os.cpu_count()}", *_MAKE]
    _run(make, work, "The C++ compiler failed on Verilator's output")
    program.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=program.parent) as aside:
        os.replace(shutil.copy(work / "obj_dir" / "player", aside), program)
    with suppress(OSError):  # another process may be tidying too
        by_use = sorted(program.parent.glob("[0-9a-f]" * 64), key=lambda path: path.stat().st_mtime)
        for stale in by_use[:-CACHED_PROGRAMS]:
            stale.unlink()


def _run(command: list[str], work: Path, failure: str) -> str:
    printed = work / "verilator.log"
    with printed.open("wb") as sink:
        status = subprocess.call(
            command, cwd=work, stdin=subprocess.DEVNULL, stdout=sink, stderr=sink
        )
    if status:
        raise CheckFailed(f"{failure}: {_cause(printed, work)}")
    return printed.read_text(errors="replace")


def _cause(printed: Path, work: Path) -> str:
    lines = printed.read_text(errors="replace").replace(f"{work}{os.sep}", "").splitlines()
    return next((line for line in lines if "error" in line.lower()), "".join(lines[-1:]))
