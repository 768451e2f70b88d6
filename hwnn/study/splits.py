"""Which rows train and which are scored. A split is a few numbers, and gives its rows on demand."""

from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from hwnn.data.recording import overlapping
from hwnn.errors import InputError
from hwnn.study.datasets import Dataset


@dataclass(frozen=True)
class Split:
    """One division of a set's rows into those that train and those that are scored."""

    seed: int = 0
    run: int = 0
    training_rows: int | None = None  # drawn at random; without this or `folds`, the given split
    folds: int | None = None
    fold: int = 0
    stratified: bool = True

    @property
    def model_seed(self) -> int:
        """From the split alone, so that neither the order nor the place of a trial matters."""
        entropy = np.random.SeedSequence([self.seed, self.run, self.fold, 1])
        return int(entropy.generate_state(1)[0])

    def rows(self, data: Dataset) -> tuple[np.ndarray, np.ndarray]:
        """The training rows and the test rows."""
        if not (self.folds or self.training_rows):
            train, test = np.split(np.arange(len(data)), [data.training_rows or 0])
            return train, test
        if data.starts is not None:
            return self._stretches(data, data.starts)
        if data.groups is not None:
            return self._whole_groups(data.groups)
        order = np.random.default_rng([self.run, self.seed]).permutation(len(data))
        labels = data.labels[order] if self.stratified else np.zeros(len(data), int)
        # scikit-learn's stratified splitters refuse a class with fewer rows than parts.
        ranks = np.argsort(np.argsort(labels, kind="stable"))  # class by class
        if self.folds:
            tested = ranks % self.folds == self.fold
        else:
            sizes = np.bincount(labels)
            depth = (ranks - (np.cumsum(sizes) - sizes)[labels]) / sizes[labels]
            tested = np.argsort(np.argsort(depth, kind="stable")) >= (self.training_rows or 0)
        return order[~tested], order[tested]

    def _whole_groups(self, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Groups in a random order. A hold-out ends as near to its size as whole groups allow."""
        _, groups = np.unique(groups, return_inverse=True)
        places = np.random.default_rng([self.run, self.seed]).permutation(groups.max() + 1)[groups]
        if self.folds:
            tested = places % self.folds == self.fold
        else:
            ends = np.cumsum(np.bincount(places))[:-1]
            if not len(ends):
                raise InputError("All rows are of one group, so none can be held out.")
            tested = places > np.abs(ends - (self.training_rows or 0)).argmin()
        return np.flatnonzero(~tested), np.flatnonzero(tested)

    def _stretches(self, data: Dataset, starts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Test on one stretch of each class's time, and train on no window that touches it."""
        random, depth = np.random.default_rng([self.run, self.seed]), np.zeros(len(data))
        for label in np.unique(data.labels):
            rows = np.flatnonzero(data.labels == label)
            in_time = np.roll(rows[starts[rows].argsort()], random.integers(len(rows)))
            depth[in_time] = np.arange(len(rows)) / len(rows)
        if self.folds:
            tested = (depth * self.folds + 1e-9).astype(int) == self.fold
        else:
            tested = np.argsort(np.argsort(depth, kind="stable")) >= (self.training_rows or 0)
        assert data.row_shape
        touched = overlapping(starts, starts[tested], data.row_shape[0])
        return np.flatnonzero(~touched), np.flatnonzero(tested)

    def describe(self, data: Dataset) -> str:
        train, test = map(len, self.rows(data))
        manner = "stratified" if self.stratified and not data.regression else "random"
        manner = manner if data.starts is None else "stretch-wise"
        manner = manner if data.groups is None else "group-wise"
        if self.folds:
            return f"{self.folds} {manner} folds of {len(data):,} rows"
        source = f"a {manner} hold-out" if self.training_rows else "the given split"
        return f"{source}: {train:,} rows train and {test:,} test"


def check_one_split(options: dict[str, Any]) -> None:
    if len(chosen := [name for name, value in options.items() if value is not None]) > 1:
        raise InputError(f"{' and '.join(chosen)} each say which rows to test on. Give only one.")


def rows_left(data: Dataset, share: Any, option: str) -> int:
    """How many rows train when `share` of them are held out."""
    if not (isinstance(share, Real) and 0 < float(share) < 1):
        raise InputError(f"{option} must lie between 0 and 1, such as 0.25, not {share!r}.")
    left = round(len(data) * (1 - float(share)))
    if not 2 <= left < len(data):
        raise InputError(
            f"{data.name} has too few rows ({len(data):,}) for {option} {float(share):.3g}. "
            "Give more rows, or another share."
        )
    return left


def resample(
    data: Dataset, runs: int, folds: int | None, training_rows: int | None, **fixed: Any
) -> list[Split]:
    """Every split of one set. Folds pool a given test set with the training rows."""
    if folds and folds > len(data):
        raise InputError(f"{data.name} has {len(data):,} rows: too few for --folds {folds}.")
    if folds and data.groups is not None and folds > (count := len(np.unique(data.groups))):
        raise InputError(f"{data.name} has {count:,} groups: too few for --folds {folds}.")
    drawn = None if folds or data.training_rows else training_rows
    return [
        Split(run=run, training_rows=drawn, folds=folds, fold=fold, **fixed)
        for run in range(runs)
        for fold in range(folds or 1)
    ]
