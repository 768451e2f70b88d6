"""hwnn explore"""

import re
from typing import Annotated, Any

from typer import Option

import hwnn
from hwnn.cli import options as shared
from hwnn.cli import study_options as study
from hwnn.cli.output import notice

UNITS = {"": 1, "s": 1, "m": 60, "min": 60, "h": 3600}


def explore(
    data: Annotated[list[str], Option(metavar="FILE", help=shared.DATA_HELP)],
    board: study.Board = None,
    models: study.Models = None,
    settings: study.Settings = None,
    time: Annotated[
        str | None,
        Option("--time", metavar="TIME", help="Such as 90, 2m or 1h; else 2m, without --trials."),
    ] = None,
    trials: Annotated[int | None, Option(metavar="N", help="Stop after N designs.")] = None,
    max_luts: Annotated[int | None, Option(metavar="N", help="The core's most LUTs.")] = None,
    max_latency: Annotated[
        int | None, Option(metavar="CYCLES", help="The most, with the worst bleaching.")
    ] = None,
    max_bram: Annotated[float | None, Option(metavar="N", help="The most block RAMs.")] = None,
    max_dsp: Annotated[int | None, Option(metavar="N", help="The most DSP blocks.")] = None,
    min_accuracy: Annotated[
        float | None, Option(metavar="SHARE", help="The least on validation rows, 0 to 1.")
    ] = None,
    strategy: Annotated[
        str, Option(metavar="forest|thesis", help="thesis tries every WiSARD within --bits.")
    ] = "forest",
    bits: Annotated[
        tuple[int, int] | None, Option(metavar="LOW HIGH", help="Each thermometer's sizes.")
    ] = None,
    batch: Annotated[
        int, Option(metavar="N", help="Designs proposed at a time: the most that run at once.")
    ] = 8,
    test: study.Test = None,
    test_share: Annotated[
        float | None, Option(metavar="SHARE", help="Of the rows, kept for the end; else 0.2.")
    ] = None,
    validation_share: Annotated[
        float, Option(metavar="SHARE", help="Of the other rows, to score designs on.")
    ] = 0.25,
    regression: shared.Regression = False,
    scoring: study.Scoring = None,
    group: shared.Group = None,
    published: study.Published = None,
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
    """Search for the best trade-offs of accuracy, LUTs and latency.

    Run the same command again to resume, or with a longer --time to go on.
    """
    given: dict[str, Any] = locals() | {"time": None if time is None else seconds(time)}
    result = study.run(hwnn.explore, "explore", **given)
    notice(
        f"Each design is a model file there. To build the last: {result['results'][-1]['build']}"
    )


def seconds(text: str) -> float:
    match = re.fullmatch(r"(\d+\.?\d*|\.\d+) *([a-z]*)", text.strip().lower())
    if not match or match[2] not in UNITS:
        raise hwnn.InputError(f"--time takes seconds, or a time such as 2m or 1.5h, not {text!r}.")
    return float(match[1]) * UNITS[match[2]]
