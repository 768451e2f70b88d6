"""One view of arrays, nested lists and DataFrames, and what their cells mean."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from hwnn.errors import InputError

MISSING = "?"  # the category of a missing cell
COPIED_CELLS = 1 << 21  # a DataFrame up to this size may be copied whole
PACKED_ROWS = 1 << 16
_DECIMAL = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")
_WORDS = {"?": np.nan, "": np.nan, "na": np.nan, "n/a": np.nan, "true": 1.0, "false": 0.0}
_TRUTHS = {"true": "1", "1": "1", "false": "0", "0": "0"}  # spellings of the same two categories


def is_missing(cell: Any) -> bool:
    if isinstance(cell, float | np.floating):
        return bool(np.isnan(cell))
    return cell is None or type(cell).__name__ in ("NAType", "NaTType")


def cell_text(cell: Any) -> str:
    return (cell.decode(errors="replace") if isinstance(cell, bytes) else str(cell)).strip()


def category_text(cell: Any) -> str:
    """The one spelling of a category, so that 1, 1.0 and " 1" agree."""
    text = MISSING if is_missing(cell) else cell_text(cell)
    if not _DECIMAL.fullmatch(text):
        return text or MISSING
    if text.lstrip("+-").isdigit() and len(text) < 100:  # long ids differ past a float's digits
        return str(int(text))
    number = float(text)
    return str(int(number)) if number.is_integer() else repr(number)


def category_texts(cells: Collection[Any]) -> list[str]:
    """A column's categories. Texts such as "1.1" and "1.10" stay as typed if both are in it."""
    typed = {cell_text(cell) for cell in cells if isinstance(cell, str | bytes)}
    spellings = Counter(map(category_text, typed))
    rivals = {text for text in typed if spellings[category_text(text)] > 1} - {"", MISSING}
    return sorted(rivals | {category_text(cell) for cell in cells if cell_text(cell) not in rivals})


def cell_number(cell: Any) -> float | None:
    """A cell's value: NaN where it is missing, None where it is not a number."""
    if is_missing(cell):
        return np.nan
    text = cell_text(cell).lower()
    try:
        return _WORDS[text] if text in _WORDS else None if "_" in text else float(text)
    except ValueError:
        return None


def distinct_cells(column: np.ndarray) -> tuple[list[Any], np.ndarray]:
    """A column's distinct cells, and each row's place among them."""
    column = np.asarray(column)
    if column.dtype.kind in "iu" and len(column) and 0 <= column.min() <= column.max() < 1 << 16:
        present = np.bincount(column.astype(np.intp)) > 0  # quicker than sorting
        return list(np.flatnonzero(present).astype(column.dtype)), (present.cumsum() - 1)[column]
    if column.dtype != object:
        values, places = np.unique(column, return_inverse=True)
        return list(values), places
    cells = column.tolist()
    try:
        index = {cell: place for place, cell in enumerate(dict.fromkeys(cells))}
    except TypeError as error:
        raise InputError(f"Each cell of X must be a number or text ({error}).") from None
    return list(index), np.fromiter(map(index.__getitem__, cells), np.intp, len(cells))


def category_indices(column: np.ndarray, known: dict[str, int]) -> np.ndarray:
    """Each cell's index among the `known` categories, or their number if it is none of them."""
    truths = {_TRUTHS[text.lower()]: known[text] for text in known if text.lower() in _TRUTHS}

    def index(cell: Any) -> int:
        text = category_text(cell)
        by_truth = truths.get(_TRUTHS.get(text.lower(), ""), len(known))
        return known.get(cell_text(cell), known.get(text, by_truth))

    cells, places = distinct_cells(column)
    return np.array([index(cell) for cell in cells], np.int64)[places]


@dataclass(frozen=True)
class Columns:
    """A table held as one matrix where the user's was one, or else column by column."""

    cells: np.ndarray | list[np.ndarray]  # [features][rows]
    names: tuple[str, ...] | None = None
    declared_categorical: frozenset[int] = frozenset()
    is_deferred: ClassVar[bool] = False  # it holds numbers, and is best read some `rows` at a time

    @classmethod
    def of(cls, X: Any, wanted: tuple[str, ...] | None = None) -> "Columns":
        """View X. Named columns that are not `wanted` may hold anything."""
        if isinstance(X, Columns):
            return X
        if hasattr(X, "iloc") and hasattr(X, "columns") and len(X.columns):
            return cls._of_frame(X, wanted)
        if hasattr(X, "tocsr"):
            raise InputError("X is a sparse matrix, which is not supported. Pass X.toarray().")
        try:
            matrix = np.asarray(X)
        except ValueError:
            raise InputError("The rows of X differ in length.") from None
        if matrix.dtype.kind in "US" and isinstance(X, list | tuple):
            matrix = np.array(X, dtype=object)  # or numpy would turn NaN into the text "nan"
        if matrix.ndim != 2:
            raise InputError(
                f"X must be a table of rows and features, got shape {matrix.shape}. Reshape your "
                "data: X.reshape(1, -1) for one row, X.reshape(len(X), -1) for many."
            )
        _check_type(matrix.dtype, "X")
        names = getattr(X, "column_names", None) or getattr(X, "columns", None)
        return cls(matrix.T, _text_names(names))

    @classmethod
    def _of_frame(cls, frame: Any, wanted: tuple[str, ...] | None) -> "Columns":
        names, types = _text_names(frame.columns), list(frame.dtypes)
        unused = set(names) - set(wanted) if names and wanted else set()
        for name, dtype in zip(frame.columns, types, strict=True):
            if name not in unused:
                _check_type(dtype, f"Column {name!r}")
        if len(set(types)) == 1 and isinstance(types[0], np.dtype) and _is_cheap_matrix(frame):
            return cls(frame.to_numpy().T, names)
        declared = frozenset(j for j, dtype in enumerate(types) if dtype.name == "category")
        return cls([_cells(column) for _, column in frame.items()], names, declared)

    def __len__(self) -> int:
        return self.cells.shape[1] if isinstance(self.cells, np.ndarray) else len(self.cells[0])

    @property
    def width(self) -> int:
        return len(self.cells)

    @property
    def matrix(self) -> np.ndarray | None:
        """The table [rows, features], if it is one numeric array."""
        numeric = isinstance(self.cells, np.ndarray) and self.cells.dtype.kind in "biuf"
        return np.transpose(self.cells) if numeric else None

    def require_cells(self) -> "Columns":
        """This table, which is refused if it has nothing to train on."""
        if not len(self) or not self.width:
            raise InputError(
                f"X has {len(self)} row(s) and {self.width} feature(s) "
                f"(shape=({len(self)}, {self.width})) while a minimum of 1 is required."
            )
        return self

    def title(self, feature: int) -> str:
        return f"column {self.names[feature]!r}" if self.names else f"column {feature}"

    def rows(self, index: np.ndarray | slice) -> "Columns":
        if isinstance(self.cells, np.ndarray):
            return Columns(self.cells.T[index].T, self.names, self.declared_categorical)
        cells = [np.asarray(column[index]) for column in self.cells]
        alike = len({column.dtype for column in cells}) == 1 and cells[0].dtype.kind in "biuf"
        return Columns(np.array(cells) if alike else cells, self.names, self.declared_categorical)

    def by_name(self, names: tuple[str, ...] | None) -> "Columns":
        """The columns called `names`, in that order. Without names on both sides, all of them."""
        if names is None or self.names is None or names == self.names:
            return self
        places = {name: place for place, name in enumerate(self.names)}
        absent = [name for name in names if name not in places]
        if absent:
            raise InputError(
                f"The data lacks {len(absent)} of the model's columns: {_some(absent)}. "
                f"It has {_some(self.names)}. Add or rename them."
            )
        if len(places) < len(self.names) or len(set(names)) < len(names):
            raise InputError("Some columns share a name. Give them in the training order.")
        return Columns([self.cells[places[name]] for name in names], names)

    def numbers(self, feature: int) -> np.ndarray:
        """One column as floats, NaN where a cell is missing."""
        column = self.cells[feature]
        if column.dtype.kind in "biuf":
            return column.astype(np.float64)
        cells, places = distinct_cells(column)
        values = [cell_number(cell) for cell in cells]
        if None in values:
            raise InputError(
                f"The numeric {self.title(feature)} holds the text "
                f"{cell_text(cells[values.index(None)])!r}. Correct that cell, or train with the "
                "column in categorical_features."
            )
        return np.array(values, np.float64)[places]

    def number_matrix(self, skipped: Any) -> np.ndarray:
        """A new float array [rows, features], whose `skipped` columns hold nothing of use."""
        if (matrix := self.matrix) is not None:
            return matrix.astype(np.float64)
        values = np.zeros((self.width, len(self)))
        for feature in range(self.width):
            if feature not in skipped:
                values[feature] = self.numbers(feature)
        return values.T


def _is_cheap_matrix(frame: Any) -> bool:
    """pandas often holds each column apart, and would copy all the data to join them."""
    if frame.size <= COPIED_CELLS:
        return True
    return np.may_share_memory(frame.iloc[:1].to_numpy(), frame.iloc[:1, 0].to_numpy())


def _cells(series: Any) -> Any:
    """Text and categories stay as pandas packs them until some rows are asked for."""
    packed = series.dtype.kind == "O" and not isinstance(series.dtype, np.dtype)
    return series.array if packed and len(series) > PACKED_ROWS else np.asarray(series)


def _check_type(dtype: Any, holder: str) -> None:
    if dtype.kind == "c":
        raise InputError("Complex data not supported. Split it into real and imaginary columns.")
    if dtype.kind in "mMV":
        raise InputError(f"{holder} holds values of type {dtype}. Convert them to numbers or text.")


def _text_names(names: Any) -> tuple[str, ...] | None:
    named = names is not None and all(isinstance(name, str) for name in names)
    return tuple(map(str, names)) if named else None


def _some(names: Any) -> str:
    return ", ".join(map(repr, names[:8])) + (", ..." if len(names) > 8 else "")
