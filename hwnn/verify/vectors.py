"""Inputs that make faults show, generated from the network alone."""

from collections.abc import Callable
from typing import Any

import numpy as np

from hwnn.network.base import Network
from hwnn.network.layered import LayeredNetwork
from hwnn.network.ram import RamNetwork
from hwnn.verify.layered_vectors import layered_vectors
from hwnn.verify.ram_vectors import ram_vectors

MOST_VECTORS = 20_000
MOST_CODES = 1 << 24  # in all generated vectors together
MOST_CLOSE_CALLS = 400
GENERATIONS = 12

# By network type: (network, random generator, most vectors) -> groups of codes, by name.
AIMED: dict[type[Network], Callable[[Any, np.random.Generator, int], dict[str, np.ndarray]]] = {
    RamNetwork: ram_vectors,
    LayeredNetwork: layered_vectors,
}


def generate(network: Network) -> dict[str, np.ndarray]:
    """Groups of codes, by what they aim at. Within a group, the most telling come first."""
    random = np.random.default_rng(0)
    top = network.coder.top_codes.astype(np.int64)
    most = min(MOST_VECTORS, MOST_CODES // len(top))
    groups = {
        "range ends": np.vstack([0 * top, top, random.integers(0, 2, (14, len(top))) * top]),
        "random": random.integers(0, top + 1, (32, len(top))),
        **AIMED[type(network)](network, random, most),
    }
    groups = {name: codes.astype(network.coder.code_type) for name, codes in groups.items()}
    if len(network.classes) > 1:
        groups["ties"] = _close_calls(network, np.vstack(list(groups.values())), random, most // 8)
    return groups


def thin(groups: dict[str, np.ndarray], most: int) -> dict[str, np.ndarray]:
    """At most `most` vectors, shared evenly among the groups."""
    kept = {}
    for number, name in enumerate(sorted(groups, key=lambda name: len(groups[name]))):
        kept[name] = groups[name][: most // (len(groups) - number)]
        most -= len(kept[name])
    return {name: kept[name] for name in groups}


def _close_calls(
    network: Network, pool: np.ndarray, random: np.random.Generator, batch: int
) -> np.ndarray:
    """Ties and narrow wins between as many pairs of classes as a small evolution can find."""
    pool = pool[random.permutation(len(pool))[:batch]]
    for generation in range(GENERATIONS):
        if generation:
            pool = np.vstack([pool, _offspring(network, pool, random, batch)])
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


def _offspring(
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
