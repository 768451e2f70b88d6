"""Inputs for a network that bleaches, each showing a counter's bit that earlier ones do not.

The first round shows only whether a counter reaches the threshold. Its other bits show in later
rounds, and only on inputs whose classes tie.
"""

import numba
import numpy as np

from hwnn.layers.rams.learning import addresses_of
from hwnn.layers.tests.covering import follows_tests
from hwnn.network.base import Network
from hwnn.network.search import covering

MOST_READS = 1 << 25  # of counters, in the whole search
MOST_ROUNDS = 256
SCORES, LESS, MORE = range(3)
KEY_BITS = 21
GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)


def bleached_entries(
    network: Network, pool: np.ndarray, random: np.random.Generator, batch: int
) -> np.ndarray:
    cells = len(network.last.mapping) * network.last.tables.counters.shape[-1]
    shown, most_tried = np.zeros((1 << KEY_BITS, 2), np.uint32), MOST_READS // cells
    # Where it is too much to learn what the pool shows, the first round is left to the pool.
    fewest_raises = int(len(pool) > most_tried // 4)

    def news(codes: np.ndarray) -> np.ndarray:
        raises, found = network.evaluate(codes).raises, np.zeros(len(codes), np.int64)
        if (some := raises >= fewest_raises).any():
            found[some] = _news(network, codes[some], raises[some], shown)
        return found

    def vary(tried: np.ndarray, parents: np.ndarray) -> None:
        hosts = tried[: len(tried) // 2]
        copies, donors = parents[random.integers(len(parents), size=(2, len(hosts)))]
        hosts[::2] = copies[::2]
        _graft(network, hosts, donors, random)

    grafts = follows_tests(network, len(network.layers) - 1)
    return covering(network, pool, random, news, batch, most_tried, vary if grafts else None)


def _graft(
    network: Network, hosts: np.ndarray, donors: np.ndarray, random: np.random.Generator
) -> None:
    """Give each host the entry that its donor reads in one table, changing few features."""
    tables, rows = (
        random.integers(len(network.last.mapping), size=len(hosts)),
        np.arange(len(hosts)),
    )
    differing = (addresses_of(network, hosts) ^ addresses_of(network, donors))[tables, rows]
    for place, bits in enumerate(network.last.mapping[tables].T):
        some = np.flatnonzero(differing >> np.uint64(place) & np.uint64(1))
        features = network.layers[0].features[bits[some]]
        hosts[some, features] = donors[some, features]


def _news(network: Network, codes: np.ndarray, raises: np.ndarray, shown: np.ndarray) -> np.ndarray:
    """The bits that each row adds to `shown`: by a counter's hash, those seen once and twice.

    A wrong bit can lead through other rounds to the same scores, so each is sought in two rows.
    """
    addresses = addresses_of(network, codes)
    tables = np.arange(len(addresses), dtype=np.uint64)[:, None]
    keys = addresses * GOLDEN_RATIO
    counters, places = network.last.tables.read(addresses)
    keys = (keys ^ keys >> np.uint64(32) ^ tables) * GOLDEN_RATIO >> np.uint64(64 - KEY_BITS)
    sizes = len(codes), len(addresses), counters.shape[-1]
    read = np.zeros(sizes, np.int64)
    if counters.size:
        read[:] = counters.reshape(-1, sizes[2])[places.T] * (places.T >= 0)[..., None]
    news = np.zeros(len(codes), np.int64)
    _add_shown_bits(
        read,
        np.where(places < 0, -1, keys.astype(np.int64)).T.copy(),
        network.last.first_sums.copy(),
        np.zeros((3, MOST_ROUNDS + 2, network.last.sums), np.int64),
        int(network.last.bleaching.threshold),
        raises.astype(np.int64),
        int(network.last.counter_bits),
        shown,
        news,
    )
    return news


@numba.njit(cache=True)
def _add_shown_bits(
    read: np.ndarray,
    keys: np.ndarray,
    owners: np.ndarray,
    rounds: np.ndarray,
    threshold: int,
    raises: np.ndarray,
    bits: int,
    shown: np.ndarray,
    news: np.ndarray,
) -> None:
    """A wrong bit adds or takes a vote in a run of rounds. It shows if one of them is the round
    that stands, or if it ends a tie there.

    `read` is [rows, tables, columns]. `rounds` is room for each round's scores, and for how many of
    the rounds before it would show a class's vote less, and its vote more.
    """
    (_, tables, columns), classes = read.shape, rounds.shape[2]
    for row in range(len(read)):
        last = raises[row]
        if last > MOST_ROUNDS:
            continue
        standing, left = last, 0  # the round that stands, and its votes
        for turn in range(last, -1, -1):
            votes = 0
            for voted in range(classes):
                rounds[SCORES, turn, voted] = 0
            for table in range(tables):
                for column in range(columns):
                    vote = read[row, table, column] >= threshold + turn
                    rounds[SCORES, turn, owners[table] + column] += vote
                    votes += vote
            if not left:
                standing, left = turn, votes
        for turn in range(last + 1):
            top, leaders, votes = 0, 0, 0
            for voted in range(classes):
                score = rounds[SCORES, turn, voted]
                leaders = 1 if score > top else leaders + (score == top)
                top, votes = max(top, score), votes + score
            for voted in range(classes):
                leads, ends = rounds[SCORES, turn, voted] == top, turn >= standing
                less = ends or (leads and leaders == 2 and votes > left + 1)
                rounds[LESS, turn + 1, voted] = rounds[LESS, turn, voted] + less
                rounds[MORE, turn + 1, voted] = rounds[MORE, turn, voted] + (ends or leads)
        for table in range(tables):
            for column in range(columns if keys[row, table] >= 0 else 0):
                count, key = read[row, table, column], (keys[row, table] + column) % len(shown)
                for bit in range(bits):
                    if shown[key, 1] >> bit & 1:
                        continue
                    wrong = count ^ 1 << bit
                    start = max(min(count, wrong) + 1 - threshold, 0)
                    end = min(max(count, wrong) - threshold, last) + 1
                    way, voted = MORE if wrong > count else LESS, owners[table] + column
                    if start < end and rounds[way, end, voted] > rounds[way, start, voted]:
                        shown[key, shown[key, 0] >> bit & 1] |= 1 << bit
                        news[row] += 1
