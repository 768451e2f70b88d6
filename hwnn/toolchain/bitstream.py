"""From a build folder to a bitstream, and from there onto the board."""

import json
import os
import re
import shlex
import shutil
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from hwnn.errors import CheckFailed, DoesNotFit, InputError
from hwnn.protocol.names import TOP
from hwnn.targets import families
from hwnn.targets.family import Flow
from hwnn.toolchain import openxc7
from hwnn.toolchain.route_reports import overused_sites, parse_nextpnr, parse_openxc7, parse_vivado
from hwnn.toolchain.run import OPENXC7_TOOLS, ToolFailed, find_tool, run_cached, run_tool
from hwnn.toolchain.yosys import read_source, read_sources

BOARD_FILE = "board.json"
_VIVADO_REPORTS = (f"{TOP}_utilization.rpt", f"{TOP}_timing.rpt")

# openFPGALoader only prints these, and exits 0: a flash that reads back wrong, a Gowin's checksum
# that differs, and an FPGA that does not start.
_LOADER_FAILURE = re.compile(r"Verification failed.*|.*\bFAIL\b.*")


def read_board(folder: Path) -> dict[str, Any]:
    """The board's facts and the tools' commands, as the compiler wrote them."""
    if not (folder / BOARD_FILE).is_file():
        raise InputError(
            f"{folder} is not a build for a board. Make one with `hwnn build --board BOARD`."
        )
    try:
        board = json.loads(read_source(folder, BOARD_FILE))
        names = [*board["sources"], board["bitstream"]]
        plain = all(re.fullmatch(r"(mapped/)?\w[\w.]*", name) for name in names)
        if not plain or board["family"] not in families():
            raise ValueError
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{folder / BOARD_FILE} is damaged. Run `hwnn build` again.") from None
    return board


def make_bitstream(folder: str | os.PathLike[str]) -> dict[str, Any]:
    """Synthesise, route and pack the board's top level. Missed timing leaves no bitstream."""
    folder = Path(folder)
    board = read_board(folder)
    target = folder / "bitstream" / board["bitstream"]
    run = _runner(folder, board)
    target.unlink(missing_ok=True)
    sources = read_sources(folder, board["sources"])
    routed, bitstream = run(board, sources, folder / "logs")
    if routed["fmax_mhz"] < board["clock_mhz"] or routed.get("hold_slack_ns", 0) < 0:
        path = routed.get("critical_path")
        raise CheckFailed(
            f"Timing is not met, so there is no bitstream: the design reaches "
            f"{routed['fmax_mhz']:g} MHz and {board['name']} runs at {board['clock_mhz']:g} MHz. "
            + (f"The slowest path runs from {path['from']} to {path['to']}. " if path else "")
            + "Try a lower --clock-mhz, a longer --latency or another --arch. "
            + f"The logs are in {folder / 'logs'}."
        )
    # The copies beside the bitstream say what it was made from.
    for name, content in (sources | {target.name: bitstream}).items():
        (target.parent / name).parent.mkdir(parents=True, exist_ok=True)
        (target.parent / name).write_bytes(content)
    return routed | {
        "covers": "core and link",
        "clock_mhz": board["clock_mhz"],
        "bitstream": f"bitstream/{target.name}",
    }


def _runner(folder: Path, board: Mapping[str, Any]) -> Callable[..., tuple[dict[str, Any], bytes]]:
    if not _flow(board).uses_vivado:
        return partial(_run_open, job="bitstream", pack=True)
    if shutil.which("vivado"):
        return _run_vivado
    if "open_commands" in board and all(map(shutil.which, OPENXC7_TOOLS)):
        return _run_openxc7
    raise CheckFailed(
        f"A bitstream for {board['name']} needs Vivado on PATH, or openXC7 "
        f"({', '.join(OPENXC7_TOOLS)}). The project is complete; where Vivado is, run: "
        f"vivado -mode batch -source {shlex.quote(str(folder / f'{TOP}.tcl'))}"
    )


def route_harness(folder: str | os.PathLike[str], harness: Mapping[str, str]) -> dict[str, Any]:
    """Route the folder's core inside the files of `harness_files`, for the core's own Fmax."""
    folder, board = Path(folder), json.loads(harness[BOARD_FILE])
    if _flow(board).uses_vivado:
        raise InputError("The harness is routed by nextpnr. Choose an iCE40, ECP5 or Gowin board.")
    sources = read_sources(folder, (name for name in board["sources"] if name not in harness))
    sources |= {name: text.encode() for name, text in harness.items()}
    routed, _ = _run_open(board, sources, folder / "logs", "harness", pack=False)
    return routed | {"covers": "core and harness"}


def program(folder: str | os.PathLike[str], *, flash: bool = False) -> Path:
    """Load the bitstream with openFPGALoader; with `flash`, so that it outlasts a power cycle."""
    folder = Path(folder)
    board = read_board(folder)
    bitstream = folder / "bitstream" / board["bitstream"]
    if not bitstream.is_file():
        raise InputError(f"{folder} has no bitstream. Make one with `hwnn build --bitstream`.")
    copies = {name: bitstream.parent / name for name in board["sources"]}
    if not copies[f"{TOP}.v"].is_file() or any(
        copy.read_bytes() != read_source(folder, name)
        for name, copy in copies.items()
        if copy.is_file()
    ):
        raise InputError(f"{bitstream} was made from an earlier build. Make the bitstream again.")
    if not board.get("programmer"):
        raise InputError(
            f"The profile of {board['name']} names no programmer. Add one from "
            f"`openFPGALoader --list-boards` and build again, or load {bitstream} yourself."
        )
    arguments = ["--board", board["programmer"], *(["--write-flash"] if flash else [])]
    flow, log = _flow(board), folder / "logs/program.log"
    arguments += ["--verify"] if flow.reads_flash and (flash or flow.flash_only) else []
    log.parent.mkdir(exist_ok=True)
    run_tool(find_tool("openFPGALoader"), [*arguments, bitstream.name], bitstream.parent, log)
    if failure := _LOADER_FAILURE.search(log.read_text(errors="replace")):
        raise CheckFailed(f"openFPGALoader failed: {failure[0].strip()}. See {log}.")
    return bitstream


def _flow(board: Mapping[str, Any]) -> Flow:
    return families()[board["family"]].flow


def _run_open(
    board: Mapping[str, Any], sources: Mapping[str, bytes], logs: Path, job: str, *, pack: bool
) -> tuple[dict[str, Any], bytes]:
    synth, route, packer = board["commands"]
    commands, outputs = (
        [synth, route, *([packer] if pack else [])],
        ([board["bitstream"]] if pack else []),
    )
    files, log = _route(board, job, sources, commands, ["nextpnr.json", *outputs], logs)
    routed = parse_nextpnr(files["nextpnr.json"].decode(), log, board["family"])
    routed |= {"version": find_tool(route[0]).version.partition(".post")[0], "part": board["part"]}
    return routed, files.get(board["bitstream"], b"")


def _run_openxc7(
    board: Mapping[str, Any], sources: Mapping[str, bytes], logs: Path
) -> tuple[dict[str, Any], bytes]:
    commands = openxc7.with_databases(board["open_commands"])
    try:
        files, log = _route(board, "bitstream", sources, commands, [board["bitstream"]], logs)
    except ToolFailed as error:
        advice = openxc7.missing_database(board["open_commands"])
        raise ToolFailed(f"{error} {advice}" if advice else str(error), error.output) from None
    return parse_openxc7(log) | {"part": board["part"]}, files[board["bitstream"]]


def _route(
    board: Mapping[str, Any],
    job: str,
    sources: Mapping[str, bytes],
    commands: list[list[str]],
    outputs: list[str],
    logs: Path,
) -> tuple[dict[str, bytes], str]:
    """Run Yosys, nextpnr and any packers. Gives the outputs and nextpnr's log."""
    synth, route, *packers = commands
    # Timing is judged by the caller, from the figures that nextpnr would otherwise not give.
    commands = [synth, [*route, "--timing-allow-fail"], *packers]
    try:
        files = run_cached(job, sources, commands, outputs, logs)
    except ToolFailed as error:
        if overused := overused_sites(error.output):
            raise DoesNotFit(
                f"The design does not fit {board['name']}: it needs {' and '.join(overused)}. "
                "Try a smaller model, --no-scores, --bus-width 8 or a larger board."
            ) from None
        raise
    return files, (logs / f"{job}-{route[0]}.log").read_text(errors="replace")


def _run_vivado(
    board: Mapping[str, Any], sources: Mapping[str, bytes], logs: Path
) -> tuple[dict[str, Any], bytes]:
    names = [f"bitstream/{name}" for name in (*_VIVADO_REPORTS, board["bitstream"])]
    files = run_cached("bitstream", sources, board["commands"], names, logs)
    utilization, timing, bitstream = (files[name] for name in names)
    for name, report in zip(_VIVADO_REPORTS, (utilization, timing), strict=True):
        (logs / name).write_bytes(report)
    routed = parse_vivado(
        utilization.decode(errors="replace"), timing.decode(errors="replace"), board["clock_mhz"]
    )
    return routed | {"part": board["part"]}, bitstream
