"""The counters of a layer of RAMs. A table has one column, or one for each class."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from hwnn.arithmetic import ceil_div
from hwnn.errors import InputError
from hwnn.limits import MAX_COUNTER_BITS, MAX_HASHES
from hwnn.validation import freeze_array, read_only, require

HASH_OVERHEAD = 1.15  # the memory of a perfect hash table, over that of its entries


def counter_type(counter_bits: int) -> np.dtype:
    return np.min_scalar_type((1 << counter_bits) - 1)


def _freeze_counters(tables: "Counters", shape: tuple[int | None, ...]) -> None:
    dtype = getattr(tables.counters, "dtype", None)
    kept = dtype in (np.uint8, np.uint16)
    top = (1 << MAX_COUNTER_BITS) - 1
    freeze_array(tables, "counters", dtype if kept else np.uint32, shape, 0, top)


class _Storage(ABC):
    """What every kind of tables offers. The defaults suit an array [tables, depth, columns]."""

    storage: ClassVar[str]
    fixed_size: ClassVar[bool] = True  # whether it can count new addresses without growing
    counters: np.ndarray

    @abstractmethod
    def locate(self, addresses: np.ndarray, first_table: int = 0) -> np.ndarray: ...

    def __len__(self) -> int:
        return len(self.counters)

    @property
    def entry_count(self) -> int:
        return int(np.count_nonzero(self.counters.any(axis=2)))

    @property
    def read_cells(self) -> int:
        """The 8-byte cells that `read` takes for each row."""
        return len(self)

    def read(self, addresses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Counters [..., columns], and which of their rows each address [tables, rows] reads.

        The addresses may be overwritten.
        """
        return self.counters, self.locate(addresses)

    def memory_bits(self, entries: float, tuple_size: int, counter_bits: int) -> float:
        """About how many bits of a chip's memory such tables take with so many `entries`."""
        return self.counters.size * counter_bits

    def describe(self) -> dict[str, Any]:
        return {"storage": self.storage, "entries": self.entry_count}


@dataclass(frozen=True, eq=False)
class DenseTables(_Storage):
    """A counter for every address that a tuple can make."""

    storage = "dense"

    counters: np.ndarray  # [tables, 2 ** tuple size, columns], unsigned

    def __post_init__(self) -> None:
        _freeze_counters(self, (None, None, None))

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
class SparseTables(_Storage):
    """Counters for only the addresses that training has seen, each kept with its address."""

    storage = "sparse"
    fixed_size = False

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

    @property
    def read_cells(self) -> int:
        """Half of the others', since the places overwrite the addresses."""
        return ceil_div(len(self), 2)

    def holds_tuples_of(self, size: int) -> bool:
        return int(self.addresses.max(initial=0)) < 1 << size

    def memory_bits(self, entries: float, tuple_size: int, counter_bits: int) -> float:
        return HASH_OVERHEAD * entries * (tuple_size + self.counters.shape[-1] * counter_bits)

    def locate(self, addresses: np.ndarray, first_table: int = 0) -> np.ndarray:
        """Which row of the counters each address [tables, rows] reads; -1 where none."""
        return self._searched(addresses.copy(), first_table)

    def read(self, addresses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.counters, self._searched(addresses, 0)

    def _searched(self, addresses: np.ndarray, first_table: int) -> np.ndarray:
        from hwnn.layers.rams.kernels import search

        places = addresses.view(np.int64)
        search(self.starts[first_table:], self.addresses, addresses, places)
        return places

    def entries(self, table: int) -> tuple[np.ndarray, np.ndarray]:
        """The rising uint64 addresses that hold a count, and their counters [entries, columns]."""
        span = slice(self.starts[table], self.starts[table + 1])
        return self.addresses[span], self.counters[span]


@dataclass(frozen=True, eq=False)
class BloomTables(_Storage):
    """Counting Bloom filters. An address reads the smallest of the counters that its hashes name.

    A hash (H3) is the XOR of one number for each address bit that is set. All tables share them.
    """

    storage = "bloom"

    hashes: np.ndarray  # [hashes, tuple size] numbers below the filter size
    counters: np.ndarray  # [tables, filter size, columns], unsigned

    def __post_init__(self) -> None:
        _freeze_counters(self, (None, None, None))
        size = self.counters.shape[1]
        require(size > 1 and size & (size - 1) == 0, "a filter's size must be a power of two")
        freeze_array(self, "hashes", np.int64, (None, None), 0, size - 1)
        require(1 <= len(self.hashes) <= MAX_HASHES, f"a filter needs 1 to {MAX_HASHES} hashes")

    def holds_tuples_of(self, size: int) -> bool:
        return self.hashes.shape[1] == size

    @cached_property
    def _byte_hashes(self) -> np.ndarray:
        """[hashes, address bytes, 256]: what each value of each byte adds to a hash."""
        padded = np.pad(self.hashes, ((0, 0), (0, -self.hashes.shape[1] % 8)))
        bits = np.arange(256)[:, None] >> np.arange(8) & 1
        return read_only(np.bitwise_xor.reduce(padded.reshape(len(padded), -1, 1, 8) * bits, 3))

    def locate(self, addresses: np.ndarray, first_table: int = 0) -> np.ndarray:
        """The rows [hashes, tables, rows] of the flattened counters that each address reads."""
        from hwnn.layers.rams.kernels import hash_places

        places = np.empty((len(self.hashes), *addresses.shape), np.int64)
        size = self.counters.shape[1]
        hash_places(self._byte_hashes, np.ascontiguousarray(addresses), first_table, size, places)
        return places

    def entries(self, table: int) -> tuple[np.ndarray, np.ndarray]:
        raise InputError("Bloom filters keep no addresses to draw. Train with table='sparse'.")

    def smallest(self, addresses: np.ndarray, first_table: int = 0) -> np.ndarray:
        """What each address [tables, rows] reads: [tables, rows, columns]."""
        counters = self.counters.reshape(-1, self.counters.shape[-1])
        return counters.take(self.locate(addresses, first_table), axis=0).min(axis=0)

    @property
    def read_cells(self) -> int:
        return len(self) * ceil_div(self.counters.shape[-1], 8)

    def read(self, addresses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.smallest(addresses), np.arange(addresses.size).reshape(addresses.shape)

    def describe(self) -> dict[str, Any]:
        filters = {"filter_size": self.counters.shape[1], "hashes": len(self.hashes)}
        return {"storage": self.storage, **filters, "entries": self.entry_count}


Counters = DenseTables | SparseTables | BloomTables
