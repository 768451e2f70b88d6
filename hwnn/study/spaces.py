"""What `explore` may vary for each kind of model. A kind with no line here runs as it comes."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from hwnn.models.budget import LutBudget
from hwnn.models.elm.estimators import CHOSEN_BY_BUDGET
from hwnn.models.wisard.detector.training import LEAST_BUDGET
from hwnn.models.wisard.tuned.sizing import Sizing
from hwnn.study.datasets import Dataset
from hwnn.study.model_specs import ModelSpec

BUDGETED = "budgeted-"
INTERVAL = "interval"  # the build's option; every other name is an estimator's parameter
# A tuned WiSARD gets up to a LUT for each training row, within these. Larger ones train for long.
TUNED_LUTS = (500, 8000)


class Sizes(NamedTuple):
    """Whole numbers, drawn evenly on a logarithmic scale."""

    low: int
    high: int


Space = Mapping[str, Sizes | list[Any]]


def with_budgeted_elms(specs: list[ModelSpec]) -> list[ModelSpec]:
    """An ELM is also tried as one trained to a LUT budget, unless its settings rule that out."""
    fixing = {*CHOSEN_BY_BUDGET, "lut_budget"}
    free = (spec for spec in specs if spec.kind == "elm" and fixing.isdisjoint(spec.settings))
    return [*specs, *(spec._replace(name=BUDGETED + spec.name) for spec in free)]


def spaces(
    specs: list[ModelSpec], most_luts: int, lut_size: int, data: Dataset
) -> dict[str, Space]:
    """Each model's, by its name."""
    by_kind = _by_kind(most_luts, lut_size, data)

    def space(spec: ModelSpec) -> Space:
        budgeted = spec.name.startswith(BUDGETED) or spec.settings.get("lut_budget")
        return by_kind.get(BUDGETED + "elm" if budgeted and spec.kind == "elm" else spec.kind, {})

    return {spec.name: space(spec) for spec in specs}


def _by_kind(most_luts: int, lut_size: int, data: Dataset) -> dict[str, Space]:
    """The sizes start from the least that so many classes or outputs can be trained in."""
    sums, rows = len(data.classes) or data.y[0].size, data.training_rows or 0
    least_luts = Sizing(
        LutBudget.for_lut_size(None, lut_size), None, sums, not data.regression
    ).core_luts(24, 2 * sums)
    most_luts = min(most_luts, max(rows, TUNED_LUTS[0], 2 * least_luts), TUNED_LUTS[1])
    inputs: Space = {"input_bits": [4, 6, 8, "auto"]}
    layered: Space = {
        **inputs,
        "hidden_bits": [4, 6, "auto"],
        "beta_bits": [4, 6, "auto"],
        INTERVAL: Sizes(1, 2048),
    }
    additive: Space = {**layered, "activation": ["relu", "sigmoid"], "weight_bits": [1, 3, "auto"]}
    return {
        "wisard": {
            **inputs,
            "tuple_size": Sizes(2, 32),
            "bits_per_feature": Sizes(1, 32),
            "thresholds": ["even", "quantile", "gaussian"],
            "mapping": ["shared", "per_class"],
            "bleaching": ["auto", "dynamic"],
            "counter_bits": [2, 4, 8],
            INTERVAL: Sizes(1, 256),
        },
        "tuned-wisard": {
            **inputs,
            "lut_budget": Sizes(min(least_luts, most_luts), most_luts),
            "tuple_size": [lut_size],
        },
        "scanning-wisard": {
            "lut_budget": Sizes(min(600 + 20 * sums, most_luts), most_luts),
            "table_budget": Sizes(min(1 << 20, max(1 << 13, sums << 10)), 1 << 20),
            INTERVAL: Sizes(1, 1 << 20),
        },
        "wisard-detector": {"lut_budget": Sizes(LEAST_BUDGET, most_luts), "tuple_size": [lut_size]},
        "elm": {**additive, "n_hidden": Sizes(4, 512), "hidden": ["dense", "sparse"]},
        BUDGETED + "elm": {
            "lut_budget": Sizes(min(4 * least_luts, most_luts), most_luts),
            "lut_size": [lut_size],
        },
        "online-elm": {
            **layered,
            "n_hidden": Sizes(4, 256),
            "activation": ["relu", "softplus"],
            "weight_bits": [2, 4, 6],
            "hidden_bits": [4, 6, 8],
        },
        "evolved-elm": {**additive, "n_hidden": Sizes(2, 32), "weight_bits": [2, 3, 4]},
        "voting-elm": {**additive, "n_hidden": Sizes(4, 64), "n_voters": [3, 5, 7]},
        "sphere-elm": {
            **layered,
            "selection": ["lp", "random"],
            "metric": ["l1", "l2", "linf"],
            "n_hidden": Sizes(4, 128),
            "max_candidates": Sizes(32, 512),
        },
    }
