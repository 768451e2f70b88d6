"""Find rows that were made on the line between two others, as SMOTE makes them."""

import numpy as np

from hwnn.arithmetic import ceil_div
from hwnn.kernels.chunks import row_chunks, some_rows
from hwnn.models.related.neighbours import neighbours, parts_of
from hwnn.models.related.points import Points

BEND = 0.03  # radians by which a file's rounding may bend a line at a row
ROUNDING = 0.003  # standard deviations; a row that lies close to a parent may be off by so much
FEWEST_AXES = 4  # along which a line must run; in fewer, measured rows line up by chance
LEAST_MOVE = 0.01  # of a line's length, for an axis to count as one that it runs along
NEAREST = 40  # of a row's neighbours, among which its parents are sought
PROBED_ROWS, PROBED_PARTS = 96, 4
LEAST_SHARE = 0.08  # of the probed rows of one part must lie on such lines
FEWEST_ROWS, FEWEST_IN_CLASS = 40, 20
ROUNDS = 4


def find_parents(points: Points, classes: np.ndarray) -> np.ndarray | None:
    """[rows, 2]: the two rows that each lies between, or itself twice. None if no row does."""
    rows, axes = np.arange(len(classes)), np.count_nonzero(~points.texts)
    if axes < FEWEST_AXES or len(rows) < FEWEST_ROWS:
        return None

    def places(some: np.ndarray) -> np.ndarray:
        return points.at(some)[:, :axes]

    parts = parts_of(rows, points.bearings)
    probed = parts[:: ceil_div(len(parts), PROBED_PARTS)]
    count = PROBED_ROWS // len(probed)
    probes = (_ends(places(part), some_rows(len(part), count), 0) for part in probed)
    if not any(np.not_equal(*ends.T).mean() >= LEAST_SHARE for ends in probes):
        return None
    parents, everywhere = np.column_stack([rows, rows]), places(rows)
    # Made rows crowd their parents out of each other's neighbours. So each round takes away those
    # that it finds, and the next sees farther.
    sizes = np.bincount(classes)
    for turn in range(ROUNDS):
        left = rows[np.equal(*parents.T)]
        counts = np.bincount(classes[left], minlength=len(sizes))
        searched = (counts >= FEWEST_IN_CLASS) & (turn == 0 or counts <= (1 - LEAST_SHARE) * sizes)
        for label in np.flatnonzero(searched):
            for part in parts_of(left[classes[left] == label], points.bearings, turn):
                ends = _ends(everywhere[part], np.arange(len(part)), ROUNDING if turn > 1 else 0)
                parents[part] = part[ends]
    for side in (0, 1) * ROUNDS:  # an end that was itself made gives way to its own farther end
        beyond = parents[parents[:, side]]
        apart = np.square(everywhere[beyond] - everywhere[parents[:, [1 - side]]]).sum(axis=2)
        parents[:, side] = beyond[rows, apart.argmax(axis=1)]
    # Readings along a smooth path lie between their neighbours too, but not between its far ends.
    made = _bends(everywhere[parents] - everywhere[:, None], ROUNDING)[:, 0, 1] < 2
    made &= ~made[parents].any(axis=1)
    return np.where(made[:, None], parents, rows[:, None]) if made.any() else None


def _ends(places: np.ndarray, some: np.ndarray, rounding: float) -> np.ndarray:
    """For some points, the two neighbours that each lies most exactly between, or itself twice."""
    ends = np.column_stack([some, some])
    for chunk in row_chunks(len(some), NEAREST * max(NEAREST, places.shape[1])):
        own = some[chunk]
        nearest = neighbours(places, own)[0][:, :NEAREST]
        bends = _bends(places[nearest] - places[own, None], rounding).reshape(len(own), -1)
        pairs = np.column_stack(np.divmod(bends.argmin(axis=1), nearest.shape[1]))
        between = bends.min(axis=1, keepdims=True) < 1
        ends[chunk] = np.where(between, np.take_along_axis(nearest, pairs, 1), ends[chunk])
    return ends


def _bends(ways: np.ndarray, rounding: float) -> np.ndarray:
    """How much the line between two other points bends at each, as a share of what is allowed.

    `ways` [points, others, axes] lead from the points to the others. The result is [points, others,
    others], and infinite where the point does not lie between the two.
    """
    lengths = np.linalg.norm(ways, axis=2).clip(1e-9)
    directions = ways / lengths[..., None]
    directions[(np.abs(directions) > LEAST_MOVE).sum(axis=2) < FEWEST_AXES] = 0
    cosines = directions @ directions.transpose(0, 2, 1)
    allowed = BEND + rounding / np.minimum(lengths[:, None], lengths[..., None])
    return np.where(cosines < -0.5, np.sqrt(2 * (1 + cosines).clip(0)) / allowed, np.inf)
