import dataclasses

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hwnn.errors import InputError
from hwnn.inputs.coder import Coder
from hwnn.layers.neurons.activations import Clip, Lookup
from hwnn.layers.neurons.connections import Dense, Distance
from hwnn.layers.neurons.layer import Neurons
from hwnn.network.base import Network
from hwnn.store import payload
from tests.oracle import layered_answer
from tests.random_networks import random_codes, random_layered_network, top_bits


def linear(weights, bits=8, **layer):
    widths, nodes = np.full(len(weights), bits), weights.shape[1]
    layers = (Neurons(Dense(weights), np.zeros(nodes, int), **layer),)
    units = np.full(nodes, 0.5), np.ones(nodes)
    stage = top_bits(widths, bits)
    return Network(Coder.identity(widths), (), (stage, *layers), "outputs", *units)


@settings(max_examples=200)
@given(st.integers(0, 2**32))
def test_a_stored_network_answers_as_the_oracle_within_its_bounds(seed):
    rng = np.random.default_rng(seed)
    network = random_layered_network(rng)
    codes = random_codes(rng, network.coder, 8)
    answers = payload.decode(payload.encode(network)).evaluate(codes)
    got = list(zip(answers.outputs.tolist(), answers.scores.tolist(), strict=True))
    assert got == [layered_answer(network, row) for row in codes]
    for index, layer in enumerate(network.layers[1:], 1):
        low, high = layer.bounds(network.types[index].top)
        levels = layer.levels(network.layer_inputs(codes, index))
        assert ((low <= levels) & (levels <= high)).all()


def test_full_scale_sums_are_exact_beyond_float64():
    network = linear(np.full((40_001, 1), 2**23 - 1), bits=16)
    exact = 40_001 * (2**23 - 1) * 65_535
    assert network.evaluate(np.full((1, 40_001), 65_535)).outputs.tolist() == [[exact]]
    assert network.output_fields.width == exact.bit_length() + 1


def test_outputs_decode_to_the_targets_units():
    network = linear(np.array([[2, -4]]))
    assert network.decode(network.evaluate(np.array([[3]])).outputs).tolist() == [[4.0, -5.0]]


def test_a_table_saturates_or_wraps_and_interpolates():
    levels, values = np.array([-1, 0, 1, 5, 7, 8]), np.array([0, 100, 20])
    assert Lookup(values, 2).apply(levels).tolist() == [0, 0, 25, 80, 40, 40]
    assert Lookup(values, 2, wrap=True).apply(levels).tolist() == [40, 0, 25, 80, 40, 0]


ONES = np.ones((2, 3), int)


@pytest.mark.parametrize(
    ("make", "problem"),
    [
        (lambda: Lookup(np.arange(3)), "a table needs 2"),
        (lambda: Clip(17), "1 to 16 bits"),
        (lambda: Dense(ONES, groups=2), "groups must divide"),
        (lambda: Distance(ONES, "cosine"), "one of l2, l1, linf"),
        (
            lambda: dataclasses.replace(linear(ONES), layers=linear(ONES).layers * 2),
            "only unsigned",
        ),
        (lambda: linear(ONES << 22, 16, multiplier=np.full(3, 1 << 30)), "more than 62 bits"),
        (lambda: dataclasses.replace(linear(ONES), classes=("a",)), "only a head of outputs"),
        (
            lambda: dataclasses.replace(
                linear(ONES), layers=(top_bits([8, 8], 8), linear(ONES.T).last)
            ),
            "is given 2",
        ),
    ],
)
def test_a_malformed_network_is_refused(make, problem):
    with pytest.raises(InputError, match=problem):
        make()
