"""The WiSARD detector."""

from dataclasses import KW_ONLY, dataclass, field
from numbers import Real
from typing import Any, Self

import numpy as np
from sklearn.base import OutlierMixin

from hwnn.errors import InputError
from hwnn.inputs.coder import Coder
from hwnn.inputs.columns import Columns
from hwnn.inputs.ranges import LARGEST_FITTED, extent, given_ranges
from hwnn.models.base import NetworkEstimator
from hwnn.models.parameters import check_choice, check_integer, draw_seed
from hwnn.models.wisard.detector.training import ANOMALY, NORMAL, train
from hwnn.models.wisard.detector.wiring import FENCE_GAP
from hwnn.models.wisard.tuned.budget import MAX_BUDGET
from hwnn.network.base import Network

LEAST_BUDGET = 30


@dataclass(eq=False, repr=False)
class WiSARDDetector(OutlierMixin, NetworkEstimator):
    """An outlier detector: one WiSARD discriminator, which learns from normal rows alone.

    A row's score counts the RAMs that have often seen what it shows them, and a low score raises
    the flag. So does a reading far outside the training range, or an unseen category.

    Parameters
    ----------
    lut_budget : int, default=500
        The most LUTs that the whole core may take when built without scores; 30 or more.
    false_alarm_rate : float, default=0.05
        The share of unseen normal rows that may be flagged, above 0 and up to 0.5.
    tuple_size : {6, 4}, default=6
        Inputs of the FPGA's LUT: 6 for AMD, 4 for Lattice and Gowin.
    input_bits : int or "auto", default="auto"
        Width of each numeric feature's code, 1 to 16. "auto" is at least 8.
    input_type : str or None, default=None
        Such as "int12" or "uint8": the circuit takes a sensor's own words, with no scaling.
    feature_ranges : (low, high), list of pairs, dict by column or None, default=None
        Fixes features' ranges. By default each is the training range and a quarter on each side.
    categorical_features : list of column names or positions, or None, default=None
        Columns whose numbers are categories. Columns of text always are.
    random_state : int, RandomState or None, default=None
        Seeds the tuples.

    Attributes
    ----------
    offset_ : int
        The lowest score that is still normal.
    classes_ : ndarray
        The answers, -1 for an anomaly and 1 for a normal row, in the order of the circuit's index.
    network_ : Network
        The trained model; `network_.describe()` gives its shape.
    """

    network_: Network = field(init=False)
    classes_: np.ndarray = field(init=False)
    offset_: int = field(init=False)

    lut_budget: int = 500
    _: KW_ONLY
    false_alarm_rate: float = 0.05
    tuple_size: int = 6

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn that the rows of X are normal. As in scikit-learn, `y` is not used."""
        self._check_one_width()
        check_integer("lut_budget", self.lut_budget, LEAST_BUDGET, MAX_BUDGET)
        check_choice("tuple_size", self.tuple_size, 6, 4)
        rate = self.false_alarm_rate
        if not (isinstance(rate, Real) and 0 < float(rate) <= 0.5):
            raise InputError(f"false_alarm_rate must be above 0 and at most 0.5, got {rate!r}.")
        table, seed = Columns.of(X), draw_seed(self.random_state)
        coder = self._roomy_coder(table)
        sizes = int(self.lut_budget), int(self.tuple_size)
        network = train(coder, coder.encode(table), *sizes, float(rate), seed)
        self.offset_ = network.last.biases[0] + 1
        self.classes_, self.network_ = np.array([ANOMALY, NORMAL]), network
        return self

    def predict(self, X: Any) -> np.ndarray:
        """1 for each normal row and -1 for each anomaly, exactly as the circuit answers."""
        return self._answer(X, lambda answers: self.classes_[answers.outputs[:, 0]])

    def score_samples(self, X: Any) -> np.ndarray:
        """The circuit's score, a whole number that is lower for odder rows."""
        return self._answer(X, lambda answers: answers.scores[:, 1]).astype(np.float64)

    def decision_function(self, X: Any) -> np.ndarray:
        """The score less `offset_`, which is negative for an anomaly."""
        return self.score_samples(X) - self.offset_

    def _roomy_coder(self, table: Columns) -> Coder:
        """With codes to spare on both sides, or a far reading would pass for an extreme one."""
        coder = self._fit_coder(table, None)
        if self.input_type is not None:
            return coder
        low, high = np.clip(extent(table, coder.categories)[:2], -LARGEST_FITTED, LARGEST_FITTED)
        span = np.where(high > low, high - low, np.where(low, np.abs(low), 1))
        roomy = np.column_stack([low - 2 * FENCE_GAP * span, high + 2 * FENCE_GAP * span])
        given = given_ranges(self.feature_ranges, table.names, table.width)
        return self._fit_coder(table, None, feature_ranges=np.where(np.isnan(given), roomy, given))
