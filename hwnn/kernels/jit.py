"""Loops that numba compiles on first use, and that can also run as they are written."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, wraps
from typing import Any, TypeVar

Loop = TypeVar("Loop", bound=Callable[..., Any])

_INTERPRETED = ContextVar("interpreted", default=False)


def compiled(loop: Loop) -> Loop:
    """For a loop that calls no other, and that Python runs to the same result."""

    @cache
    def machine_code() -> Any:
        from numba import njit

        return njit(cache=True, nogil=True)(loop)

    @wraps(loop)
    def run(*arguments: Any) -> Any:
        return (loop if _INTERPRETED.get() else machine_code())(*arguments)

    return run  # type: ignore[return-value]


@contextmanager
def interpreted() -> Iterator[None]:
    """For a few rows, Python is done sooner than numba has been imported."""
    token = _INTERPRETED.set(True)
    try:
        yield
    finally:
        _INTERPRETED.reset(token)
