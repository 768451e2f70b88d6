"""Try the kinds that suit some rows, within a board's room, and train the best."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from joblib import cpu_count

from hwnn.compiler.options import Options
from hwnn.errors import DoesNotFit, InputError
from hwnn.models import kinds
from hwnn.study.datasets import Dataset
from hwnn.study.holding_out import FOLDS, Rows, held_out_scores
from hwnn.study.model_specs import ModelSpec
from hwnn.study.runner import Runner, running
from hwnn.study.splits import Split
from hwnn.study.trial import Record, Trial, model_of, unpacked

ENOUGH_ROWS = 600  # folds are added until so many rows have been scored
OWN_ROWS = 1500  # the most that a trainer holds out by itself
MOST_ROWS = 8000  # that train in a trial
BEHIND = 1.5  # standard errors behind the leader, at which a model is dropped
EQUAL = 0.01  # a loss within this share of the least counts as no worse
MOST_KINDS = 5
ROOM = 0.7  # of a board's LUTs


@dataclass(eq=False)
class Tried:
    """A kind with its settings, and how it has done so far."""

    spec: ModelSpec
    hardware: Options
    losses: np.ndarray = field(default_factory=lambda: np.zeros(0))  # of each scored row
    own: tuple[float, int] = 0, 0  # the loss of the rows that its trainer held out, and how many
    circuit: dict[str, Any] = field(default_factory=dict)
    out: str | None = None  # why it left the contest
    usable: bool = True

    def admit(self, record: Record) -> bool:
        self.circuit = record.get("circuit", self.circuit)
        self.out = record.get("error") or record.get("circuit_error")
        if not (self.out or self.circuit["fits"]):
            self.out = "It does not fit the board."
        self.usable = not self.out
        return self.usable

    def take(self, record: Record, with_own: bool) -> None:
        if self.admit(record):
            self.losses = np.append(self.losses, np.frombuffer(unpacked(record["losses"]), "<f8"))
            if with_own and record["validation_loss"] is not None:
                self.own = record["validation_loss"], min(OWN_ROWS, record["training_rows"])

    @property
    def rows(self) -> int:
        return len(self.losses) + self.own[1]

    @property
    def loss(self) -> float:
        return float(self.losses.sum() + self.own[0] * self.own[1]) / self.rows

    def describe(self, regression: bool) -> dict[str, Any]:
        loss = self.loss if self.usable else None
        score = "validation_rmse" if regression else "validation_accuracy"
        return {
            "name": self.spec.name,
            "kind": self.spec.kind,
            "settings": self.spec.settings,
            score: None if loss is None else loss**0.5 if regression else 1 - loss,
            "validation_rows": self.rows,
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


def suited(data: Dataset, hardware: Options) -> list[Tried]:
    """Slowest first, so that the workers finish together."""
    shape = data.row_shape or ()
    image = {"image_shape": shape} if len(shape) == 3 else {}
    field = []
    if shape and not data.regression:
        settings = sized("scanning-wisard", hardware)
        field.append(Tried(ModelSpec("scanning-wisard", "scanning-wisard", settings), hardware))
    for kind in ("tuned-wisard", "elm"):
        settings = sized(kind, hardware)
        # Few rows gain next to nothing from more LUTs than the usual, which only take longer.
        settings["lut_budget"] = min(
            settings["lut_budget"], max(kinds.DEFAULT_LUT_BUDGET, len(data))
        )
        spec = ModelSpec(f"{kind}, a sample a clock", kind, settings | image)
        field.append(Tried(spec, replace(hardware, arch="logic")))
    field.append(Tried(ModelSpec("elm", "elm", {}), replace(hardware, arch="mac")))
    if not data.regression:
        field.append(Tried(ModelSpec("wisard", "wisard", {}), hardware))
    return field


class Winner(NamedTuple):
    """The best model, trained on every row, and how it was found."""

    model: Any
    kind: str
    field: list[Tried]  # the best first
    held_out: dict[str, Any]


def winner(rows: Rows, hardware: Options, held_out: bool) -> Winner:
    """With `held_out`, the first fold has no say in the choice, and scores a twin of the winner."""
    data, (train, test) = rows.data, rows.fold(0)
    everything = np.arange(len(data))
    with running(None, min(cpu_count(), MOST_KINDS), None, forked=True) as runner:
        field = ranked(rows.some(train) if held_out else rows, hardware, runner)
        for tried in (each for each in field if each.usable):
            whole = Trial(
                tried.spec, Split(), rows.seed, tried.hardware, extras=("model", "threads")
            )
            jobs = [(data.divided(everything, everything[:1]), whole)]
            if held_out and len(test):
                twin = replace(whole, hardware=None, extras=("answers",))
                jobs.append((data.divided(train, test), twin))
            runner.stage(f"Training {tried.spec.name}", len(jobs))
            (record, *twins), before = runner.run(jobs), tried.out
            if not tried.admit(record):  # more rows can make a model with no budget larger
                continue
            tried.out, scores = before, {}
            if answers := twins and twins[0].get("answers"):
                answers = np.array(answers) if data.regression else data.classes[answers]
                scores = held_out_scores(answers, rows)
            return Winner(model_of(record), tried.spec.kind, field, scores)
    raise DoesNotFit(f"Trained on all rows, no model fits. {field[0].out}")


def ranked(rows: Rows, hardware: Options, runner: Runner) -> list[Tried]:
    """The best first, or the smallest of those that are as good. Only `rows` are seen.

    One fold of a small table says little, so the rows that each trainer held out count too. Those
    are drawn at random, so rows that are tied together get more folds instead.
    """
    everyone = field = suited(rows.data, hardware)
    random, scored = np.random.default_rng(rows.seed), 0
    for fold in range(FOLDS):
        train, test = rows.fold(fold)
        if len(train) < 2 or not len(test):
            continue
        data = rows.data.divided(np.sort(random.permutation(train)[:MOST_ROWS]), test)
        runner.stage(f"Trying {len(field)} models", len(field))
        trials = [Trial(e.spec, Split(), rows.seed, e.hardware, extras=("losses",)) for e in field]
        with_own = rows.are_independent and len(test) < ENOUGH_ROWS
        for tried, record in zip(field, runner.run([(data, each) for each in trials]), strict=True):
            tried.take(record, with_own)
        field, scored = [each for each in field if each.usable], scored + len(test)
        if with_own:
            break
        if len(field := _in_reach(field)) < 2 or scored >= ENOUGH_ROWS:
            break
    if not scored:
        raise InputError("There are too few rows or groups to compare models. Name a KIND.")
    if not field:
        raise InputError(f"No kind of model suits. {everyone[0].spec.name}: {everyone[0].out}")
    as_good = (1 + EQUAL) * min(each.loss for each in field)

    def rank(tried: Tried) -> tuple[float, ...]:
        loss = max(as_good, tried.loss) if tried.usable else np.inf
        return tried not in field, loss, tried.circuit.get("lut", 0)

    return sorted(everyone, key=rank)


def _in_reach(field: list[Tried]) -> list[Tried]:
    for tried in field:
        gaps = tried.losses - min(field, key=lambda each: each.loss).losses
        if gaps.mean() > BEHIND * gaps.std() / np.sqrt(len(gaps)):
            tried.out = "It fell behind."
    return [tried for tried in field if not tried.out]
