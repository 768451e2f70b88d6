"""The naive oracle, the golden model and the MAC circuit agree on random small networks."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import hwnn
from hwnn.boards import load_board
from hwnn.cores.mac import planning as mac
from hwnn.cores.target import Target
from tests.oracle import layered_answer
from tests.random_networks import random_codes, random_layered_network


def check_any_design(seed, folder, simulator="icarus", **shape):
    """Any of the planner's candidates must be right, not only those that it would choose."""
    rng = np.random.default_rng(seed)
    network = random_layered_network(rng, **shape)
    codes = random_codes(rng, network.coder, 6)
    golden = network.evaluate(codes)
    for row, sample in enumerate(codes):
        answer = golden.outputs[row].tolist(), golden.scores[row].tolist()
        assert answer == layered_answer(network, sample)
    rows = codes.astype(object)
    for feature, values in network.coder.categories.items():
        rows[:, feature] = [(*values, *["unseen"] * 8)[code] for code in codes[:, feature]]

    board = load_board(str(rng.choice(["arty_a7_100", "ulx3s_85f"])))
    options = list(mac.candidates(network, Target(board)))
    chosen = options[rng.integers(len(options))]
    with pytest.MonkeyPatch.context() as patch:
        only = replace(mac.ARCHITECTURE, candidates=lambda *_: [chosen])
        patch.setattr(mac, "ARCHITECTURE", only)
        patch.setattr("hwnn.compiler.options.DEFAULT_BOARD", board.name)
        bus_width, scores = [None, None, 8][rng.integers(3)], bool(rng.integers(2))
        build = hwnn.build(network, out=folder, bus_width=bus_width, scores=scores)
        result = build.verify(rows, simulator=simulator, rows=24)
    assert (result.rows, result.latency_cycles) == (6, chosen.timing.latency)


@settings(max_examples=8, phases=[Phase.generate])
@given(seed=st.integers(0, 1 << 32))
def test_random_networks(tmp_path_factory, seed):
    check_any_design(seed, tmp_path_factory.mktemp("core"))


@pytest.mark.parametrize("head", ["outputs", "argmax", "vote"])
@pytest.mark.parametrize("kind", ["dense", "taps", "l1", "l2", "linf"])
def test_every_layer_under_every_head(tmp_path, kind, head):
    check_any_design([*kind.encode(), *head.encode()], tmp_path, kinds=[kind], head=head, nodes=6)


def test_three_hidden_layers_in_amaranths_simulator(tmp_path):
    check_any_design(1, tmp_path, "amaranth", kinds=["taps", "dense", "l1"], nodes=3, head="argmax")
