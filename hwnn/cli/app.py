"""The list of commands. A new one is a file beside this one, and a line here."""

from typing import Annotated

import typer

import hwnn
from hwnn.cli import (
    board_models,
    boards,
    build,
    compare,
    demo,
    encode,
    explore,
    hardware,
    importing,
    info,
    predict,
    train,
    verify,
)
from hwnn.cli.study_options import StudyCommand

# Plain help starts several times faster than rich's, and reads no text as markup.
app = typer.Typer(
    help=hwnn.__doc__,
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)

app.command()(demo.demo)
app.command(cls=train.TrainCommand)(train.train)
app.command()(predict.predict)
app.command()(info.info)
app.command()(build.build)
app.command()(encode.encode)
app.command(cls=verify.VerifyCommand)(verify.verify)
app.command()(boards.boards)
app.command()(hardware.program)
app.command()(hardware.simulate)
app.command()(board_models.load)
app.command()(board_models.teach)
app.command()(board_models.read)
app.command()(board_models.words)
app.command("import")(importing.import_model)
app.command(cls=StudyCommand)(compare.compare)
app.command(cls=StudyCommand)(explore.explore)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"hwnn {hwnn.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    pass
