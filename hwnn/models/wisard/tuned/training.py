"""From codes and labels to a network: try each style on held-out rows, then train in the best."""

from collections.abc import Callable, Sequence
from itertools import count

import numpy as np
from scipy.special import softmax

from hwnn.arithmetic import ceil_div
from hwnn.inputs.coder import Coder
from hwnn.kernels.chunks import sample_rows
from hwnn.limits import check_limit
from hwnn.models.folds import stratified_folds
from hwnn.models.wisard.tuned.budget import Budget
from hwnn.models.wisard.tuned.candidates import Candidates, find_candidates
from hwnn.models.wisard.tuned.descent import Descent, Style
from hwnn.models.wisard.tuned.rows import Rows, pack_rows, pixel_sources, whole_blocks
from hwnn.network.ram.network import UNUSED, Bleaching, RamNetwork
from hwnn.network.ram.tables import DenseTables

# From loose to close. The first also serves tables too small to hold rows out.
STYLES = (Style(1.2, 0.05, 0.25), Style(2.5, 0.4, 0.12), Style(4.2, 1.0, 0.7))
TRIAL_SWEEPS = 4
FOLDS = 5
HELD_OUT_ROWS = 1500  # trials use more folds until they have scored this many
FEWEST_TRIAL_ROWS = 30
CANDIDATE_CELLS = 3_000_000_000  # rows x candidates that thresholds are thinned to: 750 MB
MAX_SCORE_CELLS = 1 << 31
MAX_PACKED_CELLS = 1 << 36


def train(
    coder: Coder,
    codes: np.ndarray,
    labels: np.ndarray,
    classes: tuple[str, ...],
    budget: Budget,
    image_shape: Sequence[int] | None,
    seed: int,
    report: Callable[[float], None],
) -> RamNetwork:
    """`image_shape` adds shifted copies. `report` hears the share of the work that is done."""
    random = np.random.default_rng(seed)
    sources = pixel_sources(codes.shape[1], image_shape)
    total = len(sources) * whole_blocks(len(codes))
    check_limit("rows times classes", total * len(classes), MAX_SCORE_CELLS, "Use fewer rows.")
    candidates = _candidates(coder, codes, labels, budget, total, random)
    budget.require(int(candidates.luts.min()))
    cells = total * len(candidates.luts)
    check_limit("rows times input bits", cells, MAX_PACKED_CELLS, "Use fewer rows or features.")
    rows, weights = pack_rows(coder, candidates, codes, labels, sources), row_weights(labels)

    folds = held_out_folds(labels, random)
    # Few rows are fitted in few sweeps, and more would only learn their noise.
    sweeps = int(np.clip(total**0.5 / 8, 6, 16))
    done, steps = count(1), sweeps + len(folds) * len(STYLES) * TRIAL_SWEEPS

    def after_sweep() -> None:
        report(next(done) / steps)

    def trial(style: Style) -> float:
        return _trial_loss(rows, weights, folds, budget, style, seed, after_sweep)

    descent = Descent(rows, weights, budget, min(STYLES, key=trial) if folds else STYLES[0], seed)
    descent.run(sweeps, after_sweep)
    # The parts' counts have guided training. The count of the whole has the last word.
    while budget.spare(network := lower(coder, classes, candidates, descent)) < 0:
        descent.drop_last()
    return network


def row_weights(labels: np.ndarray) -> np.ndarray:
    """1, but more for a class under half the mean size, by the root of how far under it is."""
    sizes = np.bincount(labels)
    return np.sqrt(np.maximum(1, sizes.mean() / 2 / sizes[labels]))


def held_out_folds(labels: np.ndarray, random: np.random.Generator) -> list[np.ndarray]:
    """The rows that each trial leaves out: none, if they are too few to judge by."""
    if len(labels) < FEWEST_TRIAL_ROWS or not labels.any():
        return []
    needed = min(FOLDS, ceil_div(HELD_OUT_ROWS * FOLDS, len(labels)))
    return stratified_folds(labels, FOLDS, random)[:needed]


def _candidates(
    coder: Coder,
    codes: np.ndarray,
    labels: np.ndarray,
    budget: Budget,
    total_rows: int,
    random: np.random.Generator,
) -> Candidates:
    """Shuffled, so that any block is a fair draw, but with the free ones together."""
    features = codes.shape[1]
    wanted = max(1500, 3 * features, budget.most_rams * budget.classes * 9 // 8)
    wanted = min(wanted, CANDIDATE_CELLS // total_rows)
    some = sample_rows(len(codes), features // 4 + 1)
    found = find_candidates(coder, codes[some], labels[some], wanted, budget.lut_size)
    order = np.lexsort((random.random(len(found.luts)), found.luts > 0))
    return Candidates(*(part[order] for part in found))


def _trial_loss(
    rows: Rows,
    weights: np.ndarray,
    folds: list[np.ndarray],
    budget: Budget,
    style: Style,
    seed: int,
    after_sweep: Callable[[], None],
) -> float:
    """The held-out rows' Brier score at its best temperature: steadier than their accuracy."""
    parts = []
    for fold in folds:
        kept = weights.copy()
        kept[fold] = 0
        descent = Descent(rows, kept, budget, style, seed)
        descent.run(TRIAL_SWEEPS, after_sweep)
        parts.append(descent.scores[:, fold].T * np.float32(style.sharpness / descent.rams**0.5))
    held, logits = np.concatenate(folds), np.concatenate(parts)
    truth = rows.labels[held, None] == np.arange(budget.classes)
    return min(
        float((((softmax(logits * gain, axis=1) - truth) ** 2).sum(axis=1) * weights[held]).sum())
        for gain in np.geomspace(1 / 8, 4, 16, dtype=np.float32)
    )


def lower(
    coder: Coder, classes: tuple[str, ...], candidates: Candidates, descent: Descent
) -> RamNetwork:
    mapping = descent.mapping.reshape(-1, descent.budget.lut_size)
    used = np.flatnonzero(descent.uses()) if (mapping != UNUSED).any() else np.arange(1)
    return RamNetwork(
        coder,
        classes,
        candidates.features[used],
        candidates.values[used],
        mapping=np.where(mapping == UNUSED, UNUSED, np.searchsorted(used, mapping)),
        owners=np.repeat(np.arange(len(classes)), descent.rams),
        tables=DenseTables(descent.tables.reshape(len(mapping), -1, 1)),
        counter_bits=1,
        bleaching=Bleaching(threshold=1, dynamic=False),
    )
