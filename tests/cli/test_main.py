import errno
import os
import subprocess
import sys

import numba
import pytest

import hwnn
from hwnn.cli.output import compiling_announced, notices_shown


def python(*arguments, **how):
    return subprocess.run([sys.executable, *arguments], timeout=120, encoding="utf-8", **how)


def imported_by(command):
    done = python("-X", "importtime", "-m", "hwnn", *command.split(), capture_output=True)
    assert done.returncode == 0, done.stderr
    return {line.rpartition("|")[2].strip().split(".")[0] for line in done.stderr.splitlines()}


def test_version_and_usage(run):
    assert run("--version").out == f"hwnn {hwnn.__version__}\n"
    assert "--data" in run("train wisard -o m.pkl", status=2).err


def test_commands_import_only_what_they_need(trained):
    assert not imported_by("--help") & {"numpy", "rich"}
    assert not imported_by("build --model m.pkl") & {"sklearn", "pandas", "numba"}
    assert imported_by("predict --model m.pkl --data rows.csv") & {"sklearn", "numba"} == {"numba"}


@pytest.mark.parametrize(
    ("error", "status", "message"),
    [
        (OSError(errno.ENOSPC, "No space left", "out"), 2, "Error: out: No space left.\n"),
        (MemoryError(), 2, "Error: Out of memory. Use fewer rows or a smaller model.\n"),
        (hwnn.DoesNotFit("Too [big]."), 1, "Error: Too [big].\n"),
        (KeyboardInterrupt(), 130, "Interrupted. What had been saved before is kept.\n"),
    ],
)
def test_an_expected_failure_is_one_message(run, monkeypatch, error, status, message):
    def fail():
        raise error

    monkeypatch.setattr("hwnn.boards.all_boards", fail)
    assert run("boards", status=status).err == message


@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_a_closed_pipe_ends_quietly(unbuffered):
    reader, writer = os.pipe()
    os.close(reader)
    environment = os.environ | {"PYTHONUNBUFFERED": unbuffered}
    done = python("-m", "hwnn", "boards", stdout=writer, stderr=subprocess.PIPE, env=environment)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, "")


def test_compiling_is_announced_once(capsys):
    with notices_shown(), compiling_announced():
        kernel = numba.njit(lambda x: x + 1)
        assert (kernel(1), kernel(1.5)) == (2, 2.5)
    assert capsys.readouterr().err.count("Compiling") == 1
