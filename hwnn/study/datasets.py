"""A study's data: files, folders or arrays, with a given test file joined to its training rows."""

import hashlib
import os
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from hwnn.data import Options, Table, read_rows, read_training
from hwnn.data.folders import members
from hwnn.data.media import is_media
from hwnn.errors import InputError
from hwnn.inputs.columns import Columns
from hwnn.inputs.windows import STEPS_LAST, flattened, same_shape, steps_are_last
from hwnn.models.related.splitter import Splitter
from hwnn.study.seen_rows import seen_rows

PROSE = (".md", ".rst", ".names", ".html", ".pdf")  # lies beside data, and is none
_PART = re.compile(r"(.+)[_-](train|test)", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Dataset:
    """All the rows of one data set, with their labels and where they came from."""

    name: str
    X: Any  # an array or a DataFrame
    y: np.ndarray
    regression: bool = False
    training_rows: int | None = None  # where the rows after these are a given test set
    files: Mapping[str, str] = field(default_factory=dict)  # each one's SHA-256
    layout: Mapping[str, Any] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    row_shape: tuple[int, ...] | None = None  # of a window or an image
    starts: np.ndarray | None = None  # for windows of a recording, each one's first step
    groups: np.ndarray | None = None  # the rows of a group, by number, are never split
    in_time_order: bool = False  # rows are scored only by a model of earlier ones
    handed_down: Splitter | None = None  # of the training rows, from the set they were taken out of

    @classmethod
    def of(cls, table: Table, name: str) -> "Dataset":
        assert table.y is not None
        data = cls(name, table.X, table.y, not table.schema.classes, layout=table.schema.layout)
        return replace(
            data,
            notes=table.notes,
            row_shape=table.row_shape,
            starts=table.starts,
            groups=table.groups,
        )

    def __len__(self) -> int:
        return len(self.y)

    def features(self, rows: np.ndarray) -> Any:
        if isinstance(self.X, Columns):
            return self.X.rows(rows)
        return self.X.iloc[rows] if isinstance(self.X, pd.DataFrame) else self.X[rows]

    def some(self, rows: np.ndarray) -> "Dataset":
        """These rows alone."""
        starts, groups = (
            None if part is None else part[rows] for part in (self.starts, self.groups)
        )
        X, y = self.features(rows), self.y[rows]
        whole: Any = {"training_rows": None, "handed_down": None}
        return replace(self, X=X, y=y, starts=starts, groups=groups, **whole)

    def divided(self, train: np.ndarray, test: np.ndarray) -> "Dataset":
        """These rows alone, with `test` as the given test set and their relations as found here."""
        joined = self.some(np.concatenate([train, test]))
        return replace(joined, training_rows=len(train), handed_down=self.relations(train))

    @cached_property
    def splitter(self) -> Splitter:
        """What cuts these rows, for a study and for the trainers within it."""
        if self.handed_down is not None and len(self.handed_down) == len(self):
            return self.handed_down
        y = self.y.reshape(len(self), -1) if self.regression else self.labels
        known: Any = {"groups": self.groups, "starts": self.starts, "in_order": self.in_time_order}
        return Splitter.of(self.X, y, shape=self.row_shape or (), **known)

    @cached_property
    def _training_splitter(self) -> Splitter:
        return self.handed_down or self.some(np.arange(self.training_rows or 0)).splitter

    def relations(self, rows: np.ndarray) -> Splitter:
        """For `fit` on these rows. Test rows that the user gave have no say in it."""
        if self.training_rows and rows.max(initial=0) < self.training_rows:
            return self._training_splitter.some(rows)
        return self.splitter.some(rows)

    @cached_property
    def classes(self) -> pd.Index:
        return pd.Index([] if self.regression else sorted(set(self.y.tolist())))

    @cached_property
    def labels(self) -> np.ndarray:
        """Each row's place among the classes; all 0 for regression."""
        return np.zeros(len(self), int) if self.regression else self.classes.get_indexer(self.y)

    @cached_property
    def digest(self) -> str:
        """Of all that a trial can see, whichever files it came from."""
        hashed = hashlib.sha256(repr((self.regression, self.training_rows)).encode())
        handed = self.handed_down
        shaping = [
            np.array(part)
            for part in (self.row_shape, self.starts, self.groups, handed and handed.units)
            if part is not None
        ]
        for part in (self.X, self.y, *shaping):
            if isinstance(part, np.ndarray) and part.dtype != object:
                hashed.update(repr((part.dtype.str, part.shape)).encode())
                hashed.update(np.ascontiguousarray(part).data)
            else:
                frame = pd.DataFrame(part)
                hashed.update(repr([(name, str(t)) for name, t in frame.dtypes.items()]).encode())
                hashed.update(pd.util.hash_pandas_object(frame, index=False).to_numpy())
        return hashed.hexdigest()

    def describe(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "rows": len(self),
            "features": self.X.shape[1],
            "classes": list(map(str, self.classes)),
            "data_hash": self.digest,
            "files": dict(self.files),
            "notes": list(self.notes),
        }


class Source(NamedTuple):
    """Where a data set comes from. Each part is a path, or a pair (X, y)."""

    name: str
    train: Any
    test: Any = None
    in_folder: bool = False  # found there, and not named by the user


def find_sources(data: Any, test: Any = None) -> list[Source]:
    """`data` is a path, a folder, (X, y), a list of those, or a dict of them by name."""
    if isinstance(data, Mapping):
        sources = [Source(str(name), each) for name, each in data.items()]
    else:
        several = isinstance(data, list) or (isinstance(data, tuple) and all(map(_is_path, data)))
        sources = [source for each in (data if several else [data]) for source in _listed(each)]
        sources = _paired(sources) if test is None else sources
    if not sources:
        raise InputError("There is no data to study. Give --data a file, or a folder of files.")
    if test is not None:
        if len(sources) > 1:
            raise InputError(
                "--test goes with one data file. For several, name them NAME_train and NAME_test."
            )
        name = _PART.fullmatch(sources[0].name)
        return [Source(name[1] if name else sources[0].name, sources[0].train, test)]
    return _named_apart(sources)


def _is_path(value: Any) -> bool:
    return isinstance(value, str | os.PathLike)


def _listed(data: Any) -> list[Source]:
    if not _is_path(data):
        return [Source("data", data)]
    if not os.path.isdir(data):
        return [Source(_stem(data), os.fspath(data))]
    sets = [
        Source(_stem(path), str(path), in_folder=True)
        for path in sorted(Path(data).iterdir())
        if path.is_file() and not path.name.startswith((".", "~$")) and path.suffix not in PROSE
    ]
    # A folder of subfolders, of sounds or of pictures is one data set.
    if (any(Path(data).glob("*/*")) and not sets) or any(is_media(each.train) for each in sets):
        return [Source(Path(data).absolute().name, os.fspath(data))]
    return sets


def _stem(path: Any) -> str:
    return Path(re.sub(r"^(sklearn|openml):|\.gz$", "", os.fspath(path))).stem


def _paired(sources: Sequence[Source]) -> list[Source]:
    """Join each NAME_train to the NAME_test beside it."""
    parts = {
        (Path(source.train).parent, match[1], match[2].lower()): source
        for source in sources
        if (match := _PART.fullmatch(source.name))
    }
    joined: dict[str, Source | None] = {}
    for (folder, name, part), source in parts.items():
        if part == "train" and (test := parts.get((folder, name, "test"))):
            joined |= {source.train: source._replace(name=name, test=test.train), test.train: None}
    kept = (joined.get(each.train, each) if _is_path(each.train) else each for each in sources)
    return [source for source in kept if source]


def _named_apart(sources: Sequence[Source]) -> list[Source]:
    seen: Counter[str] = Counter()
    named = []
    for source in sources:
        seen[source.name] += 1
        count = seen[source.name]
        named.append(source._replace(name=source.name + (f" ({count})" if count > 1 else "")))
    return named


def reading_options(reading: Mapping[str, Any]) -> Options:
    """A single column needs no list."""
    if unknown := reading.keys() - vars(Options()).keys():
        raise TypeError(f"A study has no argument {min(unknown)!r}.")
    lists = {
        name: [value] if isinstance(value, str | int) else value or ()
        for name, value in reading.items()
        if name in ("label", "ignore", "keep")
    }
    return Options(**{**reading, **lists})


def read(source: Source, options: Options | None = None, regression: bool = False) -> Dataset:
    options, test = options or Options(), source.test
    if test is not None and _is_path(source.train) != _is_path(test):
        raise InputError("Give the data and the test rows both as files, or both as (X, y).")
    if not _is_path(source.train):
        if options.window is not None:
            raise InputError("window cuts a recording in a file. Give arrays as their windows.")
        X, y, shape = _arrays(source.train, regression)
        if len(shape) == 2 and steps_are_last(X.reshape(-1, *shape)):
            raise InputError(STEPS_LAST)
        data = Dataset(source.name, X, y, regression, row_shape=shape or None)
        if test is None:
            return data if options.group is None else _grouped(data, options.group)
        _require_no_groups(options)
        X, y, test_shape = _arrays(test, regression)
        if shape and test_shape and not same_shape(shape, test_shape):
            raise InputError(f"The test rows have the shape {test_shape}, not {shape}.")
        return _joined(data, X, y)
    table = read_training(source.train, options, regression=regression)
    data = Dataset.of(table, source.name)
    if test is not None or table.holds_test_rows:
        _require_no_groups(options)
        unlabelled = replace(options, label=(), ignore=())  # the schema knows where they were
        rows = read_rows(test or source.train, table.schema, unlabelled, labelled=True)
        if table.starts is not None and table.row_shape:
            window = table.row_shape[0]
            own = np.arange(len(rows)) * window if rows.starts is None else rows.starts
            data = replace(data, starts=np.append(table.starts, table.starts.max() + window + own))
        if table.groups is not None:  # the test file is one more
            data = replace(data, groups=np.append(table.groups, np.full(len(rows), -1)))
        data = _joined(replace(data, notes=data.notes + rows.notes), rows.X, np.asarray(rows.y))
    paths = [Path(path) for path in (source.train, test) if path and os.path.exists(path)]
    return replace(data, files={path.name: _file_hash(path) for path in paths})


def _grouped(data: Dataset, group: Any) -> Dataset:
    """`group` names a column of a DataFrame, or holds each row's group."""
    if np.ndim(group) == 0 and group in getattr(data.X, "columns", ()):
        data, group = replace(data, X=data.X.drop(columns=group)), data.X[group]
    if np.shape(group) != (len(data),):
        raise InputError(
            f"group must name a column of X, or hold a value for each of {len(data):,} rows."
        )
    return replace(data, groups=pd.factorize(np.asarray(group), use_na_sentinel=False)[0])


def _require_no_groups(options: Options) -> None:
    if options.group is not None:
        raise InputError(
            "--group chooses the test rows, but some are given. Use --ignore for that column."
        )


def _file_hash(path: Path) -> str:
    if path.is_dir():
        files = (Path(member.path) for member in members([str(path)], []))
        listing = [(file.relative_to(path).as_posix(), _file_hash(file)) for file in files]
        return hashlib.sha256(repr(listing).encode()).hexdigest()
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _arrays(pair: Any, regression: bool) -> tuple[Any, np.ndarray, tuple[int, ...]]:
    from hwnn.models.labels import as_labels, as_targets, find_classes

    if not (isinstance(pair, tuple) and len(pair) == 2):
        raise InputError(f"Data must be a path or a tuple (X, y), not a {type(pair).__name__}.")
    (X, shape), y = flattened(pair[0]), pair[1]
    columns = Columns.of(X)
    if not isinstance(X, pd.DataFrame):
        X = columns.matrix
        if X is None:
            X = pd.DataFrame(dict(zip(columns.names or range(columns.width), columns.cells)))  # noqa: B905
    if regression:
        return X, as_targets(y, len(columns)), shape
    labels = as_labels(y, len(columns))
    find_classes(labels)  # refuses what no classifier would take
    return X, labels, shape


def _joined(data: Dataset, X: Any, y: np.ndarray) -> Dataset:
    if isinstance(data.X, pd.DataFrame) or isinstance(X, pd.DataFrame):
        first, second = pd.DataFrame(data.X), pd.DataFrame(X)
        if set(first.columns) != set(second.columns):
            raise InputError("The test rows must have the same columns as the training rows.")
        # Categories that differ between the parts would otherwise come out as plain values.
        categorical = dict.fromkeys(first.select_dtypes("category").columns, "category")
        X = pd.concat([first, second], ignore_index=True).astype(categorical)
    elif X.shape[1] != data.X.shape[1]:
        raise InputError(f"The test rows have {X.shape[1]} features, not {data.X.shape[1]}.")
    else:
        X = np.concatenate([data.X, X])
    labels = data.y
    if not data.regression and (labels.dtype.kind in "OU") != (y.dtype.kind in "OU"):
        try:  # a test file's labels are read as text
            y = y.astype(str).astype(labels.dtype if labels.dtype.kind != "U" else object)
        except (ValueError, OverflowError):
            labels = labels.astype(str).astype(object)
    joined = replace(data, X=X, y=np.concatenate([labels, y]), training_rows=len(data))
    return _without_copies(joined, *np.split(np.arange(len(joined)), [len(data)]))


def _without_copies(data: Dataset, train: np.ndarray, test: np.ndarray) -> Dataset:
    parts = (data.features(train), data.y[train], data.features(test), data.y[test])
    copied = seen_rows(*parts, data.regression, data.row_shape)
    if copied.all():
        raise InputError(
            f"The test rows of {data.name} are its training rows. Give other rows, or none: "
            "a study then holds some out."
        )
    if not copied.any():
        return data
    note = f"Left out {copied.sum():,} test rows that repeat training rows, or steps of them."
    kept = data.some(np.append(train, test[~copied]))
    return replace(kept, training_rows=len(train), notes=(*data.notes, note))
