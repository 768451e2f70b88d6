"""From a build folder to a bitstream, and from there onto the board."""

import json
import os
import shlex
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from hwnn.errors import CheckFailed, DoesNotFit, InputError
from hwnn.toolchain.route_reports import overused_sites, parse_nextpnr, parse_vivado
from hwnn.toolchain.run import ToolFailed, find_tool, run_cached, run_tool
from hwnn.toolchain.yosys import core_sources, read_source

BOARD_FILE = "board.json"
TOP_FILE = "hwnn_top.v"  # it holds the model's id, so its copy beside a bitstream dates that
_VIVADO_REPORTS = ("hwnn_top_utilization.rpt", "hwnn_top_timing.rpt")


def read_board(folder: Path) -> dict[str, Any]:
    """The board's facts and the tools' commands, as the compiler wrote them."""
    if not (folder / BOARD_FILE).is_file():
        raise InputError(
            f"{folder} is not a build for a board. Make one with `hwnn build --board BOARD`."
        )
    try:
        board = json.loads(read_source(folder, BOARD_FILE))
        names = [*board["sources"], board["bitstream"]]
        if any(Path(name).name != name or name.startswith("-") for name in names):
            raise ValueError
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{folder / BOARD_FILE} is damaged. Run `hwnn build` again.") from None
    return board


def make_bitstream(folder: str | os.PathLike[str]) -> dict[str, Any]:
    """Synthesise, route and pack the board's top level. Missed timing leaves no bitstream."""
    folder = Path(folder)
    board = read_board(folder)
    target = folder / "bitstream" / board["bitstream"]
    if board["family"] == "xc7" and shutil.which("vivado") is None:
        raise CheckFailed(
            f"A bitstream for {board['name']} needs Vivado, which is not on PATH. The project is "
            "complete; where Vivado is, run: vivado -mode batch -source "
            + shlex.quote(str(folder / "hwnn_top.tcl"))
        )
    target.unlink(missing_ok=True)
    sources = core_sources(folder) | {name: read_source(folder, name) for name in board["sources"]}
    if board["family"] == "xc7":
        routed, bitstream = _run_vivado(board, sources, folder / "logs")
    else:
        routed, bitstream = _run_open(board, sources, folder / "logs", "bitstream", pack=True)
    if routed["fmax_mhz"] < board["clock_mhz"] or routed.get("hold_slack_ns", 0) < 0:
        path = routed.get("critical_path")
        raise CheckFailed(
            f"Timing is not met, so there is no bitstream: the design reaches "
            f"{routed['fmax_mhz']:g} MHz and {board['name']} runs at {board['clock_mhz']:g} MHz. "
            + (f"The slowest path runs from {path['from']} to {path['to']}. " if path else "")
            + f"Try a smaller model or another --arch. The logs are in {folder / 'logs'}."
        )
    target.parent.mkdir(exist_ok=True)
    target.write_bytes(bitstream)
    target.with_name(TOP_FILE).write_bytes(sources[TOP_FILE])
    return routed | {
        "covers": "core and link",
        "clock_mhz": board["clock_mhz"],
        "bitstream": f"bitstream/{target.name}",
    }


def route_harness(folder: str | os.PathLike[str], harness: Mapping[str, str]) -> dict[str, Any]:
    """Route the folder's core inside the files of `harness_files`, for the core's own Fmax."""
    folder, board = Path(folder), json.loads(harness[BOARD_FILE])
    if board["family"] == "xc7":
        raise InputError("The harness is routed by nextpnr. Choose an iCE40, ECP5 or Gowin board.")
    sources = core_sources(folder) | {name: text.encode() for name, text in harness.items()}
    routed, _ = _run_open(board, sources, folder / "logs", "harness", pack=False)
    return routed | {"covers": "core and harness"}


def program(folder: str | os.PathLike[str], *, flash: bool = False) -> Path:
    """Load the bitstream with openFPGALoader; with `flash`, so that it outlasts a power cycle."""
    folder = Path(folder)
    board = read_board(folder)
    bitstream = folder / "bitstream" / board["bitstream"]
    if not bitstream.is_file():
        raise InputError(f"{folder} has no bitstream. Make one with `hwnn build --bitstream`.")
    made_from = bitstream.with_name(TOP_FILE)
    if made_from.is_file() and made_from.read_bytes() != read_source(folder, TOP_FILE):
        raise InputError(f"{bitstream} was made from an earlier build. Make the bitstream again.")
    if not board.get("programmer"):
        raise InputError(
            f"The profile of {board['name']} names no programmer. Add one from "
            f"`openFPGALoader --list-boards` and build again, or load {bitstream} yourself."
        )
    arguments = ["--board", board["programmer"], *["--write-flash"] * flash, bitstream.name]
    (folder / "logs").mkdir(exist_ok=True)
    run_tool(find_tool("openFPGALoader"), arguments, bitstream.parent, folder / "logs/program.log")
    return bitstream


def _run_open(
    board: Mapping[str, Any], sources: Mapping[str, bytes], logs: Path, job: str, *, pack: bool
) -> tuple[dict[str, Any], bytes]:
    synth, route, packer = board["commands"]
    # Timing is judged by the caller, from the report that nextpnr would otherwise not write.
    commands = [synth, [*route, "--timing-allow-fail"], *[packer] * pack]
    try:
        files = run_cached(
            job, sources, commands, ["nextpnr.json", *[board["bitstream"]] * pack], logs
        )
    except ToolFailed as error:
        if overused := overused_sites(error.output):
            raise DoesNotFit(
                f"The design does not fit {board['name']}: it needs {' and '.join(overused)}. "
                "Try a smaller model, --no-scores, --bus-width 8 or a larger board."
            ) from None
        raise
    log = (logs / f"{job}-{route[0]}.log").read_text(errors="replace")
    routed = parse_nextpnr(files["nextpnr.json"].decode(), log, board["family"])
    routed |= {"version": find_tool(route[0]).version.partition(".post")[0], "part": board["part"]}
    return routed, files.get(board["bitstream"], b"")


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
