"""The tuned WiSARD classifier."""

from typing import Any

import numpy as np

from hwnn.inputs.edges import Guide
from hwnn.models.base import NetworkClassifier
from hwnn.models.calibration import UNSEEN
from hwnn.models.labels import label_texts
from hwnn.models.parameters import AUTO, CLASSIFIER_PARAMETERS
from hwnn.models.training_rows import TrainingRows
from hwnn.models.wisard.tuned.estimator import PARAMETERS, TunedEstimator


class TunedWiSARDClassifier(TunedEstimator, NetworkClassifier):
    __doc__ = f"""A WiSARD whose every RAM is one LUT, its thresholds, inputs and contents fitted.
    {PARAMETERS % CLASSIFIER_PARAMETERS}    classes_ : ndarray
        The labels, in the order of the scores.
    """

    def __init__(
        self,
        lut_budget: int | None = None,
        *,
        rams_per_class: int | None = None,
        tuple_size: int = 6,
        image_shape: Any = None,
        augment: bool = True,
        input_bits: int | str = AUTO,
        class_weight: Any = None,
        decline: float = 0,
        input_type: str | None = None,
        feature_ranges: Any = None,
        categorical_features: Any = None,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        super().__init__(
            lut_budget=lut_budget,
            rams_per_class=rams_per_class,
            tuple_size=tuple_size,
            image_shape=image_shape,
            augment=augment,
            input_bits=input_bits,
            input_type=input_type,
            feature_ranges=feature_ranges,
            categorical_features=categorical_features,
            random_state=random_state,
            verbose=verbose,
        )
        self.class_weight = class_weight
        self.decline = decline

    def _train(self, rows: TrainingRows) -> dict[str, Any]:
        from hwnn.models.wisard.tuned.losses import CrossEntropy

        assert rows.classes is not None
        weights = rows.shares * (row_weights(rows.y) if self.class_weight is None else 1)
        loss = CrossEntropy(rows.y.astype(np.int16), weights)
        descent, unseen, teachers = self._descend(
            rows.table, Guide(rows.y), loss, len(rows.classes)
        )
        network = descent.network(classes=label_texts(rows.classes))
        fitted = {"network_": network, UNSEEN: unseen}
        if teachers is None:
            return fitted
        wrong = teachers.scores.argmax(axis=1) != rows.y[teachers.rows]
        return fitted | {"validation_loss_": float(wrong.mean())}


def row_weights(labels: np.ndarray) -> np.ndarray:
    """1, but more for a class under half the mean size, by the root of how far under it is."""
    sizes = np.bincount(labels)
    return np.sqrt(np.maximum(1, sizes.mean() / 2 / sizes[labels]))
