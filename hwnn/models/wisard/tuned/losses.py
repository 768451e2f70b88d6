"""What training lowers: cross-entropy for classes, and squared error for numbers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence

import numpy as np
from scipy.special import softmax

from hwnn.kernels.chunks import row_chunks
from hwnn.models.wisard.tuned.residuals import (
    LEAST_MISS,
    LEAST_POWER,
    DrawnRows,
    Softmax,
    add_terms,
    draw_rows,
)

TILT = 1.0  # in votes, from the first class to the last: the first wins a tie
CLASS_PRICE = 0.07  # of a comparator's LUT, against a vote's worth times a class's residuals
NUMBER_PRICE = 0.1
SOFTMAX_CELLS = 1 << 18  # rows x classes in a piece of work

Mapper = Callable[[Callable, Sequence], list]


class Loss(ABC):
    """Rows' targets and weights. `update` takes the scores [sums, rows] that `draw` works from."""

    linear: bool  # whether a vote adds to a row's level, or multiplies its odds
    least_span: float  # from no votes to all of them, however few RAMs there are

    def __init__(self, targets: np.ndarray, weights: np.ndarray) -> None:
        self.targets, self.weights = targets, weights.astype(np.float32)

    def of_rows(self, rows: np.ndarray) -> "Loss":
        return type(self)(self.targets[rows], self.weights[rows])

    @abstractmethod
    def update(self, scores: np.ndarray, alpha: float, margin: float, each: Mapper) -> None:
        """A vote is worth `alpha`, and the true class must win by `margin`."""

    @abstractmethod
    def price(self, alpha: float, sums: int) -> float:
        """What a comparator's LUT must gain, in the units of the residuals."""

    @abstractmethod
    def draw(self, owner: int, score: np.ndarray, size: float, seed: int) -> DrawnRows:
        """About `size` rows to refit one sum on."""

    @abstractmethod
    def importance(self) -> np.ndarray:
        """[rows]: how much each can still teach, for a draw that serves all the sums."""

    @abstractmethod
    def sum_levels(self, rows: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """[sums, rows]: the softmax's terms or the outputs, from those rows' `scores`."""

    @staticmethod
    @abstractmethod
    def as_matrix(targets: np.ndarray, sums: int) -> np.ndarray:
        """[rows, sums]: what a perfect model would answer."""

    @staticmethod
    @abstractmethod
    def as_targets(matrix: np.ndarray) -> np.ndarray:
        """The targets that a model's answers stand for."""

    @abstractmethod
    def levels(self, scores: np.ndarray, alpha: float) -> np.ndarray:
        """[rows, sums]: the answers, on the scale of `judge`."""

    @abstractmethod
    def judge(self, levels: np.ndarray) -> float:
        """The mean loss, by which held-out rows compare models."""

    def _mean_square(self, errors: np.ndarray) -> float:
        return float(np.average((errors**2).sum(axis=1), weights=self.weights))


class CrossEntropy(Loss):
    """The targets are class indices, and the scores are logits."""

    linear, least_span = False, 0

    def update(self, scores: np.ndarray, alpha: float, margin: float, each: Mapper) -> None:
        classes, count = scores.shape
        totals, truths = np.empty((2, count), np.float32)
        handicap, tops = np.float32(np.exp(-margin)), np.empty(count, np.int16)
        favours = np.exp(-TILT * alpha * np.arange(classes) / classes).astype(np.float32)
        self.softmax = Softmax(
            np.float32(alpha / np.log(2)), favours, handicap, tops, totals, truths
        )
        each(
            lambda part: add_terms(scores, self.targets, self.softmax, part.start, part.stop),
            row_chunks(count, classes, SOFTMAX_CELLS),
        )

    def price(self, alpha: float, sums: int) -> float:
        missed = float((self.weights * (1 - self.softmax.truths / self.softmax.totals)).sum())
        return CLASS_PRICE * alpha * missed / sums

    def draw(self, owner: int, score: np.ndarray, size: float, seed: int) -> DrawnRows:
        return draw_rows(owner, score, self.targets, self.weights, self.softmax, size, seed)

    def importance(self) -> np.ndarray:
        return self.weights * (1 - self.softmax.truths / self.softmax.totals + LEAST_MISS)

    def sum_levels(self, rows: np.ndarray, scores: np.ndarray) -> np.ndarray:
        rate, favours, handicap, tops, *_ = self.softmax
        terms = np.exp2(np.maximum(rate * (scores - tops[rows]), LEAST_POWER)) * favours[:, None]
        terms[self.targets[rows], np.arange(len(rows))] *= handicap
        return terms

    @staticmethod
    def as_matrix(targets: np.ndarray, sums: int) -> np.ndarray:
        return (targets[:, None] == np.arange(sums)).astype(np.float32)

    @staticmethod
    def as_targets(matrix: np.ndarray) -> np.ndarray:
        return matrix.argmax(axis=1).astype(np.int16)

    def levels(self, scores: np.ndarray, alpha: float) -> np.ndarray:
        return scores.T * np.float32(alpha)

    def judge(self, levels: np.ndarray) -> float:
        """The Brier score at its best temperature, which is steadier than accuracy."""
        truth = self.as_matrix(self.targets, levels.shape[1])
        return min(
            self._mean_square(softmax(levels * gain, axis=1) - truth)
            for gain in np.geomspace(1 / 8, 16, 22, dtype=np.float32)
        )


class SquaredError(Loss):
    """The targets are [rows, outputs], each of variance 1. Every output has the best offset."""

    linear, least_span = True, 3.5

    def update(self, scores: np.ndarray, alpha: float, margin: float, each: Mapper) -> None:
        self.alpha = np.float32(alpha)
        errors = self.targets.T - scores * self.alpha
        self.offsets = np.average(errors, 1, self.weights)
        squares = np.average((errors - self.offsets[:, None]) ** 2, 1, self.weights)
        self.rms = float(squares.mean()) ** 0.5

    def price(self, alpha: float, sums: int) -> float:
        return NUMBER_PRICE * alpha * self.rms * float(self.weights.sum())

    def draw(self, owner: int, score: np.ndarray, size: float, seed: int) -> DrawnRows:
        rates = np.minimum(1, self.weights * np.float32(size / self.weights.sum()))
        rows = np.flatnonzero(np.random.default_rng(seed).random(len(rates), np.float32) < rates)
        levels = score[rows] * self.alpha + self.offsets[owner]
        weights = self.weights[rows] / rates[rows]
        return DrawnRows(rows.astype(np.uint32), levels, self.targets[rows, owner], weights)

    def importance(self) -> np.ndarray:
        return self.weights

    def sum_levels(self, rows: np.ndarray, scores: np.ndarray) -> np.ndarray:
        return scores * self.alpha + self.offsets[:, None]

    @staticmethod
    def as_matrix(targets: np.ndarray, sums: int) -> np.ndarray:
        return targets

    @staticmethod
    def as_targets(matrix: np.ndarray) -> np.ndarray:
        return matrix.astype(np.float32)

    def levels(self, scores: np.ndarray, alpha: float) -> np.ndarray:
        return scores.T * np.float32(alpha) + self.offsets

    def judge(self, levels: np.ndarray) -> float:
        return self._mean_square(levels - self.targets)
