"""Add Yosys's count to a build's report."""

from pathlib import Path

from hwnn.compiler.choose import require_fit
from hwnn.compiler.folder import tool_outputs
from hwnn.compiler.options import Options
from hwnn.compiler.report import Report, core_files, write_report
from hwnn.netlist.cost import Cost
from hwnn.toolchain import yosys


def synthesize(folder: Path, report: Report) -> Cost:
    options = Options.from_dict(report["options"])
    target, device = options.target, options.target.board
    with tool_outputs(folder):
        counted = yosys.synthesize(folder, core_files(report), device)
    cost = whole = Cost.of(counted)
    if wrapper := report["wrapper"]:
        whole += Cost.of(wrapper["estimate"])
    report["resources"]["synthesis"] = counted | {"source": "synthesis", "part": device.part}
    report["fits"] = not target.lacks(whole)
    write_report(folder, report)
    if options.board:
        source = "Yosys's count" + ", with the serial link's estimate," * bool(wrapper)
        require_fit(whole, target, source, report["to_make_smaller"])
    return cost
