"""Whether the last column is a plausible label, when no one has named the label.

It is doubted if another column is named as the label, if it is part of a one-hot label, or if it
looks like one more feature, beside a column that looks like classes.
"""

import numpy as np

from hwnn.data import cells, suspects
from hwnn.data.sheet import Sheet, Text, name_key
from hwnn.errors import InputError

LABEL_NAMES = ("label", "labels", "target", "class")
MOST_CLASSES = 50  # of a column that is suggested as the label
SHARED_VALUES = 0.6  # of two columns' values, from which they seem to measure the same
PREDICTED = 0.6  # a last column that the others predict so well is a label, whatever its looks
SAMPLE_ROWS, SAMPLE_COLUMNS = 400, 64


def check_last_column(sheet: Sheet, left_out: set[int], regression: bool) -> None:
    """Refuse to take the last column for the label where that is in doubt."""
    last = sheet.width - 1
    if _is_named(sheet, last):
        return
    if not regression and (group := _one_hot_group(sheet, left_out)):
        raise InputError(
            f"Its last {len(group)} columns have a single 1 in each row, so they seem to be one "
            "one-hot label, and the others would give the last away. Pass "
            f"{' '.join(f'--label {place}' for place in group)}, or name the one label column."
        )
    found = [j for j in range(last) if j not in left_out and _is_named(sheet, j, regression)]
    if not (found or regression) and _looks_like_a_feature(sheet):
        found = rivals(sheet, left_out)
        if found and _predictability(sheet, left_out | set(found)) > PREDICTED:
            return
    if found:
        raise InputError(
            f"Its {sheet.title(found[0])} looks more like the label than the last, "
            f"{sheet.title(last)}. Say which it is: --label {found[0]} (with --ignore {last} if "
            f"that is no feature), or --label {last}."
        )


def rivals(sheet: Sheet, left_out: set[int]) -> list[int]:
    """The columns near either end that repeat as classes do: words before numbers."""
    others = [place for place in range(sheet.width - 1) if place not in left_out]
    named = [place for place in others if _is_named(sheet, place)]
    counts = {j: class_count(sheet, j) for j in (*named, *others[-1:], *others[:2])}
    most = min(MOST_CLASSES, sheet.rows // 3)
    found = [
        place
        for place, count in counts.items()
        if 1 < count <= most and (_is_text(sheet, place) or count < class_count(sheet, -1) / 2)
    ]
    return sorted(found, key=lambda place: (place not in named, not _is_text(sheet, place)))


def class_count(sheet: Sheet, place: int) -> int:
    return len(suspects.sample(sheet.columns[place]).values)


def _is_named(sheet: Sheet, place: int, regression: bool = False) -> bool:
    name = name_key(sheet.name(place) or "")
    return name in LABEL_NAMES and not (regression and name == "class")


def _is_text(sheet: Sheet, place: int) -> bool:
    column = sheet.columns[place]
    return place in sheet.nominal or (
        isinstance(column, Text) and any(map(cells.is_word, column.values[:50]))
    )


def _looks_like_a_feature(sheet: Sheet) -> bool:
    """Whether the last column holds many numbers, or several that the one before holds too."""
    if _is_text(sheet, sheet.width - 1) or sheet.rows < suspects.MIN_ROWS:
        return False
    before, own = (set(map(cells.number, suspects.sample(c).values)) for c in sheet.columns[-2:])
    shared = len(own) > 3 and len(own & before) > SHARED_VALUES * len(own | before)
    return shared or len(own) > suspects.FEW_VALUES


def _one_hot_group(sheet: Sheet, left_out: set[int]) -> list[int]:
    """The last columns, if each row has a 1 in just one of them and they are not all there is."""
    ones = np.zeros(sheet.rows)
    for place in range(sheet.width - 1, 0, -1):
        if place in left_out or (_is_text(sheet, place) and place not in sheet.nominal):
            break
        values, _ = cells.parse_numbers(sheet, place)
        ones += values  # a row with a missing cell stays NaN, and says nothing
        if not np.isin(values[~np.isnan(values)], (0, 1)).all() or (ones > 1).any():
            break
        if ones.all() and place < sheet.width - 1:
            # In a few rows, two flags may be opposite by chance.
            enough = (ones == 1).sum() * (sheet.width - place - 1) >= suspects.MIN_ROWS
            return list(range(place, sheet.width)) if enough else []
    return []


def _predictability(sheet: Sheet, left_out: set[int]) -> float:
    """How often the last column agrees with the nearest row's: 0 is chance, and 1 is always."""
    rows = np.random.default_rng(0).permutation(sheet.rows)[:SAMPLE_ROWS]
    others = sorted(set(range(sheet.width - 1)) - left_out)
    distances = np.diag(np.full(len(rows), np.inf))
    for place in others[:: len(others) // SAMPLE_COLUMNS + 1]:
        column = sheet.columns[place][rows]
        if isinstance(column, Text):
            distances += (column.places[:, None] != column.places) / 2
        else:
            ranks = np.searchsorted(np.sort(column), column) / len(rows)
            distances += np.abs(ranks[:, None] - ranks)
    values = Text.of(sheet.columns[-1][rows]).places
    chance = np.sum((np.bincount(values) / len(rows)) ** 2)
    return float((np.mean(values[distances.argmin(axis=1)] == values) - chance) / (1 - chance))
