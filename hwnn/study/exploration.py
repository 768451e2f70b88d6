"""Search kinds and settings for the front of accuracy, LUTs and latency."""

import logging
import os
import shlex
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from time import monotonic
from typing import Any

import numpy as np
import pandas as pd

from hwnn.boards import load_board
from hwnn.compiler.options import Options as Hardware
from hwnn.errors import InputError
from hwnn.inputs.coder_fit import fit_coder
from hwnn.models.parameters import check_choice, check_integer, check_positive
from hwnn.study import detection
from hwnn.study.baseline import LINEAR
from hwnn.study.datasets import Dataset, find_sources, read, reading_options
from hwnn.study.forest_search import ForestSearch
from hwnn.study.front import Limits
from hwnn.study.model_specs import ModelSpec, all_kinds, model_specs
from hwnn.study.output import finish
from hwnn.study.published import published_points
from hwnn.study.results import Study, announce, check_outputs, details, metric_name
from hwnn.study.runner import MAX_TRIALS, running
from hwnn.study.search import Search, SearchBudget
from hwnn.study.spaces import spaces, with_budgeted_elms
from hwnn.study.splits import Split, check_one_split, require_unrelated_rows, rows_left
from hwnn.study.strategies import ExhaustiveSearch, Strategy
from hwnn.study.trial import Record, identity, model_of, unpacked

SECONDS = 120
TEST_SHARE = 0.2
FINAL_EXTRAS = ("confusion", "pictures", "model")

log = logging.getLogger(__name__)


def explore(
    data: Any,
    board: Any = None,
    models: Any = None,
    *,
    settings: Mapping[str, Any] | None = None,
    time: float | None = None,
    trials: int | None = None,
    max_luts: int | None = None,
    max_latency: int | None = None,
    max_bram: float | None = None,
    max_dsp: int | None = None,
    min_accuracy: float | None = None,
    strategy: str = "forest",
    bits: tuple[int, int] | None = None,
    batch: int = 8,
    test: Any = None,
    test_share: float | None = None,
    validation_share: float = 0.25,
    regression: bool = False,
    scoring: Any = None,
    published: Any = None,
    scores: bool = True,
    synth: bool = False,
    seed: int = 0,
    out: Any = None,
    figures: str | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    **reading: Any,
) -> pd.DataFrame:
    """The front, smallest first, with each trained `estimator`; `attrs["study"]` has each trial.

    `time` is in seconds. With `out`, that folder keeps finished trials and gets the front's model
    files, the tables and the page. The other arguments are as in `compare` and `hwnn explore`.
    """
    started = monotonic()
    check_choice("--strategy", strategy, "forest", "thesis")
    check_positive("--time", time, None)
    check_integer("--trials", trials, 1, MAX_TRIALS, None)
    check_integer("--batch", batch, 1, 1024)
    check_outputs(seed, figures, out)
    if bits is not None and strategy != "thesis":
        raise InputError("--bits is the range of --strategy thesis. Give both or neither.")
    check_one_split({"--test": test, "--test-share": test_share})
    most: Record = {"max_luts": max_luts, "max_latency": max_latency}
    most |= {"max_bram": max_bram, "max_dsp": max_dsp}
    hardware = Hardware(None if board is None else load_board(board), scores=scores)
    models = ["wisard"] if strategy == "thesis" and models is None else models
    chosen = model_specs(all_kinds(regression) if models is None else models, settings, regression)
    if any(each.kind == LINEAR for each in chosen):
        raise InputError("linear has no circuit to explore. Leave it out of --models.")
    if detecting := detection.are_detectors(chosen, regression):
        scoring = scoring or detection.SCORING
    metric = metric_name(regression, scoring)
    limits = Limits(most, min_accuracy, metric)
    source, *others = find_sources(data, test)
    if others:
        raise InputError(f"explore takes one data set, not {len(others) + 1}. Name one file.")
    rows = read(source, reading_options(reading), regression)
    if detecting:
        rows = detection.flagged(rows, reading.get("normal"))
    if models is None:
        chosen = model_specs(all_kinds(regression, [rows], settings), settings, regression)
    points = published_points(published, metric, [rows.name])
    searched, tested, split = _divide(rows, test_share, validation_share, int(seed))
    announce(rows, split)

    chooser: Strategy
    if strategy == "thesis":
        chooser = _exhaustive(chosen, searched, bits)
    else:
        target = hardware.target
        room = int(min(max_luts or np.inf, target.board.capacity["lut"]))
        chosen = with_budgeted_elms(chosen)
        chooser = ForestSearch(chosen, spaces(chosen, room, target.lut_size, searched), int(seed))
        time = SECONDS if time is None and trials is None else time
    options: Record = {"strategy": strategy, "bits": bits, "batch": batch, "seed": seed, **most}
    options |= {"min_accuracy": min_accuracy, "models": [each._asdict() for each in chosen]}
    name = identity("search", searched.digest, options, hardware.as_dict(), metric)
    options |= {"time": time, "trials": trials, "synth": synth}
    study = Study.begin("explore", metric, hardware, options, points)
    study["datasets"].append(rows.describe() | {"split": split})

    search = Search(searched, hardware, limits, int(seed), scoring)
    with running(out, workers, scheduler) as runner:
        search.run(runner, chooser, name, SearchBudget(trials, time, started, batch))
        front = search.front()
        # The test rows appear here alone. A seed gives the same model again, so none was kept.
        finals = [
            replace(search.trials[place], synth=synth, extras=FINAL_EXTRAS) for place in front
        ]
        runner.stage("Testing the front", len(finals))
        records = runner.run([(tested, trial) for trial in finals])
    if chooser.total and len(search.trials) < chooser.total:
        log.warning("Tried only %s of the %s designs.", len(search.trials), chooser.total)

    kept = search.report(study, dict(zip(front, records, strict=True)))
    files = {}
    for row, record in kept:
        path = Path(out or "", f"{row['model']}.pkl")
        files[path.name] = unpacked(record["model"])
        saved = {"file": str(path), "build": _build_command(path, board, scores, row["interval"])}
        study["results"].append(row | (saved if out else {}) | {"data_hash": rows.digest})
        study["details"].append(details(rows, row["model"], record, record.get("confusion")))
    estimators = [model_of(record) for _, record in kept]
    return finish(study, out, figures, files).assign(estimator=pd.Series(estimators, dtype=object))


def _divide(
    data: Dataset, test_share: float | None, validation_share: float, seed: int
) -> tuple[Dataset, Dataset, str]:
    """Training rows with the validation rows; the same training rows with the test rows; a note."""
    share = TEST_SHARE if test_share is None else test_share
    left = None if data.training_rows else rows_left(data, share, "--test-share")
    if left:
        require_unrelated_rows(data)
    rest, test = Split(seed, 0, left).rows(data)
    inner = data.divided(rest, test[:0])
    left = rows_left(inner, validation_share, "--validation-share")
    train, validation = (rest[part] for part in Split(seed, 1, left).rows(inner))
    note = f"{len(train):,} rows train, {len(validation):,} validate and {len(test):,} test"
    return data.divided(train, validation), data.divided(train, test), note


def _exhaustive(chosen: list[ModelSpec], data: Dataset, bits: Any) -> ExhaustiveSearch:
    if [each.kind for each in chosen] != ["wisard"]:
        raise InputError("--strategy thesis searches one wisard alone. Leave out --models.")
    marked = chosen[0].settings.get("categorical_features")
    coder = fit_coder(data.features(Split().rows(data)[0]), categorical_features=marked)
    return ExhaustiveSearch(chosen[0], coder.groups.tolist(), bits)


def _build_command(path: Path, board: Any, scores: bool, interval: int | None) -> str:
    words = ["hwnn", "build", "--model", str(path)]
    if board is not None:
        words += ["--board", board.name if hasattr(board, "capacity") else os.fspath(board)]
    words += ["--interval", str(interval)] if interval else []
    return shlex.join(words + (["--no-scores"] if not scores else []))
