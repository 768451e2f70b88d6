"""The counters of a RAM network. A table has one column, or one for each class."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class DenseTables:
    counters: np.ndarray  # [tables, 2 ** tuple size, columns], unsigned

    def entries(self, table: int) -> tuple[np.ndarray, np.ndarray]:
        """The rising uint64 addresses that hold a count, and their counters [entries, columns]."""
        addresses = np.flatnonzero(self.counters[table].any(axis=1))
        return addresses.astype(np.uint64), self.counters[table, addresses]


@dataclass(frozen=True, eq=False)
class SparseTables:
    """Only the addresses seen, exactly."""

    starts: np.ndarray  # [tables + 1] where each table's entries begin
    addresses: np.ndarray  # [entries] uint64, rising within a table
    counters: np.ndarray  # [entries, columns], unsigned

    def entries(self, table: int) -> tuple[np.ndarray, np.ndarray]:
        """The rising uint64 addresses that hold a count, and their counters [entries, columns]."""
        span = slice(self.starts[table], self.starts[table + 1])
        return self.addresses[span], self.counters[span]


Tables = DenseTables | SparseTables
