"""Run trials once each: keep the finished ones on disk, and show progress."""

import json
import logging
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

from hwnn.errors import InputError
from hwnn.study.trial import Record
from hwnn.study.workers import Job, Workers, open_workers

MAX_TRIALS = 1_000_000
TRIALS_FILE = "trials.sqlite"
LOG_SECONDS = 15  # between lines of progress, where there is no terminal for a bar

log = logging.getLogger(__name__)


class TrialStore:
    """Records by key. Each is committed as it arrives, so a kill loses only the running trials."""

    def __init__(self, folder: Path | None) -> None:
        self._path = ":memory:" if folder is None else _checked_folder(folder) / TRIALS_FILE
        with self._explained():
            self._database = sqlite3.connect(self._path, timeout=60, isolation_level=None)
            self._database.execute("CREATE TABLE IF NOT EXISTS records (key PRIMARY KEY, json)")

    def get(self, key: str) -> Record | None:
        with self._explained():
            found = self._database.execute("SELECT json FROM records WHERE key = ?", (key,))
            return next((json.loads(text) for (text,) in found.fetchall()), None)

    def put(self, key: str, record: Record) -> None:
        with self._explained():
            self._database.execute("REPLACE INTO records VALUES (?, ?)", (key, json.dumps(record)))

    def close(self) -> None:
        self._database.close()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise InputError(
                f"Cannot keep trials in {self._path}: {error}. Give --out another folder."
            ) from None


def _checked_folder(folder: Path) -> Path:
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Give --out a folder.")
    if folder.exists() and any(folder.iterdir()) and not (folder / TRIALS_FILE).exists():
        raise InputError(
            f"{folder} holds files that are not an hwnn study, so it was left alone. "
            "Give --out a new or empty folder."
        )
    folder.mkdir(parents=True, exist_ok=True)
    return folder


class Runner:
    """Runs trials on the workers, and takes those already finished from the store."""

    def __init__(self, store: TrialStore, workers: Workers, bar: Progress) -> None:
        self.store, self.workers, self._bar = store, workers, bar
        self.reused = 0  # trials that an earlier run had finished
        self.start_seconds: float | None = None  # what the first worker took to come up
        self._made: set[str] = set()
        self._failed: dict[str, Record] = {}  # not kept on disk, so a later run tries them again
        self._task = bar.add_task("")
        self.stage("Trials", None)

    def stage(self, title: str, total: int | None) -> None:
        self._title, self._total, self._done, self._logged = title, total, 0, time.monotonic()
        self._bar.remove_task(self._task)
        self._task = self._bar.add_task(title, total=total)

    def run(self, jobs: Sequence[Job], deadline: float | None = None) -> list[Record]:
        """The jobs' records in order; past the deadline, those before the first unfinished one."""
        keys = [trial.key(data) for data, trial in jobs]
        found = {
            key: kept for key in keys if (kept := self._failed.get(key) or self.store.get(key))
        }
        self.reused += len(found.keys() - self._made)
        self._made.update(keys)
        pending = {key: job for key, job in zip(keys, jobs, strict=True) if key not in found}
        self._advance(len(jobs) - len(pending))
        began = time.monotonic()
        for key, record in self.workers.run(pending, deadline):
            if self.start_seconds is None:
                self.start_seconds = time.monotonic() - began - record.get("seconds", 0)
            found[key] = record
            if "error" in record or "circuit_error" in record:
                self._failed[key] = record
            else:
                self.store.put(key, record)
            self._advance(1)
        end = next((place for place, key in enumerate(keys) if key not in found), len(keys))
        return [found[key] for key in keys[:end]]

    def _advance(self, count: int) -> None:
        self._done += count
        self._bar.advance(self._task, count)
        if self._bar.disable and time.monotonic() - self._logged > LOG_SECONDS:
            self._logged = time.monotonic()
            log.info(
                "%s: %s",
                self._title,
                f"{self._done:,}" + (f" of {self._total or 0:,}" if self._total else ""),
            )


@contextmanager
def running(
    out: Any, workers: int | None, scheduler: str | None, forked: bool = False
) -> Iterator[Runner]:
    console = Console(stderr=True)
    columns = ("{task.description}", BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    shown = console.is_terminal or console.is_jupyter
    with ExitStack() as stack:
        pool = stack.enter_context(closing(open_workers(workers, scheduler, forked)))
        store = stack.enter_context(closing(TrialStore(None if out is None else Path(out))))
        bar = Progress(*columns, console=console, transient=True, disable=not shown)
        runner = Runner(store, pool, stack.enter_context(bar) if shown else bar)
        yield runner
    if runner.reused:
        log.info("Took %s finished trials from %s.", f"{runner.reused:,}", Path(out, TRIALS_FILE))
