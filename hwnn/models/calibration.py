"""From the scores of rows that a model has not learnt, to probabilities and a least lead."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.special import softmax

from hwnn.kernels.chunks import some_rows
from hwnn.models.related.splitter import Fold, scored_rows

UNSEEN = "unseen"  # the key under which a trainer gives them, beside the fitted attributes
CALIBRATION_ROWS = 512  # that a trainer need score for this alone
FEWEST_FRESH_ROWS = 100  # a later batch with fewer leaves the calibration as it is
MOST_CELLS = 1 << 18
LOGITS = (1e-3, 1e3)  # the least and the most that the scores' usual spread can be worth


class Unseen(NamedTuple):
    """Some training rows, each scored by a model like the final one that did not learn it."""

    rows: np.ndarray
    scores: np.ndarray  # [rows, classes] on the final model's scale, or standardised outputs

    @classmethod
    def of_folds(cls, folds: Sequence[Fold], answer: Callable[[Fold], np.ndarray]) -> "Unseen":
        """One trial. `answer` trains on a fold, and gives the scores of the rows that it left."""
        return cls(scored_rows(folds), np.concatenate([answer(fold) for fold in folds]))

    def error_rate(self, labels: np.ndarray) -> float:
        """`labels` are those of all the training rows."""
        return float(np.mean(self.scores.argmax(axis=1) != labels[self.rows]))

    def in_steps_of(self, step: float) -> "Unseen":
        return Unseen(self.rows, self.scores / step)


def sharpness(unseen: Unseen, labels: np.ndarray, weights: np.ndarray | None) -> float:
    """The factor on the scores whose softmax has the least log loss.

    As in Platt's method, each label is doubted a little. Rows that are all answered rightly then
    give no more certainty than their number can bear out.
    """
    some = some_rows(len(unseen.rows), max(FEWEST_FRESH_ROWS, MOST_CELLS // unseen.scores.shape[1]))
    rows, scores = unseen.rows[some], np.array(unseen.scores[some], np.float64)
    scores -= scores.mean(axis=1, keepdims=True)
    if not (spread := float(scores.std())):
        return 1.0
    scores = np.ascontiguousarray(scores.T / spread)
    own = scores[labels[rows], np.arange(len(rows))] * (1 - 1 / (len(rows) + 2))

    def slope(power: float) -> float:
        expected = (softmax(scores * np.exp(power), axis=0) * scores).sum(axis=0)
        return float(np.average(expected - own, weights=None if weights is None else weights[rows]))

    low, high = np.log(LOGITS)
    if slope(low) >= 0 or slope(high) <= 0:
        return LOGITS[slope(low) < 0] / spread
    return float(np.exp(brentq(slope, low, high, xtol=0.01))) / spread


def least_lead(leads: np.ndarray, share: float) -> tuple[int, float]:
    """The whole number, from 1, under which lies the nearest to this share of the leads.

    It comes with the share that does lie under it.
    """
    ordered = np.sort(leads)
    bars = np.unique(ordered) + 1
    bars = bars if bars[0] == 1 else np.append(bars[0] - 1, bars)
    shares = np.searchsorted(ordered, bars) / len(leads)
    nearest = np.abs(shares - share).argmin()
    return int(bars[nearest]), float(shares[nearest])
