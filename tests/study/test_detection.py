"""Detectors in studies."""

import json

import numpy as np
import pandas as pd
import pytest

import hwnn
from hwnn.cli import main

RANDOM = np.random.default_rng(0)
ODD = RANDOM.random(600) < 0.2
X = RANDOM.normal(size=(600, 4)) + np.where(ODD, 4, 0)[:, None]
LABELS = np.where(ODD, "fault", "ok")


def test_detectors_learn_normal_rows_and_are_scored_by_their_auc(tmp_path, capsys):
    table = pd.DataFrame(X).add_prefix("x").assign(label=LABELS)
    table.to_csv(path := tmp_path / "a.csv", index=False)
    words = "compare --models wisard-detector --sweep lut_budget=60,120 --runs 2 --workers 1"
    files = ["--data", str(path), "--out", str(tmp_path / "study")]
    assert main([*words.split(), "--no-scores", "--json", *files]) == 0
    study = json.loads(capsys.readouterr().out)
    small, large, forest = study["results"]
    assert forest["model"] == "isolation-forest" and small["lut"] <= 60 < large["lut"] <= 120
    assert min(row["roc_auc"] for row in study["results"]) > 0.95
    assert all(trial["training_rows"] < 0.85 * 400 for trial in study["trials"])
    saved = hwnn.load(small["file"] or large["file"])
    assert np.mean(saved.predict(pd.DataFrame(X[ODD]).add_prefix("x")) == -1) > 0.9


def test_explore_finds_a_front_of_detectors():
    front = hwnn.explore((X, LABELS), models=["wisard-detector"], trials=4, workers=1)
    assert front["test_roc_auc"].max() > 0.95


@pytest.mark.parametrize(
    ("models", "labels", "message"),
    [
        (["wisard-detector", "elm"], LABELS, "a study of its own"),
        (["wisard-detector"], np.where(ODD, "ok", "fault"), "Say with --normal"),
    ],
)
def test_what_is_unclear_is_refused(models, labels, message):
    with pytest.raises(hwnn.InputError, match=message):
        hwnn.compare((X, labels), models)
