"""The covering programs that choose spheres, solved by HiGHS."""

import numpy as np
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint, linprog, milp

from hwnn.errors import CheckFailed

FAINT = 1e-3  # smaller memberships count as 0, which keeps the program sparse
BRANCHES = 100  # a limit in nodes and not in seconds, so that every machine finds the same cover


def integer_cover(inside: np.ndarray, penalty: float) -> np.ndarray:
    """The 0-or-1 z that minimises Σz + penalty × (rows in no chosen sphere).

    `inside` is Boolean [rows, spheres]. Past BRANCHES nodes, the best cover so far stands.
    """
    rows, spheres = inside.shape
    covers = sparse.hstack([sparse.csr_array(inside, dtype=np.float64), sparse.eye_array(rows)])
    result = milp(
        np.append(np.ones(spheres), np.full(rows, penalty)),
        constraints=LinearConstraint(covers, lb=1),
        integrality=np.arange(spheres + rows) < spheres,
        bounds=Bounds(0, 1),
        options={"node_limit": BRANCHES, "mip_rel_gap": 0},
    )
    if result.x is None:
        raise CheckFailed(f"HiGHS found no cover ({result.message}). Try selection=lp.")
    return np.rint(result.x[:spheres])


def linear_cover(
    membership: np.ndarray, row_signs: np.ndarray, sphere_signs: np.ndarray, penalty: float
) -> np.ndarray:
    """The z ≥ 0 that minimises Σz + penalty × Σξ, where yᵢ Σⱼ yⱼ Kᵢⱼ zⱼ + ξᵢ ≥ 1 and ξ ≥ 0.

    HiGHS is given the dual, in which the slacks are mere bounds; z is then its prices.
    """
    signed = np.where(membership > FAINT, membership, 0) * np.outer(row_signs, sphere_signs)
    result = linprog(
        -np.ones(len(signed)),
        sparse.csr_array(signed.T),
        np.ones(signed.shape[1]),
        bounds=(0, penalty),
        method="highs-ds",
        options={"presolve": False},
    )
    if not result.success:
        raise CheckFailed(f"HiGHS found no cover ({result.message}). Try a smaller penalty.")
    prices = -result.ineqlin.marginals
    return np.where(prices > 1e-7, prices, 0)
