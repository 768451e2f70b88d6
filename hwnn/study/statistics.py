"""Paired tests of whether two models differ."""

from collections.abc import Sequence

import numpy as np
from scipy.special import stdtr

RESAMPLED = "corrected resampled t-test"
BY_ROW = "paired t-test over test rows"


def _two_sided(mean: float, variance: float, freedom: float) -> float | None:
    """None for a gap with no spread: a few splits that happen to agree are no certainty."""
    if variance <= (1e-9 * mean) ** 2:
        return None if mean else 1.0
    return float(2 * stdtr(freedom, -abs(mean) / np.sqrt(variance)))


def corrected_t_test(differences: np.ndarray, test_to_training: float) -> float | None:
    """The p-value from one difference of scores for each split (Nadeau and Bengio, 2003).

    Splits share training rows, so their scores agree more than independent ones would. The
    ratio of test rows to training rows makes up for that.
    """
    count = len(differences)
    if count < 2:
        return None
    variance = differences.var(ddof=1) * (1 / count + test_to_training)
    return _two_sided(differences.mean(), variance, count - 1)


def row_t_test(differences: np.ndarray) -> float | None:
    """The p-value from differences of loss [runs, rows], where every run tests the same rows.

    More runs never make a small test set say more, so the rows' variance counts beside the seeds'.
    """
    runs, rows = differences.shape
    if rows < 2:
        return None
    variance = differences.mean(axis=0).var(ddof=1) / rows
    seeds = differences.mean(axis=1).var(ddof=1) / runs if runs > 1 else 0
    if not seeds:
        return _two_sided(differences.mean(), variance, rows - 1)
    share = seeds / (variance + seeds)  # Welch and Satterthwaite's degrees of freedom
    freedom = 1 / ((1 - share) ** 2 / (rows - 1) + share**2 / (runs - 1))
    return _two_sided(differences.mean(), variance + seeds, freedom)


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjusted, so that a level bounds the chance of any false finding among them all."""
    order = np.argsort(p_values)
    scaled = np.asarray(p_values)[order] * np.arange(len(order), 0, -1)
    return np.minimum(np.maximum.accumulate(scaled), 1)[np.argsort(order)].tolist()
