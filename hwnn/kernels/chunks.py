"""Work in bounded pieces, so that memory does not grow with the rows."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

CHUNK_CELLS = 1 << 18
SAMPLE_CELLS = 1 << 20

Piece = TypeVar("Piece")
Result = TypeVar("Result")


def row_chunks(rows: int, cells_per_row: int, cells: int = CHUNK_CELLS) -> list[slice]:
    step = max(1, cells // max(1, cells_per_row))
    return [slice(start, min(rows, start + step)) for start in range(0, rows, step)]


def some_rows(rows: int, most: int) -> np.ndarray:
    """All rows, or a fixed draw of them in order."""
    if rows <= most:
        return np.arange(rows)
    return np.sort(np.random.default_rng(0).choice(rows, most, replace=False))


def sample_rows(rows: int, features: int, cells: int = SAMPLE_CELLS) -> np.ndarray | slice:
    """The rows that statistics come from: all of a small table, a fixed draw of a large one."""
    wanted = max(1024, cells // features)
    return slice(None) if rows <= wanted else some_rows(rows, wanted)


def on_all_cores(work: Callable[[Piece], Result], pieces: Sequence[Piece]) -> list[Result]:
    """Map `work`, which should release the GIL. NUMBA_NUM_THREADS caps the threads.

    The threads end with the call: numba's own pools survive either fork or concurrent callers,
    but not both.
    """
    if len(pieces) > 1:
        from concurrent.futures import ThreadPoolExecutor

        from numba import config

        threads = min(len(pieces), config.NUMBA_NUM_THREADS)  # type: ignore[attr-defined]
        if threads > 1:
            with ThreadPoolExecutor(threads) as pool:
                return list(pool.map(work, pieces))
    return [work(piece) for piece in pieces]
