"""Run a bench on a core in a scratch folder, under Icarus Verilog or Verilator."""

import logging
import os
import shutil
import subprocess
from collections.abc import Callable
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from hwnn.errors import CheckFailed
from hwnn.protocol.names import DEFAULT_NAME
from hwnn.toolchain.cache import CacheEntry

log = logging.getLogger(__name__)

MODELS = "cell_models.v"  # beside a mapped core
PROGRAMS = {"icarus": ("iverilog", "vvp"), "verilator": ("verilator", "make", "g++")}
_DUMP = 'module hwnn_waves; initial begin $dumpfile("waves.fst"); $dumpvars(0, {}); end endmodule'
_LENIENT = "-Wno-fatal -Wno-lint -Wno-style --x-assign unique --x-initial unique"
_VERILATOR = f"--cc --exe --prefix Vplayer --no-timing {_LENIENT}"
# Each carry of a CARRY4 feeds the next. Taken as one vector they would seem a loop, which Verilator
# settles by running the logic again and again.
_CELL_SETTINGS = '`verilator_config\nsplit_var -module "CARRY4" -var "CO"\n'
_MAKE = ("OPT_SLOW=-O0", "OPT_GLOBAL=-O0", "VM_PARALLEL_BUILDS=0")


def installed(simulator: str) -> bool:
    has_bench = simulator != "icarus" or find_spec("cocotb") is not None
    return has_bench and all(map(shutil.which, PROGRAMS[simulator]))


def run_cocotb(work: Path, bench: str, top: str = DEFAULT_NAME, *, waves: bool = False) -> str:
    """Run the cocotb module `bench` under Icarus, on the Verilog in `work`. Gives its log."""
    from cocotb_tools.runner import get_runner

    runner, printed = get_runner("icarus"), work / "icarus.log"
    runner.log.setLevel(logging.CRITICAL)
    if waves:
        (work / "hwnn_waves.v").write_text(_DUMP.format(top))
    try:
        runner.build(
            sources=sorted(work.glob("*.v")),
            hdl_toplevel=top,
            build_args=["-g2005", *(["-s", "hwnn_waves"] if waves else [])],
            build_dir=work,
            timescale=("1ns", "1ps"),
            log_file=printed,
        )
    except RuntimeError:
        raise CheckFailed(f"Icarus cannot compile {top}: {_cause(printed, work)}") from None
    # Whether the runner raises after a failed test depends on its caller. The trace decides.
    with suppress(RuntimeError, SystemExit):
        runner.test(bench, top, build_dir=work, waves=waves, log_file=printed)
    return printed.read_text(errors="replace")


def run_verilog_bench(simulator: str, work: Path, top: str) -> str:
    """Run a bench that is all Verilog, on the files in `work`. Gives what it printed."""
    sources = sorted(path.name for path in work.glob("*.v"))
    if simulator == "icarus":
        _run(
            ["iverilog", "-g2005", "-s", top, "-o", "bench", *sources],
            work,
            "Icarus cannot compile it",
        )
        return _run(["vvp", "-n", "bench"], work, "The Icarus simulation failed")
    options = ["--binary", "-j", "0", *_LENIENT.split(), "--top-module", top, "-o", "bench"]
    options += ["-MAKEFLAGS", " ".join([*_MAKE, "OPT_FAST=-O0"])]
    _run(["verilator", *options, *sources], work, "Verilator cannot compile it")
    return _run([str(work / "obj_dir" / "bench")], work, "The Verilator simulation failed")


class Harness(NamedTuple):
    """C++ and Verilog around the core, whose top module is `hwnn_player`."""

    files: tuple[Path, ...]
    parameters: dict[str, int]
    macros: tuple[str, ...] = ()
    optimisation: str = "-O1"


def verilated_program(core: bytes, harness: Harness, *, waves: bool = False) -> CacheEntry:
    """Where the compiled simulation is cached. Init files are read at run time, so play no part."""
    verilator = Path(shutil.which("verilator") or "verilator").resolve()
    recipe = repr(
        (verilator, verilator.stat().st_mtime_ns, _VERILATOR, _MAKE, harness[1:], waves)
    ).encode()
    return CacheEntry(recipe, core, *(path.read_bytes() for path in harness.files))


def cached_program(entry: CacheEntry, program: Path, make: Callable[[], object]) -> Path:
    """Put the cached program at `program`, or have `make` compile it there and keep it."""
    if kept := entry.read(["program"]):
        program.parent.mkdir(exist_ok=True)
        (draft := program.with_suffix(".kept")).write_bytes(kept["program"])
        # Another process makes the file: were it open here while a thread starts a child, that
        # child would hold it open too, and Linux would refuse to run it.
        subprocess.run(["cp", draft, program], check=True)
        program.chmod(0o700)
    else:
        make()
        entry.write({"program": program.read_bytes()})
    return program


def run_verilated(work: Path, harness: Harness, *, waves: bool = False) -> str:
    """Compile the core with a C++ harness, unless that is cached, and run it in `work`."""
    entry = verilated_program(
        b"".join(map(Path.read_bytes, sorted(work.glob("*.v")))), harness, waves=waves
    )
    program = work / "obj_dir" / "player"
    cached_program(entry, program, lambda: _verilate(work, harness, waves))
    return _run([str(program)], work, "The Verilator simulation failed")


def _verilate(work: Path, harness: Harness, waves: bool) -> None:
    log.info("Compiling the core with Verilator. The result is cached.")
    sources = sorted(path.name for path in work.glob("*.v"))
    names = [Path(shutil.copy(path, work)).name for path in harness.files]
    options = [
        *_VERILATOR.split(),
        *(["--trace"] if waves else []),
        "--top-module",
        "hwnn_player",
        "-o",
        "player",
    ]
    options += [f"-G{name}={value}" for name, value in harness.parameters.items()]
    if MODELS in sources:
        (work / "cells.vlt").write_text(_CELL_SETTINGS)
        # Verilator 5.006's gate optimiser can crash on the model of a carry chain.
        options += ["-fno-gate", "cells.vlt"]
    options += [f"-D{name}" for name in harness.macros]
    _run(["verilator", *options, *names, *sources], work, "Verilator cannot read the core")
    make = ["make", "-C", "obj_dir", "-f", "Vplayer.mk", f"-j{os.cpu_count()}", *_MAKE]
    make.append(f"OPT_FAST={harness.optimisation}")
    _run(make, work, "The C++ compiler failed on Verilator's output")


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
