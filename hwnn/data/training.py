"""Read a training file: choose its label, type its features and leave out its ids."""

from collections import Counter
from dataclasses import replace
from functools import partial

import numpy as np

from hwnn.data import (
    cells,
    clips,
    folders,
    label_choice,
    labels,
    media,
    normality,
    recording,
    spellings,
    stray_label,
    suspects,
)
from hwnn.data.joining import joined
from hwnn.data.positions import Position, is_named_place, names_clock, position
from hwnn.data.sheet import Column, Sheet, Text
from hwnn.data.sources import Sources, naming, read_sheet, source_names
from hwnn.data.table import Options, Schema, Table, counted
from hwnn.errors import InputError


def read_training(
    source: Sources,
    options: Options | None = None,
    *,
    regression: bool = False,
    detection: bool = False,
    deferred: bool = False,
) -> Table:
    """Labelled rows (for `detection`, normal ones) of a file, `sklearn:NAME` or `openml:NAME`.

    Several files follow one another, and must have the same columns. A folder stands for its files.
    If asked, many windows or clips come as a `Deferred` table, which only an estimator can take.
    """
    sources, options = source_names(source), options or Options()
    if options.window is None and options.stride is not None:
        raise InputError("--stride says how far apart windows are. Give --window too.")
    notes: list[str] = []
    found = folders.members(sources, notes)
    if _are_clips(found, sources, options, detection):
        reader = clips.Reader(options, {}, notes)
        read = reader.read(found, partial(channels_of, options=options))
        return clips.for_training(", ".join(sources), read, reader, regression, detection, deferred)
    source, sources = ", ".join(sources), [member.path for member in found]
    sheets = []
    for name in sources:
        with naming(name):
            sheets.append(read_sheet(name, options))
            sheets[-1].drop_trailing_blanks(least=1)
    sheet = joined(sheets, sources)
    sheet.notes += notes
    with naming(source):
        if options.window and sheet.row_shape:
            raise InputError(f"Its rows are windows of {sheet.row_shape}. Leave out --window.")
        kept = {sheet.find(column, "--keep") for column in options.keep}
        chosen = [sheet.find(column, "--label") for column in options.label]
        ignored = {sheet.find(column, "--ignore") for column in options.ignore}
        places = chosen or sheet.labels or [sheet.width - 1]
        grouping = [] if options.group is None else [sheet.find(options.group, "--group")]
        ignored.update(grouping)
        if detection and not (chosen or sheet.labels):
            places = normality.named_label(sheet, ignored | kept)
        elif sheet.only_features and not (chosen or sheet.labels):
            channels = f"{counted(sheet.width, 'channel')} of a recording"
            raise InputError(
                f"It holds {'readings' if sheet.row_shape else channels}, and no labels. Train a "
                "detector on it, save the labels as an array y, or name their column with --label."
            )
        if set(grouping) & set(places):
            raise InputError("--group names the label. Give it another column, or use --label.")
        if sheet.width <= len(places):
            raise InputError(
                "It has no column beside the label. Separate the columns with commas, "
                "semicolons, tabs or spaces."
            )
        if detection:
            labelled, normal = normality.normal_rows(sheet, places, options.normal)
            y = np.ones(labelled.sum(), int)
        else:
            y, labelled = _labels(sheet, places, regression, bool(chosen), ignored, kept)
            if unlabelled := int((~labelled).sum()):
                sheet.notes.append(f"Left out {counted(unlabelled, 'row')} with no label.")
        rows = slice(None) if labelled.all() else labelled

        runs: list[int] = []
        picking = ignored or options.window
        whole = places == sheet.labels or (sheet.row_shape and not places)
        if sheet.matrix is not None and whole and not picking:
            features = dict(enumerate(sheet.columns[: sheet.matrix.shape[1]]))
            names, X = None, sheet.matrix[rows]
            missing = cells.count_missing(X)
        else:
            columns, runs = _features(sheet, places, ignored, kept, options.window)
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
        "steps_last": sheet.steps_last,
        "group": sheet.name(grouping[0]) if grouping else None,
        "targets_as_given": regression and bool(kept & set(places)),
        "row_shape": list(sheet.row_shape) if len(features) == np.prod(sheet.row_shape) else [],
        **stray_label.training_evidence(list(features.values()), classes, y),
    }
    schema = Schema(len(features), names, categories, classes, layout)
    apart = places == sheet.labels and not sheet.names
    label = "the file's own" if apart else ", ".join(map(sheet.title, places))
    label = "" if detection else label  # a note says which rows were taken
    groups: np.ndarray | None
    if grouping:
        groups = sheet.texts(grouping)[0].places[rows]
    else:
        groups = _natural_groups(sheet, runs, rows, None if regression else y)
    table = Table(source, X, y, schema, label, missing, tuple(sheet.notes), sheet.holds_test_rows)
    table = replace(table, groups=groups)
    if options.window is None:
        return table
    with naming(source):
        broken = recording.interruptions(sheet, [*features, *places], grouping, options.window)
        return recording.for_training(table, recording.of_rows(broken, labelled), options, deferred)


def _are_clips(
    found: list[folders.Member], sources: list[str], options: Options, detection: bool
) -> bool:
    """Whether each file is one recording or picture, and not rows that bring their own labels."""
    if media.is_media(found[0].path):
        return True
    if not folders.has_folder(sources) or options.label or options.group is not None:
        return False
    if found[0].folder is None and not detection:
        return False
    with naming(found[0].path):
        sheet = read_sheet(found[0].path, options)
    return not (sheet.labels or normality.named_label(sheet, set()))


def channels_of(sheet: Sheet, options: Options) -> list[int]:
    """The columns of a recording with no label that hold readings."""
    kept = {sheet.find(column, "--keep") for column in options.keep}
    ignored = {sheet.find(column, "--ignore") for column in options.ignore}
    # A short clip's channel may well only rise, so it takes a name to make a column a clock.
    kept |= {
        place
        for place, column in enumerate(sheet.columns)
        if sheet.names and not isinstance(column, Text) and not is_named_place(sheet.names[place])
    } - ignored
    columns = _features(sheet, [], ignored, kept, options.window or sheet.rows)[0]
    others = [
        place
        for place, column in columns.items()
        if place not in kept and (isinstance(column, Text) or names_clock(sheet.name(place)))
    ]
    if others and len(others) < len(columns):
        listed = ", ".join(map(sheet.title, others))
        sheet.notes.append(f"Left out {listed}: text or a clock (--keep uses numbers).")
        return [place for place in columns if place not in others]
    return list(columns)


def _natural_groups(
    sheet: Sheet, runs: list[int], rows: np.ndarray | slice, y: np.ndarray | None
) -> np.ndarray | None:
    """Each row's run, or else its file, if a model of the other ones can know every class."""
    candidates = [(sheet.title(place), Text.of(sheet.columns[place]).places) for place in runs]
    candidates += [] if sheet.files is None else [("the files", sheet.files)]
    for title, numbers in candidates:
        groups = numbers[rows]
        classes = np.zeros(len(groups), int) if y is None else Text.of(y).places
        pairs = np.unique(classes * (groups.max() + 1) + groups)
        if np.bincount(pairs // (groups.max() + 1)).min() > 1:
            sheet.notes.append(f"Took {title} for groups, which are held out whole.")
            return groups
    return None


def _labels(
    sheet: Sheet,
    places: list[int],
    regression: bool,
    chosen: bool,
    ignored: set[int],
    kept: set[int],
) -> tuple[np.ndarray, np.ndarray]:
    title = sheet.title(places[0])
    text, labelled = (
        labels.targets(sheet, places, as_given=bool(kept & set(places)))
        if regression
        else labels.label_column(sheet, places)
    )
    if not labelled.any():
        raise InputError(f"The label, {title}, is empty. Name another with --label.")
    given, assumed = text[labelled], not chosen and not sheet.labels
    if isinstance(given, Text) and (
        doubt := suspects.label_doubt(sheet, places[0], given, not assumed)
    ):
        rivals = label_choice.rivals(sheet, ignored | set(places)) if not sheet.labels else []
        hint = "".join(
            f" (--label {place} has {label_choice.class_count(sheet, place)} values)"
            for place in rivals[:1]
        )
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
    sheet: Sheet, label_places: list[int], ignored: set[int], kept: set[int], window: int | None
) -> tuple[dict[int, Column], list[int]]:
    """The features by place, and the places of the columns that name runs."""
    # One of several declared labels is not to be learnt from the others.
    declared = set(sheet.labels or ()) if set(label_places) <= set(sheet.labels or ()) else set()
    no_inputs = (declared | sheet.unused) - set(label_places) - kept - ignored
    features, ids, doubtful, empty = {}, [], [], []
    candidates = sorted(set(range(sheet.width)) - ignored - no_inputs - set(label_places))
    placing = _placing_columns(sheet, [j for j in candidates if j not in kept], window)
    if len(placing) == len(candidates):  # all there is to learn from, as x is in y = f(x)
        placing = {}
    for place in (place for place in candidates if place not in placing):
        column = _typed(sheet, place, place in kept)
        name = sheet.name(place)
        if place not in kept:
            if cells.missing_rows(column).all():
                empty.append(place)
                continue
            if suspects.is_id(column, name, leading=place == 0):
                ids.append(place)
            elif suspects.may_be_id(column, name):
                doubtful.append(place)
        if isinstance(column, Text) and place not in ids and place not in sheet.nominal:
            column = spellings.without_slips(column, sheet.title(place), sheet.notes)
        features[place] = column
    clocks, runs, unclear = ([j for j in placing if placing[j] is sort] for sort in Position)
    if unclear:
        raise InputError(
            f"Its {sheet.title(unclear[0])} only goes one way down the file. If it is a clock or a "
            f"counter, a model would learn the file's order from it: pass --ignore {unclear[0]}. "
            f"If it is a feature that the file was sorted by, pass --keep {unclear[0]}."
        )
    if len(ids) == len(features):
        ids, doubtful = [], ids
    if not features:
        raise InputError("No column is left to be a feature.")
    for places, note in (
        (sorted(ignored), "Left out {}, as asked."),
        (sorted(no_inputs), "Left out {}: the file declares no input there (--keep uses it)."),
        (empty, "Left out {}: no values."),
        (clocks, "Left out {}: a clock or a counter (--keep uses it)."),
        (runs, "Left out {}: it names runs or people (--keep uses it)."),
        (ids, "Left out {}: an id (--keep uses it)."),
        (doubtful, "Kept {}, which may be an id (--ignore leaves it out)."),
    ):
        if places:
            more = f" and {len(places) - 8:,} more" if len(places) > 8 else ""
            sheet.notes.append(note.format(", ".join(map(sheet.title, places[:8])) + more))
    return {place: features[place] for place in sorted(features.keys() - ids)}, runs


def _placing_columns(sheet: Sheet, places: list[int], window: int | None) -> dict[int, Position]:
    """The columns that tell where a row stands. An id does too, but is left out as an id."""
    found = {}
    for place in places:
        column, name = sheet.columns[place], sheet.name(place)
        sort = position(column, name, window)
        numbering = sort is Position.UNCLEAR or not (window or isinstance(column, Text))
        if sort and not (numbering and suspects.is_id(column, name, leading=place == 0)):
            found[place] = sort
    return found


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
