import json
from pathlib import Path

import pytest

import hwnn
from hwnn.cli.settings import parse_settings


def test_train_reports_what_it_read_and_scored(run):
    done = run("train wisard --data rows.csv --test rows.csv --json -o", "a $b/[c] 'd'.pkl")
    result = json.loads(done.out)
    assert (result["training_accuracy"], result["training_rows"], result["features"]) == (1, 48, 2)
    assert "4 classes ('007', 'NA', '[red]', '日本')" in done.err
    assert run("predict --data rows.csv --model", result["model"]).lines == run.labels


def test_settings_and_seed_reach_the_model(run):
    run("train wisard --data rows.csv --set tuple_size=3 --set mapping=per_class --seed 5 -o m.pkl")
    info = json.loads(run("info --model m.pkl --json").out)
    assert (info["tuple_size"], info["mapping"]) == (3, "per_class")
    assert (info["parameters"]["random_state"], info["columns"]) == (5, ["size", "shape"])
    assert "'[red]'" in run("info --model m.pkl").out


def test_settings_are_literals_or_words():
    settings = ["a=(1, 2)", "b=word", "c=None", "d=1e-3", "e=x=y"]
    assert parse_settings(settings) == {"a": (1, 2), "b": "word", "c": None, "d": 0.001, "e": "x=y"}


def test_help_lists_the_kinds_parameters(run):
    listing = run("train wisard --help").out
    assert all(name in listing for name in hwnn.WiSARDClassifier().get_params())
    assert "Kinds: wisard" in run("train --help").out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("forest -o m.pkl", "no model kind 'forest'"),
        ("wisard -o m.pkl --regression", "only classifies"),
        ("wisard -o m.pkl --set tuple=3", "Did you mean tuple_size?"),
        ("wisard -o m.pkl --set tuple_size", "NAME=VALUE"),
        ("wisard -o m.pkl --test absent.csv", "absent.csv: Cannot read it"),
        ("wisard -o rows.csv", "would overwrite the input"),
        ("wisard -o rows.csv/m.pkl", "not a writable folder"),
        ("wisard -o .", "not a file"),
    ],
)
def test_mistakes_are_found_before_training(run, monkeypatch, arguments, message):
    monkeypatch.setattr(hwnn.WiSARDClassifier, "fit", lambda *_: pytest.fail("it trained"))
    assert message in run(f"train --data rows.csv {arguments}", status=2).err


def test_missing_and_unseen_cells_get_answers(trained):
    Path("new.csv").write_text("shape,size\nw,10\nu,?\nv,1e9\n")
    done = trained("predict --model m.pkl --data new.csv --json")
    rows = [[10, "w"], [None, "u"], [1e9, "v"]]
    assert json.loads(done.out)["predictions"] == hwnn.load("m.pkl").predict(rows).tolist()
    assert "1 missing cell" in done.err and "'w' in column 'shape'" in done.err


def test_an_untrained_model_is_refused(run):
    hwnn.save(hwnn.WiSARDClassifier(), "m.pkl")
    assert "before it was trained" in run("predict --model m.pkl --data rows.csv", status=2).err


def test_import_saves_what_the_importer_gives(trained, monkeypatch):
    monkeypatch.setattr("hwnn.models.wisardpkg.import_wisardpkg", hwnn.load)
    assert "2 features and 4 classes" in trained("import wisardpkg m.pkl -o copy.pkl").out
    assert trained("predict --model copy.pkl --data rows.csv").lines == trained.labels
    assert "hwnn imports wisardpkg" in trained("import onnx m.pkl -o x.pkl", status=2).err
