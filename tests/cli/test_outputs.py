import os
import pickle
import signal
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import joblib
import pytest

import hwnn

GREEN = '<?xml version="1.0"?>\n<testsuites><testsuite failures="0" errors="0"/></testsuites>'


def errors():
    return ElementTree.parse("junit.xml").find("testsuite").get("errors")


@pytest.mark.parametrize(
    "command",
    [
        "train wisard --data rows.csv -o",
        "train --resume m.pkl --data rows.csv -o",
        "import wisardpkg m.pkl -o",
        "read b --model m.pkl --port none -o",
        "teach b --model m.pkl --data rows.csv --port none -o",
        "verify b --junit",
    ],
)
def test_another_kind_of_file_is_left_alone(trained, command):
    for content in (b"a,b\n1,2\n", pickle.dumps({"hwnn": "restore"}), b"<svg/>"):
        Path("mine").write_bytes(content)
        assert "left alone" in trained(command, "mine", status=2).err
        assert Path("mine").read_bytes() == content


def test_a_model_replaces_a_model_however_it_was_saved(trained):
    model, saved = hwnn.load("m.pkl"), Path("m.pkl").read_bytes()
    joblib.dump(model, "packed", compress=3)
    pickles = [pickle.dumps(model, protocol) for protocol in range(6)]
    for content in (b"", saved[:99], Path("packed").read_bytes(), *pickles):
        Path("old").write_bytes(content)
        trained("train wisard --data rows.csv -o old")
        assert Path("old").read_bytes() == saved


@pytest.mark.parametrize(
    "words",
    ["absent --junit junit.xml", "b --rows 0 --junit junit.xml", "--junit=junit.xml --wrong"],
)
def test_a_refused_verify_leaves_no_green_report(run, words):
    Path("junit.xml").write_text(GREEN)
    run("verify --junit junit.xml --help")
    assert errors() == "0"
    run(f"verify {words}", status=2)
    assert errors() == "1"


def test_a_killed_verify_leaves_no_green_report(run):
    Path("junit.xml").write_text(GREEN)
    code = (
        "import os, pathlib; from hwnn.verify.junit import with_junit;"
        "with_junit(lambda: os.kill(os.getpid(), 9), 'b', pathlib.Path('junit.xml'))"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == -signal.SIGKILL
    assert errors() == "1"


def test_caches_move_out_of_a_home_that_cannot_be_written(tmp_path):
    """A file in a folder's place stops even root from writing there."""
    for name in ("home", "__pycache__"):
        (tmp_path / name).touch()
    (tmp_path / "kernel.py").write_text("import numba\none = numba.njit(cache=True)(lambda: 1)\n")
    code = (
        "import hwnn, kernel, matplotlib; from hwnn.toolchain.cache import CacheEntry;"
        "matplotlib.get_configdir(); matplotlib.get_cachedir();"
        "entry = CacheEntry(b'x'); entry.write({'a': b'1'}); assert entry.read(['a']);"
        "import os; os.makedirs(os.environ['YOWASP_CACHE_DIR']); print(kernel.one())"
    )
    env = {"HOME": str(tmp_path / "home"), "TMPDIR": str(tmp_path), "PATH": os.environ["PATH"]}
    done = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, env=env, capture_output=True)
    assert (done.stdout, done.stderr) == (b"1\n", b"")
    assert (tmp_path / f"hwnn-cache-{os.getuid()}").stat().st_mode & 0o77 == 0


def test_save_leaves_a_table_alone(trained):
    with pytest.raises(hwnn.InputError, match="left alone"):
        hwnn.save(hwnn.load("m.pkl"), "rows.csv")
    assert Path("rows.csv").read_text("utf-8").startswith("size,")
