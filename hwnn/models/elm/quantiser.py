"""The one quantiser: rounding with error feedback, and the search for the narrowest widths."""

from bisect import bisect_left
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

STEP_TRIALS = np.array([2.0, 1.2, 0.85, 0.6, 0.42, 0.3])  # of the step that just holds the largest
FINEST_STEP = 2.0**-44  # keeps a bias of ordinary size well inside the sums' limit
BLOCK = 64


class Rounded(NamedTuple):
    """Weights as integers, with what one step of each column is worth."""

    integers: np.ndarray
    steps: np.ndarray  # [columns] what one step is worth


def round_plainly(weights: np.ndarray, bits: int) -> tuple[np.ndarray, float]:
    """Integers of `bits` bits, symmetric about 0, and their one step. One bit gives ±1."""
    if not weights.any():
        return np.zeros(weights.shape, np.int32), 1.0
    if bits == 1:
        return np.sign(weights).astype(np.int32), float(
            np.sqrt(np.mean(weights[weights != 0] ** 2))
        )
    top = (1 << (bits - 1)) - 1
    step = float(np.abs(weights).max()) / (top + 0.5)
    return np.rint(weights / step).clip(-top, top).astype(np.int32), step


def round_with_feedback(beta: np.ndarray, factor: np.ndarray, bits: int, shared: bool) -> Rounded:
    """Signed integers near `beta` [nodes, columns], as measured by ‖factor × difference‖.

    Nodes are rounded from last to first, each making up for the errors of those before it. Several
    steps are tried at once, since a finer one that clips a few values is often better. Columns
    that are compared with one another need a `shared` step.
    """
    nodes, columns = beta.shape
    top = (1 << (bits - 1)) - 1
    largest = np.abs(beta).max(axis=None if shared else 0) + np.zeros(columns)
    fitting = np.where(largest > 0, largest / (top + 0.5), 2.0**-16)
    steps = np.maximum(np.outer(STEP_TRIALS, fitting), FINEST_STEP)
    wanted = np.tile(beta, len(steps)) / steps.ravel()
    pivots = factor.diagonal()
    aims, errors = wanted.copy(), np.zeros_like(wanted)
    for end in range(nodes, 0, -BLOCK):
        start = max(0, end - BLOCK)
        pulls = factor[start:end] / pivots[start:end, None]
        aims[start:end] += pulls[:, end:] @ errors[end:]
        for node in range(end - 1, start - 1, -1):
            aim = aims[node]
            aim += pulls[node - start, node + 1 : end] @ errors[node + 1 : end]
            errors[node] = wanted[node] - np.minimum(np.maximum(np.rint(aim), -top - 1), top)
    integers = np.rint(wanted - errors)
    costs = ((pivots / pivots.max()) ** 2 @ (aims - integers) ** 2).reshape(steps.shape) * steps**2
    best = (costs.sum(axis=1, keepdims=True) if shared else costs).argmin(axis=0)
    chosen = best * columns + np.arange(columns)
    return Rounded(integers[:, chosen].astype(np.int32), steps.ravel()[chosen])


def keeps(losses: np.ndarray, reference: np.ndarray, tolerance: float) -> bool:
    """Whether the same rows' mean loss rose by less than `tolerance`, and not just by luck."""
    rise = losses - reference
    return bool(rise.mean() + rise.std() / np.sqrt(len(rise)) <= tolerance)


def narrowest(ladder: Sequence[int], passes: Callable[[int], bool]) -> int:
    """The first of the rising widths that passes, found by halving; the last if none does."""
    return ladder[bisect_left(ladder, True, hi=len(ladder) - 1, key=passes)]


def narrowest_widths(
    ladders: Mapping[str, Sequence[int]],
    losses: Callable[..., np.ndarray],
    reference: np.ndarray,
    tolerance: float,
) -> dict[str, int]:
    """Narrow each width in turn, from all at their widest, while `losses(**widths)` holds up.

    Every trial is compared with the one reference, so the losses cannot pile up past `tolerance`.
    Each width may spend a further equal share of it.
    """
    widths = {name: ladder[-1] for name, ladder in ladders.items()}
    free = [name for name, ladder in ladders.items() if len(ladder) > 1]
    for turn, name in enumerate(free, 1):

        def passes(bits: int, name: str = name, share: float = turn / len(free)) -> bool:
            return keeps(losses(**widths | {name: bits}), reference, tolerance * share)

        widths[name] = narrowest(ladders[name], passes)
    return widths
