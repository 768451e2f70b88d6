import json
import subprocess
import sys

import numpy as np
import pytest
from sklearn.datasets import load_digits, load_iris

import hwnn
from hwnn import DoesNotFit, InputError

X, y = load_iris(return_X_y=True)


@pytest.fixture(scope="module")
def model():
    labels = np.array(['"; $finish; //', "[exec x]", "né"])[y]
    return hwnn.WiSARDClassifier(tuple_size=12, random_state=0).fit(X, labels)


def test_builds_are_identical_across_processes_and_import_no_trainer(model, tmp_path):
    hwnn.save(model, tmp_path / "m.pkl")
    first = hwnn.build(model, "arty_a7", out=tmp_path / "first").folder
    program = (
        "import sys, hwnn; hwnn.build('m.pkl', 'arty_a7');"
        "assert not {'sklearn', 'pandas', 'numba'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)
    second = tmp_path / "rtl_out" / "m_arty_a7"
    names = {path.relative_to(first).as_posix() for path in first.rglob("*.*")}
    assert {
        "hwnn_core.v",
        "hwnn_top.v",
        "hwnn_top.xdc",
        "hwnn_top.tcl",
        "example/hwnn_core_tb.v",
    } < names
    for name in names:
        assert (first / name).read_bytes() == (second / name).read_bytes(), name
        if name.endswith((".v", ".tcl", ".xdc")):
            assert "exec x" not in (first / name).read_text()


def test_encode_puts_feature_0_lowest_and_the_low_beat_first(tmp_path):
    rows = np.array([[1, 2, 255], [16, 32, 48]])
    model = hwnn.WiSARDClassifier(tuple_size=2, random_state=0).fit(rows, [0, 1])
    assert list(hwnn.build(model, out=tmp_path).encode(rows)) == ["ff0201", "302010"]
    narrow = hwnn.build(model, out=tmp_path, bus_width=16)
    assert list(narrow.encode(rows)) == ["0201", "00ff", "2010", "0030"]
    assert narrow.report["interface"]["beats"] == 2


def test_synthesis_is_reported_beside_the_estimate(model, tmp_path):
    build = hwnn.build(model, "arty_a7", out=tmp_path)
    counted = build.synthesize()
    resources = hwnn.Build(tmp_path).report["resources"]
    assert resources["synthesis"]["tool"] == "Yosys" and resources["routed"] is None
    assert resources["synthesis"]["lut"] == counted.lut
    assert resources["estimate"]["lut"] == pytest.approx(counted.lut, rel=0.3)
    hwnn.build(model, "arty_a7", out=tmp_path)
    assert not list(tmp_path.rglob("*.log")) and not list(tmp_path.glob("*.kept*"))


def test_a_design_that_cannot_fit_is_refused_with_the_way_out(tmp_path):
    big = hwnn.WiSARDClassifier(
        tuple_size=32, bits_per_feature=16, mapping="per_class", random_state=0
    )
    big.fit(*load_digits(return_X_y=True))
    message = (
        r"does not fit icebreaker: by hwnn's estimate it needs [\d,]+ .* \(it has .*tuple_size"
    )
    with pytest.raises(DoesNotFit, match=message):
        hwnn.build(big, "icebreaker", out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_interval_picks_the_smallest_design_that_meets_it(tmp_path):
    fixed = hwnn.WiSARDClassifier(
        tuple_size=12, bits_per_feature=24, bleaching=1, random_state=0
    ).fit(X, y)
    reports = [hwnn.build(fixed, out=tmp_path, arch="memory", interval=n).report for n in (1, 99)]
    assert [report["timing"]["interval_cycles"] for report in reports] == [1, 8]
    assert reports[0]["resources"]["estimate"]["lut"] > reports[1]["resources"]["estimate"]["lut"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"arch": "mac"}, "no architecture 'mac'. Use --arch logic or memory"),
        ({"bus_width": 12}, "multiple of 8"),
        ({"interval": 0}, "interval must be a whole number above 0, not 0"),
        ({"interval": 2, "bus_width": 8}, "Raise --interval or --bus-width"),
        ({"interval": 1, "arch": "memory"}, "The least --interval for this one is"),
        ({"board": "arty"}, "no board named"),
    ],
)
def test_bad_options_are_named(model, tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        hwnn.build(model, out=tmp_path, **options)


def test_an_unfitted_model_and_a_folder_that_is_no_build_are_named(tmp_path):
    with pytest.raises(InputError, match="has not been trained"):
        hwnn.build(hwnn.WiSARDClassifier(), out=tmp_path)
    with pytest.raises(InputError, match="not a build folder"):
        hwnn.Build(tmp_path)


@pytest.mark.parametrize(
    "options", [{"arch": "logic"}, {"arch": "memory", "bus_width": 8, "scores": False}]
)
def test_the_verilog_passes_verilators_lint(tmp_path, options):
    model = hwnn.WiSARDClassifier(12, 12, counter_bits=2, random_state=0).fit(X, y)
    hwnn.build(model, "arty_a7", out=tmp_path, **options)
    lint = ["verilator", "--lint-only", "-Wall", "hwnn_core.v"]
    assert subprocess.run(lint, cwd=tmp_path, capture_output=True).returncode
    subprocess.run([*lint[:-1], "hwnn_core.vlt", lint[-1]], cwd=tmp_path, check=True)
    subprocess.run([*lint[:-1], "hwnn_core.vlt", lint[-1], "hwnn_top.v"], cwd=tmp_path, check=True)


@pytest.mark.parametrize(
    ("section", "key", "value"),
    [
        ("interface", "bus_bits", None),
        ("timing", "latency_cycles", None),
        ("interface", "feature_bits", [4, 12, 8, 8]),
    ],
)
def test_a_damaged_report_is_named(model, tmp_path, section, key, value):
    report = hwnn.build(model, out=tmp_path).report
    del report[section][key]
    report[section] |= {key: value} if value else {}
    (tmp_path / "report.json").write_text(json.dumps(report))
    with pytest.raises(InputError, match=r"Build (the model )?again"):
        list(hwnn.Build(tmp_path).encode(X))


def test_the_report_says_what_a_regression_output_is_worth(tmp_path):
    model = hwnn.ELMRegressor(4, random_state=0).fit(X[:, :3], 1e6 + X[:, 3])
    interface = hwnn.build(model, out=tmp_path, interval=50).report["interface"]
    outputs = model.network_.evaluate(model.network_.coder.encode(X[:, :3])).outputs
    values = outputs * interface["output_scale"] + interface["output_offset"]
    assert values[:, 0].tolist() == model.predict(X[:, :3]).tolist()
    assert str(interface["output_scale"]) in (tmp_path / "README.md").read_text()


def test_texts_that_spell_one_number_stay_apart():
    rows = np.array([["1.1"], ["1.10"], ["beta"], ["02"]] * 5, object)
    model = hwnn.WiSARDClassifier(4, 1, random_state=0).fit(rows, [0, 1, 2, 3] * 5)
    assert model.predict([*rows[:4], ["2"]]).tolist() == [0, 1, 2, 3, 3]
