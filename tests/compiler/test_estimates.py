"""The formulas against Yosys, where a change of form in the gateware would part them."""

import pytest
from sklearn.datasets import load_wine

import hwnn


def counts(model, board, folder, **options):
    build = hwnn.build(model, board, out=folder, scores=False, **options)
    build.synthesize()
    resources = build.report["resources"]
    return resources["estimate"], resources["synthesis"]


def test_yosys_keeps_a_mapped_core_as_it_was_counted(tmp_path):
    model = hwnn.WiSARDClassifier(4, 4, bleaching=1, random_state=0)
    model.fit(*load_wine(return_X_y=True))
    estimate, counted = counts(model, "arty_a7", tmp_path, arch="logic")
    assert (estimate["lut"], estimate["ff"]) == pytest.approx(
        (counted["lut"], counted["ff"]), rel=0.02
    )
    other = hwnn.Build(tmp_path).report["resources"]["portable_synthesis"]
    assert (counted["file"], other["file"]) == ("mapped/hwnn_core.v", "hwnn_core.v")
    assert other["lut"] and other["cells"] != counted["cells"]


def test_a_mac_core_is_estimated_closely(tmp_path):
    model = hwnn.ELMClassifier(24, "relu", random_state=0).fit(*load_wine(return_X_y=True))
    estimate, counted = counts(model, "arty_a7", tmp_path, arch="mac", interval=80)
    for figure in ("lut", "ff"):
        assert estimate[figure] == pytest.approx(counted[figure], rel=0.2)
    assert (estimate["bram"], estimate["dsp"]) == (counted["bram"], counted["dsp"])


def test_constant_weights_take_no_block_ram(tmp_path):
    X, y = load_wine(return_X_y=True)
    model = hwnn.ELMClassifier(600, "relu", weight_bits=8, random_state=0).fit(X, y == 0)
    estimate, counted = counts(model, "icebreaker", tmp_path, arch="mac", interval=700)
    assert estimate["bram"] == pytest.approx(counted["bram"], rel=0.1) and counted["bram"] > 4
