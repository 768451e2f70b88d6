"""Count normal rows into one discriminator, and set the score below which a row is flagged."""

from dataclasses import replace

import numpy as np

from hwnn.arithmetic import ceil_div
from hwnn.errors import InputError
from hwnn.inputs.coder import Coder
from hwnn.kernels.chunks import row_chunks, sample_rows
from hwnn.layers.rams.layer import Rams
from hwnn.layers.rams.learning import addresses_of
from hwnn.models.budget import LutBudget
from hwnn.models.related.splitter import FOLDS, Splitter
from hwnn.models.wisard.detector.wiring import (
    fence_tuples,
    find_fences,
    random_tuples,
    spread_tests,
)
from hwnn.models.wisard.tuned.candidates import tests_layer
from hwnn.network.base import Network

ANOMALY, NORMAL = -1, 1  # the labels, in the order of the classes
RARITIES = (5, 12)  # an entry votes if it holds over 2**-r of the rows; each RAM draws its own r
LONE = 1  # but never for one row alone, which may itself be odd
LEAST_RAM_LUTS = 1.4  # with its share of the adders
MOST_RAMS = 1 << 13
LEAST_BUDGET = 30
USUAL_LUTS, USUAL_FENCE_LUTS = 500, 100  # with no budget, fences beyond their share come on top


def train(
    coder: Coder,
    codes: np.ndarray,
    splitter: Splitter,
    budget: LutBudget,
    false_alarms: float,
    seed: int,
) -> tuple[Network, int]:
    """A network of two classes, and the LUTs that it was made to fit.

    Normal rows' RAMs vote against a constant, which is the anomalies' score.
    """
    random = np.random.default_rng(seed)
    units = np.arange(len(codes)) if splitter.units is None else splitter.units
    lut_size = budget.lut_size
    fences = find_fences(coder, codes, units, lut_size)
    extra = max(0, int(fences.luts) - USUAL_FENCE_LUTS)
    luts = budget.luts or USUAL_LUTS + extra
    sample = codes[sample_rows(len(codes), codes.shape[1] // 4 + 1)]
    spread = spread_tests(coder, sample, max(LEAST_BUDGET, luts - extra), lut_size, random)
    tests = [*zip(spread.features.tolist(), spread.tests, strict=True), *fences.tests]
    bits = tests_layer(coder, tests)
    guards, safe = fence_tuples(fences, len(spread.tests), lut_size)
    rams = int(np.clip((luts - extra - spread.half_luts.sum() / 2) / LEAST_RAM_LUTS, 1, MOST_RAMS))
    tuples = random_tuples(spread, rams, lut_size, random)
    rarities = 2 ** -random.uniform(*RARITIES, (rams, 1))

    def network(mapping: np.ndarray, entries: np.ndarray) -> Network:
        layer = Rams.of_luts(2, mapping, np.ones(len(mapping), int), entries)
        return Network(coder, (str(ANOMALY), str(NORMAL)), (bits, layer))

    blank = network(tuples, np.zeros((rams, 1 << lut_size), bool))
    votes, trials = counted(blank, codes, splitter, rarities, random)
    scored = np.concatenate([rows for _, rows in trials])

    def detector() -> Network:
        left_out = np.concatenate([
            network(tuples[:rams], entries[:rams]).evaluate(codes[rows]).scores[:, 1]
            for entries, rows in trials
        ])  # fmt: skip
        # One broken fence is enough to flag a row that every other RAM votes for.
        worth = 1 << (rams - highest_bar(left_out, false_alarms)).bit_length()
        left_out += worth * len(guards)
        left_out[fences.strays[scored]] -= worth
        entries = np.vstack([votes[:rams], np.eye(1 << lut_size, dtype=bool)[safe]])
        return network(np.vstack([tuples[:rams], guards]), entries).with_last(
            worths=(1,) * rams + (worth,) * len(guards),
            biases=(highest_bar(left_out, false_alarms) - 1, 0),  # the anomaly wins a tie
        )

    def shrink(counted: float) -> None:
        nonlocal rams
        excess = int(counted) - luts
        if rams == 1:
            raise InputError(
                f"lut_budget={luts} cannot hold the fences that watch {codes.shape[1]:,} features "
                f"for far readings. Give at least {luts + excess + LEAST_BUDGET:,}, or no budget."
            )
        rams = max(1, rams - ceil_div(excess, 2 if lut_size == 6 else 4))

    return replace(budget, luts=luts).fit(detector, shrink), luts


def counted(
    wired: Network,
    codes: np.ndarray,
    splitter: Splitter,
    rarities: np.ndarray,
    random: np.random.Generator,
) -> tuple[np.ndarray, list[tuple[np.ndarray, np.ndarray]]]:
    """The entries [RAMs, addresses] that vote; and trials, each some rows and the votes without."""
    # A file that holds every row three times has seen no more. A row that repeats more than most
    # is a usual state of the machine, though, and keeps its weight.
    repeats, tables = 1.0, wired.last.tables
    if splitter.families is not None:
        repeats = float(np.median(np.unique(splitter.families, return_counts=True)[1]))

    def margins(rows: np.ndarray) -> np.ndarray:
        """By how many of these rows each entry is over the least that votes."""
        counts = np.zeros(tables.counters.size)
        for part in row_chunks(len(rows), len(tables), 1 << 21):
            places = tables.locate(addresses_of(wired, codes[rows[part]]))
            counts += np.bincount(places.ravel(), minlength=counts.size)
        return counts.reshape(len(tables), -1) - np.maximum(LONE * repeats, len(rows) * rarities)

    whole = margins(everyone := np.arange(len(codes)))
    if splitter.leaves_one_out:  # which takes 1 from each counter that the row reads
        return whole > 0, [(whole > 1, everyone)]
    folds = (fold for fold in splitter.folds(FOLDS, random) if all(map(len, fold)))
    return whole > 0, [(margins(train) > 0, test) for train, test in folds]


def highest_bar(scores: np.ndarray, false_alarms: float) -> int:
    """The highest score that at most this share of the scores lie below."""
    return max(1, int(np.sort(scores)[int(false_alarms * len(scores))]))
