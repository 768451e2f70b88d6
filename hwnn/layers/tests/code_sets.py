"""Input bits that are any function of a few neighbouring bits of one code."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from hwnn.limits import MAX_CODE_BITS
from hwnn.validation import is_integer, require

CELL_BITS = 6
CELLS = 1 << CELL_BITS


@dataclass(frozen=True)
class CodeSet:
    """A code's cell is its CELL_BITS bits from `shift` up. Bit c of `cells` says if c is in."""

    shift: int
    cells: int

    def __post_init__(self) -> None:
        require(
            is_integer(self.shift, 0, MAX_CODE_BITS - 1)
            and is_integer(self.cells, 0, (1 << CELLS) - 1),
            f"a set of codes needs a shift within the code, and {CELLS} flags",
        )

    @classmethod
    def of(cls, shift: int, members: np.ndarray) -> "CodeSet":
        """From a flag for each cell."""
        return cls(shift, sum(1 << cell for cell in np.flatnonzero(members).tolist()))

    def holds(self, codes: np.ndarray) -> np.ndarray:
        return _members(self.cells)[codes >> self.shift & CELLS - 1]


@lru_cache(1 << 14)
def _members(cells: int) -> np.ndarray:
    return np.array([cells >> cell & 1 for cell in range(CELLS)], bool)
