import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hwnn.errors import InputError
from hwnn.inputs.coder import Coder
from hwnn.layers.rams.counters import DenseTables, SparseTables
from hwnn.layers.rams.layer import Bleaching, Rams
from hwnn.layers.rams.learning import addresses_of
from hwnn.layers.tests.layer import Tests
from hwnn.network.base import Network
from tests.oracle import ram_addresses, ram_answer
from tests.random_networks import changed, random_codes, random_ram_network


def answer_list(network, codes):
    outputs, scores, raises = network.evaluate(codes)
    return list(zip(outputs[:, 0].tolist(), scores.tolist(), raises.tolist(), strict=True))


@settings(max_examples=200)
@given(st.integers(0, 2**32))
def test_golden_model_equals_the_oracle(seed):
    rng = np.random.default_rng(seed)
    network = random_ram_network(rng)
    codes = random_codes(rng, network.coder, 12)
    assert addresses_of(network, codes).T.tolist() == [ram_addresses(network, row) for row in codes]
    assert answer_list(network, codes) == [ram_answer(network, row) for row in codes]


@pytest.mark.parametrize("rams", [128, 256, 300])
def test_many_rams_and_rows_past_one_chunk(rams):
    rng = np.random.default_rng(rams)
    network = random_ram_network(rng, classes=3, rams=rams, tuple_size=3, counter_bits=3)
    codes = random_codes(rng, network.coder, 2500)
    expected = [ram_answer(network, row) for row in codes[::97]]
    assert answer_list(network, codes)[::97] == expected


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        (Bleaching(), (1, [0, 1, 1], 5)),
        (Bleaching(empty_round_stands=True), (0, [0, 0, 0], 5)),
        (Bleaching(stop_score=1), (0, [1, 1, 1], 0)),
        (Bleaching(3, dynamic=False), (1, [0, 1, 1], 0)),
        (Bleaching(6), (0, [0, 0, 0], 0)),
    ],
)
def test_bleaching_rules_worked_example(rule, expected):
    tables = DenseTables(np.array([[[0, 0, 0], [2, 5, 5]]], np.uint8))
    layers = Tests(np.array([0]), np.array([1])), Rams(3, np.array([[0]]), None, tables, 3, rule)
    network = Network(Coder.identity([1]), ("a", "b", "c"), layers)
    assert answer_list(network, np.array([[1]])) == [expected] == [ram_answer(network, [1])]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda n: {"features": n.layers[0].features + 9}, "a test reads no feature"),
        (lambda n: {"values": n.layers[0].values + 5000}, "threshold is wider"),
        (lambda n: {"mapping": n.last.mapping + 99}, "mapping must lie below"),
        (lambda n: {"mapping": n.last.mapping * 1.0}, "mapping must be an array of int64"),
        (lambda n: {"mapping": n.last.mapping[:, :2]}, "do not match the tuple size"),
        (lambda n: {"owners": n.last.owners + 1}, "owners must lie between 0 and 2"),
        (lambda n: {"owners": None}, "must have 3 columns"),
        (lambda n: {"tables": DenseTables(n.last.tables.counters[1:])}, "one table for each tuple"),
        (lambda n: {"counter_bits": 1}, "wider than 1 bits"),
        (lambda n: {"classes": ()}, "no classes"),
    ],
)
def test_invalid_networks_are_refused(change, message):
    shape = {"classes": 3, "tuple_size": 3, "shared": False, "sparse": False, "counter_bits": 4}
    network = random_ram_network(np.random.default_rng(0), **shape)
    with pytest.raises(InputError, match=message):
        changed(network, **change(network))


@pytest.mark.parametrize(
    ("starts", "message"), [([0, 3], "addresses must rise"), ([0, 2], "starts"), ([0, 4], "starts")]
)
def test_invalid_sparse_tables_are_refused(starts, message):
    with pytest.raises(InputError, match=message):
        SparseTables(np.array(starts), np.array([1, 5, 5]), np.ones((3, 1), np.uint8))


def test_codes_are_checked_and_may_be_none():
    network = random_ram_network(np.random.default_rng(1))
    features = len(network.coder.widths)
    assert network.evaluate(np.zeros((0, features), int)).outputs.shape == (0, 1)
    with pytest.raises(InputError, match="outside its feature's bits"):
        network.evaluate(np.full((1, features), 1 << 16))
    with pytest.raises(InputError, match="must be integers of shape"):
        network.evaluate(np.zeros((1, features + 1), int))


def test_networks_and_model_files_import_nothing_heavy():
    script = (
        "import sys, hwnn.layers.rams.layer, hwnn.inputs.coder_fit, hwnn.store.model_file, "
        "hwnn.models.kinds; print({'numba', 'pandas', 'sklearn'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
