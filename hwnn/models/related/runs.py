"""Find how far likeness reaches among neighbouring rows, as in a log of one run after another."""

import numpy as np
from scipy import fft

from hwnn.arithmetic import ceil_div
from hwnn.kernels.chunks import some_rows
from hwnn.models.related.points import Points, numbers

FEWEST_ROWS = 40
PAIRS = 1024  # of rows, on which each distance's correlation is measured
ALIKE = 0.3  # the mean correlation of neighbours, from which rows are related
WEAKLY_ALIKE = 0.08  # is enough where labels come in runs too, since knowing the run then tells
ONE_ALIKE = 0.8  # or that of any one column, which alone can tell a model where a row stands
FADED = 0.15  # of the neighbours' correlation: rows that keep less are unrelated
ONE_WAY = 0.9  # of a column's changes, if the file was sorted by it
TREND_DEGREE = 5
RARE_ROWS = 4
SHIFTED_PAIRS, SHIFTED_ALIKE = 32, 0.5


def find_reach(
    points: Points, rows: np.ndarray, y: np.ndarray, classes: np.ndarray, shape: tuple[int, ...]
) -> int:
    """How many places apart `rows` must lie to be unrelated; 0 if neighbours already are.

    Rows are compared within their class, since a file that is sorted by class relates none.
    """
    if len(rows) < FEWEST_ROWS:
        return 0
    order = np.argsort(classes[rows], kind="stable")
    own = classes[rows[order]]
    sizes = np.bincount(own)
    firsts = sizes.cumsum() - sizes

    def described(places: np.ndarray) -> np.ndarray:
        chosen = rows[order[places]]
        levels = _levels(points, chosen, shape) if len(shape) == 2 else points.at(chosen)
        return levels.astype(np.float64)

    def pairs(lag: int) -> np.ndarray:
        places = np.flatnonzero(own[lag:] == own[:-lag])
        return places[some_rows(len(places), PAIRS)]

    if len(near := pairs(1)) < FEWEST_ROWS // 2:
        return 0
    # Sorting puts like rows together and relates none. So a sorted column goes, and with it
    # the smooth trend that it gives to the others.
    values, following = described(near), described(near + 1)
    by_column = _sorted(values, following)
    targets = [
        y[rows[order[each]]].reshape(len(near), -1).astype(float) for each in (near, near + 1)
    ]
    degree = TREND_DEGREE if by_column.any() or _sorted(*targets).any() else 0

    def trends(places: np.ndarray) -> np.ndarray:
        depths = (places - firsts[own[places]]) / sizes[own[places]]
        return np.polynomial.legendre.legvander(2 * depths - 1, degree)

    fits, basis = np.zeros((len(sizes), degree + 1, values.shape[1])), trends(near)
    for label in np.unique(own[near]):
        mine = own[near] == label
        fits[label] = np.linalg.lstsq(basis[mine], (values[mine] + following[mine]) / 2)[0]

    def residuals(places: np.ndarray) -> np.ndarray:
        return described(places) - np.einsum("rd,rdc->rc", trends(places), fits[own[places]])

    def correlations(places: np.ndarray, lag: int) -> np.ndarray:
        one, other = residuals(places), residuals(places + lag)
        one, other = (each - each.mean(axis=0) for each in (one, other))
        sizes = np.square(one) + np.square(other)
        # A column that varies in a handful of rows alone says nothing.
        telling = ~by_column & (sizes.sum(axis=0) > RARE_ROWS * sizes.max(axis=0) + 1e-6)
        return np.where(
            telling, 2 * (one * other).sum(axis=0) / sizes.sum(axis=0).clip(1e-9), np.nan
        )

    first = correlations(near, 1)
    columns = ~np.isnan(first)
    if not columns.any():
        return 0
    alike = WEAKLY_ALIKE if _labels_come_in_runs(y[rows]) or _labels_come_in_runs(y) else ALIKE
    if first[columns].mean() < alike + 2 / np.sqrt(len(near) * columns.sum()):
        columns = first > ONE_ALIKE + 1 / np.sqrt(len(near))
    if not columns.any():
        return 0
    lag = 2
    while len(places := pairs(lag)) >= FEWEST_ROWS // 2:
        if np.nan_to_num(correlations(places, lag)[columns]).mean() < FADED * first[columns].mean():
            break
        near, lag = places, lag + max(1, lag // 3)
    return int(lag * np.median(order[near + 1] - order[near]))


def _labels_come_in_runs(y: np.ndarray) -> bool:
    """Whether most rows repeat the label before, but the file is not just sorted by class."""
    stretches = 1 + np.count_nonzero(np.diff(y.reshape(len(y), -1)[:, 0]))
    shares = np.unique(y.reshape(len(y), -1)[:, 0], return_counts=True)[1] / len(y)
    return bool(2 * len(shares) <= stretches < len(y) * (1 - np.square(shares).sum()) / 2)


def _sorted(values: np.ndarray, following: np.ndarray) -> np.ndarray:
    """For each column, whether nearly all its changes from row to row go one way."""
    rises, falls = (following > values).sum(axis=0), (following < values).sum(axis=0)
    return np.maximum(rises, falls) > ONE_WAY * (rises + falls) + 1


def _levels(points: Points, rows: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Windows of one run differ step by step, but share each channel's level and strength."""
    steps = max(2, min(shape[0], 256 // shape[1]))
    windows = _finite(numbers(points.table, rows, slice(steps * shape[1])))
    windows = windows.reshape(len(rows), -1, shape[1])
    roughness = np.abs(np.diff(windows, axis=1)).sum(axis=1)
    return np.hstack([windows.mean(axis=1), np.log(windows.std(axis=1) + 1e-30), roughness])


def _finite(cells: np.ndarray) -> np.ndarray:
    return np.nan_to_num(cells).clip(-1e30, 1e30)


def find_shifted_reach(points: Points, rows: np.ndarray, classes: np.ndarray) -> int:
    """The same for windows in order that overlap, but were each scaled or given noise."""
    width, near = points.table.width, np.flatnonzero(np.diff(classes[rows]) == 0)
    if width < 16 or len(near) < FEWEST_ROWS:
        return 0
    near = near[some_rows(len(near), SHIFTED_PAIRS)]
    cells = _finite(numbers(points.table, rows[np.append(near, near + 1)], slice(None)))
    cells -= cells.mean(axis=1, keepdims=True)
    cells /= cells.std(axis=1, keepdims=True) + 1e-30
    own, following = np.split(fft.rfft(cells, 2 * width), 2)
    # Less the likeness to another row of the class, which any shape that they all have gives too.
    by_class = np.argsort(classes[rows[near]], kind="stable")
    products = own[by_class] * (following[by_class] - np.roll(following[by_class], 2, 0)).conj()
    shifts = np.arange(1, width * 3 // 4 + 1)
    likeness = fft.irfft(products.mean(axis=0))[shifts] / (width - shifts)
    return ceil_div(width, int(shifts[likeness.argmax()])) if likeness.max() > SHIFTED_ALIKE else 0
