"""Checks of estimators' parameters, each with the bad value in its message."""

import math
from numbers import Real
from typing import Any

import numpy as np

from hwnn.errors import InputError
from hwnn.validation import is_integer

AUTO = "auto"


def is_auto(value: Any) -> bool:
    return isinstance(value, str) and value == AUTO


def _among(value: Any, choices: tuple[Any, ...]) -> bool:
    return np.isscalar(value) and value in choices if value is not None else None in choices


def _either(choices: tuple[Any, ...]) -> str:
    return "".join(f"{choice!r} or " for choice in choices)


def check_choice(name: str, value: Any, *choices: Any) -> None:
    if not _among(value, choices):
        raise InputError(f"{name} must be {_either(choices[:-1])}{choices[-1]!r}, got {value!r}.")


def check_integer(name: str, value: Any, low: int, high: int, *others: Any) -> None:
    """`others` are words, or None, that the parameter also takes."""
    if not (is_integer(value, low, high) or _among(value, others)):
        raise InputError(
            f"{name} must be {_either(others)}an integer from {low:,} to {high:,}, got {value!r}."
        )


def check_positive(name: str, value: Any, *others: Any) -> None:
    number = isinstance(value, Real) and not isinstance(value, bool)
    if not ((number and 0 < float(value) < math.inf) or _among(value, others)):
        raise InputError(f"{name} must be {_either(others)}a number above 0, got {value!r}.")


def draw_seed(random_state: Any) -> int:
    """One seed from scikit-learn's kind of `random_state`."""
    if not isinstance(random_state, np.random.RandomState):
        check_integer("random_state", random_state, 0, 2**32 - 1, None)
        random_state = np.random if random_state is None else np.random.RandomState(random_state)
    return int(random_state.randint(2**31 - 1))
