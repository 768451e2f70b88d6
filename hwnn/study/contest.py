"""Try the kinds that suit some rows, within a board's room, and rank them."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from hwnn.compiler.options import Options
from hwnn.errors import InputError
from hwnn.models import kinds
from hwnn.study.datasets import Dataset
from hwnn.study.holding_out import FOLDS, Rows
from hwnn.study.model_specs import ModelSpec
from hwnn.study.runner import running
from hwnn.study.splits import Split
from hwnn.study.trial import Record, Trial, unpacked

ENOUGH_ROWS = 600  # folds are added until so many rows have been scored
MOST_ROWS = 8000  # that train in a trial
BEHIND = 1.5  # standard errors behind the leader, at which an entrant is dropped
EQUAL = 0.01  # a loss within this share of the least counts as no worse
ROOM = 0.7  # of a board's LUTs


@dataclass(eq=False)
class Entrant:
    """A kind with its settings, and how it has done so far."""

    spec: ModelSpec
    hardware: Options
    losses: np.ndarray = field(default_factory=lambda: np.zeros(0))  # of each scored row
    circuit: dict[str, Any] = field(default_factory=dict)
    out: str | None = None  # why it left the contest
    usable: bool = True

    def take(self, record: Record) -> None:
        self.circuit = record.get("circuit", self.circuit)
        self.out = record.get("error") or record.get("circuit_error")
        if not (self.out or self.circuit["fits"]):
            self.out = "It does not fit the board."
        self.usable = not self.out
        if self.usable:
            self.losses = np.append(self.losses, np.frombuffer(unpacked(record["losses"]), "<f8"))

    def describe(self, regression: bool) -> dict[str, Any]:
        loss = float(self.losses.mean()) if self.usable else None
        score = "validation_rmse" if regression else "validation_accuracy"
        return {
            "name": self.spec.name,
            "kind": self.spec.kind,
            "settings": self.spec.settings,
            score: None if loss is None else loss**0.5 if regression else 1 - loss,
            "validation_rows": len(self.losses),
            **{key: self.circuit.get(key) for key in ("lut", "latency_cycles", "cost_source")},
            "dropped": self.out,
        }


def sized(kind: str, hardware: Options) -> dict[str, int]:
    """The settings that train a kind for this board and `max_luts`; none if it has no budget."""
    target = hardware.target
    luts = hardware.max_luts or min(kinds.DEFAULT_LUT_BUDGET, ROOM * target.board.capacity["lut"])
    known = kinds.estimator_class(kind)().get_params()
    if "lut_budget" not in known:
        return {}
    sizes = [name for name in ("lut_size", "tuple_size") if name in known][:1]
    return {"lut_budget": int(luts), **dict.fromkeys(sizes, target.family.fabric.lut_size)}


def entrants(data: Dataset, hardware: Options) -> list[Entrant]:
    """Slowest first, so that the workers finish together."""
    shape = data.row_shape or ()
    image = {"image_shape": shape} if len(shape) == 3 else {}
    field = []
    if shape and not data.regression:
        settings = sized("scanning-wisard", hardware)
        field.append(Entrant(ModelSpec("scanning-wisard", "scanning-wisard", settings), hardware))
    for kind in ("elm", "tuned-wisard"):
        spec = ModelSpec(f"{kind}, a sample a clock", kind, sized(kind, hardware) | image)
        field.append(Entrant(spec, replace(hardware, arch="logic")))
    field.append(Entrant(ModelSpec("elm", "elm", {}), replace(hardware, arch="mac")))
    if not data.regression:
        field.append(Entrant(ModelSpec("wisard", "wisard", {}), hardware))
    return field


def ranked(rows: Rows, hardware: Options, workers: int | None = None) -> list[Entrant]:
    """The best first, or the smallest of those that are as good. Only `rows` are seen."""
    everyone = field = entrants(rows.data, hardware)
    random, scored = np.random.default_rng(rows.seed), 0
    with running(None, workers, None) as runner:
        for fold in range(FOLDS):
            train, test = rows.fold(fold)
            if len(train) < 2 or not len(test):
                continue
            data = rows.data.divided(np.sort(random.permutation(train)[:MOST_ROWS]), test)
            runner.stage(f"Trying {len(field)} models", len(field))
            trials = [
                Trial(e.spec, Split(), rows.seed, e.hardware, extras=("losses",)) for e in field
            ]
            records = runner.run([(data, trial) for trial in trials])
            for entrant, record in zip(field, records, strict=True):
                entrant.take(record)
            field, scored = _in_reach([each for each in field if each.usable]), scored + len(test)
            if len(field) < 2 or scored >= ENOUGH_ROWS:
                break
    if not scored:
        raise InputError("There are too few rows or groups to compare models. Name a KIND.")
    if not field:
        raise InputError(f"No kind of model suits. {everyone[0].spec.name}: {everyone[0].out}")
    as_good = (1 + EQUAL) * min(each.losses.mean() for each in field)

    def rank(entrant: Entrant) -> tuple[float, ...]:
        loss = max(as_good, entrant.losses.mean()) if entrant.usable else np.inf
        return entrant not in field, loss, entrant.circuit.get("lut", 0)

    return sorted(everyone, key=rank)


def _in_reach(field: list[Entrant]) -> list[Entrant]:
    for entrant in field:
        gaps = entrant.losses - min(field, key=lambda each: each.losses.mean()).losses
        if gaps.mean() > BEHIND * gaps.std() / np.sqrt(len(gaps)):
            entrant.out = "It fell behind."
    return [entrant for entrant in field if not entrant.out]
