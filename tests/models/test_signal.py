"""Everyday sensor columns keep their signal through every model's input codes."""

import numpy as np
import pytest
from sklearn.metrics import balanced_accuracy_score
from sklearn.tree import DecisionTreeClassifier

import hwnn
from hwnn import InputError
from hwnn.models.kinds import KINDS, estimator_class
from tests.signal_families import FAMILIES, family

QUICK = {
    "tuned-wisard": {"lut_budget": 100},
    "evolved-elm": {"n_hidden": 8, "evaluations": 200},
    "voting-elm": {"n_hidden": 24, "n_voters": 3},
    "sphere-elm": {"max_candidates": 60, "max_rows": 300},
}
each_kind = pytest.mark.parametrize("kind", KINDS)


def make(kind, regression=False, **settings):
    return estimator_class(kind, regression)(**QUICK.get(kind, {}) | settings, random_state=0)


def lead_over_a_tree(model, name, noise):
    training, (X, y) = family(name, 1500, noise, seed=0), family(name, 6000, noise, seed=1)
    ours, tree = (
        balanced_accuracy_score(y, each.fit(*training).predict(X))
        for each in (model, DecisionTreeClassifier(random_state=0))
    )
    return ours - tree


@pytest.mark.parametrize("kind", ["wisard", "tuned-wisard", "elm"])
@pytest.mark.parametrize("name", FAMILIES)
def test_within_two_points_of_a_tree_beside_noise(kind, name):
    assert lead_over_a_tree(make(kind), name, noise=3) > -0.02


@pytest.mark.parametrize("kind", ["online-elm", "evolved-elm", "voting-elm", "sphere-elm", "bloom"])
@pytest.mark.parametrize("name", ["rare high", "sentinel high", "decades"])
def test_the_other_kinds_keep_the_signal(kind, name):
    model = make("wisard", table="bloom") if kind == "bloom" else make(kind)
    assert lead_over_a_tree(model, name, noise=1) > -0.03


@pytest.mark.parametrize("kind", ["elm", "evolved-elm"])
@pytest.mark.parametrize("name", ["decades", "sentinel", "rare", "tail"])
def test_regressors_keep_the_signal(kind, name):
    rng = np.random.default_rng(0)
    z, odd = rng.uniform(-3, 6, 3000), rng.random(3000) < 0.03
    x, y = {
        "decades": (10**z, z),
        "sentinel": (np.where(odd, 999999, z), np.where(odd, 0, z)),
        "rare": (np.where(odd, 1e4 * (z + 5), z), np.where(odd, 20 + 5 * z, z)),
        "tail": (10**z, 10**z),
    }[name]
    X = np.column_stack([x, rng.normal(size=3000)])
    assert make(kind, True).fit(X[:1500], y[:1500]).score(X[1500:], y[1500:]) > 0.95


@pytest.mark.parametrize("kind", ["wisard", "elm"])
def test_features_that_matter_only_together(kind):
    powers = np.random.default_rng(0).uniform(-3, 6, (3000, 2))
    X, y = 10**powers, (powers[:, 0] > 1.5) ^ (powers[:, 1] > 1.5)
    assert make(kind).fit(X[:2000], y[:2000]).score(X[2000:], y[2000:]) > 0.95


@pytest.mark.parametrize(
    "model",
    [
        hwnn.WiSARDClassifier(20, 20, mapping="per_class"),
        hwnn.WiSARDClassifier(thresholds="even"),
        hwnn.WiSARDClassifier(feature_ranges=(0, 1e6)),
        hwnn.ELMClassifier(16, C=4.0),
        hwnn.ELMClassifier(16, precision="float"),
    ],
)
def test_settings_given_outright_keep_linear_codes(model):
    assert not model.fit(*family("decades", 300, 0, seed=0))._coder.edges


@pytest.mark.parametrize(("kind", "regression"), [("wisard", 0), ("elm", 0), ("elm", 1)])
def test_float32_rows_train_and_answer_as_float64_rows(kind, regression):
    X = np.random.default_rng(0).normal(50, 10, (5000, 4)).round(1)
    X[:, 3] = np.exp(X[:, 3] / 3 - 15).round(1)
    y = X[:, 0] - X[:, 1] if regression else X[:, 0] > X[:, 1]
    answers = [
        model.predict(X.astype(asked))
        for trained in (np.float64, np.float32)
        for model in [make(kind, regression).fit(X[:600].astype(trained), y[:600])]
        for asked in (np.float64, np.float32)
    ]
    assert all(np.array_equal(answers[0], other) for other in answers)


@each_kind
@pytest.mark.parametrize(("word", "middle"), [("int12", -10), ("uint16", 40000)])
def test_a_sensors_words_that_use_little_of_their_range(kind, word, middle):
    words = np.random.default_rng(0).integers(-30, 31, (900, 2)) + middle
    y = words[:, 0] - middle > 7
    model = make(kind, input_type=word).fit(words[:600], y[:600])
    coder = model.network_.coder
    assert np.array_equal(coder.encode(words) + coder.lowest_words, words)
    assert coder.widths.tolist() == [int(word[-2:])] * 2
    assert model.score(words[600:], y[600:]) > 0.95


def test_a_regressor_is_as_exact_as_the_words():
    words = np.random.default_rng(0).integers(-40, 41, (600, 2))
    y = np.sin(words[:, 0] / 20) + words[:, 1] / 40
    assert (
        hwnn.ELMRegressor(input_type="int12", random_state=0).fit(words, y).score(words, y) > 0.999
    )


@pytest.mark.parametrize("kind", ["wisard", "tuned-wisard", "elm"])
def test_rare_extremes_among_a_sensors_words(kind):
    (X, y), (new, truth) = (family("rare low", 2000, 2, seed) for seed in (0, 1))
    model = make(kind, input_type="int16").fit(np.rint(X * 5), y)
    assert balanced_accuracy_score(truth, model.predict(np.rint(new * 5))) > 0.97


@each_kind
def test_words_that_do_not_fit_are_refused(kind):
    with pytest.raises(InputError, match="-128 to 127, but column 1 holds 128"):
        make(kind, input_type="int8").fit([[0, 1], [1, 128]], [0, 1])


@pytest.mark.parametrize("kind", ["wisard", "online-elm"])
def test_later_rows_must_fit_the_words_too(kind):
    model = make(kind, input_type="uint4").partial_fit([[0], [9]], [0, 1])
    with pytest.raises(InputError, match=r"column 0 holds 2\.5"):
        model.partial_fit([[2.5]], [0])


def test_a_wisard_takes_one_width():
    with pytest.raises(InputError, match="both set the width"):
        make("wisard", input_type="int8", input_bits=4).fit([[0], [1]], [0, 1])
