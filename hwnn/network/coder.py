"""The host's half of the input stage: what an ADC would do, and nothing more."""

from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True, eq=False)
class Coder:
    """A number becomes clip(round((x - offset) * scale)); a category becomes its index."""

    names: tuple[str, ...] | None  # the training columns' names, if they had any
    widths: np.ndarray  # [features] bits of each code, 1 to 16
    offset: np.ndarray  # [features] float64
    scale: np.ndarray  # [features] float64
    fill: np.ndarray  # [features] the code of a missing number: the training median's
    categories: dict[int, tuple[str, ...]]  # by feature; an unseen value gets the next index

    @classmethod
    def identity(cls, widths: Any) -> "Coder":
        """A coder for features that are already unsigned codes."""
        count = len(widths)
        zeros = np.zeros(count, np.int64)
        return cls(None, np.asarray(widths, np.int64), np.zeros(count), np.ones(count), zeros, {})

    @property
    def code_type(self) -> type:
        return np.uint8 if self.widths.max() <= 8 else np.uint16

    def encode(self, X: Any) -> np.ndarray:
        """Codes [rows, features] of `code_type`, from an array, nested lists or a DataFrame."""
        raise NotImplementedError
