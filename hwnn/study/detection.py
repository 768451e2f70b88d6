"""Studies of detectors, which learn from a split's normal rows alone."""

from dataclasses import replace

import numpy as np
from sklearn.base import is_outlier_detector

from hwnn.data.normality import NORMAL, are_equal, normal_label
from hwnn.data.table import some
from hwnn.errors import InputError
from hwnn.study.baseline import LINEAR
from hwnn.study.datasets import Dataset
from hwnn.study.model_specs import ModelSpec

SCORING = "roc_auc"
BASELINE = ModelSpec("isolation-forest", "sklearn.ensemble.IsolationForest", {})


def are_detectors(specs: list[ModelSpec], regression: bool) -> bool:
    """Whether this is a study of detectors. It may not hold other models too."""
    own = [spec for spec in specs if spec.kind != LINEAR]
    detectors = [spec for spec in own if is_outlier_detector(spec.estimator(regression))]
    if detectors and (regression or len(detectors) < len(own)):
        raise InputError(
            f"{detectors[0].name} learns from normal rows alone, so it cannot be compared with "
            "classifiers or regressors. Give it a study of its own."
        )
    return bool(detectors)


def with_own_baseline(specs: list[ModelSpec]) -> list[ModelSpec]:
    return [BASELINE if spec.kind == LINEAR else spec for spec in specs]


def flagged(data: Dataset, normal: str | None) -> Dataset:
    """With the labels 1 for a normal row and -1 for any other."""
    labels = list(map(str, data.classes))
    if normal is None:
        normal = normal_label(labels, np.bincount(data.labels[: data.training_rows]))
    if normal is None or not (is_normal := are_equal(labels, str(normal))).any():
        raise InputError(
            f"Say with --normal which label of {data.name} means normal: {some(labels)}."
        )
    if is_normal.all():
        raise InputError(f"{data.name} has no anomalies, and detectors cannot be scored without.")
    return replace(
        data,
        y=np.where(is_normal[data.labels], 1, -1),
        # Found among the first labels: several sorts of anomaly in turn would pass for runs.
        handed_down=data.relations(np.arange(data.training_rows or len(data))),
        layout={**data.layout, NORMAL: str(normal)},
        notes=(*data.notes, f"Took the rows labelled {normal!r} for normal."),
    )
