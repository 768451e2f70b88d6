"""Inputs that sit on a RAM network's thresholds and hit its table entries.

Random inputs miss nearly every entry of a large-tuple RAM, so each vector is built from entries:
it narrows every feature's range until no further table has an unvisited entry that still fits.
"""

from collections import defaultdict

import numba
import numpy as np

from hwnn.network.ram.code_sets import CELLS
from hwnn.network.ram.network import RamNetwork
from hwnn.network.ram.tables import BloomTables

SMALL_TUPLE, FEW_ENTRIES = 8, 1 << 16  # within either, the empty entries are visited too
ENTRIES_TRIED = 512  # for each table and vector
CODES_TRIED = 64  # for each feature and entry


def ram_vectors(
    network: RamNetwork, random: np.random.Generator, most: int
) -> dict[str, np.ndarray]:
    top = network.coder.top_codes.astype(np.int64)
    return {
        "thresholds": _on_thresholds(network, top, random),
        **({"code sets": _on_cells(network, top, random)} if network.bit_sets else {}),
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


def _on_cells(network: RamNetwork, top: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Each set of codes sees every one of its cells, twice."""
    shifts: dict[int, set[int]] = defaultdict(set)
    for bit, members in network.bit_sets.items():
        shifts[int(network.bit_features[bit])].add(members.shift)
    rows = 2 * CELLS * max(map(len, shifts.values()))
    codes = random.integers(0, top + 1, (rows, len(top)))
    for feature, own in shifts.items():
        shift, cell = np.resize(np.repeat(sorted(own), CELLS), rows), np.arange(rows) % CELLS
        column = codes[:, feature] & ~(CELLS - 1 << shift) | cell << shift
        codes[:, feature] = random.permutation(column & top[feature])
    return codes


def _on_entries(
    network: RamNetwork, top: np.ndarray, random: np.random.Generator, most: int
) -> np.ndarray:
    entries = len(network.mapping) << network.tuple_size
    if network.tuple_size <= SMALL_TUPLE or entries <= FEW_ENTRIES:
        wanted = [np.arange(1 << network.tuple_size, dtype=np.uint64)] * len(network.mapping)
    elif isinstance(network.tables, BloomTables):
        wanted = [_voting(network, table, random, most) for table in range(len(network.mapping))]
    else:
        wanted = [network.tables.entries(table)[0] for table in range(len(network.mapping))]
    # For each input bit: its feature, its value, and any set's shift and cells.
    tests = np.full((len(network.bit_features), 4), -1)
    tests[:, 0], tests[:, 1] = network.bit_features, network.bit_values
    for bit, members in network.bit_sets.items():
        tests[bit, 2:] = members.shift, np.uint64(members.cells).view(np.int64)
    codes = np.empty((most, len(top)), np.uint16)
    count = _cover(
        network.mapping.astype(np.int64),
        tests,
        network.coder.categorical.copy(),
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
def _passes(test: np.ndarray, categorical: bool, code: int) -> bool:
    _, value, shift, cells = test
    if shift >= 0:
        return cells >> (code >> shift) % CELLS & 1 == 1
    return code == value if categorical else code >= value


@numba.njit(cache=True)
def _fitting_code(
    tests: np.ndarray, categorical: bool, low: int, high: int, demands: np.ndarray, last: int
) -> int:
    """A code from `low` to `high` that meets a feature's list of demands, or -1 if none is found.

    The ends come first, as they lie on thresholds, where a wrong comparator shows.
    """
    size, first = high + 1 - low, np.random.randint(2)
    for attempt in range(min(size, CODES_TRIED)):
        if attempt < 2:
            code = high if attempt == first else low
        else:
            code = low + attempt - 1 if size <= CODES_TRIED else np.random.randint(low, high)
        demand = last
        while demand >= 0:
            bit, wanted, earlier = demands[demand]
            if _passes(tests[bit], categorical, code) != (wanted == 1):
                break
            demand = earlier
        if demand < 0:
            return code
    return -1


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
    # For each feature: its range, a code that fits, and the last of a linked list of the demands
    # that no range can express. A demand is an input bit, its wanted value and the demand before.
    state = np.empty((len(top), 4), np.int64)
    demands, saved = np.empty((mapping.size, 3), np.int64), np.empty((size, 5), np.int64)
    for row in range(len(codes)):
        for feature in range(len(top)):
            state[feature] = 0, top[feature], top[feature] * np.random.randint(2), -1
        placed, listed, first = 0, 0, np.random.randint(tables)
        for turn in range(tables):
            table = (first + turn) % tables
            left = ends[table] - starts[table]
            offset = np.random.randint(left + 1)
            for attempt in range(left):
                if placed and attempt >= ENTRIES_TRIED:
                    break
                # With nothing placed yet, an entry that does not fit never will, and leaves too.
                entry = starts[table] + (offset + attempt) % left if placed else ends[table] - 1
                fits, changed, was_listed = True, 0, listed
                for position in range(size):
                    wanted = np.int64(addresses[entry] >> np.uint64(position) & np.uint64(1))
                    bit = mapping[table, position]
                    if bit < 0:
                        fits = not wanted
                    else:
                        feature, value, shift = tests[bit, 0], tests[bit, 1], tests[bit, 2]
                        low, high, code, last = state[feature]
                        saved[changed] = low, high, code, last, feature
                        changed += 1
                        if shift >= 0 or (categorical[feature] and not wanted):
                            demands[listed] = bit, wanted, last
                            last, listed = listed, listed + 1
                        elif wanted:
                            low = max(low, value)
                            high = min(high, value) if categorical[feature] else high
                        else:
                            high = min(high, value - 1)
                        if _passes(tests[bit], categorical[feature], code) != (wanted == 1):
                            code = _fitting_code(
                                tests, categorical[feature], low, high, demands, last
                            )
                        state[feature] = low, high, code, last
                        fits = code >= 0
                    if not fits:
                        break
                if fits or not placed:
                    ends[table] -= 1
                    addresses[entry] = addresses[ends[table]]
                if fits:
                    placed += 1
                    break
                for undone in range(changed - 1, -1, -1):
                    low, high, code, last, feature = saved[undone]
                    state[feature] = low, high, code, last
                listed = was_listed
        if not placed:
            return row
        for feature in range(len(top)):
            low, high, code, last = state[feature]
            fresh = _fitting_code(tests, categorical[feature], low, high, demands, last)
            codes[row, feature] = code if fresh < 0 else fresh
    return len(codes)
