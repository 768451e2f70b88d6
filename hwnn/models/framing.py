"""A front end for the kinds that take a row whole: a window's frames become their row."""

from copy import copy
from dataclasses import dataclass, replace
from math import ceil, inf, isqrt
from typing import Any, NamedTuple

import numpy as np

from hwnn.errors import InputError
from hwnn.inputs.coder import Coder
from hwnn.inputs.columns import Columns
from hwnn.kernels.chunks import some_rows
from hwnn.layers.frames.chains import frame_coder, with_frames
from hwnn.layers.frames.layer import Frames
from hwnn.layers.neurons.layer import Neurons
from hwnn.layers.rams.layer import Rams
from hwnn.layers.tests.layer import Tests
from hwnn.models import windows
from hwnn.models.base import NetworkEstimator
from hwnn.models.budget import LutBudget
from hwnn.models.kinds import DEFAULT_LUT_BUDGET
from hwnn.models.parameters import AUTO, draw_seed
from hwnn.models.training_rows import TrainingRows
from hwnn.models.trends import trends
from hwnn.network.base import Network

MEAN_FRAMES, BAND_FRAMES, BANDS = [3.0, 8.0], [1.0, 8.0], 16  # few, as each value is a feature
FEWEST_TRIAL_ROWS, MOST_TRIAL_ROWS, TRIAL_CODES = 30, 2000, 1 << 22
TREES, FEWEST_TRIED = 24, 4  # features that a split chooses among: one alone would be no choice
LEAST_LUTS = 100  # that a front end must leave for the model
# Behind a front end, a counted LUT is priced as so many, since synthesis maps it and not hwnn.
LUT_PRICE = 1.3


class FrontEnd(NamedTuple):
    """Frames or none, and perhaps the trends that they are summed into."""

    frames: Frames | None
    mix: Neurons | None = None

    def apply(self, codes: windows.Codes) -> np.ndarray:
        frames = windows.framed(self.frames, codes)
        return self.mix.apply(frames) if self.mix else frames

    def before(self, coder: Coder, rest: Network) -> Network:
        return with_frames(coder, self.frames, rest, self.mix)

    def codes(self, coder: Coder) -> Coder:
        """What the model behind it reads."""
        return frame_coder(self.frames, self.mix) if self.frames else coder


@dataclass(eq=False, repr=False, kw_only=True)
class FramedEstimator(NetworkEstimator):
    """An estimator whose `_train` is given the frames of windows. It has a `lut_budget`."""

    signal_shape: Any = None
    bands: int | str = AUTO
    frame_steps: int | str = AUTO

    def _trained(self, rows: TrainingRows) -> dict[str, Any]:
        shape, given = windows.window_shape(self, rows), self.get_params(deep=False)
        tabular = given["image_shape"], self.categorical_features, self.feature_ranges
        able = shape and shape[0] > 1 and given.get("precision") != "float"
        numeric = rows.table.is_deferred or rows.table.matrix is not None
        if windows.asks_for_frames(self):
            if not able or given["image_shape"] is not None:
                raise InputError(
                    "bands and frame_steps are for a fixed-point model of a signal's windows. "
                    "Give X as [rows, steps, channels], or set signal_shape."
                )
        elif not (able and numeric) or any(each is not None for each in tabular):
            return self._train(rows)
        windows.check_front_end(self, shape[0])
        coder = windows.window_coder(self, rows.table, shape)
        codes = windows.Encoded(coder, rows.table)
        size = given.get("lut_size") or given["tuple_size"]
        budget = LutBudget.of(self, given["lut_budget"], size)
        most = max(4 * FEWEST_TRIAL_ROWS, min(MOST_TRIAL_ROWS, TRIAL_CODES // codes.shape[1]))
        some = some_rows(len(codes), most)
        fronts = self._front_ends(coder, tried := codes[some])
        able_fronts = [front for front in fronts if _luts_left(budget, coder, front) >= LEAST_LUTS]
        if not able_fronts:
            raise InputError(f"lut_budget={budget.luts} leaves no room behind such a front end.")
        front = _best(able_fronts, tried, some, rows, draw_seed(self.random_state))
        fitted = self._behind(front, coder, codes, rows, budget)
        return fitted | windows.channel_importances(fitted["network_"], codes)

    def _front_ends(self, coder: Coder, codes: np.ndarray) -> list[FrontEnd]:
        frames = windows.front_ends(self, coder, MEAN_FRAMES, BAND_FRAMES, BANDS, means=True)
        mixed = (FrontEnd(one, trends(one, codes)) for one in frames if one)
        return [*map(FrontEnd, frames), *(front for front in mixed if front.mix)]

    def _behind(
        self,
        front: FrontEnd,
        coder: Coder,
        codes: windows.Codes,
        rows: TrainingRows,
        budget: LutBudget,
    ) -> dict[str, Any]:
        inner: Any = copy(self)
        bits, framed = front.codes(coder).widths.max(), front.frames is not None
        inner.input_type, inner.feature_ranges = f"uint{bits}", None
        if framed or self.input_type is None:
            inner.input_bits = AUTO  # which has set the width of the codes already
        if framed and budget.luts:
            inner.lut_budget = int(_luts_left(budget, coder, front))
        frames = Columns(front.apply(codes).T)
        own, fitted = replace(rows, table=frames, shape=(), groups=rows.splitter), {}

        def train() -> Network:
            fitted.update(inner._train(own))
            network = front.before(coder, fitted["network_"])
            fitted["network_"] = windows.watching(network, codes) if budget.flagged else network
            return fitted["network_"]

        def shrink(luts: float) -> None:
            inner.lut_budget -= ceil(min(luts - (budget.luts or 0), inner.lut_budget / 2) + 1)
            if inner.lut_budget < LEAST_LUTS / 2:
                raise InputError(f"lut_budget={budget.luts} is too small for this front end.")

        if framed and budget.luts:
            budget.fit(train, shrink)
            return fitted
        network = train()
        if framed and getattr(self, "rams_per_class", 0) is None:  # the usual size comes on top
            fitted["lut_budget_"] = max(DEFAULT_LUT_BUDGET, int(min(budget.count(network), 1e9)))
        return fitted


def _luts_left(budget: LutBudget, coder: Coder, front: FrontEnd) -> float:
    """For a model behind this front end, which is priced with next to nothing behind it."""
    if front.frames is None or budget.luts is None:
        return inf
    rams = Rams.of_luts(2, np.zeros((2, 1), int), np.arange(2), np.eye(2, dtype=bool))
    least = Network(
        front.codes(coder), ("0", "1"), (Tests(np.zeros(1, int), np.ones(1, int)), rams)
    )
    return (budget.luts - budget.count(front.before(coder, least))) / LUT_PRICE


def _best(
    fronts: list[FrontEnd], codes: np.ndarray, some: np.ndarray, rows: TrainingRows, seed: int
) -> FrontEnd:
    """By extremely randomised trees, which stand in for the model and train far sooner.

    The `codes` are those of `some` of the rows.
    """
    from sklearn.ensemble import ExtraTreesRegressor

    if len(fronts) == 1 or len(codes) < FEWEST_TRIAL_ROWS:
        return fronts[0]
    y, folds = rows.y[some], rows.splitter.some(some).trial_folds()[:2]
    targets = np.eye(y.max() + 1)[y] if y.ndim == 1 else y / np.abs(y).max(axis=0).clip(1e-300)
    targets = np.squeeze(targets, 1) if targets.shape[1] == 1 else targets

    def loss(front: FrontEnd) -> float:
        X = front.apply(codes)
        tried = max(min(X.shape[1], FEWEST_TRIED), isqrt(X.shape[1]))
        trees = ExtraTreesRegressor(
            TREES, max_features=tried, min_samples_leaf=2, random_state=seed
        )
        misses = (trees.fit(X[a], targets[a]).predict(X[b]) - targets[b] for a, b in folds)
        return float(sum(np.square(each).sum() for each in misses))

    losses = np.array([loss(front) for front in fronts])
    losses[0] *= windows.FRONT_END_GAIN
    return fronts[losses.argmin()]
