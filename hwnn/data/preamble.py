"""Find where a text table starts, past its titles, and its row of units."""

import re
from collections import Counter

from hwnn.data.cells import is_number, is_word
from hwnn.data.header import Row, is_header
from hwnn.data.sheet import name_key
from hwnn.data.table import Schema

COMMENT_MARKS = ("#", "%", "|", "//")


def usual_width(rows: list[Row]) -> int:
    """The commonest number of cells; of equally common ones, the latest."""
    full = [row for row in rows if any(row) and not row[0].startswith("#")] or rows
    return Counter(map(len, reversed(full))).most_common(1)[0][0]


def count_titles(rows: list[Row], width: int, spaced: bool, schema: Schema | None) -> int:
    """How many rows come before the table. One that may be data is never among them."""
    if schema and schema.names and width == 1:  # titles are as wide as the table
        wanted = name_key(schema.names[0])
        for place, row in enumerate(rows):
            if len(row) == 1 and name_key(row[0]) == wanted:
                return place
            if any(map(is_number, row)):
                break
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
    return not any(below[0]) or bool(is_header(table, schema))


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
