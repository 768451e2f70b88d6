"""The counters of a RAM network. A table has one column, or one for each class."""

from dataclasses import dataclass

import numpy as np

from hwnn.network.limits import MAX_COUNTER_BITS
from hwnn.network.validation import freeze_array, require


def counter_type(counter_bits: int) -> np.dtype:
    return np.min_scalar_type((1 << counter_bits) - 1)


def _freeze_counters(tables: "Tables", shape: tuple[int | None, ...]) -> None:
    dtype = getattr(tables.counters, "dtype", None)
    kept = dtype in (np.uint8, np.uint16)
    top = (1 << MAX_COUNTER_BITS) - 1
    freeze_array(tables, "counters", dtype if kept else np.uint32, shape, 0, top)


@dataclass(frozen=True, eq=False)
class DenseTables:
    counters: np.ndarray  # [tables, 2 ** tuple size, columns], unsigned

    def __post_init__(self) -> None:
        _freeze_counters(self, (None, None, None))

    def __len__(self) -> int:
        return len(self.counters)

    @property
    def entry_count(self) -> int:
        return int(np.count_nonzero(self.counters.any(axis=2)))

    def holds_tuples_of(self, size: int) -> bool:
        return self.counters.shape[1] == 1 << size

    def locate(self, addresses: np.ndarray, first_table: int = 0) -> np.ndarray:
        """Which row of the flattened counters each address [tables, rows] reads."""
        firsts = (first_table + np.arange(len(addresses)))[:, None] * self.counters.shape[1]
        return addresses.view(np.int64) + firsts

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

    def __post_init__(self) -> None:
        count = len(freeze_array(self, "addresses", np.uint64, (None,), 0, (1 << 64) - 1))
        _freeze_counters(self, (count, None))
        starts = freeze_array(self, "starts", np.int64, (None,), 0, count)
        require(
            len(starts) and starts[0] == 0 and starts[-1] == count and (np.diff(starts) >= 0).all(),
            "starts must rise from 0 to the number of entries",
        )
        in_order = np.ones(count + 1, bool)
        in_order[1:-1] = self.addresses[1:] > self.addresses[:-1]
        in_order[starts] = True
        require(in_order.all(), "addresses must rise within each table")

    def __len__(self) -> int:
        return len(self.starts) - 1

    @property
    def entry_count(self) -> int:
        return len(self.addresses)

    def holds_tuples_of(self, size: int) -> bool:
        return int(self.addresses.max(initial=0)) < 1 << size

    def locate(self, addresses: np.ndarray, first_table: int = 0) -> np.ndarray:
        """Which row of the counters each address [tables, rows] reads; -1 where none."""
        from hwnn.network.ram_kernels import search

        places = np.empty(addresses.shape, np.int64)
        search(self.starts[first_table:], self.addresses, addresses, places)
        return places

    def entries(self, table: int) -> tuple[np.ndarray, np.ndarray]:
        """The rising uint64 addresses that hold a count, and their counters [entries, columns]."""
        span = slice(self.starts[table], self.starts[table + 1])
        return self.addresses[span], self.counters[span]


Tables = DenseTables | SparseTables
