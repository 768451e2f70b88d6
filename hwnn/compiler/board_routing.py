"""Route a build, and add what that shows to its report."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from hwnn.boards import Board
from hwnn.compiler.board_cost import core_speed, link_speed
from hwnn.compiler.board_files import harness_files
from hwnn.compiler.folder import altered_files, tool_outputs
from hwnn.compiler.options import Options
from hwnn.compiler.report import Report, core_files, require_same_build, write_report
from hwnn.errors import CheckFailed, DoesNotFit, InputError
from hwnn.protocol.beats import Interface
from hwnn.toolchain.bitstream import make_bitstream, route_harness


@dataclass(frozen=True)
class Routed:
    """What a placed and routed design uses, and the fastest clock that it allows."""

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
    board, timing = replace(_board(report), clock_mhz=report["clock_mhz"]), report["timing"]
    require_same_build(folder, report)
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
    harness = harness_files(_board(report), interface, core_files(report))
    with tool_outputs(folder):
        routed = route_harness(folder, harness)
    speed = core_speed(report["timing"], routed["fmax_mhz"])
    report["harness"] = routed | {"source": "routed", "core_at_fmax": speed}
    write_report(folder, report)
    return Routed.of(routed)


def require_built_tables(folder: Path) -> None:
    """A board with other tables would still give the model's id, and wrong answers under it."""
    if altered := [name for name in altered_files(folder) if name.endswith(".hex")]:
        raise CheckFailed(
            f"The init file {folder / altered[0]} is missing or has changed since it was built. "
            "Run `hwnn build` again."
        )


def _board(report: Report) -> Board:
    board = Options.from_dict(report["options"]).board
    if board is None or board.platform is None:
        raise InputError(
            "Only a build for a board can be routed. Build with a --board that has pins."
        )
    return board
