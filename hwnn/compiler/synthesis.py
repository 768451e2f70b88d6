"""Add Yosys's count to a build's report."""

from dataclasses import replace
from pathlib import Path

from hwnn.compiler.choose import require_fit
from hwnn.compiler.folder import tool_outputs
from hwnn.compiler.options import Options
from hwnn.compiler.report import Figures, Report, core_files, write_report
from hwnn.netlist.cost import Cost
from hwnn.protocol.names import CoreFiles
from hwnn.toolchain import yosys


def synthesize(folder: Path, report: Report, *, portable: bool) -> Cost:
    """Count the file that the board's flow reads, and with `portable` the other form as well."""
    options, resources = Options.from_dict(report["options"]), report["resources"]
    target, device = options.target, options.target.board

    def counted(core: CoreFiles) -> Figures:
        with tool_outputs(folder):
            figures = yosys.synthesize(folder, core, device)
        return figures | {"source": "synthesis", "part": device.part}

    resources["synthesis"] = figures = counted(core_files(report))
    cost = Cost.of(figures)
    whole = target.family.placed(cost)
    if mapped := resources["mapped"]:  # Yosys does not see what the router adds
        whole = replace(cost, lut=max(cost.lut, mapped.get("occupied", 0)))
        if portable:
            resources["portable_synthesis"] = counted(core_files(report, portable=True))
    if wrapper := report["wrapper"]:
        whole += target.family.placed(Cost.of(wrapper["estimate"]))
    report["fits"] = not target.lacks(whole)
    write_report(folder, report)
    if options.board:
        source = "Yosys's count" + (", with the serial link's estimate," if wrapper else "")
        require_fit(whole, target, source, report["to_make_smaller"])
    return cost
