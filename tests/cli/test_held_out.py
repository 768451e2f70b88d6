"""The scores that `train` and `compare` print can be believed."""

import json

import numpy as np
import pandas as pd
import pytest

import hwnn
from hwnn.cli.output import print_json
from hwnn.study.datasets import Dataset
from hwnn.study.holding_out import held_out_scores, scoring_folds
from tests.related_rows import SORTS, families

TRAIN = "train wisard --set tuple_size=10 --set bits_per_feature=8 -o m.pkl --json --data"


def save(name, X, y, **more):
    pd.DataFrame(X).add_prefix("x").assign(**more, label=y).to_csv(name, index=False)


@pytest.mark.parametrize("sort", ["near copies", "runs, twice", "shuffled windows"])
def test_related_noise_scores_no_better_than_chance(run, sort):
    save("noise.csv", *SORTS[sort](np.random.default_rng(1)))
    done = run(TRAIN, "noise.csv")
    assert json.loads(done.out)["held_out_accuracy"] < 0.6 and "held out together" in done.err
    settings = {"tuple_size": 10, "bits_per_feature": 8}
    study = hwnn.compare("noise.csv", ["wisard"], settings=settings, runs=3, workers=1)
    assert study["accuracy"].max() < 0.6


def test_a_group_is_held_out_whole_and_is_no_feature(run):
    X, y = families(np.random.default_rng(0), 120, 5, 6, 0.4)
    order = np.random.default_rng(0).permutation(600)
    save("visits.csv", X[order], y[order], who=order // 5)
    result = json.loads(run(TRAIN, "visits.csv", "--group", "who").out)
    assert result["held_out_accuracy"] < 0.6 and result["features"] == 6


def test_a_short_recording_gets_no_score_and_its_own_steps_are_no_test(run):
    X, y = np.random.default_rng(0).normal(size=(800, 1)), np.arange(800) // 200 % 2
    save("a.csv", X, y), save("b.csv", X[1:], y[1:])
    done = run(f"{TRAIN} a.csv --test b.csv --window 128 --stride 2 --in-time-order")
    assert "Too few rows" in done.err and "training_accuracy" in done.out
    assert not [key for key in json.loads(done.out) if key.startswith(("held_out", "test_acc"))]


@pytest.mark.parametrize("regression", [False, True])
def test_the_interval_covers_a_test_score_about_as_often_as_it_says(regression):
    """The model is a fixed rule, so that hundreds of draws are quick."""
    random, covered = np.random.default_rng(0), []
    for _ in range(200):
        x = random.normal(size=300)
        y = x + random.normal(0, 0.6, 300)
        y, answers = (y, x) if regression else (y > 0, x > 0)
        data = Dataset("d", x[:200, None], y[:200], regression)
        folds = scoring_folds(data, 0)
        scored = np.concatenate([test for _, test in folds])
        low, high = held_out_scores(data, folds, answers[scored])["held_out_interval"]
        score = (
            np.mean((y - answers)[200:] ** 2) ** 0.5
            if regression
            else np.mean((y == answers)[200:])
        )
        covered.append(low <= score <= high)
    assert len(scored) == 200 and 0.9 <= np.mean(covered) <= 0.99


def test_every_data_file_is_read_and_one_class_is_refused(run):
    X = np.random.default_rng(0).normal(size=(60, 2))
    save("ok.csv", X, "ok"), save("bad.csv", X + 9, "bad")
    assert "needs two classes" in run(TRAIN, "ok.csv", status=2).err
    assert json.loads(run(TRAIN, "ok.csv", "--data", "bad.csv").out)["rows"] == 120
    answers = run("predict --model m.pkl --data bad.csv --data ok.csv").lines
    assert answers == ["bad"] * 60 + ["ok"] * 60


def test_json_has_no_infinity(capsys):
    print_json({"a": [np.inf, 1.5], "b": np.array([np.nan])})
    assert capsys.readouterr().out == '{"a": [null, 1.5], "b": [null]}\n'


@pytest.mark.parametrize("kind", ["elm", "tuned-wisard"])
def test_a_study_costs_the_circuit_that_build_makes(kind, tmp_path):
    X = np.random.default_rng(0).normal(size=(90, 4))
    asked = {"settings": {"lut_budget": 100}, "runs": 1, "workers": 1, "baseline": False}
    row = hwnn.compare((X, X[:, 0] > 0), [kind], out=tmp_path / "s", scores=False, **asked).iloc[0]
    report = hwnn.build(row["file"], out=tmp_path / "core", scores=False).report
    assert row["lut"] == report["resources"]["estimate"]["lut"] <= 100
    assert row["latency_cycles"] == report["timing"]["latency_cycles"]


def test_a_sample_too_wide_for_a_small_board_gets_a_narrow_link(run):
    X = np.random.default_rng(0).integers(256, size=(80, 700))
    save("wide.csv", X, X[:, 0] > 127)
    words = "train tuned-wisard --board icebreaker --max-luts 60 --json -o m.pkl --data"
    command = json.loads(run(words, "wide.csv").out)["next"].removeprefix("hwnn ")
    assert "--bus-width 8" in command and run(command)
    run(command.replace("--bus-width 8", ""), status=1)
