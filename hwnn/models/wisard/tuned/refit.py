"""Learn a tuned WiSARD's entries again, under the wiring and the earlier layers that it has.

Each entry is the chance that its RAM votes. A step draws the votes, and moves the chances down the
loss's slope. Drawing pushes them towards 0 and 1, and keeps a few rows from being learnt by heart.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from hwnn.kernels.chunks import row_chunks, sample_rows
from hwnn.layers.rams.learning import addresses_of, with_counters
from hwnn.models.calibration import Unseen
from hwnn.models.related.splitter import Fold, Splitter
from hwnn.models.wisard.tuned.losses import Loss
from hwnn.network.base import Network

STEPS, TRIAL_STEPS = 600, 150
BATCH_ROWS = 512
RATE = 40.0  # how far a chance could move over all the steps, were its slope never to turn
SHARPNESS = {False: (1.0, 2.0, 4.0), True: (0.3, 0.6)}  # for classes, and for numbers
FEWEST_TRIAL_ROWS = 30
FLOOR = 0.1  # of the mean squared slope: an entry with less moves more slowly
BLUR = 0.1  # of an entry's slope, that each entry one address bit away gets too


class Setting(NamedTuple):
    """How one descent goes."""

    sharpness: float  # a vote's worth, times the root of the RAMs in a sum
    trust: float  # 1 starts from the old entries, and 0 from even chances


class Refitted(NamedTuple):
    """The network, and the line from each sum to its standardised output."""

    network: Network
    slopes: np.ndarray
    offsets: np.ndarray
    unseen: Unseen | None


class _Votes:
    """The entries that the rows read, and the sums that those make."""

    def __init__(self, network: Network, codes: np.ndarray) -> None:
        rams = self.rams = network.last
        self.old = rams.tables.counters[:, :, 0].astype(np.float32)
        self.addresses = np.empty((len(codes), len(self.old)), np.uint8)
        for rows in row_chunks(*self.addresses.shape):
            self.addresses[rows] = addresses_of(network, codes[rows]).T
        self.starts = np.arange(0, self.old.size, self.old.shape[1])
        self.owners = (rams.owners[:, None] == np.arange(rams.sums)).astype(np.float32)

    def sums(self, entries: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Whole numbers, and so exact on any number of threads."""
        parts = (rows[part] for part in row_chunks(len(rows), len(entries)))
        return np.vstack(
            [entries.take(self.addresses[p] + self.starts) @ self.owners for p in parts]
        )

    def descend(
        self, loss: Loss, weights: np.ndarray, setting: Setting, steps: int, seed: int
    ) -> np.ndarray:
        """The entries [RAMs, addresses], each 0 or 1."""
        random, shape, sums = np.random.default_rng(seed), self.old.shape, self.rams.sums
        each = len(self.old) / sums
        alpha = max(setting.sharpness / each**0.5, loss.least_span / each)
        batches = random.choice(len(weights), (steps, BATCH_ROWS), p=weights / weights.sum())
        chances = 0.5 + setting.trust * (self.old - 0.5)
        speed, power = np.zeros(shape), np.zeros(shape)
        for step, rows in enumerate(batches):
            done = step / steps
            places = self.addresses[rows] + self.starts
            # The draws narrow towards rounding, so that the last steps mend what that costs.
            bars = 0.5 + (random.random(shape) - 0.5) * min(1, 2 * (1 - done))
            levels = alpha * ((chances > bars).astype(np.float32).take(places) @ self.owners)
            misses = loss.as_matrix(loss.targets[rows], sums) - (
                levels if loss.linear else softmax(levels, axis=1)
            )
            misses -= misses.mean(axis=0) if loss.linear else 0
            pulls = np.bincount(places.ravel(), misses[:, self.rams.owners].ravel(), chances.size)
            pulls = _blurred(pulls.reshape(shape))
            speed += 0.2 * (pulls - speed)
            power += (np.square(pulls) - power) / min(step + 1, 50)
            scale = np.sqrt(power + FLOOR * power.mean() + 1e-30)
            chances = (chances + RATE / steps * 2 * (1 - done) * speed / scale).clip(0, 1)
        return (chances > 0.5).astype(np.float32)


def _blurred(pulls: np.ndarray) -> np.ndarray:
    addresses = np.arange(pulls.shape[1])
    bits = range(pulls.shape[1].bit_length() - 1)
    return pulls + BLUR * sum(pulls[:, addresses ^ 1 << bit] for bit in bits)


def refitted(
    network: Network, codes: np.ndarray, loss: Loss, splitter: Splitter, seed: int
) -> Refitted:
    """Held-out rows choose the setting, and so whether the old entries are still a good start."""
    votes, weights = _Votes(network, codes), loss.weights.astype(np.float64)
    random = np.random.default_rng(seed)
    folds = splitter.trial_folds(random, votes.rams.sums) if len(codes) >= FEWEST_TRIAL_ROWS else []

    def line(entries: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """By least squares. A class's score stays as it is."""
        if not loss.linear:
            return np.ones(1), np.zeros(1)
        rows = rows[sample_rows(len(rows), len(entries))]
        sums, targets = votes.sums(entries, rows).astype(np.float64), loss.targets[rows]
        centre, mean = (np.average(part, 0, weights[rows]) for part in (sums, targets))
        moved = (sums - centre) * weights[rows, None]
        slopes = (moved * targets).sum(axis=0) / (moved * (sums - centre)).sum(axis=0).clip(1e-9)
        return slopes, mean - slopes * centre

    def tried(setting: Setting, folds: Sequence[Fold]) -> tuple[float, Setting, Unseen]:
        def answer(fold: Fold) -> np.ndarray:
            kept = fold.training_weights(weights)
            entries = votes.descend(loss, kept, setting, TRIAL_STEPS, seed)
            slopes, offsets = line(entries, fold.train)
            return votes.sums(entries, fold.test) * slopes + offsets

        unseen = Unseen.of_folds(folds, answer)
        scale = 1 if loss.linear else (len(votes.old) / votes.rams.sums) ** -0.5
        return loss.of_rows(unseen.rows).judge(unseen.scores * scale), setting, unseen

    setting, unseen = Setting(SHARPNESS[loss.linear][0], 0), None
    if folds:
        settings = [Setting(each, trust) for each in SHARPNESS[loss.linear] for trust in (0, 1)]
        _, setting, unseen = min(tried(each, folds) for each in settings)
    entries = votes.descend(loss, weights, setting, STEPS, seed)
    network = with_counters(network, entries.astype(np.uint8)[:, :, None])
    return Refitted(network, *line(entries, np.arange(len(codes))), unseen)
