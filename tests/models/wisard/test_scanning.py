from pathlib import Path

import numba
import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from sklearn.datasets import load_digits

import hwnn
from hwnn import InputError, ScanningWiSARDClassifier
from hwnn.models.wisard.scanning import descent, images, search, signals
from hwnn.store.model_file import fingerprint
from tests.estimator_checks import checks_of
from tests.scan_networks import oracle_scores, tones

X, y = tones(180, channels=2)
DIGITS = load_digits(return_X_y=True)


def scanning(*args, **parameters):
    return ScanningWiSARDClassifier(*args, **{"random_state": 0, "table_budget": 8000} | parameters)


@pytest.fixture(scope="module")
def model():
    return scanning().fit(X[:90], y[:90])


@checks_of([ScanningWiSARDClassifier(table_budget=5000)])
def test_scikit_learn_checks(estimator, check, monkeypatch):
    monkeypatch.setattr(signals, "TRIES", 2)
    monkeypatch.setattr(search, "FEWEST_TRIAL_TABLES", 4)
    check(estimator)


def test_learns_pitches_at_any_phase_and_answers_as_the_oracle(model):
    assert model.score(X[90:], y[90:]) > 0.97
    network = model.network_
    assert network.last.grid.regions == 1 and network.last.table_bits <= 8000
    codes = network.coder.encode(X[:3])
    assert model.scores(X[:3]).tolist() == [oracle_scores(network, row) for row in codes]


def test_takes_regions_where_the_place_of_an_event_is_its_class():
    rng, labels = np.random.default_rng(0), np.arange(200) % 2
    rows = rng.normal(0, 0.1, (200, 400))
    starts = rng.integers(70, 110, 200) + 200 * labels
    rows[np.arange(200)[:, None], starts[:, None] + np.arange(12)] += 3
    fitted = scanning(table_budget=12000, bands=0, frame_steps=1).fit(rows[:100], labels[:100])
    assert fitted.network_.last.grid.regions > 1 and fitted.score(rows[100:], labels[100:]) > 0.95


def test_finds_one_spike_anywhere_in_a_long_noisy_window():
    rng, labels = np.random.default_rng(0), np.arange(300) % 2
    rows = rng.normal(0, 0.1, (300, 400))
    rows[np.arange(300), rng.integers(400, size=300)] += labels
    fitted = scanning(table_budget=16000, entry_bits=6, bands=0).fit(rows[:100], labels[:100])
    assert fitted.score(rows[100:], labels[100:]) > 0.9


def test_every_form_of_the_same_rows_gives_the_same_model(model):
    flat = scanning(signal_shape=(48, 2)).fit(X[:90].reshape(90, -1), y[:90])
    assert fingerprint(flat.network_) == fingerprint(model.network_)
    assert np.array_equal(flat.scores(X.tolist()), model.scores(X.reshape(len(X), -1)))


def test_learns_images():
    rows, labels = DIGITS
    fitted = scanning(1500, table_budget=10**6, image_shape=(8, 8), epochs=30)
    fitted.fit(rows[::2], labels[::2])
    assert fitted.score(rows[1::2].reshape(-1, 8, 8), labels[1::2]) > 0.95


@pytest.mark.parametrize("kept", [True, False])
def test_mirrors_images_only_where_a_mirror_keeps_the_class(kept, monkeypatch):
    labels, (down, across) = np.arange(600) % 2, np.mgrid[:10, :10]
    stripes = np.array([down, across] if kept else [down + across, down - across]) % 4 < 2
    rows = stripes[labels, :, :, None] + np.random.default_rng(0).normal(0, 0.2, (600, 10, 10, 1))
    asked, moves = [], images.random_moves
    monkeypatch.setattr(images, "random_moves", lambda *a: asked.append(a[-1]) or moves(*a))
    assert scanning(epochs=4).fit(rows, labels).score(rows, labels) > 0.99
    assert asked[-1] is kept


@pytest.mark.parametrize("shape", [{"signal_shape": (32, 2)}, {"image_shape": (8, 8)}])
def test_a_seed_gives_one_model_on_any_number_of_threads(shape, monkeypatch):
    monkeypatch.setattr(descent, "GROUP_VISITS", 1)

    def trained(threads, seed):
        monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", threads)
        fitted = scanning(table_budget=50_000, epochs=30, random_state=seed, **shape)
        return fingerprint(fitted.fit(DIGITS[0][:60], DIGITS[1][:60]).network_)

    assert trained(1, 0) == trained(3, 0) != trained(1, 1)


@settings(max_examples=25, phases=[Phase.generate])
@given(
    st.integers(1, 12), st.lists(st.integers(1, 7), min_size=2, max_size=3), st.integers(1, 4),
    st.integers(200, 9000), st.sampled_from([0, 1, 1e-9, 1e9]),
)  # fmt: skip
def test_any_small_problem_fits_its_tables_or_is_refused(rows, shape, classes, bits, spread):
    windows = np.random.default_rng(0).normal(0, spread, (rows, *shape))
    try:
        fitted = scanning(table_budget=bits, epochs=2).fit(windows, np.arange(rows) % classes)
    except InputError as error:
        assert "is too small" in str(error) or np.prod(shape[:-1]) == 1
    else:
        assert fitted.network_.last.table_bits <= bits and len(fitted.predict(windows)) == rows


def test_a_sensors_own_words_pass_unscaled():
    words = np.rint(X * 500).astype(np.int16)
    fitted = scanning(input_type="int12").fit(words[:90], y[:90])
    assert np.array_equal(fitted.network_.coder.encode(words), words.reshape(180, -1) + 2048)
    assert fitted.score(words[90:], y[90:]) > 0.97
    with pytest.raises(InputError, match="-128 to 127"):
        scanning(input_type="int8").fit(words, y)


def test_a_missing_reading_is_its_channels_median(model):
    gappy, filled = X[:5].copy(), X[:5].copy()
    gappy[:, 7:20, 1], filled[:, 7:20, 1] = np.nan, np.median(X[:90, :, 1])
    codes = [model.network_.coder.encode(rows).astype(int) for rows in (gappy, filled)]
    assert np.abs(codes[0] - codes[1]).max() <= 1


def test_wrong_windows_are_named(model):
    for call, words in [
        (lambda: model.predict(X[:, :40]), r"shape \(40, 2\).*trained on \(48, 2\)"),
        (lambda: model.predict(X.transpose(0, 2, 1)), r"shape \(2, 48\)"),
        (lambda: scanning().fit([X[0], X[1, :30]], y[:2]), "from 30 to 48 steps"),
        (lambda: scanning().fit(X[:, None, :, 0], y), "channels last"),
        (lambda: scanning(signal_shape=(2, 48)).fit(X, y), "Move the axes"),
        (lambda: scanning(signal_shape=(48, 2), image_shape=(8, 12)).fit(X, y), "only one"),
        (lambda: scanning(20).fit(X, y), "lut_budget=20 is too small"),
        (lambda: scanning(table_budget=9).fit(X, y), "takes 576 bits"),
    ]:
        with pytest.raises(InputError, match=words):
            call()


def test_a_stored_model_keeps_its_answers():
    """Never regenerate the file: it stands for users' models."""
    stored = hwnn.load(Path(__file__).parents[2] / "store" / "format_2_scanning_wisard.model")
    windows = np.arange(2 * 12 * 2).reshape(2, 12, 2) ** 2 % 23 - 11
    assert stored.scores(windows).tolist() == [[21, 25, 21], [12, 13, 21]]
