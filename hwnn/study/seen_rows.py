"""Test rows that training has seen, which never count towards a test score."""

from typing import Any

import numpy as np

from hwnn.data.overlap import copied_rows
from hwnn.inputs.columns import Columns
from hwnn.models.related.overlaps import find_starts
from hwnn.models.related.splitter import Splitter


def seen_rows(
    X: Any, y: Any, X_test: Any, y_test: Any, regression: bool, row_shape: tuple[int, ...] | None
) -> np.ndarray:
    """For each test row, whether it is a copy of a training row or shares steps with one."""
    seen = copied_rows(X, y, X_test, y_test, regression)
    if len(row_shape or ()) != 2 or seen.all():
        return seen
    table = Columns.of(np.concatenate([np.asarray(X), np.asarray(X_test)[~seen]]))
    rows = np.arange(len(table))
    if (starts := find_starts(table, rows)) is not None:
        apart, _ = Splitter(rows, starts=starts, span=table.width).fold_of(rows < len(X))
        seen[~seen] = ~np.isin(rows[len(X) :], apart)
    return seen
