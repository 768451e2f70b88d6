"""Coders for a sensor's own words, which the host passes on as they are."""

import re
from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np

from hwnn.errors import InputError
from hwnn.inputs.columns import Columns
from hwnn.kernels.chunks import row_chunks
from hwnn.limits import MAX_CODE_BITS


class WordType(NamedTuple):
    """The integer type that an estimator's `input_type` names."""

    bits: int
    signed: bool

    @classmethod
    def parse(cls, name: Any) -> "WordType":
        found = re.fullmatch(r"(u?)int([1-9][0-9]?)", name) if isinstance(name, str) else None
        if not found or int(found[2]) > MAX_CODE_BITS:
            raise InputError(
                f"input_type must be None, or 'int' or 'uint' and 1 to {MAX_CODE_BITS} bits, such "
                f"as 'int12', got {name!r}."
            )
        return cls(int(found[2]), signed=not found[1])

    @property
    def lowest(self) -> int:
        return -(1 << self.bits - 1) if self.signed else 0

    def check(self, table: Columns, categories: Collection[int]) -> None:
        """Refuse training rows that the sensor cannot have given. Missing cells may stay."""
        highest = self.lowest + (1 << self.bits) - 1
        for rows in row_chunks(len(table), table.width):
            values = table.rows(rows).number_matrix(categories)
            wrong = (values < self.lowest) | (values > highest) | (np.floor(values) < values)
            wrong[:, list(categories)] = False
            if wrong.any():
                row, feature = np.argwhere(wrong)[0].tolist()
                raise InputError(
                    f"input_type {'' if self.signed else 'u'}int{self.bits} takes whole numbers "
                    f"from {self.lowest} to {highest}, but {table.title(feature)} holds "
                    f"{values[row, feature]:.15g}. Train on the sensor's own words, name another "
                    "type, or leave input_type out so that hwnn scales the readings."
                )
