"""An ELM with a LUT budget keeps to it, learns, and builds as logic."""

import re

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from sklearn.datasets import load_digits, make_friedman1

import hwnn
from hwnn import ELMClassifier, ELMRegressor, InputError
from hwnn.models.budget import LutBudget
from hwnn.models.elm.budgeted import training
from hwnn.store.model_file import fingerprint
from tests.budgets import exact_luts

X, y = load_digits(return_X_y=True)


@pytest.fixture
def one_ridge(monkeypatch):
    monkeypatch.setattr(training, "RIDGES", (1.0,))


@settings(max_examples=20, phases=[Phase.generate])
@given(
    st.integers(2, 60),
    st.integers(1, 12),
    st.integers(0, 5),
    st.integers(1, 300),
    st.sampled_from([4, 6]),
)
def test_it_fits_the_budget_or_names_the_least_that_works(rows, features, classes, luts, size):
    rng = np.random.default_rng(luts)
    table = rng.normal(size=(rows, features))
    targets = np.arange(rows) % classes if classes else rng.normal(size=(rows, 2))
    model = (ELMClassifier if classes else ELMRegressor)(
        lut_budget=luts, lut_size=size, random_state=0
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(training, "RIDGES", (1.0,))
        try:
            model.fit(table, targets)
        except InputError as error:
            luts = int(re.findall(r"least that works is lut_budget=(\d+)", str(error))[0])
            model.set_params(lut_budget=luts).fit(table, targets)
    assert exact_luts(model.network_, size) <= luts


def test_images_take_a_sample_a_clock_within_the_budget(tmp_path):
    model = ELMClassifier(lut_budget=900, image_shape=(8, 8), random_state=0).fit(X[::2], y[::2])
    assert model.score(X[1::2], y[1::2]) > 0.9
    hwnn.save(model, tmp_path / "elm.pkl")
    build = hwnn.build(tmp_path / "elm.pkl", "arty_a7", out=tmp_path / "out", scores=False)
    assert build.report["timing"]["interval_cycles"] == 1
    assert 800 < build.report["resources"]["mapped"]["lut"] <= 900
    assert build.verify(X, simulator="icarus", rows=12).mapped


def test_a_regressor_follows_a_curve(one_ridge, tmp_path):
    rows, values = make_friedman1(900, 5, noise=0.5, random_state=0)
    model = ELMRegressor(lut_budget=500, random_state=0).fit(rows[:600], values[:600])
    assert model.score(rows[600:], values[600:]) > 0.85
    again = ELMRegressor(lut_budget=500, random_state=0).fit(rows[:600], values[:600])
    assert fingerprint(again.network_) == fingerprint(model.network_)
    assert hwnn.build(model, out=tmp_path).verify(rows, simulator="icarus", rows=12).mapped


def test_two_classes_and_categories(one_ridge):
    rng = np.random.default_rng(0)
    table = np.column_stack([rng.choice(["a", "b", "c"], 400), rng.normal(size=400)]).astype(object)
    table[:, 1] = table[:, 1].astype(float)
    labels = (table[:, 0] == "b") ^ (table[:, 1] > 0.3)
    model = ELMClassifier(lut_budget=120, random_state=0).fit(table[:300], labels[:300])
    assert model.score(table[300:], labels[300:]) > 0.93


def test_the_budget_and_a_size_are_not_both_given():
    with pytest.raises(InputError, match="the trainer chooses n_hidden"):
        ELMClassifier(30, lut_budget=500).fit(X, y)


def test_a_count_far_above_the_prices_costs_little_accuracy(one_ridge, monkeypatch):
    rows = np.random.default_rng(0).normal(size=(400, 10))
    rows += 3 * rows[:, :1]  # features that move together need weights that cancel
    labels = rows[:, 1:5].argmax(axis=1)
    count = LutBudget.count
    monkeypatch.setattr(LutBudget, "count", lambda *given: 2 * count(*given))
    model = ELMClassifier(lut_budget=600, random_state=0).fit(rows, labels)
    assert model.score(rows, labels) > 0.8
