"""Results go to stdout and notices to stderr. Users' text is printed as it is."""

import io
import json
import logging
import math
import mmap
import sys
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import Any

log = logging.getLogger("hwnn")


@contextmanager
def notices_shown() -> Iterator[None]:
    if isinstance(sys.stdout, io.TextIOWrapper):  # labels must survive any locale
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")
    handler, level = logging.StreamHandler(sys.stderr), log.level
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: log.warning("Warning: %s", message)
            yield
    finally:
        log.removeHandler(handler)
        log.setLevel(level)


def notice(text: str) -> None:
    log.info("%s", text)


@contextmanager
def compiling_announced() -> Iterator[None]:
    """Explain the pause of a first run. This imports numba."""
    from numba.core import event

    class Announcer(event.Listener):
        announced = mmap.mmap(-1, 1)  # forked workers share it

        def on_start(self, _: Any) -> None:
            if not self.announced[0]:
                notice("Compiling kernels for this sort of work. They are kept for later runs.")
            self.announced[0] = True

        def on_end(self, _: Any) -> None:
            pass

    with event.install_listener("numba:compile", Announcer()):
        yield


def print_json(result: Mapping[str, Any]) -> None:
    def plain(value: Any) -> Any:
        """JSON has no infinity and no NaN, so those are null."""
        value = value.tolist() if hasattr(value, "tolist") else value
        if isinstance(value, Mapping):
            return {key: plain(each) for key, each in value.items()}
        if isinstance(value, list | tuple):
            return list(map(plain, value))
        return None if isinstance(value, float) and not math.isfinite(value) else value

    print(json.dumps(plain(result), default=str, ensure_ascii=False))


def print_lines(lines: Iterable[str]) -> None:
    remaining = iter(lines)
    while batch := list(islice(remaining, 1024)):
        print("\n".join(batch))


def print_table(rows: Sequence[Sequence[Any]]) -> None:
    """Aligned columns that never wrap or cut a cell, whatever the terminal's width."""
    texts = [[f"{cell:,}" if type(cell) is int else str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*texts, strict=True)]
    print_lines("  ".join(map(str.ljust, row, widths)).rstrip() for row in texts)
