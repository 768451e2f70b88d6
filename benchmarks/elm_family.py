"""Evolved, voting and sphere-cover ELMs beside plain ones, on the thesis's splits.

    python benchmarks/elm_family.py --data DIR [validation] [evolved] [noise] [voting] [spheres]

`validation` ranks the searches on rows cut from the training rows, which is how the default was
chosen. The other parts score test rows.
"""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from common import run_parts
from sklearn.model_selection import train_test_split

from hwnn import ELMClassifier, EvolvedELMClassifier, SphereELMClassifier, VotingELMClassifier
from hwnn.models.elm.evolved.methods import METHODS
from hwnn.study import thesis

EVOLVED_SETS = ("segment", "vehicle", "satimage", "letter")
SPHERE_SETS = ("iris", "wine", "diabetes", "australian", "banana", "vehicle")
FRESH = 1000  # the first split that is scored; defaults were chosen on splits from 0 on
NOISE_COLUMNS = 10

Maker = Callable[..., Any]
Splits = list[tuple[Any, ...]]


def load(folder: Path, names: tuple[str, ...], runs: int, first: int = FRESH) -> dict[str, Splits]:
    numbers = range(first, first + runs)
    return {name: list(map(thesis.load(name, folder / "tabular").split, numbers)) for name in names}


def trained(make: Maker, splits: Splits) -> tuple[float, list[Any]]:
    """The mean accuracy in percent, and each run's model."""
    models = [make(random_state=run).fit(X, y) for run, (X, _, y, _) in enumerate(splits)]
    scores = [model.score(X, y) for model, (_, X, _, y) in zip(models, splits, strict=True)]
    return 100 * float(np.mean(scores)), models


def table(sets: dict[str, Splits], makers: dict[str, Maker]) -> None:
    print(f"\n| Model | {' | '.join(sets)} | Mean | Neurons | CPU s a run |")
    for title, make in makers.items():
        start = time.process_time()
        found, models = zip(*(trained(make, splits) for splits in sets.values()), strict=True)
        sizes = [model.network_.layers[1].nodes for each in models for model in each]
        cells = " | ".join(f"{value:.1f}" for value in found)
        seconds = (time.process_time() - start) / len(sizes)
        print(
            f"| {title} | {cells} | {np.mean(found):.2f} | {np.mean(sizes):.0f} | {seconds:.2f} |"
        )


def searches() -> dict[str, Maker]:
    evolved = {method: partial(EvolvedELMClassifier, method=method) for method in METHODS}
    return {"plain ELM": partial(ELMClassifier, 16), **evolved}


def validation(folder: Path) -> None:
    sets = {
        name: [tuple(train_test_split(X, y, random_state=0)) for X, _, y, _ in splits]
        for name, splits in load(folder, EVOLVED_SETS, 3, first=0).items()
    }
    table(sets, searches())


def evolved(folder: Path) -> None:
    table(load(folder, EVOLVED_SETS, 10), searches())


def noise(folder: Path) -> None:
    """The feature pickers, on tables with ten columns of noise beside their own."""
    print("\n| Method | Accuracy without noise | With it | Noise columns dropped |")
    plain, random = load(folder, EVOLVED_SETS[:3], 3).values(), np.random.default_rng(0)

    def widened(X: Any) -> np.ndarray:
        return np.hstack([X, random.normal(size=(len(X), NOISE_COLUMNS))])

    noisy = [[(widened(X), widened(T), *labels) for X, T, *labels in each] for each in plain]
    for method in (name for name in METHODS if METHODS[name].picks_features):
        make = partial(EvolvedELMClassifier, method=method)
        before = np.mean([trained(make, splits)[0] for splits in plain])
        after, models = zip(*(trained(make, splits) for splits in noisy), strict=True)
        networks = [model.network_ for each in models for model in each]
        dropped = np.mean(
            [each.lowest_read_bits()[-NOISE_COLUMNS:] != np.zeros(1) for each in networks]
        )
        print(f"| {method} | {before:.1f} | {np.mean(after):.1f} | {dropped:.0%} |")


def voting(folder: Path) -> None:
    makers: dict[str, Maker] = {
        "one ELM of 64": partial(ELMClassifier, 64),
        "7 voters of 64": VotingELMClassifier,
        "EN-ELM: 7 voters of 64, each the best of 10": partial(VotingELMClassifier, draws=10),
        "one ELM of 448": partial(ELMClassifier, 448),
    }
    table(load(folder, EVOLVED_SETS, 10), makers)


def spheres(folder: Path) -> None:
    sets = load(folder, SPHERE_SETS, thesis.RUNS)
    makers: dict[str, Maker] = {"lp": SphereELMClassifier}
    for name in ("l1", "linf", "kernel"):
        makers[f"lp, {name}"] = partial(SphereELMClassifier, metric=name)
    makers["lp, its own weights"] = partial(SphereELMClassifier, readout="program")
    for name in ("integer", "random_lp", "all"):
        makers[name] = partial(SphereELMClassifier, name)
    table(sets, makers)

    # Each random model gets as many spheres as the program chose on the same split.
    sizes = {
        name: [len(model.radii_) for model in trained(SphereELMClassifier, splits)[1]]
        for name, splits in sets.items()
    }
    print(f"| spheres of lp | {' | '.join(f'{np.mean(each):.0f}' for each in sizes.values())} |")
    for scale in (1, 4, "auto"):

        def random(counts: list[int], random_state: int, scale: Any = scale) -> Any:
            return SphereELMClassifier(
                "random",
                n_hidden=counts[random_state],
                radius_scale=scale,
                random_state=random_state,
            )

        found = [trained(partial(random, sizes[name]), sets[name])[0] for name in sets]
        cells = " | ".join(f"{value:.1f}" for value in found)
        print(f"| random, radius_scale={scale} | {cells} | {np.mean(found):.2f} |")


if __name__ == "__main__":
    run_parts(__doc__, validation, evolved, noise, voting, spheres)
