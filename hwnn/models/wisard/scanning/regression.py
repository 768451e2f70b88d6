"""Solve for the entries by ridge regression: by a kernel of the rows, or by moments for many."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import deepcopy
from functools import partial
from itertools import chain

import numpy as np
from scipy import linalg
from sklearn.linear_model import LogisticRegression

from hwnn.kernels.chunks import row_chunks, some_rows
from hwnn.layers.scan.grid import Grid
from hwnn.models.calibration import CALIBRATION_ROWS, Unseen
from hwnn.models.elm.ridge import Problem, cholesky, solve
from hwnn.models.parameters import AUTO
from hwnn.models.related.splitter import Fold
from hwnn.models.wisard.scanning.features import Features, Histograms
from hwnn.models.wisard.scanning.problem import Examples

# Added to the diagonal of a kernel, which is about 1, to outweigh float32's rounding errors.
JITTER = 1e-3
LEAST_RIDGE = 4e-6  # of the trace of the moments, likewise
# The moments of so many rows are near those of any more, which then take a few quick passes.
ROWS_A_FEATURE, REFINEMENTS = 5, 3
STACKING_C = 2.5  # the inverse of its penalty; ten times less of that did worse on new speakers
PRODUCT_COLUMNS = 1024  # features in one matrix product: enough for BLAS to run at its best
CHUNK_ROWS, CHUNK_CODES = 512, 1 << 22  # bound the memory of a pass over many rows


class KernelFit:
    """The ridge solution for some examples, with the penalty that their held-out answers choose."""

    def __init__(
        self, examples: Examples, grid: Grid, rams: Sequence[np.ndarray], few_rows: bool
    ) -> None:
        self.examples, self.seen = examples, Histograms(grid, examples.codes)
        self.features = Features(self.seen, rams, few_rows)
        kernel = np.zeros((len(examples), len(examples)))
        for block in _blocks(self.features.by_ram(self.seen)):
            kernel += block @ block.T
        # Any rows whose products are the kernel stand in for the features, and are far fewer.
        self.root = cholesky(kernel, JITTER).T
        weights = None if (examples.weights == 1).all() else examples.weights
        count, splitter = len(examples), examples.splitter
        problem = Problem(
            count, count, self.root.__getitem__, examples.targets, weights, 1, splitter
        )
        self.solution = solve(problem, AUTO)
        assert self.solution.sample is not None
        self.unseen = Unseen(self.solution.sample.rows, self.solution.held_out)

    def misses(self) -> np.ndarray:
        """What a model trained without each row leaves unexplained of it; 0 if it was not tried."""
        misses, (rows, answers) = np.zeros((len(self.examples), self.examples.sums)), self.unseen
        misses[rows] = self.examples.targets(rows) - answers
        return misses

    def entries(self) -> tuple[np.ndarray, np.ndarray]:
        """The real-valued entries and bias."""
        duals = linalg.solve_triangular(self.root.T, self.solution.beta).astype(np.float32)
        weights = [own.T @ duals for own in self.features.by_ram(self.seen)]
        entries, bias = self.features.entries(weights)
        return entries, bias + self.solution.bias


def _blocks(parts: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    """The same columns, joined into fewer and wider matrices."""
    waiting: list[np.ndarray] = []
    for part in parts:
        waiting.append(part)
        if sum(each.shape[1] for each in waiting) >= PRODUCT_COLUMNS:
            yield np.hstack(waiting)
            waiting = []
    if waiting:
        yield np.hstack(waiting)


class HalfSquare:
    """A symmetric matrix in single precision, of which LAPACK's packed format keeps only half."""

    def __init__(self, size: int) -> None:
        self.size, self.packed = size, np.zeros(size * (size + 1) // 2, np.float32)
        # The columns of the later half are whole, with the earlier half's turned over below them.
        half, height, own = size // 2, size | 1, np.arange(size)
        self._diagonal = own + np.where(own < half, own * height + half + 1, (own - half) * height)

    def add_products(self, rows: np.ndarray) -> None:
        """Add `rows @ rows.T`."""
        laid, trans = (rows, "N") if rows.flags.f_contiguous else (rows.T, "T")
        given = self.size, rows.shape[1], 1, laid, 1, self.packed
        linalg.lapack.ssfrk(*given, trans=trans, overwrite_c=True)

    def solver(self, ridge: float) -> Callable[[np.ndarray], np.ndarray]:
        """Add a ridge, and turn the matrix into its own factor."""
        trace = float(self.packed[self._diagonal].sum())
        self.packed[self._diagonal] += max(ridge + JITTER, LEAST_RIDGE * trace)
        factor = linalg.lapack.spftrf(self.size, self.packed, overwrite_a=True)[0]
        return lambda right: linalg.lapack.spftrs(self.size, factor, right)[0]

    def inverse_diagonal(self) -> np.ndarray:
        """Once `solver` has factored the matrix. That solver is then spent."""
        return linalg.lapack.spftri(self.size, self.packed, overwrite_a=True)[0][self._diagonal]


def fit_wide(
    examples: Examples, grid: Grid, features: Features, ridge: float
) -> tuple[np.ndarray, np.ndarray, Unseen]:
    """As `fit_many`, for fewer rows than features.

    What the other rows would answer for some follows from that block of the kernel's inverse.
    """
    count, seen = len(examples), Histograms(grid, examples.codes)
    root = np.sqrt(examples.weights[:, None], dtype=np.float32)
    kernel = HalfSquare(count)
    for block in _blocks(chain(features.by_ram(seen), [np.ones_like(root)])):
        block *= root
        kernel.add_products(block)
    solver = kernel.solver(ridge)
    duals = solver(examples.targets() * root)

    early, late = _aside(examples)
    out = np.setdiff1d(np.arange(count), early)
    inverse = solver(np.arange(count)[:, None] == out)[out]
    misses = (linalg.solve(inverse, duals[out]) / root[out])[out.searchsorted(late)]
    entries, bias = features.entries([own.T @ (duals * root) for own in features.by_ram(seen)])
    bias, answers = bias + (duals * root).sum(axis=0), examples.targets(late) - misses
    if grid.is_image and examples.has_classes and 2 < examples.sums == len(set(examples.y)):
        left_out = examples.targets() - duals / root / kernel.inverse_diagonal()[:, None]
        mix, lift = _stacked(left_out, examples)
        entries, bias, answers = entries @ mix, bias @ mix + lift, answers @ mix + lift
    return entries, bias, Unseen(late, answers)


def _stacked(answers: np.ndarray, examples: Examples) -> tuple[np.ndarray, np.ndarray]:
    """A matrix and a bias that turn held-out answers into better ones of about their size.

    Least squares slights a class of many sorts, such as "any other word". Logistic regression on
    its answers mends that (Wolpert's stacking), and costs the circuit nothing.
    """
    fit = LogisticRegression(C=STACKING_C, max_iter=300).fit(answers, examples.y, examples.weights)
    size = np.linalg.norm(fit.coef_) / np.sqrt(examples.sums - 1) or 1
    return fit.coef_.T / size, fit.intercept_ / size + 1 / examples.sums


def _aside(examples: Examples) -> Fold:
    return examples.splitter.aside(min(2 * CALIBRATION_ROWS, len(examples) // 8))


def fit_many(
    examples: Examples, grid: Grid, features: Features, ridge: float
) -> tuple[np.ndarray, np.ndarray, Unseen]:
    """The real-valued entries and bias, in memory that does not grow with the rows.

    Some rows join last, and are first answered by the solution for the others.
    """
    size = len(features) + 1  # the last feature is a constant
    square, cross = HalfSquare(size), np.zeros((size, examples.sums))
    most = max(1, min(CHUNK_ROWS, CHUNK_CODES // examples.codes.shape[1]))

    def chunks(rows: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        for some in (rows[part] for part in row_chunks(len(rows), 1, most)):
            own = features.by_ram(Histograms(grid, examples.codes[some]))
            yield some, np.hstack([*own, np.ones((len(some), 1), np.float32)])

    def weighed(rows: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The features and the targets, each times the root of its row's weight."""
        for some, hidden in chunks(rows):
            root = np.sqrt(examples.weights[some, None], dtype=np.float32)
            hidden *= root
            yield hidden, (examples.targets(some) * root).astype(np.float32)

    def absorb(rows: np.ndarray) -> None:
        for hidden, targets in weighed(rows):
            square.add_products(hidden.T)
            cross[:] += hidden.T @ targets

    early, late = _aside(examples)
    absorbed = early[some_rows(len(early), ROWS_A_FEATURE * size)]
    absorb(absorbed)
    weights = deepcopy(square).solver(ridge)(cross)
    unseen = Unseen(late, np.vstack([hidden @ weights for _, hidden in chunks(late)]))
    others = np.setdiff1d(np.arange(len(examples)), absorbed)
    if len(absorbed) < len(early):
        weights = _refined(weights, square.solver(ridge), partial(weighed, others))
    else:
        absorb(others)
        weights = square.solver(ridge)(cross)
    *own, constant = np.split(weights, np.cumsum([len(part.columns) for part in features.parts]))
    entries, bias = features.entries(own)
    return entries, bias + constant[0], unseen


def _refined(
    weights: np.ndarray,
    solver: Callable[[np.ndarray], np.ndarray],
    others: Callable[[], Iterator[tuple[np.ndarray, np.ndarray]]],
) -> np.ndarray:
    """Bring `others` into some rows' solution, by conjugate gradients that their solver guides."""
    slope = sum(hidden.T @ (targets - hidden @ weights) for hidden, targets in others())
    direction, pushed, before = 0 * weights, 0 * weights, np.inf
    for _ in range(REFINEMENTS):
        guided = solver(np.asarray(slope))
        gain = (slope * guided).sum(axis=0) + 1e-30
        # `pushed` is the direction times the matrix that the solver inverts.
        direction, pushed = guided + gain / before * direction, slope + gain / before * pushed
        bent = pushed + sum(hidden.T @ (hidden @ direction) for hidden, _ in others())
        step, before = gain / ((direction * bent).sum(axis=0) + 1e-30), gain
        weights, slope = weights + step * direction, slope - step * bent
    return weights
