"""Read rows for a trained model: find its features, and the label, among a file's columns."""

from dataclasses import replace
from functools import partial

import numpy as np

from hwnn.data import (
    cells,
    clips,
    folders,
    labels,
    media,
    normality,
    recording,
    spellings,
    stray_label,
    suspects,
)
from hwnn.data.sheet import Column, Sheet, Text, places_named, tidy
from hwnn.data.sources import Sources, naming, read_sheet, source_names
from hwnn.data.table import Options, Schema, Table, counted, some
from hwnn.data.training import channels_of
from hwnn.errors import InputError
from hwnn.inputs.windows import same_shape


def read_rows(
    source: Sources,
    schema: Schema,
    options: Options | None = None,
    *,
    labelled: bool = False,
) -> Table:
    """Every row of a file, in order. With `labelled`, those that have a label, and the labels.

    For a model that was trained on a recording, the file may be one too, and gives its windows.
    Several files follow one another.
    """
    sources, options, notes = source_names(source), options or Options(), list[str]()
    found = folders.members(sources, notes)
    if _are_clips(found, schema, options, labelled):
        channels = partial(channels_of, options=options)
        return clips.for_model(
            ", ".join(sources), found, schema, options, labelled, channels, notes
        )
    tables = [_read(member.path, schema, options, labelled) for member in found]
    if len(tables) == 1 and not folders.has_folder(sources):
        return tables[0]
    import pandas as pd

    frames = any(isinstance(table.X, pd.DataFrame) for table in tables)
    parts = [pd.DataFrame(table.X, columns=schema.names) if frames else table.X for table in tables]
    return replace(
        tables[0],
        source=", ".join(sources),
        X=pd.concat(parts, ignore_index=True) if frames else np.concatenate(parts),
        y=np.concatenate([np.asarray(table.y) for table in tables]) if labelled else None,
        missing_cells=sum(table.missing_cells for table in tables),
        notes=tuple(dict.fromkeys(note for table in tables for note in (*notes, *table.notes))),
        starts=None,
        origins=_origins(tables) if folders.has_folder(sources) else None,
    )


def _are_clips(
    found: list[folders.Member], schema: Schema, options: Options, labelled: bool
) -> bool:
    """Whether each file is one recording or picture, and not rows that bring their own labels."""
    first = found[0]
    if media.is_media(first.path):
        return True
    if not schema.row_shape or options.label or not (clips.CLIPS in schema.layout or first.folder):
        return False
    with naming(first.path):
        sheet = read_sheet(first.path, options)
    has_labels = sheet.labels or normality.named_label(sheet, set())
    if sheet.row_shape or sheet.width >= schema.width:  # its rows are whole windows
        return False
    return not has_labels or (clips.CLIPS in schema.layout and not labelled)


def _origins(tables: list[Table]) -> list[tuple[str, int]]:
    """Each row's file, and where in it the row starts."""
    starts = (range(len(t)) if t.starts is None else t.starts.tolist() for t in tables)
    return [(table.source, at) for table, own in zip(tables, starts, strict=True) for at in own]


def _read(source: str, schema: Schema, options: Options, labelled: bool) -> Table:
    whole_rows, steps = schema, recording.step_schema(schema)
    with naming(source):
        sheet = read_sheet(source, options, steps or schema)
        if steps and not sheet.row_shape:
            schema = steps
        elif options.stride is not None:
            raise InputError("--stride is for a recording, and a model trained with --window.")
        sheet.drop_trailing_blanks(least=schema.width)
        chosen = [sheet.find(column, "--label") for column in options.label]
        ignored = {sheet.find(column, "--ignore") for column in options.ignore}
        match = _by_name if sheet.names and schema.names else _by_position
        _check_row_shape(sheet, schema)
        declared = sheet.labels or []
        if set(trained := schema.layout.get("labels", [])) < set(declared) and trained:
            declared = trained  # training chose among the file's several labels
        places, label_places = match(sheet, schema, chosen or declared, ignored)
        if match is _by_position and not label_places and not sheet.only_features:
            stray_label.check(sheet, schema, places)

        y, rows = _labels(sheet, schema, label_places) if labelled else (None, slice(None))
        whole = sheet.matrix is not None and places == list(range(sheet.matrix.shape[1]))
        if sheet.matrix is not None and whole and not schema.categories:
            X = sheet.matrix[rows]
            missing = cells.count_missing(X)
        else:
            columns = [column[rows] for column in _features(sheet, schema, places)]
            X, missing = cells.assemble(columns, schema.names)
    if missing:
        sheet.notes.append(
            f"Filled {counted(missing, 'missing cell')}: a number takes the training median, "
            "and a category is one of its own."
        )
    label = ", ".join(map(sheet.title, label_places)) or None
    table = Table(source, X, y, schema, label, missing, tuple(sheet.notes))
    if schema is whole_rows:
        return table
    group = places_named(schema.layout.get("group") or "\0", sheet.names or ())
    broken = recording.interruptions(sheet, places + label_places, group, whole_rows.row_shape[0])
    broken = broken if isinstance(rows, slice) else recording.of_rows(broken, rows)
    with naming(source):
        return recording.cut(table, whole_rows, options.stride, broken)


def _check_row_shape(sheet: Sheet, schema: Schema) -> None:
    """A window with its axes swapped has as many values, each in a wrong place."""
    shapes = sheet.row_shape, schema.row_shape
    if all(shapes) and not same_shape(*shapes):
        raise InputError(
            f"Its rows have the shape {shapes[0]}, but the model's had {shapes[1]}. "
            "Give the same steps and channels, in that order."
        )


def _by_name(
    sheet: Sheet, schema: Schema, label: list[int], ignored: set[int]
) -> tuple[list[int], list[int]]:
    assert sheet.names and schema.names
    wanted = [tidy(name) for name in schema.names]
    index: dict[str, list[int]] = {}
    for place, name in enumerate(sheet.names):
        index.setdefault(name, []).append(place)
    # A column that has one feature's exact name cannot stand for another.
    taken = set(wanted)
    others = ["\0" if name in taken else name for name in sheet.names]
    found = [index.get(name) or places_named(name, others) for name in wanted]
    if absent := [name for name, places in zip(wanted, found, strict=True) if not places]:
        raise InputError(
            f"It lacks {len(absent)} of the model's columns: {some(absent)}. Its own are "
            f"{some(sheet.names, 12)}. Rename them, or remove the header to match by position."
        )
    places = [places[0] for places in found]
    if any(len(places) > 1 for places in found) or len(set(places)) < len(places):
        twice = [name for name, hits in zip(wanted, found, strict=True) if len(hits) > 1]
        raise InputError(f"Several of its columns are called {some(twice or wanted)}. Rename them.")
    spare = sorted(set(range(sheet.width)) - set(places) - ignored)
    if not label:
        named = [places_named(name, sheet.names) for name in schema.layout.get("label_names", ())]
        if named and all(named):
            label = [hits[0] for hits in named]
        elif normality.NORMAL in schema.layout:  # the spare columns may be those of training
            wider = sheet.width - len(ignored) > schema.layout["width"] - len(named)
            label = normality.named_label(sheet, set(places) | ignored) or spare[-1:] * wider
        else:
            label = [j for j in spare if _holds_classes(sheet, schema, j)][-1:] or spare[-1:]
    return places, label


def _by_position(
    sheet: Sheet, schema: Schema, label: list[int], ignored: set[int]
) -> tuple[list[int], list[int]]:
    layout = schema.layout
    places = [place for place in range(sheet.width) if place not in ignored]
    trained = [j for j in range(layout.get("width", 0)) if j not in layout["labels"]]
    if not label and len(places) > schema.width:
        label = _find_label(sheet, schema, places, len(trained))
    places = [place for place in places if place not in label]
    if len(places) == len(trained):  # as in training, with the columns that were left out
        used = set(layout["features"])
        return [place for place, was in zip(places, trained, strict=True) if was in used], label
    if len(places) > schema.width:
        ids = [j for j in places if suspects.is_id(sheet.columns[j], sheet.name(j))]
        if len(places) - len(ids) == schema.width:
            sheet.notes.append(f"Left out {', '.join(map(sheet.title, ids))}: an id.")
            places = [place for place in places if place not in ids]
    if len(places) != schema.width:
        raise InputError(
            f"It has {counted(sheet.width, 'column')}, but the model takes "
            f"{counted(schema.width, 'feature')}, with or without a label. Give the training "
            "file's columns in its order; --ignore leaves one out."
        )
    return places, label


def _find_label(
    sheet: Sheet, schema: Schema, places: list[int], unlabelled_width: int
) -> list[int]:
    """Where training had it, or else last, unless the cells show that it is at the other end."""
    layout = schema.layout
    as_trained = sheet.width == layout.get("width")
    expected = layout["labels"] if as_trained else places[-(len(layout.get("labels", ())) or 1) :]
    if len(expected) == 1 and schema.classes:
        if _holds_classes(sheet, schema, expected[0]):
            # A last feature can look like the classes; then the id in front tells.
            unlabelled = len(places) == unlabelled_width and _starts_as_trained(sheet, schema)
            return [] if unlabelled else expected
        values = suspects.sample(sheet.columns[expected[0]]).values
        placeholder = len(values) == 1 and not set(values[0]) & set(".,")
        if len(places) != unlabelled_width and not placeholder:
            for end in {places[0], places[-1]} - set(expected):
                if _holds_classes(sheet, schema, end):
                    sheet.notes.append(f"Took {sheet.title(end)} for the label.")
                    return [end]
    if len(places) == unlabelled_width:
        return []
    first_is_id = suspects.is_id(sheet.columns[places[0]], sheet.name(places[0]))
    return [] if first_is_id and not as_trained and len(places) == schema.width + 1 else expected


def _starts_as_trained(sheet: Sheet, schema: Schema) -> bool:
    first = sheet.columns[0]
    stray_text = isinstance(first, Text) and 0 not in schema.categories
    is_id = stray_text or suspects.is_id(first, sheet.name(0))
    return is_id and 0 not in schema.layout["features"]


def _holds_classes(sheet: Sheet, schema: Schema, place: int) -> bool:
    text = suspects.sample(sheet.columns[place])
    known = np.array([bool(name) for name in spellings.recognised(text.values, schema.classes)])
    given = ~text.where(cells.BLANK.__contains__)
    return bool(given.any() and known[text.places][given].mean() > 0.5)


def _labels(sheet: Sheet, schema: Schema, places: list[int]) -> tuple[np.ndarray, np.ndarray]:
    if normality.NORMAL in schema.layout:
        return normality.flags(sheet, places, schema.layout[normality.NORMAL])
    if not places:
        raise InputError("It has no label column to score against. Add one.")
    text, given = (
        labels.label_column(sheet, places, schema.classes)
        if schema.classes
        else labels.targets(sheet, places, bool(schema.layout.get("targets_as_given")))
    )
    if not given.any():
        raise InputError(f"The label, {sheet.title(places[0])}, is empty: nothing can be scored.")
    outputs = len(schema.layout.get("labels", places))
    if not schema.classes and len(places) != outputs:
        raise InputError(f"It has {counted(len(places), 'target')}; the model has {outputs}.")
    if not given.all():
        sheet.notes.append(f"Not scored: {counted(int((~given).sum()), 'row')} with no label.")
    y, title = text[given], sheet.title(places[0])
    if sheet.names and schema.layout.get("label_names", [])[:1] not in (
        [],
        [sheet.names[places[0]]],
    ):
        sheet.notes.append(f"Took {title} for the label.")
    if isinstance(y, Text):
        y = labels.known_labels(y, schema.classes, title, sheet.notes)
    return y, given


def _features(sheet: Sheet, schema: Schema, places: list[int]) -> list[Column]:
    """Columns of the model's types, whatever they look like in this file."""
    parsed = [j for f in schema.categories if not isinstance(sheet.columns[j := places[f]], Text)]
    for place, text in zip(parsed, sheet.texts(parsed), strict=True):
        sheet.columns[place] = text
    columns: list[Column] = []
    unseen = []
    for feature, place in enumerate(places):
        if feature not in schema.categories:
            way_out = "Correct that cell, or check that the columns are those of training."
            columns.append(cells.numbers(sheet, place, way_out))
            continue
        text, title = Text.of(sheet.columns[place]), sheet.title(place)
        found = spellings.recognised(text.values, schema.categories[feature])
        pairs = list(zip(text.values, found, strict=True))
        if new := [cell for cell, known in pairs if not known and cell not in cells.MISSING]:
            unseen.append(f"{some(new, 3)} in {title}")
        columns.append(spellings.respelled(text, found, title, sheet.notes))
    if unseen:
        more = f"; more in {len(unseen) - 3} other columns" if len(unseen) > 3 else ""
        sheet.notes.append(f"Categories not seen in training: {'; '.join(unseen[:3])}{more}.")
    return columns
