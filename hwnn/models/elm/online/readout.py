"""Choose C and the width of β from the solver's sums alone, since the rows may be gone."""

import math

import numpy as np
from scipy import linalg

from hwnn.limits import MAX_WEIGHT_BITS
from hwnn.models.elm.ridge import C_GRID, Moments, Solution

CAUTION = 1.2  # on the degrees of freedom: plain GCV can fall for a fit through every row
ROUNDING_SHARE = 0.002  # of the ridge objective, that rounding β may add


def _centred(sums: Moments) -> tuple[np.ndarray, float]:
    """HᵀWT and the targets' sum of squares, both centred. Targets are 0 or 1."""
    mean = sums.target_sum / sums.weight
    return sums.cross - np.outer(sums.hidden_sum, mean), float(sums.target_sum @ (1 - mean))


def cross_validated_c(sums: Moments, rows: int, unit: float) -> float:
    """The power of two with the least generalised cross-validation (GCV) error."""
    right, total = _centred(sums)
    values, vectors = linalg.eigh(sums.centred_gram(), driver="evd", check_finite=False)
    values, energy = values.clip(0), np.square(vectors.T @ right).sum(axis=1)
    ridges = 1 / C_GRID[:, None] / unit**2
    residual = total - ((values + 2 * ridges) / (values + ridges) ** 2) @ energy
    spare = rows - 1 - CAUTION * (values / (values + ridges)).sum(axis=1)
    errors = np.where(spare > 0, residual.clip(total * 1e-9) / spare.clip(1e-9) ** 2, np.inf)
    return float(C_GRID[errors.argmin()])


def beta_width(sums: Moments, solution: Solution) -> int:
    """Rounding with feedback to steps of s costs about s² / 12 for each squared pivot."""
    right, total = _centred(sums)
    objective = max(total - float(np.vdot(solution.beta, right)), total * 1e-9)
    noise = np.square(solution.factor.diagonal()).sum() * solution.beta.shape[1] / 12
    if objective <= 0:
        return 2
    steps = np.abs(solution.beta).max() / math.sqrt(ROUNDING_SHARE * objective / noise)
    return min(MAX_WEIGHT_BITS, 1 + math.ceil(math.log2(max(steps, 2))))
