"""The formulas against Yosys, where a change of form in the gateware would part them."""

import pytest
from sklearn.datasets import load_digits, load_wine

import hwnn


def counts(model, board, folder, **options):
    build = hwnn.build(model, board, out=folder, scores=False, **options)
    build.synthesize()
    resources = build.report["resources"]
    return resources["estimate"], resources["synthesis"]


def test_comparators_take_no_carry_chain_on_gowin(tmp_path):
    model = hwnn.WiSARDClassifier(4, 4, bleaching=1, random_state=0).fit(
        *load_wine(return_X_y=True)
    )
    estimate, counted = counts(model, "tang_nano_9k", tmp_path, arch="logic")
    assert counted["carry"] < estimate["stages"]["encoder"]["lut"]
    assert estimate["lut"] == pytest.approx(counted["lut"], rel=0.25)


def test_wide_tuples_in_logic(tmp_path):
    X, y = load_digits(n_class=3, return_X_y=True)
    model = hwnn.WiSARDClassifier(12, 1, bleaching=3, random_state=0).fit(X, y)
    estimate, counted = counts(model, "arty_a7", tmp_path, arch="logic")
    assert estimate["lut"] == pytest.approx(counted["lut"], rel=0.25)


def test_constant_weights_take_no_block_ram(tmp_path):
    X, y = load_wine(return_X_y=True)
    model = hwnn.ELMClassifier(600, "relu", random_state=0).fit(X, y == 0)
    estimate, counted = counts(model, "icebreaker", tmp_path, interval=700)
    assert estimate["bram"] == pytest.approx(counted["bram"], rel=0.1) and counted["bram"] > 4
