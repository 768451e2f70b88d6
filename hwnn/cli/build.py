"""hwnn build"""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import hwnn
from hwnn.cli import options as shared
from hwnn.cli.hardware import print_speed
from hwnn.cli.output import notice, print_json, print_table
from hwnn.protocol.names import DEFAULT_NAME

RESOURCES = {"lut": "LUTs", "ff": "flip-flops", "bram": "block RAMs", "dsp": "DSPs"}
OWN_OPTIONS = ("no_scores", "synth", "bitstream", "as_json")  # the others are `hwnn.build`'s


def build(
    model: shared.Model,
    board: Annotated[
        str | None,
        Option("--board", metavar="BOARD", help="A name or a .toml profile; else the core alone."),
    ] = None,
    out: Annotated[
        Path | None, Option("-o", "--out", metavar="DIR", help="Else rtl_out/MODEL_BOARD.")
    ] = None,
    arch: shared.Arch = None,
    bus_width: shared.BusWidth = None,
    interval: shared.Interval = None,
    latency: shared.Latency = None,
    clock_mhz: shared.ClockMhz = None,
    max_luts: shared.MaxLuts = None,
    name: Annotated[
        str, Option("--name", metavar="NAME", help="Of the module and its files.")
    ] = DEFAULT_NAME,
    inline: Annotated[
        bool, Option("--inline", help="Tables in the Verilog, no init files.")
    ] = False,
    field_bits: Annotated[
        int | None, Option(metavar="N", min=1, help="Give each feature N bits of the bus.")
    ] = None,
    packets: Annotated[bool, Option("--packets", help="tlast ends a batch of samples.")] = False,
    bus: Annotated[
        str | None, Option("--bus", metavar="BUS", help="Add registers: axi-lite or wishbone.")
    ] = None,
    hop: shared.Hop = None,
    no_scores: Annotated[bool, Option("--no-scores", help="Output the class alone.")] = False,
    reloadable: shared.Reloadable = False,
    learning: Annotated[
        bool, Option("--learning", help="Count labelled samples on the chip (WiSARD).")
    ] = False,
    synth: Annotated[bool, Option("--synth", help="Count the cost with Yosys too.")] = False,
    bitstream: Annotated[bool, Option("--bitstream", help="Place, route and pack too.")] = False,
    as_json: shared.Json = False,
) -> None:
    """Compile a model to Verilog, with a project for a board."""
    given = {key: value for key, value in locals().items() if key not in OWN_OPTIONS}
    if bitstream and board is None:
        raise hwnn.InputError("--bitstream needs a --board. `hwnn boards` lists them.")
    made = hwnn.build(**given, scores=not no_scores)
    for note in made.report["notes"]:
        notice(note)
    if synth:
        made.synthesize()
    if bitstream:
        made.bitstream()
    if as_json:
        print_json({"folder": str(made.folder), **made.report})
        return
    print(f"Built {made.folder}")
    print_report(made.report)


def print_report(report: Mapping[str, Any]) -> None:
    interface, timing = report["interface"], report["timing"]
    print_table(
        [
            ("board", report["board"] or f"none: the core alone, priced for the {report['part']}"),
            ("architecture", report["architecture"]),
            ("input", f"{interface['beats']:,} x {interface['bus_bits']:,} bits a sample"),
            ("interval", cycles(timing, "interval")),
            *_stepping(interface, timing),
            ("latency", cycles(timing, "latency")),
            *_predicted(report.get("predicted", {})),
        ]
    )
    print()
    known = {name: cost for name, cost in report["resources"].items() if cost}
    if "mapped" in known:  # the estimate is then the same count
        del known["estimate"]
    counts = {source_of(name, cost): cost for name, cost in known.items()}
    if report.get("capacity"):
        counts["capacity"] = report["capacity"]
    rows = [(title, *(cost[key] for key in RESOURCES)) for title, cost in counts.items()]
    print_table([("core", *RESOURCES.values()), *rows])
    if (mapped := known.get("mapped")) and mapped.get("occupied", 0) > mapped["lut"]:
        print(
            f"Its carry chains and flip-flops leave {mapped['occupied'] - mapped['lut']:,} more "
            f"LUT positions unusable, so once placed it occupies {mapped['occupied']:,}. "
            "A LUT budget does not count those."
        )
    for other in report.get("other_choices", ()):
        used = ", ".join(f"{other[key]:,g} {name}" for key, name in RESOURCES.items() if other[key])
        print(f"With --interval {other['interval_cycles']}: about {used}")
    if report.get("speed"):
        print_speed(report)


def _predicted(speeds: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    for key, clock in (("core", "the clock"), ("core_at_fmax", "its predicted Fmax")):
        if speed := speeds.get(key):
            spans = (round(speed[f"{case}latency_ns"], 1) for case in ("", "worst_"))
            ns = " to ".join(dict.fromkeys(f"{each:,.12g}" for each in spans))
            yield "predicted", f"{ns} ns at {clock} of {speed['clock_mhz']:g} MHz"


def _stepping(interface: Mapping[str, Any], timing: dict[str, int]) -> list[tuple[str, str]]:
    if (steps := interface.get("steps", 1)) == 1:
        return []
    hop = f", and an answer every {interface['hop']:,}" if interface["hop"] else ""
    return [("steps", f"{steps:,} of {timing['interval_cycles'] // steps:,} cycle(s){hop}")]


def source_of(name: str, cost: dict[str, Any]) -> str:
    """Every figure says where it came from."""
    if name == "routed":
        return f"routed with the link ({cost['tool']})"
    if name == "portable_synthesis":
        return f"synthesis of the portable file ({cost['tool']})"
    own = {"estimate": "estimate (formula)", "mapped": "mapped (exact count)"}
    return own.get(name, f"{name} ({cost.get('tool')})")


def cycles(timing: dict[str, int], name: str) -> str:
    least = timing[f"{name}_cycles"]
    worst = timing.get(f"worst_{name}_cycles", least)
    span = f"{least:,}" if least == worst else f"{least:,} to {worst:,}"
    return f"{span} {'cycle' if worst == 1 else 'cycles'}"
