"""Formats that hold the features as one array: .npz, .npy, IDX and LIBSVM."""

import io
import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from hwnn.data import files
from hwnn.data.sheet import Column, Sheet, Text
from hwnn.data.table import Schema, counted, some
from hwnn.errors import InputError
from hwnn.inputs.windows import steps_are_last

IDX_TYPES = {8: "u1", 9: "i1", 11: ">i2", 12: ">i4", 13: ">f4", 14: ">f8"}
MAX_COLUMNS = 1 << 20


def sheet_of(x: np.ndarray, y: np.ndarray | None) -> Sheet:
    """Images become rows line after line, and windows step after step."""
    if x.ndim == 0 or not x.size:
        raise InputError("It has no data rows.")
    row_shape = x.shape[1:] if x.ndim > 2 else ()
    x = x.reshape(len(x), -1)
    _check_width(x.shape[1])
    labels: list[np.ndarray] = []
    if y is not None:
        if y.shape[:1] != x.shape[:1] or not y.size:
            raise InputError(f"It has {len(x):,} rows, but labels of shape {y.shape}.")
        _check_width(y.size // len(y))
        labels = list(y.reshape(len(y), -1).T)
    for array in (x, *labels):
        if array.dtype.kind not in "biufUSO":
            raise InputError(f"It holds values of type {array.dtype}. Save numbers or text.")
    columns: list[Column] = [c if c.dtype.kind in "biuf" else Text.of(c) for c in (*x.T, *labels)]
    return Sheet(
        columns,
        labels=list(range(x.shape[1], len(columns))) or None,
        matrix=x if x.dtype.kind in "biuf" else None,
        only_features=True,
        row_shape=row_shape,
    )


def table_sheet(table: np.ndarray) -> Sheet:
    """An array that may hold its own label, as a file with no header does."""
    sheet = sheet_of(table, None)
    sheet.only_features = False
    return sheet


def steps_first(sheet: Sheet, steps_last: bool | None, schema: Schema | None) -> Sheet:
    """Turn an array of [rows, channels, steps]: as the user says, as trained, or as it looks."""
    if len(shape := sheet.row_shape) != 2 or sheet.matrix is None:
        return sheet
    windows = sheet.matrix.reshape(-1, *shape)
    if steps_last is None and schema:
        as_trained = shape[::-1] == schema.row_shape and schema.layout.get("steps_last", False)
        steps_last = bool(as_trained)
    if steps_last is None and (steps_last := steps_are_last(windows)) is None:
        raise InputError(
            f"Its rows have the shape {shape}, and either axis may be the steps. Say which: "
            "--steps-last or --channels-last."
        )
    if not steps_last:
        return sheet
    matrix = windows.swapaxes(1, 2).reshape(len(windows), -1)
    size = f"{counted(shape[0], 'channel')} of {shape[1]:,} steps"
    note = f"Took its rows for {size} (--channels-last does not)."
    columns = [*matrix.T, *sheet.columns[matrix.shape[1] :]]
    turned = replace(sheet, columns=columns, matrix=matrix, row_shape=shape[::-1], steps_last=True)
    turned.notes += [note] if schema is None else []
    return turned


def _check_width(width: int) -> None:
    if width > MAX_COLUMNS:
        raise InputError(f"Its {width:,} columns are past the limit of {MAX_COLUMNS:,}.")


def named_sheet(
    arrays: Mapping[str, np.ndarray],
    training: bool,
    make: Callable[[np.ndarray, np.ndarray | None], Sheet] = sheet_of,
) -> Sheet:
    """The pair of x and y that suits the use: the training pair, or else the test pair."""
    keys = {key.lower(): key for key in arrays}
    order = ("_train", "") if training else ("_test", "", "_train")
    part = next((part for part in order if f"x{part}" in keys), None)
    unlabelled = all(key in ("x", "x_train", "x_test") for key in keys)  # as a detector's may be
    if part is None or (training and not (f"y{part}" in keys or unlabelled)):
        raise InputError(
            f"It holds the arrays {some(arrays)}. Name them x and y, "
            "or x_train, y_train, x_test and y_test."
        )
    sheet = make(arrays[keys[f"x{part}"]], arrays[keys[f"y{part}"]] if f"y{part}" in keys else None)
    sheet.holds_test_rows = training and "x_test" in keys
    if part == "_train" and not training:
        sheet.notes.append("It has no x_test, so these are its training rows.")
    return sheet


def read_npz(data: bytes, training: bool) -> Sheet:
    with np.load(io.BytesIO(data), allow_pickle=False) as archive:
        try:
            return named_sheet(archive, training)
        except ValueError as error:
            if "allow_pickle" not in str(error):
                raise
            raise InputError(
                "It holds pickled objects, which could run code. Save them with .astype(str)."
            ) from None


def read_npy(data: bytes) -> Sheet:
    return table_sheet(np.load(io.BytesIO(data), allow_pickle=False))


def read_idx(data: bytes, path: Path, training: bool) -> Sheet:
    """The labels are in a second file, named as MNIST names it."""
    images = _idx_array(data)
    if images.ndim < 2:
        raise InputError("It is an IDX file of labels. Give the images; the labels are found.")
    images = images[..., None] if images.ndim == 3 else images  # or its rows would pass for steps
    name = re.sub(r"idx\d", "idx1", path.name.replace("images", "labels")).removesuffix(".gz")
    for beside in (path.with_name(name), path.with_name(name + ".gz")):
        if beside != path and beside.is_file():
            return sheet_of(images, _idx_array(files.read_bytes(beside)))
    if training:
        raise InputError(f"Its labels are missing. Put them beside it, as {name}.")
    return sheet_of(images, None)


def _idx_array(data: bytes) -> np.ndarray:
    shape = np.frombuffer(data, ">u4", count=data[3], offset=4)
    values = np.frombuffer(data, IDX_TYPES[data[2]], offset=4 + shape.nbytes)
    return values.astype(values.dtype.newbyteorder("=")).reshape(shape.tolist())


def read_libsvm(text: str, schema: Schema | None) -> Sheet:
    from sklearn.datasets import load_svmlight_file

    sparse, _ = load_svmlight_file(io.BytesIO(text.encode()), zero_based=True)
    # A file may happen never to use its first or last feature: the model knows them.
    first = int(sparse.indices.min(initial=1))
    if schema and first:
        first = schema.layout.get("first_index", 1)
    sparse = sparse[:, first:]
    rows, found = sparse.shape
    width = schema.width if schema else found
    files.check_size(rows * width * 8)
    sparse.resize(rows, width)
    labels = re.findall(r"^[ \t]*([^\s#]+)", text, re.MULTILINE)  # as typed: +1 is not 1.0
    sheet = sheet_of(sparse.toarray(), np.array(labels))
    sheet.first_index = first
    if found > width:
        sheet.notes.append(f"Left out its features past the model's {width:,}.")
    return sheet
