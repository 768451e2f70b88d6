"""`train` with no KIND, and the held-out score of every `train`."""

import json
import shlex

import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.model_selection import GridSearchCV

import hwnn
from hwnn.study import contest
from hwnn.study.datasets import Dataset
from hwnn.study.holding_out import Rows


def test_the_winner_builds_within_the_room(run, monkeypatch):
    seen, ranked = [], contest.ranked
    monkeypatch.setattr(contest, "ranked", lambda *a: seen.append(a[0]) or ranked(*a))
    command = "train --data rows.csv --board icebreaker --max-luts 300 -o best.pkl --json"
    result = json.loads(run(command).out)
    assert len(seen[0].data) + result["held_out_rows"] == 48
    assert result["held_out_accuracy"] > 0.8 > 0.35 > result["baseline_accuracy"]
    assert len(result["candidates"]) == 4 and result["kind"] == result["candidates"][0]["kind"]
    report = json.loads(run(shlex.join(shlex.split(result["next"])[1:]), "--json").out)
    assert report["resources"]["estimate"]["lut"] <= 300


def test_a_class_that_is_never_answered_is_named(run):
    random = np.random.default_rng(0)
    labels = ["ok"] * 480 + ["fault"] * 20
    pd.DataFrame({"x": random.random(500), "state": labels}).to_csv("skewed.csv", index=False)
    command = "train elm --data skewed.csv --set n_hidden=4 -o m.pkl"
    out = run(command).out
    assert "96.00% on 100 rows; always answering the commonest class gives 96.00%" in out
    assert "It never answered fault" in out
    assert "Held-out" not in run(command, "--no-held-out").out


def test_groups_keep_a_model_from_scoring_on_what_it_memorised(run):
    random = np.random.default_rng(0)
    people = pd.DataFrame(random.random((100, 6)), columns=list("abcdef"))
    people = people.assign(who=[f"p{n}" for n in range(100)], ill=random.choice(["y", "n"], 100))
    pd.concat([people] * 6).to_csv("visits.csv", index=False)
    command = "train wisard --data visits.csv -o m.pkl --json"
    assert json.loads(run(command, "--ignore", "who").out)["held_out_accuracy"] > 0.9
    grouped = json.loads(run(command, "--group", "who").out)
    assert grouped["held_out_accuracy"] < 0.75 and grouped["features"] == 6


def test_runs_of_like_rows_are_held_out_whole(run):
    random = np.random.default_rng(0)
    readings = np.repeat(random.random((100, 6)), 6, axis=0) + random.normal(0, 0.002, (600, 6))
    rows = pd.DataFrame(readings, columns=list("abcdef"))
    rows = rows.assign(ill=np.repeat(random.choice(["y", "n"], 100), 6))
    command = "train wisard --data visits.csv -o m.pkl --json"
    for ordered, tied in (rows, True), (rows.sample(frac=1, random_state=0), False):
        ordered.to_csv("visits.csv", index=False)
        printed = run(command)
        assert ("whole stretches" in printed.err) == tied
        assert (json.loads(printed.out)["held_out_accuracy"] < 0.8) == tied


@settings(max_examples=40)
@given(st.lists(st.integers(0, 12), min_size=1, max_size=60), st.integers(0, 4), st.booleans())
def test_a_fold_splits_no_group_and_trains_on_no_later_row(groups, fold, in_order):
    groups = np.sort(groups)
    data = Dataset("rows", groups[:, None], groups % 2, groups=groups)
    train, test = Rows(data, 0, in_order).fold(fold)
    assert not set(groups[train]) & set(groups[test])
    assert not in_order or max(train, default=-1) < min(test, default=len(groups))
    assert in_order or len(train) + len(test) == len(groups)


def test_a_search_is_saved_and_built_as_its_best_model(tmp_path):
    X, y = np.arange(40)[:, None], np.arange(40) // 20
    search = GridSearchCV(hwnn.ELMClassifier(random_state=0), {"n_hidden": [2, 4]}, cv=2).fit(X, y)
    hwnn.save(search, tmp_path / "best.pkl")
    assert hwnn.load(tmp_path / "best.pkl").n_hidden == search.best_params_["n_hidden"]
    assert hwnn.build(search, out=tmp_path / "core").report["architecture"] == "mac"


def test_a_model_that_declines_marks_its_answers(run):
    random = np.random.default_rng(0)
    y = random.integers(2, size=1000)
    rows = pd.DataFrame({"x": y + random.normal(0, 0.5, 1000), "y": np.array(["a", "b"])[y]})
    rows[:600].to_csv("a.csv", index=False), rows[600:].to_csv("b.csv", index=False)
    command = (
        "train elm --data a.csv --test b.csv --set decline=0.2 --set n_hidden=8 -o m.pkl --json"
    )
    result = json.loads(run(command).out)
    assert result["test_accuracy_when_sure"] > result["test_accuracy"] + 0.03
    lines = run("predict --model m.pkl --data b.csv").out.splitlines()
    assert sum(line.endswith("\tnot sure") for line in lines) == round(
        400 * result["test_declined"]
    )
