"""`verify` passes a sound build, and fails each kind of broken one by simulation."""

import json
import re
import shutil
from xml.etree import ElementTree

import pytest
from sklearn.datasets import load_iris

import hwnn
from hwnn import CheckFailed, InputError
from hwnn.sim.player import LONG_WAIT
from hwnn.toolchain import simulators

X, y = load_iris(return_X_y=True)
MODELS = {
    "memory": {"tuple_size": 20, "bits_per_feature": 20, "mapping": "per_class"},
    "logic": {"tuple_size": 4, "bits_per_feature": 6, "bleaching": 2},
}


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    folder = tmp_path_factory.mktemp("builds")
    for arch, settings in MODELS.items():
        model = hwnn.WiSARDClassifier(**settings, random_state=0).fit(X, y)
        hwnn.build(model, out=folder / arch, arch=arch, bus_width=16, scores=arch == "memory")
    return folder


@pytest.fixture
def copy(originals, tmp_path):
    return lambda arch: hwnn.Build(shutil.copytree(originals / arch, tmp_path / "a \"$b' [c]"))


def edit(path, pattern, replacement):
    text, count = re.subn(pattern, replacement, path.read_text(), count=1, flags=re.MULTILINE)
    assert count == 1
    path.write_text(text)


@pytest.mark.parametrize("simulator", ["icarus", "verilator", "amaranth"])
def test_a_sound_build_passes(copy, simulator):
    build = copy("memory")
    result = build.verify(X, simulator=simulator, rows=None if simulator != "amaranth" else 60)
    assert result.simulator == simulator and result.bleached > 0
    assert (
        result.latency_cycles
        == build.report["timing"]["latency_cycles"]
        < result.worst_latency_cycles
    )
    assert ("not the emitted files" in result.summary()) == (simulator == "amaranth")
    if simulator != "amaranth":
        assert result.rows == 150 and result.entries_hit == result.entries


def test_all_simulators_play_the_same_cycles(copy):
    build = copy("logic")
    runs = [build.verify(simulator=name, rows=40) for name in ("icarus", "verilator", "amaranth")]
    assert len({run.cycles for run in runs}) == 1


def test_long_waits_take_the_same_cycles_when_the_bench_lets_the_clock_run(tmp_path):
    build = hwnn.build(hwnn.ELMClassifier(16, random_state=0).fit(X, y), out=tmp_path, interval=500)
    assert build.report["timing"]["interval_cycles"] > 2 * LONG_WAIT
    runs = [build.verify(simulator=name, rows=8) for name in ("icarus", "amaranth")]
    assert runs[0].cycles == runs[1].cycles


@pytest.mark.parametrize("simulator", ["icarus", "verilator"])
@pytest.mark.parametrize(
    ("arch", "name"), [("logic", "hwnn_core_rams4_0.hex"), ("memory", "hwnn_core_lane0.hex")]
)
def test_a_changed_word_or_a_lost_file_fails(copy, simulator, arch, name):
    build = copy(arch)
    path = build.folder / name
    words = path.read_text().split()
    used = next(index for index, word in enumerate(words) if int(word, 16))
    path.write_text("\n".join([*words[:used], "0", *words[used + 1 :]]))
    with pytest.raises(
        CheckFailed, match=rf"Mismatch on generated row \d+ .*expected(?s:.*){name}"
    ):
        build.verify(simulator=simulator)
    path.write_text("\n".join(words[:-1]))
    with pytest.raises(CheckFailed, match=f"could not load an init file(?s:.*){name}"):
        build.verify(simulator=simulator, rows=8)
    path.unlink()
    with pytest.raises(CheckFailed, match=f"could not load an init file.*{name}"):
        build.verify(simulator=simulator, rows=8)


def test_a_change_that_no_vector_shows_still_fails_but_a_comment_does_not(copy):
    build = copy("memory")
    path = build.folder / "hwnn_core_lane0.hex"
    path.write_text("// mine\n" + path.read_text().upper())
    assert build.verify(simulator="icarus", rows=8).entries
    edit(path, r"^0(0+)$", r"1\1")  # the tag of an empty slot
    with pytest.raises(CheckFailed, match=r"changed since the build: hwnn_core_lane0.hex. None of"):
        build.verify(simulator="icarus", rows=8)


@pytest.mark.parametrize(
    ("pattern", "replacement", "message"),
    [
        (r"assign m_axis_tlast = .*", "assign m_axis_tlast = 1'bx;", "m_axis_tlast has an unknown"),
        (r"assign m_axis_tlast = .*", "assign m_axis_tlast = 0;", "m_axis_tlast is 0"),
        (r"\.sample__valid\(.*\)", ".sample__valid(1'b0)", "Time-out.*waiting for row 0"),
        (r"(m_axis_tuser = .*), \w+\[0\]", r"\1, 1'b0", "malformed flag"),
        (r"\.answer__ready\(.*\)", ".answer__ready(1'b1)", "back-pressure"),
        (r"^    \.rst\(rst\)", ".rst(1'b0)", "resets"),
        (r"endmodule", "endmodul", "cannot compile"),
    ],
)
def test_a_broken_core_fails(copy, pattern, replacement, message):
    build = copy("memory")
    edit(build.folder / "hwnn_core.v", pattern, replacement)
    with pytest.raises(CheckFailed, match=message):
        build.verify(X, simulator="icarus", rows=48)


@pytest.mark.parametrize("figure", ["latency", "interval"])
def test_a_wrong_timing_figure_fails(copy, figure):
    folder = copy("logic").folder
    report = json.loads((folder / "report.json").read_text())
    report["timing"][f"{figure}_cycles"] += 1
    report["timing"][f"worst_{figure}_cycles"] += 1
    (folder / "report.json").write_text(json.dumps(report))
    with pytest.raises(CheckFailed, match=f"the {figure} is"):
        hwnn.Build(folder).verify(simulator="icarus", rows=8)


def test_checking_nothing_is_refused(copy):
    build = copy("logic")
    with pytest.raises(InputError, match="--rows must be 1 or more"):
        build.verify(rows=0)
    with pytest.raises(InputError, match="rows"):
        build.verify(X[:0])


def test_without_a_simulator_amaranth_stands_in_unless_one_was_named(copy, monkeypatch):
    build = copy("logic")
    monkeypatch.setattr(simulators, "installed", lambda name: False)
    assert not build.verify(rows=8).checked_files
    with pytest.raises(CheckFailed, match="needs iverilog"):
        build.verify(simulator="icarus")


@pytest.mark.parametrize("simulator", ["icarus", "verilator", "amaranth"])
def test_waveforms_on_request(copy, simulator):
    build = copy("logic")
    build.verify(simulator=simulator, rows=4, waves=True)
    (waves,) = (build.folder / "logs").glob("waves.*")
    assert waves.stat().st_size > 1000


def test_junit_records_a_pass_and_a_failure(copy, tmp_path):
    build, path = copy("logic"), tmp_path / "out" / "junit.xml"
    build.verify(simulator="icarus", rows=8, junit=path)
    assert ElementTree.parse(path).find("testsuite").get("failures") == "0"
    (build.folder / "hwnn_core_rams4_0.hex").unlink()
    with pytest.raises(CheckFailed):
        build.verify(simulator="icarus", rows=8, junit=path)
    assert "hwnn_core_rams4_0.hex" in ElementTree.parse(path).find(".//failure").get("message")
