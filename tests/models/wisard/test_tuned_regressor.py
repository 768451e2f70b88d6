import re

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from sklearn.datasets import make_friedman1

import hwnn
from hwnn import InputError, TunedWiSARDRegressor
from hwnn.models.wisard.tuned import training
from tests.budgets import exact_luts
from tests.estimator_checks import checks_of

X, y = make_friedman1(3000, 6, noise=0.5, random_state=0)
BOTH = np.column_stack([y, 1e6 - 300 * X[:, 5] ** 2])


def tuned(*args, **parameters):
    return TunedWiSARDRegressor(*args, **{"random_state": 0} | parameters)


@pytest.fixture
def no_trials(monkeypatch):
    monkeypatch.setattr(training, "FEWEST_TRIAL_ROWS", 10**9)


@checks_of([TunedWiSARDRegressor(150)])
def test_scikit_learn_checks(estimator, check, no_trials):
    check(estimator)


def test_learns_a_curve_and_spends_its_budget():
    model = tuned(300, augment=False).fit(X[:2000], y[:2000])
    assert model.score(X[2000:], y[2000:]) > 0.9
    assert 285 < exact_luts(model.network_) <= 300


def test_several_outputs_of_unlike_scales_are_saved_built_and_verified(tmp_path):
    hwnn.save(tuned(300, augment=False).fit(X[:2000], BOTH[:2000]), tmp_path / "m.pkl")
    model = hwnn.load(tmp_path / "m.pkl")
    errors = model.predict(X[2000:]) - BOTH[2000:]
    assert (np.sqrt((errors**2).mean(axis=0)) < 0.4 * BOTH.std(axis=0)).all()
    build = hwnn.build(model, out=tmp_path / "core")
    assert build.report["resources"]["mapped"]["lut"] <= 300
    assert build.report["interface"]["output_scale"] == list(model.network_.output_scale)
    assert build.verify(X[2000:], rows=40).rows == 40


@pytest.mark.parametrize("value", [0.0, -7.5, 1e300])
def test_a_constant_target_comes_back_exactly(value):
    assert tuned(40).fit(X[:50], np.full(50, value)).predict(X[:3]).tolist() == [value] * 3


@settings(max_examples=25, phases=[Phase.generate])
@given(
    st.integers(1, 29), st.integers(1, 40), st.integers(1, 5), st.integers(1, 16),
    st.integers(1, 60), st.sampled_from([4, 6]),
)  # fmt: skip
def test_fits_the_budget_or_names_the_least_that_works(rows, features, outputs, bits, luts, size):
    random = np.random.default_rng(luts)
    X, y = random.integers(1 << bits, size=(rows, features)), random.random((rows, outputs))
    try:
        model = tuned(luts, tuple_size=size).fit(X, y)
    except InputError as error:
        luts = int(re.findall(r"least that works is lut_budget=(\d+)", str(error))[0])
        model = tuned(luts, tuple_size=size).fit(X, y)
    assert exact_luts(model.network_) <= luts
