"""What `hwnn compare` and `hwnn explore` share."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from typer import Option
from typer.core import TyperCommand

from hwnn.cli.output import notice, print_json
from hwnn.cli.settings import parse_settings
from hwnn.errors import InputError

FORMATS = ("table", "csv", "markdown", "latex")
LISTS = ("--data", "--models")

Models = Annotated[
    list[str] | None,
    Option("--models", metavar="KIND...", help="Kinds, or NAME=KIND; else every kind."),
]
Settings = Annotated[
    list[str] | None,
    Option(
        "--set",
        metavar="[MODEL.]NAME=VALUE",
        help="Fix a parameter of one model, or of all that have it. Repeatable.",
    ),
]
Test = Annotated[list[str] | None, Option("--test", metavar="FILE", help="The rows to test on.")]
Scoring = Annotated[
    str | None, Option("--scoring", metavar="NAME", help="A scikit-learn scorer, such as f1_macro.")
]
Published = Annotated[
    str | None, Option("--published", metavar="FILE", help="Others' designs, for the plot.")
]
Board = Annotated[
    str | None,
    Option("--board", metavar="BOARD", help="A name or a .toml profile; else an A7-100T."),
]
NoScores = Annotated[bool, Option("--no-scores", help="Cost cores that output the class alone.")]
Synth = Annotated[bool, Option("--synth", help="Count the cost with Yosys, not by formula.")]
Seed = Annotated[int, Option("--seed", metavar="N", help="Seeds the splits and the models.")]
Out = Annotated[
    Path | None,
    Option("-o", "--out", metavar="DIR", help="For trials and results; else studies/COMMAND_DATA."),
]
Format = Annotated[
    str, Option("--format", metavar="FORM", help=f"What to print: {', '.join(FORMATS)}.")
]
Figures = Annotated[
    str | None, Option("--figures", metavar="svg|pdf", help="Write each figure as a file too.")
]
Workers = Annotated[
    int | None, Option("--workers", metavar="N", help="Local processes; else one for each core.")
]
Scheduler = Annotated[
    str | None, Option("--scheduler", metavar="ADDRESS", help="Run trials on this Dask cluster.")
]


class StudyCommand(TyperCommand):
    """Lets one --data or --models take many words, as a shell's wildcard gives them."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        words: list[str] = []
        for word in args:
            if words[-2:-1] and words[-2] in LISTS and not word.startswith("-"):
                words.append(words[-2])
            flag, equals, value = word.partition("=")
            words += [flag, value] if equals and flag in LISTS else [word]
        return super().parse_args(ctx, words)


def run(
    study: Callable[..., Any],
    title: str,
    *,
    data: list[str],
    models: list[str] | None,
    settings: list[str] | None,
    test: list[str] | None,
    no_scores: bool,
    out: Path | None,
    form: str,
    as_json: bool,
    **passed_on: Any,
) -> dict[str, Any]:
    """Run a study with a command's arguments, and print it. Most have the same name in Python."""
    from hwnn.study import tables

    if form not in FORMATS:
        raise InputError(f"--format must be one of {', '.join(FORMATS)}, not {form!r}.")
    if as_json and form != FORMATS[0]:
        raise InputError("--json and --format each say what to print. Give only one.")
    if test and len(test) > 1:
        raise InputError("A study takes one --test file. Join them into one.")
    folder = out or _usual_folder(title, data)
    result = study(
        data,
        models=models and [name for word in models for name in word.split(",") if name.strip()],
        settings=parse_settings(settings or []),
        test=test[0] if test else None,
        scores=not no_scores,
        out=folder,
        **passed_on,
    ).attrs["study"]
    if as_json:
        print_json({"folder": str(folder), **result})
    else:
        print(tables.FORMATS[form](result), end="", flush=True)
    notice(f"The tables are in {folder}, and the page is {folder / 'report.html'}")
    return result


def _usual_folder(title: str, data: list[str]) -> Path:
    from hwnn.study.results import slug

    first = slug(Path(re.sub("^(sklearn|openml):", "", data[0])).absolute().stem)
    return Path("studies", f"{title}_{first}" + (f"_and_{len(data) - 1}" if data[1:] else ""))
