"""Train on signals: pick RAMs for what is still unexplained, and solve the entries by ridge."""

from collections.abc import Callable
from dataclasses import replace
from math import prod

import numpy as np
from scipy import linalg

from hwnn.arithmetic import ceil_div
from hwnn.layers.scan.grid import Grid
from hwnn.models.calibration import Unseen
from hwnn.models.wisard.scanning.features import (
    ADDRESS_BITS,
    ADDRESSES,
    RARE_COUNT,
    Histograms,
    rare_tests,
    with_passes,
)
from hwnn.models.wisard.scanning.problem import Examples, Trained
from hwnn.models.wisard.scanning.regression import KernelFit, fit_many, fit_wide
from hwnn.models.wisard.scanning.rounding import rounded
from hwnn.models.wisard.scanning.search import MOST_RAMS, Layout
from hwnn.models.wisard.scanning.sizing import Sizing
from hwnn.models.wisard.scanning.wiring import Wiring

KERNEL_ROWS = 1200  # a kernel's time grows with the cube of the rows, so more are solved by moments
WIDE_ROWS = 6000  # but bands gain from many more tables, and are solved by a kernel up to here
MOST_TABLES = 96  # RAMs × regions, with more rows: the time grows with the square of this
# Clips of one speaker flatter a close fit, and are seldom marked as a group. Held-out speakers did
# best with about this ridge, and narrow entries then lose less too.
LEAST_SPECTRUM_RIDGE = 0.15
LEAST_ENTRY_BITS = 3  # what the table budget must leave room for
# Each class has its own accumulator, which the first RAMs' price is mostly for. With no budget, as
# many LUTs again may go to more RAMs.
LUT_ROOM = 2
ROUNDS = 4  # the unexplained part is worked out anew so many times
TRIES = 36  # the most candidates for each RAM
# Few rows flatter the best of many candidates. So they get this many more for each time that the
# RAMs go into MOST_RAMS, and where RAMs are plentiful none is picked at all.
TRIES_FOR_SCARCITY = 8
SAMPLE_ROWS, SAMPLE_STEPS = 1024, 1 << 20  # the most that one round looks at
SHRINK = 3  # of a candidate's own fit, which few rows would otherwise flatter
RARE_SHRINK = 0.3  # of the mean variance of a count, so that rare addresses shrink the most
LEARNING_RATE = 0.5  # the share of what a RAM explains that the next ones need not explain
ROUNDED_ROWS, ROUNDED_COUNTS = 1024, 1 << 24  # the most that the rounding looks at


def is_wide(examples: Examples) -> bool:
    """Whether the rows are solved by a kernel, whose size does not grow with the tables."""
    return len(examples) <= (WIDE_ROWS if len(examples.shape) == 3 else KERNEL_ROWS)


def most_tables(examples: Examples, sizing: Sizing, entry_bits: int | None) -> int:
    """RAMs × regions, as far as the table bits and the solver's time allow."""
    held = sizing.table_bits // (ADDRESSES * examples.sums * (entry_bits or LEAST_ENTRY_BITS))
    return held if is_wide(examples) else min(held, MOST_TABLES)


class SignalTrainer:
    """The steps of one fit. RAMs are added as in Friedman's gradient boosting."""

    def __init__(
        self, examples: Examples, layout: Layout, sizing: Sizing, random: np.random.Generator
    ) -> None:
        self.examples, self.layout, self.random = examples, layout, random
        self.grid, self.few_rows = layout.grid(examples.shape), len(examples) <= KERNEL_ROWS
        sizing = replace(sizing, spans=layout.spans(examples.shape))
        self.sizing = sizing.within(self.grid, ADDRESS_BITS, LEAST_ENTRY_BITS, LUT_ROOM)

    def rams(self, entry_bits: int | None) -> int:
        """As many as the limits allow; perhaps none."""
        grid, least = self.grid, entry_bits or LEAST_ENTRY_BITS
        most = max(1, most_tables(self.examples, self.sizing, least) // grid.regions)
        return self.sizing.rams_held(grid, ADDRESS_BITS, least, min(MOST_RAMS, most))

    def train(self, entry_bits: int | None, progress: Callable[[float], None]) -> Trained:
        examples, grid, least = self.examples, self.grid, entry_bits or LEAST_ENTRY_BITS
        count = self.rams(entry_bits) or self.sizing.most_rams(grid, ADDRESS_BITS, least, 1)
        tries = TRIES
        if is_wide(examples):
            tries = min(TRIES, 1 + round(TRIES_FOR_SCARCITY * (MOST_RAMS / count - 1)))
        rams = self._choose_rams(count, tries, progress)
        widest = entry_bits or self.sizing.widest_entries(grid, count, ADDRESS_BITS, least)
        trained = solved(examples, grid, rams, range(least, widest + 1), self.random, progress)
        if self.few_rows and tries > 1:
            # Picked RAMs have seen the held-out rows' labels, and on few rows would look far too
            # good. RAMs that were drawn blindly err on the safe side.
            blind = self._choose_rams(count, 1, lambda _: None)
            unseen = KernelFit(examples, grid, blind, few_rows=True).unseen
            if examples.has_classes and trained.unseen:  # the picked RAMs' scores spread wider
                own, picked = (np.std(each.scores) or 1 for each in (unseen, trained.unseen))
                unseen = unseen.in_steps_of(float(own / picked))
            return trained._replace(unseen=unseen)
        return trained

    def _choose_rams(
        self, count: int, tries: int, progress: Callable[[float], None]
    ) -> list[np.ndarray]:
        wiring = self.layout.wiring(self.examples, ADDRESS_BITS, self.random)
        if tries == 1:
            for ram in range(count):
                wiring.add(lambda _: 0, 1, self.sizing.tests_for(ram, count, ADDRESS_BITS))
            return wiring.rams
        for first in range(0, count, ceil_div(count, ROUNDS)):
            sample = _sample(self.examples, SAMPLE_ROWS, self.random)
            misses = sample.targets() - sample.targets().mean(axis=0)
            if wiring.rams:
                misses = KernelFit(sample, self.grid, wiring.rams, self.few_rows).misses()
            seen, misses = Histograms(self.grid, sample.codes), misses.astype(np.float32)
            for ram in range(first, min(count, first + ceil_div(count, ROUNDS))):
                tests = self.sizing.tests_for(ram, count, ADDRESS_BITS)
                _add_ram(wiring, seen, misses, tries, tests)
                progress(0.1 + 0.5 * (ram + 1) / count)
        return wiring.rams


def solved(
    examples: Examples,
    grid: Grid,
    rams: list[np.ndarray],
    widths: range,
    random: np.random.Generator,
    progress: Callable[[float], None],
    fixed_bias: np.ndarray | None = None,
) -> Trained:
    """The entries of these RAMs, in the narrowest of the `widths` that will do."""
    if len(examples) <= KERNEL_ROWS:
        fit = KernelFit(examples, grid, rams, few_rows=True)
        (entries, bias), unseen = fit.entries(), fit.unseen
    else:
        fit = KernelFit(_sample(examples, SAMPLE_ROWS, random), grid, rams, few_rows=False)
        features, ridge = fit.features, 1 / (fit.solution.C or 1)
        del fit  # its matrices would stay beside the far larger one to come
        ridge, kept = max(ridge, LEAST_SPECTRUM_RIDGE * grid.is_image), examples.spaced()
        some = examples if len(kept) == len(examples) else examples.some(kept)
        solve = fit_wide if is_wide(some) or len(some) < len(features) else fit_many
        entries, bias, unseen = solve(some, grid, features, ridge)
        unseen = Unseen(kept[unseen.rows], unseen.scores)
    progress(0.9)
    error = np.square(examples.targets(unseen.rows) - unseen.scores).sum(axis=1).mean()
    rows = min(ROUNDED_ROWS, ROUNDED_COUNTS // entries[..., 0].size)
    seen = Histograms(grid, _sample(examples, rows, random).codes)
    integers, bias, bits, step = rounded(
        entries, bias, seen, rams, widths, float(error), fixed_bias
    )
    return Trained(grid, np.array(rams), integers, bits, bias, unseen, step)


def _sample(examples: Examples, rows: int, random: np.random.Generator) -> Examples:
    most = max(64, min(rows, SAMPLE_STEPS // prod(examples.shape[:-1])))
    return examples.some(examples.draw(most, random))


def _add_ram(
    wiring: Wiring, seen: Histograms, misses: np.ndarray, tries: int, most_tests: int
) -> None:
    """Add the best candidate, and take from `misses` some of what it explains.

    Each region is fitted alone, which costs far less than fitting them together.
    """

    def fit(candidate: np.ndarray) -> tuple[float, list[tuple[np.ndarray, np.ndarray]]]:
        counts = with_passes(seen.of(candidate))
        means = counts.mean(axis=0)
        counts -= means
        counts[..., ADDRESSES:] *= rare_tests(means)
        gain, fitted = 0.0, []
        for own in counts.swapaxes(0, 1):
            square, cross = own.T @ own, own.T @ misses
            power = square.diagonal()
            floor = np.full(len(power), len(own) * RARE_COUNT**2 / 4, np.float32)
            floor[:ADDRESSES] = RARE_SHRINK * power[:ADDRESSES].mean() + 1e-3
            square.flat[:: len(square) + 1] += SHRINK * (power + floor)
            weights = linalg.lapack.sposv(square, cross)[1]
            gain += float((weights * cross).sum())
            fitted.append((own, weights))
        return gain, fitted

    chosen = wiring.add(lambda each: fit(each)[0], tries, most_tests)
    fitted = fit(chosen)[1]
    misses -= LEARNING_RATE / np.sqrt(len(fitted)) * sum(own @ weights for own, weights in fitted)
