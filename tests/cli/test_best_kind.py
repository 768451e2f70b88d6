"""`train` with no KIND, and the held-out score of every `train`."""

import json
import shlex

import numpy as np
import pandas as pd
from sklearn.model_selection import GridSearchCV

import hwnn


def test_the_winner_builds_within_the_room(run):
    command = "train --data rows.csv --board icebreaker --max-luts 300 -o best.pkl --json"
    result = json.loads(run(command).out)
    assert result["held_out_rows"] == 48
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
    assert "96.00% on 500 rows (95% interval 91.6% to 98.5%); always answering the" in out
    assert "It never answered fault" in out
    assert "Held-out" not in run(command, "--no-held-out").out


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
