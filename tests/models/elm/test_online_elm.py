import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.datasets import load_digits, make_classification
from sklearn.linear_model import Ridge
from sklearn.metrics import balanced_accuracy_score

from hwnn import OnlineELMClassifier
from hwnn.errors import InputError
from hwnn.models.elm.online import learner
from hwnn.models.elm.ridge import Moments

X, y = make_classification(3200, 6, n_informative=4, n_classes=3, class_sep=2, random_state=0)


def online(**parameters):
    return OnlineELMClassifier(24, feature_ranges=(-8, 8), random_state=0, **parameters)


def ridge_scores(model, rows, costs):
    """scikit-learn's answer for the same activations."""
    network = model.network_
    hidden = network.layer_inputs(network.coder.encode(X)) * model.memory_["hidden_unit"]
    return Ridge(1 / model.C_).fit(hidden[rows], np.eye(3)[y[rows]], costs).predict(hidden)


@pytest.mark.parametrize("costs", [None, {0: 0.1, 1: 7.3}])
def test_a_thousand_steps_equal_a_batch_fit_on_the_window(costs):
    model = online(window=150, class_weight=costs, C=100).fit(X[:200], y[:200])
    for start in range(200, 3200, 3):
        model.partial_fit(X[start : start + 3], y[start : start + 3])
        if start % 4 == 0:
            model.predict(X[:1])
    batch = clone(model).fit(X[-150:], y[-150:])
    assert np.abs(model.float_scores(X) - batch.float_scores(X)).max() < 1e-9
    weights = np.array([0.1, 7.3, 1])[y[-150:]] if costs else None
    assert (
        np.abs(model.float_scores(X) - ridge_scores(model, slice(-150, None), weights)).max() < 1e-8
    )
    assert (model.scores(X) == batch.scores(X)).all()


@settings(max_examples=40, phases=[Phase.generate])
@given(
    st.sampled_from([None, 1, 30, 90]),
    st.lists(st.tuples(st.integers(1, 50), st.integers(0, 60), st.integers(0, 2)), min_size=1),
)
def test_any_chunks_drops_and_reloads_equal_a_batch_fit(window, steps):
    model, first, end = online(window=window), 0, 0
    for size, forget, pause in steps:
        forget = forget if window else 0
        model.partial_fit(X[end : end + size], y[end : end + size], [0, 1, 2], forget)
        first, end = max(min(first + forget, end), end + size - (window or 10**6)), end + size
        if pause == 1:
            model.predict(X[:1])
        elif pause == 2:
            model = pickle.loads(pickle.dumps(model))
    batch = clone(model).partial_fit(X[first:end], y[first:end], [0, 1, 2])
    assert model.rows_seen_ == end
    assert (model.scores(X) == batch.scores(X)).all()


def test_a_balanced_cost_is_fixed_when_its_row_enters():
    model = online(window=60, class_weight="balanced", C=10).fit(X[:50], y[:50])
    model.partial_fit(X[50:70], y[50:70])
    costs = np.append(
        (50 / 3 / np.bincount(y[:50]))[y[10:50]], (20 / np.bincount(y[10:70]))[y[50:70]]
    )
    assert np.allclose(model.float_scores(X), ridge_scores(model, slice(10, 70), costs))


@pytest.mark.parametrize("window", [None, 500])
def test_work_and_size_do_not_grow_with_the_rows_seen(monkeypatch, window):
    summed, solves, sizes, of = [], [], [], Moments.of
    solve = learner.solve_moments
    monkeypatch.setattr(Moments, "of", lambda H, *rest: summed.append(len(H)) or of(H, *rest))
    monkeypatch.setattr(learner, "solve_moments", lambda *a: solves.append(1) or solve(*a))
    model = online(window=window, C=1, beta_bits=8).partial_fit(X[:500], y[:500])
    for start in range(500, 3200, 10):
        model.partial_fit(X[start : start + 10], y[start : start + 10])
        if start % 100 == 0:
            sizes.append(len(pickle.dumps(model)))
    assert len(solves) == len(sizes)
    assert sum(summed) <= 3 * 3200
    assert np.ptp(sizes) < 64


def test_only_a_window_recovers_from_a_label_swap():
    swapped, accuracy = (y + 1) % 3, {}
    for window in (None, 400):
        model = online(window=window).fit(X[:2000], y[:2000])
        model.partial_fit(X[2000:2600], swapped[2000:2600])
        accuracy[window] = model.score(X[2600:], swapped[2600:])
    assert accuracy[400] > 0.85 and accuracy[None] < 0.2


def test_costs_raise_balanced_accuracy():
    rows, labels = make_classification(4000, 6, weights=[0.96], flip_y=0, random_state=2)
    plain, costed = (
        balanced_accuracy_score(
            labels[2000:], m.fit(rows[:2000], labels[:2000]).predict(rows[2000:])
        )
        for m in (online(), online(class_weight="balanced"))
    )
    assert costed > plain + 0.05


@pytest.mark.parametrize(("window", "freeze"), [(800, False), (800, True), (None, False)])
def test_autoencoders_follow_the_window_or_stay(window, freeze):
    digits, labels = load_digits(return_X_y=True)
    model = OnlineELMClassifier(
        200, autoencoders=(40, 40), window=window, freeze_autoencoders=freeze, random_state=0
    ).fit(digits[:500], labels[:500])
    before, copy = model.network_.layers[1].connections.weights, pickle.loads(pickle.dumps(model))
    for each in (model, copy):
        each.partial_fit(digits[500:1400], labels[500:1400])
    same = (model.network_.layers[1].connections.weights == before).all()
    assert same == (freeze or window is None)
    assert pickle.dumps(copy) == pickle.dumps(model)
    assert model.score(digits[1400:], labels[1400:]) > 0.9


def test_refusals_lose_nothing():
    model = online().fit(X[:50], y[:50])
    before = pickle.dumps(model)
    with pytest.raises(InputError, match="not among the model's classes"):
        model.partial_fit(X[:2], [0, 9])
    with pytest.raises(InputError, match="Only rows in a window"):
        model.partial_fit(X[:2], y[:2], forget=1)
    assert pickle.dumps(model) == before
    damaged = pickle.loads(before)
    damaged.memory_["sums"]["gram"] = np.zeros((2, 2))
    with pytest.raises(InputError, match="memory does not match"):
        damaged.partial_fit(X[:2], y[:2])


@pytest.mark.parametrize("parameters", [{}, {"window": 120}, {"autoencoders": 6}])
def test_a_stream_of_single_rows_settles_as_if_its_start_were_one_chunk(parameters):
    rows = pd.DataFrame(X[:230]).add_prefix("x").assign(shape=np.where(y[:230] == 1, "a", "b"))
    model = OnlineELMClassifier(24, random_state=0, **parameters)
    whole = clone(model).fit(rows[:200], y[:200]).partial_fit(rows[200:], y[200:230])
    for row in range(230):
        model.partial_fit(rows[row : row + 1], y[row : row + 1], [0, 1, 2])
        if row % 50 == 0:
            model = pickle.loads(pickle.dumps(model))
    assert (model.scores(rows) == whole.scores(rows)).all()
    assert model.rows_seen_ == 230 and not hasattr(model, "first_rows_")
