"""Round real-valued entries to the fewest bits that new rows will hardly notice."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from hwnn.models.elm.quantiser import narrowest
from hwnn.models.wisard.scanning.features import Histograms
from hwnn.models.wisard.scanning.kernels import round_along_path

ROUNDING_LOSS = 0.01  # the share by which narrow entries may raise the held-out squared error
JUDGED_EVERY = 5  # one row in so many does not steer the rounding, and judges it
# A fine step that clips some entries may beat one that holds them all. So ranges are tried from so
# many root-mean-square entries up to the largest entry.
LEAST_RANGE, RANGES = 4, 3
MEAN_WEIGHT = 0.25  # of the counts' means, beside all their variation
DAMPING = 0.03  # of the mean variance of a count: an entry that is seldom read corrects no others


def _centred_counts(
    seen: Histograms, rams: Sequence[np.ndarray], entries: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each entry's mean count, and [entries, rows] of the rows that steer and those that judge."""
    is_judged = np.arange(len(seen)) % JUDGED_EVERY == JUDGED_EVERY - 1
    steering, judged = (np.empty((entries, k.sum()), np.float32) for k in (~is_judged, is_judged))
    means = np.empty(entries)
    for tests, own in zip(rams, np.split(np.arange(entries), len(rams)), strict=True):
        counts = seen.of(tests).reshape(len(seen), -1).T
        means[own] = counts.mean(axis=1, dtype=np.float64)
        counts -= means[own, None].astype(np.float32)
        steering[own], judged[own] = counts[:, ~is_judged], counts[:, is_judged]
    return means, steering, judged


def rounded(
    entries: np.ndarray,
    bias: np.ndarray,
    seen: Histograms,
    rams: Sequence[np.ndarray],
    widths: range,
    squared_error: float,
    fixed_bias: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray, int, float]:
    """Unsigned entries; their bias, their width, and what one step of them is worth.

    `squared_error` is that of a held-out row, summed over its sums. With classes whose circuit
    has a `fixed_bias`, in steps, the entries make up for what that lacks.
    """
    real = entries.reshape(-1, len(bias)).astype(np.float32)
    means, steering, judged = _centred_counts(seen, rams, len(real))
    power = np.einsum("ij,ij->i", steering, steering)
    if fixed_bias is not None:  # no bias will undo the errors' mean, so it steers too, as one row
        mean_row = means * np.sqrt(MEAN_WEIGHT * power.sum() / np.square(means).sum())
        steering = np.column_stack([steering, mean_row.astype(np.float32)])
        judged = np.column_stack([judged, means * np.sqrt(judged.shape[1])])
        power = np.einsum("ij,ij->i", steering, steering)
    order = np.argsort(power, kind="stable")
    usual = np.sqrt(np.average(np.square(real).mean(axis=1), weights=power + 1e-9)) or 1.0

    largest = float(np.abs(real).max()) or 1.0
    damped, order = power + DAMPING * power.mean() + 1e-9, order[::-1].copy()

    def within(bits: int, reach: float) -> tuple[float, np.ndarray, float]:
        middle = (1 << bits) // 2
        wanted = real * np.float32(middle / reach) + middle
        if fixed_bias is not None:  # every row reads as many entries
            lacking = bias * middle / reach - fixed_bias
            wanted += ((lacking - lacking.mean()) / means.sum()).astype(np.float32)
        integers = round_along_path(wanted, steering, damped, order, 2 * middle - 1)
        moved = judged.T @ (integers - wanted) * (reach / middle)
        return float(np.square(moved).sum()), integers, reach / middle

    @cache
    def at(bits: int) -> tuple[float, np.ndarray, float]:
        """How far the judged rows move, the entries, and their step."""
        reaches = np.geomspace(largest, min(LEAST_RANGE * usual, largest), RANGES).tolist()
        return min((within(bits, reach) for reach in reaches), key=lambda found: found[0])

    def passes(bits: int) -> bool:
        return at(bits)[0] <= ROUNDING_LOSS * squared_error * judged.shape[1]

    bits = narrowest(widths, passes)
    _, integers, step = at(bits)
    return integers, bias / step + means @ (real / step - integers), bits, step
