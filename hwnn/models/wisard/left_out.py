"""Answer rows as if they had not been counted, by taking each off its own counters."""

from typing import Any

import numpy as np

from hwnn.layers.rams.layer import Bleaching
from hwnn.layers.rams.learning import addresses_of
from hwnn.network.base import Answers, Network

SCORED_COUNTERS = 1 << 23  # rows times the counters that each reads


def counters_read(network: Network, codes: np.ndarray) -> np.ndarray:
    """The counters [tables, rows, columns] that rows read."""
    counters, places = network.last.tables.read(addresses_of(network, codes))
    read = counters.reshape(-1, counters.shape[-1]).take(places, axis=0)
    read *= (places >= 0)[..., None]
    return read


def left_out(
    network: Network, codes: np.ndarray, labels: np.ndarray, repeats: Any = 1
) -> np.ndarray:
    """The counters [tables, rows, columns] that rows read, each less its own `repeats`.

    A counter that has saturated stays as it is, unless it has only one bit.
    """
    read = counters_read(network, codes)
    if network.last.owners is None:
        own = (labels[:, None] == np.arange(network.last.sums))[None]
    else:
        own = (network.last.owners[:, None] == labels)[..., None]
    own = own & (read < max(2, (1 << network.last.counter_bits) - 1))
    counted = np.minimum(repeats, np.iinfo(read.dtype).max).astype(read.dtype).reshape(-1, 1)
    return read - np.minimum(read, counted) * own


def answers_to(network: Network, read: np.ndarray, rule: Bleaching) -> Answers:
    """The answers of rows that `read` these counters [tables, rows, columns]."""
    places = np.arange(read[..., 0].size).reshape(read.shape[:2])
    scores, raises = network.last.bleached(read, places, rule)
    return Answers(scores.argmax(axis=1)[:, None], scores, raises)
