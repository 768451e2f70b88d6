"""hwnn build"""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

import hwnn
from hwnn.cli import options as shared
from hwnn.cli.hardware import print_speed
from hwnn.cli.output import print_json, print_table

RESOURCES = {"lut": "LUTs", "ff": "flip-flops", "bram": "block RAMs", "dsp": "DSPs"}


def build(
    model: shared.Model,
    board: Annotated[
        str | None,
        Option("--board", metavar="BOARD", help="A name or a .toml profile; else the core alone."),
    ] = None,
    out: Annotated[
        Path | None, Option("-o", "--out", metavar="DIR", help="Else rtl_out/MODEL_BOARD.")
    ] = None,
    arch: Annotated[
        str | None, Option(metavar="A", help="The architecture; else the one that fits best.")
    ] = None,
    bus_width: Annotated[
        int | None, Option(metavar="BITS", help="Split a sample into beats of this width.")
    ] = None,
    interval: Annotated[
        int | None, Option(metavar="CYCLES", min=1, help="The most cycles between samples.")
    ] = None,
    no_scores: Annotated[bool, Option("--no-scores", help="Output the class alone.")] = False,
    reloadable: Annotated[
        bool, Option("--reloadable", help="Take new counters or a new β without a new bitstream.")
    ] = False,
    learning: Annotated[
        bool, Option("--learning", help="Count labelled samples on the chip (WiSARD).")
    ] = False,
    synth: Annotated[bool, Option("--synth", help="Count the cost with Yosys too.")] = False,
    bitstream: Annotated[bool, Option("--bitstream", help="Place, route and pack too.")] = False,
    as_json: shared.Json = False,
) -> None:
    """Compile a model to Verilog, with a project for a board."""
    if bitstream and board is None:
        raise hwnn.InputError("--bitstream needs a --board. `hwnn boards` lists them.")
    made = hwnn.build(
        model,
        board,
        out=out,
        arch=arch,
        bus_width=bus_width,
        interval=interval,
        scores=not no_scores,
        reloadable=reloadable,
        learning=learning,
    )
    if synth:
        made.synthesize()
    if bitstream:
        made.bitstream()
    if as_json:
        print_json({"folder": str(made.folder), **made.report})
        return
    print(f"Built {made.folder}")
    print_report(made.report)


def print_report(report: dict[str, Any]) -> None:
    interface, timing = report["interface"], report["timing"]
    print_table(
        [
            ("board", report["board"] or "none: the core alone"),
            ("architecture", report["architecture"]),
            ("input", f"{interface['beats']:,} x {interface['bus_bits']:,} bits a sample"),
            ("interval", cycles(timing, "interval")),
            ("latency", cycles(timing, "latency")),
        ]
    )
    print()
    counts = {source_of(name, cost): cost for name, cost in report["resources"].items() if cost}
    if report.get("capacity"):
        counts["capacity"] = report["capacity"]
    rows = [(title, *(cost[key] for key in RESOURCES)) for title, cost in counts.items()]
    print_table([("core", *RESOURCES.values()), *rows])
    if report.get("speed"):
        print_speed(report)


def source_of(name: str, cost: dict[str, Any]) -> str:
    """Every figure says where it came from."""
    if name == "routed":
        return f"routed with the link ({cost['tool']})"
    return "estimate (formula)" if name == "estimate" else f"{name} ({cost.get('tool')})"


def cycles(timing: dict[str, int], name: str) -> str:
    least = timing[f"{name}_cycles"]
    worst = timing.get(f"worst_{name}_cycles", least)
    span = f"{least:,}" if least == worst else f"{least:,} to {worst:,}"
    return f"{span} cycle{'s' * (worst != 1)}"
