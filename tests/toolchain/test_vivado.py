"""The Arty's flow, with tclsh and stand-ins in the place of Vivado."""

import os
import shlex
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

import hwnn
from hwnn.errors import CheckFailed, InputError
from hwnn.toolchain.route_reports import parse_vivado
from tests.random_networks import random_ram_network

# The layouts of report_utilization and report_timing_summary (UG906), with made-up figures.
UTILIZATION = """\
| Tool Version : Vivado v.2023.2 (lin64) Build 1 Fri Oct 13 20:13:54 MDT 2023
+----------------------------+------+-------+------------+-----------+-------+
|          Site Type         | Used | Fixed | Prohibited | Available | Util% |
+----------------------------+------+-------+------------+-----------+-------+
| Slice LUTs                 | 1040 |     0 |          0 |     20800 |  5.00 |
|   LUT as Logic             | 1000 |     0 |          0 |     20800 |  4.81 |
|   LUT as Memory            |   40 |     0 |          0 |      9600 |  0.42 |
| Slice Registers            |  832 |     0 |          0 |     41600 |  2.00 |
+----------------------------+------+-------+------------+-----------+-------+
| Block RAM Tile    |  2.5 |     0 |          0 |        50 |  5.00 |
|   RAMB18          |    5 |     0 |          0 |       100 |  5.00 |
| DSPs           |    9 |     0 |          0 |        90 | 10.00 |
"""
TIMING = """\
------------------------------------------------------------------------------------------------
| Design Timing Summary
| ---------------------
------------------------------------------------------------------------------------------------

    WNS(ns)      TNS(ns)  TNS Failing Endpoints  TNS Total Endpoints      WHS(ns)      THS(ns)
    -------      -------  ---------------------  -------------------      -------      -------
     {:6}        0.000                      0                 1500       {:6}        0.000

| Intra Clock Table

Clock             WNS(ns)      TNS(ns)
-----             -------      -------
clk100_0__io        9.999        0.000
"""
STAND_IN = Path(__file__).with_name("vivado_stand_in.tcl")


@pytest.fixture
def vivado(tmp_path, monkeypatch):
    """The stand-in's folder, first on PATH."""
    home = tmp_path / "tools"
    home.mkdir()
    (home / "vivado").write_text(f'#!/bin/sh\nexec tclsh {shlex.quote(str(STAND_IN))} "$@"\n')
    (home / "vivado").chmod(0o755)
    (home / "utilization.rpt").write_text(UTILIZATION)
    (home / "timing.rpt").write_text(TIMING.format("2.000", "0.050"))
    monkeypatch.setenv("PATH", f"{home}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("STAND_IN", str(home))
    monkeypatch.setenv("HWNN_CACHE_DIR", str(tmp_path / "cache"))
    return home


def arty_build(tmp_path, board="arty_a7"):
    network = random_ram_network(np.random.default_rng(0), classes=3, rams=3, tuple_size=4)
    return hwnn.build(network, board, out=tmp_path / 'my "build" $x [y] {z', arch="memory")


@pytest.mark.parametrize(
    ("board", "part"), [("arty_a7", "xc7a35ticsg324-1L"), ("arty_a7_100", "xc7a100tcsg324-1")]
)
def test_the_script_runs_from_anywhere(tmp_path, vivado, board, part):
    build = arty_build(tmp_path, board)
    subprocess.run(["vivado", "-source", build.folder / "hwnn_top.tcl"], cwd=vivado, check=True)
    sources = ["hwnn_core.v", "hwnn_top.v", "hwnn_top.xdc", *build.report["init_files"]]
    assert build.report["init_files"]
    assert set((vivado / "calls.txt").read_text().splitlines()) == {
        f"part {part}",
        *(f"read {name}" for name in sources),
        *(f"pin {pin} LVCMOS33" for pin in ("E3", "A9", "D10")),
        "clock clk100_0__io 10.0",
    }
    assert (build.folder / "bitstream/hwnn_top.bit").is_file()


def test_vivados_figures_reach_the_report(tmp_path, vivado):
    build = arty_build(tmp_path)
    routed = build.bitstream()
    assert (routed.lut, routed.ff, routed.bram, routed.dsp) == (1040, 832, 2.5, 9)
    assert routed.fmax_mhz == 125 and routed.path.is_file()
    saved = hwnn.Build(build.folder).report["resources"]["routed"]
    assert (saved["tool"], saved["version"], saved["source"]) == ("Vivado", "2023.2", "routed")
    (vivado / "calls.txt").unlink()
    assert build.bitstream() == routed and not (vivado / "calls.txt").exists()  # cached


@pytest.mark.parametrize("slack", [("-0.300", "0.050"), ("1.000", "-0.300")])
def test_missed_timing_gives_no_bitstream(tmp_path, vivado, slack):
    (vivado / "timing.rpt").write_text(TIMING.format(*slack))
    build = arty_build(tmp_path)
    with pytest.raises(CheckFailed, match=r"timing is not met, by -0\.300 ns"):
        build.bitstream()
    assert not list(build.folder.rglob("*.bit"))
    assert "-0.300" in (build.folder / "logs/hwnn_top_timing.rpt").read_text()


def test_a_bitstream_never_carries_other_tables_than_the_models(tmp_path, vivado):
    build = arty_build(tmp_path)
    subprocess.run(["vivado", "-source", build.folder / "hwnn_top.tcl"], check=True)
    other = random_ram_network(np.random.default_rng(1), classes=2, rams=2, tuple_size=4)
    build = hwnn.build(other, "arty_a7", out=build.folder, arch="memory")
    with pytest.raises(InputError, match="made from an earlier build"):
        build.program()
    (build.folder / build.report["init_files"][0]).write_text("0\n")
    for step in (build.bitstream, build.simulate):
        with pytest.raises(CheckFailed, match="is missing or has changed"):
            step()


def test_without_vivado_the_command_is_given(tmp_path, monkeypatch):
    build = arty_build(tmp_path)
    monkeypatch.setattr(shutil, "which", lambda name: None)
    with pytest.raises(CheckFailed, match="needs Vivado") as failure:
        build.bitstream()
    command = shlex.split(str(failure.value).partition("run: ")[2])
    assert command == ["vivado", "-mode", "batch", "-source", str(build.folder / "hwnn_top.tcl")]


def test_the_parser_reads_older_reports_and_refuses_unconstrained_ones():
    older = UTILIZATION.replace("          0 |   ", "   ").replace("Slice LUTs ", "Slice LUTs*")
    figures = parse_vivado(older, TIMING.format("-2.500", "0.010"), 100)
    assert (figures["lut"], figures["fmax_mhz"], figures["hold_slack_ns"]) == (1040, 80, 0.01)
    with pytest.raises(CheckFailed, match="gives no setup slack"):
        parse_vivado(UTILIZATION, TIMING.format("NA", "NA"), 100)
    with pytest.raises(CheckFailed, match="gives no Slice LUTs"):
        parse_vivado("", TIMING.format("1.000", "1.000"), 100)


def test_reports_from_windows_read_the_same():
    reports = UTILIZATION, TIMING.format("2.000", "0.050")
    windows = (report.replace("\n", "\r\n") for report in reports)
    assert parse_vivado(*windows, 100) == parse_vivado(*reports, 100)
