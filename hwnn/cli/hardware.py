"""hwnn program, hwnn simulate, and what `hwnn build --bitstream` prints"""

import signal
import sys
from collections.abc import Mapping
from contextlib import suppress
from typing import Annotated, Any

from typer import Option

import hwnn
from hwnn.cli import options as shared
from hwnn.cli.output import notice, print_json, print_table


def program(
    folder: shared.Folder,
    flash: Annotated[bool, Option("--flash", help="Keep it through a power cycle.")] = False,
    as_json: shared.Json = False,
) -> None:
    """Load a build's bitstream onto its board, with openFPGALoader."""
    loaded = hwnn.Build(folder).program(flash=flash)
    if as_json:
        print_json({"bitstream": str(loaded), "flash": flash})
    else:
        print(f"Loaded {loaded}")


def simulate(
    folder: shared.Folder,
    simulator: Annotated[
        str | None, Option(metavar="NAME", help="verilator, icarus or amaranth.")
    ] = None,
    as_json: shared.Json = False,
) -> None:
    """Run a build as a simulated board, and print its serial port."""
    with hwnn.Build(folder).simulate(simulator) as board, suppress(KeyboardInterrupt):
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        if as_json:
            print_json({"port": board.port, "simulator": board.simulator})
        else:
            print(board.port)
        sys.stdout.flush()
        notice(
            f"The board is running under {board.simulator}; Ctrl-C stops it. In another terminal: "
            f"hwnn predict --model MODEL --data FILE --port {board.port}"
        )
        board.wait()


def print_speed(report: Mapping[str, Any]) -> None:
    routed, speed = report["resources"]["routed"], report["speed"]
    print(
        f"\n{routed['bitstream']} meets timing: the clock is {routed['clock_mhz']:g} MHz and "
        f"{routed['tool']} gives an Fmax of {routed['fmax_mhz']:g} MHz.\n"
    )
    titles = {
        "core": f"core at {routed['clock_mhz']:g} MHz",
        "core_at_fmax": "core at Fmax",
        "link": f"link at {speed['link']['baud']:,} baud (formula)",
    }
    rows = [
        (
            title,
            _span(speed[key], "latency_ns", "worst_latency_ns"),
            _span(speed[key], "worst_samples_per_second", "samples_per_second"),
        )
        for key, title in titles.items()
    ]
    print_table([("speed", "latency in ns", "samples a second"), *rows])


def _span(figures: dict[str, float], *names: str) -> str:
    return " to ".join(dict.fromkeys(f"{figures[name]:,.0f}" for name in names))
