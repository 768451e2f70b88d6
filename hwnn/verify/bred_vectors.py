"""Inputs that only a search can find, because they depend on the network's answers."""

import numpy as np

from hwnn.network.base import Network
from hwnn.network.ram.network import RamNetwork
from hwnn.network.ram.tables import BloomTables

GENERATIONS = 12
MOST_CLOSE_CALLS = 400
MOST_BLEACHED = 1000
MOST_READS = 1 << 20  # of table entries, in one generation
KEY_BITS = 22
GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)


def close_calls(
    network: Network, pool: np.ndarray, random: np.random.Generator, batch: int
) -> np.ndarray:
    """Ties and narrow wins between as many pairs of classes as a small evolution can find."""
    pool = pool[random.permutation(len(pool))[:batch]]
    for generation in range(GENERATIONS):
        if generation:
            pool = np.vstack([pool, offspring(network, pool, random, batch)])
        answers = network.evaluate(pool)
        scores = answers.scores.astype(np.int64)
        leaders = np.argsort(-scores, axis=1, kind="stable")[:, :2]
        margins = -np.diff(np.take_along_axis(scores, leaders, axis=1))[:, 0]
        # Of each kind of outcome, keep the closest.
        raises = np.ceil(np.log2(answers.raises.astype(np.int64) + 1))
        outcomes = np.column_stack([np.minimum(margins, 2), raises, leaders])
        closest_first = np.argsort(margins, kind="stable")
        kept = closest_first[np.unique(outcomes[closest_first], axis=0, return_index=True)[1]]
        kept = random.permutation(kept)
        pool = pool[
            kept[np.argsort(np.minimum(margins[kept], 2), kind="stable")][:MOST_CLOSE_CALLS]
        ]
    return pool


def bleached_entries(
    network: RamNetwork, pool: np.ndarray, random: np.random.Generator, batch: int
) -> np.ndarray:
    """Inputs that bleach, each reading some entry up to a round that no earlier one did.

    The first round shows only whether a counter is 0. Its other bits show in later rounds.
    """
    batch = max(1, min(batch, MOST_READS // len(network.mapping)))
    seen, kept = np.zeros(1 << KEY_BITS, bool), pool[:0]
    tried = pool[random.permutation(len(pool))[:batch]]
    for _ in range(GENERATIONS):
        raises = network.evaluate(tried).raises
        tried, raises = tried[raises > 0], raises[raises > 0]
        if len(tried):
            keys, rows = _reads(network, tried, raises)
            keys, first = np.unique(keys, return_index=True)
            news = np.bincount(rows[first[~seen[keys]]], minlength=len(tried))
            seen[keys] = True
            kept = np.vstack([kept, tried[np.argsort(-news, kind="stable")[: (news > 0).sum()]]])
        if len(kept) >= MOST_BLEACHED:
            break
        others = pool[random.integers(len(pool), size=1 + len(kept))]
        tried = offspring(network, np.vstack([kept, others]), random, batch)
    return kept[:MOST_BLEACHED]


def _reads(
    network: RamNetwork, codes: np.ndarray, raises: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """A hash of table, address and last round for each read of a stored entry, and its row."""
    addresses = network.addresses(codes).astype(np.uint64)
    stored = np.ones(addresses.shape, bool)  # a Bloom filter keeps no addresses
    if not isinstance(network.tables, BloomTables):
        for table, read in enumerate(addresses):
            stored[table] = np.isin(read, network.tables.entries(table)[0])
    rows, tables = np.nonzero(stored.T)
    keys = np.zeros(len(rows), np.uint64)
    for part in (addresses[tables, rows], tables, raises[rows]):
        keys = (keys ^ keys >> np.uint64(32) ^ part.astype(np.uint64)) * GOLDEN_RATIO
    return (keys >> np.uint64(64 - KEY_BITS)).astype(np.intp), rows


def offspring(
    network: Network, pool: np.ndarray, random: np.random.Generator, count: int
) -> np.ndarray:
    """Crossing over reaches the border between two classes; nudging finds an exact tie on it."""
    mothers, fathers = pool[random.integers(len(pool), size=(2, count))]
    share = mothers.shape[1] ** -random.random((count, 1))  # from one feature to all
    changed = random.random(mothers.shape, np.float32) < np.minimum(share, 0.6)
    steps = random.integers(-2, 3, mothers.shape, np.int8) * (
        1 << random.integers(3, size=(count, 1))
    )
    nudged = np.clip(mothers + steps, 0, network.coder.top_codes).astype(pool.dtype)
    return np.where(changed, np.where(random.random((count, 1)) < 0.5, fathers, nudged), mothers)
