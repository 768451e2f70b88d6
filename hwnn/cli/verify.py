"""hwnn verify"""

from contextlib import suppress
from dataclasses import asdict
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any

from typer import Option
from typer.core import TyperCommand

import hwnn
from hwnn.cli import options as shared
from hwnn.cli.output import compiling_announced, print_json
from hwnn.cli.rows import rows_for_build
from hwnn.errors import CheckFailed, InputError


class VerifyCommand(TyperCommand):
    """Withdraws the last JUnit report when the command line itself is wrong."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        from hwnn.verify.junit import withdraw_report

        words = [part for word in args for part in _split_flag(word)]
        try:
            return super().parse_args(ctx, args)
        except Exception as error:
            if getattr(error, "exit_code", 1):  # --help ends with 0
                for path in (value for flag, value in pairwise(words) if flag == "--junit"):
                    with suppress(InputError):  # no report, so nothing to withdraw
                        withdraw_report(Path(path), "usage", str(error))
            raise


def _split_flag(word: str) -> list[str]:
    return word.split("=", 1) if word.startswith("--") else [word]


def verify(
    folder: shared.Folder,
    data: Annotated[list[str] | None, Option(metavar="FILE", help=shared.DATA_HELP)] = None,
    simulator: Annotated[
        str | None, Option(metavar="NAME", help="icarus, verilator or amaranth.")
    ] = None,
    rows: Annotated[int | None, Option(metavar="N", min=1, help="Check at most N rows.")] = None,
    prove: Annotated[
        bool,
        Option(
            "--prove", help="Prove a logic core right on every input, in place of a simulation."
        ),
    ] = False,
    waves: Annotated[bool, Option("--waves", help="Record a waveform.")] = False,
    junit: Annotated[Path | None, Option(metavar="FILE", help="Write a JUnit report.")] = None,
    label: shared.Label = None,
    ignore: shared.Ignore = None,
    header: shared.Header = None,
    decimal: shared.Decimal = None,
    as_json: shared.Json = False,
) -> None:
    """Simulate a build, and compare it with the model bit for bit."""
    from hwnn.verify.junit import with_junit

    def check() -> Any:
        from hwnn.data import Options

        build = hwnn.Build(folder)
        if prove:
            if data or simulator or rows or waves:
                raise InputError("--prove takes no --data, --simulator, --rows or --waves.")
            return build.prove()
        options = Options(label or (), ignore or (), header=header, decimal=decimal)
        X = rows_for_build(data, build, options).X if data else None
        with compiling_announced():
            return build.verify(X, simulator=simulator, rows=rows, waves=waves)

    try:
        result = with_junit(check, folder.absolute().name, junit) if junit else check()
    except CheckFailed as error:
        if as_json:
            print_json(
                {"passed": False, "proved": getattr(error, "proved", []), "error": str(error)}
            )
        raise
    if as_json:
        print_json({"passed": True, "proved": [], **asdict(result)})
    else:
        print(result.summary())
