"""Which rows train and which are scored. A split is a few numbers, and gives its rows on demand."""

from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from hwnn.errors import InputError
from hwnn.models.related.splitter import FOLDS, Splitter
from hwnn.study.datasets import Dataset

FEWEST_UNRELATED = 10


@dataclass(frozen=True)
class Split:
    """One division of a set's rows into those that train and those that are scored."""

    seed: int = 0
    run: int = 0
    training_rows: int | None = None  # drawn at random; without this or `folds`, the given split
    folds: int | None = None
    fold: int = 0
    plain: bool = False  # rows are drawn one by one, whatever their class and their relatives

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
        splitter = Splitter(np.zeros(len(data), int)) if self.plain else data.splitter
        random = np.random.default_rng([self.run, self.seed])
        if self.folds:
            (fold,) = splitter.folds(self.folds, random, slice(self.fold, self.fold + 1))
        else:
            fold = splitter.hold_out(len(data) - (self.training_rows or 0), random)
        if not all(map(len, fold)):
            raise InputError(f"Too few rows of {data.name} are unrelated to fill this split.")
        return random.permutation(fold.train), fold.test  # some models mind the rows' order

    def describe(self, data: Dataset) -> str:
        train, test = map(len, self.rows(data))
        if not (self.folds or self.training_rows):
            return f"the given split: {train:,} rows train and {test:,} test"
        manner = "random" if self.plain or data.regression else "stratified"
        found = () if self.plain else data.splitter.found
        kept = f", keeping together {', '.join(found)}" if found else ""
        if self.folds:
            return f"{self.folds} {manner} folds of {len(data):,} rows{kept}"
        return f"a {manner} hold-out{kept}: {train:,} rows train and {test:,} test"


def require_unrelated_rows(data: Dataset) -> None:
    """A user's groups may be few, since the user knows what they are. Two make a split."""
    splitter, fewest = data.splitter, FOLDS + 1 if data.groups is None else 2
    if data.groups is not None and splitter.unit_count < fewest:
        raise InputError("All rows are of one group, so none can be held out.")
    if splitter.leaves_one_out and splitter.unit_count >= fewest:
        return
    if splitter.found and (splitter.unit_count < fewest or splitter.unrelated < FEWEST_UNRELATED):
        raise InputError(
            f"Too few rows of {data.name} are unrelated to hold any out: its {len(data):,} rows "
            f"are {' and '.join(splitter.found)}, and amount to about "
            f"{min(splitter.unit_count, splitter.unrelated)}. Give more data, or a test file."
        )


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
    if (folds or drawn) and not fixed.get("plain"):
        require_unrelated_rows(data)
    return [
        Split(run=run, training_rows=drawn, folds=folds, fold=fold, **fixed)
        for run in range(runs)
        for fold in range(folds or 1)
    ]
