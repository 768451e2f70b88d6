"""hwnn compare"""

from typing import Annotated, Any

from typer import Option

import hwnn
from hwnn.cli import options as shared
from hwnn.cli import study_options as study
from hwnn.cli.settings import parse_sweeps


def compare(
    data: Annotated[list[str], Option(metavar="FILE...", help="Data files, or a folder of them.")],
    models: study.Models = None,
    settings: study.Settings = None,
    sweep: Annotated[
        list[str] | None,
        Option(metavar="[MODEL.]NAME=A,B,C", help="Draw a curve over a parameter. Repeatable."),
    ] = None,
    test: study.Test = None,
    test_share: Annotated[
        float | None, Option(metavar="SHARE", help="Of the rows, held out in each run; else 1/3.")
    ] = None,
    folds: Annotated[int | None, Option(metavar="K", help="Cross-validate instead.")] = None,
    runs: Annotated[
        int | None, Option(metavar="N", help="Repeats; else 10, or 1 with --folds.")
    ] = None,
    protocol: Annotated[
        str | None, Option(metavar="thesis", help="The thesis's sets, splits, settings and runs.")
    ] = None,
    regression: shared.Regression = False,
    scoring: study.Scoring = None,
    group: shared.Group = None,
    published: study.Published = None,
    no_baseline: Annotated[bool, Option("--no-baseline", help="Leave out `linear`.")] = False,
    board: study.Board = None,
    arch: shared.Arch = None,
    bus_width: shared.BusWidth = None,
    interval: shared.Interval = None,
    latency: shared.Latency = None,
    clock_mhz: shared.ClockMhz = None,
    max_luts: shared.MaxLuts = None,
    hop: shared.Hop = None,
    reloadable: shared.Reloadable = False,
    no_scores: study.NoScores = False,
    synth: study.Synth = False,
    seed: study.Seed = 0,
    out: study.Out = None,
    form: study.Format = "table",
    figures: study.Figures = None,
    workers: study.Workers = None,
    scheduler: study.Scheduler = None,
    label: shared.Label = None,
    normal: shared.Normal = None,
    ignore: shared.Ignore = None,
    keep: shared.Keep = None,
    header: shared.Header = None,
    decimal: shared.Decimal = None,
    window: shared.Window = None,
    stride: shared.Stride = None,
    steps_last: shared.StepsLast = None,
    as_json: shared.Json = False,
) -> None:
    """Compare models on the same splits: score, time, size and circuit.

    Run the same command again to resume.
    """
    given: dict[str, Any] = locals() | {
        "sweep": parse_sweeps(sweep or []),
        "baseline": not no_baseline,
    }
    del given["no_baseline"]
    result = study.run(hwnn.compare, "compare" + (f"_{folds}-fold" if folds else ""), **given)
    if failed := len(result["failures"]):
        raise hwnn.CheckFailed(
            f"{failed:,} of {len(result['trials']):,} trials failed, and the results are those of "
            "the rest. Run the command again to retry these alone."
        )
