"""The steps of a sample, and the regions that they fall into."""

from dataclasses import dataclass
from functools import cached_property
from math import prod

import numpy as np

from hwnn.limits import MAX_FEATURES
from hwnn.validation import freeze_array, is_integer, read_only, require


@dataclass(frozen=True, eq=False)
class Grid:
    """A sample is a stream of steps: a signal's in time, or an image's pixels row by row.

    A signal counts as one row. The cuts divide rows and columns into regions, which are numbered
    row by row. A step before the first row cut or the first column cut lies in no region.
    """

    shape: tuple[int, ...]  # (steps, channels) or (height, width, channels)
    row_cuts: np.ndarray  # the first row of each band of regions, ascending
    column_cuts: np.ndarray  # likewise the first columns

    def __post_init__(self) -> None:
        require(
            isinstance(self.shape, tuple)
            and len(self.shape) in (2, 3)
            and all(is_integer(side, 1, MAX_FEATURES) for side in self.shape),
            "its shape must be (steps, channels) or (height, width, channels)",
        )
        for name, side in ("row_cuts", self.height), ("column_cuts", self.width):
            cuts = freeze_array(self, name, np.int64, (None,), 0, side - 1)
            require(len(cuts) and (np.diff(cuts) > 0).all(), f"{name} must ascend")

    @classmethod
    def even(
        cls, shape: tuple[int, ...], bands: tuple[int, int], first: tuple[int, int] = (0, 0)
    ) -> "Grid":
        """Up to `bands` regions down and across, from the `first` row and column on."""
        sides = (1, *shape)[-3:-1]
        rows, columns = (
            np.unique(start + (2 * np.arange(count) * (side - start) + count - 1) // (2 * count))
            for side, count, start in zip(sides, bands, first, strict=True)
        )
        return cls(shape, rows[rows < sides[0]], columns[columns < sides[1]])

    @property
    def is_image(self) -> bool:
        return len(self.shape) == 3

    @property
    def height(self) -> int:
        return self.shape[0] if self.is_image else 1

    @property
    def width(self) -> int:
        return self.shape[-2]

    @property
    def channels(self) -> int:
        return self.shape[-1]

    @property
    def steps(self) -> int:
        return prod(self.shape[:-1])

    @property
    def regions(self) -> int:
        return len(self.row_cuts) * len(self.column_cuts)

    @cached_property
    def step_regions(self) -> np.ndarray:
        """[steps]: the region of each step, or -1."""
        row = self.row_cuts.searchsorted(np.arange(self.height), "right")[:, None] - 1
        column = self.column_cuts.searchsorted(np.arange(self.width), "right") - 1
        regions = np.where((row < 0) | (column < 0), -1, row * len(self.column_cuts) + column)
        return read_only(regions.ravel())

    @cached_property
    def _visits(self) -> np.ndarray:
        steps = np.flatnonzero(self.step_regions >= 0)
        return read_only(np.column_stack([steps, self.step_regions[steps]]), np.uint32)

    def visits(self, reach: int) -> np.ndarray:
        """[visits, 2]: each step, and its region, at which a RAM that looks `reach` back counts."""
        return self._visits[self._visits[:, 0].searchsorted(reach) :]
