"""Solve for the entries by ridge regression: by a kernel for few rows, and by moments for many."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from scipy import linalg

from hwnn.kernels.chunks import row_chunks
from hwnn.layers.scan.grid import Grid
from hwnn.models.calibration import CALIBRATION_ROWS, Unseen
from hwnn.models.elm.ridge import Problem, cholesky, solve
from hwnn.models.parameters import AUTO
from hwnn.models.wisard.scanning.features import Features, Histograms
from hwnn.models.wisard.scanning.problem import Examples

# Added to the diagonal of a kernel, which is about 1, to outweigh float32's rounding errors.
JITTER = 1e-3
LEAST_RIDGE = 4e-6  # of the trace of the moments, likewise
PRODUCT_COLUMNS = 2048  # features in one matrix product: enough for BLAS to run at its best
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


def fit_many(
    examples: Examples, grid: Grid, features: Features, ridge: float
) -> tuple[np.ndarray, np.ndarray, Unseen]:
    """The real-valued entries and bias, in memory that does not grow with the rows.

    Some rows join last, and are first answered by the solution for the others.
    """
    size = len(features) + 1  # the last feature is a constant, which has no penalty
    square, cross = np.zeros((size, size), np.float32, "F"), np.zeros((size, examples.sums))
    most = max(1, min(CHUNK_ROWS, CHUNK_CODES // examples.codes.shape[1]))

    def chunks(rows: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        for some in (rows[part] for part in row_chunks(len(rows), 1, most)):
            own = features.by_ram(Histograms(grid, examples.codes[some]))
            yield some, np.hstack([*own, np.ones((len(some), 1), np.float32)])

    def absorb(rows: np.ndarray) -> list[np.ndarray]:
        """Add the rows, and give each RAM's weights and then the constant's."""
        for some, hidden in chunks(rows):
            root = np.sqrt(examples.weights[some, None], dtype=np.float32)
            hidden *= root
            linalg.blas.ssyrk(1, hidden.T, 1, square, overwrite_c=True)
            cross[:] += hidden.T @ (examples.targets(some) * root).astype(np.float32)
        damped, free = square.copy("F"), np.diag_indices(size - 1)
        damped[free] += max(ridge + JITTER, LEAST_RIDGE * damped[free].sum())
        factor = linalg.cho_factor(damped, overwrite_a=True, check_finite=False)
        weights = linalg.cho_solve(factor, cross.astype(np.float32), check_finite=False)
        return np.split(weights, np.cumsum([len(part.columns) for part in features.parts]))

    early, late = examples.splitter.aside(min(2 * CALIBRATION_ROWS, len(examples) // 8))
    weights = np.vstack(absorb(early)).astype(np.float32)
    unseen = Unseen(late, np.vstack([hidden @ weights for _, hidden in chunks(late)]))
    *own, constant = absorb(np.setdiff1d(np.arange(len(examples)), early))
    entries, bias = features.entries(own)
    return entries, bias + constant[0], unseen
