"""Read a training file: choose its label, type its features and leave out its ids."""

import os
from collections import Counter
from dataclasses import replace

import numpy as np

from hwnn.data import (
    cells,
    label_choice,
    labels,
    normality,
    recording,
    spellings,
    stray_label,
    suspects,
)
from hwnn.data.sheet import Column, Sheet, Text
from hwnn.data.sources import naming, read_sheet
from hwnn.data.table import Options, Schema, Table, counted
from hwnn.errors import InputError


def read_training(
    source: str | os.PathLike[str],
    options: Options | None = None,
    *,
    regression: bool = False,
    detection: bool = False,
) -> Table:
    """Labelled rows (for `detection`, normal ones) of a file, `sklearn:NAME` or `openml:NAME`."""
    source, options = os.fspath(source), options or Options()
    if options.window is None and options.stride is not None:
        raise InputError("--stride says how far apart windows are. Give --window too.")
    if options.window is not None and regression:
        raise InputError("--window cuts a recording by its classes. Leave out --regression.")
    with naming(source):
        sheet = read_sheet(source, options)
        if options.window and sheet.row_shape:
            raise InputError(f"Its rows are windows of {sheet.row_shape}. Leave out --window.")
        sheet.drop_trailing_blanks(least=1)
        chosen = [sheet.find(column, "--label") for column in options.label]
        ignored = {sheet.find(column, "--ignore") for column in options.ignore}
        places = chosen or sheet.labels or [sheet.width - 1]
        grouping = [] if options.group is None else [sheet.find(options.group, "--group")]
        if grouping and (options.window or grouping[0] in places):
            raise InputError("--group names a column of a table, other than the label.")
        ignored.update(grouping)
        if detection and not (chosen or sheet.labels):
            kept = {sheet.find(column, "--keep") for column in options.keep}
            places = normality.named_label(sheet, ignored | kept)
        if sheet.width <= len(places):
            raise InputError(
                "It has no column beside the label. Separate the columns with commas, "
                "semicolons, tabs or spaces."
            )
        if detection:
            labelled, normal = normality.normal_rows(sheet, places, options.normal)
            y = np.ones(labelled.sum(), int)
        else:
            y, labelled = _labels(sheet, places, regression, bool(chosen), ignored)
            if unlabelled := int((~labelled).sum()):
                sheet.notes.append(f"Left out {counted(unlabelled, 'row')} with no label.")
        rows = slice(None) if labelled.all() else labelled

        groups = sheet.texts(grouping)[0].places[rows] if grouping else None
        picking = ignored or options.window
        if sheet.matrix is not None and places == sheet.labels and not picking:
            features = dict(enumerate(sheet.columns[: places[0]]))
            names, X = None, sheet.matrix[rows]
            missing = cells.count_missing(X)
        else:
            columns = _features(sheet, places, ignored, options)
            features = {place: column[rows] for place, column in columns.items()}
            names = _feature_names(sheet, list(features))
            X, missing = cells.assemble(list(features.values()), names)
    categories = {
        feature: sorted(set(column.values) - cells.MISSING)
        for feature, column in enumerate(features.values())
        if isinstance(column, Text)
    }
    classes = () if regression else tuple(map(str, sorted(set(y.tolist()))))
    classes = normality.CLASSES if detection else classes
    layout = {
        **({normality.NORMAL: normal} if detection else {}),
        "width": sheet.width,
        "features": list(features),
        "labels": places,
        "label_names": [sheet.names[place] for place in places] if sheet.names else [],
        "first_index": sheet.first_index,
        "row_shape": list(sheet.row_shape) if len(features) == np.prod(sheet.row_shape) else [],
        **stray_label.training_evidence(list(features.values()), classes, y),
    }
    schema = Schema(len(features), names, categories, classes, layout)
    apart = places == sheet.labels and not sheet.names
    label = "the file's own" if apart else ", ".join(map(sheet.title, places))
    label = "" if detection else label  # a note says which rows were taken
    table = Table(source, X, y, schema, label, missing, tuple(sheet.notes), sheet.holds_test_rows)
    if options.window is None:
        return replace(table, groups=groups)
    with naming(source):
        broken = recording.interruptions(sheet, list(features), labelled)
        return recording.for_training(table, broken, options)


def _labels(
    sheet: Sheet, places: list[int], regression: bool, chosen: bool, ignored: set[int]
) -> tuple[np.ndarray, np.ndarray]:
    title = sheet.title(places[0])
    text, labelled = (labels.targets if regression else labels.label_column)(sheet, places)
    if not labelled.any():
        raise InputError(f"The label, {title}, is empty. Name another with --label.")
    given, assumed = text[labelled], not chosen and not sheet.labels
    if isinstance(given, Text) and (
        doubt := suspects.label_doubt(sheet, places[0], given, not assumed)
    ):
        rivals = label_choice.rivals(sheet, ignored | set(places)) if not sheet.labels else []
        likely = next((rival for rival in rivals if rival.distinct <= 50), None)
        hint = f" (--label {likely.place} has {likely.distinct} values)" if likely else ""
        raise InputError(
            f"The label, {title}, {doubt}. Name the class column with --label"
            f"{hint}, or pass --regression to predict a number."
        )
    if assumed:
        label_choice.check_last_column(sheet, ignored, regression)
    if isinstance(given, Text):
        return labels.class_labels(given, title, sheet.notes), labelled
    return given, labelled


def _features(
    sheet: Sheet, label_places: list[int], ignored: set[int], options: Options
) -> dict[int, Column]:
    kept = {sheet.find(column, "--keep") for column in options.keep}
    # One of several declared labels is not to be learnt from the others.
    declared = set(sheet.labels or ()) if set(label_places) <= set(sheet.labels or ()) else set()
    no_inputs = (declared | sheet.unused) - set(label_places) - kept - ignored
    features, ids, doubtful, empty, clocks = {}, [], [], [], []
    for place in sorted(set(range(sheet.width)) - ignored - no_inputs - set(label_places)):
        column = _typed(sheet, place, place in kept)
        name = sheet.name(place)
        if place not in kept:
            if cells.missing_rows(column).all():
                empty.append(place)
                continue
            if options.window and recording.is_clock(column):
                clocks.append(place)
                continue
            if suspects.is_id(column, name, leading=place == 0):
                ids.append(place)
            elif suspects.may_be_id(column, name):
                doubtful.append(place)
        if isinstance(column, Text) and place not in ids and place not in sheet.nominal:
            column = spellings.without_slips(column, sheet.title(place), sheet.notes)
        features[place] = column
    if len(ids) == len(features):  # all there is to learn from, as x is in y = f(x)
        ids, doubtful = [], ids
    if not features:
        raise InputError("No column is left to be a feature.")
    for places, note in (
        (sorted(ignored), "Left out {}, as asked."),
        (sorted(no_inputs), "Left out {}: the file declares no input there (--keep uses it)."),
        (empty, "Left out {}: no values."),
        (clocks, "Left out {}: it only rises, like a clock (--keep uses it)."),
        (ids, "Left out {}: an id (--keep uses it)."),
        (doubtful, "Kept {}, which may be an id (--ignore leaves it out)."),
    ):
        if places:
            more = f" and {len(places) - 8:,} more" * (len(places) > 8)
            sheet.notes.append(note.format(", ".join(map(sheet.title, places[:8])) + more))
    return {place: features[place] for place in sorted(features.keys() - ids)}


def _typed(sheet: Sheet, place: int, kept: bool) -> Column:
    column = sheet.columns[place]
    if not isinstance(column, Text) or place in sheet.nominal:
        return column
    if len(column.values) > suspects.SAMPLE_ROWS and suspects.is_plain_text(column):
        return column
    values, wrong_rows = cells.parse_numbers(sheet, place)
    if not len(wrong_rows):
        return values
    if not kept and suspects.is_mistyped(column, values, wrong_rows):
        way_out = f"Correct it, or pass --keep {place} (as categories) or --ignore {place}."
        return cells.numbers(sheet, place, way_out)
    return column


def _feature_names(sheet: Sheet, places: list[int]) -> tuple[str, ...] | None:
    if not sheet.names:
        return None
    names = tuple(sheet.names[place] for place in places)
    name, uses = Counter(names).most_common(1)[0]
    if uses > 1:
        sheet.notes.append(f"{uses} columns are called {name!r}, so all will match by position.")
        return None
    return names
