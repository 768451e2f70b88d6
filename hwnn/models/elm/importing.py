"""An ELM trained elsewhere, lowered to fixed point. Its β is rounded, never solved again."""

from typing import Any

import numpy as np

from hwnn.errors import InputError
from hwnn.inputs.coder import Coder
from hwnn.inputs.coder_fit import fit_coder
from hwnn.inputs.columns import Columns
from hwnn.inputs.ranges import extent
from hwnn.kernels.matmul import gram
from hwnn.models.elm.curves import CURVES
from hwnn.models.elm.integer_import import exact_fit
from hwnn.models.elm.normaliser import Normaliser
from hwnn.models.elm.quantiser import narrowest_widths, round_with_feedback
from hwnn.models.elm.random_nodes import Nodes
from hwnn.models.elm.ridge import JUDGED_ROWS, cholesky, some_rows
from hwnn.models.elm.tasks import BETA_LADDER, Classes, Task, Values
from hwnn.models.elm.training import LADDERS, HiddenLayer, activations
from hwnn.models.labels import label_texts
from hwnn.models.parameters import check_choice, is_auto
from hwnn.network.base import Network

FEWEST_ROWS = 20
MARGIN = 1 / 8  # of a feature's range in the sample, added at each end for rows not seen
DAMPING = 0.01  # of the mean activation energy: keeps feedback from leaning on a small sample
LEAST_ERROR = 0.002  # with Values.tolerance, allows an RMS error near 0.5% of the outputs' spread
WEIGHT_LADDER = (2, 3, 4, 5, 6, 8, 10, 12, 14, 16, 20, 24)


class Imported:
    """activation(X @ weights + bias) @ beta + output_bias, and sample rows to calibrate it on."""

    def __init__(
        self, weights: Any, bias: Any, beta: Any, output_bias: Any, activation: str, X: Any
    ) -> None:
        check_choice("activation", activation, *CURVES)
        self.table, self.activation = Columns.of(X), activation
        if len(self.table) < FEWEST_ROWS:
            raise InputError(
                f"Calibration needs at least {FEWEST_ROWS} sample rows, got {len(self.table)}."
            )
        self.weights = _numbers("weights", weights, (self.table.width, None), "features, neurons")
        nodes = self.weights.shape[1]
        self.bias = _numbers("bias", bias, (nodes,), "neurons")
        self.is_vector = np.ndim(beta) == 1
        beta = np.reshape(beta, (-1, 1)) if self.is_vector else beta
        self.beta = _numbers("beta", beta, (nodes, None), "neurons, outputs")
        offsets = (
            np.full(self.beta.shape[1], output_bias) if np.ndim(output_bias) == 0 else output_bias
        )
        self.output_bias = _numbers("output_bias", offsets, self.beta.shape[1:], "outputs")
        self.rows = some_rows(len(self.table), 2 * JUDGED_ROWS)
        self.sample = self.table.rows(self.rows).number_matrix(())
        if not np.isfinite(self.sample).all():
            raise InputError("The sample rows must be as the model takes them: no NaN or infinity.")
        hidden = CURVES[activation].function(self.sample @ self.weights + self.bias)
        self.outputs = hidden @ self.beta + self.output_bias

    def as_classifier(
        self, classes: np.ndarray, given: dict[str, Any], least_agreement: float
    ) -> dict[str, Any]:
        columns = self.beta.shape[1]
        if columns != len(classes) and (columns, len(classes)) != (1, 2):
            raise InputError(
                f"beta has {columns} column(s) but there are {len(classes)} classes. It needs one "
                "for each, or with two classes one that is positive for the second."
            )
        if fitted := exact_fit(self, given, label_texts(classes)):
            exact = {"rows": 0, "agreement": 1.0, "exact": True}
            return fitted | {"classes_": classes, "quantisation_": exact}
        scores = np.pad(self.outputs, ((0, 0), (len(classes) - columns, 0)))
        answers = scores.argmax(axis=1)
        # Scores move to the scale of 0-or-1 targets, on which the task softens its errors.
        mix = np.eye(len(classes))[-columns:] / (np.median(np.ptp(scores, axis=1)) or 1)
        offset = 0.0
        if len(classes) == 2:
            mix, offset = np.diff(mix) / 2, 0.5
        task = Classes(classes, answers)
        for tolerance in task.tolerance, task.tolerance / 10, -np.inf:  # the last keeps every bit
            fitted = self._lower(task, mix, offset, given, tolerance)
            agreement = float(np.mean(self._answers(fitted)[:, 0] == answers[1::2]))
            if agreement >= least_agreement:
                fitted["quantisation_"]["agreement"] = agreement
                return fitted | {"classes_": classes}
        raise InputError(
            f"In fixed point the model keeps only {agreement:.1%} of its answers to the sample "
            "rows. Leave the widths at 'auto' or give wider ones, or accept the loss with "
            f"least_agreement={np.floor(100 * agreement) / 100:g}."
        )

    def as_regressor(self, given: dict[str, Any]) -> dict[str, Any]:
        shape = {"target_shape_": () if self.is_vector else self.beta.shape[1:]}
        if fitted := exact_fit(self, given, ()):
            return fitted | shape | {"quantisation_": {"rows": 0, "rmse": 0.0, "exact": True}}
        task = Values(self.outputs, least_error=LEAST_ERROR)
        mix, offset = np.diag(1 / task.spread), -task.mean / task.spread
        fitted = self._lower(task, mix, offset, given, task.tolerance)
        errors = fitted["network_"].decode(self._answers(fitted)) - self.outputs[1::2]
        fitted["quantisation_"]["rmse"] = float(np.sqrt(np.mean(errors**2)))
        return fitted | shape

    def _answers(self, fitted: dict[str, Any]) -> np.ndarray:
        network = fitted["network_"]
        return network.evaluate(network.coder.encode(self.sample[1::2])).outputs

    def _coder(self, given: dict[str, Any]) -> Coder:
        """The model was trained on unclipped inputs, so outliers stay in range."""
        if given["input_type"] is not None:
            raise InputError("input_type is for a model of whole numbers, with a sign or a ReLU.")
        bits, ranges = given["input_bits"], given["feature_ranges"]
        coder = fit_coder(self.table, input_bits=bits, feature_ranges=ranges)
        if coder.categories:
            raise InputError("The sample rows must be as the model takes them: numbers only.")
        low, high, whole = extent(self.table, ())
        if (coder.scale == 1).all() and whole.all():
            return coder
        margin = np.where(high > low, high - low, np.ptp([low, high]) or 1) * MARGIN
        ranges = np.column_stack([low - margin, high + margin]) if ranges is None else ranges
        return fit_coder(
            self.table, input_bits=16 if is_auto(bits) else bits, feature_ranges=ranges
        )

    def _lower(
        self, task: Task, mix: np.ndarray, offset: Any, given: dict[str, Any], tolerance: float
    ) -> dict[str, Any]:
        """outputs @ mix + offset are the task's columns. Even rows calibrate and odd rows judge."""
        coder = self._coder(given)
        half_range = coder.top_codes / 2 / coder.scale
        middle = coder.offset + half_range
        nodes = Nodes(self.weights * half_range[:, None], self.bias + middle @ self.weights)
        normaliser = Normaliser(coder, np.outer([0.0, 1.0], coder.top_codes))
        codes = coder.encode(self.sample)
        hidden = HiddenLayer(self.table, normaliser, nodes, self.activation, codes[::2])
        beta, exact = self.beta @ mix, self.outputs @ mix + offset
        judged = np.arange(1, len(codes), 2)

        def lowered(beta_bits: int, **widths: int) -> tuple[np.ndarray, Network]:
            stage, (layer, unit, _) = hidden.fixed(**widths)
            H = activations(stage, [layer], codes)
            square = gram(H[::2] - H[::2].mean(axis=0))
            factor = cholesky(square, DAMPING * square.diagonal().mean() + 1)
            rounded = round_with_feedback(beta * unit, factor, beta_bits, task.shared_step)
            outputs = H @ (rounded.integers * rounded.steps)
            bias = (exact - outputs)[::2].mean(axis=0)
            return outputs + bias, task.network(coder, stage, [layer], rounded, bias)

        def losses(**widths: int) -> np.ndarray:
            return task.losses(lowered(**widths)[0][judged], judged, exact[judged])

        ladders = hidden.ladders(
            given, LADDERS | {"weight_bits": WEIGHT_LADDER, "beta_bits": BETA_LADDER}
        )
        reference = task.losses(exact[judged], judged, exact[judged])
        widths = narrowest_widths(ladders, losses, reference, tolerance)
        fitted = {"network_": lowered(**widths)[1], "widths_": widths, "C_": None}
        return fitted | {"quantisation_": {"rows": len(judged)}}


def _numbers(name: str, value: Any, shape: tuple[int | None, ...], axes: str) -> np.ndarray:
    try:
        array = np.asarray(value, np.float64)
    except (TypeError, ValueError):
        raise InputError(f"{name} must be an array of numbers.") from None
    if (
        not array.size
        or array.ndim != len(shape)
        or any(want not in (None, got) for want, got in zip(shape, array.shape, strict=True))
    ):
        wanted = str(shape).replace("None", "any")
        raise InputError(f"{name} must have the shape [{axes}], here {wanted}, got {array.shape}.")
    if not np.isfinite(array).all():
        raise InputError(f"{name} contains NaN or infinity.")
    return array
