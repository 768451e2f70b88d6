"""Synthesise a core with Yosys and count what it uses."""

import json
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from hwnn.errors import InputError
from hwnn.toolchain.paths import longest_paths
from hwnn.toolchain.run import run_cached

CORE_FILE = "hwnn_core.v"

_SYNTH = {
    "xc7": "synth_xilinx -family xc7 -flatten -noiopad",
    "ice40": "synth_ice40 -dsp",
    "ecp5": "synth_ecp5",
    "gowin": "synth_gowin -family gw1n -noiopads",
}

# Straight after synthesis `sta` misses paths, so it reads the netlist afresh.
_TIMING = (
    "json -o cells {top}; write_verilog -noattr net.v; design -reset; "
    "read_verilog -lib -specify +/xilinx/cells_sim.v; read_verilog net.v; hierarchy -top {top}; "
    "tee -q -o sta sta"
)

# For each figure: the cell types that count, and how much each takes. ECP5's and Gowin's carry
# cells are LUTs in another mode, so they count as LUTs too.
_WEIGHTS: dict[str, dict[str, dict[str, float]]] = {
    "xc7": {
        "lut": {
            r"LUT[1-6]|LUT6_2|INV|SRL16E|SRLC16E|SRLC32E|RAM(32|64)X1S": 1,
            r"RAM(32|64)X1D|RAM128X1S": 2,
            r"RAM(32|64)M|RAM128X1D|RAM256X1S": 4,
        },
        "ff": {r"FD[RSCP]E(_1)?|LD[CP]E": 1},
        "bram": {"RAMB36E1": 1, "RAMB18E1": 0.5},
        "dsp": {"DSP48E1": 1},
        "carry": {"CARRY4": 1},
        "muxf": {"MUXF[78]": 1},
    },
    "ice40": {
        "lut": {"SB_LUT4": 1},
        "ff": {r"SB_DFF\w*": 1},
        "bram": {r"SB_RAM40_4K\w*": 1},
        "dsp": {"SB_MAC16": 1},
        "carry": {"SB_CARRY": 1},
        "muxf": {},
    },
    "ecp5": {
        "lut": {"LUT4|INV": 1, "CCU2C": 2, "TRELLIS_DPR16X4": 6},
        "ff": {"TRELLIS_FF": 1},
        "bram": {"DP16KD|PDPW16KD": 1},
        "dsp": {"MULT18X18D": 1},
        "carry": {"CCU2C": 1},
        "muxf": {"PFUMX|L6MUX21": 1},
    },
    "gowin": {
        "lut": {"LUT[1-4]|INV|ALU": 1, r"RAM16S(DP)?[124]": 6},
        "ff": {r"DFF\w*": 1},
        "bram": {r"(SP|DP|SDP|pROM)(X9)?B?": 1},
        "dsp": {"MULT9X9": 0.5, "MULT18X18": 1, "MULT36X36": 4},
        "carry": {"ALU": 1},
        "muxf": {"MUX2_LUT[5-8]": 1},
    },
}


def synthesize(
    folder: str | os.PathLike[str], family: str, top: str = "hwnn_core", *, dsp: bool = True
) -> dict[str, Any]:
    """Yosys's count for the folder's core. Pass `dsp=False` for a part without multipliers."""
    command = synth_script(_synth_command(family, dsp), top)
    script, outputs = f"{command}; tee -q -o stat stat -json", ["stat"]
    if family == "xc7":
        script, outputs = f"{script}; {_TIMING.format(top=top)}", [*outputs, "cells", "sta"]
    files = _run(Path(folder), "synthesis", script, outputs)
    stat = json.loads(files["stat"])
    cells = dict(sorted(stat["design"]["num_cells_by_type"].items()))
    cells.pop("$scopeinfo", None)
    return count_cells(cells, family) | {
        "cells": cells,
        "tool": "Yosys",
        "version": stat["creator"].split()[1],
        "command": command,
        **(_timing(files, top) if family == "xc7" else {}),
    }


def _timing(files: Mapping[str, bytes], top: str) -> dict[str, Any]:
    """The cell delay leaves routing out, so it gives no Fmax."""
    arrival = re.search(rb"Latest arrival time in '.*' is (\d+)", files["sta"])
    return {
        "longest_paths": longest_paths(json.loads(files["cells"])["modules"][top]["cells"]),
        "cell_delay_ns": int(arrival[1]) / 1000 if arrival else None,
    }


def netlist(folder: str | os.PathLike[str], family: str) -> str:
    """The synthesised core as Verilog, with the contents of its init files inside its cells."""
    script = synth_script(_synth_command(family, True), "hwnn_core") + "; write_verilog -noattr out"
    return _run(Path(folder), "netlist", script, ["out"])["out"].decode()


def synth_script(command: str, top: str) -> str:
    """Run a `synth_*` command on `top`.

    Yosys 0.71 reorders an iCE40 block RAM's contents with XORs, so undefined padding bits wipe out
    real ones and the bitstream holds wrong tables. The padding is set to 0 before that step.
    """
    whole = f"{command} -top {top}"
    if not command.startswith("synth_ice40"):
        return whole
    return (
        f"{whole} -run :map_ram; memory_libmap -lib +/ice40/brams.txt; "
        f"setundef -zero -params t:$__ICE40_RAM4K_; {whole} -run map_ram:"
    )


def count_cells(cells: Mapping[str, int], family: str) -> dict[str, Any]:
    counts = {}
    for figure, weights in _WEIGHTS[family].items():
        total = sum(
            number * weight
            for cell, number in cells.items()
            for pattern, weight in weights.items()
            if re.fullmatch(pattern, cell)
        )
        counts[figure] = int(total) if total == int(total) else total
    return counts


def core_sources(folder: Path) -> dict[str, bytes]:
    """The core and each init file that it names."""
    sources = {CORE_FILE: read_source(folder, CORE_FILE)}
    for name in sorted(set(re.findall(rb'"([\w.-]+\.hex)"', sources[CORE_FILE]))):
        sources[name.decode()] = read_source(folder, name.decode())
    return sources


def read_source(folder: Path, name: str) -> bytes:
    try:
        return (folder / name).read_bytes()
    except OSError as error:
        kind = "init file " if name.endswith(".hex") else ""
        raise InputError(
            f"Cannot read the {kind}{name} in {folder}: {error.strerror}. Run `hwnn build` again."
        ) from None


def _synth_command(family: str, dsp: bool) -> str:
    if family not in _SYNTH:
        raise InputError(f"There is no family {family!r}. Choose from {', '.join(_SYNTH)}.")
    return _SYNTH[family] if dsp else _SYNTH[family].removesuffix(" -dsp")


def _run(folder: Path, job: str, script: str, outputs: list[str]) -> dict[str, bytes]:
    command = ["yosys", "-q", "-l", "yosys.txt", "-p", f"read_verilog {CORE_FILE}; {script}"]
    return run_cached(job, core_sources(folder), [command], outputs, folder / "logs")
