"""The protocol of L. F. R. Oliveira's comparison of ELM and WiSARD (MSc thesis, UFRJ, 2017)."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from hwnn.data import read_training

RUNS = 20
TRAINING_SHARE = 2 / 3


class ThesisSet(NamedTuple):
    log2_c: int
    elm_accuracy: float  # as published
    wisard_accuracy: float
    training_rows: int | None = None  # drawn at random; None is TRAINING_SHARE of the rows
    official_split: bool = False  # NAME_train.csv and NAME_test.csv, in place of NAME.csv
    keeps_missing: bool = False

    @property
    def elm_parameters(self) -> dict[str, Any]:
        return {"n_hidden": 1000, "activation": "sigmoid", "C": 2.0**self.log2_c}

    @property
    def wisard_parameters(self) -> dict[str, Any]:
        return {"tuple_size": 20, "bits_per_feature": 20, "mapping": "per_class"}


SETS = {
    "adult": ThesisSet(-6, 0.802, 0.773, official_split=True),
    "australian": ThesisSet(-1, 0.739, 0.687),
    "banana": ThesisSet(22, 0.877, 0.848, training_rows=400),
    "diabetes": ThesisSet(-2, 0.765, 0.706),
    "liver": ThesisSet(1, 0.722, 0.570),
    "mushroom": ThesisSet(10, 0.859, 0.850, training_rows=1500, keeps_missing=True),
    "ecoli": ThesisSet(2, 0.876, 0.811),
    "glass": ThesisSet(3, 0.899, 0.875),
    "iris": ThesisSet(5, 0.974, 0.935),
    "letter": ThesisSet(10, 0.932, 0.808),
    "satimage": ThesisSet(7, 0.882, 0.848, official_split=True),
    "segment": ThesisSet(10, 0.962, 0.933),
    "vehicle": ThesisSet(7, 0.828, 0.674),
    "wine": ThesisSet(0, 0.980, 0.952),
}


class Rows(NamedTuple):
    """All of a set's rows, and how they split."""

    X: Any  # a DataFrame
    y: np.ndarray
    training_rows: int
    shuffled: bool = True  # or else the first rows train, in every run

    def split(self, run: int) -> tuple[Any, Any, np.ndarray, np.ndarray]:
        """X_train, X_test, y_train, y_test: the same for the same run."""
        count = len(self.y)
        order = np.random.default_rng(run).permutation(count) if self.shuffled else np.arange(count)
        train, test = order[: self.training_rows], order[self.training_rows :]
        return self.X.iloc[train], self.X.iloc[test], self.y[train], self.y[test]


def load(name: str, folder: Path) -> Rows:
    """One of `SETS`, from a folder of CSV files with a header and the label last."""
    import pandas as pd

    facts, frames, labels = SETS[name], [], []
    for part in ("_train", "_test") if facts.official_split else ("",):
        table = read_training(folder / f"{name}{part}.csv")
        kept = table.X.notna().all(axis=1).to_numpy() | facts.keeps_missing
        frames.append(table.X[kept])
        labels.append(np.asarray(table.y)[kept])
    X, y = pd.concat(frames, ignore_index=True), np.concatenate(labels)
    if facts.official_split:
        return Rows(X, y, len(labels[0]), shuffled=False)
    return Rows(X, y, facts.training_rows or round(len(y) * TRAINING_SHARE))
