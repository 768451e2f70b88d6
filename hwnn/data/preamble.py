"""Find where a text table starts: past its titles, and with or without a header."""

import re
from collections import Counter
from itertools import pairwise

from hwnn.data.cells import MISSING, is_number, is_word, number
from hwnn.data.sheet import name_key
from hwnn.data.table import Schema

Row = list[str]
COMMENT_MARKS = ("#", "%", "|", "//")
_VOTING_COLUMNS = 64


def usual_width(rows: list[Row]) -> int:
    """The commonest number of cells; of equally common ones, the latest."""
    full = [row for row in rows if any(row) and not row[0].startswith("#")] or rows
    return Counter(map(len, reversed(full))).most_common(1)[0][0]


def count_titles(rows: list[Row], width: int, spaced: bool, schema: Schema | None) -> int:
    """How many rows come before the table. One that may be data is never among them."""
    for place, row in enumerate(rows[:-1]):
        filled, below = list(filter(None, row)), rows[place + 1 :]
        if not filled:
            continue
        wordy = 2 * sum(map(is_word, filled)) > len(filled)
        if len(row) == width:
            # A spreadsheet pads its titles with separators.
            sparse = len(filled) < width and 2 * len(filled) <= width + 1
            table = [other for other in below if any(other) and len(other) == width]
            comment = filled[0].startswith("#") and len(filled) == 1 < width
            set_apart = sparse and wordy and table and table[0] != row
            if not comment and not (set_apart and _starts_anew(below, table, schema)):
                return place
        elif not filled[0].startswith(COMMENT_MARKS):
            names_rows = len(row) == width - 1 and all(map(is_word, row)) and len(row) > 1
            if names_rows and is_header([["", *row], *below], schema):
                return place
            if not wordy or not (spaced or 2 * len(filled) <= width or not any(below[0])):
                return place
    return len(rows) - 1


def _starts_anew(below: list[Row], table: list[Row], schema: Schema | None) -> bool:
    return not any(below[0]) or is_header(table, schema)


def is_units(rows: list[Row]) -> bool:
    """Whether the first row has only words or dashes over numbers, and nothing over text."""
    body = [row for row in rows[1:21] if len(row) == len(rows[0]) and any(row)]
    if not body or not any(rows[0]):
        return False
    for place, top in enumerate(rows[0]):
        unit = is_word(top) and 2 * sum(is_number(row[place]) for row in body) > len(body)
        if not (unit or re.fullmatch(r"-?|[(\[]\D*[)\]]", top)):
            return False
    return 2 * sum(map(bool, rows[0])) >= sum(map(is_number, body[0])) > 0


def is_header(rows: list[Row], schema: Schema | None) -> bool:
    """Whether the first row names the columns, judged by the model and by the rows below."""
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

    words_over_numbers, numerals, repeated, novel = 0, [], 0, 0
    places = range(len(first))
    for place in sorted({*places[:_VOTING_COLUMNS], places[-1]}):
        top, cells = first[place], [row[place] for row in body if row[place] not in MISSING]
        if top in MISSING or not cells:
            continue
        if 2 * sum(map(is_number, cells[:20])) > len(cells[:20]):
            words_over_numbers += is_word(top) and top not in cells
            numerals += [number(top) or 0.0] * is_number(top)
        elif top in cells:
            repeated += 1
        else:
            novel += 2 * len(set(cells)) <= len(cells)
    if words_over_numbers > len(numerals) + repeated:
        return True
    if not numerals:
        # Only text: a header has no gaps, and its names differ from the cells below.
        gaps = "?" in first or "" in first[1:-1] or not words
        familiar = not known.isdisjoint(first) and not words_over_numbers
        return not gaps and not familiar and 4 * repeated <= novel
    # Numbers can be names too: positions, years, wavelengths.
    if repeated or not all(a < b for a, b in pairwise(numerals)):
        return False
    counting = numerals[:_VOTING_COLUMNS] == list(range(len(numerals)))[:_VOTING_COLUMNS]
    if counting and len(numerals) >= (2 if words_over_numbers or novel else 4):
        return not schema or len(body) > 1 or bool(words_over_numbers)
    return words_over_numbers > 0 or (novel > 0 and len(numerals) > 4)
