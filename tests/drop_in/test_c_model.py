"""NAME_model.h, for every kind of layer and head, under strict compilers."""

import json
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import hwnn
from hwnn.errors import CheckFailed
from hwnn.protocol.beats import Interface
from hwnn.verify.c_model import check_c_model
from tests.c_models import FAMILIES, STRICT, draw, write_headers
from tests.random_networks import random_codes


@pytest.mark.parametrize("family", FAMILIES)
@settings(max_examples=4)
@given(st.integers(0, 2**32))
def test_it_gives_the_models_bytes(tmp_path_factory, family, seed):
    network, interface = draw(family, seed)
    folder = write_headers(tmp_path_factory.mktemp("c"), network, interface)
    codes = random_codes(np.random.default_rng(seed), network.coder, 100)
    codes[0], codes[1] = 0, network.coder.top_codes
    language = ["g++", "-x", "c++"] if seed % 3 == 0 else ["gcc", "-std=c99"]
    check_c_model([*language, *STRICT], folder, "m", network, interface, codes)


def test_a_product_of_an_activation_and_a_weight_may_pass_32_bits(tmp_path):
    X = np.random.default_rng(0).integers(256, size=(60, 3))
    model = hwnn.ELMRegressor(8, hidden_bits=16, beta_bits=24, random_state=0)
    network = model.fit(X, X[:, 0] * X[:, 1]).network_
    interface = Interface.of(network)
    folder, codes = write_headers(tmp_path, network, interface), network.coder.encode(X)
    check_c_model(["gcc", "-std=c99", *STRICT], folder, "m", network, interface, codes)


@pytest.mark.parametrize("family", FAMILIES)
def test_it_needs_no_library_and_no_writable_memory(tmp_path, family):
    write_headers(tmp_path, *draw(family, 1))
    (tmp_path / "use.c").write_text(
        '#include "m_model.h"\nvoid use(const uint8_t *s, uint8_t *a) { m_evaluate(s, a); }\n'
    )
    command = "gcc -O2 -fno-stack-protector -DM_INTEGERS_ONLY -c use.c && nm use.o"
    symbols = subprocess.check_output(command, shell=True, cwd=tmp_path, text=True)
    assert {line.split()[-2] for line in symbols.splitlines()} <= set("TtRr")


@pytest.mark.c_model
def test_verify_catches_a_fault_in_the_c_that_hwnn_writes(models, tmp_path, monkeypatch):
    from hwnn.layers.tests import c_model

    model, _ = models["logic"]
    build = hwnn.build(model, out=tmp_path, name="pump")
    assert "The C model gives the same" in build.verify(rows=8, simulator="icarus").summary()
    memory = json.loads((tmp_path / "report.json").read_text())["c_model"]
    assert 0 < memory["table_bytes"] < memory["flash_bytes"] < 4000 and memory["ram_bytes"] < 400

    def faulty(layer, inputs, right=c_model.routine):
        return right(replace(layer, features=layer.features[::-1]), inputs)

    monkeypatch.setattr(c_model, "routine", faulty)
    with pytest.raises(CheckFailed, match=r"pump_model\.h does not answer generated row"):
        hwnn.build(model, out=tmp_path, name="pump").verify(rows=8, simulator="icarus")


def test_verify_says_when_there_is_no_compiler(models, tmp_path):
    checked = hwnn.build(models["logic"][0], out=tmp_path).verify(rows=2, simulator="icarus")
    assert not checked.c_model and "C model was not run" in checked.summary()
