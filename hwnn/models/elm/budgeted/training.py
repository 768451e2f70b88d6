"""From codes to a network within a budget: try shapes and ridges on held-out rows, then train."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import compress, count, product
from typing import Any

import numpy as np
from scipy.special import softmax

from hwnn.arithmetic import ceil_div
from hwnn.errors import InputError
from hwnn.inputs.coder import Coder
from hwnn.kernels.chunks import on_all_cores, row_chunks, sample_rows
from hwnn.layers.neurons.activations import Clip
from hwnn.layers.neurons.connections import Dense
from hwnn.layers.neurons.layer import Neurons
from hwnn.limits import MAX_NODES, check_limit
from hwnn.models.budget import LutBudget
from hwnn.models.calibration import CALIBRATION_ROWS, UNSEEN, Unseen
from hwnn.models.elm.budgeted.neurons import Ramps, Shape, Votes
from hwnn.models.elm.budgeted.selection import FittedRows, Selection
from hwnn.models.elm.normaliser import Normaliser
from hwnn.models.elm.quantiser import Rounded
from hwnn.models.elm.tasks import Classes, Task
from hwnn.models.related.splitter import Fold, Splitter, in_reach, scored_rows
from hwnn.models.warps import affine_moves, moved_columns
from hwnn.netlist.part_counts import head_luts
from hwnn.network.base import Network

MAX_BUDGET = MAX_NODES
MAX_INPUT_CELLS = 1 << 32
RIDGES = (0.02, 0.3, 4.0, 40.0)
IMAGE_RIDGE = 10.0
ROUNDS, TRIAL_ROUNDS = 20, 8
MOST_REFITS = 12  # while pruning to the exact count
SCORE_BITS = 12  # what the argmax is expected to compare
SHIFTS = ((0, 1), (0, -1), (1, 0), (-1, 0))
SHIFTED_WEIGHT = 0.5


def train(
    normaliser: Normaliser,
    codes: np.ndarray,
    task: Task,
    limit: LutBudget,
    image: tuple[int, ...] | None,
    seed: int,
) -> dict[str, Any]:
    """The fitted attributes of an ELM that takes a sample a clock within the limit."""
    coder, fabrics, budget = normaliser.coder, limit.fabrics, int(limit.luts or 0)
    targets = np.ascontiguousarray(task.targets(slice(None)).T, np.float32)
    classes = len(task.classes) if isinstance(task, Classes) else 0
    head = max(head_luts(max(classes, 1), SCORE_BITS, fabric) for fabric in fabrics)
    if budget < (least := head + 8 * len(targets)):
        raise InputError(
            f"lut_budget={budget} is too small for {len(targets)} outputs. "
            f"The least that works is lut_budget={least}."
        )
    weights = np.ones(len(codes)) if task.weights is None else task.weights / task.weights.mean()
    shapes: list[Shape] = [Votes(coder, codes[sample_rows(*codes.shape)], fabrics[0], image)]
    shapes += [] if image else [Ramps(normaliser, fabrics[0])]
    rows = {shape: _rows(shape, codes, targets, weights, bool(classes), image) for shape in shapes}
    shape, ridge, random = shapes[0], IMAGE_RIDGE, np.random.default_rng(seed)
    assert task.splitter is not None
    if image:  # there are no trials, so a few rows stay out for now and calibrate the scores
        fold = task.splitter.aside(min(CALIBRATION_ROWS, ceil_div(len(codes), 10)))
        late = fold.test
        kept = fold.training_weights(rows[shape].weights.reshape(-1, len(codes)).T).T
        selection = Selection(replace(rows[shape], weights=kept.ravel()), shape, ridge, random)
        _grow(selection, budget - head, ROUNDS)
        unseen, selection.rows = Unseen(late, selection.scores[:, late].T), rows[shape]
    else:
        shape, ridge, unseen = _best_setting(rows, task.splitter, budget - head, seed)
        selection = Selection(rows[shape], shape, ridge, random)
        _grow(selection, budget - head, ROUNDS)

    make, refits = partial(_network, coder, task, selection), count(MOST_REFITS, -1)

    def shrink(luts: float) -> None:
        refitting = next(refits) > 0
        selection.prune(selection.luts * (budget / luts) ** (0.5 if refitting else 1))
        if refitting:  # the other weights make up for those that went
            selection.round(selection.luts, drawing=False)

    for share in (0.3, 0.6, 0.85, 1, 1):
        selection.make_whole(share)
        selection.round(budget - head, drawing=False)
    # The prices have guided the choice. The count of the whole core has the last word.
    for aim in (0.995, 0.99):
        selection.round(selection.luts + aim * budget - limit.count(make()), drawing=False)
    network = limit.fit(make, shrink)
    if classes:
        logits = np.pad(unseen.scores, ((0, 0), (classes - len(targets), 0)))
        unseen = Unseen(unseen.rows, logits / selection.unit)
    return {"network_": network, UNSEEN: unseen if len(unseen.rows) else None}


def _rows(
    shape: Shape,
    codes: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    classes: bool,
    image: Sequence[int] | None,
) -> FittedRows:
    """An image that has a class is followed by its copies shifted by a pixel, which keep that."""
    shifts = [(0, 0), *(SHIFTS if image and classes else ())]
    cells = len(shape.stage) * len(codes) * len(shifts)
    check_limit("rows times inputs", cells, MAX_INPUT_CELLS, "Use fewer rows or features.")
    inputs = np.empty((len(shape.stage), len(shifts), len(codes)), np.uint8)
    for part in row_chunks(len(codes), len(shape.stage)):
        inputs[:, 0, part] = shape.stage.apply(codes[part]).T
    for copy, shift in enumerate(shifts[1:], 1):
        move = affine_moves(image or (), np.eye(2)[None], -np.array([shift]))
        inputs[:, copy] = moved_columns(inputs[:, 0].T, image or (), move.repeat(len(codes), 0))
    shares = [1] + [SHIFTED_WEIGHT] * (len(shifts) - 1)
    weights = np.outer(shares, weights).astype(np.float32).ravel()
    return FittedRows(
        inputs.reshape(len(inputs), -1), np.tile(targets, len(shifts)), weights, classes
    )


def _grow(selection: Selection, luts: float, rounds: int) -> None:
    """The first half of the rounds fill the budget, and the rest replace weak neurons."""
    for done in range(rounds):
        selection.round(luts * min(1, (2 * (done + 1) / rounds) ** 1.5))


def _best_setting(
    rows: dict[Shape, FittedRows], splitter: Splitter, luts: float, seed: int
) -> tuple[Shape, float, Unseen]:
    """With the scores that it gave the held-out rows. One that falls behind gets no more folds."""
    any_rows = next(iter(rows.values()))
    targets = any_rows.targets
    folds = splitter.trial_folds(np.random.default_rng(seed), len(targets))
    settings = list(product(rows, RIDGES))
    if not folds:
        return *settings[0], Unseen(np.arange(0), targets.T[:0])

    def answer(fold: Fold, setting: tuple[Shape, float]) -> np.ndarray:
        fitted = replace(rows[setting[0]], weights=fold.training_weights(any_rows.weights))
        selection = Selection(fitted, *setting, np.random.default_rng(seed))
        _grow(selection, luts, TRIAL_ROUNDS)
        return selection.scores[:, fold.test]

    scores = dict.fromkeys(settings, targets[:, :0])
    for done, fold in enumerate(folds, 1):
        answers = zip(settings, on_all_cores(partial(answer, fold), settings), strict=True)
        scores = {setting: np.hstack([scores[setting], new]) for setting, new in answers}
        held = scored_rows(folds[:done])
        truth = targets[:, held], any_rows.weights[held], any_rows.classes
        losses = np.array([_held_out_losses(each, *truth) for each in scores.values()])
        best = settings[losses.sum(axis=1).argmin()]
        settings = list(compress(settings, in_reach(losses)))
    return best[0], best[1], Unseen(held, scores[best].T)


def _held_out_losses(
    scores: np.ndarray, targets: np.ndarray, weights: np.ndarray, classes: bool
) -> np.ndarray:
    """Each row's squared error: for classes, of their probabilities at the best temperature."""
    answers = [scores]
    if classes:
        logits = scores if len(scores) > 1 else np.vstack([scores, 0 * scores])
        answers = [
            softmax(logits * gain, axis=0)[: len(scores)] for gain in np.geomspace(1 / 4, 4, 9)
        ]
    return min((np.square(each - targets).sum(axis=0) * weights for each in answers), key=np.sum)


def _network(coder: Coder, task: Task, selection: Selection) -> Network:
    """With no neuron left, one that is always 0 stands in."""
    neurons, used = selection.neurons, np.union1d(selection.used_inputs, [0]).astype(int)
    count = max(1, len(neurons.bias))
    matrix, bias = np.zeros((len(used), count), np.int32), np.zeros(count, np.int64)
    rows = np.searchsorted(used, neurons.taps).clip(max=len(used) - 1)
    np.add.at(matrix, (rows, np.arange(len(rows))[:, None]), neurons.weights)
    integers = np.zeros((count, len(selection.bias)), np.int64)
    bias[: len(rows)], integers[: len(rows)] = neurons.bias, selection.integers.T
    stage = selection.shape.stage.some(used)
    hidden = Neurons(Dense(matrix), bias, activation=Clip(stage.bits))
    beta = Rounded(integers, np.full(len(selection.bias), selection.unit))
    # The task cuts the one column of two classes at a half, and a logit is cut at 0.
    middle = 0.5 if selection.rows.classes and len(selection.bias) == 1 else 0
    return task.network(coder, stage, [hidden], beta, selection.bias + middle)
