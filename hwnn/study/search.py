"""The loop of a search: ask for a batch, run it, and tell the results, within a budget."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from time import monotonic
from typing import Any, NamedTuple

from hwnn.compiler.options import Options as Hardware
from hwnn.errors import CheckFailed, DoesNotFit, InputError
from hwnn.study.costs import FIGURES
from hwnn.study.datasets import Dataset
from hwnn.study.front import Limits, pareto
from hwnn.study.results import Study, slug
from hwnn.study.runner import Runner
from hwnn.study.splits import Split
from hwnn.study.strategies import Outcome, Strategy
from hwnn.study.trial import Record, Trial

ENDING_SHARE, ENDING_SECONDS = 0.15, 8  # of the budget, for the page and the files: the lesser
HOPELESS_TRIALS = 64
NO_NETWORK = "A floating-point model has no circuit."


class SearchBudget(NamedTuple):
    """When a search stops, and how many designs it proposes at a time."""

    trials: int | None
    seconds: float | None
    started: float  # by `time.monotonic`
    batch: int


@dataclass
class Search:
    """The trials so far, in the order in which they were asked for."""

    data: Dataset  # training and validation rows alone
    hardware: Hardware
    limits: Limits
    seed: int
    scoring: Any = None
    trials: list[Trial] = field(default_factory=list)
    records: list[Record] = field(default_factory=list)
    outcomes: list[Outcome | None] = field(default_factory=list)

    def run(self, runner: Runner, chooser: Strategy, name: str, budget: SearchBudget) -> None:
        """Batches are whole and told in order, so that no result depends on who finished first.

        A resumed search asks for the same trials again, and then spends the time that was left.
        """
        most = min(filter(None, (budget.trials, chooser.total)), default=None)
        runner.stage("Designs", most)
        earlier = runner.store.get(name) or {"trials": 0, "seconds": 0, "budget": None}
        began = budget.started
        while (done := len(self.trials)) != most:
            trials = [
                Trial(
                    each.spec,
                    Split(),
                    self.seed,
                    replace(self.hardware, interval=each.interval),
                    scoring=self.scoring,
                )
                for each in chooser.ask(budget.batch)
            ][: most and most - done]
            jobs = [(self.data, trial) for trial in trials]
            records = runner.run(again := jobs[: max(0, earlier["trials"] - done)])
            if again:
                began = monotonic() - earlier["seconds"]
            spent = budget.seconds is not None and budget.seconds <= (earlier["budget"] or 0)
            if len(again) < len(jobs) and not spent:
                deadline = budget.seconds and began + self._share(budget.seconds, runner)
                records += runner.run(jobs[len(again) :], deadline)
                state = {"trials": done + len(records), "seconds": monotonic() - began}
                ended = budget.seconds if len(records) < len(jobs) else None
                if state["trials"]:
                    runner.store.put(name, state | {"budget": ended})
            outcomes = [self.limits.outcome(record) for record in records]
            self.trials += trials[: len(records)]
            self.records += records
            self.outcomes += outcomes
            if len(records) < len(jobs):
                return
            if len(self.trials) >= HOPELESS_TRIALS and not any(self.outcomes):
                return  # a setting that no model takes
            chooser.tell(outcomes)

    def _share(self, seconds: float, runner: Runner) -> float:
        """What the search may take of the budget: the front is trained again at the end."""
        again = [self.records[place]["seconds"] for place in pareto(self.outcomes)] or [0]
        ending = max(sum(again) / runner.workers.count, *again)
        # A worker that the deadline stops must start again, which on a busy machine takes long.
        ending += min(ENDING_SHARE * seconds, ENDING_SECONDS) + (runner.start_seconds or 0)
        return seconds - min(ending, seconds / 2)

    def front(self) -> list[int]:
        if front := pareto(self.outcomes):
            return front
        if not self.trials:
            raise CheckFailed("No trial finished in the time. Raise --time, or give --trials.")
        if not any(self.outcomes):
            first = self.records[0]
            cause = first.get("error") or first.get("circuit_error") or NO_NETWORK
            raise InputError(f"Every trial failed. The first said: {cause}")
        nearest = min((each.excess, place) for place, each in enumerate(self.outcomes) if each)[1]
        record = self.records[nearest]
        circuit = record["circuit"]
        raise DoesNotFit(
            f"None of {len(self.trials):,} designs keeps the limits and fits the board. By the "
            f"formula, the nearest takes {circuit['lut']:,} LUTs, {circuit['bram']:g} block RAMs, "
            f"{circuit['dsp']:,} DSPs and {circuit['worst_latency_cycles']:,} cycles, and scores "
            f"{record['score']:.4g}. Loosen the limits, or search for longer."
        )

    def report(self, study: Study, finals: Mapping[int, Record]) -> list[tuple[Record, Record]]:
        """Add every trial to the study. Returns each of the front: a row and its record."""
        metric = study["metric"]
        # Synthesis may have moved a design past a limit or behind another. Test scores may not.
        places = list(finals)
        judged = [
            self.limits.outcome(finals[n] | {"score": self.records[n]["score"]}) for n in places
        ]
        front = [places[index] for index in pareto(judged)]
        for place, (trial, record) in enumerate(zip(self.trials, self.records, strict=True)):
            where = {"dataset": self.data.name, "model": trial.spec.name, "trial": place}
            row, outcome = study.add_trial(where, trial, record), self.outcomes[place]
            row |= {
                f"validation_{metric}": row.pop(metric),
                "validation_rows": row.pop("test_rows"),
            }
            row |= {name: record.get("circuit", {}).get(name) for name in (*FIGURES, "interval")}
            row |= {"within_limits": bool(outcome and not outcome.excess), "front": place in front}
            study.add_failures(where, finals.get(place, {}))
        if not front:
            errors = (each.get("error") or each.get("circuit_error") for each in finals.values())
            if error := next(filter(None, errors), None):
                raise CheckFailed(f"The front could not be finished: {error}")
            raise DoesNotFit(
                "By Yosys's count no design of the front keeps the limits. Loosen them."
            )
        return [
            (self._row(f"{number:02}", place, finals[place], metric), finals[place])
            for number, place in enumerate(front, 1)
        ]

    def _row(self, number: str, place: int, final: Record, metric: str) -> Record:
        spec = self.trials[place].spec
        return {
            "dataset": self.data.name,
            "model": f"{number}-{slug(spec.name)}",
            "kind": spec.kind,
            f"validation_{metric}": self.records[place]["score"],
            f"test_{metric}": final["score"],
            **{name: final["circuit"][name] for name in (*FIGURES, "interval")},
            "model_bytes": final["model_bytes"],
            "settings": spec.settings,
            "seed": self.seed,
            "trial": place,
        }
