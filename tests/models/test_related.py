"""Related rows never lie on both sides of a split, and independent rows are left alone."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view
from sklearn.datasets import load_breast_cancer, load_wine, make_blobs, make_moons
from sklearn.metrics import balanced_accuracy_score
from sklearn.neighbors import KNeighborsClassifier

import hwnn
from hwnn.inputs.columns import Columns
from hwnn.models.related.points import Points
from hwnn.models.related.splitter import Splitter, scored_rows
from tests.related_rows import SORTS, families, interpolated
from tests.test_known_faults import make

RANDOM = np.random.default_rng(0)
APART = RANDOM.normal(size=(1000, 3))
SORTED = APART[APART[:, 0].argsort()]
INDEPENDENT = {
    "noise": (APART, np.arange(1000) % 2),
    "sorted by a feature": (SORTED[:, :1] + SORTED * 0.1, np.arange(1000) // 500),
    "sorted by the target": (SORTED, SORTED[:, :1] + 0.0),
    "coarse": (RANDOM.integers(3, size=(1000, 3)), np.arange(1000) % 2),
    "text": (pd.DataFrame({"text": ["a"] * 1000}), np.arange(1000) % 2),
    "a cluster for each class": make_blobs(90, 8, centers=3, random_state=0),
    "moons": make_moons(2000, noise=0.2, random_state=0),
    "wine": load_wine(return_X_y=True),
    "breast cancer": load_breast_cancer(return_X_y=True),
}


@pytest.mark.parametrize("sort", SORTS)
def test_the_nearest_row_tells_nothing_about_noise(sort):
    X, y = SORTS[sort](np.random.default_rng(0))
    points = Points(Columns.of(X)).at(np.arange(len(y)))

    def accuracy(splitter):
        folds = splitter.folds(5, np.random.default_rng(0))
        said = [KNeighborsClassifier(1).fit(points[a], y[a]).predict(points[b]) for a, b in folds]
        return balanced_accuracy_score(y[scored_rows(folds)], np.concatenate(said))

    assert accuracy(Splitter.of(X, y)) < 0.6
    assert "windows" in sort or accuracy(Splitter(y)) > 0.65


def test_interpolated_rows_are_never_scored_and_never_train_beside_a_scored_parent():
    X, y = interpolated(np.random.default_rng(0), 100, 300)
    splitter, measured = Splitter.of(X, y), len(y) - 300
    made = np.not_equal(*splitter.parents.T)
    assert made[measured:].mean() > 0.97 and not made[:measured].any()
    for train, test in splitter.folds(5, np.random.default_rng(0)):
        assert not made[test].any() and not np.isin(splitter.parents[train], test).any()
        assert made[train].mean() > 0.2


@pytest.mark.parametrize("name", INDEPENDENT)
def test_independent_rows_are_left_alone(name):
    assert Splitter.of(*INDEPENDENT[name]).found == ()


@settings(max_examples=25)
@given(st.integers(0, 99), st.integers(1, 12), st.integers(1, 3), st.booleans(), st.booleans())
def test_no_training_window_shares_a_step_with_a_scored_one(seed, stride, width, told, folded):
    random, starts = np.random.default_rng(seed), np.arange(300) * stride
    steps = random.normal(size=(starts[-1] + 20, width))
    starts = random.permutation(starts)
    X = sliding_window_view(steps.ravel(), 20 * width)[starts * width]
    y = starts // stride // 100
    splitter = Splitter.of(X, y, shape=(20, width), starts=starts if told else None)
    for train, test in splitter.folds(5, random) if folded else [splitter.hold_out(100, random)]:
        assert np.abs(starts[train, None] - starts[test]).min() >= 20
        assert len(train) >= 40 and len(test) >= 30


@settings(max_examples=40)
@given(st.lists(st.integers(0, 12), min_size=2, max_size=60), st.integers(2, 6))
def test_folds_score_every_row_once_and_split_no_group(groups, count):
    groups = np.sort(groups)
    splitter = Splitter.of(groups[:, None], groups % 2, groups=groups)
    folds = splitter.folds(count, np.random.default_rng(0))
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(len(groups)))
    for train, test in folds + splitter.forward_folds():
        assert not set(groups[train]) & set(groups[test])
    for train, test in splitter.forward_folds():
        assert max(train, default=-1) < min(test, default=len(groups))


@pytest.mark.parametrize("grouped", [False, True])
@pytest.mark.parametrize("kind", hwnn.models.kinds.KINDS)
def test_no_trainer_is_sure_of_noise(kind, grouped):
    """Without its groups, rows so loosely alike would not be found."""
    random = np.random.default_rng(0)
    X, y = families(random, 80, 5, 6, 0.45 if grouped else 0)
    order = random.permutation(400)
    groups = np.array([f"p{row // 5}" for row in order]) if grouped else None
    model = make(kind).fit(X[order], y[order], groups=groups)
    assert model.predict_proba(random.normal(size=(500, 6))).max(axis=1).mean() < 0.66
    # The best of some twenty settings, on 80 unrelated rows, is about 0.1 better than chance.
    assert getattr(model, "validation_loss_", 0.5) > 0.3


def test_groups_need_a_value_for_each_row():
    with pytest.raises(hwnn.InputError, match="groups needs a value for each of 1000 rows"):
        hwnn.ELMRegressor().fit(APART, APART[:, 0], groups=[1, 2])
