"""What every classifier offers: probabilities, weights, shaped input, and declining rows."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_iris, make_classification, make_moons
from sklearn.metrics import log_loss
from sklearn.model_selection import cross_validate

import hwnn
from hwnn import InputError
from hwnn.models.kinds import KINDS
from tests.test_known_faults import each_kind, make

IRIS = load_iris(return_X_y=True)


def overlapping(rows, seed, classes=3):
    """Classes that no model can wholly tell apart, in features that also suit one that scans."""
    random = np.random.default_rng(seed)
    y = random.integers(classes, size=rows)
    return y[:, None] + random.normal(0, 0.7, (rows, 1)) + random.normal(0, 0.2, (rows, 6)), y


@each_kind
def test_probabilities_agree_with_predict_and_are_calibrated_for_new_rows(kind, tmp_path):
    hwnn.save(make(kind).fit(*overlapping(600, 0)), tmp_path / "m.pkl")
    model, (X, y) = hwnn.load(tmp_path / "m.pkl"), overlapping(3000, 1)
    chances = model.predict_proba(X)
    assert np.array_equal(chances.argmax(axis=1), model.predict(X))
    assert abs(chances.max(axis=1).mean() - model.score(X, y)) < 0.11
    losses = []
    for _ in range(13):  # from an eighth of its sharpness to eight times
        model.sharpness_ *= 2**0.5 if losses else 1 / 8
        losses.append(log_loss(y, model.predict_proba(X)))
    assert log_loss(y, chances) < min(losses) + 0.04


@each_kind
def test_scorers_and_calibrators_take_it_with_weights(kind):
    weights = np.random.default_rng(0).uniform(0.5, 2, 150)
    asked = {"scoring": ["roc_auc_ovr", "neg_log_loss"], "params": {"sample_weight": weights}}
    scores = cross_validate(make(kind), *IRIS, cv=2, error_score="raise", **asked)
    assert scores["test_roc_auc_ovr"].min() > 0.9 and scores["test_neg_log_loss"].min() > -0.8
    assert CalibratedClassifierCV(make(kind), cv=2).fit(*IRIS, weights).score(*IRIS) > 0.8


@each_kind
def test_a_heavy_class_wins_doubtful_rows_and_a_row_of_no_weight_is_not_there(kind):
    (X, y), fresh = overlapping(300, 0, 2), overlapping(1000, 1, 2)[0]
    plain = make(kind, class_weight=None)
    heavy = make(kind, class_weight={1: 7.5}).fit(X, y)
    assert heavy.predict(fresh).mean() > clone(plain).fit(X, y).predict(fresh).mean() + 0.1
    if kind != "online-elm":  # whose calibration alone knows the two apart
        by_rows = clone(plain).fit(X, y, np.where(y, 7.5, 1))
        assert np.array_equal(by_rows.scores(fresh), heavy.scores(fresh))
    spoilt = np.vstack([X, 1000 * X]), np.append(y, 1 - y), np.repeat([1, 0], len(y))
    assert np.array_equal(clone(plain).fit(*spoilt).scores(fresh), plain.fit(X, y).scores(fresh))


@each_kind
def test_a_class_whose_rows_all_weigh_nothing_keeps_its_column(kind):
    X, y = IRIS
    model = make(kind).fit(X, y, y != 1)
    assert model.predict_proba(X).shape == (150, 3) and model.score(X[y != 1], y[y != 1]) > 0.95


@pytest.mark.parametrize("model", [hwnn.ELMRegressor(8), hwnn.TunedWiSARDRegressor(100)], ids=str)
def test_a_regressor_follows_the_heavier_rows(model):
    X = np.tile(np.linspace(0, 1, 100), 2)[:, None]
    y, weights = X[:, 0] + np.repeat([0, 1], 100), np.repeat([1, 9], 100)
    answers = model.set_params(random_state=0).fit(X, y, weights).predict(X)
    assert np.mean(answers - X[:, 0]) == pytest.approx(0.9, abs=0.05)


@pytest.mark.parametrize("weights", [[1, 2], -np.ones(150), np.zeros(150), [np.nan] * 150, "a"])
def test_bad_weights_are_refused(weights):
    with pytest.raises(InputError, match="weight"):
        make("wisard").fit(*IRIS, weights)


@pytest.mark.parametrize("kind", [kind for kind in KINDS if not KINDS[kind].scans])
def test_one_hot_labels_and_image_arrays_give_the_same_model(kind):
    X, y = IRIS
    expected = make(kind).fit(X, y).scores(X)
    # To a kind with a front end, two axes are the steps and channels of a window.
    grey = (2, 2, 1) if "bands" in make(kind).get_params() else (2, 2)
    for shape, labels in (grey, np.eye(3)[y]), ((1, 2, 2), pd.get_dummies(np.array([*"abc"])[y])):
        model = make(kind).fit(images := X.reshape(-1, *shape), labels)
        assert np.array_equal(model.scores(images), expected)
        assert model.score(images, labels) == np.mean(expected.argmax(axis=1) == y)
    assert model.classes_.tolist() == ["a", "b", "c"]


@pytest.mark.parametrize("kind", ["wisard", "online-elm"])
def test_calibration_follows_a_stream(kind):
    model, (X, y) = make(kind), overlapping(3000, 1)
    model.partial_fit(np.repeat([[-1.0], [1], [3]], 10, axis=0) * np.ones(6), np.arange(30) // 10)
    model.partial_fit(*overlapping(900, 0))
    assert abs(model.predict_proba(X).max(axis=1).mean() - model.score(X, y)) < 0.11


@pytest.mark.parametrize("kind", ["wisard", "tuned-wisard"])
def test_balanced_weights_find_a_rare_class(kind):
    X, y = make_classification(5000, 12, n_informative=6, weights=[0.98], flip_y=0, random_state=0)
    size = {"lut_budget": 300, "augment": False} if kind == "tuned-wisard" else {}
    model = type(make(kind))(class_weight="balanced", random_state=0, **size)
    answers = model.fit(X[:3200], y[:3200]).predict(X[3200:])
    assert answers[y[3200:] == 1].mean() > 0.4 and answers[y[3200:] == 0].mean() < 0.25


def test_the_default_wisard_finds_scores_fine_enough_to_decline():
    X, y = make_moons(4000, noise=0.4, random_state=0)
    model = hwnn.WiSARDClassifier(decline=0.1, random_state=0).fit(X[:2000], y[:2000])
    assert 0.05 < model.unsure(X[2000:]).mean() < 0.15


@each_kind
def test_swapped_axes_are_refused(kind):
    X, y = overlapping(60, 0)
    model = make(kind).fit(X.reshape(-1, 3, 2), y)
    with pytest.raises(InputError, match=r"shape \(2, 3\), but .* trained on \(3, 2\)"):
        model.predict(X.reshape(-1, 2, 3))


def test_a_model_that_was_never_calibrated_has_no_probabilities():
    model = hwnn.ELMClassifier.from_weights(np.eye(4), np.zeros(4), np.eye(4), IRIS[0])
    assert not hasattr(model, "predict_proba")


@pytest.mark.parametrize("kind", ["tuned-wisard", "elm", "scanning-wisard", "online-elm"])
def test_about_the_asked_share_is_declined_and_it_holds_more_errors(kind):
    model, (X, y) = make(kind, decline=0.25).fit(*overlapping(1500, 0)), overlapping(3000, 1)
    unsure, wrong = model.unsure(X), model.predict(X) != y
    assert unsure.mean() == pytest.approx(0.25, abs=0.1)
    assert wrong[unsure].mean() > 1.4 * wrong[~unsure].mean()
    ranked = np.sort(model.scores(X))
    assert np.array_equal(unsure, ranked[:, -1] - ranked[:, -2] < model.network_.least_lead)


@pytest.mark.parametrize("kind", ["tuned-wisard", "elm"])
def test_the_flag_is_within_the_budget_and_is_proved(kind, tmp_path):
    model = type(make(kind))(lut_budget=220, decline=0.2, random_state=0).fit(*overlapping(200, 0))
    build = hwnn.build(model, out=tmp_path, scores=False)
    assert 180 < build.report["resources"]["mapped"]["lut"] <= 220
    assert build.report["resources"]["estimate"]["stages"]["not sure"]["lut"] > 0
    assert sum("equals the model" in statement for statement in build.prove().proved) == 2


@pytest.mark.parametrize(
    ("kind", "settings", "options"),
    [
        ("wisard", {"decline": 0.6}, {"arch": "memory", "bus_width": 8}),
        ("wisard", {"clusters": 2, "bleaching": 1, "decline": 0.7}, {"arch": "logic"}),
        ("elm", {"n_hidden": 6}, {"scores": False}),
        ("voting-elm", {"n_hidden": 4, "decline": 0.15}, {"packets": True}),
        ("scanning-wisard", {"table_budget": 2000}, {"hop": 2}),
    ],
)
def test_every_core_flags_the_same_rows(kind, settings, options, tmp_path):
    X, y = overlapping(200, 0)
    model = make(kind, **{"decline": 0.3} | settings).fit(X, y)
    assert 0 < model.unsure(X[:30]).sum() < 30
    hwnn.save(model, tmp_path / "m.pkl")
    build = hwnn.build(tmp_path / "m.pkl", out=tmp_path / "core", **options)
    assert build.report["interface"]["outputs"]["count"] == 2
    assert build.verify(X, rows=30, simulator="icarus").rows == 30


def test_what_cannot_decline_says_so(tmp_path):
    with pytest.raises(InputError, match="share from 0"):
        make("wisard", decline=10).fit(*IRIS)
    with pytest.raises(InputError, match=r"decline=0.02 cannot be met.* nearest share"):
        hwnn.VotingELMClassifier(1, 4, decline=0.02).fit(*overlapping(2000, 0))
    with pytest.raises(InputError, match="Use fit"):
        make("wisard", decline=0.1).partial_fit(*IRIS)
    with pytest.raises(InputError, match="core that learns cannot flag"):
        hwnn.build(make("wisard", decline=0.1).fit(*IRIS), out=tmp_path, learning=True)
