"""Label columns: to classes or targets, and scored against a model's answers."""

import re
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

import numpy as np

from hwnn.data import cells, spellings
from hwnn.data.sheet import Sheet, Text
from hwnn.data.table import Table, counted, some
from hwnn.errors import InputError

# 3, 3.0, or 3.000e+00 as numpy writes it.
_PLAIN_NUMBER = re.compile(r"(0|-?[1-9][0-9]*)([.,]0+)?|-?[0-9]\.[0-9]+[eE]\+[0-9]{2}")
# What loggers write for "no reading": nines, or the end of a 16-bit or 32-bit word.
_SENTINEL = re.compile(r"-?(99+(\.9+)?|3276[78]|65535|214748364[78]|4294967295)")
WILD_RANGES = 20  # any other value is wild if it lies so many times the others' range from them
FEWEST_TARGETS = 10


def label_column(
    sheet: Sheet, places: list[int], classes: Sequence[str] = ()
) -> tuple[Text, np.ndarray]:
    """The labels as typed, and the rows that have one. `classes` are a trained model's."""
    if len(places) > 1:
        hot = np.column_stack([cells.parse_numbers(sheet, place)[0] for place in places])
        given = ~np.isnan(hot).any(axis=1)
        if not (np.isin(hot[given], (0, 1)).all() and (hot[given].sum(axis=1) == 1).all()):
            raise InputError(
                f"It has {len(places)} label columns, and a model gives one class. Choose one with "
                f"--label (such as --label {places[0]}), or pass --regression."
            )
        sheet.notes.append("Its labels are one-hot: a class is the position of the 1.")
        return Text.of(hot.argmax(axis=1)), given
    (text,) = sheet.texts(places)
    # NA is a missing label among numbers, as R writes it, and a class among words.
    numeric = all(cells.is_number(cell) for cell in set(text.values) - cells.MISSING)
    blank = cells.MISSING if numeric and set(text.values) - cells.MISSING else cells.BLANK
    return text, ~text.where(blank.difference(classes).__contains__)


def class_labels(text: Text, title: str, notes: list[str]) -> np.ndarray:
    """Integers if they would print as typed, and otherwise text: +1 and 007 stay as they are."""
    if all(map(_PLAIN_NUMBER.fullmatch, text.values)):
        values = [Decimal(cell.replace(",", ".")) for cell in text.values]
        if all(abs(value) < 2**63 and value == int(value) for value in values):
            return np.array(list(map(int, values)), np.int64)[text.places]
    text = spellings.without_slips(text, title, notes)
    return np.array(text.values, object)[text.places]


def targets(
    sheet: Sheet, places: list[int], as_given: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """Regression targets, and the rows that have all of theirs.

    One wild target would bend the whole model, so it is found unless they are taken `as_given`.
    """
    way_out = "Correct it, choose the target with --label, or leave out --regression."
    y = np.column_stack([cells.numbers(sheet, j, way_out) for j in places]).astype(np.float64)
    if np.isinf(y).any():
        raise InputError(
            f"Data row {np.isinf(y).any(axis=1).argmax() + 1:,} has an infinite target."
        )
    for place, column in zip(places, y.T, strict=True):
        for value in () if as_given else _wild_values(column):
            rows = np.flatnonzero(column == value)
            if not _SENTINEL.fullmatch(f"{value:.10g}"):
                raise InputError(
                    f"Data row {rows[0] + 1:,} has the target {value:g}, far from all the others. "
                    f"Correct it or leave it blank, or pass --keep {place} if it is real."
                )
            column[rows] = np.nan
            sheet.notes.append(
                f"Took the target {value:g} for a missing one (--keep {place} does not)."
            )
    return (y if len(places) > 1 else y[:, 0]), ~np.isnan(y.sum(axis=1))


def _wild_values(column: np.ndarray) -> list[float]:
    """The least and the greatest value, where a gap wider than all the rest sets one apart."""
    values = np.unique(column[~np.isnan(column)]) / 2  # so that no difference overflows
    if len(values) < FEWEST_TARGETS:
        return []
    ends = (values[0], values[1] - values[0]), (values[-1], values[-1] - values[-2])
    rest = values[-2] - values[1]
    return [
        2 * float(value)
        for value, gap in ends
        if gap / (1 if _SENTINEL.fullmatch(f"{2 * value:.10g}") else WILD_RANGES) > rest
    ]


def known_labels(text: Text, classes: Sequence[str], title: str, notes: list[str]) -> np.ndarray:
    """Test labels in the model's spelling. Those of no class stay as typed, and are named."""
    found = spellings.recognised(text.values, classes)
    unknown = {label for label, known in zip(text.values, found, strict=True) if known is None}
    if not any(found):
        raise InputError(
            f"None of its labels ({some(sorted(unknown))} in {title}) is a class of the model "
            f"({some(classes)}). Rename them, or put the label where the training file has it."
        )
    if unknown:
        rows = counted(int(text.where(unknown.__contains__).sum()), "row")
        notes.append(f"Counted as wrong: {rows} with no training label ({some(sorted(unknown))}).")
    text = spellings.respelled(text, found, title, notes)
    return np.array(text.values, object)[text.places]


def score(table: Table, answers: Any) -> dict[str, Any]:
    """`accuracy` and `unknown_labels`, or `rmse`, of a model's answers to a labelled table."""
    assert table.y is not None
    if not table.schema.classes:
        errors = np.reshape(answers, table.y.shape) - table.y
        return {"rmse": float(np.sqrt(np.mean(errors**2)))}
    labels = table.y.astype(str)
    return {
        "accuracy": float(np.mean(np.asarray(answers).astype(str) == labels)),
        "unknown_labels": sorted(set(labels.tolist()) - set(table.schema.classes)),
    }
