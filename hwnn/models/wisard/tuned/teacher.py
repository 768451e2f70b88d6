"""A stronger model than the circuit, which labels invented rows near the real ones."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import product

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor
from sklearn.neighbors import NearestNeighbors

from hwnn.inputs.coder import Coder
from hwnn.kernels.chunks import row_chunks, some_rows
from hwnn.models.related.splitter import Fold
from hwnn.models.wisard.tuned.losses import Loss

CENTRES = 800  # of the kernel
GAMMAS = (0.15, 0.8, 4.0)  # over the number of features
RIDGES = (0.003, 0.03, 0.3, 3.0)
TREES = 60
KERNEL_SHARES = (0.3, 0.7)  # never one model alone: the two go wrong on different unseen rows
ONE_HOT = 16  # the commonest categories of a feature, which get a column each
NEIGHBOURS = 32
STRIDE = 1.2  # along the line between two neighbours, as a standard deviation
NOISE = 0.35  # of a number's standard deviation
FEW_ROWS = 800
SWAPPED = 0.3  # the share of categories that come from a neighbour

# From points [rows, columns] to the answers [models, rows, sums] of one or more fitted models.
Models = Callable[[np.ndarray], np.ndarray]


def density(rows: int) -> float:
    """1 for a few rows, and more as they leave smaller gaps to be smoothed over."""
    return max(1, rows / FEW_ROWS) ** 0.5


class Teacher:
    """A blend of kernel ridge and extra trees, whose settings `choose` finds on held-out rows."""

    def __init__(self, coder: Coder, codes: np.ndarray, loss: Loss, sums: int, seed: int) -> None:
        self.coder, self.codes, self.loss, self.seed = coder, codes, loss, seed
        self.wanted = loss.as_matrix(loss.targets, sums)
        self.weights = loss.weights / loss.weights.mean()
        self.numeric = ~coder.categorical
        self.mean = codes[:, self.numeric].mean(axis=0)
        self.spread = codes[:, self.numeric].std(axis=0)
        self.commonest = {
            feature: np.argsort(-np.bincount(codes[:, feature]), kind="stable")[:ONE_HOT]
            for feature in coder.categories
        }
        self.points = self._points(codes)

    def choose(self, folds: list[Fold], judge: Callable[[np.ndarray], float]) -> np.ndarray:
        """The answers to the folds' rows of the blend that has the least loss by a `judge`."""

        def held_out(fit: Callable[[np.ndarray], Models]) -> np.ndarray:
            return np.hstack([fit(train)(self.points[test]) for train, test in folds])

        kernels = np.vstack([held_out(partial(self._kernel, gamma, RIDGES)) for gamma in GAMMAS])
        best = int(np.argmin(list(map(judge, kernels))))
        gamma, ridge = list(product(GAMMAS, RIDGES))[best]
        self.kernel, (trees,) = partial(self._kernel, gamma, [ridge]), held_out(self._trees)
        blends = {share: share * kernels[best] + (1 - share) * trees for share in KERNEL_SHARES}
        self.share = min(blends, key=lambda share: judge(blends[share]))
        return blends[self.share]

    def synthetic_rows(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        """The codes of invented rows, and the chosen blend's answers to them."""
        codes, everything = self._invented(count), np.arange(len(self.points))
        kernel, trees, answers = self.kernel(everything), self._trees(everything), []
        for rows in row_chunks(count, max(CENTRES, self.points.shape[1]), 1 << 21):
            points = self._points(codes[rows]).astype(np.float32)
            answers.append(self.share * kernel(points)[0] + (1 - self.share) * trees(points)[0])
        return codes, np.concatenate(answers)

    def _invented(self, count: int) -> np.ndarray:
        random, codes, numeric = np.random.default_rng(self.seed), self.codes, self.numeric
        search = NearestNeighbors(n_neighbors=min(NEIGHBOURS, len(codes)), algorithm="brute")
        near = search.fit(self.points).kneighbors(self.points, return_distance=False)
        own = np.resize(random.permutation(len(codes)), count)
        first, second = codes[near[own, random.integers(near.shape[1], size=(2, count))]]
        rows = np.where(random.random(first.shape) < SWAPPED, first, codes[own])
        line = first[:, numeric].astype(np.float32) - second[:, numeric]
        moved = codes[own][:, numeric] + random.normal(0, STRIDE, (count, 1)) * line
        moved += random.normal(0, NOISE / density(len(codes)), moved.shape) * self.spread
        rows[:, numeric] = np.rint(moved).clip(0, self.coder.top_codes[numeric])
        return rows

    def _points(self, codes: np.ndarray) -> np.ndarray:
        hot = [codes[:, [feature]] == values for feature, values in self.commonest.items()]
        numbers = codes[:, self.numeric] - self.mean
        return np.hstack([numbers / np.where(self.spread, self.spread, 1), *hot])

    def _kernel(self, gamma: float, ridges: Sequence[float], rows: np.ndarray) -> Models:
        """Ridge regression on Gaussians round the rows, or round some (Nyström's method)."""
        centres, weights = self.points[rows[some_rows(len(rows), CENTRES)]], self.weights[rows]
        likeness = partial(_gaussians, centres, gamma / self.codes.shape[1])
        basis, mean = likeness(self.points[rows]), np.average(self.wanted[rows], 0, weights)
        gram, pull, penalty = (
            basis,
            self.wanted[rows] - mean,
            np.diag(1 / weights[: len(centres)].clip(1e-6)),
        )
        if len(centres) < len(rows):
            root = np.sqrt(weights[:, None])
            gram, pull = (basis := basis * root).T @ basis, basis.T @ (pull * root)
            # The diagonal keeps the system solvable when rows repeat.
            penalty = likeness(centres) + 1e-4 * np.eye(len(centres))
        factors = (cho_factor(gram + ridge * penalty, check_finite=False) for ridge in ridges)
        betas = np.array([cho_solve(factor, pull, check_finite=False) for factor in factors])
        return lambda points: likeness(points) @ betas.astype(points.dtype) + mean

    def _trees(self, rows: np.ndarray) -> Models:
        share = 0.3 if self.points.shape[1] > 12 else 0.7
        kind = ExtraTreesRegressor if self.loss.linear else ExtraTreesClassifier
        forest = kind(TREES, max_features=share, random_state=self.seed)
        forest.fit(self.points[rows], self.loss.targets[rows].squeeze(), self.weights[rows])
        if self.loss.linear:
            return lambda points: forest.predict(points).reshape(1, len(points), -1)
        places = self.loss.as_matrix(forest.classes_, self.wanted.shape[1])  # rows may lack a class
        return lambda points: (forest.predict_proba(points) @ places)[None]


def _gaussians(centres: np.ndarray, gamma: float, points: np.ndarray) -> np.ndarray:
    """In the points' own precision. scikit-learn's widens it, at three times the cost."""
    centres = centres.astype(points.dtype)
    powers = points @ (2 * gamma * centres.T)
    powers -= gamma * np.square(centres).sum(axis=1)
    powers -= gamma * np.square(points).sum(axis=1, keepdims=True)
    return np.exp(powers.clip(-60, 0, out=powers), out=powers)
