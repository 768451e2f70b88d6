"""The one ridge solver: β = (I/C + HᵀWH)⁻¹HᵀWT on centred H and T, with a free output bias."""

from collections.abc import Callable, Iterator
from copy import deepcopy
from dataclasses import dataclass, fields, replace
from functools import cached_property, reduce
from typing import Any, NamedTuple

import numpy as np
from scipy import linalg

from hwnn.kernels.chunks import row_chunks, some_rows
from hwnn.kernels.matmul import BYTE_GRAM_ROWS, gram
from hwnn.models.parameters import is_auto
from hwnn.models.related.splitter import Fold, Splitter, scored_rows

Index = slice | np.ndarray
C_GRID = 2.0 ** np.arange(-12, 25)
CHUNK_ROWS = 4096
JUDGED_ROWS = 2048  # leave-one-out answers are worked out for at most this many rows
ROUNDING = 16 * np.finfo(np.float64).eps  # of a Gram matrix's trace: smaller eigenvalues are noise


class Problem(NamedTuple):
    """H and T are asked for a chunk at a time, so that neither is ever whole in memory."""

    rows: int
    nodes: int
    hidden: Callable[[Index], np.ndarray]  # [rows, nodes], integers or floats
    targets: Callable[[Index], np.ndarray]  # [rows, outputs]
    weights: np.ndarray | None = None  # [rows]
    unit: float = 1.0  # what one step of H is worth, so that C means the same at any width
    splitter: Splitter | None = None  # without one, no rows are related

    def some(self, rows: np.ndarray) -> "Problem":
        return self._replace(
            rows=len(rows),
            hidden=lambda index: self.hidden(rows[index]),
            targets=lambda index: self.targets(rows[index]),
            weights=None if self.weights is None else self.weights[rows],
            splitter=self.splitter and self.splitter.some(rows),
        )

    def without(self, rows: np.ndarray) -> "Problem":
        return self.some(np.delete(np.arange(self.rows), rows))

    def sample(self, rows: np.ndarray) -> "HiddenRows":
        weights = np.ones(len(rows)) if self.weights is None else self.weights[rows]
        return HiddenRows(rows, self.hidden(rows), self.targets(rows), weights)

    def moments(self) -> "Moments":
        in_bytes = self.weights is None and self.hidden(slice(1)).dtype == np.uint8
        parts = (
            Moments.of(
                self.hidden(rows),
                self.targets(rows),
                None if self.weights is None else self.weights[rows],
            )
            for rows in row_chunks(self.rows, 1, BYTE_GRAM_ROWS if in_bytes else CHUNK_ROWS)
        )
        return reduce(Moments.absorb, parts)


class HiddenRows(NamedTuple):
    """Some rows of a ridge problem, with their hidden activations worked out."""

    rows: np.ndarray
    hidden: np.ndarray
    targets: np.ndarray
    weights: np.ndarray


@dataclass
class Moments:
    """All that the primal form needs of the rows. Sums of unweighted integers are exact."""

    weight: Any
    hidden_sum: np.ndarray
    target_sum: np.ndarray
    gram: np.ndarray  # HᵀWH
    cross: np.ndarray  # HᵀWT

    @classmethod
    def of(cls, H: np.ndarray, T: np.ndarray, weights: np.ndarray | None = None) -> "Moments":
        nodes = H.shape[1]
        if weights is None and H.dtype == T.dtype == np.uint8 and T.shape[1] <= nodes:
            whole = gram(np.hstack([H, T, np.ones((len(H), 1), np.uint8)]))  # one product for all
            top, sums = whole[:nodes], whole[-1]
            return cls(len(H), sums[:nodes], sums[nodes:-1], top[:, :nodes], top[:, nodes:-1])
        square = gram(H if weights is None else H * np.sqrt(weights)[:, None])
        weights = np.ones(len(H)) if weights is None else weights
        products = H.T @ np.column_stack([T * weights[:, None], weights])
        return cls(weights.sum(), products[:, -1], weights @ T, square, products[:, :-1])

    def absorb(self, other: "Moments", sign: int = 1) -> "Moments":
        """Add other rows in place, or with a sign of -1 take them out."""
        for field in fields(self):
            total, part = getattr(self, field.name), getattr(other, field.name)
            total += part if sign > 0 else -part
            setattr(self, field.name, total)
        return self

    def centred_gram(self) -> np.ndarray:
        square = np.outer(self.hidden_sum, self.hidden_sum / -self.weight)
        square += self.gram
        return square


@dataclass
class Solution:
    """Outputs are (H - hidden_mean) @ beta + target_mean, with H in its own steps."""

    beta: np.ndarray
    hidden_mean: np.ndarray
    target_mean: np.ndarray
    C: float | None
    make_factor: Callable[[], np.ndarray]
    sample: HiddenRows | None = None  # the judged rows, for which the next two are given
    held_out: Any = None  # what a model trained without each row would answer for it
    slack: Any = None  # 1 - leverage: how little each row decides its own answer

    @property
    def bias(self) -> np.ndarray:
        return self.target_mean - self.hidden_mean @ self.beta

    @cached_property
    def factor(self) -> np.ndarray:
        """Upper triangular R: moving β by δ costs ‖Rδ‖² of the ridge objective."""
        return self.make_factor()


def solve(problem: Problem, C: Any, judged: int = 0) -> Solution:
    """`C` is a number, "auto" for the least leave-one-out error, or None for the pseudo-inverse.

    Leave-one-out answers are worked out for at least the `judged` number of rows. Where rows are
    related, folds stand in for leaving one out.
    """
    wanted = JUDGED_ROWS if is_auto(C) else judged
    if wanted and problem.splitter and (folds := problem.splitter.needed_folds()):
        return _solve_with_folds(problem, C, folds)
    return _solve(problem, C, some_rows(problem.rows, wanted) if wanted else None)


def _solve(
    problem: Problem, C: Any, judged: np.ndarray | None, moments: Moments | None = None
) -> Solution:
    if problem.rows <= problem.nodes:
        everything = problem.sample(np.arange(problem.rows))
        return _solve_dual(everything, C, problem.unit, judged is not None)
    sample = None if judged is None else problem.sample(judged)
    return solve_moments(moments or problem.moments(), C, problem.unit, sample)


def _solve_with_folds(problem: Problem, C: Any, folds: list[Fold]) -> Solution:
    folds = [Fold(train, test[some_rows(len(test), JUDGED_ROWS)]) for train, test in folds]
    order = np.argsort(rows := scored_rows(folds))
    whole, by_fold = None, []
    for fold in folds:
        moments, whole = _fold_moments(problem, fold.train, whole)
        by_fold.append(_fold_answers(problem, fold, C, moments))
    answers = np.hstack(by_fold)[:, order]
    weights = np.ones(len(rows)) if problem.weights is None else problem.weights[rows[order]]
    targets = problem.targets(rows[order])
    best = int(np.argmin([weights @ np.square(each - targets).sum(axis=1) for each in answers]))
    C, held_out = float(C_GRID[best]) if is_auto(C) else C, answers[best].astype(np.float64)
    solution = _solve(problem, C, rows := rows[order], whole)
    assert solution.sample is not None
    kept = np.isin(solution.sample.rows, rows)  # the dual form judges every row
    sample = HiddenRows(*(part[kept] for part in solution.sample))
    return replace(solution, sample=sample, held_out=held_out, slack=solution.slack[kept])


def _fold_moments(
    problem: Problem, train: np.ndarray, whole: Moments | None
) -> tuple[Moments | None, Moments | None]:
    """The moments of a fold's training rows, if it takes the primal form, and those of all rows.

    Once the `whole` problem's are known, only the rows that a fold leaves out need a pass.
    """
    if len(train) <= problem.nodes:
        return None, whole
    if problem.weights is not None:
        # Taking out a row of great weight would leave only rounding errors of the others.
        return problem.some(train).moments(), None
    left_out = problem.without(train).moments()
    if whole is not None:
        return deepcopy(whole).absorb(left_out, -1), whole
    moments = problem.some(train).moments()
    return moments, left_out.absorb(moments)


def _fold_answers(problem: Problem, fold: Fold, C: Any, moments: Moments | None) -> np.ndarray:
    """[values of C, scored rows, outputs]: for "auto", at every value of the grid."""
    part, hidden = problem.some(fold.train), problem.hidden(fold.test)
    if moments is None:
        system, hidden_mean, mean, centred = _dual(part.sample(np.arange(part.rows)), part.unit)
        probes = (hidden - hidden_mean) @ centred.T
    else:
        system, hidden_mean, mean = _primal(moments, part.unit)
        probes = hidden - hidden_mean
    answers = system.along_grid(probes) if is_auto(C) else [probes @ system.solve(C)[0]]
    return np.array([each + mean for each in answers], np.float32)


def solve_moments(
    moments: Moments, C: Any, unit: float = 1.0, sample: HiddenRows | None = None
) -> Solution:
    """The primal form. "auto", and leave-one-out answers, need a sample of the counted rows."""
    system, hidden_mean, target_mean = _primal(moments, unit)
    if sample is not None:
        root = np.sqrt(sample.weights)[:, None]
        targets, share = (sample.targets - target_mean) * root, sample.weights / moments.weight
        system.probes = (sample.hidden - hidden_mean) * root
        system.misses = lambda _, fitted, leverage: (targets - fitted, 1 - share - leverage)
    beta, C, ridge = system.solve(C)
    solution = Solution(beta, hidden_mean, target_mean, C, lambda: system.factor(ridge))
    return solution if sample is None else _judged(solution, sample, *system.left_out)


def _primal(moments: Moments, unit: float) -> tuple["_System", np.ndarray, np.ndarray]:
    """The system, and the means of H and T."""
    hidden_mean, target_mean = (
        s / moments.weight for s in (moments.hidden_sum, moments.target_sum)
    )
    right = moments.cross - np.outer(moments.hidden_sum, target_mean)
    system = _System(moments.centred_gram(), right, np.trace(moments.gram), unit)
    return system, hidden_mean, target_mean


def _dual(sample: HiddenRows, unit: float) -> tuple["_System", np.ndarray, np.ndarray, np.ndarray]:
    """The same, and the centred rows, which turn the system's solution into β."""
    share, root = sample.weights / sample.weights.sum(), np.sqrt(sample.weights)[:, None]
    hidden_mean, target_mean = share @ sample.hidden, share @ sample.targets
    centred = (sample.hidden - hidden_mean) * root
    kernel = centred @ centred.T
    trace = np.trace(kernel) + sample.weights.sum() * hidden_mean @ hidden_mean
    # Centring leaves one direction empty. Filling it changes no answer, and keeps the sums sound.
    filler = trace / len(kernel) + 1
    kernel += filler * np.sqrt(np.outer(share, share))
    system = _System(kernel, (sample.targets - target_mean) * root, trace + filler, unit)
    system.misses = lambda ridge, alpha, diagonal: (
        ridge * alpha,
        ridge * (diagonal - share / (filler + ridge)),
    )
    return system, hidden_mean, target_mean, centred


def _solve_dual(sample: HiddenRows, C: Any, unit: float, judged: bool) -> Solution:
    system, hidden_mean, target_mean, centred = _dual(sample, unit)
    if judged:
        system.probes = np.eye(len(centred))
    alpha, C, ridge = system.solve(C)
    solution = Solution(
        centred.T @ alpha, hidden_mean, target_mean, C, lambda: cholesky(gram(centred), ridge)
    )
    return _judged(solution, sample, *system.left_out) if judged else solution


def _judged(
    solution: Solution, sample: HiddenRows, misses: np.ndarray, slack: np.ndarray
) -> Solution:
    root = np.sqrt(np.where(sample.weights > 0, sample.weights, 1))[:, None]
    solution.sample, solution.slack = sample, slack
    solution.held_out = sample.targets - misses / root
    return solution


def cholesky(square: np.ndarray, ridge: float) -> np.ndarray:
    """Upper R with RᵀR = square + ridge × I. The ridge grows if rounding left that indefinite."""
    while True:
        damped = square.copy()
        damped.flat[:: len(square) + 1] += ridge
        lower, failed = linalg.lapack.dpotrf(damped.T, lower=True, overwrite_a=True)
        if not failed or not np.isfinite(ridge):
            return lower.T
        ridge = max(100 * ridge, ROUNDING)


class _System:
    """(square + ridge × I) x = right, in either form.

    With `probes` P it also leaves rows out: `misses` turns the ridge, P x and the diagonal of
    P (square + ridge × I)⁻¹ Pᵀ into the rows' residuals and their slack.
    """

    probes: np.ndarray | None = None
    misses: Callable[[float, np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]
    left_out: tuple[np.ndarray, np.ndarray]

    def __init__(self, square: np.ndarray, right: np.ndarray, trace: float, unit: float) -> None:
        self.square, self.right, self.unit = square, right, unit
        self.noise = ROUNDING * (trace or 1.0)
        self._factor: np.ndarray | None = None

    def factor(self, ridge: float) -> np.ndarray:
        if self._factor is None:
            self._factor = cholesky(self.square, ridge)
        return self._factor

    def solve(self, C: Any) -> tuple[np.ndarray, float | None, float]:
        """x, the C used, and its ridge."""
        if C is None or is_auto(C):
            return self._solve_by_spectrum(C)
        ridge = self._ridge(C)
        lower = self.factor(ridge).T
        x = linalg.cho_solve((lower, True), self.right, check_finite=False)
        if self.probes is not None:
            whitened = linalg.solve_triangular(lower, self.probes.T, lower=True, check_finite=False)
            self._leave_out(ridge, self.probes @ x, np.einsum("ij,ij->j", whitened, whitened))
        return x, float(C), ridge

    def along_grid(self, probes: np.ndarray) -> Iterator[np.ndarray]:
        """probes @ x for each C of the grid."""
        values, vectors, right = self._spectrum()
        probes = probes @ vectors
        return (probes @ (right / (values + self._ridge(C))[:, None]) for C in C_GRID)

    def _spectrum(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The eigenvalues, the eigenvectors, and the right side in their basis."""
        values, vectors = linalg.eigh(self.square, driver="evd", check_finite=False)
        return np.maximum(values, 0), vectors, vectors.T @ self.right

    def _solve_by_spectrum(self, C: Any) -> tuple[np.ndarray, float | None, float]:
        values, vectors, right = self._spectrum()
        if self.probes is not None:
            probes = self.probes @ vectors
            squares = probes**2

            def error(candidate: float | None) -> float:
                ridge = self._ridge(candidate)
                inverse = 1 / (values + ridge)
                return self._leave_out(
                    ridge, probes @ (right * inverse[:, None]), squares @ inverse
                )

            C = None if C is None else float(min(C_GRID, key=error))
            error(C)
        ridge = self._ridge(C)
        divisors = np.where(values > ridge, values, np.inf) if C is None else values + ridge
        return vectors @ (right / divisors[:, None]), C, ridge

    def _ridge(self, C: float | None) -> float:
        return self.noise if C is None else min(max(1 / C / self.unit**2, self.noise), 1e200)

    def _leave_out(self, ridge: float, fitted: np.ndarray, diagonal: np.ndarray) -> float:
        residuals, slack = self.misses(ridge, fitted, diagonal)
        slack = np.maximum(slack, ROUNDING)[:, None]
        self.left_out = residuals / slack, slack
        return float(np.square(self.left_out[0]).sum())
