"""Pick neurons from fresh random draws and fit a sparse β, one output at a time.

Each step is a Newton step on the rows that matter most to that output. Every LUT has a price,
which rises while the budget turns neurons away and falls while it does not.
"""

from dataclasses import dataclass

import numpy as np

from hwnn.kernels.chunks import some_rows
from hwnn.models.elm.budgeted import kernels
from hwnn.models.elm.budgeted.neurons import Neurons, Shape

STEP_ROWS = 8192
POOL_CELLS = 1 << 24  # neurons times rows in one draw
SWEEP_CELLS = 1 << 24  # a small problem gets as many sweeps as make this much work
UNITS_A_WEIGHT = 4  # the median weight, in the steps of the integer β


@dataclass(frozen=True)
class FittedRows:
    """What is to be fitted. Classes have targets of 0 or 1, and two of them share one column."""

    inputs: np.ndarray  # [inputs, rows] uint8
    targets: np.ndarray  # [columns, rows] float32
    weights: np.ndarray  # [rows]; a row of weight 0 is only scored
    classes: bool


class Selection:
    """The neurons taken so far, their β, and the scores that they give every row."""

    def __init__(
        self, rows: FittedRows, shape: Shape, ridge: float, rng: np.random.Generator
    ) -> None:
        self.rows, self.shape, self.rng, self.top = rows, shape, rng, shape.stage.top
        self.ridge = ridge * ((self.top + 1) / 2) ** 2
        self.neurons = shape.draw(0, rows.inputs, rng)
        self.beta, self.bias = np.zeros((len(rows.targets), 0)), np.zeros(len(rows.targets))
        self.scores = np.zeros_like(rows.targets)
        self.price, self.unit, self.whole_share = 0.0, 1.0, 0.0

    @property
    def luts(self) -> float:
        """Of the neurons, their inputs and the sums, by the prices that guide the choice."""
        digits = float(np.count_nonzero(self.beta) * self.shape.digits)
        if self.whole_share == 1:
            digits = sum(kernels.digits(weight) for weight in self.integers[self.beta != 0])
        own = self.neurons.luts.sum() + self.shape.input_luts[self.used_inputs].sum()
        return float(own + digits * self.shape.digit_luts)

    @property
    def used_inputs(self) -> np.ndarray:
        return np.flatnonzero(np.bincount(self.neurons.taps[self.neurons.weights != 0]))

    @property
    def integers(self) -> np.ndarray:
        return np.rint(self.beta / self.unit).astype(np.int64)

    def make_whole(self, share: float) -> None:
        """Round this share of the weights in the next round, the largest first."""
        if not self.whole_share and self.beta.any():
            self.unit = float(np.median(np.abs(self.beta[self.beta != 0]))) / UNITS_A_WEIGHT
        self.whole_share = share

    def round(self, luts: float, *, drawing: bool = True) -> None:
        """A step for each output, working towards `luts` in all."""
        columns = self.rng.permutation(len(self.beta)).tolist()
        for done, column in enumerate(columns):
            room = (luts - self.luts) / min(len(columns) - done, 1 + len(columns) // 2)
            turned_away = self._step(column, room, drawing)
            wanted = max(0.7 * turned_away, self.price) if turned_away else 0.5 * self.price
            wanted = 1.5 * max(self.price, 1e-6) if room < 0 else wanted
            self.price += (wanted - self.price) / (len(columns) if self.price else 1)

    def prune(self, luts: float) -> None:
        """Drop the weights that matter least until the rest take no more than `luts`, and at
        least one. The biases take over their mean effect."""
        inputs = self.rows.inputs
        sample = inputs.take(some_rows(inputs.shape[1], STEP_ROWS), axis=1)
        hidden = kernels.activate(sample, tuple(self.neurons), self.top)
        means, spreads = hidden.mean(axis=1), np.array([row.std() for row in hidden])
        neurons, dropped, kept = self.neurons, self.beta.copy(), np.arange(len(hidden))
        while self.beta.any():
            effects = np.where(self.beta, np.abs(self.beta) * spreads[kept], np.inf)
            excess = max(1, int((self.luts - luts) / self.shape.digit_luts / 8))
            self.beta.flat[np.argsort(effects, axis=None, kind="stable")[:excess]] = 0
            kept = kept[self.beta.any(axis=0)]
            self._forget_unused()
            if self.luts <= luts:
                break
        dropped[:, kept] -= self.beta
        for column, weights in enumerate(dropped):
            self._add(column, neurons, -weights, float(weights @ means))

    def _add(self, column: int, neurons: Neurons, change: np.ndarray, shift: float) -> None:
        """Bring a column's scores up to date with a change of its weights, and shift its bias."""
        moved, scores = np.flatnonzero(change), self.scores[column]
        self.bias[column] += shift
        scores += np.float32(shift)
        kernels.add_outputs(
            self.rows.inputs, tuple(neurons.some(moved)), self.top, change[moved], scores
        )

    def _derivatives(self, column: int) -> tuple[np.ndarray, np.ndarray]:
        """Of each row's loss by its score: how far down it slopes, and how it curves."""
        rows, scores = self.rows, self.scores
        if not rows.classes:
            return (rows.targets[column] - scores[column]) * rows.weights, rows.weights
        best = scores.max(axis=0) if len(scores) > 1 else np.maximum(scores[0], 0)
        odds = np.exp(scores - best)
        chance = odds[column] / (odds.sum(axis=0) + (np.exp(-best) if len(scores) == 1 else 0))
        slope = rows.targets[column] - chance
        # A row that is confidently wrong has no curvature, and would throw the step far.
        return slope * rows.weights, np.maximum(
            chance * (1 - chance), abs(slope) / 3
        ) * rows.weights

    def _step(self, column: int, room: float, drawing: bool) -> float:
        slope, curvature = self._derivatives(column)
        importance = np.abs(slope) if self.rows.classes else curvature
        chance = _chances(importance, STEP_ROWS * (1 if drawing else 3))
        taken = np.flatnonzero(self.rng.random(len(chance)) < chance)
        if not len(taken):
            return 0
        slope, curvature = (
            (part[taken] / chance[taken]).astype(np.float32) for part in (slope, curvature)
        )
        inputs, held = kernels.columns(self.rows.inputs, taken), len(self.neurons.bias)
        wanted = 64 + 8 * max(room, 0) + held / 2
        count = int(np.clip(POOL_CELLS // len(taken), 1, wanted)) if drawing else 0
        neurons = self.neurons.joined(self.shape.draw(count, inputs, self.rng))
        hidden = kernels.activate(inputs, tuple(neurons), self.top)

        beta = np.hstack([self.beta, np.zeros((len(self.beta), count))])
        own, fresh_inputs = beta[column].copy(), self.shape.input_luts.copy()
        fresh_inputs[self.used_inputs] = 0
        entry = neurons.luts + (fresh_inputs[neurons.taps] * (neurons.weights != 0)).sum(axis=1)
        # Unless another output pays for it.
        entry[:held] *= np.count_nonzero(self.beta, axis=0) == (own[:held] != 0)
        found = kernels.moments(hidden, curvature, slope)
        worth = found[2] ** 2 / (found[1] + self.ridge) / (entry + self.shape.digit_luts)
        order = np.flatnonzero((own != 0) | (worth > self.price))
        order = order[np.argsort(np.where(own, -np.inf, -worth)[order], kind="stable")]
        sizes, whole = np.abs(own[own != 0]), np.full(len(own), self.whole_share == 1)
        if 0 < self.whole_share < 1:
            whole = np.abs(own) >= (np.quantile(sizes, 1 - self.whole_share) if len(sizes) else 0)
        level = float(slope.sum() / curvature.sum())
        slope -= np.float32(level) * curvature
        shape, sweeps = self.shape, min(max(SWEEP_CELLS // (len(taken) * (len(sizes) + 50)), 3), 40)
        terms = tuple(
            map(float, (self.ridge, self.price, room, self.unit, shape.digit_luts, shape.digits))
        )
        turned_away = kernels.descend(
            hidden, curvature, slope, found, order, beta[column], whole, entry, terms, sweeps
        )

        change = beta[column] - own
        self._add(column, neurons, change, level - change @ found[0])
        self.neurons, self.beta = neurons, beta
        self._forget_unused()
        return turned_away

    def _forget_unused(self) -> None:
        used = np.flatnonzero(self.beta.any(axis=0))
        self.neurons, self.beta = self.neurons.some(used), self.beta[:, used]


def _chances(importance: np.ndarray, rows: int) -> np.ndarray:
    """In proportion to each row's importance but at most 1, so that about `rows` are drawn."""
    if np.count_nonzero(importance) <= rows:
        return (importance > 0).astype(np.float32)
    scale = rows / importance.sum()
    for _ in range(3):
        scale *= rows / np.minimum(importance * scale, 1).sum()
    return np.minimum(importance * scale, 1)
