"""The naive oracle, the golden model and both circuits agree on random small networks."""

import re

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import hwnn
from hwnn.layers.rams.counters import DenseTables
from hwnn.layers.rams.layer import Bleaching
from tests.oracle import ram_answer
from tests.random_networks import AWKWARD_COUNTS, changed, random_codes, random_ram_network


def check(network, folder, simulator, **options):
    rng = np.random.default_rng(0)
    codes = random_codes(rng, network.coder, 12)
    golden = network.evaluate(codes)
    for row, sample in enumerate(codes):
        answer = (golden.outputs[row, 0], golden.scores[row].tolist(), golden.raises[row])
        assert answer == ram_answer(network, sample)
    rows = codes.astype(object)
    for feature, values in network.coder.categories.items():
        rows[:, feature] = [(*values, *["unseen"] * 8)[code] for code in codes[:, feature]]
    build = hwnn.build(network, out=folder, **options)
    result = build.verify(rows, simulator=simulator, rows=40)
    assert result.rows == 12
    return build, result


@pytest.mark.parametrize("arch", ["logic", "memory"])
@settings(max_examples=7, phases=[Phase.generate])
@given(
    seed=st.integers(0, 1 << 32),
    classes=st.sampled_from(AWKWARD_COUNTS),
    rams=st.sampled_from(AWKWARD_COUNTS),
    bus_width=st.sampled_from([None, 8, 16]),
    scores=st.booleans(),
    interval=st.sampled_from([None, 1000]),
)
def test_random_networks(tmp_path_factory, arch, seed, classes, rams, bus_width, scores, interval):
    rng = np.random.default_rng(seed)
    counter_bits = int(rng.choice([1, 2, 3, 5]))
    network = random_ram_network(rng, classes=classes, rams=rams, counter_bits=counter_bits)
    options = {"arch": arch, "bus_width": bus_width, "scores": scores, "interval": interval}
    check(network, tmp_path_factory.mktemp("core"), "icarus", **options)


def test_a_long_sample_fills_several_shift_registers(tmp_path, monkeypatch):
    monkeypatch.setattr("hwnn.netlist.shell.DEEPEST_SHIFT", 2)
    X = np.random.default_rng(0).integers(256, size=(60, 8))
    model = hwnn.WiSARDClassifier(4, 6, random_state=0).fit(X, X.sum(axis=1) > 1020)
    check(model.network_, tmp_path, "icarus", bus_width=8, arch="logic")
    enables = re.findall(r"\.CE\((.*)\)", (tmp_path / "mapped/hwnn_core.v").read_text())
    assert len(set(enables)) >= 6  # four parts, the beat counter and the pipeline


@pytest.mark.parametrize("arch", ["logic", "memory"])
@pytest.mark.parametrize(
    "rule", [Bleaching(), Bleaching(2), Bleaching(1, True, 1, True), Bleaching(2, dynamic=False)]
)
def test_every_bleaching_rule(tmp_path, arch, rule):
    rng = np.random.default_rng(3)
    network = random_ram_network(
        rng, classes=3, rams=3, tuple_size=3, counter_bits=2, bleaching=rule
    )
    _, result = check(network, tmp_path, "amaranth", arch=arch)
    assert (result.bleached > 0) == rule.dynamic


@pytest.mark.parametrize("arch", ["logic", "memory"])
@pytest.mark.parametrize("rams", [128, 256, 300])
def test_scores_hold_a_power_of_two_of_rams(tmp_path, arch, rams):
    rng = np.random.default_rng(rams)
    network = random_ram_network(
        rng,
        classes=2,
        rams=rams,
        tuple_size=2,
        shared=True,
        sparse=False,
        counter_bits=1,
        bleaching=1,
    )
    counters = network.last.tables.counters.copy()
    counters[:, :, 1] = 1
    network = changed(network, tables=DenseTables(counters))
    assert network.evaluate(random_codes(rng, network.coder, 1)).scores[0, 1] == rams
    check(network, tmp_path, "icarus", arch=arch)


@pytest.mark.parametrize("arch", ["logic", "memory"])
@pytest.mark.parametrize("board", ["arty_a7", "icebreaker"])
def test_classes_with_unequal_rams(tmp_path, arch, board):
    rng = np.random.default_rng(1)
    network = random_ram_network(
        rng, classes=3, rams=14, tuple_size=4, shared=False, counter_bits=2
    )
    network = changed(network, owners=np.repeat([2, 0], [37, 5]))
    check(network, tmp_path, "icarus", arch=arch, board=board)
