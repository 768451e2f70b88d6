"""The places along one feature where the training rows' classes change."""

import heapq
from typing import NamedTuple

import numpy as np
from scipy.special import xlogy

MOST_CUTS = 63
NEIGHBOURS = 12  # rows on each side of a cut that say how sharp it is
SHARP = 0.7


class Cuts(NamedTuple):
    """The cuts of a feature, the most informative first."""

    below: np.ndarray  # the value on each side of the cut
    above: np.ndarray
    sharpness: np.ndarray  # from 0, if the rows beside it have the same mix of classes, to 1

    def sharp(self) -> "Cuts":
        return Cuts(*(part[self.sharpness >= SHARP] for part in self))


def find_cuts(values: np.ndarray, labels: np.ndarray) -> Cuts:
    """Split the rows by their values for as long as a split saves more bits than it takes to state.

    This is Fayyad and Irani's discretisation (1993). It leaves a feature of noise whole, and yet
    cuts off a class of a few rows. Missing values take no part.
    """
    known = np.flatnonzero(np.isfinite(values))
    order = known[np.argsort(values[known], kind="stable")]
    values, labels = values[order], labels[order].astype(np.uint16)
    waiting: list[tuple[float, int, int, int]] = []
    places: list[int] = []

    def consider(start: int, stop: int) -> None:
        saving, place = _best_split(values[start:stop], labels[start:stop])
        if saving > 0:
            heapq.heappush(waiting, (-saving, start, start + place, stop))

    consider(0, len(values))
    while waiting and len(places) < MOST_CUTS:
        _, start, place, stop = heapq.heappop(waiting)
        places.append(place)
        consider(start, place)
        consider(place, stop)

    bounds, sharpness = sorted([0, *places, len(values)]), []
    for place in places:
        start, _, stop = bounds[bounds.index(place) - 1 :][:3]
        sides = labels[start:place][-NEIGHBOURS:], labels[place:stop][:NEIGHBOURS]
        left, right = (np.bincount(side, minlength=labels.max() + 1) / len(side) for side in sides)
        sharpness.append(np.abs(left - right).sum() / 2)
    found = np.array(places, int)
    return Cuts(values[found - 1], values[found], np.array(sharpness))


def settles_classes(values: np.ndarray, labels: np.ndarray) -> bool:
    """Whether this feature's cuts alone put 99% of the rows of every class right."""
    parts = np.sort(find_cuts(values, labels).above).searchsorted(values, "right")
    counts = np.zeros((parts.max() + 1, int(labels.max()) + 1))
    np.add.at(counts, (parts, labels), 1)
    right = np.bincount(counts.argmax(axis=1), counts.max(axis=1), counts.shape[1])
    return len(counts) > 1 and bool((right >= 0.99 * counts.sum(axis=0)).all())


def _best_split(values: np.ndarray, labels: np.ndarray) -> tuple[float, int]:
    """What the best split of these sorted rows saves, in nats, and the first row after it."""
    rows, places = len(values), np.flatnonzero(values[1:] > values[:-1]) + 1
    if not len(places) or (labels == labels[0]).all():
        return 0, 0
    # A run of rows costs n log n, less k log k for each class with k rows in it. A row adds
    # one step to each, so a running sum prices every split at once.
    counts = np.bincount(labels)
    earlier = np.empty(rows, int)  # rows of the same class before each
    earlier[np.argsort(labels, kind="stable")] = np.arange(rows) - np.repeat(
        np.cumsum(counts) - counts, counts
    )
    later = counts[labels] - 1 - earlier
    steps = np.diff(xlogy(np.arange(rows + 1), np.arange(rows + 1)))
    left = np.cumsum(steps - steps[earlier])
    right = np.cumsum(steps - steps[later[::-1]])[::-1]
    place = int(places[np.argmin(left[places - 1] + right[places])])

    costs = np.array([left[-1], left[place - 1], right[place]]) * [1, -1, -1]
    classes = np.array(
        [np.count_nonzero(k == 0) for k in (earlier, earlier[:place], later[place:])]
    )
    stating = np.log(rows - 1) + classes[0] * np.log(3)
    stating -= classes @ (costs / [rows, place, rows - place])
    return float(costs.sum() - stating), place


def target_groups(targets: np.ndarray) -> np.ndarray:
    """Classes that stand in for regression targets [rows, outputs] when cuts are sought.

    Each output is cut both into equal counts and into equal spans, which sets rare extremes apart.
    """
    groups = np.zeros(len(targets), np.int64)
    count = max(2, 8 // targets.shape[1])
    shares = np.arange(1, count) / count
    for column in targets.T[:4]:
        spans = column.min() * (1 - shares) + column.max() * shares
        bounds = np.sort([*spans, *np.quantile(column, shares, method="lower")])
        groups = groups * 2 * count + bounds.searchsorted(column)
    return np.unique(groups, return_inverse=True)[1]
