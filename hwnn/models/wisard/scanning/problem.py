"""What a scanning trainer is given, and what it gives back."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from hwnn.arithmetic import ceil_div
from hwnn.layers.frames.layer import Frames
from hwnn.layers.scan.grid import Grid
from hwnn.models.calibration import Unseen
from hwnn.models.related.splitter import Splitter
from hwnn.models.windows import framed

STARTS_A_WINDOW = 16  # RAMs that slide learn nothing new from windows that start closer than that


@dataclass(frozen=True, eq=False)
class Examples:
    """Rows of codes in the shape that the RAMs slide over, and what to answer for each."""

    shape: tuple[int, ...]
    codes: Any  # an array; or `Encoded`, of which any slice is one
    y: np.ndarray  # class indices [rows], or standardised targets [rows, outputs]
    sums: int  # the classes, or the outputs
    weights: np.ndarray  # [rows], at a mean of 1
    splitter: Splitter

    def __len__(self) -> int:
        return len(self.y)

    @property
    def has_classes(self) -> bool:
        return self.y.ndim == 1

    def targets(self, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        """[rows, sums]: what least squares aims at."""
        y = self.y[rows]
        return 1.0 * (y[:, None] == np.arange(self.sums)) if self.has_classes else y

    def some(self, rows: np.ndarray) -> "Examples":
        parts = {name: getattr(self, name)[rows] for name in ("codes", "y", "weights")}
        return replace(self, **parts, splitter=self.splitter.some(rows))

    def draw(self, most: int, random: np.random.Generator) -> np.ndarray:
        """About so many rows at most, from every class, group and stretch."""
        count = ceil_div(len(self), max(most, 8 * self.sums))
        return Splitter(self.splitter.strata).folds(count, random, slice(1))[0].test

    def spaced(self) -> np.ndarray:
        """The rows less those that start all but where an earlier one of their stratum does."""
        splitter = self.splitter
        if splitter.starts is None or "windows of a recording" not in splitter.found:
            return np.arange(len(self))
        places = splitter.starts * STARTS_A_WINDOW // splitter.span
        return np.sort(np.unique([places, splitter.strata], axis=1, return_index=True)[1])

    def behind(self, front: Frames | None) -> "Examples":
        if front is None and len(self.shape) == 2:
            return self  # a signal's trainer reads its rows a few at a time
        shape = front.output_shape if front else self.shape
        return replace(self, shape=shape, codes=framed(front, self.codes))


class Trained(NamedTuple):
    """A trainer's result: a `Scan`'s fields, but for a real-valued and signed bias."""

    grid: Grid
    tests: np.ndarray
    entries: np.ndarray
    entry_bits: int
    bias: np.ndarray
    unseen: Unseen | None  # in the targets' units
    step: float  # what one step of a sum is worth, in those units
