"""A file with no header that lacks a feature but keeps its label is as wide as one with no label.

Only the cells can tell the two apart. Either the column holds nothing but classes, and the feature
that it would stand for seldom did in training; or the columns are out of their features' ranges,
and all are in range once one feature is skipped.
"""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from hwnn.data import cells, spellings
from hwnn.data.label_choice import LABEL_NAMES
from hwnn.data.sheet import Column, Sheet, Text
from hwnn.data.table import Schema, counted, some
from hwnn.errors import InputError

CHANCE = 1e-4  # that a correct file of independent rows holds only classes there
LEAST_SHARE = 0.15  # rows typed by hand favour round numbers, so a handful prove nothing
MOST_SHARE = 0.5  # a feature that usually looks like a class may always do so
LEAST_ROWS = 5
RANGED_FEATURES = 256  # a wider model keeps no ranges


def class_counts(column: Column, classes: Sequence[str]) -> dict[str, int]:
    """For each class that the column holds, in how many rows."""
    if not isinstance(column, Text):
        numbers = [key for key in map(spellings.spelling_key, classes) if not isinstance(key, str)]
        column = Text.of(column[np.isin(column, numbers)])
    counts: Counter[str] = Counter()
    names = spellings.recognised(column.values, classes)
    for name, rows in zip(names, np.bincount(column.places).tolist(), strict=False):
        if name is not None:
            counts[name] += rows
    return dict(counts)


def training_evidence(
    features: Sequence[Column], classes: Sequence[str], y: np.ndarray
) -> dict[str, Any]:
    """What a model file keeps for `check`. The last of `ranges` is the target's."""
    first, last = (class_counts(features[end], classes) for end in (0, -1))
    ranged = len(features) <= RANGED_FEATURES and y.ndim == 1
    return {
        "class_counts": {"rows": len(features[0]), "first": first, "last": last},
        "ranges": [*map(_range, features), None if classes else _range(y)] if ranged else [],
    }


def _range(column: Column) -> list[float] | None:
    """With a margin, since new rows reach a little further."""
    if isinstance(column, Text) or not len(values := column[np.isfinite(column)]):
        return None
    low, high = float(values.min()), float(values.max())
    bounds = [low - (high - low) / 10, high + (high - low) / 10]
    if low > 0:  # a reading that was always positive is not near 0 by any margin
        bounds[0] = max(bounds[0], low / 2)
    return bounds if low < high and np.isfinite(bounds).all() else None


def check(sheet: Sheet, schema: Schema, places: list[int]) -> None:
    """Refuse features, matched by position, among which one is clearly the label."""
    if schema.classes:
        _check_classes(sheet, schema, places)
    if schema.layout.get("ranges") and not sheet.names and sheet.rows >= LEAST_ROWS:
        _check_ranges(sheet, schema, places)


def _refusal(finding: str, schema: Schema) -> InputError:
    return InputError(
        f"{finding}. So it seems to have a label and only {schema.width - 1:,} of the "
        f"model's {counted(schema.width, 'feature')}. Add the missing column or, if all "
        "are features, a header row that names them; an array goes in an .npz, as x."
    )


def _check_ranges(sheet: Sheet, schema: Schema, places: list[int]) -> None:
    *ranges, target = schema.layout["ranges"]
    if schema.layout["labels"] == [0]:
        places, ranges = places[::-1], ranges[::-1]
    columns = [sheet.columns[place] for place in places]

    def fit(column: Column, bounds: list[float] | None) -> float:
        """The share of the column that is in range."""
        if isinstance(column, Text) and bounds is not None:
            column = np.array([cells.number(cell) for cell in column.values], float)[column.places]
        if isinstance(column, Text) or bounds is None:
            return 1
        return float(1 - np.mean((column < bounds[0]) | (column > bounds[1])))

    if schema.classes:
        found = class_counts(columns[-1], schema.classes)
        as_label = sum(found.values()) / sheet.rows if len(found) > 1 else 0
    else:
        as_label = fit(columns[-1], target) if target else 0
    if as_label < 0.9:
        return
    straight = list(map(fit, columns, ranges))
    stray = next((j for j, share in enumerate(straight) if share < 0.5), None)
    if stray is not None and min(map(fit, columns[stray:-1], ranges[stray + 1 :]), default=1) > 0.9:
        finding = (
            f"Its {sheet.title(places[stray])} is mostly outside that feature's training range, "
            f"and {sheet.title(places[-1])} fits the label"
        )
        raise _refusal(finding, schema)


def _check_classes(sheet: Sheet, schema: Schema, places: list[int]) -> None:
    ends = {"last": schema.width - 1}
    if schema.layout.get("labels") == [0]:
        ends["first"] = 0
    for end, feature in ends.items():
        place = places[feature]
        if sheet.names and sheet.names[place].lower() not in LABEL_NAMES:
            continue  # a header is the user's word that this is a feature
        column = sheet.columns[place]
        found = class_counts(column, schema.classes)
        rows = sum(found.values())
        if rows < len(column) - cells.missing_rows(column).sum():
            continue
        share, trained = _in_training(schema, end, feature)
        if share > MOST_SHARE or max(share, LEAST_SHARE) ** rows > CHANCE:
            continue
        name = f" ({schema.names[feature]!r})" if schema.names else ""
        finding = (
            f"Its {sheet.title(place)} holds only classes ({some(sorted(found))}), unlike the "
            f"model's {end} feature{name} in training"
        )
        # One value may be a placeholder, and few enough rows may be a selection from training.
        if len(found) > 1 and any(count > trained.get(key, 0) for key, count in found.items()):
            raise _refusal(finding, schema)
        sheet.notes.append(f"{finding}. Read it as that feature; if it is a label, one is missing.")


def _in_training(schema: Schema, end: str, feature: int) -> tuple[float, Mapping[str, float]]:
    """The share of training rows in which the feature looked like a class, and each one's rows."""
    if evidence := schema.layout.get("class_counts"):
        return sum(evidence[end].values()) / evidence["rows"], evidence[end]
    # A model from Python has only its coder, which says no more than what is possible.
    if (coder := schema.coder) is None:
        return 1, {}
    if feature in schema.categories:
        possible = class_counts(Text.of(np.array(schema.categories[feature])), schema.classes)
        return (1 if possible else 0), {}
    codes = {
        name: coder.unclipped(np.full((1, schema.width), key))[0, feature]
        for name in schema.classes
        if not isinstance(key := spellings.spelling_key(name), str)
    }
    top, median = int(coder.top_codes[feature]), coder.fill[feature]
    inside = {name: math.inf for name, code in codes.items() if 0 <= code <= top}
    return (1 if median in codes.values() else MOST_SHARE if inside else 0), inside
