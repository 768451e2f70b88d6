import re
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import hwnn
from hwnn.arithmetic import signed_powers
from hwnn.boards import load_board
from hwnn.compiler.design import Design
from hwnn.compiler.options import Options
from hwnn.cores.mac import planning as mac
from hwnn.cores.mac.digits import digits_for, spell
from hwnn.cores.target import Target
from hwnn.errors import DoesNotFit
from hwnn.inputs.coder import Coder
from hwnn.layers.neurons.activations import Clip
from hwnn.layers.neurons.connections import Dense, Distance, Taps
from hwnn.layers.neurons.layer import Neurons
from hwnn.network.base import Network
from tests.random_networks import top_bits

RNG = np.random.default_rng(0)
ARTY = load_board("arty_a7")


def network_of(connections, classes=3, voters=1):
    widths, nodes = np.full(connections.inputs, 8), connections.nodes
    beta = np.random.default_rng(1).integers(-100, 100, (nodes // voters, classes * voters))
    layers = (
        Neurons(connections, np.zeros(nodes, int), None, 6, Clip(8)),
        Neurons(Dense(beta, voters), np.zeros(classes * voters, int)),
    )
    labels, stage = tuple(map(str, range(classes))), top_bits(widths, 8)
    head = "vote" if voters > 1 else "argmax"
    return Network(Coder.identity(widths), labels, (stage, *layers), head)


def dense(inputs, nodes, **head):
    return network_of(Dense(np.random.default_rng(0).integers(-128, 128, (inputs, nodes))), **head)


def chosen(network, **options):
    return Design.of(network, Options(ARTY, "mac", **options)).candidate


def macs(candidate):
    return [layer["macs"] for layer in candidate.plan().describe()["layers"]]


def test_designs_run_from_one_mac_a_layer_to_one_a_weight():
    options = mac.candidates(dense(5, 7), Target(ARTY))
    shapes = {(option.timing.interval, *macs(option)) for option in options}
    assert {(35, 1, 1), (3, 15, 9), (1, 35, 21)} <= shapes


def test_a_longer_interval_never_costs_more():
    network, target = dense(20, 200), Target(ARTY)
    designs = {limit: chosen(network, interval=limit) for limit in (30, 100, 999, 5000)}
    assert all(design.timing.interval <= limit for limit, design in designs.items())
    sizes = [target.size(design.cost) for design in designs.values()]
    assert sizes == sorted(sizes, reverse=True) and sizes[0][1] > 5 * sizes[-1][1]


def test_the_default_is_the_knee_of_size_against_speed():
    network, target = dense(20, 200), Target(ARTY)
    design, options = chosen(network), list(mac.candidates(network, target))
    assert target.share(design.cost) < 0.2
    assert design.timing.interval < max(option.timing.interval for option in options) / 3


def test_a_lut_limit_gives_the_fastest_within_it_and_spills_from_dsp_to_luts():
    designs = [chosen(dense(20, 200), max_luts=luts) for luts in (1500, 5000, 18000)]
    intervals = [design.timing.interval for design in designs]
    assert intervals[0] > intervals[1] > intervals[2] and designs[0].cost.lut < 1500
    assert 0 < designs[2].cost.dsp < sum(macs(designs[2]))


def test_the_default_does_not_outrun_a_narrow_bus():
    network = dense(40, 2)
    narrow = chosen(network, bus_width=8)
    assert chosen(network).timing.interval < 20 <= narrow.timing.interval <= 40


def test_voters_pay_for_no_zeros():
    fastest = chosen(dense(4, 20, voters=5), interval=1)
    assert macs(fastest) == [4 * 20, 3 * 20]


@pytest.mark.parametrize("interval", [1, 4, 6])
def test_nodes_without_weights_get_no_products(tmp_path, interval):
    network = dense(4, 6, classes=2)
    layers = [
        replace(layer, connections=Dense(layer.connections.weights * (np.arange(layer.nodes) % 2)))
        for layer in network.layers[1:]
    ]
    network = replace(network, layers=(network.layers[0], *layers))
    build = hwnn.build(network, ARTY, out=tmp_path, arch="mac", interval=interval)
    assert build.verify(rows=20, simulator="icarus").latency_cycles
    if interval == 1:
        assert [layer["macs"] for layer in build.report["plan"]["layers"]] == [4 * 3, 6]


@pytest.mark.parametrize("metric", ["l1", "linf"])
def test_these_distances_use_no_multiplier(metric):
    network = network_of(Distance(RNG.integers(256, size=(6, 30)), metric))
    assert not any(o.stages["layer 1 sums"].dsp for o in mac.candidates(network, Target(ARTY)))


def test_a_convolution_has_no_weight_memory_and_keeps_beta_in_a_file(tmp_path):
    rotations = (np.arange(4)[:, None] * 24 + np.arange(4) * 2).ravel()
    taps = Taps(144, RNG.choice([0, 1, 2, 12, 13, 14], (6, 4)), np.ones((6, 4), int), rotations)
    build = hwnn.build(network_of(taps), ARTY, out=tmp_path, arch="mac", interval=16)
    assert [path.name for path in tmp_path.glob("*weights*")] == ["hwnn_core_layer2_weights_0.hex"]
    assert len((tmp_path / "hwnn_core_layer2_weights_0.hex").read_text().split()) == 16
    assert build.verify(rows=8, simulator="icarus").latency_cycles > 16
    hwnn.build(network_of(taps), ARTY, out=tmp_path, arch="mac", interval=8).verify(
        rows=8, simulator="icarus"
    )


def test_weights_beyond_the_board_are_refused(tmp_path):
    with pytest.raises(DoesNotFit, match=r"does not fit icebreaker.*smaller n_hidden"):
        hwnn.build(dense(100, 2000), "icebreaker", out=tmp_path)


@settings(deadline=None)
@given(st.integers(-300, 300), st.integers(0, 600), st.sampled_from([4, 6]), st.integers(0, 15))
def test_digits_spell_every_weight_in_range(low, span, lut_size, x):
    weights, digits = np.arange(low, low + span + 1), digits_for(low, low + span, lut_size)
    bits, excess = spell(weights, digits, 4)
    total = -excess
    for digit in digits:
        codes, bits = np.hsplit(bits, [digit.code_bits])
        multiples = np.array(digit.values)[codes @ (1 << np.arange(digit.code_bits))]
        rows = np.where(multiples < 0, ~(-multiples * x), multiples * x) % (1 << digit.row_bits(4))
        total += rows << digit.shift
    assert total.tolist() == (weights * x).tolist()
    assert sum(sign << shift for sign, shift in signed_powers(span)) == span


def test_a_class_without_weights_gets_no_accumulator(tmp_path):
    network = dense(4, 6, classes=2)
    weights = network.last.connections.weights * [0, 1]
    network = network.with_last(connections=Dense(weights), bias=np.array([-900, 0]))
    build = hwnn.build(network, ARTY, out=tmp_path, arch="mac", interval=6)
    assert build.report["plan"]["layers"][-1]["lanes"] == 2
    assert len(re.findall(r":0\] \\?layer2_total", (tmp_path / "hwnn_core.v").read_text())) == 1
    assert build.verify(rows=20, simulator="icarus").latency_cycles
