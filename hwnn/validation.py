"""Checks that a network runs on itself. The kernels check no bounds and rely on these."""

from numbers import Integral
from typing import Any

import numpy as np

from hwnn.errors import InputError

# The metadata of a field that model format 1 lacks. It is stored only where it is not empty, so
# that networks without it keep the fingerprints that boards and build folders hold.
LATER_FIELD = {"stored_when_empty": False}


def require(condition: Any, problem: str) -> None:
    if not condition:
        raise InputError(f"Not a valid network: {problem}.")


def is_integer(value: Any, low: int, high: int) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool) and low <= int(value) <= high


def is_texts(value: Any) -> bool:
    return isinstance(value, tuple) and all(isinstance(item, str) for item in value)


def read_only(array: np.ndarray, dtype: Any = None) -> np.ndarray:
    """An aligned, contiguous, read-only view: one layout means one compiled kernel."""
    array = np.ascontiguousarray(array, dtype)
    view = array.view() if array.flags.aligned else array.copy()
    view.flags.writeable = False
    return view


def freeze_array(
    owner: Any, name: str, dtype: Any, shape: tuple[int | None, ...], low: float, high: float
) -> np.ndarray:
    """Check a frozen dataclass's array field and store it read-only. None is any length."""
    array = getattr(owner, name)
    kinds = "iuf" if np.dtype(dtype).kind == "f" else "iu"
    require(
        isinstance(array, np.ndarray) and array.dtype.kind in kinds,
        f"{name} must be an array of {np.dtype(dtype).name}",
    )
    require(
        array.ndim == len(shape)
        and all(want in (None, got) for want, got in zip(shape, array.shape, strict=True)),
        f"{name} has shape {array.shape}, expected {str(shape).replace('None', 'any')}",
    )
    require(
        array.size == 0 or low <= array.min().item() <= array.max().item() <= high,
        f"{name} must lie between {low} and {high}",
    )
    object.__setattr__(owner, name, read_only(array, dtype))
    return getattr(owner, name)
