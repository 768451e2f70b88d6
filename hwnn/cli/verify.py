"""hwnn verify"""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Option

import hwnn
from hwnn.cli import options as shared
from hwnn.cli.output import compiling_announced, print_json
from hwnn.cli.rows import rows_for_build
from hwnn.errors import CheckFailed


def verify(
    folder: shared.Folder,
    data: Annotated[str | None, Option(metavar="FILE", help=shared.DATA_HELP)] = None,
    simulator: Annotated[
        str | None, Option(metavar="NAME", help="icarus, verilator or amaranth.")
    ] = None,
    rows: Annotated[int | None, Option(metavar="N", min=1, help="Check at most N rows.")] = None,
    waves: Annotated[bool, Option("--waves", help="Record a waveform.")] = False,
    junit: Annotated[Path | None, Option(metavar="FILE", help="Write a JUnit report.")] = None,
    label: shared.Label = None,
    ignore: shared.Ignore = None,
    header: shared.Header = None,
    decimal: shared.Decimal = None,
    as_json: shared.Json = False,
) -> None:
    """Simulate a build, and compare it with the model bit for bit."""
    from hwnn.data import Options

    build = hwnn.Build(folder)
    options = Options(label or (), ignore or (), header=header, decimal=decimal)
    X = None if data is None else rows_for_build(data, build, options).X
    try:
        with compiling_announced():
            result = build.verify(X, simulator=simulator, rows=rows, waves=waves, junit=junit)
    except CheckFailed as error:
        if as_json:
            print_json({"passed": False, "error": str(error)})
        raise
    if as_json:
        print_json({"passed": True, **asdict(result)})
    else:
        print(result.summary())
