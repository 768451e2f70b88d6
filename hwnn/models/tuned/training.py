"""From codes and labels to a trained network."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from hwnn.models.tuned.budget import Budget
from hwnn.models.tuned.candidates import Candidates, find_candidates
from hwnn.models.tuned.descent import Descent, Schedule
from hwnn.models.tuned.rows import jittered, pack_rows, shifted
from hwnn.network.chunks import sample_rows
from hwnn.network.coder import Coder
from hwnn.network.ram import UNUSED, Bleaching, RamNetwork
from hwnn.network.tables import DenseTables


@dataclass(frozen=True)
class Recipe:
    schedule: Schedule = Schedule()
    bits: int = 2400
    shifts: int = 9
    centre: float = 1.0
    noise: float = 0.0
    copies: int = 1
    balance: float = 0.25


def train(
    coder: Coder, codes: np.ndarray, labels: np.ndarray, classes: tuple[str, ...], budget: Budget,
    shape: Sequence[int] | None, recipe: Recipe, seed: int, advance: Callable[[float], None],
) -> RamNetwork:  # fmt: skip
    random = np.random.default_rng(seed)
    some = sample_rows(len(codes), codes.shape[1] // 4 + 1)
    candidates = find_candidates(coder, codes[some], labels[some], recipe.bits, budget.lut_size)
    budget.require(int(candidates.luts.min()))
    order = random.permutation(len(candidates.luts))
    order = order[np.argsort(candidates.luts[order] > 0, kind="stable")]
    candidates = Candidates(*(part[order] for part in candidates))
    weights = (np.bincount(labels)[labels] / len(labels)) ** -recipe.balance
    columns = np.ascontiguousarray(codes.T)
    if shape is not None:
        padding = (0, -len(labels) % 8)
        copies = shifted(np.pad(columns, ((0, 0), padding)), shape, recipe.shifts)
        weights = np.outer([recipe.centre] + [1] * (recipe.shifts - 1), np.pad(weights, padding))
        labels = np.tile(np.pad(labels, padding), recipe.shifts)
    elif recipe.noise:
        copies = iter([jittered(coder, columns, recipe.noise, recipe.copies, random)])
        labels, weights = np.tile(labels, recipe.copies), np.tile(weights, recipe.copies)
    else:
        copies = iter([columns])
    rows = pack_rows(coder, candidates, copies, labels, weights.ravel())
    descent = Descent(rows, candidates.luts, budget, recipe.schedule, seed)
    descent.run(advance)
    mapping = descent.mapping.reshape(-1, budget.lut_size)
    used = np.flatnonzero(descent.uses())
    used = used if len(used) else np.zeros(1, np.int64)
    return RamNetwork(
        coder, classes, candidates.features[used], candidates.values[used],
        np.where(mapping == UNUSED, UNUSED, np.searchsorted(used, mapping)),
        np.repeat(np.arange(len(classes)), descent.rams),
        DenseTables(descent.tables.reshape(len(mapping), -1, 1)), 1, Bleaching(1, dynamic=False),
    )  # fmt: skip
