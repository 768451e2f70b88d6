"""Every file of a build folder, as content."""

from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from hwnn.compiler import report as reports
from hwnn.compiler.board_files import board_files
from hwnn.compiler.design import Design
from hwnn.compiler.page import PAGE, design_page
from hwnn.compiler.report import Report
from hwnn.gateware.core import Core
from hwnn.gateware.emit import emit
from hwnn.store import envelope
from hwnn.store.model_file import StoredModel, fingerprint

CORE = "hwnn_core"


def build_files(design: Design, file_layout: object = None) -> dict[str, str | bytes]:
    network, board, plan = design.network, design.options.board, design.candidate.plan()
    sources = emit(Core(plan, design.interface), CORE)
    init_files = sorted(name for name in sources if name.endswith(".hex"))
    report: Report = _report(design) | {"plan": plan.describe(), "init_files": init_files}
    if file_layout:  # so that `encode` and `verify` pick the same columns as `predict`
        report["file_layout"] = file_layout
    if board:
        sources |= board_files(board, design.interface, report["fingerprint"], init_files)
    templates = Environment(
        loader=PackageLoader("hwnn.compiler", "."),
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    return {
        **sources,
        reports.NETWORK: envelope.wrap(
            StoredModel("network", {}, {"network_": network}).to_payload()
        ),
        f"{CORE}.vlt": Path(__file__).with_name(f"{CORE}.vlt").read_text("utf-8"),
        "README.md": templates.get_template("readme.md.jinja").render(report, files=sources),
        reports.REPORT: reports.report_text(report),
        PAGE: design_page(report, network),
    }


def _report(design: Design) -> Report:
    candidate, board, device = design.candidate, design.options.board, design.options.target.board
    formula = reports.FORMULA | {"part": device.part}
    stages = {name: cost.as_dict() for name, cost in candidate.stages.items()}
    return {
        "format": reports.FORMAT,
        "board": board.name if board else None,
        "architecture": candidate.architecture,
        "fits": design.fits,
        "part": device.part,
        "family": device.family,
        "clock_mhz": device.clock_mhz,
        "capacity": device.capacity,
        "timing": reports.timing_section(candidate.timing, design.interface.beats),
        "resources": {
            "estimate": candidate.cost.as_dict() | formula | {"stages": stages},
            "synthesis": None,
            "routed": None,
        },
        "wrapper": {"estimate": design.wrapper_cost.as_dict() | formula} if board else None,
        "to_make_smaller": candidate.advice,
        "model": design.network.describe(),
        "fingerprint": fingerprint(design.network),
        "options": design.options.as_dict(),
        "interface": reports.interface_section(design.network, design.interface),
    }
