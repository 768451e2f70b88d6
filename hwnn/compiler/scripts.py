"""The scripts with which a user runs the tools on a build folder, without hwnn."""

import re
import shlex
from collections.abc import Mapping, Sequence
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
            *_require_timing("-setup -hold", f"{TOP}_timing.rpt"),
        ],
    }
    if re.fullmatch(r"xc\w+-\w+", part):  # amaranth-boards has the wrong one for the Arty A7-100T
        stock = re.sub(r'-part "?[\w-]+"?', f"-part {part}", stock)
    for anchor, lines in before.items():
        head, tail = stock.split(f"\n{anchor}")
        stock = "\n".join([head, *lines, anchor + tail])
    return "\n".join([*start, stock])


def _require_timing(checks: str, report: str) -> list[str]:
    return [
        f"foreach check {{{checks}}} {{",
        "    set slack [get_property SLACK [get_timing_paths $check]]",
        "    if {[string match -* $slack]} {",
        f'        error "ERROR: timing is not met, by $slack ns ({report})"',
        "    }",
        "}",
    ]


def shell_script(
    commands: Sequence[Sequence[str]],
    sources: Sequence[str],
    bitstream: str,
    folders: Mapping[str, str],
) -> str:
    """`folders` has the variables that words may start with, each with its default.

    The old bitstream goes first, so that a failure cannot leave it beside the new sources.
    """

    def quoted(word: str) -> str:
        variable = re.match(r"\$\{\w+\}", word)
        rest = shlex.quote(word[variable.end() :] if variable else word)
        return f'"{variable[0]}"{rest}' if variable else rest

    copies = _copies(sources)
    return "\n".join(
        [
            "#!/bin/sh",
            "# The steps of `hwnn build --bitstream`, for tools of these names on PATH.",
            "set -e",
            *(f'{name}="${{{name}:-{usual}}}"  # a full path' for name, usual in folders.items()),
            'cd "$(dirname "$0")"',
            shlex.join(["rm", "-f", f"bitstream/{bitstream}"]),
            shlex.join(["mkdir", "-p", *copies]),
            *(shlex.join(["cp", *names, folder]) for folder, names in copies.items()),
            "cd bitstream",
            *(" ".join(map(quoted, command)) for command in commands),
        ]
    )


def _copies(sources: Sequence[str]) -> dict[str, list[str]]:
    """The sources, by the folder that each is copied to."""
    copies: dict[str, list[str]] = {}
    for name in sources:
        copies.setdefault(dirname(f"bitstream/{name}"), []).append(name)
    return copies


def vivado_out_of_context(core: CoreFiles, part: str, mhz: float, register_ns: float) -> str:
    """Each port is timed as if it led to a register, which takes `register_ns` of the period."""
    name, inputs = core.module, "[get_ports -filter {DIRECTION == IN && NAME != clk}]"
    return "\n".join(
        [
            f"# Run with: vivado -mode batch -source {name}_ooc.tcl",
            "cd [file dirname [file normalize [info script]]]",
            "set_msg_config -id {Synth 8-4445} -new_severity ERROR",
            f"read_verilog {core.verilog}",
            f"synth_design -mode out_of_context -top {name} -part {part}",
            f"create_clock -name clk -period {1000 / mhz:.3f} [get_ports clk]",
            "# Without these, the logic before the first register would go untimed.",
            f"set_input_delay -clock clk {register_ns:g} {inputs}",
            f"set_output_delay -clock clk {register_ns:g} [all_outputs]",
            *("opt_design", "place_design", "route_design"),
            f"report_utilization -file {name}_utilization.rpt",
            f"report_timing_summary -file {name}_timing.rpt",
            f"write_checkpoint -force {name}.dcp",
            *_require_timing("-setup", f"{name}_timing.rpt"),
            "",
        ]
    )


def yosys_out_of_context(core: CoreFiles, synth: str) -> str:
    name = core.module
    script = f"read_verilog {core.verilog}; {synth}; stat; write_json {name}_ooc.json"
    return f'#!/bin/sh\nset -e\ncd "$(dirname "$0")"\n{shlex.join(["yosys", "-p", script])}\n'
