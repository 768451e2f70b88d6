"""Whether the last column is a plausible label beside the others, when no one has named the label.

Each candidate gets points for its name, its place and its cells, and for how well the other
columns predict it. The last column is refused only where another clearly has more.
"""

import re
from typing import NamedTuple

import numpy as np

from hwnn.data import cells, suspects
from hwnn.data.sheet import Column, Sheet, Text, name_key
from hwnn.errors import InputError

# Points for a name. "class" is also a common feature, as of a ticket or a car.
LABEL_NAMES = {"label": 10, "labels": 10, "target": 10, "class": 3}
_LAST = 2.5  # for the usual place; one more under a header, whose author chose the order
_PREDICTED = 2  # for a column that the others predict without fault
_SETTLED = 0.8  # a last column that is predicted this well stands in a close case
_SAMPLE_ROWS, _SAMPLE_COLUMNS = 400, 64


class Rival(NamedTuple):
    """A column that could be the label instead of the last."""

    place: int
    distinct: int
    points: float


def check_last_column(sheet: Sheet, left_out: set[int], regression: bool) -> None:
    """Refuse to take the last column for the label where another reading is likelier."""
    last = sheet.width - 1
    if regression:
        named = [j for j in range(last) if j not in left_out and _name_points(sheet, j) > 3]
        if named and not _name_points(sheet, last):
            raise _doubt(sheet, named[0])
        return
    if not _name_points(sheet, last) and (group := _one_hot_group(sheet, left_out)):
        raise InputError(
            f"Its last {len(group)} columns have a single 1 in each row, so they seem to be one "
            "one-hot label, and the others would give the last away. Pass "
            f"{' '.join(f'--label {place}' for place in group)}, or name the one label column."
        )
    own = _points(sheet, last) + _LAST + bool(sheet.names)
    for rival in rivals(sheet, left_out):
        lead = rival.points - own
        if -_PREDICTED < lead <= _PREDICTED and sheet.rows >= suspects.MIN_ROWS:
            theirs, ours = _predictability(sheet, [rival.place, last], left_out)
            lead = 0 if ours > _SETTLED else lead + _PREDICTED * (theirs - ours)
        if lead > 0:
            raise _doubt(sheet, rival.place)
        if _name_points(sheet, rival.place):
            title = sheet.title(rival.place)
            sheet.notes.append(f"If {title} is the label, pass --label {rival.place}.")


def rivals(sheet: Sheet, left_out: set[int]) -> list[Rival]:
    """The columns that repeat as classes do and lie where labels are put, the likeliest first."""
    others = [place for place in range(sheet.width - 1) if place not in left_out]
    behind_id = bool(others) and suspects.is_id(sheet.columns[others[0]], sheet.name(others[0]))
    named = [place for place in others if _name_points(sheet, place)]
    found = []
    for place in {*others[: 1 + behind_id], *others[-1:], *named}:
        text = suspects.sample(sheet.columns[place])
        if 1 < len(text.values) <= len(text) / (1 if place in named and len(text) < 20 else 3):
            points = _points(sheet, place)
            if not _is_text(sheet, place):
                points -= 0.5  # a flag among the features looks the same
            elif place == sheet.width - 2:
                points += 0.5  # a label, and then a rank or a weight
            found.append(Rival(place, len(text.values), points))
    return sorted(found, key=lambda rival: (-rival.points, rival.place))


def _doubt(sheet: Sheet, rival: int) -> InputError:
    last = sheet.width - 1
    return InputError(
        f"Its {sheet.title(rival)} looks more like the label than the last, {sheet.title(last)}. "
        f"Say which it is: --label {rival} (with --ignore {last} if that is no feature), or "
        f"--label {last}."
    )


def _name_points(sheet: Sheet, place: int) -> int:
    return LABEL_NAMES.get(name_key(sheet.name(place) or ""), 0)


def _is_text(sheet: Sheet, place: int) -> bool:
    column = sheet.columns[place]
    return place in sheet.nominal or (
        isinstance(column, Text) and any(map(cells.is_word, column.values[:50]))
    )


def _points(sheet: Sheet, place: int) -> float:
    """Words and a few codes look like classes. Many numbers, or more of a series, do not."""
    points = float(_name_points(sheet, place))
    if _is_text(sheet, place):
        return points + 1
    values = _distinct_numbers(sheet.columns[place])
    points += 1 if len(values) <= 3 else 0 if len(values) <= suspects.FEW_VALUES else -1.25
    beside = place - 1 if place else 1
    if sheet.names:
        stems = {re.sub(r"\d+", "#", sheet.names[j]) for j in (place, beside)}
        points -= 1.5 * (len(stems) == 1)  # x15, x16
    if not _is_text(sheet, beside):
        other = _distinct_numbers(sheet.columns[beside])
        points -= len(values & other) > 0.6 * len(values | other)
    return points


def _distinct_numbers(column: Column) -> set[float]:
    values = map(cells.number, suspects.sample(column).values)
    return {value for value in values if value is not None and value == value}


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


def _predictability(sheet: Sheet, candidates: list[int], left_out: set[int]) -> list[float]:
    """How often each agrees with the nearest row by the other columns: 0 is chance, 1 always."""
    rows = np.random.default_rng(0).permutation(sheet.rows)[:_SAMPLE_ROWS]
    others = sorted(set(range(sheet.width)) - left_out - set(candidates))
    distances = np.diag(np.full(len(rows), np.inf))
    for place in others[:: len(others) // _SAMPLE_COLUMNS + 1]:
        column = sheet.columns[place][rows]
        if isinstance(column, Text):
            distances += (column.places[:, None] != column.places) / 2
        else:
            ranks = np.searchsorted(np.sort(column), column) / len(rows)
            distances += np.abs(ranks[:, None] - ranks)
    nearest, found = distances.argmin(axis=1), []
    for place in candidates:
        values = Text.of(sheet.columns[place][rows]).places
        chance = np.sum((np.bincount(values) / len(rows)) ** 2)
        gain = max(np.mean(values[nearest] == values) - chance, 0)
        found.append(float(gain / (1 - chance)) if chance < 1 else 0.0)
    return found
