"""Choose spheres: draw candidates around training rows, and keep those that a program wants."""

from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from hwnn.layers.neurons.connections import METRICS
from hwnn.models.elm.sphere.programs import integer_cover, linear_cover

SELECTIONS = ("lp", "integer", "random_lp", "random", "all")


class Metric(NamedTuple):
    """How the distance from a row to a sphere's centre is measured."""

    name: str  # l2, l1, linf, or kernel: L2 in the feature space of exp(-gamma ‖x - c‖²)
    gamma: float

    @property
    def plain(self) -> str:
        return "l2" if self.name == "kernel" else self.name

    def distances(self, rows: np.ndarray, centres: np.ndarray, unit: float) -> np.ndarray:
        """Between integer inputs, so that equal distances are equal. A step is worth `unit`."""
        sums = cdist(rows, centres, METRICS[self.plain])
        if self.name == "kernel":  # d² = k(x, x) - 2 k(x, c) + k(c, c)
            return np.sqrt(-2 * np.expm1(-self.gamma * unit**2 * sums))
        return unit * (np.sqrt(sums) if self.name == "l2" else sums)


class Spheres(NamedTuple):
    """The spheres that were chosen, with their votes if choosing them also gave those."""

    centres: np.ndarray  # row numbers
    radii: np.ndarray
    votes: np.ndarray | None = None  # [spheres, columns] the program's own output weights


def balanced_draw(labels: np.ndarray, most: int, rng: np.random.Generator) -> np.ndarray:
    """Row numbers in a random order, of which every start has each class in about its share.

    Each class's first row comes before any second, so that no rare class is lost.
    """
    order = rng.permutation(len(labels))
    order = order[np.argsort(labels[order], kind="stable")]
    counts, ordered = np.bincount(labels), labels[order]
    ranks = np.arange(len(order)) - (np.cumsum(counts) - counts)[ordered]
    return order[np.argsort(ranks / counts[ordered], kind="stable")[:most]]


def choose_spheres(
    selection: str,
    distances: np.ndarray,
    labels: np.ndarray,
    targets: np.ndarray,
    penalty: float,
    rng: np.random.Generator,
) -> Spheres:
    """`distances` is [rows, candidates], and the candidates are the first rows."""
    count = distances.shape[1]
    centres, farthest = np.arange(count), float(distances.max()) or 1.0
    # A row under two labels would leave its sphere empty, so it does not bound it.
    rivals = (labels[:, None] != labels[:count]) & (distances > 0)
    radii = np.where(rivals, distances, np.inf).min(axis=0).clip(max=2 * farthest)
    if selection == "all":
        return Spheres(centres, np.full(count, np.median(radii)))
    if selection in ("random", "random_lp"):
        radii = rng.choice(radii, count)
    if selection == "random":
        return Spheres(centres, radii)

    signs = 2.0 * targets - 1  # [rows, columns]: each class against the rest
    if selection == "integer":
        inside = (distances < radii) & (labels[:, None] == labels[:count])
        votes = integer_cover(inside, penalty)[:, None] * signs[:count]
    else:
        membership = np.exp(-np.square(distances / radii))
        covers = [linear_cover(membership, y, y[:count], penalty) for y in signs.T]
        votes = np.column_stack(covers) * signs[:count]
    kept = votes.any(axis=1)
    for label in np.setdiff1d(labels[:count], labels[:count][kept]):  # too rare to repay a sphere
        kept[np.where(labels[:count] == label, radii, 0).argmax()] = True
    return Spheres(centres[kept], radii[kept], votes[kept])
