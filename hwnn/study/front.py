"""Limits on a design, and the designs that no other beats."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from hwnn.errors import InputError
from hwnn.study.strategies import Outcome
from hwnn.study.trial import Record

LIMITED = {
    "max_luts": "lut",
    "max_latency": "worst_latency_cycles",
    "max_bram": "bram",
    "max_dsp": "dsp",
}


@dataclass(frozen=True)
class Limits:
    """What a design must meet to be on the front."""

    most: Mapping[str, Any]  # by the keys of LIMITED; None is no limit
    min_accuracy: float | None
    metric: str

    def __post_init__(self) -> None:
        for name, value in self.most.items():
            least = int(name in ("max_luts", "max_latency"))
            if value is not None and not (
                isinstance(value, Real) and least <= float(value) < np.inf
            ):
                option = "--" + name.replace("_", "-")
                raise InputError(f"{option} must be a number from {least} up, not {value!r}.")
        floor = self.min_accuracy
        if floor is not None and self.metric != "accuracy":
            raise InputError(
                "--min-accuracy is for classes. Leave it out with --regression or --scoring."
            )
        if floor is not None and not (isinstance(floor, Real) and 0 <= floor <= 1):
            raise InputError(f"--min-accuracy is a share from 0 to 1, such as 0.9, not {floor!r}.")

    def outcome(self, record: Record) -> Outcome | None:
        """None for a trial that failed or has no circuit."""
        if "circuit" not in record:
            return None
        circuit, score = record["circuit"], record["score"]
        excess = float(not circuit["fits"]) + (
            max(0, self.min_accuracy - score) if self.min_accuracy else 0
        )
        for name, most in self.most.items():
            if most is not None:
                excess += max(0, np.log1p(circuit[LIMITED[name]]) - np.log1p(most))
        error = score if self.metric == "rmse" else 1 - score
        return Outcome((error, circuit["lut"], circuit["worst_latency_cycles"]), excess)


def pareto(outcomes: Sequence[Outcome | None]) -> list[int]:
    """The places of those within limits that no other matches in every cost; the smallest first.

    Of equals, the earliest stays.
    """
    costs = {place: each.costs for place, each in enumerate(outcomes) if each and not each.excess}
    front: list[int] = []
    for place in sorted(costs, key=lambda place: (costs[place][1], *costs[place], place)):
        error, _, latency = costs[place]
        if not any(costs[kept][0] <= error and costs[kept][2] <= latency for kept in front):
            front.append(place)
    return front
