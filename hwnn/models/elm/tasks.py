"""What a layered model is trained towards: its targets, its measure of loss, and its head."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
from scipy.special import expit

from hwnn.inputs.coder import Coder
from hwnn.inputs.edges import Guide
from hwnn.layers.neurons.connections import Dense
from hwnn.layers.neurons.layer import Neurons
from hwnn.layers.scale.layer import Scale
from hwnn.models.calibration import UNSEEN, Unseen
from hwnn.models.elm.quantiser import Rounded, keeps, narrowest, round_with_feedback
from hwnn.models.elm.ridge import Index, Problem, Solution
from hwnn.models.labels import label_texts
from hwnn.models.parameters import is_auto
from hwnn.models.related.splitter import Splitter
from hwnn.network.base import Network

BETA_LADDER = (2, 3, 4, 5, 6, 7, 8, 10, 12, 14, 16, 18, 20, 24)
SOFT_MARGIN = 0.05  # where a class's target is 1 and the others' 0
OUTPUT_BITS = 16  # kept below a regression target's standard deviation


class Task(ABC):
    """The targets of a fit, how their errors are counted, and the network that answers them."""

    tolerance: ClassVar[float]  # of mean loss, that narrowing all widths together may cost
    shared_step: ClassVar[bool]
    rows: int
    weights: np.ndarray | None = None  # [rows]
    splitter: Splitter | None = None

    @property
    @abstractmethod
    def guide(self) -> Guide:
        """What the input codes have to keep apart."""

    @abstractmethod
    def targets(self, rows: Index) -> np.ndarray:
        """[rows, columns], as the solver takes them."""

    @abstractmethod
    def losses(self, outputs: np.ndarray, rows: np.ndarray, reference: np.ndarray) -> np.ndarray:
        """Each row's loss, on the scale of `tolerance`. `reference` is the best model's outputs."""

    @abstractmethod
    def readout(self, beta: np.ndarray, bias: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """From the solver's columns to the model's: class scores, or the targets' units."""

    @abstractmethod
    def network(
        self, coder: Coder, stage: Scale, hidden: list[Neurons], beta: Rounded, bias: np.ndarray
    ) -> Network:
        """The hidden layers, under an output layer in the solver's columns."""

    def unseen(self, solution: Solution, step: float = 1.0) -> dict[str, Unseen]:
        """A judged solution's leave-one-out answers; a class's in this `step` of its score."""
        assert solution.sample is not None
        return {UNSEEN: Unseen(solution.sample.rows, solution.held_out)}

    def problem(
        self,
        nodes: int,
        hidden: Callable[[Index], np.ndarray],
        unit: float = 1.0,
        rows: np.ndarray | None = None,
    ) -> Problem:
        """The ridge problem on all rows, or on some. `hidden` takes the task's row numbers."""
        whole = Problem(self.rows, nodes, hidden, self.targets, self.weights, unit, self.splitter)
        return whole if rows is None else whole.some(rows)

    def rounded(self, solution: Solution, bits: Any) -> tuple[Rounded, np.ndarray, int]:
        """β in integers, the bias that goes with it, and its width. "auto" needs judged rows."""
        trials: dict[int, Rounded] = {}

        def at(bits: int) -> Rounded:
            if bits not in trials:
                beta, factor = solution.beta, solution.factor
                trials[bits] = round_with_feedback(beta, factor, bits, self.shared_step)
            return trials[bits]

        if is_auto(bits):
            assert solution.sample is not None
            rows, exact = solution.sample.rows, solution.held_out
            centred = solution.sample.hidden - solution.hidden_mean
            reference = self.losses(exact, rows, exact)

            def passes(bits: int) -> bool:
                # Feedback hides errors from the training rows; new rows see them by 1 / slack.
                moved = centred @ (at(bits).integers * at(bits).steps - solution.beta)
                losses = self.losses(exact + moved / solution.slack, rows, exact)
                return keeps(losses, reference, self.tolerance / 3)

            bits = narrowest(BETA_LADDER, passes)
        beta = at(int(bits))
        return (
            beta,
            solution.target_mean - solution.hidden_mean @ beta.integers * beta.steps,
            int(bits),
        )


class Classes(Task):
    """One 0-or-1 column a class. Two classes need only the second's, and the first scores 0."""

    tolerance, shared_step = 0.003, True

    def __init__(
        self, classes: np.ndarray, labels: np.ndarray, weights: np.ndarray | None = None
    ) -> None:
        self.classes, self.labels, self.rows, self.weights = classes, labels, len(labels), weights

    @property
    def guide(self) -> Guide:
        return Guide(self.labels, summed=True)

    def targets(self, rows: Index) -> np.ndarray:
        columns = [1] if len(self.classes) == 2 else np.arange(len(self.classes))
        return (self.labels[rows, None] == columns).view(np.uint8)

    def losses(self, outputs: np.ndarray, rows: np.ndarray, reference: np.ndarray) -> np.ndarray:
        """Errors, softened so that a row near a boundary counts in part: far less noisy."""
        scores = np.hstack([1 - outputs, outputs]) if len(self.classes) == 2 else outputs.copy()
        own = np.arange(len(rows)), self.labels[rows]
        right, scores[own] = scores[own], -np.inf
        errors = expit((scores.max(axis=1) - right) / SOFT_MARGIN)
        return errors if self.weights is None else errors * self.weights[rows] / self.weights.mean()

    def unseen(self, solution: Solution, step: float = 1.0) -> dict[str, Unseen]:
        assert solution.sample is not None
        outputs = solution.held_out
        scores = np.pad(outputs - 0.5, ((0, 0), (1, 0))) if len(self.classes) == 2 else outputs
        return {UNSEEN: Unseen(solution.sample.rows, scores / step)}

    def readout(self, beta: np.ndarray, bias: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if len(self.classes) != 2:
            return beta, bias
        return np.pad(beta, ((0, 0), (1, 0))), np.pad(bias - 0.5, (1, 0))

    def output_layer(self, voters: list[tuple[Rounded, np.ndarray]]) -> Neurons:
        """From each voter's β and bias. They read equal runs of the hidden nodes."""
        weights, biases = [], []
        for beta, bias in voters:
            own, bias = self.readout(beta.integers, bias)
            weights.append(own)
            biases.append(np.rint(bias / beta.steps[0]).astype(np.int64))
        return Neurons(Dense(np.hstack(weights), len(voters)), np.concatenate(biases))

    def network(
        self, coder: Coder, stage: Scale, hidden: list[Neurons], beta: Rounded, bias: np.ndarray
    ) -> Network:
        last = self.output_layer([(beta, bias)])
        scale, texts = np.full(last.nodes, beta.steps[0]), label_texts(self.classes)
        return Network(coder, texts, (stage, *hidden, last), "argmax", scale, 0 * scale)


class Values(Task):
    """Regression. Each output is standardised, so that all count alike when C is chosen."""

    tolerance, shared_step = 0.015, False  # of the mean squared error

    def __init__(
        self, values: np.ndarray, weights: np.ndarray | None = None, least_error: float = 1e-6
    ) -> None:
        """An error below `least_error` of the variance counts as that much."""
        self.values, self.rows, self.least_error = values, len(values), least_error
        self.weights = weights
        size = np.abs(values).max(axis=0).clip(1e-300)  # squares of the values could overflow
        self.mean, spread = (values / size).mean(axis=0) * size, (values / size).std(axis=0)
        self.spread = np.where(spread > 1e-15, spread, 1) * size

    @property
    def guide(self) -> Guide:
        return Guide.of_targets(self.values, summed=True)

    def targets(self, rows: Index) -> np.ndarray:
        return self.values[rows] / self.spread - self.mean / self.spread

    def losses(self, outputs: np.ndarray, rows: np.ndarray, reference: np.ndarray) -> np.ndarray:
        targets = self.targets(rows)
        best = np.square(reference - targets).mean(axis=0).clip(self.least_error)
        return (np.square(outputs - targets) / best).mean(axis=1)

    def readout(self, beta: np.ndarray, bias: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return beta * self.spread, bias * self.spread + self.mean

    def network(
        self, coder: Coder, stage: Scale, hidden: list[Neurons], beta: Rounded, bias: np.ndarray
    ) -> Network:
        shift = max(0, math.floor(-math.log2(beta.steps.max())) - OUTPUT_BITS)
        whole = np.rint(bias / beta.steps).astype(np.int64)
        last = Neurons(Dense(beta.integers), whole + (1 << shift) // 2, shift=shift)
        scale = beta.steps * 2.0**shift * self.spread
        offset = self.mean + (bias - whole * beta.steps) * self.spread
        return Network(coder, (), (stage, *hidden, last), "outputs", scale, offset)
