"""A scanning network's sums are linear in how often each entry is read. These are those counts."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from hwnn.layers.scan.grid import Grid
from hwnn.layers.scan.kernels import addresses, as_streams
from hwnn.layers.scan.layer import reach
from hwnn.models.wisard.scanning.kernels import count_visits

ADDRESS_BITS = 6
ADDRESSES = 1 << ADDRESS_BITS
# [addresses, tests]: whether each address means that each test has passed.
PASSES = (np.arange(ADDRESSES)[:, None] >> np.arange(ADDRESS_BITS) & 1).astype(np.float32)
MANY_ROWS_POWER = 2.0  # many rows can learn what rare addresses mean, so those weigh more still
RARE_SHARE = 0.02  # a test is rare if it passes, or fails, at less than this share of the steps
RARE_PART = 0.3  # of the features' variance goes to such tests, beside 1 for the addresses
RARE_COUNT = 0.5  # a test whose count varies by less gets no more weight for it


class Histograms:
    """How often some rows read each entry of a RAM."""

    def __init__(self, grid: Grid, codes: np.ndarray) -> None:
        self.grid, self.streams = grid, as_streams(codes[:], grid.channels)

    def __len__(self) -> int:
        return self.streams.shape[1]

    def of(self, tests: np.ndarray) -> np.ndarray:
        """[rows, regions, addresses]."""
        visits, regions = self.grid.visits(reach(tests)), self.grid.regions
        counts = count_visits(addresses(self.streams, tests), visits, len(tests), regions)
        return counts.reshape(len(counts), regions, -1)


def with_passes(counts: np.ndarray) -> np.ndarray:
    """Counts [..., addresses], and after them how often each test passed."""
    passes = (counts.reshape(-1, ADDRESSES) @ PASSES).reshape(*counts.shape[:-1], -1)
    return np.concatenate([counts, passes], axis=-1)


def rare_tests(means: np.ndarray) -> np.ndarray:
    """[regions, tests], from the mean row of `with_passes`."""
    share = means[:, ADDRESSES:] / np.maximum(means[:, :ADDRESSES].sum(axis=1, keepdims=True), 1)
    return np.minimum(share, 1 - share) < RARE_SHARE


class Expansion(NamedTuple):
    """The features that one RAM gives: some columns of its counts, centred and scaled."""

    columns: np.ndarray
    means: np.ndarray
    scales: np.ndarray


class Features:
    """A linear map from some RAMs' counts to features of about unit length.

    Ridge regression on them expects an entry to be a sum of parts. One is the entry's own. With
    `few_rows`, one is shared by all regions and one by each pair, as in the spatial pyramids
    of Lazebnik, Schmid and Ponce; so more regions seldom do harm. Each rare test that the address
    passes adds a part too, so that such a test is learnt once and not anew at every address.
    """

    def __init__(self, seen: Histograms, rams: Sequence[np.ndarray], few_rows: bool) -> None:
        """The scales come from the rows `seen`."""
        self.rams, regions = rams, seen.grid.regions
        sizes = sorted({1, regions, 2 if regions > 4 else 1}) if few_rows else [1]
        own = np.arange(regions)
        levels = [own // size == np.unique(own // size)[:, None] for size in sizes]
        self.groups = np.vstack(levels).astype(np.float32)  # [groups, regions]
        moments = [(c.mean(axis=0), c.std(axis=0)) for c in map(self._grouped, map(seen.of, rams))]
        means, spreads = np.array(moments).swapaxes(0, 1)
        scales = np.zeros_like(spreads)
        ends = np.cumsum([len(level) for level in levels])
        for level in map(slice, [0, *ends], ends):
            # Rare addresses may weigh more than common ones, but not without bound.
            spread = spreads[:, level, :ADDRESSES]
            weight = (spread + (spread.mean() or 1)) ** -(1.0 if few_rows else MANY_ROWS_POWER)
            scales[:, level, :ADDRESSES] = weight / (np.linalg.norm(weight * spread) or 1)
            spread = spreads[:, level, ADDRESSES:]
            rare = np.array([rare_tests(mean[level]) for mean in means])
            scales[:, level, ADDRESSES:] = (
                rare * np.sqrt(RARE_PART / rare.size) / (spread + RARE_COUNT)
            )
        scales /= np.sqrt(len(levels))
        kept = (scales * spreads).reshape(len(rams), -1) > 0
        kept[0, 0] = True  # rows that are all alike must still give a feature
        self.parts = [
            Expansion(np.flatnonzero(some), mean.ravel()[some], scale.ravel()[some])
            for some, mean, scale in zip(kept, means, scales, strict=True)
        ]

    def __len__(self) -> int:
        return sum(len(part.columns) for part in self.parts)

    def _grouped(self, counts: np.ndarray) -> np.ndarray:
        alone = len(self.groups) == counts.shape[1]
        return with_passes(counts if alone else self.groups @ counts)

    def by_ram(self, seen: Histograms) -> Iterator[np.ndarray]:
        """[rows, features] of each RAM in turn."""
        for tests, (columns, means, scales) in zip(self.rams, self.parts, strict=True):
            counts = self._grouped(seen.of(tests)).reshape(len(seen), -1)
            yield (counts.take(columns, axis=1) - means) * scales

    def entries(self, weights: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        """From each RAM's weights, the entries [RAMs, regions, addresses, sums] and the bias."""
        entries, bias = [], np.zeros(weights[0].shape[1])
        for own, (columns, means, scales) in zip(weights, self.parts, strict=True):
            parts = np.zeros((len(self.groups), ADDRESSES + ADDRESS_BITS, len(bias)))
            parts.reshape(-1, len(bias))[columns] = own * scales[:, None]
            by_group = parts[:, :ADDRESSES] + PASSES @ parts[:, ADDRESSES:]
            entries.append(np.tensordot(self.groups.T, by_group, 1))
            bias -= (means * scales) @ own
        return np.array(entries), bias
