"""A file's cells, before any column has a role. Every format is read into this."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import compress
from typing import Any

import numpy as np

from hwnn.data.table import some
from hwnn.errors import InputError


@dataclass(frozen=True, eq=False)
class Text:
    """A column as its distinct cells and each row's place among them. "" is an empty cell."""

    values: list[str]
    places: np.ndarray

    @classmethod
    def of(cls, column: "Text | np.ndarray") -> "Text":
        if isinstance(column, Text):
            return column
        if column.dtype != object:
            return cls.merged(*np.unique(column, return_inverse=True))
        return cls.merged(column, np.arange(len(column)))

    @classmethod
    def merged(cls, cells: Iterable[Any], places: np.ndarray) -> "Text":
        """Tidy the cells, and make one value of those that then agree."""
        index: dict[str, int] = {}
        moved = [index.setdefault(tidy(cell), len(index)) for cell in cells]
        return cls(list(index), np.array(moved, np.intp)[places])

    def __len__(self) -> int:
        return len(self.places)

    def __getitem__(self, rows: Any) -> "Text":
        places = self.places[rows]
        used = np.bincount(places, minlength=len(self.values)) > 0
        if used.all():
            return Text(self.values, places)
        return Text(list(compress(self.values, used)), (np.cumsum(used) - 1)[places])

    def where(self, test: Callable[[str], Any]) -> np.ndarray:
        """For each row, whether its cell passes the test."""
        return np.array([bool(test(value)) for value in self.values], bool)[self.places]

    def cell(self, row: int) -> str:
        return self.values[self.places[row]]


Column = Text | np.ndarray


def tidy(cell: Any) -> str:
    if cell is None or (isinstance(cell, float | np.floating) and np.isnan(cell)):
        return ""
    text = cell.decode(errors="replace") if isinstance(cell, bytes) else str(cell)
    return unicodedata.normalize("NFC", text).strip()


def name_key(name: str) -> str:
    """A column's name without its case, spacing and punctuation."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold()) or name


@dataclass(eq=False)
class Sheet:
    """A file's columns, and all that its format declares about them."""

    columns: list[Column]
    names: list[str] | None = None
    labels: list[int] | None = None  # the label columns, in formats that mark them
    nominal: frozenset[int] = frozenset()  # the columns that the format declares categorical
    unused: frozenset[int] = frozenset()  # those that it declares neither input nor output
    matrix: np.ndarray | None = None  # the features, in formats that hold them as one array
    only_features: bool = False  # whether the format says that `matrix` holds no label
    row_shape: tuple[int, ...] = ()  # of a window or an image, before it was flattened
    holds_test_rows: bool = False  # beside these, its training rows
    decimal: str | None = "."  # None where no cell shows which mark the file uses
    first_index: int = 1  # LIBSVM's number for the first feature
    as_typed: Callable[[list[int]], list[Text]] | None = None  # reads columns again as text
    blanked: frozenset[int] = frozenset()  # text columns whose NA cells were read as empty
    files: np.ndarray | None = None  # where it joins several, the number of each row's file
    steps_last: bool = False  # whether the file held [rows, channels, steps]
    rate: float | None = None  # of a sound, in steps a second
    picture: np.ndarray | None = None  # [height, width, channels], in place of the columns
    notes: list[str] = field(default_factory=list)

    @classmethod
    def of_frame(cls, frame: Any, **details: Any) -> "Sheet":
        columns = [column_of(series) for _, series in frame.items()]
        nominal = frozenset(j for j, kind in enumerate(frame.dtypes) if kind.name == "category")
        names = [tidy(name) for name in frame.columns]
        numbered = names == [str(place) for place in range(len(names))]
        return cls(columns, None if numbered else names, **{"nominal": nominal, **details})

    @property
    def width(self) -> int:
        return len(self.columns)

    @property
    def rows(self) -> int:
        return len(self.columns[0]) if self.columns else 0

    def name(self, place: int) -> str | None:
        return self.names[place] if self.names else None

    def title(self, place: int) -> str:
        return f"column {self.name(place)!r}" if self.name(place) else f"column {place}"

    def find(self, column: str | int, option: str) -> int:
        """The position of a column that the user gave by name or by position."""
        text, names = tidy(column), self.names or []
        if isinstance(column, str) and (places := places_named(text, names)):
            return places[0]
        if re.fullmatch(r"-?\d{1,9}", text) and -self.width <= int(text) < self.width:
            return int(text) % self.width
        known = f"Its columns are {some(names, 20)}" if names else "It has no column names"
        raise InputError(
            f"{option} {text!r} is none of its columns. {known}; "
            f"positions go from 0 to {self.width - 1}."
        )

    def texts(self, places: Sequence[int]) -> list[Text]:
        """Columns as they were typed, so that 007 is not 7 and NA is not missing."""
        parsed = sorted({j for j in places if not self._is_as_typed(j)})
        again = self.as_typed(parsed) if self.as_typed and parsed else []
        typed = dict(zip(parsed, again, strict=False))
        return [Text.of(typed.get(j, self.columns[j])) for j in places]

    def _is_as_typed(self, place: int) -> bool:
        column = self.columns[place]
        return isinstance(column, Text) and not (place in self.blanked and "" in column.values)

    def drop_trailing_blanks(self, least: int) -> None:
        """A separator at the end of every line makes no column."""
        while self.as_typed and self.width > least and not (self.names and self.names[-1]):
            last = self.columns[-1]
            varied = len(last.values) > 1 if isinstance(last, Text) else not np.isnan(last).all()
            if varied or self.texts([self.width - 1])[0].values != [""]:
                return
            self.columns.pop()
            self.names = self.names and self.names[:-1]


def places_named(name: str, names: Sequence[str]) -> list[int]:
    """The columns of exactly this name or, failing that, of this name written another way."""
    exact = [place for place, other in enumerate(names) if other == name]
    return exact or [j for j, other in enumerate(names) if name_key(other) == name_key(name)]


def column_of(series: Any) -> Column:
    if series.dtype.kind in "biuf":
        plain = isinstance(series.dtype, np.dtype)
        return series.to_numpy() if plain else series.to_numpy(np.float64, na_value=np.nan)
    places, cells = series.factorize(use_na_sentinel=True)
    return Text.merged([*cells.tolist(), *([""] if (places < 0).any() else [])], places)
