"""openXC7, the open flow for 7-series: nextpnr-xilinx and Project X-Ray's packers."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from string import Template

from hwnn.protocol.names import TOP
from hwnn.toolchain.run import yosys_command

CONSTRAINTS = f"{TOP}_openxc7.xdc"
# The variables that name its two databases, and where packages put them.
DATABASES = {
    "CHIPDB": "/usr/share/nextpnr/xilinx-chipdb",
    "PRJXRAY_DB_DIR": "/usr/share/nextpnr/prjxray-db",
}
_SERIES = {"a": "artix7", "k": "kintex7", "s": "spartan7", "v": "virtex7", "z": "zynq7"}


def commands(
    device: str, package: str, speed: str, verilog: Sequence[str], mhz: float
) -> list[list[str]]:
    """From Verilog to a bitstream. A word may start with one of DATABASES, as ${NAME}."""
    # Project X-Ray knows no temperature or low-power grades, whose bitstreams are the same.
    chip = f"{device.lower().removesuffix('i')}{package.lower()}"
    part, series = f"{chip}-{speed[0]}", f"${{PRJXRAY_DB_DIR}}/{_SERIES[chip[3]]}"
    script = (
        f"read_verilog {' '.join(verilog)}; synth_xilinx -family xc7 -flatten -abc9 -top {TOP}; "
        f"delete t:$scopeinfo; write_json {TOP}.json"  # older releases try to place those
    )
    route = (
        f"nextpnr-xilinx --chipdb ${{CHIPDB}}/{chip}.bin --xdc {CONSTRAINTS} --json {TOP}.json "
        f"--fasm {TOP}.fasm --freq {mhz:g} --seed 1"
    )
    frames = f"fasm2frames --part {part} --db-root {series} {TOP}.fasm {TOP}.frames"
    pack = (
        f"xc7frames2bit --part_file {series}/{part}/part.yaml --part_name {part} "
        f"--frm_file {TOP}.frames --output_file {TOP}.bit"
    )
    return [yosys_command(script), route.split(), frames.split(), pack.split()]


def constraints(xdc: str) -> str:
    """The pins of Vivado's file. nextpnr would take a value's quotes for a part of it."""
    return "\n".join(re.findall(r"(?m)^set_property .*\[get_ports .*", xdc)).replace('"', "")


def with_databases(steps: Sequence[Sequence[str]]) -> list[list[str]]:
    folders = {
        name: Path(os.environ.get(name) or usual).absolute() for name, usual in DATABASES.items()
    }
    return [[Template(word).safe_substitute(folders) for word in step] for step in steps]


def missing_database(steps: Sequence[Sequence[str]]) -> str | None:
    """What to do about the first file of a database that is not there."""
    for step, expanded in zip(steps, with_databases(steps), strict=True):
        for word, path in zip(step, expanded, strict=True):
            if (variable := re.match(r"\$\{(\w+)", word)) and not Path(path).exists():
                return f"There is no {path}. Set {variable[1]} to the folder of that database."
    return None
