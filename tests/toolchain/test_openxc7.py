"""The Arty's open flow: Yosys itself, and stand-ins for nextpnr-xilinx and the packers."""

import json
import os
import shutil
import subprocess

import numpy as np
import pytest

import hwnn
from hwnn.errors import CheckFailed
from hwnn.toolchain.route_reports import parse_openxc7
from tests.random_networks import random_ram_network

# In the form of nextpnr-xilinx's log, with made-up figures.
LOG = """Info: Device utilisation:
Info: \t          SLICE_LUTX:   612/65200     0%
Info: \t           SLICE_FFX:   301/65200     0%
Info: \t   RAMB18E1_RAMB18E1:     1/  150     0%
Info: Max frequency for clock '$iopadmap$clk': 250.00 MHz (PASS at 100.00 MHz)
Info: Max frequency for clock '$iopadmap$clk': {} MHz (PASS at 100.00 MHz)
"""
TOOLS = {
    "nextpnr-xilinx": 'test -f "$2" && cp "$4" "$6" "$HERE" && cat "$HERE/log" >&2 && echo > "$8"',
    "fasm2frames": 'test -d "$4" && cp "$5" "$6"',
    "xc7frames2bit": 'test -f "$2" && cp "$6" "$8"',
    # For the script: hwnn runs its own. Amaranth asks any on PATH for its version, from any folder.
    "yosys": 'case "$*" in *write_json*) echo > hwnn_top.json;; esac',
}


@pytest.fixture
def tools(tmp_path, monkeypatch):
    home = tmp_path / "open tools"
    (part := home / "artix7/xc7a35tcsg324-1").mkdir(parents=True)
    for path in (part / "part.yaml", home / "xc7a35tcsg324.bin"):
        path.touch()
    for name, body in TOOLS.items():
        (home / name).write_text(f"#!/bin/sh\n{body}\n")
        (home / name).chmod(0o755)
    (home / "log").write_text(LOG.format("131.25"))
    for variable in ("HERE", "CHIPDB", "PRJXRAY_DB_DIR"):
        monkeypatch.setenv(variable, str(home))
    monkeypatch.setenv("PATH", f"{home}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("HWNN_CACHE_DIR", str(tmp_path / "cache"))
    which = shutil.which
    monkeypatch.setattr(shutil, "which", lambda name: None if name == "vivado" else which(name))
    return home


@pytest.fixture
def build(tmp_path):
    network = random_ram_network(np.random.default_rng(0), classes=2, rams=9, counter_bits=1)
    return hwnn.build(network, "arty_a7", out=tmp_path / "my $build", arch="logic")


def test_it_routes_the_portable_core_where_vivado_is_absent(tools, build):
    routed = build.bitstream()
    assert (routed.lut, routed.ff, routed.bram, routed.fmax_mhz) == (612, 301, 0.5, 131.25)
    assert routed.path.is_file() and "LUT6_2" in (build.folder / "mapped/hwnn_core.v").read_text()
    cells = json.loads((tools / "hwnn_top.json").read_text())["modules"]["hwnn_top"]["cells"]
    kinds = {cell["type"] for cell in cells.values()}
    assert {"BUFG", "IBUF", "FDRE"} <= kinds and not kinds & {"LUT6_2", "$scopeinfo", "hwnn_core"}
    pins = (tools / "hwnn_top_openxc7.xdc").read_text().splitlines()
    assert len(pins) == 6 and "set_property IOSTANDARD LVCMOS33 [get_ports clk100_0__io]" in pins


def test_the_script_runs_the_same_steps(tools, build):
    subprocess.run(["sh", build.folder / "hwnn_top.sh"], check=True)
    assert (build.folder / "bitstream/hwnn_top.bit").is_file()
    (tools / "xc7a35tcsg324.bin").unlink()
    assert subprocess.run(["sh", build.folder / "hwnn_top.sh"]).returncode
    assert not (build.folder / "bitstream/hwnn_top.bit").exists()


def test_a_log_without_timing_is_refused():
    assert parse_openxc7(LOG.format("99.10"))["fmax_mhz"] == 99.1
    with pytest.raises(CheckFailed, match="gave no timing"):
        parse_openxc7(LOG.partition("Info: Max")[0])
