"""Bloom filters, the word port and learning: the oracle, the golden model and the circuit agree."""

import re
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import hwnn
from hwnn.errors import CheckFailed, InputError
from hwnn.layers.rams.learning import taught
from tests.cores.test_ram_cores import check
from tests.oracle import ram_counters_after
from tests.random_networks import random_codes, random_layered_network, random_ram_network


def small(seed, **choices):
    rng = np.random.default_rng(seed)
    choices = {"counter_bits": int(rng.choice([1, 2, 3])), "sparse": False} | choices
    return random_ram_network(rng, **choices)


@settings(max_examples=60)
@given(seed=st.integers(0, 1 << 32), hashes=st.sampled_from([None, 1, 2, 3]))
def test_teaching_agrees_with_the_oracle(seed, hashes):
    network, rng = small(seed, hashes=hashes), np.random.default_rng(seed)
    codes, labels = (
        random_codes(rng, network.coder, 30),
        rng.integers(len(network.classes), size=30),
    )
    counters = taught(network, codes, labels).last.tables.counters
    assert counters.tolist() == ram_counters_after(network, codes, labels.tolist())


@pytest.mark.parametrize(
    ("tables", "flags"),
    [
        ("bloom", {}),
        ("bloom", {"reloadable": True}),
        ("bloom", {"learning": True}),
        ("dense", {"learning": True}),
        ("sparse", {"reloadable": True}),
    ],
)
@settings(max_examples=3, phases=[Phase.generate])
@given(seed=st.integers(0, 1 << 32))
def test_random_networks(tmp_path_factory, tables, flags, seed):
    rng = np.random.default_rng([seed, len(tables), len(str(flags))])
    hashes = int(rng.integers(1, 4)) if tables == "bloom" else None
    network = small(rng.integers(1 << 32), hashes=hashes, sparse=tables == "sparse")
    options = {"bus_width": [None, 8][rng.integers(2)], "interval": [None, 1000][rng.integers(2)]}
    _, result = check(network, tmp_path_factory.mktemp("core"), "icarus", **flags, **options)
    assert (result.reloaded is not None) == bool(flags)
    assert not flags or (result.reloaded.taught > 40) == ("learning" in flags)


@pytest.mark.parametrize("simulator", ["verilator", "amaranth"])
def test_the_other_simulators_drive_the_port(tmp_path, simulator):
    network = small(5, classes=3, rams=3, hashes=2, shared=True, counter_bits=2)
    _, result = check(network, tmp_path, simulator, learning=True)
    assert "words back" in result.summary()


@pytest.mark.parametrize(
    ("flags", "signal", "message"),
    [
        ({"reloadable": True}, r"word_writing <= ", "after a reload"),
        ({"learning": True}, r"writing_\d <= ", "learn"),
        ({"learning": True}, r"mem_rvalid <= ", "mem_rvalid answered 0"),
    ],
)
def test_verify_fails_when_the_port_or_learning_is_broken(tmp_path, flags, signal, message):
    network = small(5, classes=3, rams=3, hashes=2, shared=True, counter_bits=2, bleaching=1)
    build, core = hwnn.build(network, out=tmp_path, **flags), tmp_path / "hwnn_core.v"
    broken, changed = re.subn(rf"\b({signal})[^;]+;", r"\g<1>1'h0;", core.read_text())
    assert changed
    core.write_text(broken)
    with pytest.raises(CheckFailed, match=message):
        build.verify(simulator="icarus", rows=20)


def test_only_the_flags_add_ports(tmp_path):
    def ports(**flags):
        hwnn.build(small(1, hashes=2), out=tmp_path, **flags)
        text = (tmp_path / "hwnn_core.v").read_text()
        return len(re.search(r"module hwnn_core\(([^)]*)\)", text)[1].split(","))

    assert [ports(), ports(reloadable=True), ports(learning=True)] == [11, 15, 19]


def test_what_cannot_learn_is_told_why(tmp_path):
    with pytest.raises(InputError, match=r"Sparse tables cannot learn.*table=bloom"):
        hwnn.build(small(1, sparse=True), out=tmp_path, learning=True)
    with pytest.raises(InputError, match="Use --arch memory"):
        hwnn.build(small(1), out=tmp_path, arch="logic", reloadable=True)


@pytest.mark.parametrize("head", ["outputs", "argmax", "vote"])
@pytest.mark.parametrize("interval", [None, 1000])
def test_another_beta_goes_in(tmp_path, head, interval):
    rng = np.random.default_rng([len(head), interval or 0])
    network = random_layered_network(rng, kinds=["dense"], head=head, nodes=5)
    last = replace(network.layers[-1], multiplier=None)
    network = replace(network, layers=(*network.layers[:-1], last))
    build = hwnn.build(network, out=tmp_path, reloadable=True, interval=interval)
    assert build.verify(simulator="icarus", rows=20).reloaded.answers > 20
