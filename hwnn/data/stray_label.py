"""A file with no header that lacks a feature but keeps its label is as wide as one with no label.

It is refused where its end column could be the label, and its columns do not look like the
features that they would stand for.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from hwnn.data import cells, spellings
from hwnn.data.label_choice import LABEL_NAMES
from hwnn.data.sheet import Column, Sheet, Text
from hwnn.data.table import Schema, counted, some
from hwnn.errors import InputError

LEAST_ROWS = 5  # fewer may be anything
RANGED_FEATURES = 256  # a wider model keeps no ranges
SELDOM = 0.15  # a feature that looked like a class in more of the training rows may always do so


def training_evidence(
    features: Sequence[Column], classes: Sequence[str], y: np.ndarray
) -> dict[str, Any]:
    """What a model file keeps for `check`. The last of `ranges` is the target's."""
    ranged = len(features) <= RANGED_FEATURES and y.ndim == 1
    return {
        "class_rows": [int(_class_rows(features[end], classes).sum()) for end in (0, -1)],
        "rows": len(y),
        "ranges": [*map(_range, features), None if classes else _range(y)] if ranged else [],
    }


def check(sheet: Sheet, schema: Schema, places: list[int]) -> None:
    """Refuse features, matched by position, among which one seems to be the label."""
    end = 0 if schema.layout.get("labels") == [0] else -1
    column, name = sheet.columns[places[end]], sheet.name(places[end])
    if sheet.rows < LEAST_ROWS or (name and name.lower() not in LABEL_NAMES):
        return  # a header is the user's word that this is a feature
    *ranges, target = schema.layout.get("ranges") or [None]
    if schema.classes:
        values = Text.of(column).values
        if (
            len(values) < 2
            or not (_class_rows(column, schema.classes) | cells.missing_rows(column)).all()
        ):
            return
        found = sorted(filter(None, spellings.recognised(values, schema.classes)))
        if _unlike_training(schema, end, found, sheet.rows):
            raise _refusal(sheet, places[end], f"holds only classes ({some(found)})", schema)
    elif target is None or _share_inside(column, target) < 0.9:
        return
    # Past the missing feature, each column stands in the place of its neighbour.
    columns = [sheet.columns[place] for place in places]
    columns, ranges = (columns, ranges) if end else (columns[::-1], ranges[::-1])
    strays = [j for j, share in enumerate(map(_share_inside, columns, ranges)) if share < 0.5]
    if (
        strays
        and min(map(_share_inside, columns[strays[0] : -1], ranges[strays[0] + 1 :]), default=1)
        > 0.9
    ):
        raise _refusal(sheet, places[end], "fits the label, and the others fit shifted", schema)


def _refusal(sheet: Sheet, place: int, finding: str, schema: Schema) -> InputError:
    return InputError(
        f"Its {sheet.title(place)} {finding}. So it seems to have a label and only "
        f"{schema.width - 1:,} of the model's {counted(schema.width, 'feature')}. Add the missing "
        "column or, if all are features, a header row that names them; an array goes in an .npz, "
        "as x."
    )


def _class_rows(column: Column, classes: Sequence[str]) -> np.ndarray:
    """For each row, whether its cell could be a class."""
    if isinstance(column, Text):
        return np.array(list(map(bool, spellings.recognised(column.values, classes))))[
            column.places
        ]
    return np.isin(column, _numbers(classes))


def _numbers(classes: Sequence[str]) -> list[float]:
    return [key for key in map(spellings.spelling_key, classes) if not isinstance(key, str)]


def _unlike_training(schema: Schema, end: int, found: list[str], rows: int) -> bool:
    """Whether an end feature cannot be expected to hold these classes in so many rows."""
    if counts := schema.layout.get("class_rows"):
        return counts[end] < min(rows, SELDOM * schema.layout["rows"])
    # A model from Python has only its coder, which says what the feature cannot have held.
    coder, feature = schema.coder, end % schema.width
    if feature in schema.categories:
        return not any(spellings.recognised(found, schema.categories[feature]))
    readings = np.outer(_numbers(found), np.ones(schema.width))
    codes = coder.unclipped(readings)[:, feature] if coder and len(readings) else np.zeros(0)
    return any(not 0 <= code <= coder.top_codes[feature] for code in codes)


def _range(column: Column) -> list[float] | None:
    """With a margin, since new rows reach a little further."""
    if isinstance(column, Text) or not len(values := column[np.isfinite(column)]):
        return None
    low, high = float(values.min()), float(values.max())
    bounds = [low - (high - low) / 10, high + (high - low) / 10]
    if low > 0:  # a reading that was always positive is not near 0 by any margin
        bounds[0] = max(bounds[0], low / 2)
    return bounds if low < high and np.isfinite(bounds).all() else None


def _share_inside(column: Column, bounds: list[float] | None) -> float:
    if bounds is None:
        return 1
    if isinstance(column, Text):
        column = np.array([cells.number(cell) for cell in column.values], float)[column.places]
    return float(1 - np.mean((column < bounds[0]) | (column > bounds[1])))
