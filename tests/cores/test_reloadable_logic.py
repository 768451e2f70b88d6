"""Reloadable `logic` cores, whose RAMs are LUT RAMs."""

import re
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import load_digits

import hwnn
from tests.random_networks import random_summing_network


@settings(max_examples=4)
@given(st.integers(0, 2**32))
def test_any_small_rams_reload(tmp_path_factory, seed):
    rng = np.random.default_rng(seed)
    network = random_summing_network(rng, regression=rng.random() < 0.3)
    while network.last.tables.storage != "dense":
        network = random_summing_network(rng, regression=False)
    network = replace(network, least_lead=int(rng.integers(3)) * (len(network.classes) > 1))
    options = {"bus": [None, "wishbone"][rng.integers(2)], "bus_width": [None, 8][rng.integers(2)]}
    folder = tmp_path_factory.mktemp("core")
    build = hwnn.build(network, out=folder, arch="logic", reloadable=True, **options)
    checked = build.verify(rows=16, simulator="icarus")
    assert checked.mapped and checked.reloaded.answers >= 16


def test_a_tuned_wisard_stays_small_and_its_mapped_write_port_is_checked(tmp_path):
    model = hwnn.TunedWiSARDClassifier(150, augment=False, random_state=0)
    model.fit(*(part[:400] for part in load_digits(n_class=4, return_X_y=True)))
    build = hwnn.build(model, out=tmp_path, scores=False, reloadable=True)
    assert build.report["resources"]["mapped"]["lut"] <= 2 * 150
    assert build.report["timing"]["interval_cycles"] == 1
    mapped = tmp_path / "mapped" / "hwnn_core.v"
    text, edits = re.subn(r"\.WE\(.*\)", ".WE(1'h0)", mapped.read_text(), count=1)
    assert edits
    mapped.write_text(text)
    with pytest.raises(hwnn.CheckFailed, match="after a reload"):
        build.verify(rows=16, simulator="icarus")


def test_other_families_reload_from_memories(tmp_path):
    network = hwnn.WiSARDClassifier(4, 2, bleaching=1).fit(*load_digits(n_class=2, return_X_y=True))
    with pytest.raises(hwnn.InputError, match="on the 7-series"):
        hwnn.build(network, "ulx3s_85f", out=tmp_path, arch="logic", reloadable=True)
