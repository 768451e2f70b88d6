"""The tuned WiSARD classifier."""

from typing import Any, Self

import numpy as np

from hwnn.inputs.columns import Columns
from hwnn.inputs.edges import Guide
from hwnn.models.base import NetworkClassifier
from hwnn.models.labels import label_texts
from hwnn.models.wisard.tuned.estimator import PARAMETERS, TunedEstimator


class TunedWiSARDClassifier(TunedEstimator, NetworkClassifier):
    __doc__ = f"""A WiSARD whose every RAM is one LUT, its thresholds, inputs and contents fitted.
    {PARAMETERS}    classes_ : ndarray
        The labels, in the order of the scores.
    """

    def fit(self, X: Any, y: Any) -> Self:
        """Train from nothing."""
        from hwnn.models.wisard.tuned.losses import CrossEntropy

        table = Columns.of(X)
        classes, labels = self._label_rows(table, y)
        loss = CrossEntropy(labels.astype(np.int16), row_weights(labels))
        descent = self._descend(table, Guide(labels), loss, len(classes))
        self.classes_, self.network_ = classes, descent.network(classes=label_texts(classes))
        return self


def row_weights(labels: np.ndarray) -> np.ndarray:
    """1, but more for a class under half the mean size, by the root of how far under it is."""
    sizes = np.bincount(labels)
    return np.sqrt(np.maximum(1, sizes.mean() / 2 / sizes[labels]))
