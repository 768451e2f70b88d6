"""RAM networks with sets of codes, votes of unequal worth, biases, or outputs."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import hwnn
from hwnn.errors import InputError
from hwnn.layers.rams import vectors
from hwnn.layers.rams.layer import Bleaching
from hwnn.layers.rams.learning import addresses_of
from hwnn.layers.tests.code_sets import CodeSet
from hwnn.store import payload
from tests.oracle import ram_answer
from tests.random_networks import (
    changed,
    random_codes,
    random_ram_network,
    random_summing_network,
    with_code_sets,
)


@settings(max_examples=40)
@given(st.integers(0, 10**6), st.booleans())
def test_the_golden_model_is_the_oracle_after_storing(seed, regression):
    rng = np.random.default_rng(seed)
    network = random_summing_network(rng, regression)
    codes = random_codes(rng, network.coder, 12)
    answers = payload.decode(payload.encode(network)).evaluate(codes)
    winners, sums, _ = map(list, zip(*(ram_answer(network, row) for row in codes), strict=True))
    assert answers.outputs.tolist() == (sums if regression else [[index] for index in winners])
    assert answers.scores.tolist() == ([[]] * 12 if regression else sums)
    assert np.max(sums) < 1 << network.readout.levels.width


@pytest.mark.parametrize("seed", range(6))
def test_sums_verify_as_logic(seed, tmp_path):
    network = random_summing_network(np.random.default_rng(seed), regression=seed % 2)
    build = hwnn.build(network, "icebreaker" if seed > 3 else None, out=tmp_path / "core")
    assert build.report["architecture"] == "logic"
    build.verify(simulator="icarus")


@pytest.mark.parametrize("arch", ["logic", "memory"])
def test_sets_verify_under_bleaching_on_both_cores(arch, tmp_path):
    rng = np.random.default_rng(3)
    plain = random_ram_network(rng, classes=3, tuple_size=4, counter_bits=2, bleaching="dynamic")
    hwnn.build(with_code_sets(rng, plain), out=tmp_path / "core", arch=arch).verify()


@pytest.mark.parametrize("seed", range(8))
def test_vectors_reach_the_entries_that_random_codes_do(seed):
    rng = np.random.default_rng(seed)
    network = random_summing_network(rng, regression=False)
    aimed = vectors.aimed(network, 1, rng, 2000)["table entries"].astype(network.coder.code_type)
    reached = addresses_of(network, random_codes(rng, network.coder, 30))
    for found, wanted in zip(addresses_of(network, aimed), reached, strict=True):
        assert set(wanted) <= set(found)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"worths": (0,)}, "worths must be empty, or"),
        ({"biases": (-1,) * 99}, "biases must be empty, or"),
        ({"sets": {0: CodeSet(15, 1)}}, "does not fit its input bit"),
        ({"bleaching": Bleaching()}, "only plain votes can be bleached"),
        ({"head": "outputs"}, "only a head of outputs has no classes"),
        ({"head": "outputs", "classes": ()}, "output_scale must be an array"),
    ],
)
def test_refuses_fields_that_do_not_fit(changes, message):
    with pytest.raises(InputError, match=message):
        changed(random_summing_network(np.random.default_rng(0), False), **changes)
