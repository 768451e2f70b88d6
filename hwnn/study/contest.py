"""Try the kinds that suit some rows, within a board's room, and train the best."""

from dataclasses import dataclass, field, replace
from itertools import compress, product
from math import prod
from typing import Any, NamedTuple

import numpy as np
from joblib import cpu_count

from hwnn.compiler.options import Options
from hwnn.data.table import counted
from hwnn.errors import DoesNotFit, InputError
from hwnn.models.kinds import DEFAULT_LUT_BUDGET
from hwnn.models.related.splitter import Fold, in_reach
from hwnn.study.datasets import Dataset
from hwnn.study.holding_out import scoring_folds
from hwnn.study.model_specs import ModelSpec
from hwnn.study.room import Room
from hwnn.study.runner import Runner, running
from hwnn.study.splits import Split
from hwnn.study.trial import Record, Trial, model_of, unpacked

MOST_ROWS = 8000  # that train in a trial
INNER_FOLDS = 2  # with which a model in a trial chooses its settings, as trials have folds too
EQUAL = 0.01  # a loss within this share of the least counts as no worse
MOST_KINDS = 5
LONGEST_FLAT_WINDOW = 2048  # readings; a kind that has no front end is not tried on more


@dataclass(eq=False)
class Tried:
    """A kind with its settings, and how it has done so far."""

    spec: ModelSpec
    hardware: Options
    losses: list[np.ndarray] = field(default_factory=list)  # of each scored row, fold by fold
    answers: list[np.ndarray] = field(default_factory=list)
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

    def take(self, record: Record, data: Dataset) -> None:
        if self.admit(record):
            self.losses.append(np.frombuffer(unpacked(record["losses"]), "<f8"))
            self.answers.append(_answers(record, data))

    @property
    def rows(self) -> int:
        return sum(map(len, self.losses))

    @property
    def loss(self) -> float:
        return float(np.concatenate(self.losses).mean())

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


def suited(data: Dataset, room: Room, shared: dict[str, Any]) -> list[Tried]:
    """Slowest first, so that the workers finish together. All get the `shared` settings."""
    shape = data.row_shape or ()
    hardware = room.hardware
    image = {"image_shape": shape} if len(shape) == 3 else {}
    field = []
    if len(shape) == 2 or (shape and not data.regression):
        settings = room.settings("scanning-wisard") | shared
        field.append(Tried(ModelSpec("scanning-wisard", "scanning-wisard", settings), hardware))
    for kind in ("tuned-wisard", "elm"):
        # Few rows gain next to nothing from more LUTs than the usual, which only take longer.
        luts = min(room.max_luts or DEFAULT_LUT_BUDGET, max(DEFAULT_LUT_BUDGET, len(data)))
        settings = room.settings(kind) | {"lut_budget": luts}
        name = f"{kind}, as logic" if len(shape) == 2 else f"{kind}, a sample a clock"
        spec = ModelSpec(name, kind, settings | image | shared)
        field.append(Tried(spec, replace(hardware, arch="logic")))
    field.append(Tried(ModelSpec("elm", "elm", shared), replace(hardware, arch="mac")))
    if not data.regression and (len(shape) != 2 or prod(shape) <= LONGEST_FLAT_WINDOW):
        field.append(Tried(ModelSpec("wisard", "wisard", shared), hardware))
    return field


class Winner(NamedTuple):
    """The best model, trained on every row, and how it was found."""

    model: Any
    kind: str
    field: list[Tried]  # the best first
    answers: np.ndarray | None  # to the rows of the scoring folds


def winner(
    data: Dataset, folds: list[Fold], room: Room, seed: int, shared: dict[str, Any]
) -> Winner:
    """No row of the scoring `folds`, if there are any, helps to choose the kind that answers it.

    One fold is kept out of the contest, and a twin of the winner answers it. Several folds are
    the contest, and each is answered by the kind that did best on the others.
    """
    everything, apart = np.arange(len(data)), len(folds) == 1
    with running(None, min(cpu_count(), MOST_KINDS), None, forked=True) as runner:
        seen = data.divided(folds[0].train, everything[:0]) if apart else data
        trials = folds if len(folds) > 1 else _trial_folds(seen, seed)
        field = ranked(seen, trials, room, runner, seed, shared)
        answers = _answers_by_others(field, len(folds)) if len(folds) > 1 else None
        for tried in (each for each in field if each.usable):
            whole = Trial(tried.spec, Split(), seed, tried.hardware, extras=("model", "threads"))
            jobs = [(data.divided(everything, everything[:1]), whole)]
            if apart:
                twin = replace(whole, hardware=None, extras=("answers",))
                jobs.append((data.divided(*folds[0]), twin))
            runner.stage(f"Training {tried.spec.name}", len(jobs))
            (record, *twins), before = runner.run(jobs), tried.out
            if not tried.admit(record):  # more rows can make a model with no budget larger
                continue
            tried.out = before
            if twins and "answers" in twins[0]:
                answers = _answers(twins[0], jobs[1][0])
            return Winner(model_of(record), tried.spec.kind, field, answers)
    raise DoesNotFit(f"Trained on all rows, no model fits. {field[0].out}")


def _trial_folds(data: Dataset, seed: int) -> list[Fold]:
    try:
        return scoring_folds(data, seed)
    except InputError as error:
        raise InputError(f"The kinds cannot be compared, so name a KIND. {error}") from None


def _answers(record: Record, data: Dataset) -> np.ndarray:
    answers = np.array(record["answers"])
    return answers if data.regression else np.asarray(data.classes)[answers]


def _answers_by_others(field: list[Tried], folds: int) -> np.ndarray | None:
    """A fold is answered by the best kind on the folds before it; the first, on the second."""
    answers = []
    for fold in range(folds):
        able = [each for each in field if len(each.losses) > max(1, fold)]
        if not able:
            return None
        judges = slice(fold) if fold else slice(1, 2)
        losses = [(np.concatenate(each.losses[judges]).sum(), each.spec.name) for each in able]
        answers.append(able[losses.index(min(losses))].answers[fold])
    return np.concatenate(answers)


def ranked(
    data: Dataset, folds: list[Fold], room: Room, runner: Runner, seed: int, shared: dict[str, Any]
) -> list[Tried]:
    """The best first, or the smallest of those that are as good."""
    everyone = field = suited(data, room, shared)
    random = np.random.default_rng(seed)
    # Two folds at a time keep the workers busy, and the second chooses the kind for the first.
    for first in range(0, len(folds), 2):
        parts = [_trial_rows(data, fold, random) for fold in folds[first : first + 2]]
        turns, jobs = list(product(field, parts)), []
        for tried, part in turns:
            hardware = tried.hardware if not first and part is parts[0] else None
            trial = Trial(tried.spec, Split(), seed, hardware, extras=("losses", "answers"))
            jobs.append((part, trial))
        runner.stage(
            f"Trying {counted(len(field), 'model')} on {counted(len(parts), 'fold')}", len(jobs)
        )
        for (tried, part), record in zip(turns, runner.run(jobs), strict=True):
            if tried.usable:
                tried.take(record, part)
        field = [each for each in field if each.usable]
        field = _in_reach(field) if len(folds) > 1 else field
    if not field:
        raise InputError(f"No kind of model suits. {everyone[0].spec.name}: {everyone[0].out}")
    as_good = (1 + EQUAL) * min(each.loss for each in field)

    def rank(tried: Tried) -> tuple[float, ...]:
        loss = max(as_good, tried.loss) if tried.usable else np.inf
        return tried not in field, loss, tried.circuit.get("lut", 0)

    return sorted(everyone, key=rank)


def _trial_rows(data: Dataset, fold: Fold, random: np.random.Generator) -> Dataset:
    train = np.sort(random.permutation(fold.train)[:MOST_ROWS])
    relations = replace(data.relations(train), most_trial_folds=INNER_FOLDS)
    return replace(data.divided(train, fold.test), handed_down=relations)


def _in_reach(field: list[Tried]) -> list[Tried]:
    kept = in_reach(np.array([np.concatenate(tried.losses) for tried in field])) if field else ()
    for tried in compress(field, np.logical_not(kept)):
        tried.out = "It fell behind on the first folds, and got no more."
    return [tried for tried in field if not tried.out]
