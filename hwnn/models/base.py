"""What every estimator shares: it trains a network, and the network answers."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.exceptions import NotFittedError

import hwnn
from hwnn.errors import InputError
from hwnn.inputs.coder import Coder
from hwnn.inputs.coder_fit import SCALED_BITS, fit_coder
from hwnn.inputs.columns import Columns
from hwnn.inputs.edges import Guide
from hwnn.inputs.sensor_words import WordType
from hwnn.limits import MAX_CLASSES, check_limit
from hwnn.models.kinds import stored_kind, to_stored
from hwnn.models.labels import as_labels, as_targets, class_indices, find_classes
from hwnn.models.parameters import is_auto
from hwnn.network.base import Answers, Network


class NetworkEstimator(BaseEstimator):
    """Subclasses set `network_` last in `fit`, so that a failed fit leaves the old model whole.

    The model file keeps the parameters and every attribute that ends in an underscore.
    """

    network_: Network
    input_bits: int | str
    input_type: str | None
    feature_ranges: Any
    categorical_features: Any
    least_scaled_bits = SCALED_BITS  # of a feature that is not whole numbers

    @property
    def _coder(self) -> Coder:
        """A floating-point model has no network, and keeps its coder as `coder_`."""
        return vars(self).get("coder_") or self._fitted_network().coder

    @property
    def n_features_in_(self) -> int:
        return len(self._coder.widths)

    @property
    def feature_names_in_(self) -> np.ndarray:
        if self._coder.names is None:
            raise AttributeError("The training columns had no names.")
        return np.array(self._coder.names, dtype=object)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "network_") or hasattr(self, "coder_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def __reduce_ex__(self, protocol: Any) -> Any:
        if stored_kind(self) is None:  # a user's subclass must come back as itself
            return super().__reduce_ex__(protocol)
        return hwnn.restore, (to_stored(self).to_payload(),)

    def _fitted_network(self) -> Any:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        return self.network_

    def _fit_coder(self, table: Columns, guide: Guide | None, **instead: Any) -> Coder:
        """A coder by this estimator's parameters, or by those given `instead`."""
        names = "input_bits", "input_type", "feature_ranges", "categorical_features"
        options = {name: getattr(self, name) for name in (*names, "least_scaled_bits")}
        return fit_coder(table, guide, **options | instead)

    def _check_one_width(self) -> None:
        """For a network that reads its codes as they come, and so cannot narrow a sensor's."""
        if self.input_type is None or is_auto(self.input_bits):
            return
        if self.input_bits != WordType.parse(self.input_type).bits:
            raise InputError("input_type and input_bits both set the width. Give only one.")

    def _columns(self, X: Any) -> Columns:
        return self._coder.select(X, type(self).__name__)

    def _answer(self, X: Any, pick: Callable[[Answers], np.ndarray]) -> np.ndarray:
        table = self._columns(X)  # first, for its word on a model that is not fitted
        return self.network_.answer(table, pick)


class NetworkClassifier(ClassifierMixin, NetworkEstimator):
    """An estimator whose network answers with the index of a class."""

    classes_: np.ndarray

    def predict(self, X: Any) -> np.ndarray:
        """Each row's label, exactly as the circuit answers."""
        return self._answer(X, lambda answers: self.classes_[answers.outputs[:, 0]])

    def scores(self, X: Any) -> np.ndarray:
        """The circuit's integer scores [rows, classes], in the order of `classes_`."""
        return self._answer(X, lambda answers: answers.scores)

    def decision_function(self, X: Any) -> np.ndarray:
        """The scores as floats; with two classes, the second's lead, so that a tie is 0."""
        scores = self.scores(X).astype(np.float64)
        return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores

    @staticmethod
    def _label_rows(table: Columns, y: Any, classes: Any = None) -> tuple[np.ndarray, np.ndarray]:
        """The classes, found in `y` unless given, and each row's index among them."""
        labels = as_labels(y, len(table.require_cells()))
        found = find_classes(labels if classes is None else as_labels(classes))
        return found, class_indices(labels, found)

    def _more_rows(self, X: Any, y: Any, classes: Any = None) -> tuple[Columns, np.ndarray]:
        """A later `partial_fit`'s columns and class indices."""
        if classes is not None and set(as_labels(classes)) != set(self.classes_):
            raise InputError(
                f"classes={classes!r} is not the same as on the first call, {self.classes_!r}. "
                "Call fit to start again."
            )
        table = self._columns(X)
        if self.input_type is not None:
            WordType.parse(self.input_type).check(table, self._coder.categories)
        return table, class_indices(as_labels(y, len(table)), self.classes_)


class NetworkRegressor(RegressorMixin, NetworkEstimator):
    """An estimator whose network answers with integers that stand for the targets."""

    target_shape_: tuple[int, ...]  # of one row's target, as `fit` got it

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    @staticmethod
    def _target_rows(table: Columns, y: Any) -> tuple[np.ndarray, tuple[int, ...]]:
        """The targets [rows, outputs], and the shape that one row's had in `y`."""
        targets = as_targets(y, len(table.require_cells()))
        values = targets.reshape(len(table), -1)
        check_limit("outputs", values.shape[1], MAX_CLASSES, "Predict fewer.")
        return values, targets.shape[1:]

    def predict(self, X: Any) -> np.ndarray:
        """Each row's outputs in the target's units, exactly as the circuit answers."""
        values = self._answer(X, lambda answers: self.network_.decode(answers.outputs))
        return values.reshape(len(values), *self.target_shape_)
