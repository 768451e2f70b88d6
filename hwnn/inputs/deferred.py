"""Windows that are cut from their recordings only when they are asked for."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from hwnn.inputs.columns import Columns

HELD_CELLS = 1 << 21  # a table up to this size is simply made

Fetch = Callable[[np.ndarray], np.ndarray]


class Deferred(Columns):
    """A large table of numbers, whose `rows` take no memory until few enough are asked for.

    Code that reads its `cells` or its `matrix` still works, and makes the whole table.
    """

    is_deferred = True
    fetch: Fetch  # gives [rows, features] from the rows' numbers
    numbered: np.ndarray
    features: int

    def __init__(
        self, fetch: Fetch, numbered: np.ndarray, features: int, names: tuple[str, ...] | None
    ) -> None:
        vars(self).update(fetch=fetch, numbered=numbered, features=features, names=names)

    @cached_property
    def cells(self) -> np.ndarray:  # type: ignore[override]
        return self.fetch(self.numbered).T

    def __len__(self) -> int:
        return len(self.numbered)

    @property
    def width(self) -> int:
        return self.features

    def rows(self, index: np.ndarray | slice) -> Columns:
        some = Deferred(self.fetch, self.numbered[index], self.features, self.names)
        is_small = len(some) <= max(1, HELD_CELLS // self.features)
        return Columns(some.cells, self.names) if is_small else some
