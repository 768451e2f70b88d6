"""What nextpnr and Vivado say of a routed design."""

import json
import re
from typing import Any

from hwnn.errors import CheckFailed
from hwnn.targets import families
from hwnn.targets.family import weighed

_VIVADO_ROWS = {
    "lut": "Slice LUTs",
    "ff": "Slice Registers",
    "bram": "Block RAM Tile",
    "dsp": "DSPs",
}

_SITE_ROW = re.compile(r"(\w+): +(\d+)/ *(\d+) +\d+%")  # of nextpnr's log: used, and available
# nextpnr-xilinx counts the two halves of a LUT apart.
_OPENXC7_SITES: dict[str, dict[str, float]] = {
    "lut": {"SLICE_LUTX": 1},
    "ff": {"SLICE_FFX": 1},
    "bram": {"RAMB36E1_RAMB36E1": 1, "RAMB18E1_RAMB18E1": 0.5},
    "dsp": {"DSP48E1_DSP48E1": 1},
}


def parse_nextpnr(report: str, log: str, family: str) -> dict[str, Any]:
    """Use, Fmax and the slowest path's ends, from nextpnr's `--report` file and its log."""
    data = json.loads(report)
    if not data["fmax"]:
        raise CheckFailed("nextpnr found no clocked path, so synthesis has removed the design.")
    flow, used = families()[family].flow, {k: v["used"] for k, v in data["utilization"].items()}
    figures = weighed(used, flow.sites or {})
    if flow.flip_flops_in_log:
        figures["ff"] = sum(map(int, re.findall(flow.flip_flops_in_log, log)))
    clock = min(data["fmax"], key=lambda name: data["fmax"][name]["achieved"])
    steps = next(
        path["path"]
        for path in data["critical_paths"]
        if path["from"].endswith(clock) and path["to"].endswith(clock)
    )
    nets = [step["net"] for step in steps if "net" in step]
    fmax = data["fmax"][clock]["achieved"]
    return figures | {
        "fmax_mhz": int(fmax * 100) / 100,  # never rounded up past a target
        "critical_path": {"from": nets[0], "to": steps[-1]["to"]["cell"]},
        "tool": "nextpnr",
    }


def parse_openxc7(log: str) -> dict[str, Any]:
    """Use and Fmax from the log of nextpnr-xilinx, not all of whose releases write a report."""
    # Each clock is timed after placing and again after routing, and the last figure stays.
    clocks = dict(re.findall(r"Max frequency for clock +'(.*)': ([\d.]+) MHz", log))
    used = {site: int(count) for site, count, _ in _SITE_ROW.findall(log)}
    if not clocks or "SLICE_LUTX" not in used:
        raise CheckFailed(
            "nextpnr-xilinx gave no timing or no use. See its log in the build's logs/."
        )
    figures = weighed(used, _OPENXC7_SITES)
    return figures | {"fmax_mhz": min(map(float, clocks.values())), "tool": "nextpnr-xilinx"}


def overused_sites(log: str) -> list[str]:
    """What a design that nextpnr could not place has too much of."""
    rows = _SITE_ROW.findall(log)
    return [f"{int(n):,} {site} of {int(most):,}" for site, n, most in rows if int(n) > int(most)]


def parse_vivado(utilization: str, timing: str, clock_mhz: float) -> dict[str, Any]:
    """Use and Fmax, from the texts of `report_utilization` and `report_timing_summary`."""
    figures: dict[str, Any] = {
        figure: _plain(float(_find(rf"^\| {row}\*? +\| +([\d.]+) \|", utilization, row)))
        for figure, row in _VIVADO_ROWS.items()
    }
    summary = r"Design Timing Summary(?s:.*?)^ +WNS\(ns\).*\n[ -]+\n +"
    number = r"(-?\d+\.\d+)"
    setup = float(_find(summary + number, timing, "setup slack"))
    hold = float(_find(summary + r"(?:\S+ +){4}" + number, timing, "hold slack"))
    return figures | {
        "fmax_mhz": int(1e5 / (1000 / clock_mhz - setup)) / 100,
        "setup_slack_ns": setup,
        "hold_slack_ns": hold,
        "tool": "Vivado",
        "version": _find(r"Tool Version *: Vivado v\.?(\S+)", utilization, "version"),
    }


def _find(pattern: str, text: str, what: str) -> str:
    if match := re.search(pattern, text.replace("\r\n", "\n"), re.MULTILINE):
        return match[1]
    raise CheckFailed(f"Vivado's report gives no {what}. See the reports in the build's logs/.")


def _plain(number: float) -> float:
    return int(number) if number == int(number) else number
