"""Inputs that only a search can find, because they depend on the network's answers."""

from collections.abc import Callable

import numpy as np

from hwnn.kernels.chunks import row_chunks
from hwnn.network.base import Network

GENERATIONS = 12
MOST_CLOSE_CALLS, BREEDERS = 400, 24
CLOSE_CALL_CODES = 1 << 20  # short rows get more generations, up to so many codes
COVERING_GENERATIONS, MOST_COVERING = 60, 4000


def close_calls(
    network: Network, pool: np.ndarray, random: np.random.Generator, batch: int
) -> np.ndarray:
    """Ties and narrow wins between as many pairs of classes as a small evolution can find."""
    pool = pool[random.permutation(len(pool))[:batch]]
    generations = np.clip(CLOSE_CALL_CODES // max(1, batch * pool.shape[1]), GENERATIONS, 60)
    for generation in range(generations):
        if generation:
            pool = np.vstack([pool, offspring(network, pool, random, batch)])
        answers = network.evaluate(pool)
        scores = answers.scores.astype(np.int64)
        leaders = np.argsort(-scores, axis=1, kind="stable")[:, :2]
        margins = -np.diff(np.take_along_axis(scores, leaders, axis=1))[:, 0]
        raises = np.ceil(np.log2(answers.raises.astype(np.int64) + 1)).astype(np.int64)
        outcomes = np.minimum(margins, 2) + 3 * (raises + 64 * (leaders @ [scores.shape[1], 1]))
        # Rows that score alike would crowd out the variety that finds an exact tie.
        keys = scores @ random.integers(1 << 20, size=scores.shape[1]) * (3 << 30) + outcomes
        order = random.permutation(np.unique(keys, return_index=True)[1])
        order = order[np.lexsort((margins[order], outcomes[order]))]
        ranks = np.arange(len(order)) - outcomes[order].searchsorted(outcomes[order])
        # The closest few of each kind of outcome breed, and the very closest come first.
        turns = 3 * ranks + np.minimum(margins[order], 2) + random.random(len(order))
        best = np.argsort(turns)[:MOST_CLOSE_CALLS]
        pool, ranks = pool[order[best]], ranks[best]
        pool, ranks = pool[ranks < BREEDERS], ranks[ranks < BREEDERS]
    return pool[ranks < 2]


def covering(
    network: Network,
    pool: np.ndarray,
    random: np.random.Generator,
    news: Callable[[np.ndarray], np.ndarray],
    batch: int,
    most_tried: int,
    vary: Callable[[np.ndarray, np.ndarray], None] | None = None,
) -> np.ndarray:
    """Rows that show what the pool does not. `news` counts that for each row, and remembers it.

    The latest finds breed the most. `vary` may change a generation in place, given its parents.
    """
    batch = max(1, min(batch, most_tried // GENERATIONS))
    pool = pool[random.permutation(len(pool))[: max(batch, most_tried // 4)]]
    telling = np.concatenate([news(pool[rows]) for rows in row_chunks(len(pool), 1, batch)]) > 0
    bred = pool[telling | ~telling.any()]
    known = len(bred)
    for _ in range(min(COVERING_GENERATIONS, (most_tried - len(pool)) // batch)):
        ages = (len(bred) ** random.random(batch // 2 + 1)).astype(int)
        others = (rows[random.integers(len(rows), size=batch // 4)] for rows in (bred, pool))
        parents = np.vstack([bred[-ages], *others])
        tried = offspring(network, parents, random, batch)
        if vary:
            vary(tried, parents)
        found = news(tried)
        bred = np.vstack([bred, tried[np.argsort(-found, kind="stable")[: (found > 0).sum()]]])
        if len(bred) >= known + MOST_COVERING:
            break
    return bred[known:][:MOST_COVERING]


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
