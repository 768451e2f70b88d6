"""What the ELM family's estimators share: inputs, tasks, and answers in either precision."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from hwnn import limits
from hwnn.errors import InputError
from hwnn.inputs.coder import Coder
from hwnn.inputs.columns import Columns
from hwnn.inputs.ranges import extent
from hwnn.kernels.chunks import row_chunks
from hwnn.models.base import NetworkClassifier, NetworkEstimator, NetworkRegressor
from hwnn.models.elm.curves import CURVES
from hwnn.models.elm.normaliser import Normaliser
from hwnn.models.elm.random_nodes import Nodes
from hwnn.models.elm.refit import refitted
from hwnn.models.elm.tasks import Classes, Task, Values
from hwnn.models.elm.training import float_activations
from hwnn.models.parameters import AUTO, check_choice, check_integer, check_positive
from hwnn.models.training_rows import TrainingRows
from hwnn.validation import is_integer

MAX_HIDDEN = 1 << 14  # whose Gram matrix takes 2 GiB
MAX_HIDDEN_WEIGHTS = 1 << 27
WIDTH_LIMITS = {
    "input_bits": (1, limits.MAX_CODE_BITS),
    "weight_bits": (1, limits.MAX_WEIGHT_BITS),
    "hidden_bits": (1, limits.MAX_ACTIVATION_BITS),
    "beta_bits": (2, limits.MAX_WEIGHT_BITS),
}


@dataclass(eq=False, repr=False, kw_only=True)
class LayeredEstimator(NetworkEstimator):
    """A subclass's `_train` goes `_check_shared`, `_task`, `_normaliser`, then its own way."""

    hidden_bits: int | str = AUTO
    beta_bits: int | str = AUTO

    def _task(self, rows: TrainingRows) -> Task:
        classes, weights = rows.classes, rows.weights
        task = Values(rows.y, weights) if classes is None else Classes(classes, rows.y, weights)
        task.splitter = rows.splitter
        return task

    def _retrain(self, rows: TrainingRows) -> dict[str, Any]:
        return refitted(self.network_, rows.table, self._task(rows))

    def _check_shared(self) -> None:
        """Check whichever of the family's usual parameters this estimator has."""
        given = self.get_params(deep=False)
        for name, (low, high) in WIDTH_LIMITS.items():
            check_integer(name, given.get(name, AUTO), low, high, AUTO)
        check_choice("activation", given.get("activation", AUTO), AUTO, *CURVES)
        check_choice("precision", given.get("precision", "fixed"), "fixed", "float")
        check_positive("C", given.get("C"), AUTO, None)

    def _normaliser(
        self,
        table: Columns,
        task: Task,
        image_shape: Any = None,
        exact: bool = False,
        linear: bool = False,
    ) -> Normaliser:
        """The coder and the inputs' ranges. An image's pixels all get the same of each."""
        guide = None if linear or exact or image_shape is not None else task.guide
        coder, ranges = self._fit_coder(table, guide), self.feature_ranges
        if image_shape is not None:
            _check_image(image_shape, coder)
            if ranges is None and (np.ptp(coder.offset) or np.ptp(coder.scale)):
                low, high, _ = extent(table, ())
                ranges = (low.min(), high.max())
                coder = self._fit_coder(table, None, feature_ranges=ranges)
        shared = image_shape is not None
        normaliser = Normaliser.fit(coder, table, ranges, guide, shared=shared, exact=exact)
        if guide is None or guide.targets is not None or hasattr(self, "partial_fit"):
            return normaliser  # in a stream, a feature that says nothing yet may do so later
        return normaliser.without_noise(table, guide.groups)

    def _is_float(self) -> bool:
        return "coder_" in vars(self)

    def _float_outputs(self, X: Any) -> np.ndarray:
        table, fitted = self._columns(X), vars(self)
        normaliser = Normaliser(fitted["coder_"], fitted["code_ranges_"])
        nodes = Nodes(fitted["hidden_weights_"], fitted["hidden_bias_"])
        outputs = np.empty((len(table), len(fitted["output_bias_"])))
        for rows in row_chunks(len(table), max(nodes.weights.shape)):
            hidden = float_activations(normaliser, nodes, fitted["activation_"], table.rows(rows))
            outputs[rows] = hidden @ fitted["beta_"] + fitted["output_bias_"]
        return outputs


class LayeredClassifier(LayeredEstimator, NetworkClassifier):
    """A classifier of the ELM family, in fixed or floating point."""

    def predict(self, X: Any) -> np.ndarray:
        """Each row's label; in fixed point, exactly as the circuit answers."""
        if self._is_float():
            return self.classes_[self._float_outputs(X).argmax(axis=1)]
        return super().predict(X)

    def unsure(self, X: Any) -> np.ndarray:
        """For each row, whether the circuit flags it. Without `decline`, none is flagged."""
        return np.zeros(len(self._columns(X)), bool) if self._is_float() else super().unsure(X)

    def scores(self, X: Any) -> np.ndarray:
        """[rows, classes] in the order of `classes_`; in fixed point, the circuit's integers."""
        return self._float_outputs(X) if self._is_float() else super().scores(X)


class LayeredRegressor(LayeredEstimator, NetworkRegressor):
    """A regressor of the ELM family, in fixed or floating point."""

    least_scaled_bits = 12

    def predict(self, X: Any) -> np.ndarray:
        """Each row's outputs in the target's units; in fixed point, as the circuit answers."""
        if self._is_float():
            values = self._float_outputs(X)
            return values.reshape(len(values), *self.target_shape_)
        return super().predict(X)


def check_size(normaliser: Normaliser, nodes: int) -> None:
    way_out = "Use fewer neurons or features, and leave out columns of ids."
    limits.check_limit("hidden weights", len(normaliser) * nodes, MAX_HIDDEN_WEIGHTS, way_out)


def _check_image(shape: Any, coder: Coder) -> None:
    features = len(coder.widths)
    sides = list(shape) if isinstance(shape, list | tuple | np.ndarray) else []
    if not (
        len(sides) in (2, 3)
        and all(is_integer(side, 1, features) for side in sides)
        and math.prod(map(int, sides)) == features
    ):
        raise InputError(
            "image_shape must be (height, width) or (height, width, channels), with as many "
            f"values as the {features} features, got {shape!r}."
        )
    if coder.categories:
        raise InputError("image_shape needs numbers in every column, but some are categories.")
