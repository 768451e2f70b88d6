import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from sklearn.datasets import load_digits, load_iris, load_wine, make_friedman1
from sklearn.metrics import recall_score

import hwnn
from hwnn import ELMClassifier, ELMRegressor
from hwnn.errors import InputError
from hwnn.layers.neurons.connections import Dense
from hwnn.models.elm.curves import CURVES, fixed_layer
from tests.estimator_checks import checks_of

IRIS, WINE, DIGITS = (load(return_X_y=True) for load in (load_iris, load_wine, load_digits))
CURVE = make_friedman1(900, 5, noise=0.5, random_state=0)
PRECISIONS = ["fixed", "float"]


def held_out_score(model, X, y):
    return model.set_params(random_state=0).fit(X[::2], y[::2]).score(X[1::2], y[1::2])


@checks_of(
    [kind(40, precision=each) for kind in (ELMClassifier, ELMRegressor) for each in PRECISIONS]
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("activation", CURVES)
def test_fixed_point_keeps_the_float_accuracy(activation):
    fixed, exact = (
        held_out_score(ELMClassifier(200, activation, precision=each), *DIGITS)
        for each in PRECISIONS
    )
    assert fixed > exact - 0.015 > 0.85
    fixed, exact = (
        held_out_score(ELMRegressor(100, activation, precision=each), *CURVE) for each in PRECISIONS
    )
    assert 1 - fixed < 1.2 * (1 - exact) < 0.4


@pytest.mark.parametrize("bits", [4, 8, 12, 16])
@pytest.mark.parametrize("activation", sorted(set(CURVES) - {"sign"}))
def test_tables_follow_their_curves_and_saturate_past_their_ends(activation, bits):
    inputs, step = np.arange(0, 65536, 7, dtype=np.uint16)[:, None], 60 / 65536 / 999
    connections, offset = Dense(np.array([[999]])), np.array([-30.0])
    layer, unit, zero = fixed_layer(connections, step, offset, activation, bits, inputs)
    got = layer.apply(inputs) * unit + zero
    wanted = CURVES[activation].function(inputs * 999.0 * step - 30)
    assert layer.activation.bits == bits
    assert np.abs(got - wanted.clip(None, layer.activation.top * unit + zero)).max() < 2.5 * unit


@settings(max_examples=60, phases=[Phase.generate])
@given(st.integers(0, 10**6), st.sampled_from(list(CURVES)), st.sampled_from(["dense", "sparse"]))
def test_given_widths_are_kept(seed, activation, hidden):
    rng = np.random.default_rng(seed)
    names = "input_bits", "weight_bits", "hidden_bits", "beta_bits"
    widths = dict(zip(names, rng.integers([1, 1, 1, 2], [17, 25, 17, 25]).tolist(), strict=True))
    rows, features, nodes = rng.integers(1, [60, 9, 50]).tolist()
    X, y = (
        rng.normal(size=(rows, features)) * 10.0 ** rng.integers(-9, 9),
        rng.integers(3, size=rows),
    )
    kind = [ELMClassifier, ELMRegressor][seed % 2]
    model = kind(nodes, activation, hidden=hidden, random_state=seed, **widths).fit(X, y)
    _, first, last = model.network_.layers
    assert first.nodes == nodes
    assert model.network_.layers[0].bits == widths["input_bits"]
    assert first.activation.bits <= widths["hidden_bits"]
    half = 1 << (widths["beta_bits"] - 1)
    assert -half <= last.connections.weights.min() <= last.connections.weights.max() < half
    if hidden == "dense":
        assert np.abs(first.connections.weights).max() < max(2, 1 << (widths["weight_bits"] - 1))
    assert np.abs(model.predict(X)).max() < 50


@pytest.mark.parametrize("shape", [(8, 8), (8, 8, 3)])
def test_sparse_neurons_on_images_are_local_and_narrow(shape):
    X = np.repeat(DIGITS[0] / 16, np.prod(shape) // 64, axis=1)
    model = ELMClassifier(600, hidden="sparse", image_shape=shape)
    assert held_out_score(model, X, DIGITS[1]) > 0.96
    assert model.widths_ == {"input_bits": 4, "weight_bits": 1, "hidden_bits": 4, "beta_bits": 3}
    taps = model.network_.layers[1].connections
    assert 500 < taps.nodes <= 600
    assert max(np.ptp(axis, axis=1).max() for axis in np.unravel_index(taps.reads, shape)) < 3


@pytest.mark.parametrize("shape", [(1, 1), (1, 60), (60, 1), (2, 3, 10), (45, 31)])
@pytest.mark.parametrize("nodes", [1, 50, 3000])
def test_any_image_shape_has_a_scan(shape, nodes):
    X = np.random.default_rng(0).integers(0, 256, (12, np.prod(shape)))
    model = ELMClassifier(nodes, hidden="sparse", image_shape=shape, precision="float")
    assert 0.9 * nodes <= len(model.fit(X, X[:, 0] > 99).hidden_bias_) <= nodes


def test_sparse_neurons_on_tables():
    assert held_out_score(ELMClassifier(hidden="sparse"), *WINE) > 0.93


@pytest.mark.parametrize("precision", PRECISIONS)
class TestInEitherPrecision:
    @pytest.mark.parametrize("C", ["auto", None, 1e9])
    @pytest.mark.parametrize("rows", [10, 100])
    def test_few_rows_are_learnt(self, precision, rows, C):
        X, y = (part[:rows] for part in DIGITS)
        model = ELMClassifier(100, C=C, precision=precision, random_state=0).fit(X, y)
        assert model.score(X, y) > 0.95

    def test_two_classes_one_class_and_a_refit(self, precision):
        X, y = IRIS
        model = ELMClassifier(30, random_state=0).fit(X, y).set_params(precision=precision)
        labels = np.array(["10", "2", "é"])[y]
        answers = model.fit(X[50:], labels[50:]).predict(X)
        assert (answers[50:] == labels[50:]).mean() > 0.9
        assert ((model.decision_function(X) > 0) == (answers == "é")).all()
        assert set(model.fit(X[:50], labels[:50]).predict(X)) == {"10"}
        assert hasattr(model, "network_") == (precision == "fixed")

    def test_rows_that_say_nothing_give_the_commonest_answer(self, precision):
        X, y = np.ones((9, 2)), [0, 1, 1, 1, 2, 1, 1, 0, 2]
        assert ELMClassifier(precision=precision).fit(X, y).predict([[1, 5]]) == [1]
        assert ELMRegressor(precision=precision).fit(X, y).predict([[1, 5]]) == pytest.approx(1)

    def test_categories_and_missing_cells(self, precision):
        X = pd.DataFrame({"size": np.arange(90) % 10 / 3, "shape": list("abc") * 30})
        y = (X["size"] > 1.5) ^ (X["shape"] == "b")
        model = ELMClassifier(precision=precision, random_state=0).fit(X, y)
        assert model.score(X[["shape", "size"]], y) == 1
        odd = pd.DataFrame({"size": [np.nan, np.inf, 3], "shape": ["a", "a", "new"]})
        usual = pd.DataFrame({"size": [1.5, 3, 3], "shape": ["a", "a", None]})
        assert model.scores(odd) == pytest.approx(model.scores(usual), rel=0.01, abs=0.02)

    def test_class_weights_move_the_boundary(self, precision):
        rng = np.random.default_rng(0)
        y = (rng.random(1000) < 0.05).astype(int)
        X, recalls = rng.normal(size=(1000, 2)) + y[:, None], []
        for weights in None, "balanced", {1: 20}:
            model = ELMClassifier(20, class_weight=weights, precision=precision, random_state=0)
            recalls.append(recall_score(y, model.fit(X, y).predict(X)))
        assert recalls[0] < 0.3 < 0.65 < min(recalls[1:])

    def test_outputs_of_any_size(self, precision):
        X, y = CURVE
        Y = np.column_stack([y * 1e-9, y * 1e200, y + 1e6, 0 * y + 7])
        answers = ELMRegressor(precision=precision, random_state=0).fit(X, Y).predict(X)
        assert answers[:, 3] == pytest.approx(7)
        assert ((answers[:, :3] - [0, 0, 1e6]) / [1e-9, 1e200, 1] - y[:, None]).std(0).max() < 0.6

    def test_a_file_keeps_everything(self, precision, tmp_path):
        model = ELMClassifier(20, "sine", C=8, precision=precision, random_state=1).fit(*IRIS)
        hwnn.save(model, tmp_path / "m.pkl")
        for loaded in hwnn.load(tmp_path / "m.pkl"), pickle.loads(pickle.dumps(model)):
            assert loaded.get_params() == model.get_params()
            assert (loaded.scores(IRIS[0]) == model.scores(IRIS[0])).all()


@pytest.mark.parametrize("whole", [True, False])
def test_one_outlier_costs_no_detail(whole):
    X = np.random.default_rng(0).uniform(0, 40, (600, 1))
    X = X.round() if whole else X
    y = X[:, 0] // 10 % 2
    X[0] = 60_000
    assert held_out_score(ELMClassifier(), X, y) > 0.9


def test_a_float_model_says_how_to_get_a_circuit(tmp_path):
    with pytest.raises(InputError, match="precision=fixed"):
        hwnn.build(ELMClassifier(5, precision="float").fit(*IRIS), out=tmp_path / "build")


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"n_hidden": 10**6}, "n_hidden must be an integer from 1 to 16,384"),
        ({"activation": "swish"}, "activation must be"),
        ({"C": 0}, "C must be 'auto' or None or a number above 0"),
        ({"beta_bits": 1}, "beta_bits must be 'auto' or an integer from 2 to 24"),
        ({"image_shape": (3, 3)}, "as many values as the 4 features"),
        ({"class_weight": {7: 1}}, "names 7, which is not among the labels"),
        ({"class_weight": {0: -1}}, "weights of 0 or more"),
    ],
)
def test_bad_parameters_are_named(parameters, message):
    with pytest.raises(InputError, match=message):
        ELMClassifier(**parameters).fit(*IRIS)


def foreign(X, T, activation="sigmoid"):
    """Weights, bias and β of a plain ELM on raw features, and its outputs."""
    rng = np.random.default_rng(0)
    weights = rng.normal(size=(X.shape[1], 40)) / (X.std(axis=0)[:, None] + 1) / X.shape[1] ** 0.5
    bias = rng.normal(size=40) - X.mean(axis=0) @ weights
    H = CURVES[activation].function(X @ weights + bias)
    beta = np.linalg.solve(H.T @ H + np.eye(40) / 100, H.T @ T)
    return (weights, bias, beta), H @ beta


@pytest.mark.parametrize("activation", ["sigmoid", "relu", "sine"])
@pytest.mark.parametrize("data", [DIGITS, WINE])
def test_imported_classifiers_keep_their_answers(data, activation):
    X, y = data
    names = np.array(list("jihgfedcba"))[: y.max() + 1]
    arrays, scores = foreign(X, 50 * np.eye(len(names))[y], activation)
    model = ELMClassifier.from_weights(*arrays, X[::2], classes=names, activation=activation)
    assert model.score(X[1::2], names[scores.argmax(axis=1)][1::2]) > 0.97
    assert model.quantisation_["agreement"] > 0.97


@pytest.mark.parametrize("columns", [1, 2])
def test_two_imported_classes_take_one_column_or_two(columns):
    X, y = DIGITS[0], DIGITS[1] > 4
    arrays, scores = foreign(X, np.column_stack([1 - 2 * y, 2 * y - 1])[:, -columns:])
    assert ELMClassifier.from_weights(*arrays, X).score(X, scores[:, -1] > 0) > 0.97


def test_an_import_reports_what_it_cost():
    X = CURVE[0]
    arrays, values = foreign(*CURVE)
    for widths, low, high in ({}, 0, 0.05), ({"hidden_bits": 5}, 0.1, 9):
        model = ELMRegressor.from_weights(*arrays, X[:450], output_bias=3, **widths)
        error = np.sqrt(np.mean((model.predict(X[450:]) - values[450:] - 3) ** 2))
        assert low < error < high
        assert model.quantisation_["rmse"] == pytest.approx(error, rel=0.3)
    with pytest.raises(InputError, match=r"\[features, neurons\], here \(5, any\), got \(40, 5\)"):
        ELMRegressor.from_weights(arrays[0].T, *arrays[1:], X)
