"""Keep rows aside from training, and say how a model does on them and how sure that is."""

from typing import Any

import numpy as np
from scipy.special import stdtrit

from hwnn.errors import InputError
from hwnn.models.related.splitter import FOLDS, Fold, scored_rows
from hwnn.study.datasets import Dataset
from hwnn.study.splits import require_unrelated_rows

ENOUGH_UNRELATED, ENOUGH_ROWS = 800, 4000  # folds are added until they score so many of either
FEWEST_ROWS = 10
LEVEL = 0.95
TEST_SHARE = 0.5  # the interval is for a test set of this size, beside the training file's
WIDE_ACCURACY, WIDE_RMSE = 0.2, 1.4  # a wide interval's width, and the ratio of its ends


def scoring_folds(data: Dataset, seed: int) -> list[Fold]:
    """One fold of a large file, and every fold of a small one."""
    splitter = data.splitter
    require_unrelated_rows(data)
    random = np.random.default_rng([0, seed])
    folds = splitter.forward_folds() if data.in_time_order else splitter.folds(FOLDS, random)
    folds = [fold for fold in folds if len(fold.train) > 1 and len(fold.test)]
    if not folds:
        raise InputError("Too few rows are unrelated to hold any out.")
    enough = min(ENOUGH_ROWS, ENOUGH_UNRELATED * len(data) / splitter.unrelated)
    return folds[: np.cumsum([len(fold.test) for fold in folds]).searchsorted(enough) + 1]


def held_out_scores(data: Dataset, folds: list[Fold], answers: np.ndarray) -> dict[str, Any]:
    """Score the answers to the folds' rows, beside the best constant answer.

    An `InputError` says why they give no score that means anything.
    """
    test = scored_rows(folds)
    if len(test) < FEWEST_ROWS:
        raise InputError(f"Too few rows could be held out: {len(test)}.")
    scores = (_rmse if data.regression else _accuracy)(data, folds, answers)
    return {"held_out_rows": len(test)} | scores


def _accuracy(data: Dataset, folds: list[Fold], answers: np.ndarray) -> dict[str, Any]:
    test, names = scored_rows(folds), list(map(str, data.classes))
    truth, said = data.labels[test], data.classes.get_indexer(answers)
    accuracy = float(np.mean(truth == said))
    variance, quantile = _variance_of_mean(truth == said, data, test)
    # Related rows are worth fewer independent ones (Korn and Graubard, 1998).
    worth = len(test) * data.splitter.unrelated / len(data)
    worth = min(worth, accuracy * (1 - accuracy) / variance) if variance else worth

    def wilson(rows: float) -> list[float]:
        share = quantile**2 / rows
        reach = np.sqrt(share * accuracy * (1 - accuracy) + share**2 / 4)
        ends = (accuracy + share / 2 + np.array([-reach, reach])) / (1 + share)
        return [float(np.clip(ends[0], 0, accuracy)), float(np.clip(ends[1], accuracy, 1))]

    baseline, (low, high) = float(np.bincount(truth).max() / len(test)), wilson(worth)
    if high - low > WIDE_ACCURACY and low <= baseline:
        raise _too_few(f"its accuracy may lie anywhere from {low:.0%} to {high:.0%}")
    low, high = wilson(worth / _widening(data, test))
    # A test score moves in whole rows, so it may be a perfect one where Wilson's end never is.
    half_a_row = 0.5 / (TEST_SHARE * len(data))
    high = 1 - (1 - high) * _gain_from_all_rows(data, folds)
    confusion = np.zeros((len(names), len(names)), int)
    np.add.at(confusion, (truth, said), 1)
    counts = zip(names, confusion.diagonal(), confusion.sum(1), confusion.sum(0), strict=True)
    present = [each for each in counts if each[2]]
    return {
        "held_out_accuracy": accuracy,
        "held_out_interval": [max(0, low - half_a_row), min(1, high + half_a_row)],
        "baseline_accuracy": baseline,
        "held_out_recall": {name: float(right / size) for name, right, size, _ in present},
        "held_out_confusion": {"labels": names, "rows": confusion.tolist()},
        "never_answered": [name for name, _, _, answered in present if not answered],
    }


def _rmse(data: Dataset, folds: list[Fold], answers: np.ndarray) -> dict[str, Any]:
    test, unit = scored_rows(folds), np.abs(data.y).max() or 1  # so that no square overflows
    targets = data.y.reshape(len(data), -1) / unit
    squares = np.square(answers.reshape(len(test), -1) / unit - targets[test]).mean(axis=1)
    guessed = np.vstack([targets[train].mean(axis=0) - targets[own] for train, own in folds])
    rmse, baseline = (float(unit * np.sqrt(each.mean())) for each in (squares, guessed**2))
    variance, quantile = _variance_of_mean(squares / (squares.mean() or 1), data, test)
    reach = quantile * np.sqrt(variance) / 2  # of the logarithm of the RMSE
    low, high = rmse * np.exp([-reach, reach])
    if high > WIDE_RMSE * low and high >= baseline:
        raise _too_few(f"its RMSE may lie anywhere from {low:.3g} to {high:.3g}")
    interval = rmse * np.exp(np.array([-reach, reach]) * np.sqrt(_widening(data, test)))
    interval[0] *= _gain_from_all_rows(data, folds)
    return {
        "held_out_rmse": rmse,
        "held_out_interval": interval.tolist(),
        "baseline_rmse": baseline,
    }


def _variance_of_mean(values: np.ndarray, data: Dataset, rows: np.ndarray) -> tuple[float, float]:
    """With each unit of related rows as one draw; and Student's quantile for so many draws."""
    units = rows if data.splitter.units is None else data.splitter.units[rows]
    sums = np.bincount(np.unique(units, return_inverse=True)[1], values - values.mean())
    if (count := len(sums)) < 2:
        raise InputError("Too few rows are unrelated: all that were held out belong together.")
    variance = np.square(sums).sum() / len(values) ** 2 * count / (count - 1)
    return float(variance), float(stdtrit(count - 1, (1 + LEVEL) / 2))


def _widening(data: Dataset, scored: np.ndarray) -> float:
    """A test score has its own chance error, which multiplies the variance by this."""
    return 1 + len(scored) / (TEST_SHARE * len(data))


def _gain_from_all_rows(data: Dataset, folds: list[Fold]) -> float:
    """The saved model learns more rows than a fold's. Errors seldom fall faster than their root."""
    return float(np.sqrt(np.mean([len(fold.train) for fold in folds]) / len(data)))


def _too_few(finding: str) -> InputError:
    return InputError(f"Too few rows are unrelated to tell the model from guessing: {finding}.")
