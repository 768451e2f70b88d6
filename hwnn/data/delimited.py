"""Delimited text. Its first rows settle the dialect; pandas' C parser reads the rest."""

import csv
import io
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np

from hwnn.data import cells, preamble
from hwnn.data.header import is_header
from hwnn.data.sheet import Sheet, Text, column_of, tidy
from hwnn.data.table import Options, Schema, counted, some
from hwnn.errors import InputError

SEPARATORS = (",", ";", "\t", "|")
SPACES = " "
HEAD_ROWS = 200
HEAD_CELLS = 20_000
# Rows that spaces divide, though they hold decimal commas or a tab before a last text.
_SPACED_NUMBERS = re.compile(r"(?m)^ *(-?\d+,\d+ +-?\d+,\d+( |$)|(-?\d+\.?\d* +){3}-?\d[^,;]*$)")
# Lines of several cells whose only semicolon ends them.
_ENDED_LINES = re.compile(r"(?m)(^[^;\n,\t ]*+[,\t ][^;\n]*+;[ \t]*+\n+){2}")


@dataclass(frozen=True)
class _Lines:
    data: bytes  # UTF-8, with \n ending each line
    separator: str

    def rows(self, start: int = 0) -> Iterator[tuple[int, list[str]]]:
        """Each row from line `start` on, after the number of lines before it."""
        lines: Iterator[str] = map(bytes.decode, islice(io.BytesIO(self.data), start, None))
        if self.separator == SPACES:
            lines = (line.replace("\t", " ").strip() for line in lines)
        reader = csv.reader(lines, delimiter=self.separator, skipinitialspace=True)
        before = start
        for row in reader:
            yield before, row
            before = start + reader.line_num

    def parse(self, start: int, width: int, **how: Any) -> Any:
        import pandas as pd

        stream = io.BytesIO(self.data)
        for _ in range(start):
            stream.readline()
        how.update(sep=r"\s+" if self.separator == SPACES else self.separator, names=range(width))
        how.update(index_col=False, skipinitialspace=True, keep_default_na=False)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", pd.errors.DtypeWarning)  # such columns are read again
            warnings.simplefilter("error", pd.errors.ParserWarning)  # it would cut long rows
            try:
                return pd.read_csv(stream, **how)
            except (pd.errors.ParserError, pd.errors.ParserWarning):
                self.check_widths(start, width)
                raise InputError("A quote is opened and never closed. Close it.") from None

    def check_widths(self, start: int, width: int) -> None:
        for before, row in self.rows(start):
            if (
                len(row) != width
                and any(map(str.strip, row))
                and (any(row[width:]) or not row[width:])
            ):
                raise InputError(
                    f"Line {before + 1:,} has {counted(len(row), 'cell')} ({some(row, 3)}) where "
                    f"the table has {width}. Complete or remove that line, and quote any cell "
                    "that holds the separator."
                )


def read_delimited(
    text: str, options: Options, schema: Schema | None, separator: str | None = None
) -> Sheet:
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    text = text.removesuffix("\x1a")  # DOS's end of file
    if hint := re.match(r'"?sep=(.)"?\n', text):  # Excel's own convention
        separator, text = hint[1], text[hint.end() - 1 :]
    # A tag that a separator follows is only a column's name.
    if re.match(r'\s*(<[!?a-zA-Z]+( |>(?! *[,;\t|]))|\[\s*[\[{]|\{\s*")', text):
        raise InputError("It looks like HTML, XML or JSON, and not a table. Save it as CSV.")
    if not separator and _ENDED_LINES.search(text, 0, 1 << 15):  # as WISDM's are
        text = re.sub(r"(?m);[ \t]*$", "", text)
    lines = _Lines(text.encode(), separator or _sniff(text))
    starts, head = _head(lines)
    if not head:
        return Sheet([])
    width = preamble.usual_width(head)
    skipped = preamble.count_titles(head, width, lines.separator == SPACES, schema)
    titles = [next(filter(None, row)) for row in head[:skipped] if any(row)]
    notes = [f"Skipped {some(titles, 2)} above the table."] if titles else []
    starts, head = starts[skipped:], head[skipped:]

    names = None
    top = _header_cells(head[0], head[1:], width)
    below = starts[0] if skipped else 0  # the line after all that is no data
    if _has_header([top, *head[1:]], text, schema) if options.header is None else options.header:
        below = starts[0] + 1 + sum(name.count("\n") for name in top)
        names, starts, head = top, starts[1:], head[1:]
        if not any(map(any, head)):
            return Sheet([])
        if len(names) != width:
            raise InputError(
                f"Its header names {counted(len(names), 'column')}, but its rows have {width} "
                "cells. Complete the header, and quote any cell that holds the separator."
            )
        only_words = not any(cells.is_number(cell) for row in head[:20] for cell in row)
        if any(map(cells.is_number, names)) or (only_words and len(head) < 20):
            notes.append("Took its first row for names; if it is data, pass --no-header.")
        if preamble.is_units(head):
            below, starts, head = starts[0] + 1, starts[1:], head[1:]
            notes.append("Skipped the row of units below its header.")
    sample = [cell for row in head for cell in row]
    decimal = options.decimal or cells.decimal_mark(dict.fromkeys(sample))
    if schema and schema.width == 1 and not any(any(row[1:]) for row in [top, *head]):
        names = names and names[:1]
        sheet = Sheet([_lone_column(lines, below)], decimal=decimal)
    else:
        sheet = _body(lines, starts[0], head, width, decimal)
    if decimal is None and lines.separator == ";":
        _check_points(sheet)
    sheet.names, sheet.notes = names, notes + sheet.notes
    if names == [str(place) for place in range(sheet.width)]:
        sheet.names = None
    return sheet


def _has_header(rows: list[list[str]], text: str, schema: Schema | None) -> bool:
    def recurs(word: str) -> bool:
        cell = rf'(?m){re.escape(word)}(?<![^\s,;|"]{re.escape(word)})(?![^\s,;|"])'
        return len(list(islice(re.finditer(cell, text), 2))) > 1

    if (verdict := is_header(rows, schema, recurs)) is None:
        raise InputError(
            f"Its first row ({some(rows[0])}) is unlike the rows below, but may be data. "
            "Say which it is: --header or --no-header."
        )
    return verdict


def _lone_column(lines: _Lines, start: int) -> Text:
    """In a file of one column, a blank line among the rows is a row whose cell is empty."""
    lines.check_widths(start, 1)
    rows = [row for _, row in lines.rows(start)]
    while rows and not rows[-1]:
        rows.pop()
    filled = [place for place, row in enumerate(rows) if row]
    if len(filled) > 3 and set(np.diff(filled)) == {2}:  # only double spacing
        rows = list(filter(None, rows))
    return Text.of(np.array([row[0] if row else "" for row in rows], object))


def _sniff(text: str) -> str:
    """The separator, from rows that lie past any title."""
    head = text[: text.find("\n", 1 << 15) + 1 or None].split("\n")[:40]
    lines = [line for line in head if line.strip(' ,;\t"') and not line.startswith("#")]
    lines = lines[len(lines) // 2 :][:10]
    present = [mark for mark in SEPARATORS if 2 * sum(mark in line for line in lines) > len(lines)]
    sample = "\n".join(line[:500] for line in lines)
    if not present or _SPACED_NUMBERS.search(sample):
        spaced = 2 * sum(len(line.split()) > 1 for line in lines) > len(lines)
        return SPACES if spaced else ","
    if present == ["\t"] and _aligned_by_tabs(text):
        return SPACES
    if len(present) > 1:
        import clevercsv

        dialect = clevercsv.Detector().detect(sample, delimiters=present, method="consistency")
        if dialect and dialect.delimiter in present:
            return dialect.delimiter
    return present[-1]


def _aligned_by_tabs(text: str) -> bool:
    """Whether runs of tabs only line the columns up, and so stand for no empty cells."""
    if "\t\t" not in text:
        return False
    lines = [line for line in text.split("\n") if line.strip()]
    tabs, words = {line.count("\t") for line in lines}, {len(line.split()) for line in lines}
    return len(tabs) > 1 and len(words) == 1


def _head(lines: _Lines) -> tuple[list[int], list[list[str]]]:
    rows: list[list[str]] = []
    starts, size = [], 0
    for start, row in islice(lines.rows(), HEAD_ROWS * 50):
        row = [tidy(cell) for cell in row]
        if any(row) or (rows and any(rows[-1])):
            starts.append(start)
            rows.append(row)
            size += len(row)
        if len(rows) >= HEAD_ROWS or (size > HEAD_CELLS and len(rows) > 20):
            break
    if rows and not any(rows[-1]):
        return starts[:-1], rows[:-1]
    return starts, rows


def _header_cells(row: list[str], below: list[list[str]], width: int) -> list[str]:
    if len(row) == width - 1 and below:  # R names no row names; exports end rows with a separator
        return ["", *row] if any(other[-1] for other in below if other) else [*row, ""]
    row = [row[0].removeprefix("# "), *row[1:]]  # as numpy writes its header
    return row if any(row[width:]) else row[:width]


def _body(
    lines: _Lines, start: int, head: list[list[str]], width: int, decimal: str | None
) -> Sheet:
    kept: Any = slice(None)

    def as_typed(places: list[int]) -> list[Text]:
        frame = lines.parse(start, width, usecols=places, dtype=object, na_filter=False)
        return [Text.of(column_of(frame[place][kept])) for place in places]

    # The last column is most often the label. Reading it as typed saves a second pass.
    types = _text_types(head, width)
    parsed = range(width - 1 if width - 1 in types else width)
    frame = lines.parse(
        start,
        width,
        dtype=types,
        na_values=dict.fromkeys(parsed, sorted(cells.MISSING)),
        decimal=decimal or ".",
    )
    columns = [column_of(series) for _, series in frame.items()]
    # A text column loses its spelling where pandas made numbers or booleans of some cells.
    mixed = [place for place in parsed if _is_mixed(frame[place])]
    for place, text in zip(mixed, as_typed(mixed) if mixed else [], strict=True):
        columns[place] = text
    sheet = Sheet(columns, decimal=decimal, as_typed=as_typed, blanked=frozenset(parsed))

    unwanted = cells.missing_rows(columns[-1])
    if unwanted.any():
        lines.check_widths(start, width)  # pandas fills a short row with empty cells
        for column in columns:
            unwanted &= cells.missing_rows(column)
    if unwanted.any():  # a row of bare separators is no sample, but a row of ? is one
        for text in as_typed(list(range(width))):
            unwanted &= text.where(lambda cell: not cell)
    if unwanted.any():
        sheet.notes.append(f"Skipped {counted(int(unwanted.sum()), 'empty row')}.")
    if _ends_in_totals(sheet, np.flatnonzero(~unwanted)):
        unwanted[np.flatnonzero(~unwanted)[-1]] = True
        sheet.notes.append("Skipped the row of totals at its end.")
    if unwanted.any():
        kept = ~unwanted
        sheet.columns = [column[kept] for column in columns]
    return sheet


def _text_types(head: list[list[str]], width: int) -> dict[int, str]:
    """The columns to read as text. Never as pandas categories, which turn 1.10 into 1.1."""
    rows = [row for row in head if len(row) == width]
    types = {}
    for place, column in enumerate(zip(*rows, strict=True)):
        distinct, last = set(column), place == width - 1
        repeats = 4 * len(distinct) <= len(column)
        if any(map(cells.is_word, column if last else column[:3])) or (last and repeats):
            types[place] = "str"
    return types


def _is_mixed(series: Any) -> bool:
    from pandas.api.types import infer_dtype

    return series.dtype == object and infer_dtype(series) != "string"


def _ends_in_totals(sheet: Sheet, rows: np.ndarray) -> bool:
    first = sheet.columns[0]
    if len(rows) < 3 or not isinstance(first, Text):
        return False
    if not re.match(r"(?i)(grand )?(totals?|sum)\b", first.cell(rows[-1])):
        return False
    columns = [column[rows] for column in sheet.columns if not isinstance(column, Text)]
    return any(column[-1] and np.isclose(np.nansum(column[:-1]), column[-1]) for column in columns)


def _check_points(sheet: Sheet) -> None:
    """Between semicolons, 1.234 is as likely to be thousands, unless some cell is like 0.5."""
    floats = [j for j, c in enumerate(sheet.columns) if isinstance(c, Text) or c.dtype.kind == "f"]
    cells.check_points([cell for column in sheet.texts(floats) for cell in column.values])
