"""Score many hidden layers at once: each gets its own β, and is judged on rows left out of it."""

import math

import numpy as np

from hwnn.kernels.chunks import row_chunks
from hwnn.models.elm.curves import CURVES
from hwnn.models.elm.evolved.genome import Genome
from hwnn.models.related.splitter import Fold, scored_rows

LOSSES = ("soft", "rate", "squared")
SHARPNESS = 8.0  # of the soft loss, where a class's target is 1 and the others' 0
FEATURE_PRICE = 0.02  # the share of the error that a feature must save, where they are picked
TIE_BREAK = 1e-10  # so little of log ‖β‖ that it decides only between equal errors
BATCH_CELLS = 1 << 18

Ridges = np.ndarray | float  # one for each candidate, or one for all


class Fitness:
    """Lower is better. It counts evaluations, and keeps the best vector and the history.

    Each of the `folds` validates a β solved on its training rows. With none, each row validates
    the β of all the others, which has a closed form.
    """

    def __init__(
        self,
        genome: Genome,
        inputs: np.ndarray,
        targets: np.ndarray,
        activation: str,
        loss: str,
        folds: list[Fold],
        budget: int,
    ) -> None:
        self.genome, self.activation, self.loss, self.budget = genome, activation, loss, budget
        self.size, rows = genome.size, len(inputs)
        scaled = (inputs - genome.centre) * genome.step
        self._inputs = np.vstack([scaled.T, np.ones(rows)]).astype(np.float32)
        self._targets = np.ascontiguousarray(targets.T, np.float32)
        self._folds = folds
        self._judged = self._targets.take(scored_rows(folds), axis=1) if folds else self._targets
        self._own = self._judged.argmax(axis=0), np.arange(self._judged.shape[1])
        self.best, self.lowest = np.zeros(self.size), math.inf
        self.history: list[float] = []  # the least error after each evaluation

    @property
    def left(self) -> int:
        return self.budget - len(self.history)

    def __call__(self, vectors: np.ndarray) -> np.ndarray:
        """The fitness of [candidates, genes]. Those past the budget get infinity."""
        values, counted = np.full(len(vectors), np.inf), vectors[: self.left]
        cells = self._inputs.shape[1] * max(len(self.genome.places), len(self._targets))
        for batch in row_chunks(len(counted), cells, BATCH_CELLS):
            errors, norms = self.measure(counted[batch])
            kept = (counted[batch][:, self.genome.switches] > 0).sum(axis=1)
            values[batch] = errors * (1 + FEATURE_PRICE) ** kept + TIE_BREAK * np.log1p(norms)
            for vector, value, error in zip(counted[batch], values[batch], errors, strict=True):
                if value < self.lowest:
                    self.best, self.lowest = vector.copy(), value
                self.history.append(min([float(error), *self.history[-1:]]))
        return values

    def measure(self, vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each candidate's validation error and ‖β‖."""
        hidden = self._hidden(vectors)  # [candidates, neurons, rows]
        ridges = self.genome.ridges(vectors)
        if not self._folds:
            outputs, norms = self._left_out(hidden, ridges)
            return self._errors(outputs), norms
        each = [self._held_out(hidden, ridges, fold) for fold in self._folds]
        outputs = np.concatenate([scored for scored, _ in each], axis=2)
        return self._errors(outputs), np.mean([norm for _, norm in each], axis=0)

    def _left_out(self, hidden: np.ndarray, ridges: Ridges) -> tuple[np.ndarray, np.ndarray]:
        """Each row's outputs from the β of all the others, and ‖β‖. It centres `hidden`."""
        hidden -= hidden.mean(axis=2, keepdims=True)
        inverse, beta = _solve(hidden, self._targets, ridges)
        leverage = np.einsum("ijk,ijk->ik", inverse.astype(np.float32) @ hidden, hidden)
        outputs = _outputs(beta, hidden, self._targets)
        outputs -= self._targets
        outputs *= 1 / np.maximum(1 - 1 / hidden.shape[2] - leverage, 1e-3)[:, None]
        outputs += self._targets
        return outputs, np.linalg.norm(beta, axis=(1, 2))

    def _held_out(
        self, hidden: np.ndarray, ridges: Ridges, fold: Fold
    ) -> tuple[np.ndarray, np.ndarray]:
        """The outputs for a fold's scored rows, and ‖β‖."""
        known, targets = hidden.take(fold.train, axis=2), self._targets.take(fold.train, axis=1)
        centre = known.mean(axis=2, keepdims=True)
        known -= centre
        _, beta = _solve(known, targets, ridges)
        outputs = _outputs(beta, hidden.take(fold.test, axis=2) - centre, targets)
        return outputs, np.linalg.norm(beta, axis=(1, 2))

    def _hidden(self, vectors: np.ndarray) -> np.ndarray:
        weights, bias = self.genome.decode(vectors)
        sums = np.concatenate([weights, bias[..., None]], axis=2, dtype=np.float32) @ self._inputs
        if self.activation != "sigmoid":
            return CURVES[self.activation].function(sums).astype(np.float32, copy=False)
        sums *= 0.5  # the same up to a constant, and several times faster than expit
        np.tanh(sums, out=sums)
        sums *= 0.5
        return sums

    def _errors(self, outputs: np.ndarray) -> np.ndarray:
        """From outputs [candidates, columns, rows]. Two classes have one column, the second's."""
        targets = self._judged
        if self.loss == "squared":
            return np.square(outputs - targets).mean(axis=(1, 2), dtype=np.float64)
        if len(targets) == 1:
            leads = (1 - 2 * outputs) * (2 * targets - 1)  # of each wrong class over the right one
        else:
            leads = outputs
            leads -= outputs[:, *self._own][:, None]
            leads[:, *self._own] = -np.inf
        if self.loss == "rate":
            return (leads.max(axis=1) >= 0).mean(axis=1)
        leads *= SHARPNESS
        odds = np.exp(leads.clip(-60, 60, out=leads), out=leads).sum(axis=1)
        return np.log1p(odds).mean(axis=1, dtype=np.float64)


def _solve(
    centred: np.ndarray, targets: np.ndarray, ridges: Ridges
) -> tuple[np.ndarray, np.ndarray]:
    """Each candidate's inverted ridge matrix, and its β."""
    square = (centred @ centred.mT).astype(np.float64)
    diagonal = np.einsum("ijj->ij", square)
    diagonal += ridges * np.maximum(diagonal.max(axis=1, keepdims=True), centred.shape[2])
    inverse = np.linalg.inv(square)
    return inverse, inverse @ (centred @ targets.T)


def _outputs(beta: np.ndarray, centred: np.ndarray, solved_targets: np.ndarray) -> np.ndarray:
    outputs = beta.mT.astype(np.float32) @ centred
    outputs += solved_targets.mean(axis=1, keepdims=True)
    return outputs
