"""A long recording, one row a step, cut into windows."""

from dataclasses import replace
from typing import Any

import numpy as np

from hwnn.data import cells
from hwnn.data.sheet import Column, Sheet, Text
from hwnn.data.table import Options, Schema, Table, counted, some
from hwnn.errors import InputError
from hwnn.inputs.windows import window_names
from hwnn.limits import MAX_FEATURES, check_limit
from hwnn.validation import is_integer

MAX_CELLS = 1 << 29
RISING = 0.95  # of a clock's steps: it may start again now and then
GAP = 10  # usual steps of a clock, past which the recording was interrupted


def check_options(options: Options) -> None:
    if options.window is not None and not is_integer(options.window, 2, MAX_FEATURES):
        raise InputError(f"--window must be 2 to {MAX_FEATURES:,} steps, not {options.window!r}.")
    if options.stride is not None and not is_integer(options.stride, 1, 1 << 40):
        raise InputError(f"--stride must be 1 step or more, not {options.stride!r}.")


def _rises(column: Column) -> np.ndarray:
    return np.zeros(1) - 1 if isinstance(column, Text) else np.diff(column.astype(np.float64))


def is_clock(column: Column) -> bool:
    """Whether a column tells when a step was taken, which would give away its label."""
    rises = _rises(column)
    return bool(rises.any() and ((rises >= 0).all() or np.mean(rises > 0) >= RISING))


def interruptions(sheet: Sheet, features: list[int], labelled: np.ndarray) -> np.ndarray:
    """For each labelled row, whether it does not follow straight on from the one before."""
    broken = np.append(True, ~labelled[:-1])
    for place in set(range(sheet.width)) - set(features):
        rises = _rises(sheet.columns[place])
        if len(rises) and np.mean(rises > 0) >= RISING:
            broken[1:] |= (rises < 0) | (rises > GAP * np.nanmedian(rises))
    return broken[labelled]


def for_training(steps: Table, broken: np.ndarray, options: Options) -> Table:
    """The windows of a training file, whose schema remembers how they were cut."""
    schema, window = steps.schema, int(options.window or 0)
    if schema.categories:
        feature = min(schema.categories)
        raise InputError(
            f"--window takes numbers, but column {schema.layout['features'][feature]} holds text "
            f"({some(schema.categories[feature], 3)}). Leave it out with --ignore."
        )
    check_limit("values in a window", window * schema.width, MAX_FEATURES, "Lower --window.")
    layout = {
        "features": list(range(window * schema.width)),
        "row_shape": [window, schema.width],
        "width": window * schema.width + 1,
        "labels": [window * schema.width],
        "recording": {
            "stride": int(options.stride or window),
            "names": schema.names and list(schema.names),
            "layout": dict(schema.layout),
        },
    }
    names = schema.names and window_names(schema.names, window)
    whole = Schema(window * schema.width, names, {}, schema.classes, layout)
    table = cut(steps, whole, options.stride, broken)
    assert table.y is not None and steps.y is not None
    if absent := sorted(set(map(str, steps.y.tolist())) - set(map(str, table.y.tolist()))):
        raise InputError(
            f"No stretch with the label {some(absent)} is as long as a window of {window:,} "
            "steps. Lower --window, or leave out those rows."
        )
    return table


def step_schema(schema: Schema) -> Schema | None:
    """What a model that was trained on a recording expects of each row of another."""
    if not (recording := schema.layout.get("recording")):
        return None
    names = recording["names"] and tuple(recording["names"])
    return Schema(schema.layout["row_shape"][1], names, {}, schema.classes, recording["layout"])


def cut(steps: Table, schema: Schema, stride: int | None, broken: np.ndarray | None) -> Table:
    """Windows that lie within one label's stretch or, with no labels, anywhere."""
    window, stride = schema.layout["row_shape"][0], stride or schema.layout["recording"]["stride"]
    firsts = np.zeros(1, int)
    if steps.y is not None and broken is not None:
        firsts = np.flatnonzero(broken | np.append(True, steps.y[1:] != steps.y[:-1]))
    ends = np.append(firsts[1:], len(steps))
    if (longest := int((ends - firsts).max())) < window:
        what = "It has" if steps.y is None else "Its longest stretch with one label has"
        raise InputError(
            f"{what} {counted(longest, 'step')}, fewer than a window of {window:,}. Give a longer "
            "recording, one row a step, or train with a lower --window."
        )
    stretches = zip(firsts, ends, strict=True)
    starts = np.concatenate([np.arange(a, b - window + 1, stride) for a, b in stretches])
    check_limit("values in all windows", len(starts) * schema.width, MAX_CELLS, "Raise --stride.")
    readings = np.ascontiguousarray(steps.X).ravel()
    channels = schema.width // window
    X: Any = np.lib.stride_tricks.sliding_window_view(readings, schema.width)[starts * channels]
    missing = cells.count_missing(X)
    if schema.names:
        import pandas as pd

        X = pd.DataFrame(X, columns=list(schema.names), copy=False)
    note = (
        f"Cut {counted(len(steps), 'step')} into {counted(len(starts), 'window')} of {window:,}, "
        f"{stride:,} apart."
    )
    return replace(
        steps,
        X=X,
        y=None if steps.y is None else steps.y[starts],
        schema=schema,
        missing_cells=missing,
        notes=(*steps.notes, note),
        starts=starts,
    )


def overlapping(starts: np.ndarray, others: np.ndarray, window: int) -> np.ndarray:
    """For each window, by its first step, whether it shares a step with any of the `others`."""
    others = np.sort(others)
    return others.searchsorted(starts - window, "right") < others.searchsorted(starts + window)
