"""The tuned WiSARD classifier."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from hwnn.inputs.edges import Guide
from hwnn.models.base import NetworkClassifier
from hwnn.models.calibration import UNSEEN
from hwnn.models.labels import label_texts
from hwnn.models.training_rows import TrainingRows
from hwnn.models.wisard.tuned.estimator import PARAMETERS, TunedEstimator


@dataclass(eq=False, repr=False)
class TunedWiSARDClassifier(TunedEstimator, NetworkClassifier):
    __doc__ = f"""A WiSARD whose every RAM is one LUT, its thresholds, inputs and contents fitted.
    {PARAMETERS}    classes_ : ndarray
        The labels, in the order of the scores.
    """

    def _train(self, rows: TrainingRows) -> dict[str, Any]:
        assert rows.classes is not None
        loss = self._loss(rows)
        descent, unseen, teachers = self._descend(rows, Guide(rows.y), loss, len(rows.classes))
        network = descent.network(classes=label_texts(rows.classes))
        fitted = {"network_": network, UNSEEN: unseen}
        if teachers is None:
            return fitted
        return fitted | {"validation_loss_": teachers.error_rate(rows.y)}

    def _retrain(self, rows: TrainingRows) -> dict[str, Any]:
        found = self._relearn(rows, self._loss(rows))
        return {"network_": found.network, UNSEEN: found.unseen}

    def _loss(self, rows: TrainingRows) -> Any:
        from hwnn.models.wisard.tuned.losses import CrossEntropy

        weights = rows.shares * (row_weights(rows.y) if self.class_weight is None else 1)
        return CrossEntropy(rows.y.astype(np.int16), weights)


def row_weights(labels: np.ndarray) -> np.ndarray:
    """1, but more for a class under half the mean size, by the root of how far under it is."""
    sizes = np.bincount(labels)
    return np.sqrt(np.maximum(1, sizes.mean() / 2 / sizes[labels]))
