import io
import re
from functools import partial
from pathlib import Path

import numba
import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from sklearn.datasets import load_digits, load_iris, make_classification

import hwnn
from hwnn import TunedWiSARDClassifier
from hwnn.boards import all_boards
from hwnn.compiler.design import Design
from hwnn.compiler.options import Options
from hwnn.cores.target import Target
from hwnn.errors import InputError
from hwnn.models.wisard.tuned import training
from hwnn.models.wisard.tuned.losses import CrossEntropy
from hwnn.models.wisard.tuned.sets import code_bit
from hwnn.models.wisard.tuned.styles import LADDERS
from hwnn.models.wisard.tuned.teacher import Teacher
from hwnn.store.model_file import fingerprint
from tests.estimator_checks import checks_of

DIGITS = load_digits(return_X_y=True)
IRIS = load_iris(return_X_y=True)


def tuned(*args, **parameters):
    return TunedWiSARDClassifier(*args, **{"random_state": 0} | parameters)


def counted_luts(network):
    """The most LUT sites that the core takes on a board with LUTs of its size."""
    boards = [b for b in all_boards() if Target(b).lut_size == network.last.tuple_size]
    designs = (Design.of(network, Options(b, arch="logic", scores=False)) for b in boards)
    return max(design.candidate.cost.lut for design in designs)


@pytest.fixture
def no_trials(monkeypatch):
    monkeypatch.setattr(training, "FEWEST_TRIAL_ROWS", 10**9)


@checks_of([TunedWiSARDClassifier(rams_per_class=6)])
def test_scikit_learn_checks(estimator, check, no_trials):
    check(estimator)


@pytest.mark.parametrize("tuple_size", [6, 4])
def test_learns_digits_and_spends_its_budget(tuple_size):
    X, y = DIGITS
    model = tuned(700, tuple_size=tuple_size, augment=False).fit(X[::2], y[::2])
    assert model.score(X[1::2], y[1::2]) > 0.92
    assert model.network_.last.tuple_size == tuple_size
    assert 680 < counted_luts(model.network_) <= 700


@settings(max_examples=40, phases=[Phase.generate])
@given(
    st.integers(2, 29), st.integers(1, 300), st.integers(1, 9), st.integers(1, 16),
    st.integers(1, 500), st.sampled_from([4, 6]),
)  # fmt: skip
def test_fits_the_budget_or_names_the_least_that_works(rows, features, classes, bits, luts, size):
    random = np.random.default_rng(luts)
    X, y = random.integers(1 << bits, size=(rows, features)), np.arange(rows) % classes
    try:
        model = tuned(luts, tuple_size=size).fit(X, y)
    except InputError as error:
        luts = int(re.findall(r"least that works is lut_budget=(\d+)", str(error))[0])
        with pytest.raises(InputError, match="too small"):
            tuned(luts - 1, tuple_size=size).fit(X, y)
        model = tuned(luts, tuple_size=size).fit(X, y)
    assert counted_luts(model.network_) <= luts
    assert model.network_.last.rams_per_class.min() >= 1


def test_refuses_a_budget_too_small_for_the_classes():
    with pytest.raises(InputError, match="lut_budget=12 is too small for 10 classes"):
        tuned(12).fit(*DIGITS)


def test_rams_per_class_is_exact():
    assert tuned(rams_per_class=7).fit(*IRIS).network_.last.rams_per_class.tolist() == [7, 7, 7]


def test_the_seed_alone_decides_the_model(monkeypatch, no_trials):
    monkeypatch.setattr("hwnn.models.wisard.tuned.training._sweeps", lambda *_: 4)
    prints = []
    for threads, seed in [(1, 0), (3, 0), (3, 1)]:
        monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", threads)
        model = tuned(300, image_shape=(8, 8), random_state=seed).fit(*DIGITS)
        prints.append(fingerprint(model.network_))
    assert prints[0] == prints[1] != prints[2]


def test_warped_copies_teach_shifted_images(no_trials, monkeypatch):
    monkeypatch.setattr("hwnn.models.wisard.tuned.training.find_patches", lambda *_: [])
    X, y = DIGITS
    moved = np.pad(X.reshape(-1, 8, 8), ((0, 0), (0, 0), (1, 0)))[:, :, :8].reshape(-1, 64)
    shifted, unshifted, plain = (
        tuned(600, **parameters).fit(X, y)
        for parameters in ({"image_shape": (8, 8)}, {"image_shape": (8, 8), "augment": False}, {})
    )
    assert shifted.score(moved, y) > unshifted.score(moved, y) + 0.1
    assert fingerprint(unshifted.network_) == fingerprint(plain.network_)


def test_learns_categories_beside_numbers():
    random = np.random.default_rng(0)
    X = pd.DataFrame(
        {"hue": random.choice(list("rgbcmy"), 600), "size": random.integers(9, size=600)}
    )
    y = np.where(X.hue.isin(["g", "m"]) ^ (X["size"] > 4), "yes", "no")
    assert tuned(60).fit(X[:400], y[:400]).score(X[400:], y[400:]) == 1


def test_a_teacher_helps_with_a_slanted_border_and_leaves_no_rows_behind():
    X = np.random.default_rng(0).normal(size=(2150, 8))
    y = X.sum(axis=1) > 0
    taught, alone = (tuned(150, augment=flag).fit(X[:150], y[:150]) for flag in (True, False))
    assert taught.score(X[150:], y[150:]) > alone.score(X[150:], y[150:]) + 0.04
    assert {name for name in vars(taught) if name.endswith("_")} == {
        "classes_",
        "network_",
        "sharpness_",
        "validation_loss_",
    }


def test_a_teacher_that_loses_on_held_out_rows_is_not_heard(monkeypatch):
    choose = Teacher.choose
    monkeypatch.setattr(Teacher, "choose", lambda *given: np.roll(choose(*given), 1, axis=1))
    offered, alone = (tuned(60, augment=flag).fit(*IRIS).network_ for flag in (True, False))
    assert fingerprint(offered) == fingerprint(alone)


def test_particular_values_are_learnt_by_sets_of_codes_on_both_cores(tmp_path):
    X = np.random.default_rng(0).integers(64, size=(3000, 3))
    y = np.isin(X[:, 0], np.random.default_rng(1).choice(64, 30)) & (X[:, 1] >= 16)
    model = tuned(16).fit(X[:2000], y[:2000])
    assert model.score(X[2000:], y[2000:]) == 1
    for arch in ("logic", "memory"):
        assert hwnn.build(model, out=tmp_path / arch, arch=arch).verify(X, rows=30).rows == 30


def test_a_clean_rule_of_thresholds_is_learnt_without_sets_of_numbers(monkeypatch):
    X = np.random.default_rng(0).integers(1024, size=(6000, 1))
    y = np.digitize(X[:, 0], np.arange(72, 1024, 168)) % 2

    def has_sets():
        sets = tuned(120, augment=False).fit(X, y).network_.layers[0].sets.values()
        return any(members.cells != code_bit(0).cells for members in sets)

    assert not has_sets()
    monkeypatch.setattr(training, "CLEAN_LOSS", 0)
    assert has_sets()


def test_finds_a_rare_class():
    random = np.random.default_rng(0)
    y = (np.arange(4000) < 12).astype(int)
    model = tuned(150).fit(random.normal(size=(4000, 4)) + 2.5 * y[:, None], y)
    unseen = random.normal(size=(1000, 4))
    assert model.predict(unseen + 2.5).mean() > 0.6
    assert model.predict(unseen).mean() < 0.01


def test_trials_choose_a_loose_fit_for_noisy_labels(monkeypatch):
    X, y = make_classification(1300, 6, flip_y=0.4, n_clusters_per_class=1, random_state=0)
    chosen = tuned(400, augment=False).fit(X[:300], y[:300])
    ladder = LADDERS[CrossEntropy]
    monkeypatch.setitem(LADDERS, CrossEntropy, ladder._replace(styles=ladder.styles[-1:], start=0))
    close = tuned(400, augment=False).fit(X[:300], y[:300])
    assert chosen.score(X[300:], y[300:]) > close.score(X[300:], y[300:])


@pytest.mark.parametrize(
    ("X", "y"),
    [([[1], [2]], ["a", "a"]), ([[1], [2]], ["a", "b"]), ([[0.5, "x"]], ["a"])],
    ids=["one class", "two rows", "one row"],
)
def test_tiny_tables_are_learnt_and_built(X, y, tmp_path):
    model = tuned(40).fit(X, y)
    assert model.predict(X).tolist() == y
    assert hwnn.build(model, out=tmp_path / "core").verify(X, rows=8).rows == len(X)


def test_constant_features_give_the_commonest_class():
    assert tuned(40).fit([[3, 0]] * 9, list("abbbbbbba")).predict([[3, 0]]).tolist() == ["b"]


def test_the_circuit_matches_and_yosys_counts_no_more_than_the_budget(tmp_path):
    build = hwnn.build(tuned(120).fit(*IRIS), out=tmp_path / "core", scores=False)
    assert build.verify(IRIS[0], rows=50).rows == 50
    assert 0 < build.synthesize().lut <= 120


def test_the_bar_shows_only_on_a_terminal_when_asked(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    for verbose, terminal in [(True, True), (True, False), (False, True)]:
        stream = io.StringIO()
        monkeypatch.setattr(stream, "isatty", lambda terminal=terminal: terminal)
        monkeypatch.setattr("sys.stderr", stream)
        tuned(40, verbose=verbose).fit(*IRIS)
        assert ("100%" in stream.getvalue()) == bool(stream.getvalue()) == (verbose and terminal)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"lut_budget": 0}, "lut_budget must be None or an integer from 1 to 1,000,000, got 0"),
        ({"rams_per_class": 2.5}, "rams_per_class must be .* got 2.5"),
        ({"lut_budget": 99, "rams_per_class": 3}, "Give only one"),
        ({"tuple_size": 5}, "tuple_size must be 6 or 4, got 5"),
        ({"augment": "no"}, "augment must be True or False"),
        ({"image_shape": (3, 3)}, r"product of 4, the number of features; got \(3, 3\)"),
        ({"image_shape": 4}, "image_shape must be"),
    ],
)
def test_refuses_bad_parameters(parameters, message):
    with pytest.raises(InputError, match=message):
        tuned(**parameters).fit(*IRIS)


def test_refuses_to_shift_categories():
    with pytest.raises(InputError, match="pixels must be numbers"):
        tuned(image_shape=(1, 2)).fit([[1, "x"], [2, "y"]], [0, 1])


def test_a_format_1_file_still_opens():
    """Never regenerate this file: it stands for users' models."""
    model = hwnn.load(Path(__file__).parents[2] / "store" / "format_1_tuned_wisard.model")
    assert model.lut_budget == 40
    assert model.predict([[0.5, "x"], [2.5, "y"]]).tolist() == ["low", "high"]
    assert model.scores([[0.5, "x"], [2.5, "y"]]).tolist() == [[0, 8], [9, 1]]


@pytest.mark.parametrize("size", [6, 4])
def test_hidden_luts_are_chosen_where_they_pay(size, monkeypatch):
    """The answer depends on 16 separate conjunctions, which are many for so few RAMs."""
    monkeypatch.setattr(training, "FEWEST_DEEP_ROWS", 1000)
    X = np.random.default_rng(0).integers(2, size=(7000, 48))
    y = X.reshape(-1, 16, 3).all(axis=2).sum(axis=1)
    kind = partial(hwnn.TunedWiSARDRegressor, 50, tuple_size=size, augment=False, random_state=0)
    deep = kind().fit(X[:6000], y[:6000])
    monkeypatch.setattr(training, "FEWEST_DEEP_ROWS", 10**9)
    flat = kind().fit(X[:6000], y[:6000])
    assert (len(deep.network_.layers), len(flat.network_.layers)) == (3, 2)
    assert deep.score(X[6000:], y[6000:]) > flat.score(X[6000:], y[6000:])
    assert counted_luts(deep.network_) <= 50
