"""Data sets by name: those that come with scikit-learn, and OpenML's."""

from typing import Any

from hwnn.data import arrays, files
from hwnn.data.sheet import Sheet
from hwnn.errors import InputError

BUNDLED = ("breast_cancer", "diabetes", "digits", "iris", "linnerud", "wine")


def read_bundled(name: str) -> Sheet:
    if name not in BUNDLED:
        raise InputError(f"scikit-learn has no such set. Choose from {', '.join(BUNDLED)}.")
    from sklearn import datasets

    return _sheet(getattr(datasets, f"load_{name}")(as_frame=True))


def read_openml(name: str) -> Sheet:
    """By name or by number. scikit-learn keeps the download."""
    from sklearn import datasets

    which = {"data_id": int(name)} if name.isdecimal() else {"name": name}
    try:
        bunch = datasets.fetch_openml(**which, as_frame="auto")
    except (OSError, ValueError) as error:
        raise InputError(
            f"Cannot fetch it ({error}). Check the name and the network, or give its ARFF file."
        ) from None
    return _sparse_sheet(bunch) if bunch.frame is None else _sheet(bunch)


def _sparse_sheet(bunch: Any) -> Sheet:
    """A sparse set comes as a matrix, in which a nominal value is its index."""
    files.check_size(bunch.data.shape[0] * bunch.data.shape[1] * 8)
    if bunch.target is None:
        return arrays.table_sheet(bunch.data.toarray())
    return arrays.sheet_of(bunch.data.toarray(), bunch.target)


def _sheet(bunch: Any) -> Sheet:
    inputs = set(bunch.data.columns)
    labels = [j for j, name in enumerate(bunch.frame.columns) if name not in inputs]
    return Sheet.of_frame(bunch.frame, labels=labels or None)
