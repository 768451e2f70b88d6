"""Rows for a detector: a file needs no label, and where it has one, one value means normal."""

from collections.abc import Sequence

import numpy as np

from hwnn.data import labels, spellings
from hwnn.data.sheet import Sheet, name_key
from hwnn.data.table import counted, some
from hwnn.errors import InputError

CLASSES = ("-1", "1")  # a detector's answers: an anomaly, and a normal row
NORMAL = "normal"  # in a detector's layout: the label of normal rows, or None if none is known
LABEL_NAMES = {"label", "labels", "target", "class", "anomaly", "isanomaly", "outlier", "isoutlier"}
# The first of these among a file's labels means normal. So 1 does beside -1, and not beside 0.
USUAL_LABELS = ("normal", "healthy", "ok", "good", "benign", "inlier", "false", "no", "0")


def named_label(sheet: Sheet, features: set[int]) -> list[int]:
    """A column whose name says that it is a label, unless the user asked for it as a feature."""
    names = enumerate(sheet.names or ())
    return [j for j, name in names if name_key(name) in LABEL_NAMES and j not in features][-1:]


def normal_rows(
    sheet: Sheet, places: list[int], normal: str | None
) -> tuple[np.ndarray, str | None]:
    """The training rows that are normal, and their label."""
    if not places:
        return np.ones(sheet.rows, bool), normal
    text, given = labels.label_column(sheet, places)
    sizes = np.bincount(text.places[given], minlength=len(text.values))
    values = [value for value, size in zip(text.values, sizes, strict=True) if size]
    if normal is None and (normal := normal_label(text.values, sizes)) is None:
        raise _doubt(sheet, places, values)
    rows = given & are_equal(text.values, normal)[text.places]
    if not rows.any():
        raise InputError(f"No row has the label {normal!r}. Its labels are {some(values)}.")
    others = f", and left out {counted(int((~rows).sum()), 'other')}" if not rows.all() else ""
    sheet.notes.append(f"Took the rows labelled {normal!r} for normal{others}.")
    return rows, normal


def normal_label(values: Sequence[str], sizes: np.ndarray) -> str | None:
    """The label of most rows, unless another is the usual word for normal."""
    commonest = values[int(sizes.argmax())]
    held = [value for value, size in zip(values, sizes, strict=False) if size]
    clear = usual_label(held) in (None, commonest) and 2 * sizes.max() > sizes.sum()
    return commonest if clear else None


def flags(sheet: Sheet, places: list[int], normal: str | None) -> tuple[np.ndarray, np.ndarray]:
    """1 or -1 for each test row that has a label, and which rows those are."""
    if not places:
        sheet.notes.append("It has no label column, so every row counts as normal.")
        return np.ones(sheet.rows, int), np.ones(sheet.rows, bool)
    text, given = labels.label_column(sheet, places)
    values = [text.values[place] for place in np.unique(text.places[given])]
    if not values or (normal := normal or usual_label(values)) is None:
        raise _doubt(sheet, places, values)
    if len(values) > 1 and not are_equal(values, normal).any():
        raise InputError(f"No row has the label {normal!r}. Its labels are {some(values)}.")
    sheet.notes.append(f"Took {normal!r} in {sheet.title(places[0])} for normal.")
    return np.where(are_equal(text.values, normal), 1, -1)[text.places][given], given


def usual_label(values: Sequence[str]) -> str | None:
    for label in USUAL_LABELS + (("1",) if are_equal(values, "-1").any() else ()):
        if (found := are_equal(values, label)).any():
            return values[int(found.argmax())]
    return None


def are_equal(values: Sequence[str], label: str) -> np.ndarray:
    key = spellings.spelling_key(label)
    return np.array([spellings.spelling_key(value) == key for value in values], bool)


def _doubt(sheet: Sheet, places: list[int], values: Sequence[str]) -> InputError:
    return InputError(
        f"It is not clear which label in {sheet.title(places[0])} means normal ({some(values)}). "
        "Name it with --normal."
    )
