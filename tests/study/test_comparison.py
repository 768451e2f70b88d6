import json

import numpy as np
import pytest
from sklearn.datasets import load_diabetes

import hwnn
from hwnn import ELMRegressor, InputError, WiSARDClassifier
from hwnn.cli import main
from hwnn.study import thesis
from hwnn.study.datasets import Dataset
from hwnn.study.splits import Split
from hwnn.study.statistics import corrected_t_test

SMALL = {"tuple_size": 6, "bits_per_feature": 8}


def compare(*arguments, **options):
    return hwnn.compare(*arguments, **{"workers": 1, "settings": SMALL} | options)


def test_every_figure_is_that_of_a_model_trained_by_hand(blobs, tmp_path):
    X, y = blobs
    frame = compare(blobs, ["wisard"], runs=4, board="arty_a7", seed=3)
    study, scores, models = frame.attrs["study"], [], []
    for trial in study["trials"][::2]:
        train, test = Split(3, trial["run"], 160).rows(Dataset("", X, y))
        models.append(WiSARDClassifier(**SMALL, random_state=trial["model_seed"]))
        scores.append(models[-1].fit(X[train], y[train]).score(X[test], y[test]))
    row, linear = frame.iloc[0], frame.iloc[1]
    assert (row.accuracy, row.accuracy_std) == pytest.approx(
        (np.mean(scores), np.std(scores, ddof=1))
    )
    gaps = np.subtract(scores, [trial["accuracy"] for trial in study["trials"][1::2]])
    assert frame.p_value.dropna().item() == pytest.approx(corrected_t_test(gaps, 0.5))
    right = sum(rows for truth, said, rows in study["details"][0]["confusion"] if truth == said)
    assert right / 320 == pytest.approx(row.accuracy)

    report = hwnn.build(models[0], "arty_a7", out=tmp_path).report
    assert all(row[key] == report["resources"]["estimate"][key] for key in ("lut", "ff", "bram"))
    assert row.worst_latency_cycles == report["timing"]["worst_latency_cycles"]
    assert row.cost_source.startswith("formula (hwnn")
    assert 0 < row.train_seconds < 1 and row.peak_memory_bytes > X.nbytes / 2
    assert linear.model == "linear" and np.isnan(linear.lut) and linear.accuracy > 0.6


def test_one_test_row_cannot_change_the_answers_to_the_others(blobs):
    """It would, through its range, if any encoder or scaler saw it."""
    X, y = blobs
    wrong = []
    for far in (1e3, 1e9):
        rows = np.vstack([X[160:], np.full((40, 6), far)]), np.append(y[160:], [7] * 40)
        frame = compare((X[:160], y[:160]), ["wisard", "elm"], test=rows, runs=1)
        found = frame.attrs["study"]["details"]
        wrong.append([[cell for cell in each["confusion"] if cell[0] < 3] for each in found])
    assert wrong[0] == wrong[1]
    assert set(frame.paired_test) == {"paired t-test over test rows"}


def test_regression_by_folds_with_estimators_as_models():
    models = {"one": ELMRegressor(1), "many": ELMRegressor(40)}
    frame = compare(load_diabetes(return_X_y=True), models, settings={}, regression=True, folds=3)
    rmse = dict(zip(frame.model, frame.rmse, strict=True))
    assert 50 < rmse["linear"] < 58 and rmse["many"] < 60 < rmse["one"]
    assert frame.trials.tolist() == [3] * 3 and frame.best[frame.rmse.idxmin()]
    assert frame.settings[1] == {"n_hidden": 40}


def test_the_protocol_applies_the_thesis_to_the_sets_that_a_folder_has(folder):
    frame = compare(folder, protocol="thesis", runs=2, settings={"elm.n_hidden": 50})
    assert frame.dataset.tolist() == ["iris"] * 3
    assert frame.settings[0] == {"n_hidden": 50, "activation": "sigmoid", "C": 32}
    assert frame.thesis_accuracy.tolist()[:2] == [0.974, 0.935]
    trial = frame.attrs["study"]["trials"][4]
    X_train, X_test, y_train, y_test = thesis.load("iris", folder).split(1)
    model = WiSARDClassifier(20, 20, mapping="per_class", random_state=trial["model_seed"])
    assert trial["accuracy"] == model.fit(X_train, y_train).score(X_test, y_test)


def test_synthesis_replaces_the_formula_and_says_so(blobs):
    tiny = {"tuple_size": 3, "bits_per_feature": 1, "bleaching": 2}
    row = compare(blobs, "wisard", settings=tiny, runs=1, synth=True, baseline=False).iloc[0]
    assert row.cost_source.startswith("synthesis (Yosys") and 0 < row.lut < 200


def test_a_failed_trial_is_reported_and_the_rest_are_kept(folder, capsys):
    command = "compare --data iris.csv blobs.csv --models good=wisard,bad=wisard --runs 2 --json"
    settings = "--set bits_per_feature=8 --set tuple_size=4 --set bad.tuple_size=99 --workers 1"
    assert main([*command.split(), *settings.split()]) == 1
    out, err = capsys.readouterr()
    assert "2 trials of bad on iris failed: tuple_size must be" in err
    assert "4 of 12 trials failed" in err
    results = json.loads(out)["results"]
    assert [row["trials"] for row in results] == [2, 0, 2] * 2
    assert results[1]["accuracy"] is None and results[0]["accuracy"] > 0.8
    assert (
        "4 of 12 trials failed" in (folder / "studies/compare_iris_and_1/report.html").read_text()
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"models": ["svm"]}, "no model kind 'svm'"),
        ({"models": ["elm", "elm"]}, "Two models are called 'elm'"),
        ({"settings": {"elm.n_hidden": 3}}, "names no model of this study"),
        ({"settings": {"wisard.tuple_sise": 3}}, "Did you mean tuple_size"),
        ({"settings": {"depth": 3}}, "has a parameter 'depth'"),
        ({"settings": {"tuple_size": 0}, "baseline": False}, "Every trial failed.*tuple_size"),
        ({"folds": 3, "test_share": 0.2}, "--test-share and --folds each say"),
        ({"folds": 500}, "too few for --folds 500"),
        ({"test_share": 25}, "between 0 and 1"),
        ({"settings": {"random_state": np.random.RandomState(0)}}, "random_state must be"),
        ({"runs": 0}, "--runs must be"),
        ({"runs": 10**6}, "more than 1,000,000 trials"),
        ({"regression": True}, "wisard only classifies"),
        ({"out": "."}, "not an hwnn study, so it was left alone"),
        ({"figures": "svg"}, "Give `out` a folder"),
    ],
)
def test_bad_input_gets_one_message(folder, options, message):
    with pytest.raises(InputError, match=message):
        compare("iris.csv", **{"models": ["wisard"]} | options)


def test_a_sweep_prices_every_run_as_build_does(blobs, tmp_path):
    hardware = {"scores": False, "clock_mhz": 48}
    sweep = {"lut_budget": [60, 120], "wisard.tuple_size": np.array([4, 8])}
    models, settings = ["tuned-wisard", "wisard"], {"augment": False}
    frame = compare(
        blobs, models, settings=settings, sweep=sweep, runs=2, board="icebreaker", **hardware,
        baseline=False, out=tmp_path / "study", figures="svg",
    )  # fmt: skip
    assert frame.curve.tolist() == ["tuned-wisard"] * 2 + ["wisard"] * 2
    point, (X, y), costs = frame.iloc[1], blobs, []
    assert point.settings == {"board": "icebreaker", "augment": False, "lut_budget": 120}
    for trial in frame.attrs["study"]["trials"][1::4]:
        train, _ = Split(0, trial["run"], 160).rows(Dataset("", X, y))
        model = hwnn.TunedWiSARDClassifier(**point.settings, random_state=trial["model_seed"])
        out = tmp_path / str(trial["run"])
        report = hwnn.build(model.fit(X[train], y[train]), "icebreaker", out=out, **hardware).report
        costs.append(report["resources"]["estimate"]["lut"])
        assert trial["lut"] == costs[-1] <= 120
        assert trial["latency_ns"] == report["timing"]["worst_latency_cycles"] * 1000 / 48
    assert (point.lut, point.mean_lut) == (costs[0], np.mean(costs))
    assert "LUTs by formula" in next((tmp_path / "study").glob("*-cost.svg")).read_text()


@pytest.mark.parametrize(
    ("sweep", "message"),
    [
        ("tuple_size", "takes NAME=A,B,C"),
        ("tuple_size=4,4", "none given twice"),
        ("n_hidden=4,8", "has a parameter 'n_hidden'"),
        ("elm.n_hidden=4,8", "names no model"),
        ("tuple_size=4,8 --sweep bits_per_feature=2,4", "Two sweeps vary wisard"),
    ],
)
def test_a_wrong_sweep_is_refused(sweep, message, folder, capsys):
    assert main(f"compare --data blobs.csv --models wisard --sweep {sweep}".split()) == 2
    assert message in capsys.readouterr().err
