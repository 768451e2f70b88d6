"""From codes and targets to RAMs: try each style on held-out rows, then train in the best."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, count
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from hwnn.inputs.coder import Coder
from hwnn.kernels.chunks import sample_rows
from hwnn.limits import check_limit
from hwnn.models.calibration import Unseen
from hwnn.models.related.splitter import Fold, Splitter, scored_rows
from hwnn.models.warps import moved_columns, random_moves
from hwnn.models.wisard.tuned.candidates import Candidates, find_tests, priced
from hwnn.models.wisard.tuned.deep_descent import DeepDescent
from hwnn.models.wisard.tuned.descent import Descent
from hwnn.models.wisard.tuned.losses import Loss
from hwnn.models.wisard.tuned.patches import find_patches
from hwnn.models.wisard.tuned.rows import PackedRows, joined, pack_rows, whole_blocks
from hwnn.models.wisard.tuned.sizing import Sizing
from hwnn.models.wisard.tuned.styles import LADDERS, Ladder, Style
from hwnn.models.wisard.tuned.teacher import Teacher, density
from hwnn.models.wisard.tuned.trials import Trials

SWEEPS = (6, 36)  # the least, and the most that a table gets for its rows alone
ROWS_A_SWEEP = 640  # a large table earns a further sweep with so many rows
MOST_SWEEPS = 80
MOST_REFITS = 90_000  # sweeps x LUTs, which bounds the time for large budgets
# Times as many sweeps: with warped copies or hidden LUTs, training goes on gaining for longer.
MILD_SWEEPS, DEEP_SWEEPS, BOLD_SWEEPS = 2, 3, 6
TAUGHT_SWEEPS = 12
TAUGHT_SLOPE = 1.25  # sharpness for the root of the rows that each LUT has to itself
TRIAL_SWEEPS = (4, 8)  # half the final descent's, between these, as short ones hide overfitting
COPIES = 16  # of each image
# The most that a copy is sheared or scaled, and moved in pixels. Bold warps pay only where the
# classes are clear. Elsewhere they waste RAMs on unreal images.
MILD_WARPS, BOLD_WARPS = (0.06, 0.8), (0.12, 1.2)
CLEAR_LOSS = 0.045  # the held-out loss under which they are: about one error in 35
LEAST_BOLD_SIDE = 20  # pixels; they would move a smaller image too far
FEWEST_DEEP_ROWS = 8000  # on fewer, hidden LUTs gained nothing
# The share of the budget for hidden LUTs, between two numbers of features. Where features are
# many, each bit says little, and a LUT that pools six is worth more than another vote.
HIDDEN_SHARES = {16: 0.18, 256: 0.35}
TAUGHT_DEEP_LOSS = 1.2  # a teacher's rows make up for hidden LUTs whose trial lost by this ratio
FEWEST_TRIAL_ROWS = 30
ROWS_A_TRIAL_RAM, FEWEST_TRIAL_RAMS = 5, 24  # more RAMs would only make the trials slower
CLEAN_LOSS = 0.01
UNEVEN = 0.5  # weights are uneven if the effective number of rows is under this share of them
ROWS_PER_LUT = 60  # a teacher invents rows until there are so many
SYNTHETIC_WEIGHT = 0.15  # of an invented row, beside a real one
SYNTHETIC_PER_ROW = 120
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
    copies = COPIES if augment and image_shape is not None else 0
    total = (1 + copies) * whole_blocks(len(codes))
    check_limit("rows times classes", total * sizing.sums, MAX_SCORE_CELLS, "Use fewer rows.")
    candidates = _candidates(examples, sizing, image_shape, total, random)
    if loss.weights.sum() ** 2 < UNEVEN * len(codes) * np.square(loss.weights).sum():
        # Sets of codes would learn a few heavy rows by heart, and miss new rows like them.
        candidates = candidates.without_number_sets()
    sizing.require(int(candidates.half_luts.min()))
    # An image's patches take the place of hidden LUTs, and more of those gained nothing.
    deepens = total >= FEWEST_DEEP_ROWS and image_shape is None
    hidden = _hidden_luts(sizing, codes.shape[1]) if deepens else 0

    def packed(warps: tuple[float, float]) -> PackedRows:
        shape = image_shape or ()
        moves = (random_moves(shape, len(codes), *warps, random) for _ in range(copies))
        warped = (moved_columns(codes, shape, each) for each in moves)
        return pack_rows(candidates, chain([columns], warped), total, hidden)

    rows = packed(MILD_WARPS)
    targets = joined([loss.targets] * (1 + copies))
    telling = len(codes) >= FEWEST_TRIAL_ROWS and groups.any()
    folds = splitter.trial_folds(random, sizing.sums) if telling else []
    ladder, done = LADDERS[kind], count(1)
    small = sizing.at_most(max(FEWEST_TRIAL_RAMS * sizing.sums, total // ROWS_A_TRIAL_RAM))
    trial_sweeps = int(np.clip(_sweeps(total, sizing) // 2, *TRIAL_SWEEPS))
    trial_steps = (len(ladder.styles) + 3) * len(folds) * trial_sweeps

    def start(rows: PackedRows, sizing: Sizing, style: Style, weights: np.ndarray) -> Descent:
        spread = joined([weights, *[weights * style.warped_share] * copies])
        return _descent(rows, kind(targets, spread), sizing, style, seed)

    def trials(rows: PackedRows, sizing: Sizing = small, sweeps: int = trial_sweeps) -> Trials:
        def after_sweep() -> None:
            report(next(done) / trial_steps / 2)

        return Trials(partial(start, rows, sizing), loss, folds, sweeps, after_sweep)

    style, taught, unseen, longer = ladder.untried, None, None, MILD_SWEEPS if copies else 1
    if folds:
        own, fitted, style, unseen = trials(rows).best(ladder)
        # Where thresholds alone leave next to no error, sets only go wrong on rare readings.
        if own < CLEAN_LOSS and trials(rows.without_number_sets()).of(style).held_out < CLEAN_LOSS:
            rows = rows.without_number_sets()
        # Hidden LUTs learn noise readily, so they are tried where a close fit has won.
        deeper, deep = replace(sizing, hidden=hidden), None
        if hidden and style in ladder.closer and own >= CLEAN_LOSS:
            deep = trials(rows, deeper, 2 * trial_sweeps).of(ladder.deep)
        if augment and not copies:
            between = fitted if small is sizing else 0, own
            student = deeper if deep and deep.held_out < TAUGHT_DEEP_LOSS * own else sizing
            if taught := _taught(examples, rows.candidates, student, folds, between, seed):
                sizing = student
        if deep and deep.held_out < own and not taught:
            sizing, style, unseen = deeper, deep.style, deep.unseen
        roomy = image_shape is not None and min(image_shape[:2]) >= LEAST_BOLD_SIDE
        if copies and roomy and style in ladder.closer and own < CLEAR_LOSS:
            del rows  # which are too large to hold twice
            rows, style, longer = packed(BOLD_WARPS), ladder.bold, BOLD_SWEEPS
    if taught:
        style = _taught_style(ladder, style, len(codes), sizing)
        descent = _descent(*taught[:2], sizing, style, seed)
    else:
        descent = start(rows, sizing, style, loss.weights)
    sweeps, swept = max(_sweeps(total, sizing), TAUGHT_SWEEPS if taught else 0), count(1)
    sweeps *= DEEP_SWEEPS if sizing.hidden else longer
    descent.run(sweeps, lambda: report((1 + next(swept) / sweeps) / 2), exact=True)
    if unseen and sizing.argmax:  # a longer descent, or a teacher's rows, spread the scores wider
        spreads = [
            np.std(each, axis=1).mean() for each in (descent.scores.T[unseen.rows], unseen.scores)
        ]
        unseen = unseen.in_steps_of((spreads[1] or 1) / (spreads[0] or 1))
    return Trained(descent, unseen, taught[2] if taught else None)


def _descent(rows: PackedRows, loss: Loss, sizing: Sizing, style: Style, seed: int) -> Descent:
    if sizing.hidden:
        return DeepDescent(rows, loss, sizing, style, seed)
    return Descent(rows.without_room(), loss, sizing, style, seed)


def _hidden_luts(sizing: Sizing, features: int) -> int:
    """A share of what the smallest core leaves of the budget. `rams_per_class` buys none."""
    share = np.interp(np.log(features), np.log(list(HIDDEN_SHARES)), list(HIDDEN_SHARES.values()))
    return int(share * sizing.encoder_beside(sizing.sums) / 2) if sizing.luts else 0


def _taught_style(ladder: Ladder, tried: Style, rows: int, sizing: Sizing) -> Style:
    """Sharper as the real rows grow denser, but not where many RAMs would learn them by heart,
    nor beyond what the trials found that their noise allows."""
    least = ladder.taught.sharpness
    crowded = TAUGHT_SLOPE * (rows / sizing.most_rams) ** 0.5
    sharpness = min(tried.sharpness, least * density(rows), crowded)
    return ladder.taught._replace(sharpness=max(least, sharpness))


def _sweeps(rows: int, sizing: Sizing) -> int:
    """Few rows are fitted in few sweeps, and more would only learn their noise. Many rows go on
    gaining, so they get more where the budget is small enough for sweeps to be quick."""
    further = min(rows / ROWS_A_SWEEP, MOST_SWEEPS, MOST_REFITS / sizing.most_rams)
    return int(max(np.clip(rows**0.5 / 8, *SWEEPS), further))


def _taught(
    examples: Examples,
    candidates: Candidates,
    sizing: Sizing,
    folds: list[Fold],
    between: tuple[float, float],
    seed: int,
) -> tuple[PackedRows, Loss, Unseen] | None:
    """The rows with a teacher's added, if they are few and its held-out loss lies `between` two.

    It must beat the RAMs on new rows. But RAMs that fit even their own rows worse than that lack
    room and not rows, and a teacher's would only distract them.
    """
    coder, codes, loss, *_ = examples
    if not (synthetic := _synthetic_count(codes, sizing)):
        return None
    with threadpool_limits(1):  # or the last bits of its sums would depend on the threads
        teacher = Teacher(coder, codes, loss, sizing.sums, seed)
        judge = loss.of_rows(held := scored_rows(folds)).judge
        checked = teacher.choose(folds, judge)
        if not between[0] <= judge(checked) < between[1]:
            return None
        invented, answers = teacher.synthetic_rows(synthetic)
    weights = joined([loss.weights, np.full(synthetic, SYNTHETIC_WEIGHT)])
    rows = pack_rows(candidates, [codes.T, invented.T], len(weights), sizing.hidden)
    return (
        rows,
        type(loss)(joined([loss.targets, loss.as_targets(answers)]), weights),
        Unseen(held, checked),
    )


def _synthetic_count(codes: np.ndarray, sizing: Sizing) -> int:
    """None where the real rows are already many for so few RAMs."""
    room = min(
        MOST_TAUGHT_CELLS // max(codes.shape[1], sizing.sums), SYNTHETIC_PER_ROW * len(codes)
    )
    per_lut = ROWS_PER_LUT * (2 if sizing.hidden else 1)  # a deep network has more to pin down
    synthetic = min(per_lut * sizing.most_rams, MOST_TAUGHT_ROWS, room) - len(codes)
    return synthetic if synthetic >= len(codes) else 0


def _candidates(
    examples: Examples,
    sizing: Sizing,
    image_shape: Sequence[int] | None,
    total_rows: int,
    random: np.random.Generator,
) -> Candidates:
    """Shuffled, so that any block is a fair draw, but with free tests, edges and pools apart."""
    coder, codes, loss, groups, splitter = examples
    count = max(1500, 3 * codes.shape[1], sizing.most_rams * 9 // 8)
    some = splitter.distinct_rows()  # copies would make chance look like a pattern
    some = some[sample_rows(len(some), codes.shape[1] // 4 + 1)]
    wanted = loss.as_matrix(loss.targets[some], min(sizing.sums, RANKING_SUMS))
    wanted = wanted[:, 1:] if sizing.argmax and sizing.sums == 2 else wanted
    count = min(count, CANDIDATE_CELLS // total_rows)
    found = find_tests(coder, codes[some], groups[some], wanted, count)
    dear = priced(coder, found, sizing.lut_size).half_luts[: len(found)] > 0
    patches = find_patches(coder, codes[some], image_shape, sizing.lut_size) if image_shape else []
    sorts = np.append(dear, np.repeat(2 + np.arange(len(patches)), list(map(len, patches))))
    found += [(patch.pixels[0], patch) for patch in chain(*patches)]
    order = np.lexsort((random.random(len(found)), sorts))
    return priced(coder, [found[place] for place in order], sizing.lut_size)
