"""No result outlives the sources that it came from, and no two builds mix."""

import os
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from sklearn.datasets import load_iris

import hwnn
from hwnn import CheckFailed, InputError
from hwnn.compiler.folder import altered_files, read_manifest, replace_files


def network(seed):
    model = hwnn.WiSARDClassifier(4, 8, bleaching=1, random_state=seed)
    return model.fit(*load_iris(return_X_y=True)).network_


def test_verify_fails_on_a_damaged_top_or_lost_pins_but_not_on_line_ends(tmp_path):
    build = hwnn.build(network(0), "icebreaker", out=tmp_path)
    top = tmp_path / "hwnn_top.v"
    top.write_bytes(top.read_bytes().replace(b"\n", b"\r\n"))
    build.verify(simulator="icarus", rows=4)
    top.write_text("garbage")
    (tmp_path / "hwnn_top.pcf").unlink()
    with pytest.raises(CheckFailed, match=r"since the build: hwnn_top\.pcf, hwnn_top\.v"):
        build.verify(simulator="icarus", rows=4)


def test_a_failed_script_leaves_no_earlier_bitstream_to_program(tmp_path, monkeypatch):
    tools, out = tmp_path / "tools", tmp_path / "out"
    tools.mkdir()
    for name, body in {
        "yosys": "",
        "nextpnr-ice40": "",
        "icepack": "echo > $2",
        "openFPGALoader": 'echo "$@"',
    }.items():
        (tools / name).write_text(f"#!/bin/sh\n{body}\n")
        (tools / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{tools}{os.pathsep}{os.environ['PATH']}")
    build = hwnn.build(network(0), "icebreaker", out=out, arch="logic")
    subprocess.run(["sh", out / "hwnn_top.sh"], check=True)
    build.program()
    assert "--verify" in (out / "logs/program.log").read_text()  # this board has only its flash

    build = hwnn.build(network(0), "icebreaker", out=out, arch="logic", latency=1)
    with pytest.raises(InputError, match="made from an earlier build"):
        build.program()
    (tools / "yosys").write_text("#!/bin/sh\nexit 1\n")
    assert subprocess.run(["sh", out / "hwnn_top.sh"]).returncode
    with pytest.raises(InputError, match="has no bitstream"):
        build.program()


def test_builds_started_together_leave_one_of_them_whole(tmp_path):
    def build(number):
        files = {f"{name}.v": f"{number}\n" for name in (*range(30), f"own{number}")}
        for _ in range(8):
            replace_files(tmp_path, files)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(build, range(4)))
    assert not altered_files(tmp_path)
    assert {path.name for path in tmp_path.iterdir()} == {*read_manifest(tmp_path), "manifest.json"}
    assert len({path.read_text() for path in tmp_path.glob("*.v")}) == 1


def test_a_tools_findings_never_land_in_a_later_build(tmp_path):
    from hwnn.compiler.report import write_report

    earlier = hwnn.build(network(0), out=tmp_path)
    later = hwnn.build(network(1), out=tmp_path)
    with pytest.raises(InputError, match="built again meanwhile"):
        write_report(tmp_path, earlier.report)
    assert hwnn.Build(tmp_path).report == later.report
