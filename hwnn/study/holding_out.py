"""Keep rows aside from training, and say how a model does on them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from hwnn.study.datasets import Dataset
from hwnn.study.row_order import rows_are_tied, stretch
from hwnn.study.splits import Split

FOLDS = 5


@dataclass(frozen=True, eq=False)
class Rows:
    """Training rows, and what ties some of them together."""

    data: Dataset
    seed: int = 0
    in_time_order: bool = False  # rows are scored only by a model of earlier ones
    in_stretches: bool = False  # a fold is a stretch of each class, the middle one first

    @classmethod
    def of(cls, data: Dataset, seed: int, in_time_order: bool) -> "Rows":
        """Where the user names no ties, the file's order may show some."""
        rows = cls(data, seed, in_time_order)
        return replace(rows, in_stretches=rows.are_independent and rows_are_tied(data))

    @property
    def are_independent(self) -> bool:
        return not self.in_time_order and self.data.groups is None and self.data.starts is None

    def fold(self, number: int) -> tuple[np.ndarray, np.ndarray]:
        """The rows that train, and the fifth that is scored. Either may be empty."""
        if self.in_stretches:
            start = (number + FOLDS // 2) % FOLDS
            return stretch(self.data, start / FOLDS, (start + 1) / FOLDS)
        if not self.in_time_order:
            return Split(self.seed, folds=FOLDS, fold=number).rows(self.data)
        groups = self.data.groups
        places = np.arange(len(self.data)) if groups is None else pd.factorize(groups)[0]
        from_end = (places.max() - places) * FOLDS // (places.max() + 1)
        return np.flatnonzero(from_end > number), np.flatnonzero(from_end == number)

    def some(self, rows: np.ndarray) -> "Rows":
        """For ranking models, by random folds: it would take many stretches to tell them apart."""
        data = replace(self.data.divided(rows, rows[:0]), training_rows=None)
        return replace(self, data=data, in_stretches=False)


def held_out_scores(answers: np.ndarray, rows: Rows) -> dict[str, Any]:
    """Score a model's answers to the first fold, beside the best constant answer."""
    data, (train, test) = rows.data, rows.fold(0)
    scores: dict[str, Any] = {"held_out_rows": len(test)}
    if data.regression:
        guesses = {"held_out_rmse": answers, "baseline_rmse": data.y[train].mean(axis=0)}
        errors = {name: guess - data.y[test] for name, guess in guesses.items()}
        return scores | {name: float(np.sqrt(np.mean(each**2))) for name, each in errors.items()}
    truth, names = data.labels[test], list(map(str, data.classes))
    confusion = np.zeros((len(names), len(names)), int)
    np.add.at(confusion, (truth, data.classes.get_indexer(answers)), 1)
    counts = zip(names, confusion.diagonal(), confusion.sum(1), confusion.sum(0), strict=True)
    present = [each for each in counts if each[2]]
    return scores | {
        "held_out_accuracy": float(confusion.trace() / len(test)),
        "baseline_accuracy": float(np.mean(truth == np.bincount(data.labels[train]).argmax())),
        "held_out_recall": {name: float(right / size) for name, right, size, _ in present},
        "held_out_confusion": {"labels": names, "rows": confusion.tolist()},
        "never_answered": [name for name, _, _, answered in present if not answered],
    }
