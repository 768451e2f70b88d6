"""`refit` learns other rows, and its result always suits the first model's reloadable circuit."""

import copy
import pickle
from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.exceptions import NotFittedError

import hwnn
from hwnn.compiler.design import Design
from hwnn.compiler.options import Options
from hwnn.errors import InputError
from tests.scan_networks import tones

pytestmark = pytest.mark.filterwarnings("ignore:.*(outside the input|forget them|sure to hold)")

MODELS = {
    "dense": lambda: hwnn.WiSARDClassifier(4, 8, bleaching="auto"),
    "sparse": lambda: hwnn.WiSARDClassifier(12, 12, mapping="per_class", counter_bits=4),
    "bloom": lambda: hwnn.WiSARDClassifier(8, 8, table="bloom", filter_size=64, counter_bits=4),
    "clusters": lambda: hwnn.WiSARDClassifier(6, 8, clusters=2),
    "tuned": lambda: hwnn.TunedWiSARDClassifier(rams_per_class=10, augment=False, decline=0.1),
    "tuned numbers": lambda: hwnn.TunedWiSARDRegressor(rams_per_class=30, augment=False),
    "elm": lambda: hwnn.ELMClassifier(16, beta_bits=4, decline=0.1),
    "elm numbers": lambda: hwnn.ELMRegressor(16),
    "voting": lambda: hwnn.VotingELMClassifier(3, 10),
    "online": lambda: hwnn.OnlineELMClassifier(16),
    "sphere": lambda: hwnn.SphereELMClassifier(selection="random", n_hidden=16),
    "scanning": lambda: hwnn.ScanningWiSARDClassifier(table_budget=6000, bands=0, frame_steps=1),
    "scanning bands": lambda: hwnn.ScanningWiSARDClassifier(
        table_budget=6000, bands=4, frame_steps=8, decline=0.1
    ),
    "scanning images": lambda: hwnn.ScanningWiSARDClassifier(
        table_budget=9000, image_shape=(4, 8), epochs=30, augment=False
    ),
    "scanning numbers": lambda: hwnn.ScanningWiSARDRegressor(
        table_budget=3000, bands=0, frame_steps=1
    ),
    "detector": lambda: hwnn.WiSARDDetector(100),
}


def rows(kind, seed, count=300, later=False):
    """Later rows mean something else: their labels have moved round, and their numbers differ."""
    if "scanning" in kind:
        X, y = tones(count, 32, seed=seed)
        y = (y + later) % 3
        return X[:, :, 0] if "images" in kind else X, y * (1 - 9.0 * later) if "num" in kind else y
    X = np.random.default_rng(seed).uniform(-1, 1, (count, 3))
    if "numbers" in kind:
        return X, X @ ([-40, 10, 20] if later else [1, 2, 0]) + 100 * later
    return X, np.array(["idle", "pumping", "blocked"])[(X.argmax(axis=1) + later) % 3]


@cache
def first(kind):
    model = MODELS[kind]().set_params(random_state=0).fit(*rows(kind, 0))
    return model, Design.of(model.network_, Options(reloadable=True)).circuit()


@pytest.mark.parametrize("kind", sorted(MODELS.keys() - {"detector"}))
def test_it_learns_the_new_rows_in_place_of_the_old(kind):
    model, circuit = first(kind)
    again, test = pickle.loads(pickle.dumps(model)), rows(kind, 2, later=True)
    assert again.refit(*rows(kind, 1, later=True)) is again
    assert again.score(*test) > 0.7 > 0.3 > model.score(*test)
    circuit.contents_for(pickle.loads(pickle.dumps(again)).network_)
    if getattr(model, "decline", 0):
        assert 0.02 < again.unsure(test[0]).mean() < 0.3


@settings(max_examples=12)
@given(st.sampled_from(sorted(MODELS)), st.integers(0, 2**32))
def test_any_rows_give_a_model_that_loads(kind, seed):
    (model, circuit), rng = first(kind), np.random.default_rng(seed)
    model = copy.deepcopy(model)
    for count in rng.choice([60, 1200] if getattr(model, "decline", 0) else [2, 40, 1200], 2):
        X, y = rows(kind, seed, count)
        y = [y, rng.permutation(y), np.where(np.arange(count) % 9, y[0], y)][rng.integers(3)]
        model.refit(X * rng.choice([1, 1e-3, 50]), y)
        circuit.contents_for(model.network_)


def test_a_detector_follows_what_is_normal_now():
    rng = np.random.default_rng(0)
    rising, falling = (rng.uniform(-1, 1, (3000, 1)) * [1, sign] for sign in (1, -1))
    rising, falling = (X + rng.normal(0, 0.05, X.shape) for X in (rising, falling))
    model = hwnn.WiSARDDetector(200, random_state=0).fit(rising).refit(falling[:2000])
    assert np.mean(model.predict(falling[2000:]) == -1) < 0.08
    assert np.mean(model.predict(rising) == -1) > 0.7
    assert (model.decision_function(rising) < 0).tolist() == (model.predict(rising) == -1).tolist()
    assert model.predict([[9, -9]]) == -1


def test_so_does_a_detector_of_windows():
    X, y = tones(900, 128)
    model = hwnn.WiSARDDetector(bands=6, random_state=0).fit(X[y == 0])
    circuit = Design.of(model.network_, Options(reloadable=True)).circuit()
    circuit.contents_for(model.refit(X[y == 2][:200]).network_)
    assert np.mean(model.predict(X[y == 2][200:]) == -1) < 0.15
    assert np.mean(model.predict(X[y == 0]) == -1) > 0.95


def test_an_online_elm_goes_on_from_the_new_rows():
    model = copy.deepcopy(first("online")[0]).refit(*rows("online", 1, 100, later=True))
    model.partial_fit(*rows("online", 2, 50, later=True))
    assert model.rows_seen_ == 150 and model.score(*rows("online", 3, later=True)) > 0.8


@pytest.mark.filterwarnings("error")
def test_it_says_what_the_old_circuit_cannot_hold():
    X, y = rows("dense", 0)
    table = pd.DataFrame(X, columns=["flow", "heat", "load"]).assign(valve=["a", "b"] * 150)
    model = hwnn.WiSARDClassifier(4, 8).fit(table[::3], y[::3]).refit(table, y)
    with pytest.warns(UserWarning, match=r"outside the input codes of 1 feature.*% in .*heat"):
        model.refit(table.assign(heat=table.heat + 1), y)
    with pytest.warns(UserWarning, match=r"100% in .*valve"):
        model.refit(table.assign(valve="c"), y)
    with pytest.warns(UserWarning, match=r"\['idle'\], so the model will forget"):
        model.refit(table[y != "idle"], y[y != "idle"])
    with pytest.warns(UserWarning, match="more entries than the circuit is sure to hold"):
        copy.deepcopy(first("sparse")[0]).refit(*rows("sparse", 1, 3000))


def test_refusals_leave_the_model_as_it_was():
    model = copy.deepcopy(first("elm numbers")[0])
    (X, y), before = rows("elm numbers", 1), model.network_
    with pytest.raises(InputError, match="y has 2 output"):
        model.refit(X, np.column_stack([y, y]))
    with pytest.raises(InputError, match="X has 2 features"):
        model.refit(X[:, :2], y)
    assert model.network_ is before
    with pytest.raises(InputError, match="leaking"):
        first("dense")[0].refit(X, ["leaking"] * len(X))
    with pytest.raises(InputError, match="floating-point"):
        hwnn.ELMRegressor(4, precision="float").fit(X, y).refit(X, y)
    with pytest.raises(NotFittedError):
        hwnn.WiSARDClassifier().refit(X, y > 0)
