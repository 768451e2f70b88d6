"""Try front ends, sorts of test and regions with a few random RAMs, on rows that are held out."""

from functools import cache
from math import prod
from typing import Any, NamedTuple

import numpy as np

from hwnn.kernels.chunks import some_rows
from hwnn.layers.frames.bank import floored
from hwnn.layers.frames.layer import Frames
from hwnn.layers.scan.grid import Grid
from hwnn.models.windows import FRONT_END_GAIN
from hwnn.models.wisard.scanning.features import ADDRESS_BITS
from hwnn.models.wisard.scanning.problem import Examples
from hwnn.models.wisard.scanning.regression import KernelFit
from hwnn.models.wisard.scanning.wiring import Mix, Wiring

TRIAL_ROWS, TRIAL_CODES = 600, 1 << 23  # the most that a trial looks at
TRIAL_READS, LEAST_TRIAL_SHARE = 1 << 24, 0.25  # of the RAMs, as a trial's time allows
MOST_RAMS = 160  # which one comparator serves in 1,000 cycles
# A choice that costs hardware, or that an offset would upset, must bring the held-out squared error
# down to such a share. Trials of one choice with other RAMs differ by about 2%.
LEVEL_GAIN, SMALL_GAIN = 0.97, 0.98
# Standard errors on top, since it is the best of several; and more where it too has found little.
FRONT_END_SURENESS = 1, 2
CLUELESS = 0.8  # of the targets' variance: a trial that leaves more unexplained has found little
FEWEST_TRIAL_TABLES = 128  # few RAMs will be picked with care, and so stand for many random ones
SHORT_SPAN = 64  # in a long window, also an eighth of it
LONG_SPAN, LONG_SHARE = 1024, 0.8  # of the window; a RAM counts only where all its tests fit
SHORTEST_SPAN = 3
SPECTRUM_SPAN = 12  # frames and bands: for speech, a syllable and over half of the bands
SPECTRUM_REGIONS = 4  # of bands, whose place in the spectrum matters
REGIONS = (1, 4, 8)
DIFFERENCES = Mix(paired=1, across=0, wide=0.05)  # no offset of any channel moves these
WITH_LEVELS = Mix(paired=0.7, across=0.1, wide=0.05)
# Among bands, a RAM does best as a pattern of local slopes, each of them common but not even.
LOCAL_SLOPES: dict[str, Any] = {"near": 4, "tails": (0.15, 0.45)}
# Along a signal it does best with slopes of all lengths, spread over a span that is not too short.
# A peak lasts a step there and not a frame, so more of its tests look for rare ones.
ANY_SLOPES: dict[str, Any] = {"least_lag": 0.07, "wide": 0.15}
SPAN_RANGE = 6  # the longest span over the shortest


class Layout(NamedTuple):
    """The choices that come before the RAMs' tests."""

    front: Frames | None
    levels: bool = True  # whether tests may read a level, and not only differences within a channel
    long: bool = True  # whether a RAM may cover most of the window
    regions: int = 1

    def grid(self, shape: tuple[int, ...]) -> Grid:
        return Grid.even(shape, (1, self.regions if len(shape) == 2 else SPECTRUM_REGIONS))

    def spans(self, shape: tuple[int, ...]) -> tuple[int, int]:
        steps = shape[0]
        most = min(steps // 2, max(SHORT_SPAN, steps // 8))
        if len(shape) == 3:
            most = max(2, min(steps // 3, SPECTRUM_SPAN))
            return max(2, most // 2), most
        if self.long:
            most = max(most, min(LONG_SPAN, int(LONG_SHARE * steps)))
        return max(min(SHORTEST_SPAN, max(2, most)), most // SPAN_RANGE), max(2, most)

    def wiring(self, examples: Examples, bits: int, random: np.random.Generator) -> Wiring:
        shape, mix = examples.shape, WITH_LEVELS if self.levels else DIFFERENCES
        mix = mix._replace(**LOCAL_SLOPES if len(shape) == 3 else ANY_SLOPES)
        codes = examples.codes[some_rows(len(examples), max(64, TRIAL_CODES // prod(shape)))]
        return Wiring(self.grid(shape), codes, self.spans(shape), bits, mix, random)


class Outcome(NamedTuple):
    """How a trial's model did on held-out rows."""

    loss: float  # the mean squared error
    errors: float  # the error rate; for numbers, the loss again
    losses: np.ndarray  # of each row


def choose_layout(
    examples: Examples, fronts: list[Frames | None], most_tables: int, random: np.random.Generator
) -> Layout:
    """Settle one choice after the other. More regions leave `most_tables` room for fewer RAMs."""
    rows = min(TRIAL_ROWS, TRIAL_CODES // prod(examples.shape))
    sample, seed = examples.some(examples.draw(rows, random)), random.integers(1 << 32)
    behind, tables = cache(sample.behind), most_tables
    most_tables = max(most_tables, FEWEST_TRIAL_TABLES)
    reads = len(sample) * sample.shape[0] * min(MOST_RAMS, most_tables)
    share = np.clip(TRIAL_READS / reads, LEAST_TRIAL_SHARE, 1)

    @cache
    def trial(layout: Layout) -> Outcome:
        seen = behind(layout.front)
        wiring = layout.wiring(seen, ADDRESS_BITS, np.random.default_rng(seed))
        for _ in range(max(1, int(share * min(MOST_RAMS, most_tables // wiring.grid.regions)))):
            wiring.add(lambda _: 0, 1, MOST_RAMS * ADDRESS_BITS)
        fit = KernelFit(seen, wiring.grid, wiring.rams, few_rows=True)
        losses = seen.weights * np.square(fit.misses()).sum(axis=1)
        loss = float(losses.mean())
        return Outcome(loss, fit.unseen.error_rate(seen.y) if seen.has_classes else loss, losses)

    def better(current: Layout, other: Layout, gain: float, sureness: float = 0) -> Layout:
        gaps = gain * trial(current).losses - trial(other).losses
        return other if gaps.mean() > sureness * gaps.std() / np.sqrt(len(gaps)) else current

    def is_clueless(layout: Layout) -> bool:
        return bool(trial(layout).loss > CLUELESS * sample.targets().var(axis=0).sum())

    def shortened(layout: Layout) -> Layout:
        is_signal = len(behind(layout.front).shape) == 2
        return better(layout._replace(long=False), layout, SMALL_GAIN) if is_signal else layout

    plain, *others = (Layout(front) for front in fronts)
    layout = plain = shortened(plain)  # a front end must beat the best that there is without one
    if others:
        best = shortened(min(others, key=lambda other: trial(other).loss))
        sureness = FRONT_END_SURENESS[is_clueless(best)]
        layout = better(plain, best, FRONT_END_GAIN, sureness)
    if layout.front and layout.front.bands:
        quieter = Layout(floored(layout.front, behind(layout.front).codes))
        layout = better(quieter, layout, SMALL_GAIN)
    if len(shape := behind(layout.front).shape) == 2:
        for regions in REGIONS[1:]:
            if regions <= min(shape[0], tables):
                layout = better(layout, layout._replace(regions=regions), SMALL_GAIN)
    steady = layout._replace(levels=False)
    if is_clueless(steady):
        return layout  # picked RAMs may yet find what random ones did not, so rule nothing out
    fewer_errors = trial(layout).errors < trial(steady).errors
    return better(steady, layout, LEVEL_GAIN) if fewer_errors else steady
