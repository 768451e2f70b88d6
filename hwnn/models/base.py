"""What every estimator shares: it trains a network, and the network answers."""

import logging
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from math import prod
from numbers import Real
from typing import Any, Self

import numpy as np
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils.metaestimators import available_if

import hwnn
from hwnn.errors import InputError
from hwnn.inputs.coder import Coder
from hwnn.inputs.coder_fit import SCALED_BITS, fit_coder
from hwnn.inputs.columns import Columns
from hwnn.inputs.edges import Guide
from hwnn.inputs.sensor_words import WordType
from hwnn.inputs.windows import checked_shape, flattened
from hwnn.kernels.chunks import some_rows
from hwnn.limits import MAX_CLASSES, check_limit
from hwnn.models.calibration import CALIBRATION_ROWS, UNSEEN, Unseen, least_lead, sharpness
from hwnn.models.docstrings import with_shared_parameters
from hwnn.models.kinds import stored_kind, to_stored
from hwnn.models.labels import as_labels, as_targets, class_indices, find_classes, label_texts
from hwnn.models.parameters import AUTO, draw_seed, is_auto
from hwnn.models.related.splitter import checked_groups
from hwnn.models.training_rows import TrainingRows
from hwnn.models.weights import as_weights, class_costs
from hwnn.network.base import Answers, Network
from hwnn.network.heads import leads

Trainer = Callable[[TrainingRows], dict[str, Any]]

STALE = ("validation_loss_", "sharpness_", "quantisation_", "first_rows_")  # after `refit`
CLIPPED_SHARE, CLIPPED_CELLS = 0.02, 10  # of a feature; fewer lie outside any sample's range
DECLINED_ROWS = 50  # of those that are set aside to find the least lead
FEWEST_TO_DECLINE = 50

log = logging.getLogger(__name__)


@dataclass(eq=False, repr=False, kw_only=True)
class NetworkEstimator(BaseEstimator):
    """A subclass's `_train` returns the fitted attributes, so a failed fit spoils no old model.

    The model file keeps the parameters and every attribute that ends in an underscore.
    """

    network_: Network = field(init=False)
    # The error rate, or the mean squared error, of rows that training held out, where it did.
    # Those rows also chose settings, so this ranks models, and is no test score.
    validation_loss_: float = field(init=False)

    input_bits: int | str = AUTO
    input_type: str | None = None
    feature_ranges: Any = None
    categorical_features: Any = None
    random_state: Any = None

    least_scaled_bits = SCALED_BITS  # of a feature that is not whole numbers

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        cls.__doc__ = cls.__doc__ and with_shared_parameters(cls)

    @property
    def _coder(self) -> Coder:
        """A floating-point model has no network, and keeps its coder as `coder_`."""
        return vars(self).get("coder_") or self._fitted_network().coder

    @property
    def n_features_in_(self) -> int:
        """How many features a row has."""
        return len(self._coder.widths)

    @property
    def feature_names_in_(self) -> np.ndarray:
        """The columns' names, if the training rows had any."""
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

    def _train(self, rows: TrainingRows) -> dict[str, Any]:
        raise NotImplementedError

    def _trained(self, rows: TrainingRows) -> dict[str, Any]:
        """`_train`, behind whatever a subclass puts in front of it."""
        return self._train(rows)

    def _retrain(self, rows: TrainingRows) -> dict[str, Any]:
        """The attributes that change when the fitted network learns these rows in place of its own.

        Its result must load into a reloadable build of the fitted network.
        """
        raise InputError(f"A {type(self).__name__} cannot be refitted. Train a new model.")

    def _refitted(self, rows: TrainingRows) -> dict[str, Any]:
        names = (name for name in vars(self) if name.endswith("_") and name[0] != "_")
        changed = self._retrain(rows)
        return {name: getattr(self, name) for name in names if name not in STALE} | changed

    def _later_table(self, X: Any) -> Columns:
        """Rows for a fitted model to learn."""
        table = self._columns(X)
        if self.input_type is not None:
            WordType.parse(self.input_type).check(table, self._coder.categories)
        return table

    def _check_refit(self, table: Columns) -> None:
        """Refuse what cannot be refitted, and warn of rows that the codes cannot tell apart."""
        coder = self._coder
        if "coder_" in vars(self):
            raise InputError("A floating-point model has no circuit to keep. Call fit instead.")
        counts = coder.clipped(table.require_cells())
        if coder.categories:
            codes = coder.encode(table)
            for feature, known in coder.categories.items():
                counts[feature] = np.count_nonzero(codes[:, feature] == len(known))
        usual = max(CLIPPED_SHARE * len(table), min(CLIPPED_CELLS, len(table) / 4))
        if outside := [int(j) for j in np.argsort(-counts, kind="stable") if counts[j] > usual]:
            listed = ", ".join(
                f"{counts[j] / len(table):.0%} in {table.title(j)}" for j in outside[:5]
            )
            warnings.warn(
                f"New rows fall outside the input codes of {len(outside):,} feature(s): {listed}. "
                "The circuit fixes the codes, so such readings are clipped to the old range, and "
                "new categories all look alike. To tell them apart, fit a new model and build it.",
                stacklevel=3,
            )

    def _adopt(self, fitted: dict[str, Any]) -> Self:
        """Replace all that an earlier fit left, in one step at the end."""
        for name in [name for name in vars(self) if name.endswith("_") and name[0] != "_"]:
            delattr(self, name)
        self.__dict__.update(fitted)
        return self

    def _table(self, X: Any) -> tuple[Columns, tuple[int, ...]]:
        """Training rows as a table, and the shape that each had."""
        flat, shape = flattened(X)
        table = Columns.of(flat)
        image = getattr(self, "image_shape", None)
        if shape and image is not None and getattr(self, "signal_shape", None) is None:
            checked_shape("image_shape", image, table.width, shape)
        return table.require_cells(), shape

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
        return self._coder.select(X, type(self).__name__, vars(self).get("row_shape_", ()))

    def _answer(self, X: Any, pick: Callable[[Answers], np.ndarray]) -> np.ndarray:
        table = self._columns(X)  # first, for its word on a model that is not fitted
        return self.network_.answer(table, pick)


def with_shape(fitted: dict[str, Any], shape: tuple[int, ...]) -> dict[str, Any]:
    """A model remembers the shape of its rows, so that it can refuse swapped axes."""
    return fitted | {"row_shape_": shape} if shape else fitted


def _is_calibrated(model: "NetworkClassifier") -> bool:
    if model.__sklearn_is_fitted__() and not hasattr(model, "sharpness_"):
        raise AttributeError(
            "This model was imported, or trained by an earlier hwnn, so its scores are not "
            "calibrated. Fit it again, or wrap it in CalibratedClassifierCV."
        )
    return True


@dataclass(eq=False, repr=False, kw_only=True)
class NetworkClassifier(ClassifierMixin, NetworkEstimator):
    """An estimator whose network answers with the index of a class.

    Beside the fitted attributes, `_train` gives `UNSEEN` scores where it has any.
    """

    classes_: np.ndarray = field(init=False)
    sharpness_: float = field(init=False)  # what one step of a score is worth, in logits

    class_weight: Any = None
    decline: float = 0

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Train from nothing. Rows of one of the `groups` stay together in every fold."""
        if not (isinstance(self.decline, Real) and 0 <= self.decline < 1):
            raise InputError(f"decline must be a share from 0 to under 1, got {self.decline!r}.")
        rows = self._first_rows(X, y, sample_weight, groups=groups)
        return self._adopt(self._declining(rows) if self.decline else self._calibrated(rows))

    def refit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Learn these rows in place of the old, and keep all that the circuit fixes.

        The result loads into a reloadable build of this model. Its classes stay the same.
        """
        rows = self._more_rows(X, y, sample_weight, groups=groups)
        self._check_refit(rows.table)
        if absent := np.delete(self.classes_, rows.y).tolist():
            message = f"No new row has the label(s) {absent}, so the model will forget them."
            warnings.warn(message, stacklevel=2)
        if self.decline and self.network_.least_lead:
            return self._adopt(self._declining(rows, self._refitted))
        return self._adopt(self._calibrated(rows, self._refitted))

    def _calibrated(self, rows: TrainingRows, train: Trainer | None = None) -> dict[str, Any]:
        return self._with_sharpness((train or self._trained)(rows), rows)

    def _with_sharpness(self, trained: dict[str, Any], rows: TrainingRows) -> dict[str, Any]:
        fitted: dict[str, Any] = with_shape(trained, rows.shape) | {"classes_": rows.classes}
        if (unseen := fitted.pop(UNSEEN, None)) is None:
            unseen = self._scored(fitted, rows, some_rows(len(rows.y), CALIBRATION_ROWS))
        else:
            fitted.setdefault("validation_loss_", unseen.error_rate(rows.y))
        return {"sharpness_": sharpness(unseen, rows.y, rows.weights)} | fitted

    def _declining(self, rows: TrainingRows, refit: Trainer | None = None) -> dict[str, Any]:
        """Rows that training has seen would seem surer than new ones, so some are kept from it."""
        if len(rows.y) < FEWEST_TO_DECLINE or len(np.unique(rows.y)) < 2:
            raise InputError(f"decline needs two classes and {FEWEST_TO_DECLINE} rows or more.")
        if getattr(self, "precision", None) == "float":
            raise InputError("A floating-point model has no circuit to decline rows.")
        parts = max(5, int(len(rows.y) * min(self.decline, 0.1) / DECLINED_ROWS))
        random = np.random.default_rng(draw_seed(self.random_state))
        train, aside = rows.splitter.hold_out(len(rows.y) // parts, random)
        if not (len(aside) and len(np.unique(rows.y[train])) > 1):
            raise InputError("decline needs rows to set aside, but too few are unrelated.")
        rest = replace(rows, groups=rows.splitter).some(train)
        trained = (refit or self._trained)(rest)
        fitted = self._with_sharpness(trained, rest)
        unseen = self._scored(fitted, rows, aside)
        # Where those are few, the trainer's own held-out scores steady the share.
        scores, lacking = unseen.scores, int(DECLINED_ROWS / self.decline) - len(aside)
        if (own := trained.get(UNSEEN)) is not None and lacking > 0:
            more = np.rint(own.scores[some_rows(len(own.rows), lacking)])
            scores = np.vstack([scores, more.astype(scores.dtype)])
        found = leads(scores, label_texts(fitted["classes_"]))
        lead, share = least_lead(found, self.decline)
        if not refit and abs(share - self.decline) > max(self.decline / 2, 2 / len(found)):
            raise InputError(
                f"decline={self.decline:g} cannot be met: this model's scores tie so often that "
                f"the nearest share it can flag is {share:.3g}. Ask for that share, or train a "
                "model with finer scores: more RAMs, voters or LUTs."
            )
        if abs(share - self.decline) > self.decline / 4:
            log.warning(
                "Scores are whole numbers, so the nearest share to decline=%g that it can flag is "
                "about %.2g.",
                self.decline,
                share,
            )
        return fitted | {
            "network_": replace(fitted["network_"], least_lead=lead),
            "sharpness_": sharpness(unseen, rows.y, rows.weights),
        }

    def _scored(self, fitted: dict[str, Any], rows: TrainingRows, some: np.ndarray) -> Unseen:
        model = object.__new__(type(self))
        model.__dict__.update(vars(self))
        return Unseen(some, model._adopt(fitted).scores(rows.table.rows(some)))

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

    @available_if(_is_calibrated)
    def predict_proba(self, X: Any) -> np.ndarray:
        """[rows, classes]: a softmax of the scores, whose first largest is `predict`'s class."""
        return softmax(self.scores(X) * self.sharpness_, axis=1)

    def unsure(self, X: Any) -> np.ndarray:
        """For each row, whether the circuit flags it. Without `decline`, none is flagged."""
        return self._answer(X, lambda answers: self.network_.unsure(answers.outputs))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of rows that are answered rightly."""
        return super().score(X, as_labels(y) if np.ndim(y) == 2 else y, sample_weight)

    def _first_rows(
        self, X: Any, y: Any, weights: Any, classes: Any = None, groups: Any = None
    ) -> TrainingRows:
        """The classes are found in `y` unless given."""
        table, shape = self._table(X)
        labels = as_labels(y, len(table))
        found = find_classes(labels if classes is None else as_labels(classes))
        indices, groups = class_indices(labels, found), checked_groups(groups, len(table))
        return self._weighed(TrainingRows(table, indices, None, found, shape, groups), weights)

    def _weighed(self, rows: TrainingRows, sample_weight: Any) -> TrainingRows:
        rows = rows.weighed(as_weights(sample_weight, len(rows.y)))
        if self.class_weight is None or not len(rows.y):
            return rows
        assert rows.classes is not None
        return rows.weighed(class_costs(self.class_weight, rows.classes, rows.y)[rows.y])

    def _require_no_decline(self) -> None:
        if self.decline:
            raise InputError("More rows would move the share that is declined. Use fit instead.")

    def _more_rows(
        self, X: Any, y: Any, weights: Any, classes: Any = None, groups: Any = None
    ) -> TrainingRows:
        """Rows for a model that is fitted already."""
        if classes is not None and set(as_labels(classes)) != set(self.classes_):
            raise InputError(
                f"classes={classes!r} is not the same as on the first call, {self.classes_!r}. "
                "Call fit to start again."
            )
        table = self._later_table(X)
        labels = class_indices(as_labels(y, len(table)), self.classes_)
        shape, groups = vars(self).get("row_shape_", ()), checked_groups(groups, len(table))
        rows = TrainingRows(table, labels, None, self.classes_, shape, groups)
        return self._weighed(rows, weights)


class NetworkRegressor(RegressorMixin, NetworkEstimator):
    """An estimator whose network answers with integers that stand for the targets."""

    target_shape_: tuple[int, ...]  # of one row's target, as `fit` got it

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Train from nothing. Rows of one of the `groups` stay together in every fold."""
        return self._learn(*self._table(X), y, sample_weight, groups, self._trained)

    def refit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Learn these rows in place of the old, and keep all that the circuit fixes.

        The result loads into a reloadable build of this model. Its outputs get a new scale.
        """
        table, outputs = self._later_table(X), prod(self.target_shape_)
        self._check_refit(table)
        if (given := as_targets(y, len(table))[0].size) != outputs:
            raise InputError(f"y has {given} output(s), but the model's circuit has {outputs}.")
        shape = vars(self).get("row_shape_", ())
        return self._learn(table, shape, y, sample_weight, groups, self._refitted)

    def _learn(
        self,
        table: Columns,
        shape: tuple[int, ...],
        y: Any,
        sample_weight: Any,
        groups: Any,
        train: Trainer,
    ) -> Self:
        targets = as_targets(y, len(table))
        groups = checked_groups(groups, len(table))
        rows = TrainingRows(table, targets.reshape(len(table), -1), shape=shape, groups=groups)
        check_limit("outputs", rows.y.shape[1], MAX_CLASSES, "Predict fewer.")
        fitted = train(rows := rows.weighed(as_weights(sample_weight, len(table))))
        if (unseen := fitted.pop(UNSEEN, None)) is not None:
            with np.errstate(over="ignore", invalid="ignore"):
                answers = unseen.scores * rows.y.std(axis=0) + rows.y.mean(axis=0)
                fitted["validation_loss_"] = float(np.square(answers - rows.y[unseen.rows]).mean())
        return self._adopt(with_shape(fitted, rows.shape) | {"target_shape_": targets.shape[1:]})

    def predict(self, X: Any) -> np.ndarray:
        """Each row's outputs in the target's units, exactly as the circuit answers."""
        values = self._answer(X, lambda answers: self.network_.decode(answers.outputs))
        return values.reshape(len(values), *self.target_shape_)
