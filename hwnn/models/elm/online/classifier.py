"""The online ELM estimator."""

import threading
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any, Self

import numpy as np

from hwnn.errors import InputError
from hwnn.inputs.coder import Coder
from hwnn.inputs.columns import Columns
from hwnn.inputs.edges import Guide
from hwnn.inputs.ranges import given_ranges
from hwnn.kernels.chunks import row_chunks
from hwnn.limits import MAX_LAYERS, check_limit
from hwnn.models.elm.base import MAX_HIDDEN, MAX_HIDDEN_WEIGHTS, LayeredClassifier
from hwnn.models.elm.online.layers import learning_rows, uniform_inputs
from hwnn.models.elm.online.learner import SOLVED, Learner
from hwnn.models.elm.online.memory import Memory, Window, after_first_rows, first_rows
from hwnn.models.elm.refit import beta_bits
from hwnn.models.elm.tasks import Classes
from hwnn.models.parameters import AUTO, check_choice, check_integer, draw_seed, is_auto
from hwnn.models.training_rows import TrainingRows
from hwnn.models.weights import as_weights, class_costs
from hwnn.validation import is_integer

MAX_WINDOW = 1 << 30
LEAST_FIRST_ROWS = 20  # fewer say too little about the features' ranges
SETTLED_ROWS = 200  # a stream that starts with fewer starts afresh on each call, up to this many
INPUT_BITS = 8
USUAL = {"activation": "softplus", "weight_bits": 6, "hidden_bits": 8}  # in place of "auto"
_SOLVING = threading.RLock()  # predicting may solve, and threads may predict at once


@dataclass(eq=False, repr=False)
class OnlineELMClassifier(LayeredClassifier):
    """An ELM that learns from a stream, with class costs, a finite memory and auto-encoders.

    The first call fixes the classes, the features' ranges and every setting. If it has under 20
    rows, the ranges and auto-encoders keep following the stream up to its 200th row.

    Parameters
    ----------
    n_hidden : int, default=256
        Neurons of the last hidden layer, which is random; 1 to 16,384.
    activation : {"softplus", "sigmoid", "tanh", "relu", "sine", "sign"}, default="softplus"
    autoencoders : int or tuple of int, default=()
        The widths of auto-encoder layers before that one, such as (200, 200).
    window : int or None, default=None
        Learn from only the latest so many rows, which the model then holds. None forgets nothing.
    freeze_autoencoders : bool, default=False
        Keep the auto-encoders of the first call. Otherwise they follow the window, at the price
        of a pass over it for each new network. Without a window they are always kept.
    C : float, "auto" or None, default="auto"
        The inverse of the ridge penalty. "auto" takes the power of two with the least generalised
        cross-validation error, for each new network; if `fit` is given related rows, folds choose
        it once. None is the pseudo-inverse.
    class_weight : "balanced", dict by label or None, default=None
        Each class's cost, above 0. "balanced" goes by 1 / class size when a row enters.
    image_shape : (height, width), (height, width, channels) or None, default=None
        Marks the features as pixels, which share one scale.
    input_bits : int or "auto", default="auto"
        Width of the inputs, 1 to 16. "auto" is at most 8.
    weight_bits : int, default=6
        Width of the hidden weights, 1 to 24.
    hidden_bits : int, default=8
        Width of the activations, 1 to 16.
    beta_bits : int or "auto", default="auto"
        Width of the output weights, 2 to 24. "auto" adds about 0.2% to the training error.
    Shared: decline, input_type
    feature_ranges : (low, high), list of pairs, dict by column or None, default=None
        Fixes features' ranges instead of taking them from the first call. Without auto-encoders
        the hidden layer then depends on them and the seed alone.
    Shared: categorical_features
    random_state : int, RandomState or None, default=None
        Seeds the hidden layers.

    Attributes
    ----------
    network_ : Network
        The model of the rows so far, in fixed point. It is solved for when next needed.
    C_ : float or None
        The C used.
    rows_seen_ : int
        The rows given so far, forgotten or not.
    memory_ : dict
        What learning goes on from: "class_counts", and the "sums" or the "window".
    """

    beta_: np.ndarray = field(init=False)
    output_bias_: np.ndarray = field(init=False)
    _learner: Learner = field(init=False)
    rows_seen_: int = field(init=False)
    first_rows_: dict[str, Any] = field(init=False)

    n_hidden: int = 256
    activation: str = "softplus"
    _: KW_ONLY
    autoencoders: Any = ()
    window: int | None = None
    freeze_autoencoders: bool = False
    C: float | str | None = AUTO
    image_shape: Any = None
    weight_bits: int = 6
    hidden_bits: int = 8

    def _train(self, rows: TrainingRows) -> dict[str, Any]:
        """These rows are the first chunk."""
        learner, fitted = self._start(rows)
        if not rows.splitter.leaves_one_out:
            learner.judge_by_folds(rows)
        return fitted | learner.solved() | {"_learner": learner}

    def _retrain(self, rows: TrainingRows) -> dict[str, Any]:
        """The memory starts again. From now on the hidden layers and the width of β stay fixed."""
        bits = beta_bits(self.network_)
        old = self.__dict__.get("_learner") or Learner.resumed(self.__dict__)
        settings = old.settings | {"beta_bits": bits, "layers_follow_window": False, "C": self.C}
        settings |= {"hidden_top": self.network_.types[-2].top, "related": False}
        counts = np.zeros(len(old.classes), np.int64)
        memory = Memory(counts) if settings["window"] is None else Window(len(counts))
        learner = replace(old, settings=settings, memory=memory, logits=None, recent=None)
        learner.learn_first(rows.table, rows.y, rows.weights)
        if not rows.splitter.leaves_one_out:
            learner.judge_by_folds(rows)
        fitted = {"settings_": settings, "rows_seen_": len(rows.y), "_learner": learner}
        return fitted | learner.solved()

    def _weighed(self, rows: TrainingRows, sample_weight: Any) -> TrainingRows:
        """The learner adds the classes' costs, which move with the stream."""
        return rows.weighed(as_weights(sample_weight, len(rows.y)))

    def partial_fit(
        self, X: Any, y: Any, classes: Any = None, forget: int = 0, sample_weight: Any = None
    ) -> Self:
        """Learn more rows. A window first drops its `forget` oldest, or more to make room."""
        check_integer("forget", forget, 0, MAX_WINDOW)
        self._require_no_decline()
        if not self.__sklearn_is_fitted__():
            rows = self._first_rows(X, y, sample_weight, classes)
            learner, fitted = self._start(rows)
            deep = learner.settings["autoencoders"]
            if len(rows.y) < LEAST_FIRST_ROWS and (self.feature_ranges is None or deep):
                fitted["first_rows_"] = first_rows(rows)
            return self._adopt(fitted | {"_learner": learner})
        if "_learner" not in self.__dict__:
            self._learner = Learner.resumed(self.__dict__)
        if forget and not isinstance(self._learner.memory, Window):
            raise InputError("Only rows in a window can be forgotten. Set window, and start again.")
        rows = self._more_rows(X, y, sample_weight, classes)
        if not len(rows.y):
            return self
        codes = self._coder.encode(rows.table)
        if "first_rows_" in self.__dict__:
            return self._start_again(rows, int(forget))
        for name in SOLVED:
            self.__dict__.pop(name, None)
        self._learner.learn(codes, rows.y, rows.weights, int(forget))
        self.rows_seen_ += len(codes)
        return self

    def _start_again(self, rows: TrainingRows, forget: int) -> Self:
        """As if all the rows so far had been the first chunk."""
        remembered = max(0, self._learner.memory.counts.sum() - forget) + len(rows.y)
        rows = after_first_rows(self.first_rows_, rows)
        learner, fitted = self._start(rows)
        if isinstance(learner.memory, Window):
            learner.memory.drop(len(learner.memory) - remembered)
        for name in (*SOLVED, "first_rows_"):
            self.__dict__.pop(name, None)
        if len(rows.y) < SETTLED_ROWS:
            fitted["first_rows_"] = first_rows(rows)
        self.__dict__.update(fitted, _learner=learner)
        return self

    def float_scores(self, X: Any) -> np.ndarray:
        """Scores [rows, classes] from the circuit's hidden layers, but with β not rounded."""
        network = self._fitted_network()
        codes = network.coder.encode(self._columns(X))
        scores = np.empty((len(codes), len(self.classes_)))
        for rows in row_chunks(len(codes), len(self.beta_)):
            scores[rows] = network.layer_inputs(codes[rows]) @ self.beta_ + self.output_bias_
        return scores

    def __getattr__(self, name: str) -> Any:
        """Reached only for an attribute that is absent, as those in SOLVED are after a step."""
        if name not in SOLVED or "_learner" not in self.__dict__:
            return object.__getattribute__(self, name)
        with _SOLVING:
            if name not in self.__dict__:
                self.__dict__.update(self._learner.solved())
        return self.__dict__[name]

    def __sklearn_is_fitted__(self) -> bool:
        return "settings_" in self.__dict__

    @property
    def _coder(self) -> Coder:
        return self._learner.coder if "_learner" in self.__dict__ else self._fitted_network().coder

    def _fit_coder(self, table: Columns, guide: Guide | None, **instead: Any) -> Coder:
        """With every range given, the first chunk's spread must not choose the codes' width."""
        coder, ranges = super()._fit_coder(table, guide, **instead), self.feature_ranges
        given = not np.isnan(given_ranges(ranges, table.names, table.width)[coder.scale != 1]).any()
        if is_auto(self.input_bits) and given and (coder.scale != 1).any():
            return super()._fit_coder(table, guide, **instead, input_bits=INPUT_BITS)
        return coder

    def _start(self, rows: TrainingRows) -> tuple[Learner, dict[str, Any]]:
        settings = self._settings()
        table, classes, labels = rows.table, rows.classes, rows.y
        assert classes is not None
        normaliser = self._normaliser(table, Classes(classes, labels), self.image_shape)
        coder = normaliser.coder
        widths = np.array([len(normaliser), *settings["autoencoders"], settings["n_hidden"]])
        count = int(widths[:-1] @ widths[1:])
        check_limit("hidden weights", count, MAX_HIDDEN_WEIGHTS, "Use fewer neurons or features.")
        settings["class_costs"] = self._class_costs(classes)
        bits = min(INPUT_BITS, coder.widths.max()) if is_auto(self.input_bits) else self.input_bits
        stage, settings["input_units"] = normaliser.fixed(int(bits))

        counts = np.zeros(len(classes), np.int64)
        memory = Memory(counts) if self.window is None else Window(len(classes))
        learner = Learner(settings, classes, coder, stage, memory, [], 1.0)
        if self.feature_ranges is not None and not settings["autoencoders"]:
            learner.learn_layers(uniform_inputs(stage, settings["input_units"]))
        elif not settings["layers_follow_window"]:
            sample = table.rows(learning_rows(len(table), len(stage)))
            learner.learn_layers(stage.apply(coder.encode(sample)))
        learner.learn_first(table, labels, rows.weights)
        return learner, {"classes_": classes, "settings_": settings, "rows_seen_": len(table)}

    def _settings(self) -> dict[str, Any]:
        self._check_shared()
        check_integer("n_hidden", self.n_hidden, 1, MAX_HIDDEN)
        check_integer("window", self.window, 1, MAX_WINDOW, None)
        check_choice("freeze_autoencoders", self.freeze_autoencoders, True, False)
        given = self.autoencoders
        widths = list(given) if isinstance(given, list | tuple | np.ndarray) else [given]
        if len(widths) > MAX_LAYERS - 2 or not all(is_integer(n, 1, MAX_HIDDEN) for n in widths):
            raise InputError(
                f"autoencoders must be up to {MAX_LAYERS - 2} widths from 1 to {MAX_HIDDEN:,}, "
                f"such as (200, 200), got {given!r}."
            )
        chosen = {name: getattr(self, name) for name in USUAL}
        return {
            name: USUAL[name] if is_auto(value) else value for name, value in chosen.items()
        } | {
            "autoencoders": tuple(map(int, widths)),
            "n_hidden": int(self.n_hidden),
            "window": None if self.window is None else int(self.window),
            "layers_follow_window": bool(widths and self.window and not self.freeze_autoencoders),
            "C": self.C,
            "beta_bits": self.beta_bits,
            "seed": draw_seed(self.random_state),
        }

    def _class_costs(self, classes: np.ndarray) -> np.ndarray | None:
        """None stands for "balanced", whose costs move with the stream."""
        given = {} if self.class_weight is None else self.class_weight
        costs = class_costs(given, classes, np.arange(len(classes)))
        if not costs.all():
            raise InputError(f"An online model's class_weight must be above 0, got {given!r}.")
        return None if isinstance(given, str) else costs
