"""From codes and targets to RAMs: try each style on held-out rows, then train in the best."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import chain, count
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from hwnn.inputs.coder import Coder
from hwnn.kernels.chunks import sample_rows, some_rows
from hwnn.limits import check_limit
from hwnn.models.calibration import Unseen
from hwnn.models.related.splitter import SCORED_ROWS, Fold, Splitter, scored_rows
from hwnn.models.wisard.tuned import warps
from hwnn.models.wisard.tuned.candidates import Candidates, find_tests, priced
from hwnn.models.wisard.tuned.descent import Descent, Style
from hwnn.models.wisard.tuned.losses import CrossEntropy, Loss, SquaredError
from hwnn.models.wisard.tuned.rows import Rows, joined, pack_rows, whole_blocks
from hwnn.models.wisard.tuned.sizing import Sizing
from hwnn.models.wisard.tuned.teacher import Teacher, density

# From loose to close. The first also serves tables too small to hold rows out.
STYLES: dict[type[Loss], tuple[Style, ...]] = {
    CrossEntropy: (
        Style(1.2, 0.05, 0.25),
        Style(2.5, 0.4, 0.12),
        Style(3.6, 1.0, 0.3, 4, (6000, 24_000)),
        Style(4.2, 1.0, 0.7, 2, (6000, 24_000)),
    ),
    SquaredError: (Style(0.25, 0.1, 0.25), Style(0.45, 0.4, 0.12), Style(0.7, 1.0, 0.7)),
}
# A teacher's rows have no noise to guard against.
TAUGHT = {
    CrossEntropy: Style(1.5, 1.0, 1, 1, (2000, 12_000)),
    SquaredError: Style(0.5, 1.0, 1, draws=(2000, 12_000)),
}
SWEEPS = (6, 36)
ROWS_A_SWEEP, MOST_SWEEPS, MOST_REFITS = 640, 90, 90_000
TAUGHT_SWEEPS = 12
TAUGHT_SLOPE = 1.25  # sharpness for the root of the rows that each LUT has to itself
TRIAL_SWEEPS = 4
FEWEST_TRIAL_ROWS = 30
ROWS_A_TRIAL_RAM, FEWEST_TRIAL_RAMS = 5, 24  # more RAMs would only make the trials slower
CLEAN_LOSS = 0.01
UNEVEN = 0.5  # weights are uneven if the effective number of rows is under this share of them
ROWS_PER_LUT = 60  # a teacher invents rows until there are so many
LESSON_WEIGHT = 0.15  # of an invented row, beside a real one
LESSONS_PER_ROW = 120
MOST_TAUGHT_ROWS = 60_000
MOST_TAUGHT_CELLS = 1 << 23  # rows x features or sums
CANDIDATE_CELLS = 3_000_000_000  # rows x candidates that thresholds are thinned to: 750 MB
RANKING_SUMS = 32  # the classes or outputs that sets of codes are sought for
MAX_SCORE_CELLS = 1 << 31


class Examples(NamedTuple):
    """The training rows."""

    coder: Coder
    codes: np.ndarray  # [rows, features]
    loss: Loss  # their targets and weights
    groups: np.ndarray  # [rows] classes, or groups of like targets
    splitter: Splitter


class Trained(NamedTuple):
    """The RAMs, and answers to held-out rows: the best trial's, and those of any teacher."""

    descent: Descent
    unseen: Unseen | None  # for classes, on the scale of the RAMs' scores
    teachers: Unseen | None


class _Tried(NamedTuple):
    held_out: float  # the loss on rows that the trial left out
    fitted: float  # and on those that it learnt
    style: Style
    unseen: Unseen


def train(
    examples: Examples,
    sizing: Sizing,
    image_shape: Sequence[int] | None,
    augment: bool,
    seed: int,
    report: Callable[[float], None],
) -> Trained:
    """`augment` adds warped images, or a teacher's rows. `report` hears the share that is done."""
    random, (_, codes, loss, groups, splitter) = np.random.default_rng(seed), examples
    kind, columns = type(loss), np.ascontiguousarray(codes.T)
    copies = warps.COPIES if augment and image_shape is not None else 0
    total = (1 + copies) * whole_blocks(len(codes))
    check_limit("rows times classes", total * sizing.sums, MAX_SCORE_CELLS, "Use fewer rows.")
    candidates = _candidates(examples, sizing, total, random)
    if loss.weights.sum() ** 2 < UNEVEN * len(codes) * np.square(loss.weights).sum():
        # Sets of codes would learn a few heavy rows by heart, and miss new rows like them.
        candidates = candidates.without_number_sets()
    sizing.require(int(candidates.halves.min()))
    warped = (warps.warped(columns, image_shape or (), random) for _ in range(copies))
    rows = pack_rows(candidates, chain([columns], warped), total)
    targets = joined([loss.targets] * (1 + copies))
    telling = len(codes) >= FEWEST_TRIAL_ROWS and groups.any()
    folds = splitter.trial_folds(random, sizing.sums) if telling else []
    done, trial_steps = count(1), (len(STYLES[kind]) + 1) * len(folds) * TRIAL_SWEEPS

    small = sizing.at_most(max(FEWEST_TRIAL_RAMS * sizing.sums, total // ROWS_A_TRIAL_RAM))

    def prepared(rows: Rows, style: Style, weights: np.ndarray, sizing: Sizing) -> Descent:
        spread = joined([weights, *[weights * style.warped_share] * copies])
        return Descent(rows, kind(targets, spread), sizing, style, seed)

    def tried(rows: Rows, style: Style) -> _Tried:
        levels = []
        for fold in folds:
            trial = prepared(rows, style, fold.training_weights(loss.weights), small)
            trial.run(TRIAL_SWEEPS, lambda: report(next(done) / trial_steps / 2), exact=False)
            levels.append(trial.loss.levels(trial.scores[:, fold.test], trial.alpha))
        unseen = Unseen(scored_rows(folds), np.concatenate(levels))
        seen = fold.train[some_rows(len(fold.train), SCORED_ROWS)]
        fitted = loss.of_rows(seen).judge(trial.loss.levels(trial.scores[:, seen], trial.alpha))
        return _Tried(loss.of_rows(unseen.rows).judge(unseen.scores), fitted, style, unseen)

    style, taught, unseen = STYLES[kind][0], None, None
    if folds:
        own, fitted, style, unseen = min(tried(rows, style) for style in STYLES[kind])
        # Where thresholds alone leave next to no error, sets only go wrong on rare readings.
        plain = replace(rows, candidates=candidates.without_number_sets())
        if own < CLEAN_LOSS and tried(plain, style).held_out < CLEAN_LOSS:
            rows = plain
        if augment and not copies:
            taught = _taught(
                examples, rows.candidates, sizing, folds, (fitted * (small is sizing), own), seed
            )
    if taught:
        descent = Descent(*taught[:2], sizing, _taught_style(kind, len(codes), sizing), seed)
    else:
        descent = prepared(rows, style, loss.weights, sizing)
    sweeps, swept = _sweeps(total, sizing, bool(taught)), count(1)
    descent.run(sweeps, lambda: report((1 + next(swept) / sweeps) / 2), exact=True)
    if unseen and sizing.argmax:  # a longer descent, or a teacher's rows, spread the scores wider
        spreads = [
            np.std(each, axis=1).mean() for each in (descent.scores.T[unseen.rows], unseen.scores)
        ]
        unseen = unseen.in_steps_of((spreads[1] or 1) / (spreads[0] or 1))
    return Trained(descent, unseen, taught[2] if taught else None)


def _taught_style(kind: type[Loss], rows: int, sizing: Sizing) -> Style:
    """Sharper as the real rows grow denser, but not where many RAMs would learn them by heart."""
    style = TAUGHT[kind]
    crowded = max(style.sharpness, TAUGHT_SLOPE * (rows / sizing.most_rams) ** 0.5)
    sharpness = min(STYLES[kind][-1].sharpness, style.sharpness * density(rows), crowded)
    return style._replace(sharpness=sharpness)


def _sweeps(rows: int, sizing: Sizing, taught: bool) -> int:
    """Few rows are fitted in few sweeps, and more would only learn their noise. Many rows go on
    gaining, so they get more where the budget is small enough for sweeps to be quick."""
    further = min(rows / ROWS_A_SWEEP, MOST_SWEEPS, MOST_REFITS / sizing.most_rams)
    return int(max(np.clip(rows**0.5 / 8, *SWEEPS), further, TAUGHT_SWEEPS * taught))


def _taught(
    examples: Examples,
    candidates: Candidates,
    sizing: Sizing,
    folds: list[Fold],
    between: tuple[float, float],
    seed: int,
) -> tuple[Rows, Loss, Unseen] | None:
    """The rows with a teacher's added, if they are few and its held-out loss lies `between` two.

    It must beat the RAMs on new rows. But RAMs that fit even their own rows worse than that lack
    room and not rows, and a teacher's would only distract them.
    """
    coder, codes, loss, *_ = examples
    if not (lessons := _lesson_count(codes, sizing)):
        return None
    with threadpool_limits(1):  # or the last bits of its sums would depend on the threads
        teacher = Teacher(
            coder, codes, loss.as_matrix(loss.targets, sizing.sums), loss.weights, seed
        )
        judge = loss.of_rows(held := scored_rows(folds)).judge
        if not between[0] <= judge(checked := teacher.choose(folds, judge)) < between[1]:
            return None
        invented, answers = teacher.lessons(lessons)
    weights = joined([loss.weights, np.full(lessons, LESSON_WEIGHT)])
    rows = pack_rows(candidates, [codes.T, invented.T], len(weights))
    return (
        rows,
        type(loss)(joined([loss.targets, loss.as_targets(answers)]), weights),
        Unseen(held, checked),
    )


def _lesson_count(codes: np.ndarray, sizing: Sizing) -> int:
    """None where the real rows are already many for so few RAMs."""
    room = min(MOST_TAUGHT_CELLS // max(codes.shape[1], sizing.sums), LESSONS_PER_ROW * len(codes))
    lessons = min(ROWS_PER_LUT * sizing.most_rams, MOST_TAUGHT_ROWS, room) - len(codes)
    return lessons if lessons >= len(codes) else 0


def _candidates(
    examples: Examples, sizing: Sizing, total_rows: int, random: np.random.Generator
) -> Candidates:
    """Shuffled, so that any block is a fair draw, but with the free ones together."""
    coder, codes, loss, groups, splitter = examples
    count = max(1500, 3 * codes.shape[1], sizing.most_rams * 9 // 8)
    some = splitter.distinct_rows()  # copies would make chance look like a pattern
    some = some[sample_rows(len(some), codes.shape[1] // 4 + 1)]
    wanted = loss.as_matrix(loss.targets[some], min(sizing.sums, RANKING_SUMS))
    wanted = wanted[:, 1:] if sizing.argmax and sizing.sums == 2 else wanted
    count = min(count, CANDIDATE_CELLS // total_rows)
    found = find_tests(coder, codes[some], groups[some], wanted, count)
    dear = priced(coder, found, sizing.lut_size).halves[: len(found)] > 0
    order = np.lexsort((random.random(len(found)), dear))
    return priced(coder, [found[place] for place in order], sizing.lut_size)
