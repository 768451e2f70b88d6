"""Route a build, and add what that shows to its report."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hwnn.boards import Board
from hwnn.compiler.board_cost import core_speed, link_speed
from hwnn.compiler.board_files import harness_files
from hwnn.compiler.design import Options
from hwnn.compiler.folder import altered_init_files, tool_outputs
from hwnn.compiler.report import Report, write_report
from hwnn.errors import CheckFailed, DoesNotFit, InputError
from hwnn.protocol.beats import Interface
from hwnn.toolchain.bitstream import make_bitstream, route_harness


@dataclass(frozen=True)
class Routed:
    lut: int
    ff: int
    bram: float
    dsp: float
    fmax_mhz: float
    path: Path | None  # of the bitstream

    @classmethod
    def of(cls, figures: dict[str, Any], path: Path | None = None) -> "Routed":
        lut, ff, bram, dsp = (figures[name] for name in ("lut", "ff", "bram", "dsp"))
        return cls(lut, ff, bram, dsp, figures["fmax_mhz"], path)


def bitstream(folder: Path, report: Report, interface: Interface) -> Routed:
    board, timing = _board(report), report["timing"]
    require_built_tables(folder)
    report["resources"]["routed"] = report["speed"] = None
    try:
        with tool_outputs(folder):
            routed = make_bitstream(folder)
        report["fits"] = True
        report["resources"]["routed"] = routed | {"source": "routed"}
        report["speed"] = {
            "core": core_speed(timing, board.clock_mhz),
            "core_at_fmax": core_speed(timing, routed["fmax_mhz"]),
            "link": link_speed(timing, interface, board),
        }
    except DoesNotFit:
        report["fits"] = False
        raise
    finally:
        write_report(folder, report)
    return Routed.of(routed, folder / routed["bitstream"])


def route_core(folder: Path, report: Report, interface: Interface) -> Routed:
    harness = harness_files(_board(report), interface, report["init_files"])
    with tool_outputs(folder):
        routed = route_harness(folder, harness)
    speed = core_speed(report["timing"], routed["fmax_mhz"])
    report["harness"] = routed | {"source": "routed", "core_at_fmax": speed}
    write_report(folder, report)
    return Routed.of(routed)


def require_built_tables(folder: Path) -> None:
    """A board with other tables would still give the model's id, and wrong answers under it."""
    if altered := altered_init_files(folder):
        raise CheckFailed(
            f"The init file {folder / altered[0]} is missing or has changed since it was built. "
            "Run `hwnn build` again."
        )


def _board(report: Report) -> Board:
    board = Options.from_dict(report["options"]).board
    if board is None:
        raise InputError("Only a build for a board can be routed. Build with --board.")
    return board
