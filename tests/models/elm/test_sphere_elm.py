from itertools import product

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from scipy.optimize import linprog
from scipy.spatial.distance import cdist
from sklearn.datasets import load_iris, make_moons

from hwnn import SphereELMClassifier
from hwnn.models.elm.sphere.programs import integer_cover, linear_cover
from hwnn.models.elm.sphere.spheres import SELECTIONS, balanced_draw

X, y = make_moons(500, noise=0.15, random_state=0)
SCIPY = {"l2": "euclidean", "l1": "cityblock", "linf": "chebyshev", "kernel": "sqeuclidean"}
quick = settings(max_examples=40, phases=[Phase.generate])


@quick
@given(st.integers(0, 9999), st.sampled_from([0.3, 0.6, 1, 5]), st.integers(1, 10))
def test_the_integer_program_equals_brute_force(seed, penalty, spheres):
    inside = np.random.default_rng(seed).random((14, spheres)) < 0.25

    def cost(chosen):
        return sum(chosen) + penalty * np.sum(inside @ np.array(chosen) == 0)

    least = min(map(cost, product([0, 1], repeat=spheres)))
    assert cost(integer_cover(inside, penalty)) == pytest.approx(least)


@quick
@given(st.integers(0, 9999), st.sampled_from([0.3, 1, 20]))
def test_the_dual_program_gives_the_primal_optimum(seed, penalty):
    rng = np.random.default_rng(seed)
    membership, signs = rng.uniform(0.1, 1, (20, 8)) ** 2, rng.choice([-1.0, 1.0], 20)
    signed = membership * np.outer(signs, signs[:8])
    costs = [1] * 8 + [penalty] * 20
    least = linprog(costs, -np.hstack([signed, np.eye(20)]), -np.ones(20)).fun
    z = linear_cover(membership, signs, signs[:8], penalty)
    assert z.sum() + penalty * np.maximum(1 - signed @ z, 0).sum() == pytest.approx(least)


@pytest.mark.parametrize("hidden_bits", [8, 16])
@pytest.mark.parametrize("metric", SCIPY)
def test_spheres_reach_the_nearest_rival_and_nodes_follow_their_bells(metric, hidden_bits):
    model = SphereELMClassifier(
        metric=metric, gamma=0.7, radius_scale=2, input_bits=12, hidden_bits=hidden_bits
    )
    rows = (X - X.min(axis=0)) / np.ptp(X, axis=0) * 2 - 1
    network = model.set_params(random_state=0).fit(rows, y).network_
    distances = cdist(rows, rows[model.centres_], SCIPY[metric])
    if metric == "kernel":
        distances = np.sqrt(2 - 2 * np.exp(-0.7 * distances))
    nearest = np.where(y[:, None] != y[model.centres_], distances, np.inf).min(axis=0)
    assert np.abs(model.radii_ - nearest).max() < 0.002
    hidden = network.layer_inputs(network.coder.encode(rows)) / (2**hidden_bits - 1)
    errors = np.abs(hidden - np.exp(-((distances / 2 / model.radii_) ** 2)))
    assert errors.max() < 0.08 and errors.mean() < 0.01  # a radius has four significant bits


@pytest.mark.parametrize("metric", SCIPY)
@pytest.mark.parametrize("selection", SELECTIONS)
def test_every_selection_and_metric_learns(selection, metric):
    model = SphereELMClassifier(selection, metric, n_hidden=20, random_state=0)
    assert model.fit(X[:150], y[:150]).score(X[150:], y[150:]) > 0.94
    assert len(model.radii_) in {"all": [150], "random": [20]}.get(selection, range(2, 40))


@pytest.mark.parametrize("selection", ["lp", "integer", "random_lp"])
@pytest.mark.parametrize("data", [(X, y), load_iris(return_X_y=True)])
def test_the_programs_own_weights_classify(selection, data):
    model = SphereELMClassifier(selection, readout="program", random_state=0)
    assert model.fit(*data).score(*data) > 0.92


def test_a_bounded_draw_loses_no_rare_class():
    labels = np.repeat([0, 1, 2], [900, 98, 2])
    drawn = balanced_draw(labels, 50, np.random.default_rng(0))
    assert np.bincount(labels[drawn]).tolist() == [44, 5, 1] and len(set(drawn)) == 50
