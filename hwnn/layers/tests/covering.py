"""Codes that make the tables behind a first layer of tests read chosen addresses.

Random inputs miss nearly every entry of a large-tuple RAM, so each vector is built from entries:
it narrows every feature's range until no further table has an unvisited entry that still fits.
"""

from collections.abc import Sequence

import numba
import numpy as np

from hwnn.layers.tests.code_sets import CELLS
from hwnn.layers.tests.layer import Tests
from hwnn.network.base import Network

ENTRIES_TRIED = 512  # for each table and vector
CODES_TRIED = 64  # for each feature and entry


def follows_tests(network: Network, index: int) -> bool:
    """Whether a layer reads tests of the codes themselves."""
    return index == 1 and isinstance(network.layers[0], Tests)


def reading(
    network: Network,
    wiring: np.ndarray,
    addresses: Sequence[np.ndarray],
    random: np.random.Generator,
    most: int,
) -> np.ndarray:
    """Up to `most` rows of codes, which read as many of each table's `addresses` as they can."""
    first, top = network.layers[0], network.types[0].tops
    # For each input bit: its feature, its value, and any set's shift and cells.
    tests = np.full((len(first), 4), -1)
    tests[:, 0], tests[:, 1] = first.features, first.values
    for bit, members in first.sets.items():
        tests[bit, 2:] = members.shift, np.uint64(members.cells).view(np.int64)
    codes = np.empty((most, len(top)), np.uint16)
    count = _cover(
        wiring.astype(np.int64),
        tests,
        network.coder.categorical.copy(),
        top,
        np.concatenate([own[random.permutation(len(own))] for own in addresses]),
        np.cumsum([0, *map(len, addresses)]),
        codes,
    )
    return codes[:count]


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
