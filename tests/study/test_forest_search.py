import numpy as np

from hwnn.study.forest_search import ForestSearch
from hwnn.study.model_specs import ModelSpec
from hwnn.study.spaces import Sizes
from hwnn.study.strategies import Outcome

SPACE = {"size": Sizes(100, 400_000), "shape": ["a", "b", "c"], "width": [1, 2, 3], "fixed": [1, 2]}
SPECS = [ModelSpec(name, "elm", {"fixed": 7}) for name in ("good", "poor", "failing")]


def outcome(spec, most):
    size, shape = spec.settings["size"], spec.settings["shape"]
    error = 100 / size + (spec.name == "poor") + (shape != "b")
    costs = error, size * (1 + error), 1
    return None if spec.name == "failing" else Outcome(costs, max(0, np.log(size / most)))


def tried(seed, most=np.inf):
    search, specs = ForestSearch(SPECS, {spec.name: SPACE for spec in SPECS}, seed), []
    for _ in range(12):
        specs += [each.spec for each in search.ask(8)]
        search.tell([outcome(spec, min(most, 1e9)) for spec in specs[-8:]])
    return specs


def test_it_turns_to_the_model_and_the_choice_that_do_best():
    later = [spec for seed in range(3) for spec in tried(seed)[40:]]
    best = [spec.name == "good" and spec.settings["shape"] == "b" for spec in later]
    assert np.mean(best) > 0.6  # chance gives a ninth


def test_it_turns_to_designs_within_a_limit():
    later = [spec for seed in range(3) for spec in tried(seed, most=800)[40:]]
    assert np.mean([spec.settings["size"] <= 800 for spec in later]) > 0.5  # chance gives a quarter


def test_a_seed_repeats_its_designs_and_they_keep_to_the_space():
    specs = tried(0)
    assert specs == tried(0) != tried(1)
    assert all(
        100 <= spec.settings["size"] <= 400_000 and spec.settings["fixed"] == 7 for spec in specs
    )
