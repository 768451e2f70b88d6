"""Faults known from similar tools, each tried on every kind of model."""

import json
import subprocess
import sys

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.datasets import load_iris

import hwnn
from hwnn import InputError
from hwnn.layers.rams.learning import addresses_of
from hwnn.models.kinds import KINDS, estimator_class

SMALL = {
    "wisard": {"tuple_size": 4, "bits_per_feature": 16, "thresholds": "quantile"},
    "tuned-wisard": {"rams_per_class": 8},
    "scanning-wisard": {"table_budget": 8000},
    "elm": {"n_hidden": 24, "activation": "tanh"},
    "online-elm": {"n_hidden": 24, "autoencoders": (6,), "class_weight": "balanced"},
    "evolved-elm": {"n_hidden": 8, "evaluations": 100},
    "voting-elm": {"n_hidden": 12, "n_voters": 3},
    "sphere-elm": {"metric": "l1"},
}
X, y = load_iris(return_X_y=True)
# Two groups far apart, which any model must tell from each other.
APART = np.repeat([[0.0, 10.0], [10.0, 0.0]], 20, axis=0) + np.random.default_rng(0).random((40, 2))
SIDES = np.repeat([0, 1], 20)

each_kind = pytest.mark.parametrize("kind", KINDS)


def make(kind, **settings):
    return estimator_class(kind)(**SMALL[kind] | settings, random_state=0)


@each_kind
def test_with_two_classes_scores_and_prediction_agree(kind):
    model = make(kind).fit(X[50:], y[50:])
    rows = np.random.default_rng(0).uniform(0, 8, (500, 4))
    predicted = model.predict(rows).tolist()
    assert set(predicted) == {1, 2}
    assert predicted == (1 + (model.decision_function(rows) > 0)).tolist()
    assert predicted == (1 + model.scores(rows).argmax(axis=1)).tolist()


@each_kind
def test_one_class_and_a_refit_on_more(kind, tmp_path):
    model = make(kind).fit(X[:50], ["only"] * 50)
    assert model.predict(X).tolist() == ["only"] * 150
    assert hwnn.build(model, out=tmp_path).verify(X, simulator="amaranth", rows=6).rows == 6
    assert np.array_equal(model.fit(X, y).scores(X), make(kind).fit(X, y).scores(X))
    assert model.fit(APART, SIDES).scores(APART).shape == (40, 2)


def test_no_parameter_is_lost_in_fit_clone_or_a_new_process(tmp_path):
    expected = {}
    for kind in KINDS:
        given = make(kind, feature_ranges={0: (0, 10.5)}, input_bits=9)
        settings = given.get_params()
        model = clone(given).fit(X, y)
        assert model.get_params() == settings
        hwnn.save(model, tmp_path / kind)
        expected[kind] = [repr(settings), model.scores(X[::10]).tolist()]
    program = (
        "import hwnn, json, os, sys; X = json.loads(sys.argv[1]); "
        "models = {kind: hwnn.load(kind) for kind in os.listdir()}; "
        "print(json.dumps({kind: [repr(model.get_params()), model.scores(X).tolist()] "
        "for kind, model in models.items()}))"
    )
    command = [sys.executable, "-c", program, json.dumps(X[::10].tolist())]
    assert json.loads(subprocess.check_output(command, cwd=tmp_path)) == expected


@pytest.mark.parametrize("kind", [kind for kind in KINDS if "elm" in kind])
@pytest.mark.parametrize("neurons", [10, 100])
def test_ten_rows_against_as_many_neurons_or_more(kind, neurons):
    model = make(kind, n_hidden=neurons).fit(APART[::4], SIDES[::4])
    assert model.predict(APART).tolist() == SIDES.tolist()


@each_kind
def test_a_constant_column_and_one_that_is_nearly_so(kind):
    rows = np.column_stack([np.full(10, 7), [0] * 8 + [1, 2]]).repeat(8, axis=0)
    model = make(kind).fit(rows, rows[:, 1])
    assert model.predict([[7, 0], [7, 1], [7, 2]]).tolist() == [0, 1, 2]


@each_kind
def test_one_row_under_two_labels_harms_no_other(kind):
    rows, labels = np.vstack([APART, [[5, 5], [5, 5]]]), np.append(SIDES, [0, 1])
    assert make(kind).fit(rows, labels).predict(APART).tolist() == SIDES.tolist()


@pytest.mark.parametrize("kind", [name for name, kind in KINDS.items() if not kind.scans])
def test_nan_is_the_median_and_infinity_the_end_of_the_range(kind):
    rows = X.copy()
    rows[0, 0], rows[1, 1], rows[2, 1] = np.nan, np.inf, -np.inf
    model = make(kind).fit(rows, y)
    assert model.score(X, y) > 0.85
    odd = [[np.nan, np.inf, -np.inf, 1], [6, 3, np.inf, np.nan]]
    plain = [[np.nanmedian(rows[:, 0]), 1e9, -1e9, 1], [6, 3, 1e9, np.median(X[:, 3])]]
    assert np.array_equal(model.scores(odd), model.scores(plain))
    with pytest.raises(ValueError, match="NaN"):
        model.fit(X, np.where(y == 2, np.nan, y))


@each_kind
def test_no_rows_are_refused(kind):
    with pytest.raises(InputError, match="has 0 row"):
        make(kind).fit(X[:0], y[:0])


@each_kind
@pytest.mark.parametrize("labels", [[10, 2], ["2", "10"], ["żółć", "日本"]])
def test_labels_come_back_as_given(kind, labels, tmp_path):
    wanted = np.array(labels)[SIDES]
    hwnn.save(make(kind).fit(APART, wanted), tmp_path / "m.pkl")
    model = hwnn.load(tmp_path / "m.pkl")
    assert model.predict(APART).tolist() == wanted.tolist()
    outputs = model.network_.evaluate(model.network_.coder.encode(APART)).outputs
    assert model.network_.decode(outputs).tolist() == list(map(str, wanted.tolist()))


@each_kind
def test_an_awkward_output_path_and_ties_one_lsb_apart(kind, tmp_path):
    folder = tmp_path / "a b 'c' \"d\" $HOME [e]"
    hwnn.save(make(kind).fit(X, y), folder / "m $1.pkl")
    model = hwnn.load(folder / "m $1.pkl")
    # Between rows of two classes lie the closest scores that the model can give.
    steps = np.linspace(0, 1, 400)[:, None, None]
    rows = (steps * X[50:100] + (1 - steps) * X[100:]).reshape(-1, 4)
    scores = model.scores(rows)
    assert np.array_equal(model.predict(rows), scores.argmax(axis=1))
    margins = np.diff(np.sort(scores)[:, -2:])[:, 0]
    closest = rows[np.argsort(np.abs(margins - 1), kind="stable")[:12]]
    build = hwnn.build(folder / "m $1.pkl", "arty_a7", out=folder / "out [1]")
    assert build.verify(closest, simulator="icarus", rows=12).rows == 12


def test_a_value_on_a_threshold_sets_its_bit():
    rows = np.arange(16)[:, None]
    model = hwnn.WiSARDClassifier(1, 1, random_state=0).fit(rows, rows[:, 0] >= 8)
    (threshold,) = model.network_.layers[0].values
    assert addresses_of(model.network_, np.array([[threshold - 1], [threshold]])).tolist() == [
        [0, 1]
    ]
    assert model.predict([[threshold - 1], [threshold]]).tolist() == [False, True]
