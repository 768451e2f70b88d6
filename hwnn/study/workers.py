"""Where trials run: in this process, in local processes, or on a Dask cluster."""

import gc
import logging
import os
import queue
import signal
import sys
import threading
import time
import warnings
from collections import deque
from collections.abc import Iterator, Mapping
from concurrent import futures
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from multiprocessing import active_children, get_context
from typing import Any

from joblib import cpu_count
from joblib.externals import loky

from hwnn.errors import CheckFailed, InputError
from hwnn.models.parameters import check_integer
from hwnn.study.datasets import Dataset
from hwnn.study.trial import Record, Trial, failure, run_trial

MAX_WORKERS = 1024
CONNECT_SECONDS = 10
GRACE_SECONDS = 1  # for a trial past the deadline, before its process is given up
THREAD_VARIABLES = ("OMP", "OPENBLAS", "MKL", "NUMBA")
DIED = "Its worker process died, perhaps for want of memory. Try fewer --workers."

Job = tuple[Dataset, Trial]
Finished = Iterator[tuple[str, Record]]

log = logging.getLogger(__name__)


def _left(deadline: float | None) -> float | None:
    return None if deadline is None else max(0, deadline - time.monotonic())


class Workers:
    """Runs trials in this process alone."""

    count = 1

    def run(self, jobs: Mapping[str, Job], deadline: float | None) -> Finished:
        """Each job's key and record as it finishes, until the `time.monotonic` deadline."""
        for key, job in jobs.items():
            if _left(deadline) == 0:
                return
            yield key, run_trial(*job)

    def close(self) -> None:
        pass


def open_workers(count: int | None, scheduler: str | None, forked: bool = False) -> Workers:
    """`forked` workers need import nothing, but are safe only where no other thread is at work."""
    if scheduler is not None:
        if count is not None:
            raise InputError("--workers counts local processes. Leave it out with --scheduler.")
        return Cluster(scheduler)
    check_integer("--workers", count, 1, MAX_WORKERS, None)
    count = count or cpu_count()
    return Workers() if count == 1 else Processes(count, forked and sys.platform == "linux")


def _follow(parent: int) -> None:
    """In a new worker: leave Ctrl-C to the parent, and end when it does, even by SIGKILL."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


def _follow_forked(parent: int) -> None:
    gc.freeze()  # or collections would copy the parent's pages
    _follow(parent)


class _ForkedWorker(futures.ProcessPoolExecutor):
    """One forked process. loky's would be renewed as it grew, by a fork among running threads."""

    def __init__(self) -> None:
        super().__init__(1, get_context("fork"), _follow_forked, (os.getpid(),))
        self._pid = self.submit(os.getpid).result()  # and its threads rest before the next fork

    def shutdown(self, wait: bool = True, **_: bool) -> None:
        """Kills the process, as loky's does with `kill_workers`."""
        if self._pid in [child.pid for child in active_children()]:
            os.kill(self._pid, signal.SIGKILL)
        super().shutdown(wait)


class Processes(Workers):
    """Runs trials in local processes, an executor each, so that a crash takes one trial alone."""

    def __init__(self, count: int, forked: bool = False) -> None:
        self.count = count
        self._idle: list[Any] = [_ForkedWorker() for _ in range(count)] if forked else []
        self._busy: dict[futures.Future[Record], tuple[str, Any]] = {}
        # loky renews a worker whose memory has grown, which loses nothing.
        warnings.filterwarnings("ignore", "A worker stopped while some jobs were given")

    def run(self, jobs: Mapping[str, Job], deadline: float | None) -> Finished:
        waiting, retried = deque(jobs), set()
        while (waiting or self._busy) and _left(deadline) != 0:
            while waiting and len(self._busy) < self.count:
                self._start(waiting[0], jobs[waiting.popleft()])
            for future in futures.wait(self._busy, _left(deadline), futures.FIRST_COMPLETED).done:
                key, worker = self._busy.pop(future)
                if not isinstance(error := future.exception(), BrokenProcessPool):
                    self._idle.append(worker)
                    yield key, failure(error) if error else future.result()
                elif key in retried:
                    yield key, {"error": DIED}
                else:  # the kill may have had nothing to do with this trial
                    retried.add(key)
                    waiting.appendleft(key)
        for future in futures.wait(self._busy, GRACE_SECONDS).done:
            self._idle.append(self._busy.pop(future)[1])
        self._stop_busy()

    def _start(self, key: str, job: Job) -> None:
        while True:
            worker = self._idle.pop() if self._idle else self._new_worker()
            with suppress(BrokenProcessPool):  # it died while idle
                self._busy[worker.submit(run_trial, *job)] = key, worker
                return

    @staticmethod
    def _new_worker() -> Any:
        one_thread = {f"{name}_NUM_THREADS": "1" for name in THREAD_VARIABLES}
        return loky.ProcessPoolExecutor(
            1, initializer=_follow, initargs=(os.getpid(),), env=one_thread
        )

    def _stop_busy(self) -> None:
        while self._busy:
            self._busy.popitem()[1][1].shutdown(kill_workers=True)

    def close(self) -> None:
        self._stop_busy()
        while self._idle:
            self._idle.pop().shutdown(kill_workers=True)


def _held(data: Dataset) -> Dataset:
    return data


class Cluster(Workers):
    """Runs trials on a Dask cluster, whose scheduler gives a dead worker's trials to another."""

    def __init__(self, address: str) -> None:
        try:
            from distributed import Client
        except ImportError:
            raise InputError("--scheduler needs Dask: pip install 'dask[distributed]'.") from None
        try:
            self._client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(
                f"Cannot reach a Dask scheduler at {address} ({error}). "
                "Start one with `dask scheduler`, and give the address that it prints."
            ) from None
        self._data: dict[str, Any] = {}
        workers = len(self._client.nthreads())
        self.count = max(1, workers)
        if not workers:
            log.warning("%s has no workers yet. Waiting for `dask worker` to join it.", address)

    def _sent(self, data: Dataset) -> Any:
        """As a task and not scattered, so that the scheduler can replace a copy that is lost."""
        if data.digest not in self._data:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Sending large graph")
                self._data[data.digest] = self._client.submit(_held, data, pure=False)
        return self._data[data.digest]

    def run(self, jobs: Mapping[str, Job], deadline: float | None) -> Finished:
        done: queue.SimpleQueue[Any] = queue.SimpleQueue()
        keys = {}
        try:
            for key, (data, trial) in jobs.items():
                future = self._client.submit(run_trial, self._sent(data), trial, pure=False)
                keys[future] = key
                future.add_done_callback(done.put)
            for _ in jobs:
                future = done.get(timeout=_left(deadline))
                failed = future.status == "error"
                yield keys[future], failure(future.exception()) if failed else future.result()
        except queue.Empty:
            self._client.cancel(list(keys))
        except Exception as error:
            if self._client.status == "running" and not isinstance(
                error, OSError | futures.CancelledError
            ):
                raise
            raise CheckFailed(
                "Lost the Dask scheduler. Finished trials are kept: run the same command to resume."
            ) from None

    def close(self) -> None:
        # Closing while Dask looks for a lost scheduler logs a traceback that says nothing new.
        own = logging.getLogger("distributed.client")
        before, own.disabled = own.disabled, True
        try:
            self._client.close()
        finally:
            own.disabled = before
