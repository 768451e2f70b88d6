"""Rows that have a shape of their own: windows of a signal, and images."""

from math import prod
from typing import Any

import numpy as np

from hwnn.errors import InputError
from hwnn.validation import is_integer

SHAPES = {
    "signal_shape": ((2,), "(steps, channels)"),
    "image_shape": ((2, 3), "(height, width) or (height, width, channels)"),
}


def flattened(X: Any) -> tuple[Any, tuple[int, ...]]:
    """X as a table, and the shape that its rows had. A table is left alone, and has none."""
    if isinstance(X, list | tuple) or (isinstance(X, np.ndarray) and X.shape == (X.size,)):
        sizes = sorted({len(row) for row in X if isinstance(row, list | tuple | np.ndarray)})
        if len(sizes) > 1:
            raise InputError(
                f"The rows of X differ in length, from {sizes[0]:,} to {sizes[-1]:,} steps. "
                "Cut, pad or resample them to one length."
            )
        try:
            X = np.array(list(X)) if sizes and np.ndim(X[0]) > 1 else X
        except ValueError:
            raise InputError("The steps of X differ in their number of channels.") from None
    if len(getattr(X, "shape", ())) < 3:
        return X, ()
    windows = np.asarray(X)
    return windows.reshape(len(windows), prod(windows.shape[1:])), windows.shape[1:]


def same_shape(first: tuple[int, ...], second: tuple[int, ...]) -> bool:
    """Whether rows of these shapes hold each value in the same place."""
    return [side for side in first if side != 1] == [side for side in second if side != 1]


def checked_shape(
    name: str, shape: Any, features: int, row_shape: tuple[int, ...] = ()
) -> tuple[int, ...]:
    """The value of one of the parameters in SHAPES, if it suits the rows."""
    lengths, wording = SHAPES[name]
    if not (
        (isinstance(shape, list | tuple) or np.ndim(shape) == 1)
        and len(shape) in lengths
        and all(is_integer(side, 1, features) for side in shape)
        and prod(shape) == features
    ):
        raise InputError(
            f"{name} must be {wording}, with a product of {features}, the number of features; "
            f"got {shape!r}."
        )
    if row_shape and not same_shape(tuple(shape), row_shape):
        raise InputError(
            f"{name} is {shape!r}, but the rows of X have the shape {row_shape}. "
            "Move the axes of X into that order."
        )
    return tuple(map(int, shape))


def window_names(channels: tuple[str, ...], steps: int) -> tuple[str, ...]:
    """A name for each feature of a window."""
    return tuple(f"{channel}[{step}]" for step in range(steps) for channel in channels)


def channel_names(names: tuple[str, ...] | None, channels: int) -> tuple[str, ...] | None:
    """The channels' names, from a window's."""
    return names and tuple(name.removesuffix("[0]") for name in names[:channels])
