"""The default search: a forest learns what designs cost, and picks the next."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import Ridge

from hwnn.study.front import pareto
from hwnn.study.model_specs import ModelSpec
from hwnn.study.spaces import INTERVAL, Sizes, Space
from hwnn.study.strategies import Outcome, Proposal

FIRST_TRIALS, FEWEST_FIRST = 3, 8  # drawn at random for each model, and in all
CANDIDATES = 300  # half of them near the front
TREES = 16
SPREAD = 0.2  # of a size near another, as a share of its logarithmic range
STRAY = 0.3  # the chance that a choice is drawn afresh
NEAREST = 4  # that stand in for the front while no design keeps the limits
RIDGE = 0.1
MARK = 3  # large, so that the ridge hardly shrinks each model's own mean
# On a scale where each cost so far runs from 0 to 1:
PROBED = -0.3, 1.1
WORST = 1.2
SLACK = 0.05  # a guessed excess under this counts as none
PROBES = 1024  # points among the costs, by which the volume that a design gains is measured


class Point(NamedTuple):
    """A model, and a place from 0 to 1 along each of its axes."""

    model: int
    places: np.ndarray


class ForestSearch:
    """Tries the candidates that are expected to add the most to the volume behind the front."""

    total: int | None = None

    def __init__(self, specs: Sequence[ModelSpec], spaces: Mapping[str, Space], seed: int) -> None:
        self._specs, self._random = specs, np.random.default_rng(seed)
        self._axes = [
            {k: v for k, v in spaces[spec.name].items() if k not in spec.settings} for spec in specs
        ]
        # How many choices each axis has; 0 for a size.
        self._choices = [
            np.array([0 if isinstance(axis, Sizes) else len(axis) for axis in axes.values()])
            for axes in self._axes
        ]
        self._points: list[Point] = []
        self._designs: set[str] = set()
        self._outcomes: list[Outcome | None] = []

    def ask(self, count: int) -> list[Proposal]:
        done, models = len(self._points), len(self._specs)
        if done < max(FEWEST_FIRST, FIRST_TRIALS * models) or not any(self._outcomes):
            points = [self._anywhere(turn % models) for turn in range(done, done + count)]
        else:
            points = self._promising(self._candidates(count), count)
        self._points += points
        self._designs.update(map(self._design, points))
        return list(map(self._proposal, points))

    def tell(self, outcomes: Sequence[Outcome | None]) -> None:
        self._outcomes += outcomes

    def _candidates(self, count: int) -> list[Point]:
        """Designs that have not been tried, while there are enough of them."""
        misses = sorted((each.excess, place) for place, each in enumerate(self._outcomes) if each)
        leaders = pareto(self._outcomes) or [place for _, place in misses[:NEAREST]]
        half = max(CANDIDATES // 2, count)
        drawn = [self._near(self._points[place]) for place in self._random.choice(leaders, half)]
        drawn += map(self._anywhere, self._random.integers(len(self._specs), size=half))
        designs = {self._design(point): point for point in drawn}
        fresh = [point for design, point in designs.items() if design not in self._designs]
        return fresh if len(fresh) >= count else drawn

    def _promising(self, candidates: list[Point], count: int) -> list[Point]:
        known = self._scaled_outcomes()
        tried, features = self._features(self._points), self._features(candidates)
        # Trees guess only what they have seen. A trend for each model reaches past the front.
        trend = Ridge(RIDGE).fit(tried, known)
        forest = ExtraTreesRegressor(TREES, max_features=0.7, random_state=len(known))
        forest.fit(tried, known - trend.predict(tried))
        guesses = np.stack([tree.predict(features) for tree in forest.estimators_], axis=1)
        guesses += trend.predict(features)[:, None]
        probes = self._random.uniform(*PROBED, (PROBES, 3))
        for costs in known[known[:, 3] == 0, :3]:
            probes = probes[(probes < costs).any(axis=1)]
        gained = np.logical_and.reduce([guesses[..., k, None] <= probes[:, k] for k in range(3)])
        chances = (gained & (guesses[..., 3:] < SLACK)).mean(axis=1)  # [candidates, probes]
        # With nothing to gain, the nearest to the limits go first.
        unclaimed, ties = np.ones(len(probes)), -1e-6 * guesses[..., 3].mean(axis=1)
        chosen: list[Point] = []
        for _ in range(count):
            best = int(np.argmax((chances * unclaimed).sum(axis=1) + ties))
            chosen.append(candidates[best])
            unclaimed, ties[best] = unclaimed * (1 - chances[best]), -np.inf
        return chosen

    def _scaled_outcomes(self) -> np.ndarray:
        """[trials, 4]: the three costs and the excess, scaled. A failure is worst in all."""
        ran = np.array([each is not None for each in self._outcomes])
        rows = np.array([[*each.costs, each.excess] for each in self._outcomes if each], float)
        rows[:, 1:3] = np.log1p(rows[:, 1:3])
        rows[:, :3] -= rows[:, :3].min(axis=0)
        spans = rows.max(axis=0)
        # Designs that have learnt next to nothing are often tiny, and must not stretch the scale.
        spans[0] = np.quantile(rows[:, 0], 0.75) or spans[0]
        known = np.full((len(ran), 4), WORST)
        known[ran] = np.minimum(rows / np.where(spans, spans, 1), WORST)
        return known

    def _features(self, points: list[Point]) -> np.ndarray:
        """For each model, a column that marks it and one for each of its axes."""
        starts = np.cumsum([0, *(1 + len(axes) for axes in self._axes)])
        features = np.zeros((len(points), starts[-1]), np.float32)
        for row, (model, places) in zip(features, points, strict=True):
            choices = self._choices[model]
            middles = (np.floor(places * choices) + 0.5) / np.maximum(choices, 1)
            row[starts[model] : starts[model + 1]] = MARK, *np.where(choices, middles, places) - 0.5
        return features

    def _anywhere(self, model: Any) -> Point:
        return Point(int(model), self._random.random(len(self._choices[model])))

    def _near(self, point: Point) -> Point:
        choices, fresh = self._choices[point.model], self._anywhere(point.model).places
        sizes = self._random.normal(point.places, SPREAD).clip(0, 1 - 1e-9)
        kept = np.where(self._random.random(len(choices)) < STRAY, fresh, point.places)
        return Point(point.model, np.where(choices, kept, sizes))

    def _design(self, point: Point) -> str:
        axes = self._axes[point.model].values()
        return repr([point.model, *map(_value, axes, point.places)])

    def _proposal(self, point: Point) -> Proposal:
        spec, axes = self._specs[point.model], self._axes[point.model]
        drawn = {name: _value(axes[name], at) for name, at in zip(axes, point.places, strict=True)}
        interval = drawn.pop(INTERVAL, None)
        return Proposal(spec._replace(settings=drawn | spec.settings), interval)


def _value(axis: Sizes | list[Any], place: float) -> Any:
    if isinstance(axis, Sizes):
        return int(axis.low * ((axis.high + 1) / axis.low) ** place)
    return axis[int(place * len(axis))]
