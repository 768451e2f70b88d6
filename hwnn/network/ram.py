"""The RAM network: thresholds, tuples of the resulting bits, tables of counters, bleaching."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from hwnn.network.base import Answers, Fields, Network
from hwnn.network.tables import Tables

UNUSED = -1  # a tuple position that always reads 0


@dataclass(frozen=True)
class Bleaching:
    """A class scores the number of its counters that reach the threshold.

    When `dynamic`, the threshold rises by one while the top score is tied and above `stop_score`.
    A raise that leaves every score at 0 ends the loop (and counts as a raise); the round before
    it stands, unless `empty_round_stands`. The lowest class index wins what is still tied.
    """

    threshold: int = 1
    dynamic: bool = True
    stop_score: int = 0
    empty_round_stands: bool = False


@dataclass(frozen=True, eq=False)
class RamNetwork(Network):
    # Input bit i is code >= bit_values[i], or code == bit_values[i] on a categorical feature.
    bit_features: np.ndarray  # [bits]
    bit_values: np.ndarray  # [bits]
    mapping: np.ndarray  # [tables, tuple size] input bits or UNUSED, the lowest address bit first
    owners: np.ndarray | None  # [tables] each table's class; None when all classes share them
    tables: Tables
    counter_bits: int
    bleaching: Bleaching

    @property
    def tuple_size(self) -> int:
        return self.mapping.shape[1]

    @property
    def rams_per_class(self) -> np.ndarray:
        if self.owners is None:
            return np.full(len(self.classes), len(self.mapping))
        return np.bincount(self.owners, minlength=len(self.classes))

    @property
    def score_fields(self) -> Fields:
        return Fields(len(self.classes), max(1, int(self.rams_per_class.max()).bit_length()))

    def addresses(self, codes: np.ndarray) -> np.ndarray:
        """The address [tables, rows] that each row reads in each table."""
        raise NotImplementedError

    def evaluate(self, codes: np.ndarray) -> Answers:
        raise NotImplementedError

    def describe(self) -> dict[str, Any]:
        raise NotImplementedError
