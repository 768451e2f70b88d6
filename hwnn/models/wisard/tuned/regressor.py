"""The tuned WiSARD regressor."""

from typing import Any

import numpy as np

from hwnn.inputs.edges import Guide
from hwnn.models.base import NetworkRegressor
from hwnn.models.calibration import UNSEEN
from hwnn.models.training_rows import TrainingRows
from hwnn.models.wisard.tuned.estimator import PARAMETERS, TunedEstimator


class TunedWiSARDRegressor(TunedEstimator, NetworkRegressor):
    __doc__ = f"""A tuned WiSARD that predicts one number or several, each a scaled count of votes.
    {PARAMETERS % ""}"""

    def _train(self, rows: TrainingRows) -> dict[str, Any]:
        """Several outputs share the comparators, and get equal RAMs."""
        from hwnn.models.wisard.tuned.losses import SquaredError

        targets = rows.y
        size = np.abs(targets).max(axis=0).clip(1e-300)  # so that no square overflows
        shares = targets / size
        mean, spread = shares.mean(axis=0), shares.std(axis=0)
        standard = ((shares - mean) / np.where(spread, spread, 1)).astype(np.float32)
        loss = SquaredError(standard, rows.shares)
        descent, unseen, teachers = self._descend(rows, Guide.of_targets(targets), loss, len(mean))
        # The line through the levels of a sum of 0 and a sum of 1.
        zero, one = descent.loss.levels(np.tile([0, 1], (len(mean), 1)), descent.alpha)
        network = descent.network(
            output_scale=(one - zero) * spread * size,
            output_offset=(zero * spread + mean) * size,
        )
        return {"network_": network, UNSEEN: teachers or unseen}
