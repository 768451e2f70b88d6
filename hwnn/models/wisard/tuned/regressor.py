"""The tuned WiSARD regressor."""

from dataclasses import replace
from typing import Any

import numpy as np

from hwnn.inputs.edges import Guide
from hwnn.models.base import NetworkRegressor
from hwnn.models.calibration import UNSEEN
from hwnn.models.training_rows import TrainingRows
from hwnn.models.wisard.tuned.estimator import PARAMETERS, TunedEstimator


class TunedWiSARDRegressor(TunedEstimator, NetworkRegressor):
    __doc__ = f"""A tuned WiSARD that predicts one number or several, each a scaled count of votes.
    {PARAMETERS}"""

    def _train(self, rows: TrainingRows) -> dict[str, Any]:
        """Several outputs share the comparators, and get equal RAMs."""
        loss, mean, spread = _standardised(rows)
        descent, unseen, teachers = self._descend(rows, Guide.of_targets(rows.y), loss, len(mean))
        # The line through the levels of a sum of 0 and a sum of 1.
        zero, one = descent.loss.levels(np.tile([0, 1], (len(mean), 1)), descent.alpha)
        network = descent.network(
            output_scale=(one - zero) * spread,
            output_offset=zero * spread + mean,
        )
        return {"network_": network, UNSEEN: teachers or unseen}

    def _retrain(self, rows: TrainingRows) -> dict[str, Any]:
        loss, mean, spread = _standardised(rows)
        network, slopes, offsets, unseen = self._relearn(rows, loss)
        units = {"output_scale": slopes * spread, "output_offset": offsets * spread + mean}
        return {"network_": replace(network, **units), UNSEEN: unseen}


def _standardised(rows: TrainingRows) -> tuple[Any, np.ndarray, np.ndarray]:
    """The loss of targets with a mean of 0 and a variance of 1, and their own mean and spread."""
    from hwnn.models.wisard.tuned.losses import SquaredError

    size = np.abs(rows.y).max(axis=0).clip(1e-300)  # so that no square overflows
    shares = rows.y / size
    mean, spread = shares.mean(axis=0), shares.std(axis=0)
    standard = ((shares - mean) / np.where(spread, spread, 1)).astype(np.float32)
    return SquaredError(standard, rows.shares), mean * size, spread * size
