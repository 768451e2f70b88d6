"""What cells mean: a number, a missing value or a category."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from hwnn.data.sheet import Column, Sheet, Text
from hwnn.errors import InputError

BLANK = frozenset({"", "?", "NaN", "nan", "#N/A", "<NA>", "<null>"})  # missing even as a label
MISSING = BLANK | {"NA", "N/A", "n/a"}
# These are ordinary categories, but among numbers they can only stand for a missing one.
_NO_NUMBER = {text.lower() for text in MISSING} | {
    *("none", "null", "-", "--", "–", "—", ".", "#div/0!", "#value!", "#num!", "#ref!", "#name?"),
}
_TRUTH = {"true": 1.0, "false": 0.0}
_GROUPED = {
    mark: re.compile(rf"[+-]?[1-9]\d{{0,2}}([{groups} '’]\d{{3}})+(\{mark}\d*)?")
    for mark, groups in (".,", ",.")
}


def number(cell: str, decimal: str = ".") -> float | None:
    """A cell's value: NaN where it is missing, None where it is no number."""
    text = cell if cell.isascii() else unicodedata.normalize("NFKC", cell).replace("−", "-")
    if text.lower() in _NO_NUMBER:
        return np.nan
    if _GROUPED[decimal].fullmatch(text):
        text = re.sub(rf"[^\d+\-{decimal}]", "", text)
    try:
        return None if "_" in text else float(text.replace(decimal, "."))
    except ValueError:
        return None


def is_number(cell: str) -> bool:
    """Whether the cell is a number under either decimal mark."""
    return any(value is not None and value == value for value in (number(cell), number(cell, ",")))


def is_word(cell: str) -> bool:
    return number(cell) is None and number(cell, ",") is None


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark that the cells show: 0,5 and 12.75 each show one, 1,234 shows neither."""
    votes = {".": 0, ",": 0}
    for cell in cells:
        if ("." in cell or "," in cell) and is_number(cell) and not is_ambiguous(cell):
            votes["," if number(cell) is None else "."] += 1
    return max(votes, key=votes.__getitem__) if any(votes.values()) else None


def is_ambiguous(cell: str) -> bool:
    return re.fullmatch(r"[+-]?[1-9]\d{0,2}[.,]\d{3}", cell) is not None


def parse_numbers(sheet: Sheet, place: int) -> tuple[np.ndarray, np.ndarray]:
    """A column's values, and the rows whose cells are no numbers. Those are NaN too."""
    column = sheet.columns[place]
    if not isinstance(column, Text):
        return column, np.empty(0, np.intp)
    mark = sheet.decimal or decimal_mark(column.values)
    values = [number(cell, mark or ".") for cell in column.values]
    if mark is None and None not in values:
        for cell in filter(is_ambiguous, column.values):
            if "," in cell:
                raise ambiguous_number(cell)
    if all(cell.lower() in _TRUTH or cell in MISSING for cell in column.values):
        values = [_TRUTH.get(cell.lower(), np.nan) for cell in column.values]
    wrong = np.array([value is None for value in values], bool)
    floats = np.array(values, np.float64)
    if is_whole(floats):
        floats = floats.astype(np.int64)
    return floats[column.places], np.flatnonzero(wrong[column.places])


def numbers(sheet: Sheet, place: int, way_out: str = "Correct that cell.") -> np.ndarray:
    values, wrong = parse_numbers(sheet, place)
    if len(wrong):
        cell = Text.of(sheet.columns[place]).cell(wrong[0])
        raise InputError(
            f"Data row {wrong[0] + 1:,} has {cell[:60]!r} in {sheet.title(place)}, "
            f"where a plain number belongs. {way_out}"
        )
    return values


def check_points(typed: Sequence[str]) -> None:
    """Refuse cells such as 1.234, unless another shows that the point is the decimal mark."""
    doubtful = next((cell for cell in typed if "." in cell and is_ambiguous(cell)), None)
    if doubtful and decimal_mark(typed) is None:
        raise ambiguous_number(doubtful)


def ambiguous_number(cell: str) -> InputError:
    return InputError(
        f"The number {cell!r} may be a fraction or thousands, and no other cell shows which. "
        "Name the file's decimal mark: --decimal , or --decimal ."
    )


def is_whole(values: np.ndarray) -> bool:
    if values.dtype.kind != "f":
        return True
    return bool(((np.abs(values) < 2.0**53) & (values == np.rint(values))).all())


def missing_rows(column: Column) -> np.ndarray:
    if isinstance(column, Text):
        return column.where(MISSING.__contains__)
    return np.isnan(column) if column.dtype.kind == "f" else np.zeros(len(column), bool)


def assemble(columns: Sequence[Column], names: Sequence[str] | None) -> tuple[Any, int]:
    """Features as estimators take them, and the number of missing cells."""
    missing = sum(int(missing_rows(column).sum()) for column in columns)
    if names is None and not any(isinstance(column, Text) for column in columns):
        return np.array(columns).T, missing
    import pandas as pd

    def series(column: Column) -> Any:
        if not isinstance(column, Text):
            return column
        known = sorted(set(column.values) - MISSING)
        index = {value: code for code, value in enumerate(known)}
        codes = np.array([index.get(value, -1) for value in column.values])
        return pd.Categorical.from_codes(codes[column.places], known)

    frame = pd.DataFrame(dict(enumerate(map(series, columns))), copy=False)
    return (frame if names is None else frame.set_axis(list(names), axis=1)), missing


def count_missing(matrix: np.ndarray) -> int:
    return int(np.isnan(matrix).sum()) if matrix.dtype.kind == "f" else 0
