"""MATLAB's .mat files, versions 5 to 7."""

import io
import math
from typing import Any

import numpy as np

from hwnn.data import arrays, files
from hwnn.data.sheet import Sheet
from hwnn.errors import InputError


def read_mat(data: bytes, training: bool) -> Sheet:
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
            return arrays.table_sheet(by_size[0])
        if len(found) == 2 and by_size[0].ndim > by_size[1].ndim == 1:
            found = dict(zip("xy", by_size, strict=True))
    return arrays.named_sheet(found, training, _rows_first)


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
