"""What the online, evolved, voting and sphere-cover ELMs must all get right."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.datasets import load_iris

import hwnn
from hwnn.errors import InputError
from tests.estimator_checks import checks_of

X, y = load_iris(return_X_y=True)
MODELS = {
    "online": hwnn.OnlineELMClassifier(24, random_state=0),
    "deep": hwnn.OnlineELMClassifier(
        24, autoencoders=(6, 6), window=500, class_weight="balanced", random_state=0
    ),
    "evolved": hwnn.EvolvedELMClassifier(8, evaluations=30, random_state=0),
    "voting": hwnn.VotingELMClassifier(3, 12, random_state=0),
    "sphere": hwnn.SphereELMClassifier(max_candidates=40, max_rows=150, random_state=0),
}


@pytest.fixture(params=MODELS)
def model(request):
    return clone(MODELS[request.param])


@checks_of([*MODELS.values(), hwnn.EvolvedELMRegressor(evaluations=30)])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_a_refit_on_two_classes_and_then_on_one(model):
    assert model.fit(X, y).score(X, y) > 0.9
    model.fit(X[50:], np.where(y[50:] == 1, 2, 10))
    assert model.scores(X).shape == (150, 2)
    assert (model.predict(X) == np.where(model.decision_function(X) > 0, 10, 2)).all()
    assert model.score(X[50:], np.where(y[50:] == 1, 2, 10)) > 0.88
    assert model.fit(X, ["日本"] * 150).predict(X[:2]).tolist() == ["日本"] * 2


@pytest.mark.parametrize("rows", [10, 100])
def test_no_more_rows_than_neurons(model, rows):
    some = np.linspace(0, 149, rows).astype(int)
    assert model.set_params(n_hidden=100).fit(X[some], y[some]).score(X, y) > 0.8


def test_rows_that_say_nothing_give_the_commonest_answer(model):
    model.set_params(**{"class_weight": None} if "class_weight" in model.get_params() else {})
    assert model.fit(np.ones((9, 2)), [0, 1, 2, 1, 1, 1, 1, 1, 1]).predict([[1, 1]]) == [1]


def test_a_constant_column_and_a_row_under_two_labels(model):
    rows = np.column_stack([np.vstack([X, X[:1]]), np.full(151, 7)])
    assert model.fit(rows, [*y, 2]).score(rows[:150], y) > 0.9


def test_categories_missing_cells_and_values_far_out(model):
    frame = pd.DataFrame({"size": X[:, 2], "shape": np.where(y == 2, "é", "b")})
    frame.loc[[3, 70], "size"] = [np.nan, np.inf]
    assert model.fit(frame, y).score(frame, y) > 0.95
    far = pd.DataFrame({"shape": ["b"] * 4 + ["new"], "size": [1e300, np.inf, -1e300, -np.inf, 1]})
    scores = model.scores(far)
    assert (scores[0] == scores[1]).all() and (scores[2] == scores[3]).all()


def test_no_rows_are_refused_and_leave_the_model_whole(model):
    before = pickle.dumps(model.fit(X, y))
    with pytest.raises(InputError, match="0 row"):
        model.fit(X[:0], y[:0])
    assert pickle.dumps(model) == before


def test_a_file_keeps_everything_and_a_seed_repeats(model, tmp_path):
    hwnn.save(model.fit(X, y), tmp_path / "m.pkl")
    loaded = hwnn.load(tmp_path / "m.pkl")
    assert loaded.get_params() == model.get_params()
    assert (loaded.scores(X) == model.scores(X)).all()
    assert pickle.dumps(clone(loaded).fit(X, y)) == pickle.dumps(model)


@pytest.mark.parametrize(
    ("name", "parameters", "message"),
    [
        ("online", {"window": 0}, "window must be None or an integer from 1"),
        ("online", {"autoencoders": (8, 0)}, r"such as \(200, 200\), got \(8, 0\)"),
        ("online", {"class_weight": {0: 0}}, "must be above 0"),
        ("online", {"autoencoders": 16384, "n_hidden": 16384}, "hidden weights are past the limit"),
        ("evolved", {"method": "ga"}, "method must be 'neuronwise' or"),
        ("evolved", {"validation_fraction": 1}, "between 0 and 1, got 1"),
        ("voting", {"n_voters": 200, "n_hidden": 1000}, "200,000 neurons in all are past"),
        ("sphere", {"metric": "cosine"}, "'linf' or 'kernel', got 'cosine'"),
        ("sphere", {"selection": "all", "readout": "program"}, "solves no program"),
        ("sphere", {"radius_scale": 1e-30}, "radius_scale must be from"),
    ],
)
def test_bad_parameters_are_named(name, parameters, message):
    with pytest.raises(InputError, match=message):
        clone(MODELS[name]).set_params(**parameters).fit(X, y)


@pytest.mark.parametrize("activation", ["sigmoid", "sine"])
def test_votes_count_independent_voters(activation):
    model = hwnn.VotingELMClassifier(5, 4, activation, random_state=1).fit(X, y)
    network = model.network_
    hidden = network.layer_inputs(network.coder.encode(X)).astype(int).reshape(150, 5, 4)
    last = network.layers[-1]
    levels = np.einsum("rvn,nvc->rvc", hidden, last.connections.weights.reshape(4, 5, 3))
    choices = (levels + last.bias.reshape(5, 3)).argmax(axis=2)
    assert (model.scores(X) == [np.bincount(row, minlength=3) for row in choices]).all()
    assert len({tuple(voter) for voter in choices.T}) == 5
    assert model.score(X, y) > (choices == y[:, None]).mean() > 0.7
