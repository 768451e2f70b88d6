"""Results depend neither on where trials run nor on what dies meanwhile."""

import json
import os
import socket
import sqlite3
import subprocess
import sys
import time
from contextlib import ExitStack, closing, suppress

import psutil
import pytest

import hwnn
from hwnn import InputError
from hwnn.study import workers
from hwnn.study.datasets import Dataset
from hwnn.study.model_specs import ModelSpec
from hwnn.study.splits import Split
from hwnn.study.trial import Trial

TRIALS = 32
EXPLORE = f"explore --data blobs.csv --models wisard --trials {TRIALS} --out run --json"


def start(stack, module, command, **options):
    process = stack.enter_context(
        subprocess.Popen([sys.executable, "-m", module, *command.split()], **options)
    )
    stack.callback(process.kill)
    return process


def wait_for(condition):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def kept_records():
    with (
        suppress(sqlite3.Error),
        closing(sqlite3.connect("file:run/trials.sqlite?mode=ro", uri=True)) as kept,
    ):
        return kept.execute("SELECT count(*) FROM records").fetchone()[0]
    return 0


def outcome(study):
    trials = [(each["settings"], each["validation_accuracy"]) for each in study["trials"]]
    return trials, [(row["trial"], row["test_accuracy"]) for row in study["results"]]


def search(**options):
    return hwnn.explore("blobs.csv", None, "wisard", trials=TRIALS, **options).attrs["study"]


def ended(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def test_a_killed_search_resumes_to_the_same_result(folder, caplog):
    with ExitStack() as stack:
        run = start(stack, "hwnn", f"{EXPLORE} --workers 2")
        wait_for(lambda: kept_records() >= TRIALS // 2)
        children = psutil.Process(run.pid).children()
    assert len(children) >= 2 and not (folder / "run/results.json").exists()
    wait_for(lambda: all(map(ended, children)))
    with caplog.at_level("INFO", "hwnn"):
        resumed = search(workers=1, out="run")
    assert "finished trials from" in caplog.text
    assert outcome(resumed) == outcome(search(workers=1))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def test_a_cluster_that_loses_a_worker_gives_the_same_result(folder):
    from distributed import Client

    address = f"tcp://127.0.0.1:{free_port()}"
    local = "--no-dashboard --dashboard-address 127.0.0.1:0"
    worker = (
        f"worker {address} --host 127.0.0.1 --nthreads 1 --no-nanny --local-directory . {local}"
    )
    with ExitStack() as stack:
        start(stack, "dask", f"scheduler --host {address} {local}")
        doomed, _ = (start(stack, "dask", worker) for _ in range(2))
        with Client(address, timeout=300, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=300)
        run = start(stack, "hwnn", f"{EXPLORE} --scheduler {address}", stdout=subprocess.PIPE)
        wait_for(lambda: kept_records() >= TRIALS // 3)
        doomed.kill()
        assert kept_records() < TRIALS
        study = json.loads(run.communicate(timeout=300)[0])
    assert not study["failures"] and outcome(study) == outcome(search(workers=1))


def test_a_scheduler_that_does_not_answer_is_named(blobs, monkeypatch):
    monkeypatch.setattr(workers, "CONNECT_SECONDS", 0.2)
    with socket.socket() as silent, pytest.raises(InputError, match="Cannot reach a Dask sched"):
        silent.bind(("127.0.0.1", 0))
        hwnn.compare(blobs, "wisard", scheduler=f"tcp://127.0.0.1:{silent.getsockname()[1]}")


class Fatal:
    """Ends the process that receives it."""

    def __reduce__(self):
        return os._exit, (9,)


def test_a_crashed_process_fails_its_own_trial_alone(blobs):
    trial = Trial(ModelSpec("linear", "linear", {}), Split(training_rows=100), 0)
    jobs = {"fatal": (Fatal(), trial), "fine": (Dataset("d", *blobs), trial)}
    with closing(workers.Processes(2)) as pool:
        records = dict(pool.run(jobs, None))
    assert records["fatal"] == {"error": workers.DIED} and records["fine"]["score"] > 0.5
