"""Whether a table's first row is names or data."""

import math
from collections.abc import Callable
from itertools import pairwise

import numpy as np

from hwnn.data.cells import MISSING, is_number, is_word, number
from hwnn.data.sheet import name_key
from hwnn.data.table import Schema

Row = list[str]
_VOTING_COLUMNS = 64
_RANGE_ROWS = 10  # fewer say little about a column's range


def is_header(
    rows: list[Row], schema: Schema | None, recurs: Callable[[str], bool] = lambda _: False
) -> bool | None:
    """Whether the first row names the columns, or None where the rows leave it in doubt.

    `recurs` says whether a word of that row comes again past these rows.
    """
    first = rows[0]
    if schema and schema.names:
        keys = set(map(name_key, schema.names))
        if 2 * len(keys & set(map(name_key, first))) > len(keys):
            return True
    known = set(schema.classes).union(*schema.categories.values()) if schema else set()
    words = set(filter(is_word, first))
    if words and words <= known:
        return False
    body = [row for row in rows[1:] if len(row) == len(first) and any(row)]
    if not body:
        return bool(words) and not any(map(is_number, first)) and not (schema and schema.categories)

    words_over_numbers, repeated = 0, 0
    numeric, novel = [], []  # the places of numbers over numbers, and of new words over categories
    places = range(len(first))
    for place in sorted({*places[:_VOTING_COLUMNS], places[-1]}):
        top, cells = first[place], [row[place] for row in body if row[place] not in MISSING]
        if top in MISSING or not cells:
            continue
        if 2 * sum(map(is_number, cells[:20])) > len(cells[:20]):
            words_over_numbers += is_word(top) and top not in cells
            numeric += [place] if is_number(top) else []
        elif top in cells:
            repeated += 1
        elif 2 * len(set(cells)) <= len(cells):
            novel.append(place)
    if words_over_numbers > len(numeric) + repeated:
        return True
    if not numeric:
        # Only text: a header has no gaps, and its names differ from the cells below.
        gaps = "?" in first or "" in first[1:-1] or not words
        familiar = not known.isdisjoint(first) and not words_over_numbers
        return not gaps and not familiar and 4 * repeated <= len(novel)

    # Numbers can be names too: positions, years, wavelengths.
    numerals = [_value(first[place]) for place in numeric]
    worded = bool(words_over_numbers or novel)
    if repeated or len(set(numerals)) < len(numerals):
        return False
    counting = numerals[:_VOTING_COLUMNS] == list(range(len(numerals)))[:_VOTING_COLUMNS]
    if counting and len(numerals) >= (2 if worded else 4):  # as pandas names columns
        return not schema or len(body) > 1 or bool(words_over_numbers)
    if words_over_numbers and all(a < b for a, b in pairwise(numerals)):
        return True
    if any(recurs(first[place]) for place in novel):
        return False
    far, ordered, even = _unlike_the_rest([[_value(r[j]) for j in numeric] for r in [first, *body]])
    if (ordered and far) or (even and worded):
        return True
    return None if words_over_numbers or (worded and (far or ordered)) or even else False


def _unlike_the_rest(rows: list[list[float]]) -> tuple[bool, bool, bool]:
    """Whether the first row alone is mostly out of range, in order, and in even steps."""
    values = np.array(rows)
    with np.errstate(all="ignore"):
        low, high = np.fmin.reduce(values[1:]), np.fmax.reduce(values[1:])
        far = np.mean((values[0] < 2 * low - high) | (values[0] > 2 * high - low)) > 0.5
        steps = np.diff(values)
        ordered = ((steps > 0).all(axis=1) | (steps < 0).all(axis=1)) & (values.shape[1] > 2)
        even = ordered & np.isclose(steps, steps[:, :1], rtol=0.02).all(axis=1)
    # A few numbers are in order by chance, so their order counts only beside another sign.
    far &= len(values) > _RANGE_ROWS
    in_order = ordered[0] and ordered[1:].mean() < 0.1 and (far or values.shape[1] > 7)
    alone = values.shape[1] > 3 and not even[1:].any()
    return bool(far), bool(in_order), bool(even[0] and alone)


def _value(cell: str) -> float:
    value = number(cell)
    value = number(cell, ",") if value is None else value
    return math.nan if value is None else value
