import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from sklearn.ensemble import IsolationForest
from sklearn.metrics import roc_auc_score

import hwnn
from hwnn import InputError, WiSARDDetector
from tests.budgets import exact_luts
from tests.estimator_checks import checks_of

MIXING = np.random.default_rng(0).normal(size=(2, 8))


def healthy(rows, seed):
    """Eight sensors that follow two causes."""
    random = np.random.default_rng(seed)
    return random.normal(size=(rows, 2)) @ MIXING + random.normal(0, 0.15, (rows, 8))


def detector(*args, **parameters):
    return WiSARDDetector(*args, **{"random_state": 0} | parameters)


@checks_of([WiSARDDetector()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_notices_sensors_that_are_each_in_range_but_disagree():
    normal = healthy(500, 2)
    rows = np.vstack([normal, np.random.default_rng(0).permuted(normal, axis=0)])
    ours, forest = (
        roc_auc_score(np.arange(1000) < 500, model.fit(healthy(2000, 1)).score_samples(rows))
        for model in (detector(), IsolationForest(random_state=0))
    )
    assert ours > max(forest, 0.9)


@pytest.mark.parametrize(("rows", "rate"), [(300, 0.1), (2000, 0.02), (20_000, 0.002)])
def test_false_alarms_on_unseen_rows_are_about_what_was_asked(rows, rate):
    """The bar rests on about 40 training rows, so one draw of them can be 40% off by chance."""
    models = [detector(false_alarm_rate=rate).fit(healthy(rows, draw)) for draw in (0, 1, 3)]
    flagged = np.mean([model.predict(healthy(30_000, 2)) == -1 for model in models])
    assert rate / 1.6 < flagged < rate * 1.6


def test_one_far_reading_a_moved_constant_or_a_new_category_is_flagged():
    X = pd.DataFrame(np.random.default_rng(0).random((2000, 20))).add_prefix("x")
    X = X.assign(volts=5, mode=["idle", "run"] * 1000)
    model = detector().fit(X)
    rows = X[model.predict(X) == 1][:50]
    for change in ({"x3": 2.0}, {"x19": -1.0}, {"volts": 4}, {"mode": "fault"}):
        assert (model.predict(rows.assign(**change)) == -1).all(), change


@settings(max_examples=30, phases=[Phase.generate])
@given(
    st.integers(1, 99), st.integers(1, 200), st.integers(0, 16), st.integers(30, 300),
    st.sampled_from([4, 6]), st.sampled_from([None, "uint16"]),
)  # fmt: skip
def test_fits_any_budget(rows, features, bits, luts, size, words):
    X = np.random.default_rng(luts).integers(1 << bits, size=(rows, features))
    model = detector(luts, tuple_size=size, input_type=words)
    try:
        model.fit(X)
    except InputError as refusal:
        luts = int(re.search(r"Give at least ([\d,]+)", str(refusal))[1].replace(",", ""))
        model.set_params(lut_budget=luts).fit(X)
    assert exact_luts(model.network_) <= luts


def test_every_one_of_many_features_is_fenced_or_the_budget_is_refused():
    X = np.random.default_rng(0).normal(size=(600, 200))
    X[7, 150] = -9999
    model = detector().fit(X)
    for far in (-100, 100):
        assert (model.predict(np.eye(200) * far) == -1).all()
    assert model.predict(np.zeros((1, 200))) == 1
    assert exact_luts(model.network_) <= model.lut_budget_
    with pytest.raises(InputError, match="cannot hold the fences that watch 200 features"):
        detector(200).fit(X)


@pytest.mark.parametrize("jitter", [0, 0.01])
def test_rows_given_three_times_raise_no_more_false_alarms(jitter):
    X = healthy(500, 1).repeat(3, axis=0) + np.random.default_rng(0).normal(0, jitter, (1500, 8))
    assert 0.02 < np.mean(detector().fit(X).predict(healthy(10_000, 2)) == -1) < 0.08


def test_the_saved_model_and_its_circuit_give_the_flag_and_the_score(tmp_path):
    trained, rows = detector(150).fit(healthy(500, 1)), 2 * healthy(60, 2)
    hwnn.save(trained, tmp_path / "m.pkl")
    model = hwnn.load(tmp_path / "m.pkl")
    assert set(model.predict(rows)) == {-1, 1}
    assert np.array_equal(model.predict(rows) == 1, trained.decision_function(rows) >= 0)
    answers = model.network_.evaluate(model.network_.coder.encode(rows))
    assert np.array_equal(answers.scores[:, 1], trained.score_samples(rows))
    assert hwnn.build(model, out=tmp_path / "core").verify(rows).rows == 60
    small = hwnn.build(model, out=tmp_path / "small", scores=False)
    assert 140 < small.report["resources"]["mapped"]["lut"] <= 150


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"lut_budget": 29}, "lut_budget must be None or an integer from 30"),
        ({"false_alarm_rate": 5}, "false_alarm_rate must be above 0 and at most 0.5, got 5"),
        ({"tuple_size": 5}, "tuple_size must be 6 or 4"),
    ],
)
def test_refuses_bad_parameters(parameters, message):
    with pytest.raises(InputError, match=message):
        detector(**parameters).fit(healthy(9, 0))
