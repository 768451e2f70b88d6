"""What a trainer is given."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from hwnn.errors import InputError
from hwnn.inputs.columns import Columns
from hwnn.models.related.splitter import PROBED_ROWS, Splitter


@dataclass(frozen=True, eq=False)
class TrainingRows:
    """The checked arguments of `fit`. A class may have no rows."""

    table: Columns
    y: np.ndarray  # class indices [rows], or targets [rows, outputs]
    weights: np.ndarray | None = None  # [rows], all above 0
    classes: np.ndarray | None = None
    shape: tuple[int, ...] = ()  # of a row, where X had more than two axes
    groups: Any = None  # each row's group by number, or a splitter that is already made
    probed: int = PROBED_ROWS  # a fit whose folds choose no setting may search fewer for relations

    @cached_property
    def splitter(self) -> Splitter:
        """What cuts every fold of these rows."""
        if isinstance(self.groups, Splitter):
            return self.groups
        known: Any = {"shape": self.shape, "groups": self.groups, "probed": self.probed}
        return Splitter.of(self.table, self.y, **known)

    def some(self, index: np.ndarray) -> "TrainingRows":
        weights = None if self.weights is None else self.weights[index]
        table, groups = self.table.rows(index), self.groups
        if groups is not None:
            groups = groups.some(index) if isinstance(groups, Splitter) else groups[index]
        return replace(self, table=table, y=self.y[index], weights=weights, groups=groups)

    def weighed(self, weights: np.ndarray | None) -> "TrainingRows":
        """With each row's weight multiplied by its own of these. One of weight 0 is left out."""
        if weights is None:
            return self
        if not weights.any():
            raise InputError("Every row's weight is zero. Give some a weight above zero.")
        rows = replace(self, weights=weights * (1 if self.weights is None else self.weights))
        return rows if weights.all() else rows.some(np.flatnonzero(weights))

    @property
    def shares(self) -> np.ndarray:
        """The weights at a mean of 1."""
        return np.ones(len(self.y)) if self.weights is None else self.weights / self.weights.mean()
