"""Chains that no trainer makes are stored, built, verified and proved like any other."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import hwnn
from hwnn.errors import CheckFailed, InputError
from hwnn.inputs.coder import Coder
from hwnn.layers.rams.layer import Bleaching, Rams
from hwnn.layers.tables.layer import Tables
from hwnn.layers.tests.layer import Tests
from hwnn.network.base import Network
from hwnn.network.coverage import entries_hit
from hwnn.store.model_file import StoredModel, fingerprint, read_model, write_model
from hwnn.verify import vectors
from tests.random_networks import random_chain, random_codes
from tests.scan_networks import oracle_scores, random_scan

XOR, AND, OR = [0, 1, 1, 0], [0, 0, 0, 1], [0, 1, 1, 1]
CODES = np.indices((4, 4, 4)).reshape(3, -1).T


def odd_or_all():
    """Class 1 where an odd number of three readings are high, and class 2 where all are."""
    tests = Tests(np.arange(3), np.full(3, 2))
    first = Tables(np.array([[0, 1], [0, 1], [2, -1]]), np.array([XOR, AND, OR]))
    second = Tables(np.array([[0, 2], [1, 2]]), np.array([XOR, AND]))
    entries = np.array([[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 0, 1]])
    rams = Rams.of_luts(3, np.array([[0, 1]] * 3), np.arange(3), entries)
    return Network(Coder.identity([2] * 3), ("even", "odd", "all"), (tests, first, second, rams))


def stored_again(network, folder):
    write_model(StoredModel("network", {}, {"network_": network}), folder / "chain.pkl")
    return read_model(folder / "chain.pkl").network


def test_two_layers_of_tables_are_stored_built_verified_and_proved(tmp_path):
    network, high = stored_again(odd_or_all(), tmp_path), (CODES >= 2).sum(axis=1)
    assert network.evaluate(CODES).outputs[:, 0].tolist() == (high % 2 + (high == 3)).tolist()
    build = hwnn.build(tmp_path / "chain.pkl", out=tmp_path / "core", inline=True)
    assert build.verify(CODES, simulator="icarus").entries == 4 + 4 + 2 + 4 + 4 + 3
    assert "equals the model" in build.prove().summary()


def test_a_wrong_hidden_entry_fails_the_check(tmp_path):
    tests, first, second, rams = (network := odd_or_all()).layers
    wrong = replace(second, entries=np.array([XOR, OR]))
    build = hwnn.build(network, out=tmp_path / "right")
    other = hwnn.build(replace(network, layers=(tests, first, wrong, rams)), out=tmp_path / "wrong")
    for path in (*other.folder.glob("hwnn_core*.v"), *other.folder.glob("hwnn_core*.hex")):
        (build.folder / path.name).write_bytes(path.read_bytes())
    with pytest.raises(CheckFailed, match="Mismatch"):
        build.verify(simulator="icarus")


@pytest.mark.parametrize("options", [{"interval": 8}, {"interval": 4000}, {"hop": 3}])
def test_scanning_rams_under_a_head_of_outputs_are_stored_built_and_verified(options, tmp_path):
    sizes = {"steps": 8, "channels": 1, "code_bits": 8, "rams": 3, "address_bits": 2, "classes": 2}
    scan = random_scan(1, image=False, **sizes)
    units = np.array([0.5, 2.0]), np.array([-1.0, 0.0])
    network = stored_again(Network(scan.coder, (), scan.layers, "outputs", *units), tmp_path)
    codes = random_codes(np.random.default_rng(0), scan.coder, 5)
    expected = np.array([oracle_scores(scan, row) for row in codes]) * units[0] + units[1]
    assert (network.decode(network.evaluate(codes).outputs) == expected).all()
    hwnn.build(network, out=tmp_path / "core", **options).verify(rows=12, simulator="icarus")


@settings(max_examples=25)
@given(st.integers(0, 2**32))
def test_any_chain_keeps_its_answers_and_its_id_in_a_file(tmp_path_factory, seed):
    network = random_chain(rng := np.random.default_rng(seed))
    again = stored_again(network, tmp_path_factory.mktemp("chain"))
    codes = random_codes(rng, network.coder, 20)
    assert fingerprint(again) == fingerprint(network)
    assert all(map(np.array_equal, again.evaluate(codes), network.evaluate(codes)))


@pytest.mark.parametrize("seed", range(4))
def test_vectors_read_the_deep_entries_that_random_codes_do(seed):
    rng = np.random.default_rng(seed)
    tests = Tests(rng.integers(6, size=24), rng.integers(1, 256, 24))
    hidden = Tables(rng.integers(24, size=(8, 4)), rng.integers(2, size=(8, 16)))
    luts = rng.integers(8, size=(6, 5)), np.arange(6) % 2, rng.integers(2, size=(6, 32))
    network = Network(Coder.identity([8] * 6), ("a", "b"), (tests, hidden, Rams.of_luts(2, *luts)))
    aimed = np.vstack(list(vectors.generate(network).values()))
    many = random_codes(rng, network.coder, 3 * len(aimed))
    assert entries_hit(network, aimed)[0] >= entries_hit(network, many)[0]


@pytest.mark.parametrize(
    ("order", "problem"),
    [((1, 2, 3), "tables read only single bits"), ((0, 1, 2, 1, 3), "wiring must lie below 2")],
)
def test_layers_that_cannot_follow_each_other_are_refused(order, problem):
    network = odd_or_all()
    with pytest.raises(InputError, match=problem):
        replace(network, layers=tuple(network.layers[index] for index in order))


def test_only_the_last_layer_under_an_argmax_bleaches():
    with pytest.raises(InputError, match="under an argmax"):
        replace(odd_or_all().with_last(bleaching=Bleaching()), head="vote")
