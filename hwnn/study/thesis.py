"""The protocol of L. F. R. Oliveira's comparison of ELM and WiSARD (MSc thesis, UFRJ, 2017)."""

import logging
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from hwnn.errors import InputError
from hwnn.study.datasets import Dataset, Source, find_sources, read
from hwnn.study.model_specs import ModelSpec
from hwnn.study.splits import Split

RUNS = 20
TRAINING_SHARE = 2 / 3
MODELS = ("elm", "wisard")

log = logging.getLogger(__name__)


class ThesisSet(NamedTuple):
    """The thesis's settings, split and published accuracies for one data set."""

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


def recognised(sources: Sequence[Source]) -> list[Source]:
    """The thesis's sets, by file name and in its order. A folder may hold other files too."""
    found: dict[str, Source] = {}
    for source in sources:
        name, _, part = (
            re.sub(r" \(\d+\)$", "", source.name).lower().replace("-", "_").partition("_")
        )
        known = name in SETS and part in ("", "train", "test")
        if not known and source.in_folder:
            continue
        if not known:
            raise InputError(
                f"{source.name} is not one of the thesis's sets. Name each file after its set, as "
                f"in iris.csv: {', '.join(SETS)}. For other data, leave out --protocol."
            )
        paired = source.test is not None
        if part or paired != SETS[name].official_split:
            files = f"{name}_train and {name}_test" if SETS[name].official_split else name
            kind = "two files" if SETS[name].official_split else "one file"
            raise InputError(
                f"The thesis's {name} is {kind}, named {files}. Give --data just that."
            )
        if name in found:
            raise InputError(f"Two files are called {name}. Give --data one of them.")
        found[name] = source._replace(name=name)
    if not found:
        raise InputError(
            f"The folder has none of the thesis's sets, such as iris.csv: {', '.join(SETS)}."
        )
    if len(found) < len(SETS) and any(source.in_folder for source in sources):
        log.warning("Found no file for %s.", ", ".join(name for name in SETS if name not in found))
    return [found[name] for name in SETS if name in found]


def prepared(data: Dataset) -> Dataset:
    """Without the rows that have a missing value, where the thesis drops them."""
    whole: Any = np.asarray(pd.notna(data.X)).all(axis=1) | SETS[data.name].keeps_missing
    if whole.all():
        return data
    given = data.training_rows and int(whole[: data.training_rows].sum())
    notes = (
        *(note for note in data.notes if not note.startswith("Filled")),
        f"Left out {(~whole).sum():,} rows with missing values.",
    )
    rows = np.flatnonzero(whole)
    return replace(data.some(rows), training_rows=given, notes=notes)


def training_rows(data: Dataset) -> int:
    wanted = SETS[data.name].training_rows or round(len(data) * TRAINING_SHARE)
    if not 2 <= wanted < len(data):
        raise InputError(f"{data.name} has only {len(data):,} rows. Give the whole set.")
    return data.training_rows or wanted


def configured(spec: ModelSpec, name: str) -> ModelSpec:
    """With the thesis's settings for that set, wherever the user gave none."""
    own = {"elm": SETS[name].elm_parameters, "wisard": SETS[name].wisard_parameters}
    return spec._replace(settings=own.get(spec.kind, {}) | spec.settings)


def published(spec: ModelSpec, data: Dataset) -> float | None:
    facts = SETS[data.name]
    return {"elm": facts.elm_accuracy, "wisard": facts.wisard_accuracy}.get(spec.kind)


class ThesisRows(NamedTuple):
    """All of a set's rows, and how they split."""

    X: Any  # a DataFrame
    y: np.ndarray
    training_rows: int
    shuffled: bool = True  # or else the first rows train, in every run

    def split(self, run: int) -> tuple[Any, Any, np.ndarray, np.ndarray]:
        """X_train, X_test, y_train, y_test: the same for the same run."""
        data = Dataset("", self.X, self.y, training_rows=self.training_rows)
        drawn = self.training_rows if self.shuffled else None
        train, test = Split(run=run, training_rows=drawn, plain=True).rows(data)
        return data.features(train), data.features(test), self.y[train], self.y[test]


def load(name: str, folder: Path) -> ThesisRows:
    """One of `SETS`, from a folder of CSV files with a header and the label last."""
    parts = ("_train", "_test") if SETS[name].official_split else ("",)
    (source,) = find_sources([folder / f"{name}{part}.csv" for part in parts])
    data = prepared(read(source))
    return ThesisRows(data.X, data.y, training_rows(data), shuffled=not data.training_rows)
