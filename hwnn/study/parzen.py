"""The default search: a tree-structured Parzen estimator (Bergstra et al.) on several costs."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from hwnn.study.front import pareto
from hwnn.study.model_specs import ModelSpec
from hwnn.study.spaces import INTERVAL, Sizes, Space
from hwnn.study.strategies import Outcome, Proposal

FIRST_TRIALS, FEWEST_FIRST = 4, 12  # drawn at random for each model, and in all
CANDIDATES = 24
SPREAD = 0.15  # of a size's kernel, as a share of its logarithmic range
STRAY = 0.25  # the chance that a kernel draws a choice afresh
NEAREST = 4  # that stand in for the front while no design keeps the limits


class Point(NamedTuple):
    """A model, and a place from 0 to 1 along each of its axes."""

    model: int
    places: np.ndarray


class ParzenSearch:
    """Draws candidates near the front, and tries the one least like the designs that are beaten."""

    total: int | None = None

    def __init__(self, specs: Sequence[ModelSpec], spaces: Mapping[str, Space], seed: int) -> None:
        self._specs, self._random = specs, np.random.default_rng(seed)
        self._axes = [
            {k: v for k, v in spaces.get(spec.kind, {}).items() if k not in spec.settings}
            for spec in specs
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
        good = self._good()
        for _ in range(count):
            self._points.append(point := self._next(good))
            self._designs.add(self._design(point))
        return [self._proposal(point) for point in self._points[-count:]]

    def tell(self, outcomes: Sequence[Outcome | None]) -> None:
        self._outcomes += outcomes

    def _good(self) -> list[int]:
        misses = sorted((each.excess, place) for place, each in enumerate(self._outcomes) if each)
        return pareto(self._outcomes) or [place for _, place in misses[:NEAREST]]

    def _next(self, good: list[int]) -> Point:
        done, models = len(self._points), len(self._specs)
        if not good or done < max(FEWEST_FIRST, FIRST_TRIALS * models):
            return self._anywhere(done % models)
        leaders = [self._points[place] for place in good]
        others = [self._points[place] for place in np.delete(np.arange(done), good)]
        picks = self._random.integers(len(leaders) + 1, size=CANDIDATES)
        candidates = [
            self._near(leaders[pick - 1]) if pick else self._anywhere(self._random.integers(models))
            for pick in picks
        ]
        promise = [
            self._density(each, leaders) / self._density(each, others) for each in candidates
        ]
        ranked = [candidates[place] for place in np.argsort(promise, kind="stable")[::-1]]
        return next((e for e in ranked if self._design(e) not in self._designs), ranked[0])

    def _anywhere(self, model: Any) -> Point:
        return Point(int(model), self._random.random(len(self._choices[model])))

    def _near(self, point: Point) -> Point:
        choices, fresh = self._choices[point.model], self._anywhere(point.model).places
        sizes = self._random.normal(point.places, SPREAD).clip(0, 1 - 1e-9)
        kept = np.where(self._random.random(len(choices)) < STRAY, fresh, point.places)
        return Point(point.model, np.where(choices, kept, sizes))

    def _density(self, point: Point, among: list[Point]) -> float:
        """Of the kernels round those points, and of one more that is even everywhere."""
        choices = self._choices[point.model]
        own = [each.places for each in among if each.model == point.model]
        centres = np.reshape(own, (len(own), len(choices)))
        same = np.floor(centres * choices) == np.floor(point.places * choices)
        bell = np.exp(-0.5 * np.square((centres - point.places) / SPREAD)) / np.sqrt(2 * np.pi)
        kernels = np.where(choices, STRAY + (1 - STRAY) * choices * same, bell / SPREAD)
        return float(kernels.prod(axis=1).sum() + 1 / len(self._specs)) / (len(among) + 1)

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
