import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from scipy.special import expit
from sklearn.datasets import load_digits, load_wine, make_friedman1
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold, LeaveOneOut

import hwnn
from hwnn import ELMClassifier, ELMRegressor, EvolvedELMClassifier, EvolvedELMRegressor
from hwnn.models.elm.evolved.fitness import SHARPNESS, Fitness
from hwnn.models.elm.evolved.genome import LAYOUTS, RIDGE, Genome
from hwnn.models.elm.evolved.methods import METHODS
from hwnn.models.related.splitter import Fold, scored_rows

X, y = load_digits(return_X_y=True)


@settings(max_examples=25, phases=[Phase.generate])
@given(st.integers(0, 99), st.sampled_from([0, 1, 3]), st.sampled_from([2, 3]))
def test_batched_errors_equal_one_ridge_fit_after_another(seed, count, classes):
    rng = np.random.default_rng(seed)
    inputs, labels = rng.integers(0, 256, (24, 3)), rng.integers(0, classes, 24)
    targets, genome = np.eye(classes)[labels], Genome.over(inputs, 4, 4, "by_neuron")
    vectors = rng.uniform(-1.2, 1.2, (2, 16))
    weights, bias = genome.decode(vectors[1])
    hidden = expit((inputs - genome.centre) @ weights.T * genome.step + bias)
    folds = [Fold(train[1:], test) for train, test in KFold(3).split(inputs)][::-1][:count]
    judged = folds or [Fold(*parts) for parts in LeaveOneOut().split(inputs)]
    ridge, scored = Ridge(RIDGE * (15 if folds else 24)), scored_rows(judged)
    outputs = np.vstack([ridge.fit(hidden[a], targets[a]).predict(hidden[b]) for a, b in judged])
    own = (outputs * targets[scored]).sum(axis=1, keepdims=True)
    expected = {
        "squared": np.mean((outputs - targets[scored]) ** 2),
        "rate": np.mean(outputs.argmax(axis=1) != labels[scored]),
        "soft": np.log(np.exp(SHARPNESS * (outputs - own)).sum(axis=1)).mean(),
    }
    for loss, error in expected.items():
        columns = targets[:, int(classes == 2) :]
        fitness = Fitness(genome, inputs, columns, "sigmoid", loss, folds, 2)
        assert fitness.measure(vectors)[0][1] == pytest.approx(error, rel=5e-3)


def test_between_equal_errors_the_smaller_beta_wins():
    inputs = np.repeat([[0], [9]], 10, axis=0)
    fitness = Fitness(
        Genome.over(inputs, 1, 4, "by_neuron"), inputs, inputs > 0, "tanh", "rate", [], 3
    )
    vectors = np.array([[0.15, 0], [1, 0], [0.3, 0]])
    errors, norms = fitness.measure(vectors)
    assert errors.tolist() == [0, 0, 0] and norms.argmin() == 1
    assert fitness(vectors).argsort().tolist() == [1, 2, 0]
    assert fitness.best.tolist() == [1, 0]


def test_copies_of_noise_do_not_flatter_the_search():
    rng = np.random.default_rng(0)
    noise, labels = rng.normal(size=(40, 8)), rng.integers(0, 2, 40)
    model = EvolvedELMClassifier(64, loss="rate", evaluations=6, population=6, random_state=0)
    assert model.fit(noise.repeat(6, axis=0), labels.repeat(6)).history_[-1] > 0.25


def test_both_layouts_and_clamping():
    vector = np.array([1, 2, 3, 4, 5, 99]) / 7
    found = [Genome.over(np.eye(2), 2, 4, layout).decode(vector) for layout in LAYOUTS]
    assert [weights.tolist() for weights, _ in found] == [[[1, 2], [4, 5]], [[1, 2], [3, 4]]]
    assert [(7 * bias / bias[1]).round().tolist() for _, bias in found] == [[3, 7], [5, 7]]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("method", METHODS)
def test_each_method_spends_its_budget_and_beats_the_control(method, layout):
    def history(method, evaluations):
        model = EvolvedELMClassifier(
            3, method=method, layout=layout, evaluations=evaluations, random_state=0
        )
        return model.fit(*load_wine(return_X_y=True)).history_

    found = history(method, 701)
    assert len(found) == 701 and (np.diff(found) <= 0).all()
    assert method == "random" or found[-1] < history("random", 701)[-1]
    assert len(history(method, 5)) == 5


def test_evolving_beats_drawing_on_new_rows():
    plain, evolved = (
        model.fit(X[:1000], y[:1000]).score(X[1000:], y[1000:])
        for model in (ELMClassifier(12, random_state=0), EvolvedELMClassifier(12, random_state=0))
    )
    assert evolved > plain + 0.1
    rows, values = make_friedman1(800, 5, noise=0.5, random_state=0)
    plain, evolved = (
        1 - model.fit(rows[:500], values[:500]).score(rows[500:], values[500:])
        for model in (ELMRegressor(12, random_state=0), EvolvedELMRegressor(12, random_state=0))
    )
    assert evolved < plain / 2


@pytest.mark.parametrize("method", ["icga-pso", "cro-hs"])
def test_a_feature_picker_drops_noise_and_its_core_leaves_it_unread(method, tmp_path):
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(900, 13))
    labels = (rows[:, 0] + rows[:, 1] > 0) + (rows[:, 2] > 0.5) * 2
    model = EvolvedELMClassifier(5, method=method, evaluations=1500, random_state=0)
    read = set(model.fit(rows[:600], labels[:600]).network_.layers[0].features.tolist())
    assert {0, 1, 2} <= read and len(read) <= 5 and model.score(rows[600:], labels[600:]) > 0.85
    build = hwnn.build(model, out=tmp_path, bus_width=8)
    assert build.verify(rows, simulator="icarus", rows=8).rows == 8


def test_chosen_voters_beat_drawn_ones():
    drawn, chosen = (
        hwnn.VotingELMClassifier(3, 6, draws=draws, random_state=0).fit(X[:600], y[:600])
        for draws in (1, 20)
    )
    assert chosen.score(X[600:], y[600:]) > drawn.score(X[600:], y[600:]) + 0.03
