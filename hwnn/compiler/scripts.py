"""The scripts with which a user runs the tools on a build folder, without hwnn."""

import re
import shlex
from collections.abc import Sequence
from posixpath import dirname

from hwnn.protocol.names import TOP, CoreFiles


def vivado_script(stock: str, part: str, sources: Sequence[str], added: Sequence[str]) -> str:
    """Amaranth's script, with the core's files added and a stop at missed timing."""
    start = [
        f"# Run with: vivado -mode batch -source {TOP}.tcl",
        "# Vivado works in bitstream/, where $readmemh then finds the init files.",
        "cd [file dirname [file normalize [info script]]]",
        f"file delete bitstream/{TOP}.bit bitstream/{TOP}.bin",
        *(f"file mkdir {folder}" for folder in _copies(sources)),
        *(f"file copy -force {name} bitstream/{name}" for name in sources),
        "cd bitstream",
    ]
    before = {
        f"add_files {TOP}.v": [f"add_files {name}" for name in added],
        "synth_design": [
            "# An init file that Vivado cannot read is otherwise only a warning.",
            "set_msg_config -id {Synth 8-4445} -new_severity ERROR",
        ],
        "write_bitstream": [
            f"report_utilization -file {TOP}_utilization.rpt",
            "foreach check {-setup -hold} {",
            "    set slack [get_property SLACK [get_timing_paths $check]]",
            "    if {[string match -* $slack]} {",
            f'        error "ERROR: timing is not met, by $slack ns ({TOP}_timing.rpt)"',
            "    }",
            "}",
        ],
    }
    if re.fullmatch(r"xc\w+-\w+", part):  # amaranth-boards has the wrong one for the Arty A7-100T
        stock = re.sub(r'-part "?[\w-]+"?', f"-part {part}", stock)
    for anchor, lines in before.items():
        head, tail = stock.split(f"\n{anchor}")
        stock = "\n".join([head, *lines, anchor + tail])
    return "\n".join([*start, stock])


def shell_script(commands: Sequence[Sequence[str]], sources: Sequence[str], bitstream: str) -> str:
    """The old bitstream goes first, so that a failure cannot leave it beside the new sources."""
    copies = _copies(sources)
    return "\n".join(
        [
            "#!/bin/sh",
            "# The steps of `hwnn build --bitstream`, for tools of these names on PATH.",
            "set -e",
            'cd "$(dirname "$0")"',
            shlex.join(["rm", "-f", f"bitstream/{bitstream}"]),
            shlex.join(["mkdir", "-p", *copies]),
            *(shlex.join(["cp", *names, folder]) for folder, names in copies.items()),
            "cd bitstream",
            *map(shlex.join, commands),
        ]
    )


def _copies(sources: Sequence[str]) -> dict[str, list[str]]:
    """The sources, by the folder that each is copied to."""
    copies: dict[str, list[str]] = {}
    for name in sources:
        copies.setdefault(dirname(f"bitstream/{name}"), []).append(name)
    return copies


def vivado_out_of_context(core: CoreFiles, part: str, mhz: float) -> str:
    name = core.module
    return "\n".join(
        [
            f"# Run with: vivado -mode batch -source {name}_ooc.tcl",
            "cd [file dirname [file normalize [info script]]]",
            "set_msg_config -id {Synth 8-4445} -new_severity ERROR",
            f"read_verilog {core.verilog}",
            f"synth_design -mode out_of_context -top {name} -part {part}",
            f"create_clock -name clk -period {1000 / mhz:.3f} [get_ports clk]",
            *("opt_design", "place_design", "route_design"),
            f"report_utilization -file {name}_utilization.rpt",
            f"report_timing_summary -file {name}_timing.rpt",
            f"write_checkpoint -force {name}.dcp\n",
        ]
    )


def yosys_out_of_context(core: CoreFiles, synth: str) -> str:
    name = core.module
    script = f"read_verilog {core.verilog}; {synth} -top {name}; stat; write_json {name}_ooc.json"
    return f'#!/bin/sh\nset -e\ncd "$(dirname "$0")"\n{shlex.join(["yosys", "-p", script])}\n'
