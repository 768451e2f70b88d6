"""Find families of rows: copies of one row, exact or slightly changed."""

import numpy as np
from scipy.sparse import coo_array, csr_array
from scipy.sparse.csgraph import connected_components

from hwnn.kernels.chunks import row_chunks, some_rows
from hwnn.models.related.neighbours import DIRECTIONS, PART_ROWS, neighbours, parts_of
from hwnn.models.related.points import Points, hash_factors, numbers, scrambled

BY_CHANCE = 0.25  # rows are no copies if independent columns would make this share of them
OUTER_NEIGHBOURS = 16  # the fewest beyond a family, to tell how fast distances usually grow
FALSE_SHARE = 0.1  # of the families that are found, which chance may have made
LEAST_SHARE = 0.08  # of one part's rows must have near copies, or the rest are not searched
LOOSE_SIZES = (1, 2, 3, 4, 5, 7, 9, 12, 15, 19, 24, 29, 39)  # a row's relatives, as tried
LOOSE_FALL = 0.06  # by which the share of mutual neighbours falls past a family's size
LEAST_AGREEMENT = 0.3  # of nearest neighbours' labels, above chance, for loose families to matter
LITTLE_BEYOND = 0.4  # of that agreement may be left just beyond a family
NONE_BEYOND = 0.12  # with less left the leak is plain, and a third of the fall will do
SAME_TARGET = 0.8  # rows whose targets agree less are other measurements, however near they lie
CLASS_SHARE = 0.2  # a cluster with more of a class is the shape of that class, and no family


def find_families(points: Points, y: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """For each row, the first row of its family."""
    count = len(classes)
    firsts = _first_equal_rows(points, points.hashes.copy())
    distinct = np.flatnonzero(firsts == np.arange(count))
    families = np.where(_repeat_by_chance(points, firsts), np.arange(count), firsts)
    if len(distinct) <= 2 * OUTER_NEIGHBOURS:
        return families
    near = _near_copies(points, distinct, y, classes)
    if near is None:
        return families
    near = near[firsts]
    shares = np.bincount(near, 1 / np.bincount(classes)[classes])
    spread_out = (shares > CLASS_SHARE) | (np.bincount(near[distinct], minlength=len(shares)) < 2)
    return np.where(spread_out[near], families, first_rows(near))


def first_rows(keys: np.ndarray) -> np.ndarray:
    """For each row, the first that has the same key."""
    _, firsts, places = np.unique(keys, return_index=True, return_inverse=True)
    return firsts[places]


def _first_equal_rows(points: Points, hashes: np.ndarray) -> np.ndarray:
    """Rows that agree in the points' columns are compared in all the others too."""
    firsts, table = first_rows(hashes), points.table
    if len(points.columns) == table.width:
        return firsts
    alike, factors = np.flatnonzero(np.bincount(firsts)[firsts] > 1), hash_factors(table.width)
    for part in row_chunks(len(alike), table.width):
        hashes[alike[part]] = scrambled(numbers(table, alike[part], slice(None))) @ factors
    firsts[alike] = alike[first_rows(hashes[alike])]
    return firsts


def _repeat_by_chance(points: Points, firsts: np.ndarray) -> np.ndarray:
    """For each row, whether its values are so common that independent rows would share them."""
    sizes, count = np.bincount(firsts, minlength=len(firsts)), len(firsts)
    repeated, by_chance = np.flatnonzero(sizes > 1), np.zeros(count, bool)
    if not len(repeated):
        return by_chance
    sample = np.sort(scrambled(points.cells(some_rows(count, PART_ROWS))).T)
    for part in row_chunks(len(repeated), len(sample)):
        rows = repeated[part]
        expected = np.full(len(rows), float(count))
        for seen, own in zip(sample, scrambled(points.cells(rows)).T, strict=True):
            expected *= (seen.searchsorted(own, "right") - seen.searchsorted(own)) / len(seen)
        by_chance[rows] = expected >= BY_CHANCE * (sizes[rows] - 1)
    return by_chance[firsts]


def _near_copies(
    points: Points, rows: np.ndarray, y: np.ndarray, classes: np.ndarray
) -> np.ndarray | None:
    """A number for each row of the table, which near copies among `rows` share; or None."""

    def links(part: np.ndarray) -> np.ndarray:
        nearest, squares = neighbours(points.at(part))
        tight, loose = (
            _inside_gaps(nearest, squares, points.step),
            _loose_families(nearest, y[part]),
        )
        if y.ndim > 1:
            tight, loose = (
                each if _agreement(each[0], each[1], y[part]) >= SAME_TARGET else each[:, :0]
                for each in (tight, loose)
            )
        # Loose families touch, so only their labels keep them from running into each other.
        return part[np.hstack([tight, loose[:, np.equal(*classes[part[loose]])]])]

    bearings = points.bearings
    parts = parts_of(rows, bearings)
    probed = parts.pop(len(parts) // 2)
    if len(np.unique(ends := links(probed))) < LEAST_SHARE * len(probed):
        return None
    if parts:  # a second way to halve the rows joins the families that the first one cut
        ends = np.hstack([ends, *map(links, parts + parts_of(rows, bearings, DIRECTIONS // 2))])
    graph = coo_array((np.ones(ends.shape[1], bool), tuple(ends)), shape=(len(bearings),) * 2)
    return connected_components(graph, directed=False)[1]


def _mutual(nearest: np.ndarray, counts: np.ndarray | int) -> csr_array:
    """The pairs of points that are each among so many of the other's nearest."""
    counts = np.broadcast_to(counts, len(nearest))
    ends = nearest[np.arange(nearest.shape[1]) < counts[:, None]]
    parts = np.ones(len(ends), np.int32), ends, np.append(0, counts.cumsum())
    links = csr_array(parts, shape=(len(nearest),) * 2)
    return links.multiply(links.T)


def _inside_gaps(nearest: np.ndarray, squares: np.ndarray, step: float) -> np.ndarray:
    """Links [2, n] between points that a gap sets apart from their other neighbours.

    Among independent rows, k × log(distance to neighbour k + 1 / distance to neighbour k) is
    exponential with the same mean for every k, whatever the density and the dimension. So each
    gap is tested against those beyond it.
    """
    count, logs = squares.shape[1], np.log(squares)
    ranks, inner = np.arange(1, count, dtype=np.float32), count - OUTER_NEIGHBOURS
    beyond = (ranks * np.diff(logs))[:, ::-1].cumsum(axis=1)[:, ::-1][:, 1 : inner + 1] + 1e-9
    # Coarse values put neighbours in shells, so a gap of one step is none.
    k = ranks[:inner]
    gaps = k * (logs[:, 1 : inner + 1] - np.log(squares[:, :inner] + step**2)).clip(0)
    # Each k is one more try. Small families are the commonest, and get most of the allowance.
    chances = np.log(k * (k + 1)) - (count - 1 - k) * np.log1p(gaps / beyond)
    least = np.exp(chances.min(axis=1))
    sizes = (chances.argmin(axis=1) + 1) * (least <= _false_discovery_bar(least))
    return np.array(_mutual(nearest, sizes).nonzero())


def _loose_families(nearest: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Links [2, n] within families that no gap sets apart, if the table is made of such.

    Among independent rows, the share of a row's k nearest that have it among their own rises
    with k. Among families it peaks at their size, and then falls.
    """
    count, most = nearest.shape
    ranks = np.full((count, count), most, np.uint8)
    np.put_along_axis(ranks, nearest, np.arange(most, dtype=np.uint8), axis=1)
    needed = np.maximum(ranks[nearest, np.arange(count)[:, None]], np.arange(most))
    shares = np.bincount(needed.ravel()).cumsum()[:most] / count / np.arange(1, most + 1)
    sizes = [size for size in LOOSE_SIZES if 3 * size <= most]
    falls = [shares[size - 1] - shares[size : 3 * size].min() for size in sizes]
    size = sizes[int(np.argmax(falls))]
    # Designed experiments and tables of all combinations have such clusters too. But there the
    # labels go on agreeing beyond a cluster, and holding it out would only make a model worse.
    own = np.arange(count)[:, None]
    near, beyond = (
        _agreement(own, each, y) for each in (nearest[:, :1], nearest[:, 2 * size : 4 * size])
    )
    bar = (LOOSE_FALL + 1 / np.sqrt(count)) / (3 if beyond < near * NONE_BEYOND else 1)
    if max(falls) < bar or near < LEAST_AGREEMENT or beyond > near * LITTLE_BEYOND:
        return np.zeros((2, 0), np.int32)
    links = _mutual(nearest, size)
    if size > 3:  # relatives also have relatives in common
        links = (links @ links).multiply(links) >= size / 4
    return np.array(links.nonzero())


def _agreement(one: np.ndarray, other: np.ndarray, y: np.ndarray) -> float:
    """How alike the labels or targets of these pairs of rows are: 0 by chance, and 1 if equal."""
    if y.ndim == 1:
        apart, by_chance = y[one] != y[other], 1 - np.square(np.bincount(y) / len(y)).sum()
    else:
        ranks = np.sort(y[:, 0]).searchsorted(y[:, 0]) / len(y)
        apart, by_chance = np.abs(ranks[one] - ranks[other]), 1 / 3
    return float(1 - apart.mean() / by_chance) if by_chance and apart.size else 0.0


def _false_discovery_bar(chances: np.ndarray) -> float:
    """The greatest chance that still counts as a finding, by Benjamini and Hochberg's rule."""
    ordered = np.sort(chances)
    passing = ordered <= FALSE_SHARE * np.arange(1, len(ordered) + 1) / len(ordered)
    return float(ordered.max(where=passing, initial=-1))
