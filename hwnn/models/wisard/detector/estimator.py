"""The WiSARD detector."""

from dataclasses import KW_ONLY, dataclass, field, replace
from numbers import Real
from typing import Any, Self

import numpy as np
from sklearn.base import OutlierMixin

from hwnn.errors import InputError
from hwnn.inputs.coder import Coder
from hwnn.inputs.columns import Columns
from hwnn.inputs.ranges import (
    LARGEST_FITTED,
    extent,
    ranges_with_room,
    robust_range,
    sorted_columns,
)
from hwnn.kernels.chunks import sample_rows
from hwnn.models import windows
from hwnn.models.base import NetworkEstimator, with_shape
from hwnn.models.budget import MAX_BUDGET, LutBudget
from hwnn.models.parameters import AUTO, check_choice, check_integer, draw_seed, is_auto
from hwnn.models.related.splitter import checked_groups
from hwnn.models.training_rows import TrainingRows
from hwnn.models.wisard.detector import streams
from hwnn.models.wisard.detector.refit import refitted
from hwnn.models.wisard.detector.training import ANOMALY, LEAST_BUDGET, NORMAL, train
from hwnn.models.wisard.detector.wiring import FENCE_GAP
from hwnn.network.base import Network

FAR_RANGES = 3  # beyond a column's ordinary readings, in widths of those: such a row is not normal
# A window has no fences: a spike shows only in its bands, and one in a frame's last steps leaves
# them little time to ring. So codes reach this many ranges past the training readings each way.
WINDOW_ROOM = 31


@dataclass(eq=False, repr=False)
class WiSARDDetector(OutlierMixin, NetworkEstimator):
    """An outlier detector: one WiSARD discriminator, which learns from normal rows alone.

    A row's score counts the RAMs that have often seen what it shows them, and a low score raises
    the flag. So does a reading far outside the training range, or an unseen category.

    X of [rows, steps, channels] holds windows of a signal. A front end then measures each window's
    bands, and the score falls with their distance from those of the normal windows.

    Parameters
    ----------
    lut_budget : int or None, default=None
        The most LUTs that the whole core may take when built without scores; 30 or more. None is
        500, and more where it takes more to watch every feature for far readings, or for windows.
    false_alarm_rate : float, default=0.05
        The share of unseen normal rows that may be flagged, above 0 and up to 0.5.
    tuple_size : {6, 4}, default=6
        Inputs of the FPGA's LUT: 6 for AMD, 4 for Lattice and Gowin.
    Shared: board
    signal_shape : (steps, channels) or None, default=None
        Says that each flat row is a window of a signal, step after step.
    bands, frame_steps : int or "auto", default="auto"
        For windows, the resonators a channel and the steps a frame. "auto" is up to 32, and half a
        window up to about 1,024. 0 and 1 take a window as a flat row.
    input_bits : int or "auto", default="auto"
        Width of each numeric feature's code, 1 to 16. "auto" is at least 8.
    Shared: input_type
    feature_ranges : (low, high), list of pairs, dict by column or None, default=None
        Fixes features' ranges. By default each reaches past the training range on both sides, by
        a quarter of it for rows and by 31 times it for windows.
    Shared: categorical_features
    random_state : int, RandomState or None, default=None
        Seeds the tuples.

    Attributes
    ----------
    lut_budget_ : int
        The budget that was used.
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
    lut_budget_: int = field(init=False)

    lut_budget: int | None = None
    _: KW_ONLY
    false_alarm_rate: float = 0.05
    tuple_size: int = 6
    board: str | None = None
    signal_shape: Any = None
    bands: int | str = AUTO
    frame_steps: int | str = AUTO

    def fit(self, X: Any, y: Any = None, groups: Any = None) -> Self:
        """Learn that the rows of X are normal. As in scikit-learn, `y` is not used.

        Rows of one of the `groups` never vouch for each other when the bar is set.
        """
        self._check_one_width()
        check_integer("lut_budget", self.lut_budget, LEAST_BUDGET, MAX_BUDGET, None)
        check_choice("tuple_size", self.tuple_size, 6, 4)
        rate = self.false_alarm_rate
        if not (isinstance(rate, Real) and 0 < float(rate) <= 0.5):
            raise InputError(f"false_alarm_rate must be above 0 and at most 0.5, got {rate!r}.")
        (table, shape), seed = self._table(X), draw_seed(self.random_state)
        count, groups = len(table), checked_groups(groups, len(table))
        rows = TrainingRows(table, np.zeros(count, np.uint8), shape=shape, groups=groups)
        fitted = self._of_windows(rows, seed) or self._of_rows(rows, seed)
        return self._adopt(with_shape(fitted, shape) | {"classes_": np.array([ANOMALY, NORMAL])})

    def _of_windows(self, rows: TrainingRows, seed: int) -> dict[str, Any] | None:
        """None for rows that are no windows, or too short for bands."""
        if not (shape := windows.window_shape(self, rows)):
            if windows.asks_for_frames(self):
                raise InputError("bands and frame_steps need X of [rows, steps, channels].")
            return None
        windows.require_steps_first(self, rows)
        windows.check_front_end(self, shape[0])
        coder = windows.window_coder(self, rows.table, shape, room=WINDOW_ROOM)
        counts = [streams.FRAMES]
        front = windows.front_ends(self, coder, [], counts, streams.BANDS, means=True)[-1]
        if front is None:
            return None
        codes, rate = windows.Encoded(coder, rows.table), float(self.false_alarm_rate)
        budget = LutBudget.of(self, self.lut_budget, self.tuple_size)
        may_shrink = is_auto(self.bands) and front.bands > 0
        network = streams.train(coder, front, codes, rows.splitter, budget, rate, seed, may_shrink)
        luts = budget.luts or int(budget.count(network))
        fitted = {"network_": network, "offset_": network.last.bar + 1, "lut_budget_": luts}
        return fitted | windows.channel_importances(network, codes)

    def _of_rows(self, rows: TrainingRows, seed: int) -> dict[str, Any]:
        table, count, rate = rows.table, len(rows.y), self.false_alarm_rate
        # The fences will flag wild rows, which so use up some of the false alarms.
        wild = _wild_rows(table, self._fit_coder(table, None), max(1, float(rate) * count / 2))
        rows = rows.some(np.flatnonzero(~wild)) if wild.any() else rows
        rest = max(float(rate) / 2, float(rate) - wild.mean())
        coder = self._roomy_coder(rows.table)
        budget = LutBudget.of(self, self.lut_budget, self.tuple_size)
        network, luts = train(coder, coder.encode(rows.table), rows.splitter, budget, rest, seed)
        return {"network_": network, "offset_": network.last.biases[0] + 1, "lut_budget_": luts}

    def refit(self, X: Any, y: Any = None, groups: Any = None) -> Self:
        """Learn these normal rows in place of the old, and keep all that the circuit fixes.

        The result loads into a reloadable build of this model.
        """
        self._check_refit(table := self._later_table(X))
        labels, groups = np.zeros(len(table), np.uint8), checked_groups(groups, len(table))
        rows = TrainingRows(table, labels, shape=vars(self).get("row_shape_", ()), groups=groups)
        old, codes = self.network_, windows.Encoded(self._coder, table)
        given = rows.splitter, float(self.false_alarm_rate), draw_seed(self.random_state)
        if old.steps > 1:
            layer = streams.fitted(old.layers[0], codes, *given, like=old.last)
            self.network_, self.offset_ = replace(old, layers=(old.layers[0], layer)), layer.bar + 1
            self.__dict__.update(windows.channel_importances(self.network_, codes))
        else:
            self.network_ = refitted(old, codes[:], *given)
            self.offset_ = self.network_.last.biases[0] + 1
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
        ranges = ranges_with_room(table, coder.categories, self.feature_ranges, 2 * FENCE_GAP)
        return self._fit_coder(table, None, feature_ranges=ranges)


def _wild_rows(table: Columns, coder: Coder, most: float) -> np.ndarray:
    """Up to so many rows with a reading far from all ordinary ones, such as a sensor's -9999.

    A column with more of them than that keeps them all: there, far readings are normal.
    """
    sample = table.rows(sample_rows(len(table), table.width)).number_matrix(coder.categories)
    low, high, _ = extent(table, coder.categories)
    start, end = np.clip(
        robust_range(sorted_columns(sample), low, high), -LARGEST_FITTED, LARGEST_FITTED
    )
    floor, ceiling = start - FAR_RANGES * (end - start), end + FAR_RANGES * (end - start)
    far = []
    for feature in np.flatnonzero((low < floor) | (high > ceiling)).tolist():
        readings = table.numbers(feature)
        far.append(np.flatnonzero((readings < floor[feature]) | (readings > ceiling[feature])))
    wild = np.zeros(len(table), bool)
    for rows in sorted(far, key=len):
        wild[rows] |= wild.sum() + np.count_nonzero(~wild[rows]) <= most
    return wild
