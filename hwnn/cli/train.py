"""hwnn train"""

import inspect
import re
import shlex
import textwrap
import time
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option
from typer.core import TyperCommand

import hwnn
from hwnn.cli import options as shared
from hwnn.cli.best_kind import (
    build_command,
    check_max_luts,
    print_candidates,
    with_sensor,
)
from hwnn.cli.held_out import folds_of, print_held_out, scores_held_out
from hwnn.cli.model_files import LAYOUT, check_writable, read_trained
from hwnn.cli.output import compiling_announced, notice, print_json
from hwnn.cli.resume import resumed
from hwnn.cli.rows import report_clipping, rows_for
from hwnn.cli.scoring import print_score, scores_on
from hwnn.cli.settings import make_estimator, parse_settings
from hwnn.errors import InputError

LONG_WINDOW = 2048  # readings; a board's serial link is better sent a longer one a frame at a time


class TrainCommand(TyperCommand):
    """Ends its help with the parameters of the kind that was named."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        ctx.meta["words"] = list(args)
        return super().parse_args(ctx, args)

    def format_epilog(self, ctx: Any, formatter: Any) -> None:
        from hwnn.models.kinds import DETECTORS, KINDS, estimator_class

        words = ctx.meta.get("words", [])
        kind = next((word for word in words if word in KINDS | DETECTORS), None)
        if kind is None:
            formatter.write(f"\nKinds: {', '.join(KINDS | DETECTORS)}\n")
            return
        text = inspect.getdoc(estimator_class(kind, "--regression" in words)) or ""
        section = re.search(r"(?ms)^Parameters\n-+\n(.*?)(?=^\w[\w ]*\n-+$|\Z)", text)
        listing = textwrap.indent(section[1] if section else text, "  ")
        formatter.write(f"\nParameters of {kind}, for --set:\n{listing}")


def train(
    data: shared.Data,
    out: shared.ModelOut,
    kind: Annotated[
        str | None, Argument(metavar="KIND", help="The kind of model; else the best that suits.")
    ] = None,
    resume: Annotated[
        Path | None, Option(metavar="MODEL", help="Teach the rows to a saved model; -o may be it.")
    ] = None,
    like: Annotated[
        Path | None,
        Option(metavar="MODEL", help="Retrain a saved model, so that it loads into its build."),
    ] = None,
    test: Annotated[
        list[str] | None,
        Option(metavar="FILE", help="Labelled rows or folders to score. Repeatable."),
    ] = None,
    board: Annotated[
        str | None, Option("--board", metavar="BOARD", help="Train for this board's LUTs and room.")
    ] = None,
    max_luts: Annotated[
        int | None, Option(metavar="N", min=1, help="The most LUTs that the core may take.")
    ] = None,
    group: shared.Group = None,
    in_time_order: Annotated[
        bool, Option("--in-time-order", help="Hold out the last rows, not random ones.")
    ] = False,
    no_held_out: Annotated[
        bool, Option("--no-held-out", help="Skip the extra fit that scores the model.")
    ] = False,
    label: shared.Label = None,
    regression: shared.Regression = False,
    normal: shared.Normal = None,
    settings: Annotated[
        list[str] | None,
        Option("--set", metavar="NAME=VALUE", help="Set a parameter of the model. Repeatable."),
    ] = None,
    seed: Annotated[int, Option(metavar="N", min=0, max=2**32 - 1, help="The random seed.")] = 0,
    ignore: shared.Ignore = None,
    keep: shared.Keep = None,
    header: shared.Header = None,
    decimal: shared.Decimal = None,
    window: shared.Window = None,
    stride: shared.Stride = None,
    steps_last: shared.StepsLast = None,
    as_json: shared.Json = False,
) -> None:
    """Train a model on data files, or on folders of them.

    `hwnn train KIND --help` lists the parameters of that kind.
    """
    from hwnn.boards import load_board
    from hwnn.data import Options, read_training
    from hwnn.models.kinds import DETECTORS, KINDS, estimator_path, told_shape, with_network
    from hwnn.study.datasets import Dataset
    from hwnn.study.room import Room

    parameters = parse_settings(settings or [])
    check_writable(out, [*data, *(test or ())])
    options = Options(label or (), ignore or (), keep or (), header, decimal, False, window, stride)
    options, detection = replace(options, normal=normal, steps_last=steps_last), kind in DETECTORS
    if resume and like:
        raise InputError("--resume adds rows to a model, and --like replaces them. Give only one.")
    saved = resume or like
    if normal is not None and not (detection or (like and read_trained(like).kind in DETECTORS)):
        raise InputError(f"--normal is for {' or '.join(DETECTORS)}. Leave it out.")
    if saved is not None:
        if parameters or (regression and resume) or keep or window or board or max_luts or group:
            refused = "--like takes no --set" if like else "--resume takes no --set, --regression"
            raise InputError(
                f"{refused}, --keep, --window, --board, --max-luts or --group: the first training "
                "fixed those."
            )
        model, kind, table = resumed(saved, kind, data, options, like=bool(like))
    else:
        if board:
            load_board(board)  # a wrong board or kind is refused before a long read
        if kind is not None:
            estimator_path(kind, regression)
            check_max_luts(kind, max_luts, parameters)
        elif parameters.keys() - {"input_type"}:
            raise InputError("--set needs a KIND, whose parameters it sets, but for input_type.")
        grouped = replace(options, group=group)
        # A contest, and a search for copies, need all rows.
        deferred = kind is not None and not test
        table = read_training(
            data, grouped, regression=regression, detection=detection, deferred=deferred
        )
        if len(table.schema.classes) == 1:
            raise InputError(
                f"Every row of {table.source} has the label {table.schema.classes[0]!r}, and a "
                "classifier needs two classes. Repeat --data for the others, name the label with "
                f"--label, or train a {' or '.join(DETECTORS)}."
            )
        layout = table.schema.layout
        parameters = with_sensor(parameters, layout)
        room = Room(board, max_luts, layout["clips"]["rate"] if "input_type" in layout else None)
        if kind is not None:
            parameters = room.settings(kind) | parameters
            model = told_shape(make_estimator(kind, regression, seed, parameters), table.row_shape)
    notice(table.summary())
    if kind in KINDS and KINDS[kind].scans and not (model.image_shape or table.origins):
        notice(_scanned_as(model.signal_shape or (table.schema.width, 1), table.starts is not None))
    # The schema says where the label and the ignored columns were, in terms that fit either file.
    options = replace(options, label=(), ignore=())
    test_table = rows_for(test, table.schema, options, labelled=True) if test else None

    result: dict[str, Any] = {"model": str(out), "kind": kind, "rows": len(table)}
    result |= {"features": table.schema.width, "classes": table.schema.classes}
    result |= {"missing_cells": table.missing_cells, "notes": table.notes}
    rows = replace(Dataset.of(table, table.source), in_time_order=in_time_order)
    folds = [] if saved or detection or no_held_out else folds_of(rows, seed)
    with compiling_announced():
        start, answers = time.perf_counter(), None
        if kind is None:
            from hwnn.study.contest import winner

            model, result["kind"], field, answers = winner(rows, folds, room, seed, parameters)
            result["candidates"] = [each.describe(regression) for each in field]
        elif resume:
            model.partial_fit(table.X, table.y)
        elif like:
            coder = with_network(model).fitted["network_"].coder
            result["clipped_cells"] = report_clipping(table, coder)
            model.refit(table.X, table.y, groups=rows.splitter)
        else:
            model.fit(table.X, table.y, groups=rows.splitter)
        result["train_seconds"] = time.perf_counter() - start
        setattr(model, LAYOUT, table.schema.layout)
        if table.row_shape:
            model.row_shape_ = table.row_shape
        hwnn.save(model, out)
        if folds:
            result |= scores_held_out(model, rows, folds, answers)
        if test_table is not None:
            result |= scores_on(test_table, model, table)
    result |= _stream_facts(model, table)
    if like:
        files = ["--model", str(out), "--image", str(out.with_suffix(".bin"))]
        result["next"] = shlex.join(["hwnn", "words", "BUILD_FOLDER", *files])
    elif hasattr(model, "network_"):
        hop = result.get("frame_steps") if table.schema.width > LONG_WINDOW else None
        result["next"] = build_command(model, out, board, max_luts, hop)
    if as_json:
        print_json(result)
        return
    if "candidates" in result:
        print_candidates(result["candidates"])
    print(f"Trained {result['kind']} in {result['train_seconds']:.2f} s and saved it as {out}")
    _print_stream_facts(result)
    print_held_out(result)
    print_score(result)
    if "next" in result:
        notice(f"Next: {result['next']}")


def _stream_facts(model: Any, table: Any) -> dict[str, Any]:
    """The front end, if there is one, and how much each of several channels counts."""
    from hwnn.inputs.windows import channel_names

    shape = model.network_.describe() if hasattr(model, "network_") else {}
    facts = {name: shape[name] for name in ("bands", "frame_steps") if name in shape}
    if len(shares := vars(model).get("channel_importances_", [])) > 1:
        names = channel_names(table.schema.names, len(shares)) or range(len(shares))
        facts["channel_importances"] = dict(zip(map(str, names), shares.tolist(), strict=True))
    return facts


def _print_stream_facts(result: dict[str, Any]) -> None:
    if "frame_steps" in result:
        print(f"Front end: {result['bands']} bands, in frames of {result['frame_steps']:,} steps")
    if shares := result.get("channel_importances"):
        ranked = sorted(shares, key=lambda name: -shares[name])
        print("It leans on the channels:", ", ".join(f"{n} {shares[n]:.0%}" for n in ranked))


def _scanned_as(shape: Any, recording: bool) -> str:
    """A table does not say that it is a recording, nor an array that it holds grey images."""
    others = " If a row is one step, give --window; if it is an image, --set image_shape=(H,W)."
    return f"Each row is scanned as (steps, channels) = {shape}." + ("" if recording else others)
