"""Inputs that sit on a RAM network's thresholds and hit its table entries.

Random inputs miss nearly every entry of a large-tuple RAM, so each vector is built from entries:
it narrows every feature's range until no further table has an unvisited entry that still fits.
"""

import numba
import numpy as np

from hwnn.network.ram.network import RamNetwork
from hwnn.network.ram.tables import BloomTables

SMALL_TUPLE = 8  # up to here the empty entries are visited too
ENTRIES_TRIED = 512  # for each table and vector


def ram_vectors(
    network: RamNetwork, random: np.random.Generator, most: int
) -> dict[str, np.ndarray]:
    top = network.coder.top_codes.astype(np.int64)
    return {
        "thresholds": _on_thresholds(network, top, random),
        "table entries": _on_entries(network, top, random, most),
    }


def entries_hit(network: RamNetwork, codes: np.ndarray) -> tuple[int, int]:
    """How many stored entries the codes read, and how many there are."""
    tables = network.tables
    if isinstance(tables, BloomTables):
        filled = tables.counters.any(axis=2).ravel()
        unread = filled.copy()
        for start in range(0, len(codes), 4096):
            unread[tables.locate(network.addresses(codes[start : start + 4096]))] = False
        return int(filled.sum() - unread.sum()), int(filled.sum())
    stored = [tables.entries(table)[0] for table in range(len(tables))]
    seen = [np.zeros(len(entries), bool) for entries in stored]
    for start in range(0, len(codes), 4096):
        for table, addresses in enumerate(network.addresses(codes[start : start + 4096])):
            seen[table] |= np.isin(stored[table], addresses)
    return int(sum(hit.sum() for hit in seen)), sum(map(len, stored))


def _on_thresholds(network: RamNetwork, top: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Each feature is on one of its thresholds or just below, and visits each several times."""
    counts = np.bincount(network.bit_features, minlength=len(top))
    rows = int(np.clip(16 * counts.max(), 64, 512))
    codes = random.integers(0, top + 1, (rows, len(top)))
    by_feature = network.bit_values[np.argsort(network.bit_features, kind="stable")].astype(
        np.int64
    )
    for feature, values in enumerate(np.split(by_feature, np.cumsum(counts)[:-1])):
        if len(values):
            codes[:, feature] = random.permutation(np.resize(np.union1d(values, values - 1), rows))
    return np.clip(codes, 0, top)


def _on_entries(
    network: RamNetwork, top: np.ndarray, random: np.random.Generator, most: int
) -> np.ndarray:
    if network.tuple_size <= SMALL_TUPLE:
        wanted = [np.arange(1 << network.tuple_size, dtype=np.uint64)] * len(network.mapping)
    elif isinstance(network.tables, BloomTables):
        wanted = [_voting(network, table, random, most) for table in range(len(network.mapping))]
    else:
        wanted = [network.tables.entries(table)[0] for table in range(len(network.mapping))]
    categorical = network.coder.categorical.copy()
    codes = np.empty((most, len(top)), np.uint16)
    count = _cover(
        network.mapping.astype(np.int64),
        np.column_stack([network.bit_features, network.bit_values]).astype(np.int64),
        categorical,
        top,
        np.concatenate([addresses[random.permutation(len(addresses))] for addresses in wanted]),
        np.cumsum([0, *map(len, wanted)]),
        codes,
    )
    return codes[:count]


def _voting(network: RamNetwork, table: int, random: np.random.Generator, most: int) -> np.ndarray:
    """A filter keeps no addresses, so draw some that vote: one for each counter, if possible."""
    tables = network.tables
    assert isinstance(tables, BloomTables)
    used = sum(1 << place for place, bit in enumerate(network.mapping[table]) if bit >= 0)
    count = 8 * min(tables.counters.shape[1], most)
    drawn = random.integers(0, 1 << 64, (1, count), np.uint64) & np.uint64(used)
    drawn = drawn[:, tables.smallest(drawn, table)[0].max(axis=1) >= network.bleaching.threshold]
    return drawn[0, np.unique(tables.locate(drawn)[0, 0], return_index=True)[1]]


@numba.njit(cache=True)
def _cover(
    mapping: np.ndarray,
    tests: np.ndarray,
    categorical: np.ndarray,
    top: np.ndarray,
    addresses: np.ndarray,
    starts: np.ndarray,
    codes: np.ndarray,
) -> int:
    """Fill `codes` and say how many rows it took. A visited entry leaves its table's span."""
    np.random.seed(0)
    tables, size = mapping.shape
    ends = starts[1:].copy()
    low, high = np.zeros_like(top), top.copy()
    # For a category: the values ruled out, hashed into 64 flags.
    banned = np.zeros_like(top)
    saved = np.empty((size, 4), np.int64)
    for row in range(len(codes)):
        for feature in range(len(top)):
            low[feature], high[feature], banned[feature] = 0, top[feature], 0
        placed, first = 0, np.random.randint(tables)
        for turn in range(tables):
            table = (first + turn) % tables
            left = ends[table] - starts[table]
            offset = np.random.randint(left + 1)
            for attempt in range(left):
                if placed and attempt >= ENTRIES_TRIED:
                    break
                # With nothing placed yet, an entry that does not fit never will, and leaves too.
                entry = starts[table] + (offset + attempt) % left if placed else ends[table] - 1
                fits, changed = True, 0
                for position in range(size):
                    wanted = addresses[entry] >> np.uint64(position) & np.uint64(1)
                    if mapping[table, position] < 0:
                        fits = not wanted
                    else:
                        feature, value = (
                            tests[mapping[table, position], 0],
                            tests[mapping[table, position], 1],
                        )
                        saved[changed, 0], saved[changed, 1] = feature, low[feature]
                        saved[changed, 2], saved[changed, 3] = high[feature], banned[feature]
                        changed += 1
                        if wanted:
                            low[feature] = max(low[feature], value)
                        if categorical[feature] and not wanted:
                            banned[feature] |= 1 << value % 64
                        elif categorical[feature] or not wanted:
                            high[feature] = min(high[feature], value if wanted else value - 1)
                        fixed = low[feature] == high[feature]
                        fits = low[feature] <= high[feature] and not (
                            fixed and banned[feature] >> low[feature] % 64 & 1
                        )
                    if not fits:
                        break
                if fits or not placed:
                    ends[table] -= 1
                    addresses[entry] = addresses[ends[table]]
                if fits:
                    placed += 1
                    break
                for undone in range(changed - 1, -1, -1):
                    feature = saved[undone, 0]
                    low[feature], high[feature] = saved[undone, 1], saved[undone, 2]
                    banned[feature] = saved[undone, 3]
        if not placed:
            return row
        # The ends of each range lie on thresholds, where a wrong comparator shows.
        for feature in range(len(top)):
            code = high[feature] if np.random.randint(2) else low[feature]
            while banned[feature] >> code % 64 & 1 and low[feature] < high[feature]:
                code = high[feature]
                high[feature] -= 1
            codes[row, feature] = code
    return len(codes)
