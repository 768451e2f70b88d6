from dataclasses import replace

import numpy as np
import pytest

import hwnn
from hwnn.errors import CheckFailed
from hwnn.inputs.coder import Coder
from hwnn.layers.neurons.activations import Lookup
from hwnn.layers.neurons.connections import Dense, Distance
from hwnn.layers.neurons.layer import Neurons
from hwnn.network.base import Network
from hwnn.verify import vectors
from tests.random_networks import top_bits


def network_of(kind):
    """Its activation is steep, so that random inputs mostly land on the flat ends."""
    rng, widths = np.random.default_rng(0), np.full(6, 8)
    table = Lookup(np.arange(128) * 2)
    if kind == "dense":
        first = Dense(rng.integers(-8, 8, (6, 9)))
        hidden = Neurons(first, -sum(first.bounds(255)) // 2, None, 1, table)
    else:
        hidden = Neurons(
            Distance(rng.integers(256, size=(6, 9)), kind), np.full(9, -1), None, 0, table
        )
    layers = hidden, Neurons(Dense(rng.integers(1, 8, (9, 2))), np.zeros(2, int))
    stage = top_bits(widths, 8)
    return Network(Coder.identity(widths), ("a", "b"), (stage, *layers), "argmax")


def generated(network):
    return np.vstack(list(vectors.generate(network).values()))


@pytest.mark.parametrize("kind", ["dense", "l1"])
def test_vectors_reach_each_nodes_extremes_and_every_table_entry(kind):
    network = network_of(kind)
    hidden = network.layers[1]
    levels = hidden.levels(network.layers[0].apply(generated(network)))
    low, high = hidden.bounds(255)
    assert (levels.min(axis=0).tolist(), levels.max(axis=0).tolist()) == (list(low), list(high))
    assert set(range(-1, 129)) <= set(levels.clip(-1, 128).ravel().tolist())


@pytest.mark.parametrize(("kind", "field"), [("dense", "weights"), ("l1", "centres")])
def test_any_hidden_weight_off_by_one_changes_a_score(kind, field):
    network = network_of(kind)
    codes, (scale, hidden, last) = generated(network), network.layers
    right = network.evaluate(codes).scores
    for place in np.ndindex(6, 9):
        matrix = getattr(hidden.connections, field).copy()
        matrix[place] ^= 1
        faulty = replace(hidden, connections=replace(hidden.connections, **{field: matrix}))
        assert (
            replace(network, layers=(scale, faulty, last)).evaluate(codes).scores != right
        ).any()


@pytest.mark.parametrize("file", ["layer1_weights_0", "layer1_activation_0", "layer2_weights_0"])
def test_one_flipped_bit_in_an_init_file_is_a_mismatch(tmp_path, file):
    build = hwnn.build(network_of("dense"), out=tmp_path, arch="mac", interval=9)
    path = tmp_path / f"hwnn_core_{file}.hex"
    words = path.read_text().split()
    words[5] = f"{int(words[5], 16) ^ 1:0{len(words[5])}x}"
    path.write_text("\n".join(words) + "\n")
    with pytest.raises(CheckFailed, match="Mismatch on generated row"):
        build.verify(simulator="icarus")
