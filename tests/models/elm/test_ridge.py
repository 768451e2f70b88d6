import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from sklearn.linear_model import Ridge, RidgeCV

from hwnn.models.elm import ridge
from hwnn.models.elm.quantiser import narrowest, narrowest_widths, round_with_feedback
from hwnn.models.elm.ridge import C_GRID, Moments, Problem, cholesky, solve, solve_moments
from hwnn.models.related.splitter import Splitter


def problem(H, T, weights=None, unit=1.0):
    return Problem(*H.shape, H.__getitem__, T.__getitem__, weights, unit)


@settings(max_examples=40, phases=[Phase.generate])
@given(st.integers(0, 999), st.sampled_from([5, 12, 13, 90]), st.booleans(), st.booleans())
def test_both_forms_equal_scikit_learn_and_really_leave_one_out(seed, rows, weighted, integers):
    rng = np.random.default_rng(seed)
    H, T = (
        rng.integers(0, 256, (rows, n)).astype(np.uint8 if integers else float) for n in (12, 2)
    )
    weights = rng.uniform(0.2, 3, rows) if weighted else np.ones(rows)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ridge, "CHUNK_ROWS", 70)
        solution = solve(problem(H, T, weights if weighted else None, 1 / 255), 4, judged=len(H))
    peer = Ridge(255**2 / 4).fit(H / 1.0, T / 1.0, weights)
    assert solution.beta == pytest.approx(peer.coef_.T)
    assert solution.bias == pytest.approx(peer.intercept_)
    peer.fit(H[1:] / 1.0, T[1:] / 1.0, weights[1:])
    assert solution.held_out[0] == pytest.approx(peer.predict(H[:1])[0])


@pytest.mark.parametrize("weight", [None, 1, 1e18])
def test_a_fold_of_related_rows_is_answered_by_its_training_rows_alone(weight):
    rng = np.random.default_rng(0)
    H, T = (rng.integers(0, 256, (200, n)).astype(np.uint8) for n in (12, 2))
    splitter = Splitter(np.zeros(200, int), units=np.arange(200) // 4)
    (train, test), weights = splitter.trial_folds()[0], np.ones(200)
    weights[test[0]] = weight or 1
    related = problem(H, T, weight and weights, 1 / 255)._replace(splitter=splitter)
    peer = Ridge(255**2 / 4).fit(H[train] / 1.0, T[train] / 1.0)
    assert solve(related, 4, judged=200).held_out[test] == pytest.approx(
        peer.predict(H[test]), 1e-5
    )


def test_later_folds_and_the_final_beta_reuse_the_right_sums():
    rng = np.random.default_rng(0)
    H, T = (rng.integers(0, 256, (200, n)).astype(np.uint8) for n in (12, 2))
    splitter = Splitter(np.zeros(200, int), units=np.arange(200) // 4)
    solution = solve(problem(H, T, None, 1 / 255)._replace(splitter=splitter), 4, judged=200)
    peer, folds = Ridge(255**2 / 4), splitter.trial_folds()
    assert len(folds) > 1
    assert solution.beta == pytest.approx(peer.fit(H / 1.0, T / 1.0).coef_.T)
    for train, test in folds:
        expected = peer.fit(H[train] / 1.0, T[train] / 1.0).predict(H[test])
        assert solution.held_out[test] == pytest.approx(expected, 1e-5)


@pytest.mark.parametrize("rows", [25, 200])
def test_auto_c_has_the_least_leave_one_out_error(rows):
    rng = np.random.default_rng(0)
    H = rng.normal(size=(rows, 30))
    T = H[:, :2] + rng.normal(size=(rows, 2))
    chosen = solve(problem(H, T), "auto").C
    assert chosen == 1 / RidgeCV(1 / C_GRID).fit(H, T).alpha_


@pytest.mark.parametrize("C", [None, 1e300])
@pytest.mark.parametrize("rows", [4, 10, 50])
def test_singular_systems_give_the_least_squares_answer(rows, C):
    rng = np.random.default_rng(0)
    H, T = np.tile(rng.normal(size=(rows, 5)), 2), rng.normal(size=(rows, 1))
    centred, solution = H - H.mean(axis=0), solve(problem(H, T), C)
    least = np.linalg.pinv(centred, 1e-10) @ (T - T.mean())
    assert centred @ solution.beta == pytest.approx(
        centred @ least, abs=1e-8 if C is None else 0.01
    )
    assert solution.beta == pytest.approx(least, abs=1e-8 if C is None else 0.1)


def test_rows_can_be_taken_out_again():
    H, T = np.random.default_rng(0).normal(size=(2, 40, 3))
    moments = Moments.of(H, T).absorb(Moments.of(H[:10], T[:10]), -1)
    assert solve_moments(moments, 2).beta == pytest.approx(solve(problem(H[10:], T[10:]), 2).beta)


@pytest.mark.parametrize("shared", [True, False])
def test_feedback_beats_plain_rounding(shared):
    rng = np.random.default_rng(0)
    H = rng.normal(size=(400, 20)) @ rng.normal(size=(20, 150)) + rng.normal(size=(400, 150)) / 4
    beta = rng.normal(size=(150, 3)) * [1, 1, 2]
    integers, steps = round_with_feedback(beta, cholesky(H.T @ H, 1), 4, shared)
    assert -8 <= integers.min() < integers.max() <= 7
    assert (len(set(steps)) == 1) == shared
    plain = np.rint(beta / steps).clip(-8, 7)
    errors = [np.linalg.norm(H @ (each * steps - beta)) for each in (integers, plain)]
    assert errors[0] < errors[1] / 2


def test_widths_share_one_tolerance():
    assert [narrowest((2, 4, 8), lambda bits, n=n: bits >= n) for n in (1, 3, 99)] == [2, 4, 8]
    ladders = {"a": range(1, 9), "b": range(1, 9), "c": [5]}
    widths = narrowest_widths(
        ladders, lambda a, b, c: np.full(4, 2.0**-a + 2.0**-b), np.zeros(4), 0.2
    )
    assert widths == {"a": 4, "b": 3, "c": 5}
