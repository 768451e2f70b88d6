"""Rows that have a shape of their own: windows of a signal, and images."""

from math import prod
from typing import Any

import numpy as np

from hwnn.errors import InputError
from hwnn.validation import is_integer

STEPS_LAST = (
    "X seems to be [rows, channels, steps], as aeon and sktime lay it out, but hwnn takes "
    "[rows, steps, channels]. Pass X.swapaxes(1, 2)."
)
FEWEST_STEPS = 5  # an axis that is shorter holds channels, if the other is long
CLEARLY_SMOOTHER = 0.1  # in the correlation of neighbouring values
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


def steps_are_last(windows: np.ndarray) -> bool | None:
    """Whether an array is [rows, channels, steps]; None where its values leave that in doubt.

    That takes a last axis far longer than the middle one, and readings that follow on along it.
    """
    middle, last = windows.shape[1:]
    if last < max(16, 4 * middle) or windows.dtype.kind not in "biuf":
        return False
    if middle < FEWEST_STEPS:
        return True
    some = np.nan_to_num(windows[:: len(windows) // 32 + 1, :, :1024].astype(np.float64))
    some = np.tanh((some - some.mean(axis=0)) / (some.std(axis=0) + 1e-30))
    along = (some[:, :, 1:] * some[:, :, :-1]).mean(), (some[:, 1:] * some[:, :-1]).mean()
    lead = (abs(along[0]) - abs(along[1])) / (np.square(some).mean() + 1e-30)
    return bool(lead > 0) if abs(lead) > CLEARLY_SMOOTHER else None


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
