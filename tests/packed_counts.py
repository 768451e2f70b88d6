"""What nextpnr's packer makes of a mapped core."""

import json

from hwnn.targets import families
from hwnn.toolchain.run import run_cached

ROUTERS = {
    "ice40": "nextpnr-ice40 --up5k --package sg48",
    "ecp5": "nextpnr-ecp5 --85k --package CABGA381",
    "gowin": "nextpnr-himbaechel --device GW1NR-LV9QN88PC6/I5 --vopt family=GW1N-9C",
}


def packed_luts(build):
    """LUT positions or logic cells. The ports go after synthesis, as no part has the pins."""
    report = build.report
    flow, name = families()[report["family"]].flow, report["name"]
    synth = f"{flow.synth(report['part'], False)}{flow.core_only} -top {name}"
    script = f"read_verilog core.v; {synth}; delete -port {name}; write_json core.json"
    pack = f"{ROUTERS[report['family']]} --json core.json --pack-only --report packed.json"
    core = {"core.v": (build.folder / f"mapped/{name}.v").read_bytes()}
    commands = [["yosys", "-q", "-p", script], pack.split()]
    files = run_cached("packing", core, commands, ["packed.json"], build.folder / "logs")
    (site,) = flow.sites["lut"]
    return json.loads(files["packed.json"])["utilization"][site]["used"]
