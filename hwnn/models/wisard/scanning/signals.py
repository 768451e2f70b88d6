"""Train on signals: pick RAMs for what is still unexplained, and solve the entries by ridge."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial

import numpy as np
from scipy import linalg
from threadpoolctl import ThreadpoolController

from hwnn.arithmetic import ceil_div
from hwnn.layers.scan.grid import Grid
from hwnn.layers.scan.kernels import addresses, as_streams
from hwnn.layers.scan.layer import MAX_ENTRY_BITS, reach
from hwnn.models.calibration import Unseen
from hwnn.models.elm.quantiser import narrowest, round_with_feedback
from hwnn.models.elm.ridge import JUDGED_ROWS, Index, Problem, Solution, solve
from hwnn.models.parameters import AUTO
from hwnn.models.related.splitter import Splitter
from hwnn.models.wisard.scanning.kernels import count_visits
from hwnn.models.wisard.scanning.sizing import Sizing, Trained
from hwnn.models.wisard.scanning.wiring import Mix, Wiring

ADDRESS_BITS = 6
# [addresses, tests]: whether each address means that each test has passed.
PASSES = (np.arange(1 << ADDRESS_BITS)[:, None] >> np.arange(ADDRESS_BITS) & 1).astype(np.float32)
RARE_SHARE = 0.02  # of the steps
SHARED_PART = 0.3  # of the scores' variance, beside 1 for the entries' own parts
RARE_COUNT = 0.5  # a test whose count varies by less gets no more weight for it
MOST_TABLES = 96  # RAMs × regions
TRIAL_TABLES, TRIAL_TRIES = 48, 8
REGIONS = (1, 2, 4)
CLEAR_GAIN = 0.85  # more regions must bring the error down to this share
LONGEST_SPAN = 64  # in a long window, also an eighth of it
MIX = Mix(paired=0.9, across=0.1, wide=0.05)
ROUNDS = 4
TRIES = 36
SAMPLE_ROWS, SAMPLE_STEPS = 1024, 1 << 20  # the most that one round looks at
SHRINK = 3  # of a candidate's own fit, which few rows would otherwise flatter
TEST_SHRINK = 3
LEAST_ENTRY_BITS = 3  # what the table budget must leave room for
ROUNDING_LOSS = 0.03  # the share by which narrow entries may raise the held-out squared error

_thread_pools = cache(ThreadpoolController)


class Histograms:
    """How often some rows read each entry of a RAM. The scores are linear in these counts."""

    def __init__(self, grid: Grid, codes: np.ndarray) -> None:
        self.grid, self.streams = grid, as_streams(codes, grid.channels)

    def of(self, tests: np.ndarray) -> np.ndarray:
        visits = self.grid.visits(reach(tests))
        return count_visits(addresses(self.streams, tests), visits, len(tests), self.grid.regions)

    def of_all(self, rams: list[np.ndarray]) -> np.ndarray:
        return np.hstack([self.of(tests) for tests in rams])


class SignalTrainer:
    """The steps of one fit."""

    def __init__(
        self,
        shape: tuple[int, ...],
        codes: np.ndarray,
        labels: np.ndarray,
        weights: np.ndarray,
        splitter: Splitter,
        sizing: Sizing,
        random: np.random.Generator,
    ) -> None:
        self.shape, self.codes, self.labels = shape, codes, labels
        self.weights = None if (weights == 1).all() else weights
        self.splitter, self.random = splitter, random
        self.targets = np.eye(sizing.classes, dtype=np.float32)
        self.thread_pools, steps = _thread_pools(), shape[0]
        self.spans = 2, max(2, min(steps // 2, max(LONGEST_SPAN, steps // 8)))
        whole = Grid.even(shape, (1, 1))
        self.sizing = replace(sizing, spans=self.spans).within(whole, ADDRESS_BITS, MAX_ENTRY_BITS)

    def train(self, entry_bits: int | None, progress: Callable[[float], None]) -> Trained:
        least = entry_bits or LEAST_ENTRY_BITS
        grid = self._choose_regions(least)
        rams = self._most_rams(grid, least)
        wiring = self._wiring(grid)
        rows = self._sample()
        for first in range(0, rams, ceil_div(rams, ROUNDS)):
            misses = self._misses(grid, wiring.rams, rows)
            seen = Histograms(grid, self.codes[rows])
            for ram in range(first, min(rams, first + ceil_div(rams, ROUNDS))):
                tests = self.sizing.tests_for(ram, rams, ADDRESS_BITS)
                self._add_ram(wiring, seen, misses, TRIES, tests)
                progress(0.4 * (ram + 1) / rams)
            rows = self._sample()
        solution, basis = self._solve(grid, wiring.rams, rows, AUTO)
        if len(rows) < len(self.codes):
            rows = np.arange(len(self.codes))
            solution, basis = self._solve(grid, wiring.rams, rows, solution.C, basis)
        progress(0.85)
        widest = entry_bits or self.sizing.widest_entries(grid, rams, ADDRESS_BITS, least)
        entries, bias, bits, step = _rounded(solution, basis, range(least, widest + 1))
        assert solution.sample is not None
        unseen = Unseen(rows[solution.sample.rows], solution.held_out / step)
        return Trained(grid, np.array(wiring.rams), entries, bits, bias, unseen)

    def _wiring(self, grid: Grid) -> Wiring:
        return Wiring(grid, self.codes, self.spans, ADDRESS_BITS, MIX, self.random)

    def _most_rams(self, grid: Grid, entry_bits: int) -> int:
        return self.sizing.most_rams(grid, ADDRESS_BITS, entry_bits, MOST_TABLES // grid.regions)

    def _sample(self) -> np.ndarray:
        most = max(64, min(SAMPLE_ROWS, SAMPLE_STEPS // self.shape[0]), 8 * self.sizing.classes)
        # Only a draw, and no split: it should reach into every group and stretch.
        count = ceil_div(len(self.labels), most)
        return Splitter(self.labels).folds(count, self.random, slice(1))[0].test

    def _choose_regions(self, entry_bits: int) -> Grid:
        """Try each number of regions with as many tables, of RAMs that were chosen in haste."""
        grids = [Grid.even(self.shape, (1, count)) for count in REGIONS if count <= self.shape[0]]
        wiring, rows = self._wiring(grids[0]), self._sample()
        seen, misses = Histograms(grids[-1], self.codes[rows]), self._misses(grids[-1], [], rows)
        for ram in range(min(TRIAL_TABLES, self._most_rams(grids[0], entry_bits))):
            tries = TRIAL_TRIES if ram < TRIAL_TABLES // grids[-1].regions else 1
            self._add_ram(wiring, seen, misses, tries, ADDRESS_BITS * TRIAL_TABLES)
        best, lowest = grids[0], np.inf
        for grid in grids:
            rams = wiring.rams[: len(wiring.rams) // grid.regions]
            if rams and self.sizing.holds(grid, len(rams), ADDRESS_BITS, entry_bits):
                error = float(np.square(self._misses(grid, rams, rows)).sum())
                if error < CLEAR_GAIN * lowest:
                    best, lowest = grid, error
        return best

    def _misses(self, grid: Grid, rams: list[np.ndarray], rows: np.ndarray) -> np.ndarray:
        """What a model trained without each row would leave unexplained of it."""
        targets = self.targets[self.labels[rows]]
        misses = targets - targets.mean(axis=0)
        if rams:
            solution, _ = self._solve(grid, rams, rows, AUTO)
            assert solution.sample is not None
            misses[:] = 0  # folds may leave some rows unscored
            misses[solution.sample.rows] = solution.sample.targets - solution.held_out
        return misses

    def _add_ram(
        self, wiring: Wiring, seen: Histograms, misses: np.ndarray, tries: int, tests: int
    ) -> None:
        """Add the best candidate, and take from `misses` some of what it explains."""

        def fit(candidate: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
            counts = seen.of(candidate)
            passes = _rare_passes(counts.reshape(len(counts), -1, len(PASSES)))
            counts = np.hstack([counts, passes.reshape(len(counts), -1)])
            counts -= counts.mean(axis=0)
            square, cross = counts.T @ counts, counts.T @ misses
            power, own = square.diagonal(), seen.grid.regions << ADDRESS_BITS
            shrinking = SHRINK * (power + 0.3 * power[:own].mean())
            shrinking[own:] = TEST_SHRINK * (power[own:] + len(counts) * RARE_COUNT**2 / 4)
            square.flat[:: len(square) + 1] += shrinking + 1e-3
            weights = linalg.lapack.sposv(square, cross)[1]
            return float((weights * cross).sum()), counts, weights

        # These products are too small for threads, which might also round them another way.
        with self.thread_pools.limit(limits=1):
            _, counts, weights = fit(wiring.add(lambda each: fit(each)[0], tries, tests))
            misses -= 0.5 * counts @ weights

    def _solve(
        self,
        grid: Grid,
        rams: list[np.ndarray],
        rows: np.ndarray,
        C: float | str | None,
        basis: np.ndarray | None = None,
    ) -> tuple[Solution, np.ndarray]:
        """The ridge solution, and the `basis` that turns it into entries."""
        if basis is None:
            basis = _basis(Histograms(grid, self.codes[rows]).of_all(rams))

        def hidden(some: Index) -> np.ndarray:
            return _by_table(Histograms(grid, self.codes[rows[some]]).of_all(rams), basis)

        def targets(some: Index) -> np.ndarray:
            return self.targets[self.labels[rows[some]]].astype(np.float64)

        weights = None if self.weights is None else self.weights[rows]
        nodes, splitter = len(basis) << ADDRESS_BITS, self.splitter.some(rows)
        problem = Problem(len(rows), nodes, hidden, targets, weights, splitter=splitter)
        return solve(problem, C, JUDGED_ROWS), basis


def _by_table(rows: np.ndarray, blocks: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
    """rows @ the matrix that has these `blocks` [tables, addresses, addresses] on its diagonal."""
    out, size = np.empty(rows.shape) if out is None else out, blocks.shape[1]
    for first, block in zip(range(0, rows.shape[1], size), blocks, strict=True):
        out[:, first : first + size] = rows[:, first : first + size] @ block
    return out


def _rare_passes(counts: np.ndarray) -> np.ndarray:
    """[rows, tables, tests]: how often each test passed, if it seldom or nearly always does."""
    passes = (counts.reshape(-1, len(PASSES)) @ PASSES).reshape(*counts.shape[:2], -1)
    share = passes.mean(axis=0) / np.maximum(counts[0].sum(axis=1, keepdims=True), 1)
    return passes * (np.minimum(share, 1 - share) < RARE_SHARE)


def _basis(counts: np.ndarray) -> np.ndarray:
    """For each table, an upper triangular root of the covariance expected of its entries.

    An entry is a part of its own plus a part for each rare test that its address passes. So such
    a test is learnt once, and not anew at every address. Rare addresses may weigh more than
    common ones, but not without bound.
    """
    counts = counts.reshape(len(counts), -1, len(PASSES))
    spread = counts.std(axis=0, dtype=np.float64)
    own = (spread + (spread.mean() or 1)) ** -2.0
    own /= np.linalg.norm(own * spread) or 1
    passes = _rare_passes(counts)
    shared = passes.any(axis=0) / (passes.std(axis=0, dtype=np.float64) + RARE_COUNT)
    shared *= np.sqrt(SHARED_PART / shared.size)
    parts = PASSES * shared[:, None, :]
    covariance = parts @ parts.swapaxes(1, 2) + np.eye(len(PASSES)) * own[:, None] ** 2
    return np.linalg.cholesky(covariance[:, ::-1, ::-1])[:, ::-1, ::-1]


def _rounded(
    solution: Solution, basis: np.ndarray, widths: range
) -> tuple[np.ndarray, np.ndarray, int, float]:
    """The narrowest unsigned entries that hold up on rows left out; their bias, width and step."""
    assert solution.sample is not None
    inverse = np.linalg.inv(basis)
    weights = _by_table(solution.beta.T, basis.swapaxes(1, 2)).T
    factor = _by_table(solution.factor, inverse, solution.factor)
    centred = _by_table(solution.sample.hidden - solution.hidden_mean, inverse)
    misses = solution.sample.targets - solution.held_out
    rounded = cache(partial(round_with_feedback, weights, factor, shared=True))

    def passes(bits: int) -> bool:
        integers, steps = rounded(bits)
        # Feedback hides errors from the training rows; new rows see them by 1 / slack.
        moved = centred @ (integers * steps - weights) / solution.slack
        return bool(np.square(moved).sum() <= ROUNDING_LOSS * np.square(misses).sum())

    bits = narrowest(widths, passes)
    integers, steps = rounded(bits)
    mean_counts = _by_table(solution.hidden_mean[None], inverse)[0]
    bias = solution.target_mean / steps - mean_counts @ integers
    return integers + (1 << bits - 1), bias, bits, float(steps[0])
