"""Compare models on the same splits."""

import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from hwnn.boards import load_board
from hwnn.compiler.options import Options as Hardware
from hwnn.errors import InputError
from hwnn.models.kinds import ALL_KINDS
from hwnn.models.parameters import check_choice, check_integer
from hwnn.study import detection, statistics, thesis
from hwnn.study.costs import FIGURES
from hwnn.study.datasets import Dataset, find_sources, read, reading_options
from hwnn.study.model_specs import ModelSpec, all_kinds, for_board, model_specs, swept
from hwnn.study.output import finish
from hwnn.study.published import published_points
from hwnn.study.results import Study, announce, check_outputs, details, metric_name, slug
from hwnn.study.runner import MAX_TRIALS, Runner, running
from hwnn.study.splits import Split, check_one_split, resample, rows_left
from hwnn.study.trial import Record, Trial, unpacked

RUNS = 10
TEST_SHARE = 1 / 3
CURVE_COSTS = ("lut", "latency_ns")

log = logging.getLogger(__name__)


def compare(
    data: Any,
    models: Any = None,
    *,
    settings: Mapping[str, Any] | None = None,
    sweep: Mapping[str, Any] | None = None,
    test: Any = None,
    test_share: float | None = None,
    folds: int | None = None,
    runs: int | None = None,
    protocol: str | None = None,
    regression: bool = False,
    scoring: Any = None,
    published: Any = None,
    baseline: bool = True,
    board: Any = None,
    arch: str | None = None,
    bus_width: int | None = None,
    interval: int | None = None,
    latency: int | None = None,
    clock_mhz: float | None = None,
    max_luts: int | None = None,
    hop: int | None = None,
    reloadable: bool = False,
    scores: bool = True,
    synth: bool = False,
    seed: int = 0,
    out: Any = None,
    figures: str | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    **reading: Any,
) -> pd.DataFrame:
    """One row for each data set and model; `attrs["study"]` has each trial and every setting.

    `data` is a file, a folder, (X, y), or a list or dict of those. `models` lists kinds, or maps
    names to kinds or estimators. `settings` maps "MODEL.NAME" or "NAME" to a value, and `sweep`
    maps them to lists of values, each of which gets a row. With `out`, that folder keeps finished
    trials and gets the tables and the page. `reading` takes `label`, `ignore`, `keep`, `header`,
    `decimal`, `window`, `stride`, `steps_last`, `group` and `normal`. The rest are the options of
    `hwnn compare`.
    """
    check_choice("--protocol", protocol, None, "thesis")
    check_integer("--folds", folds, 2, MAX_TRIALS, None)
    check_integer("--runs", runs, 1, MAX_TRIALS, None)
    check_outputs(seed, figures, out)
    check_one_split({"--test": test, "--test-share": test_share, "--folds": folds})
    if protocol and (regression or scoring or test is not None or test_share is not None):
        raise InputError(
            "--protocol thesis fixes the task and the splits. Only --folds goes with it."
        )
    models = thesis.MODELS if protocol and models is None else models
    named = all_kinds(regression) if models is None else models

    def specs_of(named: Any) -> list[ModelSpec]:
        specs = model_specs(named, settings, regression, baseline)
        return for_board(swept(specs, sweep, regression), board)

    specs = specs_of(named)
    if detecting := detection.are_detectors(specs, regression):
        specs, scoring = detection.with_own_baseline(specs), scoring or detection.SCORING
    metric = metric_name(regression, scoring)
    built: dict[str, Any] = {"arch": arch, "bus_width": bus_width, "interval": interval, "hop": hop}
    built |= {"latency": latency, "clock_mhz": clock_mhz, "max_luts": max_luts}
    built |= {"reloadable": reloadable or None}
    hardware = Hardware(None if board is None else load_board(board), scores=scores, **built)
    runs = runs or (1 if folds else thesis.RUNS if protocol else RUNS)

    sources = find_sources(data, test)
    sources = thesis.recognised(sources) if protocol else sources
    if len(sources) * len(specs) * runs * (folds or 1) > MAX_TRIALS:
        raise InputError(f"That is more than {MAX_TRIALS:,} trials. Lower --runs or --folds.")
    sets = [read(source, reading_options(reading), regression) for source in sources]
    if detecting:
        sets = [detection.flagged(rows, reading.get("normal")) for rows in sets]
    if models is None:
        specs = specs_of(all_kinds(regression, sets, settings))
    points, plans = published_points(published, metric, [rows.name for rows in sets]), []
    for rows in sets:
        if protocol:
            rows = thesis.prepared(rows)
            drawn = thesis.training_rows(rows)
        elif folds or rows.training_rows:
            drawn = None
            if test_share is not None:
                log.info("%s has test rows of its own, so --test-share is not for it.", rows.name)
        else:
            drawn = rows_left(
                rows, TEST_SHARE if test_share is None else test_share, "--test-share"
            )
        splits = resample(rows, runs, folds, drawn, seed=int(seed), plain=bool(protocol))
        own = [thesis.configured(each, rows.name) for each in specs] if protocol else specs
        plans.append(_Plan(rows, own, splits, hardware, synth, scoring))
        announce(rows, splits[0].describe(rows))

    jobs = [(plan.data, trial) for plan in plans for trial in plan.trials]
    options = {"protocol": protocol, "runs": runs, "folds": folds, "seed": seed, "synth": synth}
    study = Study.begin("compare", metric, hardware, options | built, points)
    with running(out, workers, scheduler) as runner:
        runner.stage("Trials", len(jobs))
        records = iter(runner.run(jobs))
        for plan in plans:
            plan.report(study, [next(records) for _ in plan.trials], bool(protocol and not folds))
        if not any(row["trials"] for row in study["results"]):
            raise InputError(f"Every trial failed. The first said: {study['failures'][0]['error']}")
        models = {} if out is None else _saved_winners(plans, study, runner, Path(out))
    return finish(study, out, figures, models)


def _saved_winners(
    plans: list["_Plan"], study: Study, runner: Runner, out: Path
) -> dict[str, bytes]:
    """For each set, the best of hwnn's models as the first split trained it, by file name."""
    winners, jobs, files = [], [], {}
    for number, plan in enumerate(plans, 1):
        own = [row for row in study["results"] if row["dataset"] == plan.data.name]
        if best := plan.best([row for row in own if row["kind"] in ALL_KINDS]):
            winners.append((f"{number:02}-{slug(best['dataset'])}-{slug(best['model'])}.pkl", best))
            trial = plan.trials[own.index(best)]
            jobs.append((plan.data, replace(trial, hardware=None, extras=("model",))))
    runner.stage("Saving the best", len(jobs))
    for (name, row), record in zip(winners, runner.run(jobs), strict=True):
        if "model" in record:
            files[name], row["file"] = unpacked(record["model"]), str(out / name)
    return files


class _Plan:
    """The trials of one data set, and what they add up to."""

    def __init__(
        self,
        data: Dataset,
        specs: list[ModelSpec],
        splits: list[Split],
        hardware: Hardware,
        synth: bool,
        scoring: Any,
    ) -> None:
        self.data, self.specs, self.splits = data, specs, splits
        self.metric = metric_name(data.regression, scoring)
        self.same_rows = len(splits) == 1 or not (splits[0].folds or splits[0].training_rows)
        extras = ("times", "confusion", *(["losses"] if self.same_rows else []))
        self.trials = [
            # The first split's model stands for them all in memory, and but for a curve's
            # points, in hardware.
            Trial(spec, split, split.model_seed, hardware, synth, (*extras, "memory", "pictures"))
            if split is splits[0]
            else Trial(spec, split, split.model_seed, hardware, synth, extras)
            if spec.curve
            else Trial(spec, split, split.model_seed, extras=extras)
            for split in splits
            for spec in specs
        ]
        self.trials = [replace(trial, scoring=scoring) for trial in self.trials]

    def best(self, rows: list[Record]) -> Record | None:
        scored = [row for row in rows if row["trials"]]
        pick = min if self.metric == "rmse" else max
        return pick(scored, key=lambda row: row[self.metric], default=None)

    def report(self, study: Study, records: list[Record], thesis_runs: bool) -> None:
        data, step = self.data, len(self.specs)
        for trial, record in zip(self.trials, records, strict=True):
            where: Record = {"dataset": data.name, "model": trial.spec.name}
            where |= {"run": trial.split.run, "fold": trial.split.fold}
            row = study.add_trial(where, trial, record)
            row |= {name: record.get("circuit", {}).get(name) for name in CURVE_COSTS}
        by_model = {each.name: records[place::step] for place, each in enumerate(self.specs)}
        rows = [self._row(each, by_model[each.name], thesis_runs) for each in self.specs]
        pairs = self._pairs(by_model)
        if best := self.best(rows):
            best["best"] = True
            for row in rows:
                names = {row["model"], best["model"]}
                found = (pair for pair in pairs if {pair["model"], pair["other"]} == names)
                row["p_value"] = next((pair["p_holm"] for pair in found), None)
        test = statistics.BY_ROW if self.same_rows else statistics.RESAMPLED
        split = self.splits[0].describe(data)
        study["datasets"].append(data.describe() | {"split": split, "paired_test": test})
        study["results"] += [row | {"paired_test": test} for row in rows]
        study["pairs"] += pairs
        study["details"] += [
            details(data, name, each[0], _summed_confusion(each)) for name, each in by_model.items()
        ]

    def _row(self, spec: ModelSpec, records: list[Record], thesis_runs: bool) -> Record:
        good = [record for record in records if "error" not in record]

        def mean(name: str) -> float | None:
            return float(np.mean([record[name] for record in good])) if good else None

        spread = float(np.std([each["score"] for each in good], ddof=1)) if good[1:] else None
        row: Record = {"dataset": self.data.name, "model": spec.name, "kind": spec.kind}
        row |= {self.metric: mean("score"), f"{self.metric}_std": spread}
        return {
            **row,
            **({"thesis_accuracy": thesis.published(spec, self.data)} if thesis_runs else {}),
            "best": False,
            "p_value": None,
            "trials": len(good),
            "failed": len(records) - len(good),
            **{name: mean(name) for name in ("train_seconds", "predict_seconds", "model_bytes")},
            "peak_memory_bytes": records[0].get("peak_memory_bytes"),
            **{name: records[0].get("circuit", {}).get(name) for name in FIGURES},
            **_cost_spreads(records if spec.curve else []),
            "curve": spec.curve,
            "file": None,
            "settings": spec.settings,
            "seed": self.splits[0].seed,
            "data_hash": self.data.digest,
        }

    def _pairs(self, by_model: Mapping[str, list[Record]]) -> list[Record]:
        pairs: list[Record] = []
        for one, other in combinations(by_model, 2):
            both = [
                pair
                for pair in zip(by_model[one], by_model[other], strict=True)
                if not any("error" in record for record in pair)
            ]
            if not both or (
                self.same_rows and self.metric not in ("accuracy", "rmse")
            ):  # no loss a row
                continue
            gaps = np.array([a["score"] - b["score"] for a, b in both])
            if self.same_rows:
                p_value = statistics.row_t_test(
                    np.array([_losses(a) - _losses(b) for a, b in both])
                )
            else:
                ratio = np.mean([a["test_rows"] / a["training_rows"] for a, _ in both])
                p_value = statistics.corrected_t_test(gaps, float(ratio))
            if p_value is not None:
                names = {"dataset": self.data.name, "model": one, "other": other}
                pairs.append(names | {"difference": float(gaps.mean()), "p": p_value})
        adjusted = statistics.holm([pair["p"] for pair in pairs])
        return [pair | {"p_holm": p} for pair, p in zip(pairs, adjusted, strict=True)]


def _cost_spreads(records: list[Record]) -> Record:
    """Each cost's mean and standard deviation over the runs that have a circuit."""
    spreads: Record = {}
    for name in CURVE_COSTS:
        costs = [record["circuit"][name] for record in records if "circuit" in record]
        spreads[f"mean_{name}"] = float(np.mean(costs)) if costs else None
        spreads[f"mean_{name}_std"] = float(np.std(costs, ddof=1)) if costs[1:] else None
    return spreads


def _losses(record: Record) -> np.ndarray:
    return np.frombuffer(unpacked(record["losses"]), "<f8")


def _summed_confusion(records: Sequence[Record]) -> list[list[int]]:
    counts: Counter[tuple[int, int]] = Counter()
    for record in records:
        counts.update({(truth, said): rows for truth, said, rows in record.get("confusion", ())})
    return [[*pair, rows] for pair, rows in sorted(counts.items())]
