"""MATLAB's .mat files, versions 4 to 7."""

import io
import math
import re
import struct
from typing import Any

import numpy as np

from hwnn.data import arrays, files
from hwnn.data.sheet import Sheet
from hwnn.data.table import Schema, counted
from hwnn.errors import InputError

MOST_LEADS, STEPS_A_LEAD = 32, 30  # a matrix of so few rows and so many columns lies on its side


def is_mat(data: bytes) -> bool:
    """Version 4 has no signature, but starts with a matrix's type, sides and name."""
    if re.match(rb"MATLAB \d\.\d MAT-file", data):
        return True
    heads = [struct.unpack_from(f"{order}5I", data) for order in "<>"] if len(data) > 20 else []
    return any(
        kind < 1053
        and imaginary < 2
        and re.fullmatch(rb"[A-Za-z]\w*\0", data[20 : 20 + min(size, 99)])
        for kind, _, _, imaginary, size in heads
    )


def read_mat(data: bytes, training: bool, schema: Schema | None) -> Sheet:
    """Variables named as in an .npz; or else one table, or one matrix and its labels."""
    from scipy.io import loadmat, whosmat

    if data.startswith(b"MATLAB 7.3"):
        raise InputError("It is a MATLAB v7.3 file, which is HDF5. Save it with save(..., '-v7').")
    shapes = {name: shape for name, shape, _ in whosmat(io.BytesIO(data))}
    files.check_size(sum(map(math.prod, shapes.values())) * 8)
    variables = loadmat(io.BytesIO(data))
    found = {name: _plain(name, variables[name]) for name in shapes if name in variables}
    if not {"x", "x_train", "x_test"} & {name.lower() for name in found}:
        by_size = sorted(found.values(), key=lambda array: -array.size)
        if len(found) == 1:
            return _one_table(by_size[0], schema)
        if len(found) == 2 and by_size[0].ndim > by_size[1].ndim == 1:
            found = dict(zip("xy", by_size, strict=True))
        elif by_size and by_size[0].size >= STEPS_A_LEAD and all(a.ndim == 1 for a in by_size):
            return _vectors(found, by_size[0].size)
    return arrays.named_sheet(found, training, _rows_first)


def _vectors(found: dict[str, np.ndarray], steps: int) -> Sheet:
    """Loggers save each channel as a variable, beside settings such as the rate."""
    channels = {name: array for name, array in found.items() if array.size == steps}
    sheet = arrays.sheet_of(np.column_stack(list(channels.values())), None)
    sheet.notes.append(f"Took its {counted(len(channels), 'longest variable')} for channels.")
    return sheet


def _one_table(matrix: np.ndarray, schema: Schema | None) -> Sheet:
    """Recordings, PhysioNet's among them, are often saved with a row for each lead."""
    rows, columns = len(matrix), matrix.shape[-1]
    on_its_side = matrix.ndim == 2 and rows <= MOST_LEADS and columns >= STEPS_A_LEAD * rows
    # Wide rows that end in a label, or that a model takes, are rows after all.
    labelled = on_its_side and 1 < len(np.unique(matrix[:, -1])) <= rows / 2
    if not on_its_side or labelled or (schema and columns <= 2 * schema.width):
        return arrays.table_sheet(matrix)
    sheet = arrays.sheet_of(np.ascontiguousarray(matrix.T), None)
    sheet.notes.append(f"Took its {rows} rows for channels, and its {columns:,} columns for steps.")
    return sheet


def _plain(name: str, value: Any) -> np.ndarray:
    """A dense array, with a cell array of labels as their texts and a vector in one dimension."""
    array = value.toarray() if hasattr(value, "toarray") else np.asarray(value)
    if array.dtype == object and all(np.size(cell) <= 1 for cell in array.flat):
        texts = [str(np.ravel(cell)[0]) if np.size(cell) else "" for cell in array.flat]
        array = np.array(texts).reshape(array.shape)
    is_vector = array.ndim == 2 and 1 in array.shape and not name.lower().startswith("x")
    return array.ravel() if is_vector else array


def _rows_first(x: np.ndarray, y: np.ndarray | None) -> Sheet:
    """MATLAB's users often give each sample a column. The labels' length shows that."""
    if x.dtype == object or (y is not None and y.dtype == object):
        raise InputError("It holds arrays inside a cell array. Save one matrix of equal rows.")
    if y is not None and x.ndim > 1:
        if len(x) != len(y) and x.shape[-1] == y.shape[-1]:
            x, y = np.moveaxis(x, -1, 0), y.T
        elif len(x) != len(y) == x.shape[-1]:
            x = np.moveaxis(x, -1, 0)
        elif len(y) != len(x) == y.shape[-1]:
            y = y.T
    return arrays.sheet_of(np.ascontiguousarray(x), y)
