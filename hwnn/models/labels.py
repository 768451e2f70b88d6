"""What `y` may be: labels of any type, with their class indices, or numeric targets."""

import warnings
from typing import Any

import numpy as np
from sklearn.exceptions import DataConversionWarning

from hwnn.errors import InputError
from hwnn.inputs.columns import cell_text, distinct_cells, is_missing
from hwnn.kernels.chunks import row_chunks
from hwnn.limits import MAX_CLASSES, check_limit

NO_TARGET = "Training requires y to be passed, but the target y is None."


def as_labels(y: Any, rows: int | None = None) -> np.ndarray:
    """`y` as a vector, of `rows` labels if that is given. One-hot rows stand for their columns."""
    if y is None:
        raise InputError(NO_TARGET)
    if isinstance(y, list | tuple | set) and (
        len(types := set(map(type, y))) > 1 or tuple in types or isinstance(y, set)
    ):
        labels = np.fromiter(y, object, len(y))  # or numpy would turn [1, "a"] into texts
        labels = labels if types & {str, bytes, tuple} else np.array(labels.tolist())
    else:
        labels = np.asarray(y)
    if _is_one_hot(labels):
        labels = np.asarray(getattr(y, "columns", range(labels.shape[1])))[labels.argmax(axis=1)]
    if labels.ndim == 2 and labels.shape[1] == 1:
        message = "A column-vector y was passed when a 1d array was expected. Pass y.ravel()."
        warnings.warn(message, DataConversionWarning, stacklevel=4)
        labels = labels[:, 0]
    if labels.ndim != 1 or rows not in (None, len(labels)):
        raise InputError(
            f"y should be a 1d array with one label for each row ({rows}), or one-hot, "
            f"got shape {labels.shape}."
        )
    return labels


def _is_one_hot(y: np.ndarray) -> bool:
    if y.ndim != 2 or y.shape[1] < 2 or y.dtype.kind not in "biuf":
        return False
    return bool((np.count_nonzero(y, axis=1) == 1).all() and (y.sum(axis=1) == 1).all())


def as_targets(y: Any, rows: int) -> np.ndarray:
    """`y` as finite floats, [rows] or [rows, outputs]."""
    if y is None:
        raise InputError(NO_TARGET)
    try:
        targets = np.asarray(y, np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"Regression targets must be numbers ({error}).") from None
    if targets.ndim not in (1, 2) or len(targets) != rows or not targets.size:
        raise InputError(f"y needs targets for each of {rows} rows, got shape {targets.shape}.")
    if not np.isfinite(targets).all():
        raise InputError("y contains NaN or infinity. Drop those rows.")
    return targets


def find_classes(labels: np.ndarray) -> np.ndarray:
    """The distinct labels, sorted."""
    if labels.dtype.kind == "c":
        raise InputError("Complex data not supported as labels.")
    found: set[Any] = set()
    for rows in row_chunks(len(labels), 1):
        fresh = set(labels[rows]) if labels.dtype == object else set(np.unique(labels[rows]))
        for label in fresh - found:
            if is_missing(label):
                raise InputError("y has missing labels (None or NaN). Drop or label those rows.")
            if isinstance(label, float | np.floating) and not float(label).is_integer():
                raise InputError(
                    f"Unknown label type: continuous. The label {label} is a measurement, not a "
                    "class. Use a regressor, or give the labels as text."
                )
        found |= fresh
        check_limit("classes", len(found), MAX_CLASSES, "Is the label an id or a measurement?")
    try:
        ordered = sorted(found)
    except TypeError:
        ordered = sorted(found, key=lambda label: (type(label).__name__, str(label)))
    return np.fromiter(ordered, labels.dtype, len(ordered))


def class_indices(labels: np.ndarray, classes: np.ndarray) -> np.ndarray:
    known = {label: index for index, label in enumerate(classes)}
    indices = np.empty(len(labels), np.uint16)
    for rows in row_chunks(len(labels), 1):
        cells, places = distinct_cells(labels[rows])
        if unknown := [cell_text(cell) for cell in cells if cell not in known]:
            raise InputError(
                f"The labels {unknown[:8]} are not among the model's classes, which the first "
                "call fixed. Pass every label in `classes` to the first partial_fit."
            )
        indices[rows] = np.array([known[cell] for cell in cells])[places]
    return indices


def label_texts(classes: np.ndarray) -> tuple[str, ...]:
    return tuple(cell_text(label) if isinstance(label, bytes) else str(label) for label in classes)
