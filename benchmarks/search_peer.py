"""`explore`'s forest search beside Optuna's samplers, on real trials.

    pip install optuna
    python benchmarks/search_peer.py --data DIR

Each strategy gets the same spaces, splits, batches and number of trials. Its figure is the volume
that its front dominates in validation error, log LUTs and log latency, as a share of the volume
of the front of all strategies' trials together.
"""

import argparse
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import optuna
import pandas as pd

import hwnn
from hwnn.study import exploration
from hwnn.study.forest_search import ForestSearch
from hwnn.study.model_specs import ModelSpec
from hwnn.study.spaces import INTERVAL, Sizes, Space
from hwnn.study.strategies import Outcome, Proposal

MODELS = ["wisard"]
PROBES = 200_000


class OptunaSearch:
    """A strategy that asks one of Optuna's samplers."""

    total = None

    def __init__(
        self, sampler: Callable, specs: Sequence[ModelSpec], spaces: Mapping[str, Space], seed: int
    ) -> None:
        self.specs, self.spaces = {spec.name: spec for spec in specs}, spaces
        self.study = optuna.create_study(directions=["minimize"] * 3, sampler=sampler(seed=seed))

    def ask(self, count: int) -> list[Proposal]:
        self.asked = [self.study.ask() for _ in range(count)]
        return list(map(self._proposal, self.asked))

    def _proposal(self, trial: optuna.Trial) -> Proposal:
        spec = self.specs[trial.suggest_categorical("model", list(self.specs))]
        drawn = {
            name: trial.suggest_int(f"{spec.name}.{name}", *axis, log=True)
            if isinstance(axis, Sizes)
            else trial.suggest_categorical(f"{spec.name}.{name}", axis)
            for name, axis in self.spaces[spec.name].items()
        }
        interval = drawn.pop(INTERVAL, None)
        return Proposal(spec._replace(settings=drawn), interval)

    def tell(self, outcomes: Sequence[Outcome | None]) -> None:
        for trial, outcome in zip(self.asked, outcomes, strict=False):
            usable = outcome is not None and not outcome.excess
            self.study.tell(trial, _logged(outcome.costs) if usable else [1, 30, 30])


TPE = partial(optuna.samplers.TPESampler, multivariate=True, group=True)
STRATEGIES = {
    "forest": ForestSearch,
    "TPE": partial(OptunaSearch, TPE),
    "random": partial(OptunaSearch, optuna.samplers.RandomSampler),
}


def _logged(costs: Sequence[Any]) -> list[Any]:
    return [costs[0], np.log1p(costs[1]), np.log1p(costs[2])]


def tried(strategy: str, path: Path, trials: int, seed: int) -> np.ndarray:
    """[designs, 3]: the costs of those that were built and fit."""
    with patch.object(exploration, "ForestSearch", STRATEGIES[strategy]):
        front = hwnn.explore(path, models=MODELS, trials=trials, seed=seed, workers=1)
    errors = 1 - front["validation_accuracy"]
    return np.column_stack(_logged([errors, front["lut"], front["worst_latency_cycles"]]))


def volumes(fronts: dict[str, np.ndarray]) -> dict[str, float]:
    every = np.vstack(list(fronts.values()))
    low, high = every.min(axis=0), every.max(axis=0)
    probes = np.random.default_rng(0).uniform(low, high + 0.1 * (high - low), (PROBES, 3))

    def dominated(front: np.ndarray) -> float:
        return np.logical_or.reduce([(probes >= costs).all(axis=1) for costs in front]).mean()

    return {name: dominated(front) / dominated(every) for name, front in fronts.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--sets", nargs="+", default=["diabetes", "vehicle"])
    parser.add_argument("--trials", type=int, default=48)
    parser.add_argument("--seeds", type=int, default=3)
    arguments, rows = parser.parse_args(), {}
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    for name in arguments.sets:
        for seed in range(arguments.seeds):
            given = arguments.data / "tabular" / f"{name}.csv", arguments.trials, seed
            rows[name, seed] = volumes({each: tried(each, *given) for each in STRATEGIES})
            print(name, seed, rows[name, seed], flush=True)
    print(pd.DataFrame(rows).T.agg(["mean", "sem"]).round(3).to_string())


if __name__ == "__main__":
    main()
