"""Add Yosys's count to a build's report."""

from pathlib import Path

from hwnn.compiler.choose import require_fit
from hwnn.compiler.design import Options
from hwnn.compiler.folder import tool_outputs
from hwnn.compiler.report import Report, write_report
from hwnn.netlist.cost import Cost
from hwnn.toolchain import yosys


def synthesize(folder: Path, report: Report) -> Cost:
    options = Options.from_dict(report["options"])
    target, device = options.target, options.target.board
    with tool_outputs(folder):
        counted = yosys.synthesize(folder, device.family, dsp=device.capacity["dsp"] > 0)
    cost = whole = Cost.of(counted)
    if options.board:
        whole += Cost.of(report["wrapper"]["estimate"])
    report["resources"]["synthesis"] = counted | {"source": "synthesis", "part": device.part}
    report["fits"] = not target.lacks(whole)
    write_report(folder, report)
    if options.board:
        source = "Yosys's count, with the serial link's estimate,"
        require_fit(whole, target, source, report["to_make_smaller"])
    return cost
