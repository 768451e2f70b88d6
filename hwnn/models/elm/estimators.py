"""Extreme learning machines: a random hidden layer, and output weights solved in closed form."""

from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from hwnn.errors import InputError
from hwnn.inputs.columns import Columns
from hwnn.kernels.chunks import sample_rows
from hwnn.models import framing
from hwnn.models.budget import LutBudget
from hwnn.models.elm.base import (
    MAX_HIDDEN,
    WIDTH_LIMITS,
    LayeredClassifier,
    LayeredEstimator,
    LayeredRegressor,
    check_size,
)
from hwnn.models.elm.importing import Imported
from hwnn.models.elm.normaliser import unrounded_codes
from hwnn.models.elm.random_nodes import USUAL_SPREAD, dense_nodes, sparse_nodes
from hwnn.models.elm.tasks import Task
from hwnn.models.elm.training import HiddenLayer, train_fixed, train_float
from hwnn.models.labels import as_labels, find_classes
from hwnn.models.parameters import (
    AUTO,
    check_choice,
    check_integer,
    check_positive,
    draw_seed,
    is_auto,
)
from hwnn.models.related.splitter import GLANCED_ROWS
from hwnn.models.training_rows import TrainingRows

PARAMETERS = """
    Parameters
    ----------
    n_hidden : int, default=256
        Hidden neurons, 1 to 16,384. A sparse layer on images rounds down to whole kernels.
    activation : {"auto", "sigmoid", "tanh", "relu", "softplus", "sine", "sign"}, default="auto"
        "auto" is "sigmoid" for a dense layer and "relu" for a sparse one.
    lut_budget : int or None, default=None
        Trains an ELM that takes a sample a clock in at most this many LUTs, when built without
        scores. The trainer then chooses the neurons, their widths, C and a sparse β.
    lut_size : {6, 4}, default=6
        Inputs of the LUTs that the budget counts: 6 for AMD, 4 for Lattice and Gowin.
    Shared: board
    C : float, "auto" or None, default="auto"
        The inverse of the ridge penalty. "auto" takes the power of two with the least
        leave-one-out error, and None the pseudo-inverse.
    hidden : {"dense", "sparse"}, default="dense"
        A sparse neuron adds and subtracts a few inputs: no multiplier and no weight memory.
    least_spread : float, "auto" or None, default="auto"
        Dense weights grow until a neuron's sum has this standard deviation. "auto" is 1.5, but
        None (the textbook's weights, from -1 to 1) for a classifier that is given a number for C.
    image_shape : (height, width), (height, width, channels) or None, default=None
        Marks the features as pixels. They share one scale, and sparse neurons are local.
    Shared: signal_shape, bands, class_weight, decline
    precision : {"fixed", "float"}, default="fixed"
        "float" is the textbook model, for comparison. It ignores the widths and has no circuit.
    input_bits : int or "auto", default="auto"
        Width of the inputs, 1 to 16. Each "auto" width is the narrowest that keeps the
        leave-one-out accuracy on the training rows. A sparse classifier of images takes 4-bit
        inputs and activations and 3-bit β instead.
    weight_bits : int or "auto", default="auto"
        Width of the dense hidden weights, 1 (±1) to 24.
    hidden_bits : int or "auto", default="auto"
        Width of the activations, 1 to 16.
    beta_bits : int or "auto", default="auto"
        Width of the output weights, 2 to 24.
    Shared: input_type, feature_ranges, categorical_features
    random_state : int, RandomState or None, default=None
        Seeds the hidden layer.

    Attributes
    ----------
    network_ : Network
        The trained model, in fixed point.
    widths_ : dict
        The four widths used, in fixed point.
    C_ : float or None
        The C used.
    quantisation_ : dict
        After `from_weights`: what fixed point cost on the sample rows.
    """
CHOSEN_BY_BUDGET = (
    *("n_hidden", "activation", "C", "hidden", "least_spread", "precision"),
    *("weight_bits", "hidden_bits", "beta_bits"),
)


@dataclass(eq=False, repr=False)
class _ELM(framing.FramedEstimator, LayeredEstimator):
    image_widths: ClassVar[dict[str, int]] = {}  # in place of "auto", for sparse layers on images

    n_hidden: int = 256
    activation: str = AUTO
    _: KW_ONLY
    lut_budget: int | None = None
    lut_size: int = 6
    board: str | None = None
    C: float | str | None = AUTO
    hidden: str = "dense"
    least_spread: float | str | None = AUTO
    image_shape: Any = None
    precision: str = "fixed"
    weight_bits: int | str = AUTO

    def _train(self, examples: TrainingRows) -> dict[str, Any]:
        """Draw the hidden layer and solve for the output weights."""
        table = examples.table
        self._check_shared()
        check_integer("n_hidden", self.n_hidden, 1, MAX_HIDDEN)
        check_positive("least_spread", self.least_spread, AUTO, None)
        check_choice("hidden", self.hidden, "dense", "sparse")
        if not any(is_auto(getattr(self, name)) for name in ("C", *WIDTH_LIMITS)):
            examples = replace(examples, probed=GLANCED_ROWS)
        task = self._task(examples)
        if self.lut_budget is not None:
            return self._within_budget(table, task)
        hidden = self._hidden_layer(
            table, task, np.random.default_rng(draw_seed(self.random_state))
        )
        if self.precision == "float":
            return train_float(hidden, task, self.C)
        given = {name: getattr(self, name) for name in WIDTH_LIMITS}
        if hidden.nodes.pixels:
            given |= {
                name: bits for name, bits in self.image_widths.items() if is_auto(given[name])
            }
        return train_fixed(hidden, task, self.C, given)

    def _within_budget(self, table: Columns, task: Task) -> dict[str, Any]:
        from hwnn.models.elm.budgeted.training import MAX_BUDGET, train

        check_integer("lut_budget", self.lut_budget, 1, MAX_BUDGET)
        check_choice("lut_size", self.lut_size, 6, 4)
        usual = _ELM().get_params()
        if given := [name for name in CHOSEN_BY_BUDGET if getattr(self, name) != usual[name]]:
            raise InputError(f"With lut_budget the trainer chooses {given[0]}. Give only one.")
        normaliser = self._normaliser(table, task, self.image_shape)
        image = None if self.image_shape is None else tuple(map(int, self.image_shape))
        budget = LutBudget.of(self, self.lut_budget, self.lut_size)
        codes, seed = normaliser.coder.encode(table), draw_seed(self.random_state)
        return train(normaliser, codes, task, budget, image, seed)

    def _spread(self) -> float:
        """Nearly linear neurons fit curves only through large β that cancel, which costs bits.

        A published C holds only for the textbook's weights, though.
        """
        if not is_auto(self.least_spread):
            return float(self.least_spread or 0)
        published = isinstance(self, LayeredClassifier) and not (self.C is None or is_auto(self.C))
        return 0 if published else USUAL_SPREAD

    def _hidden_layer(self, table: Columns, task: Task, rng: np.random.Generator) -> HiddenLayer:
        exact, count = self.precision == "float", int(self.n_hidden)
        textbook = not self._spread()  # its weights go with its linear inputs
        normaliser = self._normaliser(table, task, self.image_shape, exact, linear=textbook)
        check_size(normaliser, count)
        rows = table.rows(sample_rows(len(table), len(normaliser)))
        codes = unrounded_codes(normaliser.coder, rows) if exact else normaliser.coder.encode(rows)
        sample = normaliser.floats(codes, clip=True)
        if self.hidden == "dense":
            nodes, usual = dense_nodes(count, sample, rng, self._spread()), "sigmoid"
        else:
            shape = None if self.image_shape is None else tuple(map(int, self.image_shape))
            nodes, usual = sparse_nodes(count, sample, rng, shape), "relu"
        activation = usual if is_auto(self.activation) else str(self.activation)
        return HiddenLayer(table, normaliser, nodes, activation, codes)

    @classmethod
    def _importing(cls, imported: Imported, options: dict[str, Any]) -> Self:
        if unknown := sorted(options.keys() - {*WIDTH_LIMITS, "feature_ranges", "input_type"}):
            raise InputError(
                f"from_weights takes the widths, feature_ranges and input_type, not {unknown}."
            )
        model = cls(len(imported.bias), imported.activation, **options)
        model._check_shared()
        return model


@dataclass(eq=False, repr=False)
class ELMClassifier(_ELM, LayeredClassifier):
    __doc__ = "An extreme learning machine that classifies.\n" + PARAMETERS

    # Every kernel and class has an adder of its own, so each further bit costs thousands of LUTs.
    image_widths: ClassVar[dict[str, int]] = {"input_bits": 4, "hidden_bits": 4, "beta_bits": 3}

    @classmethod
    def from_weights(
        cls,
        weights: Any,
        bias: Any,
        beta: Any,
        X: Any,
        *,
        classes: Any = None,
        activation: str = "sigmoid",
        output_bias: Any = 0,
        least_agreement: float = 0.99,
        **options: Any,
    ) -> Self:
        """The fixed-point form of argmax(activation(X @ weights + bias) @ beta + output_bias).

        `X` holds sample rows as that model takes them. `classes` names β's columns; by default
        they are 0, 1, and so on. `options` are widths, `feature_ranges` and `input_type`.
        `quantisation_["agreement"]` is the share of answers that stayed the same, and less than
        `least_agreement` is refused.

        A model of whole numbers with a "sign" or a "relu" comes in exactly. `hidden_bits` then
        says where its ReLU clips.
        """
        imported = Imported(weights, bias, beta, output_bias, activation, X)
        labels = (
            np.arange(max(2, imported.beta.shape[1])) if classes is None else as_labels(classes)
        )
        if len(find_classes(labels)) != len(labels):
            raise InputError(f"classes must be distinct, got {classes!r}.")
        model = cls._importing(imported, options)
        return model._adopt(imported.as_classifier(labels, model.get_params(), least_agreement))


class ELMRegressor(_ELM, LayeredRegressor):
    __doc__ = "An extreme learning machine that predicts one number or several.\n" + PARAMETERS

    @classmethod
    def from_weights(
        cls,
        weights: Any,
        bias: Any,
        beta: Any,
        X: Any,
        *,
        activation: str = "sigmoid",
        output_bias: Any = 0,
        **options: Any,
    ) -> Self:
        """The fixed-point form of activation(X @ weights + bias) @ beta + output_bias.

        `X` holds sample rows as that model takes them. `options` are as for the classifier.
        `quantisation_["rmse"]` is how far the outputs moved, in their own units.
        """
        imported = Imported(weights, bias, beta, output_bias, activation, X)
        model = cls._importing(imported, options)
        return model._adopt(imported.as_regressor(model.get_params()))
