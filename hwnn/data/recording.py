"""A long recording, one row a step, cut into windows."""

from collections import Counter
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from hwnn.data import cells, positions
from hwnn.data.sheet import Sheet
from hwnn.data.table import Options, Schema, Table, counted, some
from hwnn.errors import InputError
from hwnn.inputs.deferred import HELD_CELLS, Deferred, Fetch
from hwnn.inputs.windows import window_names
from hwnn.kernels.chunks import row_chunks
from hwnn.limits import MAX_FEATURES, check_limit
from hwnn.validation import is_integer

MAX_CELLS = 1 << 29


def check_options(options: Options) -> None:
    if options.window is not None and not is_integer(options.window, 2, MAX_FEATURES):
        raise InputError(f"--window must be 2 to {MAX_FEATURES:,} steps, not {options.window!r}.")
    if options.stride is not None and not is_integer(options.stride, 1, 1 << 40):
        raise InputError(f"--stride must be 1 step or more, not {options.stride!r}.")


def interruptions(sheet: Sheet, used: list[int], group: list[int], window: int) -> np.ndarray:
    """For each row, whether a new file, run or `group` starts there, or its clock shows a gap."""
    broken = np.zeros(sheet.rows, bool)
    if sheet.files is not None:
        broken[1:] = np.diff(sheet.files) != 0
    for place in set(range(sheet.width)) - set(used):
        column = sheet.columns[place]
        found = positions.position(column, sheet.name(place), window)
        if found := positions.Position.RUN if place in group else found:
            broken[1:] |= positions.interruptions(column, found)
    return broken


def of_rows(broken: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """The same for the rows that are kept. One that is left out interrupts them too."""
    return (broken | np.append(True, ~kept[:-1]))[kept]


def for_training(steps: Table, broken: np.ndarray, options: Options, deferred: bool) -> Table:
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
    return cut(steps, whole, options.stride, broken, training=True, deferred=deferred)


def step_schema(schema: Schema) -> Schema | None:
    """What a model that was trained on a recording expects of each row of another."""
    if not (recording := schema.layout.get("recording")):
        return None
    names = recording["names"] and tuple(recording["names"])
    return Schema(schema.layout["row_shape"][1], names, {}, schema.classes, recording["layout"])


def cut(
    steps: Table,
    schema: Schema,
    stride: int | None,
    broken: np.ndarray,
    training: bool = False,
    deferred: bool = False,
) -> Table:
    """Windows that span no interruption and, if there are labels, each have one of them."""
    window, stride = schema.layout["row_shape"][0], stride or schema.layout["recording"]["stride"]
    numbers = steps.y is not None and not schema.classes  # a window's is that of its last step
    starts, labelled, notes = _starts(
        None if numbers else steps.y, broken, window, stride, training
    )
    labelled = starts + window - 1 if numbers else labelled
    check_limit("values in all windows", len(starts) * schema.width, MAX_CELLS, "Raise --stride.")
    readings = np.ascontiguousarray(steps.X).ravel()
    channels = schema.width // window
    every = np.lib.stride_tricks.sliding_window_view(readings, schema.width)[::channels]
    # Evenly spaced windows stay a view, so that a short stride takes no memory.
    even = not training and (np.diff(starts) == stride).all()

    def fetch(rows: np.ndarray) -> np.ndarray:
        if even and len(rows) == len(starts):
            return every[starts[0] :: stride][: len(rows)]
        return every[starts[rows]]

    X, missing = gathered(fetch, len(starts), schema, readings.dtype, deferred)
    note = (
        f"Cut {counted(len(steps), 'step')} into {counted(len(starts), 'window')} of {window:,}, "
        f"{stride:,} apart."
    )
    return replace(
        steps,
        X=X,
        y=None if steps.y is None else steps.y[labelled],
        schema=schema,
        missing_cells=missing,
        notes=(*steps.notes, note, *notes),
        starts=starts,
        groups=None if steps.groups is None else steps.groups[starts],
    )


def gathered(
    fetch: Fetch, count: int, schema: Schema, dtype: np.dtype, deferred: bool
) -> tuple[Any, int]:
    """A table's X from a way to `fetch` its rows, and its missing cells."""
    rows, X = np.arange(count), None
    if not deferred or count * schema.width <= HELD_CELLS:
        X = fetch(rows)
    chunks = row_chunks(count, schema.width) if dtype.kind == "f" else []
    missing = sum(cells.count_missing(fetch(rows[c]) if X is None else X[c]) for c in chunks)
    if X is None:
        return Deferred(fetch, rows, schema.width, schema.names), missing
    if schema.names:
        import pandas as pd

        return pd.DataFrame(X, columns=list(schema.names), copy=False), missing
    return X, missing


def even_starts(steps: int, broken: np.ndarray | None, window: int, stride: int) -> np.ndarray:
    """The first steps of all windows that span no interruption."""
    edges = [0, *([] if broken is None else np.flatnonzero(broken)), steps]
    return np.concatenate([np.arange(a, b - window + 1, stride) for a, b in pairwise(edges)])


def _starts(
    y: np.ndarray | None, broken: np.ndarray, window: int, stride: int, training: bool
) -> tuple[np.ndarray, np.ndarray, list[str]]:
    """Each window's first step, a step that has its label, and notes on short stretches.

    A stretch that is shorter than a window is an event, and gets a window around it. In training
    it gets several, so that a model knows it wherever it lies.
    """
    pieces = np.append(np.union1d([0], np.flatnonzero(broken)), len(broken))
    edges = pieces if y is None else np.union1d(pieces, 1 + np.flatnonzero(y[1:] != y[:-1]))
    if (longest := int(np.diff(edges).max())) < window:
        what = "It has" if len(edges) == 2 else "Its longest stretch with one label and no gap has"
        raise InputError(
            f"{what} {counted(longest, 'step')}, fewer than a window of {window:,}. Give a longer "
            "recording, one row a step, or train with a lower --window."
        )
    # A short pause between two events is mostly their steps, and no example of the usual state.
    usual = None if y is None else Counter(y.tolist()).most_common(1)[0][0]
    found, events, lost = [], 0, Counter[str]()
    for first, end, piece in zip(
        edges, edges[1:], pieces.searchsorted(edges, "right"), strict=False
    ):
        low, high = max(pieces[piece - 1], end - window), min(first, pieces[piece] - window)
        if end - first >= window:
            found.append(np.arange(first, end - window + 1, stride).repeat(2).reshape(-1, 2))
        elif y is None or low > high or y[first] == usual:
            lost["" if y is None else str(y[first])] += 1
        else:
            count, events = max(3, (high - low) // stride + 1), events + 1
            around = np.linspace(low, high, count) if training else [(low + high) / 2]
            found.append(np.array([(start, first) for start in np.unique(np.array(around, int))]))
    starts, labelled = np.vstack(found).T
    if y is not None and (absent := sorted(lost.keys() - set(map(str, y[labelled].tolist())))):
        raise InputError(
            f"No stretch with the label {some(absent)} has room for a window of {window:,} steps. "
            "Lower --window, or leave out those rows."
        )
    shorter = "stretch shorter than a window", "stretches shorter than a window"
    notes = [f"Put a window around each of {counted(events, *shorter)}."] if events else []
    return (
        starts,
        labelled,
        notes + ([f"Left out {counted(lost.total(), *shorter)}."] if lost else []),
    )
