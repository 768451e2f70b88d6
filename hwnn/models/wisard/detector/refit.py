"""Count other normal rows into a detector's RAMs, and set its bar again."""

import numpy as np

from hwnn.layers.rams.learning import with_counters
from hwnn.models.related.splitter import Splitter
from hwnn.models.wisard.detector.training import RARITIES, counted, highest_bar
from hwnn.network.base import Network


def refitted(
    network: Network, codes: np.ndarray, splitter: Splitter, false_alarms: float, seed: int
) -> Network:
    """The fences stay where they are. One that normal rows now often cross no longer flags them."""
    random, rams = np.random.default_rng(seed), network.last
    guards = rams.vote_worths[:, None] > 1
    drawn = 2 ** -random.uniform(*RARITIES, guards.shape)
    # Rows that cross one fence are flagged as long as they use up only half the false alarms.
    rarities = np.where(guards, false_alarms / 2 / max(1, guards.sum()), drawn)
    votes, trials = counted(network, codes, splitter, rarities, random)

    def holding(entries: np.ndarray) -> Network:
        return with_counters(network, entries.view(np.uint8)[:, :, None])

    left_out = [holding(entries).evaluate(codes[rows]).scores[:, 1] for entries, rows in trials]
    bar = highest_bar(np.concatenate(left_out), false_alarms)
    return holding(votes).with_last(biases=(bar - 1, 0))
