"""The evolved ELM estimators."""

from dataclasses import KW_ONLY, dataclass, replace
from numbers import Real
from typing import Any, ClassVar

import numpy as np
from threadpoolctl import threadpool_limits

from hwnn.errors import InputError
from hwnn.layers.neurons.connections import Dense
from hwnn.layers.scale.layer import Scale
from hwnn.limits import check_limit
from hwnn.models.elm.base import (
    WIDTH_LIMITS,
    LayeredClassifier,
    LayeredEstimator,
    LayeredRegressor,
)
from hwnn.models.elm.evolved.fitness import LOSSES, Fitness
from hwnn.models.elm.evolved.genome import LAYOUTS, EvolvedLayer, Genome
from hwnn.models.elm.evolved.methods import METHODS
from hwnn.models.elm.random_nodes import Nodes
from hwnn.models.elm.training import train_fixed
from hwnn.models.parameters import (
    AUTO,
    check_choice,
    check_integer,
    draw_seed,
    is_auto,
)
from hwnn.models.related.splitter import Fold, Splitter
from hwnn.models.training_rows import TrainingRows

MAX_NEURONS = 1024
MAX_EVALUATIONS = 10**7
MAX_POPULATION = 1024
MAX_POPULATION_GENES = 1 << 24

PARAMETERS = """
    Parameters
    ----------
    n_hidden : int, default=16
        Hidden neurons, 1 to 1,024.
    activation : {"sigmoid", "tanh", "relu", "softplus", "sine", "sign"}, default="sigmoid"
    method : str, default="neuronwise"
        The search: "neuronwise", "de", "sade", "evo", "pso", "cpsos", "icga-pso", "gso", "harmony",
        "sadhs", "cro-hs", "memetic", or the control, "random". "icga-pso" and "cro-hs" also pick
        the features, and "sadhs" picks an "auto" C.
    evaluations : int, default=3000
        The budget: how many hidden layers are tried.
    population : int, default=24
        Members of the population, 6 to 1,024.
    loss : {"auto", "soft", "rate", "squared"}, default="auto"
        The validation error: a softmax loss, the share of wrong classes, or the mean square.
        "auto" is "soft" for classes and "squared" for regression, which takes no other.
        Between equal errors the smaller ‖β‖ wins.
    validation_fraction : float or None, default=None
        The share of the search's rows that is kept out of β to judge it. None leaves out each
        row in turn, so that all rows serve both ends; where rows are related, each fold in turn.
    search_rows : int, default=2048
        The search sees a draw of at most this many rows. The final β is solved on all.
    layout : {"by_neuron", "biases_last"}, default="by_neuron"
        Where the biases lie in the searched vector.
    C : float, "auto" or None, default="auto"
        The inverse of the final β's ridge penalty, as for a plain ELM.
    input_bits : int or "auto", default="auto"
        Width of the inputs, 1 to 16. "auto" is at most 8 for classes and 12 for regression.
    weight_bits : int, default=4
        Width of the hidden weights, whose grid is searched; 2 to 24.
    hidden_bits, beta_bits : int or "auto", default="auto"
        Widths of the activations and the output weights, as for a plain ELM.
    Shared: class_weight, decline, input_type, feature_ranges, categorical_features
    random_state : int, RandomState or None, default=None
        Seeds the search.

    Attributes
    ----------
    network_ : Network
        The trained model, in fixed point.
    history_ : ndarray of shape (evaluations,)
        The least validation error after each evaluation.
    widths_ : dict
        The four widths used.
    C_ : float or None
        The C used.
    """


@dataclass(eq=False, repr=False)
class _EvolvedELM(LayeredEstimator):
    losses: ClassVar[tuple[str, ...]]  # the first is the usual one

    n_hidden: int = 16
    activation: str = "sigmoid"
    _: KW_ONLY
    method: str = "neuronwise"
    evaluations: int = 3000
    population: int = 24
    loss: str = AUTO
    validation_fraction: float | None = None
    search_rows: int = 2048
    layout: str = "by_neuron"
    C: float | str | None = AUTO
    weight_bits: int = 4

    def _train(self, examples: TrainingRows) -> dict[str, Any]:
        """Search for the hidden layer, then solve for the output weights."""
        table = examples.table
        self._check_parameters()
        rng = np.random.default_rng(draw_seed(self.random_state))
        task = self._task(examples)
        normaliser = self._normaliser(table, task)
        genes = int(self.population) * int(self.n_hidden) * (len(normaliser) + 1)
        way_out = "Use fewer neurons, features or members."
        check_limit("genes in the population", genes, MAX_POPULATION_GENES, way_out)

        widest = min(self.least_scaled_bits, normaliser.coder.widths.max())
        bits = int(widest if is_auto(self.input_bits) else self.input_bits)
        stage, _ = normaliser.fixed(bits)
        rows = rng.choice(len(table), min(len(table), self.search_rows), replace=False)
        folds = self._folds(examples.splitter.some(rows), rng)
        codes = normaliser.coder.encode(table.rows(rows))
        activation = "sigmoid" if is_auto(self.activation) else str(self.activation)
        searched = stage.apply(codes), task.targets(rows), folds
        fitness = self._search(stage, *searched, activation, rng)

        genome = fitness.genome
        weights, bias = genome.decode(fitness.best)
        offset = bias - genome.step * (weights @ genome.centre)
        if genome.features is not None:  # the circuit then reads no other feature
            read = np.flatnonzero(weights.any(axis=0)) if weights.any() else np.arange(1)
            stage, weights = stage.some(read), weights[:, read]
        C = self.C
        if genome.has_ridge and is_auto(C):
            C = 1 / float(np.squeeze(genome.ridges(fitness.best))) / len(table)
        nodes, grid = Nodes(weights.T, bias), Dense(weights.T.astype(np.int32))
        hidden = EvolvedLayer(
            table, normaliser, nodes, activation, codes, stage, grid, genome.step, offset
        )
        given = {name: getattr(self, name) for name in WIDTH_LIMITS} | {"input_bits": bits}
        return train_fixed(hidden, task, C, given) | {"history_": np.array(fitness.history)}

    def _folds(self, splitter: Splitter, rng: np.random.Generator) -> list[Fold]:
        """The folds that judge the search. With none, each row is left out in turn."""
        if self.validation_fraction:
            fold = splitter.hold_out(int(np.ceil(self.validation_fraction * len(splitter))), rng)
            if len(fold.train) and len(fold.test):
                return [fold]
        return splitter.needed_folds()

    def _search(
        self,
        stage: Scale,
        inputs: np.ndarray,
        targets: np.ndarray,
        folds: list[Fold],
        activation: str,
        rng: np.random.Generator,
    ) -> Fitness:
        genome = Genome.over(inputs, int(self.n_hidden), int(self.weight_bits), self.layout)
        method = METHODS[self.method]
        features = stage.features if method.picks_features else None
        genome = replace(genome, features=features, has_ridge=method.picks_ridge)
        loss = self.losses[0] if is_auto(self.loss) else self.loss
        budget = int(self.evaluations)
        fitness = Fitness(genome, inputs, targets, activation, loss, folds, budget)
        with threadpool_limits(1):  # the products are too small to share out
            method.search(fitness, rng.uniform(-1, 1, (self.population, fitness.size)), rng)
        return fitness

    def _check_parameters(self) -> None:
        check_integer("weight_bits", self.weight_bits, 2, 24)
        self._check_shared()
        check_integer("n_hidden", self.n_hidden, 1, MAX_NEURONS)
        check_choice("method", self.method, *METHODS)
        check_integer("evaluations", self.evaluations, 1, MAX_EVALUATIONS)
        check_integer("population", self.population, 6, MAX_POPULATION)
        check_choice("loss", self.loss, AUTO, *self.losses)
        check_integer("search_rows", self.search_rows, 2, 1 << 20)
        check_choice("layout", self.layout, *LAYOUTS)
        share: Any = self.validation_fraction
        if share is not None and not (isinstance(share, Real) and 0 < float(share) < 1):
            raise InputError(f"validation_fraction must be None or between 0 and 1, got {share!r}.")


@dataclass(eq=False, repr=False)
class EvolvedELMClassifier(_EvolvedELM, LayeredClassifier):
    __doc__ = "A small ELM classifier whose hidden weights are searched for.\n" + PARAMETERS
    losses = LOSSES


class EvolvedELMRegressor(_EvolvedELM, LayeredRegressor):
    __doc__ = "A small ELM regressor whose hidden weights are searched for.\n" + PARAMETERS
    losses = ("squared",)
