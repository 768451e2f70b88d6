"""`verify` drives a core's bus wrapper too."""

import re

import pytest
from sklearn.datasets import load_wine

import hwnn

X, y = load_wine(return_X_y=True)
FAULTS = {
    "axi-lite": (r"(assign \S+ +=) ~ s_axil_bready;", r"\1 s_axil_bready;"),
    "wishbone": (r"wb_cyc & wb_stb", "wb_stb"),
}


@pytest.mark.parametrize(
    ("bus", "model", "options"),
    [
        ("axi-lite", hwnn.ELMRegressor(4), {"bus_width": 40, "reloadable": True}),
        ("wishbone", hwnn.WiSARDClassifier(4, 2), {"learning": True}),
    ],
)
def test_a_wrapper_passes_until_it_is_broken(bus, model, options, tmp_path):
    build = hwnn.build(model.set_params(random_state=0).fit(X, y), out=tmp_path, bus=bus, **options)
    assert build.verify(rows=8, simulator="icarus").bus_accesses > 50
    (path,) = (path for path in tmp_path.glob("hwnn_core_*.v"))
    text, edits = re.subn(*FAULTS[bus], path.read_text())
    path.write_text(text)
    assert edits
    with pytest.raises(hwnn.CheckFailed, match=f"In {path.name}, on a"):
        build.verify(rows=8, simulator="icarus")


@pytest.mark.parametrize(
    ("pattern", "replacement", "message"),
    [
        (r"\.m_axis_tready\(.*\)", ".m_axis_tready(feeding)", "mem_ready stays low"),
        (r"(?m)^( +ids) +<= .*;", r"\1 <= ids;", "read of ID"),
    ],
)
def test_a_reloadable_wrapper_must_free_the_port_and_tell_the_model(
    pattern, replacement, message, tmp_path
):
    model = hwnn.ELMRegressor(4, random_state=0).fit(X, y)
    build = hwnn.build(model, out=tmp_path, bus="wishbone", reloadable=True)
    path = tmp_path / "hwnn_core_wb.v"
    text, edits = re.subn(pattern, replacement, path.read_text())
    path.write_text(text)
    assert edits
    with pytest.raises(hwnn.CheckFailed, match=message):
        build.verify(rows=4, simulator="icarus")
