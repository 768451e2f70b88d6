"""Answer rows as if they had not been counted, by taking each off its own counters."""

from typing import Any

import numpy as np

from hwnn.network.base import Answers
from hwnn.network.ram.network import Bleaching, RamNetwork

SCORED_COUNTERS = 1 << 23  # rows times the counters that each reads


def left_out(
    network: RamNetwork, codes: np.ndarray, labels: np.ndarray, repeats: Any = 1
) -> np.ndarray:
    """The counters [tables, rows, columns] that rows read, each less its own `repeats`.

    A counter that has saturated stays as it is, unless it has only one bit.
    """
    counters, places = network.tables.read(network.addresses(codes))
    read = counters.reshape(-1, counters.shape[-1]).take(places, axis=0)
    read[places < 0] = 0
    if network.owners is None:
        own = (labels[:, None] == np.arange(network.sums))[None]
    else:
        own = (network.owners[:, None] == labels)[..., None]
    own = own & (read < max(2, (1 << network.counter_bits) - 1))
    counted = np.minimum(repeats, np.iinfo(read.dtype).max).astype(read.dtype).reshape(-1, 1)
    return read - np.minimum(read, counted) * own


def answers_to(network: RamNetwork, read: np.ndarray, rule: Bleaching) -> Answers:
    """The answers of rows that `read` these counters [tables, rows, columns]."""
    answers = network.blank_answers(read.shape[1])
    network.score(read, np.arange(read[..., 0].size).reshape(read.shape[:2]), rule, answers)
    return answers
