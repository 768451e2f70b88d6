"""Columns that are not what their place suggests: ids, measurements, mistyped numbers."""

import re

import numpy as np

from hwnn.data import cells
from hwnn.data.sheet import Column, Sheet, Text

MIN_ROWS = 20  # in fewer, distinct values say nothing
FEW_VALUES = 10
SAMPLE_ROWS = 1000
_ID_NAME = re.compile(
    r"(?i:|#|no\.?|idx|index|row|rownames|unnamed: \d+|(.*[\W_])?(id|uuid))|.*[a-z](Id|ID)"
)
_WRAPPED_NUMBER = re.compile(r"([^\w.]{0,2})\d[\d.,]*( ?[^\d.,]{0,6})")


def is_id(column: Column, name: str | None, leading: bool = True) -> bool:
    """Whether the column names the rows rather than describes them."""
    name = name if name or leading else None  # pandas leaves only its index unnamed
    named, rows = name is not None and bool(_ID_NAME.fullmatch(name)), len(column)
    if rows < (2 if named else MIN_ROWS):
        return False
    if isinstance(column, Text):
        return len(column.values) >= 0.9 * rows
    if not _mostly_distinct_integers(column):
        return False
    counting = int(column.max()) - int(column.min()) + 1 == rows == len(np.unique(column))
    return named or (counting and (leading or name is None))


def may_be_id(column: Column, name: str | None) -> bool:
    if name and _ID_NAME.fullmatch(name):
        return True
    if isinstance(column, Text):
        return len(column.values) > max(len(column) / 2, 3)
    return len(column) >= MIN_ROWS and _mostly_distinct_integers(column)


def _mostly_distinct_integers(column: np.ndarray) -> bool:
    parts = (column[:SAMPLE_ROWS], column[: 30 * SAMPLE_ROWS], column)  # most columns fail early
    return all(cells.is_whole(part) and len(np.unique(part)) >= 0.9 * len(part) for part in parts)


def sample(column: Column) -> Text:
    return Text.of(column[:: max(1, len(column) // SAMPLE_ROWS)])


def is_plain_text(column: Text) -> bool:
    """Whether a sample shows nothing like a number, which spares trying every cell."""
    values = set(sample(column).values) - cells.MISSING
    return bool(values) and not any(
        _WRAPPED_NUMBER.fullmatch(v) or cells.is_number(v) for v in values
    )


def is_mistyped(column: Text, values: np.ndarray, wrong_rows: np.ndarray) -> bool:
    """Whether a text column is really numbers, with a slip in it or a unit on each."""
    found = values[~np.isnan(values)]
    varied = len(np.unique(found)) > FEW_VALUES or not cells.is_whole(found)
    if len(found) > len(wrong_rows) * (1 if varied else 20):
        return True
    wrapped = [_WRAPPED_NUMBER.fullmatch(cell) for cell in set(column.values) - cells.MISSING]
    units = {match[2].strip() for match in wrapped if match}
    return len(wrapped) > FEW_VALUES and all(wrapped) and len(units - {""}) <= 1


def label_doubt(sheet: Sheet, place: int, labels: Text, chosen: bool) -> str | None:
    """Why the column cannot hold classes. One that the user chose gets the benefit of doubt."""
    distinct, rows = len(labels.values), len(labels)
    spread = f"{distinct:,} different values in {rows:,} rows"
    if place in sheet.nominal:
        return None
    if not all(map(cells.is_number, labels.values)):
        unique = not chosen and rows >= MIN_ROWS and distinct > 0.9 * rows
        return f"looks like an id or a measurement: {spread}" if unique else None
    values = np.array([cells.number(v) or cells.number(v, ",") or 0 for v in labels.values], float)
    if not cells.is_whole(values):
        measured = distinct > FEW_VALUES or (not chosen and 2 * distinct > rows)
    elif np.ptp(values) < distinct:  # numbered classes
        measured = not chosen and distinct == rows >= MIN_ROWS
    else:
        measured = distinct > MIN_ROWS and 3 * distinct > rows
        measured |= not chosen and 50 < distinct < np.ptp(values) / 2
    return f"looks like a measurement: {spread}" if measured else None
