import multiprocessing
import pickle
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import load_digits, load_iris

from hwnn import WiSARDClassifier
from hwnn.errors import InputError
from hwnn.inputs.coder import Coder
from hwnn.models.related.splitter import Splitter
from hwnn.models.wisard import exact_search
from hwnn.models.wisard import search as wisard_search
from hwnn.models.wisard import training as wisard_training
from hwnn.models.wisard.left_out import answers_to
from hwnn.models.wisard.thresholds import Thermometers
from hwnn.store.model_file import fingerprint
from tests.estimator_checks import checks_of
from tests.oracle import ram_addresses, ram_counters_after

IRIS = load_iris(return_X_y=True)
DIGITS = load_digits(return_X_y=True)


@checks_of([WiSARDClassifier(), WiSARDClassifier(16, 16, mapping="per_class")])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@settings(max_examples=60)
@given(
    st.integers(0, 1000),
    st.sampled_from([1, 3, 10, 11, 64]),
    st.sampled_from(["shared", "per_class"]),
    st.sampled_from([1, 2, 9]),
)
def test_counters_equal_a_naive_count(seed, size, mapping, counter_bits):
    rng = np.random.default_rng(seed)
    X, y = rng.integers(0, 6, (40, 3)), rng.integers(0, 3, 40)
    model = WiSARDClassifier(size, 25, mapping=mapping, counter_bits=counter_bits, random_state=0)
    model.partial_fit(X[:9], y[:9], classes=[0, 1, 2]).partial_fit(X[9:], y[9:])
    network, expected, held = model.network_, Counter(), {}
    for codes, label in zip(network.coder.encode(X), y, strict=True):
        for table, address in enumerate(ram_addresses(network, codes)):
            if mapping == "shared" or network.last.owners[table] == label:
                expected[table, address, label if mapping == "shared" else 0] += 1
    for table in range(len(network.last.mapping)):
        for address, counters in zip(*network.last.tables.entries(table), strict=True):
            held |= {(table, int(address), c): n for c, n in enumerate(counters.tolist()) if n}
    assert held == {key: min(count, 2**counter_bits - 1) for key, count in expected.items()}


@pytest.mark.parametrize("mapping", ["shared", "per_class"])
@pytest.mark.parametrize("size", [6, 20])
def test_batches_and_threads_change_nothing(monkeypatch, mapping, size):
    model = WiSARDClassifier(size, 2, mapping=mapping, random_state=1)
    whole = fingerprint(model.fit(*DIGITS).network_)
    monkeypatch.setattr(wisard_training, "BATCH_COUNTS", 5000)
    monkeypatch.setattr(wisard_training, "THREADED_COUNTS", 500)
    assert fingerprint(model.fit(*DIGITS).network_) == whole


def digits_fingerprint(_=None):
    model = WiSARDClassifier(12, 16, random_state=0).fit(*DIGITS)
    return fingerprint(model.network_), int(model.scores(np.tile(DIGITS[0], (3, 1))).sum())


@pytest.mark.filterwarnings("ignore:.*fork")
def test_safe_under_threads_and_fork():
    expected = digits_fingerprint()
    with ThreadPoolExecutor(2) as threads:
        assert list(threads.map(digits_fingerprint, range(2))) == [expected] * 2
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(digits_fingerprint).get(60) == expected


@pytest.mark.parametrize("mapping", ["shared", "per_class"])
def test_leave_one_out_equals_retraining_without_the_row(mapping):
    model = WiSARDClassifier(11, 6, mapping=mapping, random_state=0).fit(*IRIS)
    coder, rule, labels = (
        model.network_.coder,
        model.network_.last.bleaching,
        IRIS[1].astype(np.uint16),
    )
    codes = coder.encode(IRIS[0])
    sample = wisard_search.SearchRows(
        Thermometers(coder, codes), codes, labels, tuple("abc"), 150, Splitter(labels)
    )

    def train(rows, counter_bits):
        shape = wisard_training.Settings(11, np.full(4, 6), "even", mapping, counter_bits, rule)
        empty = wisard_training.empty_network(sample.thermometers, sample.classes, shape, 0)
        return wisard_training.trained(empty, codes[rows], labels[rows])

    answers = [
        train(np.arange(150) != i, 2).evaluate(codes[[i]]).outputs.item() for i in range(150)
    ]
    network = train(slice(None), 16)
    _, (read,) = exact_search._left_out_reads(network, sample)
    assert answers_to(network, read.clip(max=3), rule).outputs[:, 0].tolist() == answers


def test_defaults_are_accurate_and_keep_to_the_budget():
    X, y = DIGITS
    for budget, accuracy in (1_200_000, 0.93), (100_000, 0.88):
        model = WiSARDClassifier(memory_bits=budget, random_state=0).fit(X[::2], y[::2])
        network = model.network_
        entry_bits = (
            network.last.tuple_size
            + network.last.tables.counters.shape[-1] * network.last.counter_bits
        )
        spent = min(1.15 * network.last.tables.entry_count * entry_bits, budget + 1)
        assert min(spent, network.last.tables.counters.size * network.last.counter_bits) <= budget
        assert model.score(X[1::2], y[1::2]) > accuracy


def test_a_chosen_threshold_beats_one_where_rams_saturate():
    X, y = DIGITS
    chosen, one = (
        WiSARDClassifier(4, 2, bleaching=b, random_state=0).fit(X[::2], y[::2]) for b in ("auto", 1)
    )
    assert not chosen.network_.last.bleaching.dynamic
    assert chosen.score(X[1::2], y[1::2]) > one.score(X[1::2], y[1::2]) + 0.05
    assert WiSARDClassifier(bleaching=2).fit(*IRIS).network_.last.tuple_size <= 8


@pytest.mark.parametrize(
    ("values", "bits", "spacing", "expected"),
    [
        (range(256), 1, "even", [128]),
        (range(16), 3, "even", [4, 8, 12]),
        ([*range(16), 250], 3, "even", [4, 8, 12]),
        ([0] * 8 + [1, 2], 2, "quantile", [1, 2]),
        ([0] * 8 + [1, 2, 3, 4], 3, "quantile", [1, 2, 3]),
        ([0, 1, 2, 3, 10, 20, 100, 200], 3, "quantile", [2, 7, 60]),
        (range(101), 3, "gaussian", [31, 51, 70]),
        ([7] * 5, 1, "quantile", [128]),
        ([0, 1], 2, "gaussian", [1, 1]),
    ],
)
def test_thresholds(values, bits, spacing, expected):
    thermometers = Thermometers(Coder.identity([8]), np.array(values)[:, None])
    assert thermometers.bits(np.array([bits]), spacing)[1].tolist() == expected


def test_scores_confidence_and_mental_images_of_a_worked_example():
    X, y = [[1, 1, 0], [1, 0, 0], [0, 0, 1]], ["a", "a", "b"]
    for mapping in "shared", "per_class":
        model = WiSARDClassifier(1, 1, mapping=mapping).fit(X, y)
        assert model.scores([[1, 1, 0], [0, 0, 1]]).tolist() == [[3, 0], [1, 3]]
        assert model.decision_function([[1, 1, 0], [0, 0, 1]]).tolist() == [-3, 2]
        assert model.confidence([[1, 1, 0], [0, 0, 1]]).tolist() == [1, 2 / 3]
        assert model.mental_images().tolist() == [[2, 1, 0], [0, 0, 1]]


def test_a_category_is_a_group_of_equal_bits():
    model = WiSARDClassifier(2, [2, 0]).fit([["x", 1], ["y", 2]], [0, 1])
    assert model.network_.layers[0].features.tolist() == [0] * 4
    assert model.network_.layers[0].values.tolist() == [0, 0, 1, 1]


@pytest.mark.parametrize(
    "labels",
    [[2, 10], ["2", "10"], ["é", "猫"], [True, False], [1, "a"], [(0, 1), (1, 0)], [b"a", b"b"]],
)
def test_labels_come_back_as_given_after_a_reload(labels):
    model = pickle.loads(pickle.dumps(WiSARDClassifier().fit([[0], [9]], labels)))
    assert repr(model.predict([[0], [9]]).tolist()) == repr(labels)


def test_edge_cases_have_defined_answers():
    model = WiSARDClassifier().fit(*IRIS)
    assert model.predict(np.zeros((0, 4))).shape == (0,)
    assert model.fit([[1], [2]], ["only"] * 2).predict([[5]]).tolist() == ["only"]
    model.fit([[1], [1]], ["b", "a"])
    assert (model.predict([[1]])[0], model.decision_function([[1]])[0]) == ("a", 0)
    with pytest.raises(InputError, match=r"labels \['c'\] are not among"):
        model.partial_fit([[1]], ["c"])
    with pytest.raises(InputError, match="missing labels"):
        model.fit([[1], [2]], ["a", None])
    with pytest.raises(InputError, match="0 row"):
        model.fit(np.zeros((0, 1)), [])
    assert model.classes_.tolist() == ["a", "b"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"tuple_size": 65}, "tuple_size must be 'auto' or an integer from 1 to 64, got 65"),
        ({"tuple_size": True}, "got True"),
        ({"mapping": "own"}, "'shared' or 'per_class', got 'own'"),
        ({"bleaching": 4, "counter_bits": 2}, "2-bit counters.*from 1 to 3, got 4"),
        ({"bits_per_feature": [1, 2]}, "each of the 4 features"),
        ({"random_state": "x"}, "random_state must be None or an integer"),
    ],
)
def test_bad_parameters_are_named(options, message):
    with pytest.raises(InputError, match=message):
        WiSARDClassifier(**options).fit(*IRIS)


def test_limits_refuse_before_allocating():
    with pytest.raises(InputError, match="tuple inputs are past the limit"):
        WiSARDClassifier(8, 4096).fit(np.zeros((2, 5000)), [0, 1])
    with pytest.raises(InputError, match="classes are past the limit of 4,096"):
        WiSARDClassifier().fit(np.zeros((5000, 1)), range(5000))


@pytest.mark.parametrize("mapping", ["shared", "per_class"])
def test_bloom_training_agrees_with_the_oracle_however_it_is_batched(mapping):
    rng = np.random.default_rng(0)
    X, y = rng.integers(4, size=(90, 6)), rng.integers(3, size=90)
    settings = {"table": "bloom", "filter_size": 8, "hashes": 3, "counter_bits": 3, "bleaching": 2}
    model = WiSARDClassifier(5, 3, **settings, mapping=mapping, random_state=0).fit(X[:20], y[:20])
    network = model.network_
    expected = ram_counters_after(network, network.coder.encode(X[20:]), y[20:].tolist())
    model.partial_fit(X[20:21], y[20:21]).partial_fit(X[21:], y[21:])
    assert model.network_.last.tables.counters.tolist() == expected


@pytest.mark.parametrize("budget", [30_000, 400_000])
def test_bloom_filters_choose_their_settings_within_memory_bits(budget):
    X, y = load_digits(return_X_y=True)
    model = WiSARDClassifier(table="bloom", memory_bits=budget, random_state=0).fit(X[::2], y[::2])
    assert model.network_.last.tables.counters.size * model.network_.last.counter_bits <= budget
    assert model.score(X[1::2], y[1::2]) > 0.9


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"table": "bloom", "filter_size": 1000}, "power of two"),
        ({"filter_size": 1024}, "Set table='bloom'"),
        ({"table": "bloom", "memory_bits": 1}, "fit memory_bits=1"),
        ({"table": "dense", "tuple_size": 40, "bits_per_feature": 20}, "table='bloom'"),
    ],
)
def test_impossible_tables_are_named(settings, message):
    with pytest.raises(InputError, match=message):
        WiSARDClassifier(**settings).fit([[0, 1], [1, 0]], [0, 1])


@pytest.mark.parametrize("mapping", ["shared", "per_class"])
def test_bytes_past_the_top_code_are_counted_as_if_clipped(mapping):
    random = np.random.default_rng(0)
    X, y = random.integers(256, size=(400, 20), dtype=np.uint8), np.arange(400) % 3
    counted = [
        WiSARDClassifier(12, 3, mapping=mapping, random_state=0)
        .fit(X[:100] % 16, y[:100])
        .partial_fit(rows, y)
        .network_.last.tables
        for rows in (X, np.minimum(X, 15).astype(float))
    ]
    assert np.array_equal(counted[0].addresses, counted[1].addresses)
    assert np.array_equal(counted[0].counters, counted[1].counters)
