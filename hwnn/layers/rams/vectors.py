"""Inputs that read the RAMs' entries, and other RAMs of the same shape to reload a core with."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from hwnn.layers.rams.bleached_vectors import bleached_entries
from hwnn.layers.rams.counters import BloomTables, SparseTables, counter_type
from hwnn.layers.rams.layer import Rams
from hwnn.layers.tests.covering import follows_tests, reading
from hwnn.network.base import Network

COUNTED = True  # `verify` says how many of these entries it read
SMALL_TUPLE, FEW_ENTRIES = 8, 1 << 16  # within either, the empty entries are visited too


def aimed(
    network: Network, index: int, random: np.random.Generator, most: int
) -> dict[str, np.ndarray]:
    if not follows_tests(network, index):
        return {}
    rams = network.layers[index]
    tables = range(len(rams.mapping))
    if rams.tuple_size <= SMALL_TUPLE or len(tables) << rams.tuple_size <= FEW_ENTRIES:
        addresses = [np.arange(1 << rams.tuple_size, dtype=np.uint64)] * len(tables)
    elif isinstance(rams.tables, BloomTables):
        addresses = [_voting(rams, table, random, most) for table in tables]
    else:
        addresses = [rams.tables.entries(table)[0] for table in tables]
    return {"table entries": reading(network, rams.mapping, addresses, random, most)}


def bred(
    network: Network, pool: np.ndarray, random: np.random.Generator, batch: int
) -> dict[str, np.ndarray]:
    if not network.last.breaks_ties or len(network.classes) < 2:
        return {}
    return {"bleached entries": bleached_entries(network, pool, random, batch)}


def wanted(layer: Rams) -> np.ndarray:
    """The entries that hold a count."""
    return layer.tables.counters.any(axis=-1).ravel()


def entries(layer: Rams, values: Any) -> Iterator[np.ndarray]:
    places = layer.tables.locate(layer.addresses(values))
    yield places.reshape(-1, places.shape[-1]).T


def redrawn(network: Network, random: np.random.Generator) -> Network:
    """Another model that any reloadable core of this one holds, rich in ties and full counters."""
    rams = network.last
    tables, top = rams.tables, (1 << rams.counter_bits) - 1
    biases = tuple(int(random.integers(bias + 1)) for bias in rams.biases)
    if isinstance(tables, SparseTables):
        spans = list(map(range, tables.starts[:-1], tables.starts[1:]))
        backwards = np.array([entry for span in spans for entry in reversed(span)], int)
        kept = np.arange(len(backwards)) % 7 != 6
        starts = np.append(0, np.cumsum(kept))[tables.starts]
        counters = tables.counters[backwards[kept], ::-1]
        tables = SparseTables(starts, tables.addresses[kept], counters)
        return network.with_last(tables=tables, biases=biases)
    levels = np.minimum([0, 0, 0, 1, 1, 1, 2, 2, 2, 3, 3, 4, top // 2 + 1, top - 1, top], top)
    counters = random.choice(levels.astype(counter_type(rams.counter_bits)), tables.counters.shape)
    threshold = min(top, 3 if rams.bleaching.threshold == 2 else 2)
    return network.with_last(
        tables=replace(tables, counters=counters),
        bleaching=replace(rams.bleaching, threshold=threshold),
        biases=biases,
    )


def _voting(rams: Rams, table: int, random: np.random.Generator, most: int) -> np.ndarray:
    """A filter keeps no addresses, so draw some that vote: one for each counter, if possible."""
    tables = rams.tables
    assert isinstance(tables, BloomTables)
    used = sum(1 << place for place, bit in enumerate(rams.mapping[table]) if bit >= 0)
    count = 8 * min(tables.counters.shape[1], most)
    drawn = random.integers(0, 1 << 64, (1, count), np.uint64) & np.uint64(used)
    drawn = drawn[:, tables.smallest(drawn, table)[0].max(axis=1) >= rams.bleaching.threshold]
    return drawn[0, np.unique(tables.locate(drawn)[0, 0], return_index=True)[1]]
