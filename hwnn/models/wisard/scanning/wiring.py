"""Choose each RAM's tests: draw some at random, then keep the changes that explain more."""

from collections.abc import Callable
from math import ceil
from typing import NamedTuple

import numpy as np

from hwnn.layers.scan.grid import Grid
from hwnn.layers.scan.layer import NO_CHANNEL

GLANCES = 8  # values that are drawn to find two different ones, for a threshold between them
TAIL_GLANCES = 200  # and to find a quantile


class Mix(NamedTuple):
    """How often a new test is of each sort."""

    paired: float  # the share that takes a difference
    across: float  # the share of those that may join two channels
    wide: float = 0  # the share of thresholds drawn from a row's whole range, to catch rare peaks
    near: int | None = None  # an image's differences stay this near, so that few lines are stored
    least_lag: float = 1  # each test keeps within a share of its RAM's span, from this to all
    # Where given, a threshold leaves between these shares of a test's values on its rarer side.
    tails: tuple[float, float] | None = None


class Test(NamedTuple):
    """A test of the newest step, and where its earlier reading lies."""

    fields: tuple[int, int, int, int, int]  # as the network holds them
    up: int
    left: int  # negative to the right


class Bit(NamedTuple):
    """An address bit: a test that is read some rows and columns later."""

    test: Test
    rows: int
    columns: int


class Wiring:
    """The RAMs chosen so far. They share tests once they have as many as they are allowed."""

    def __init__(
        self,
        grid: Grid,
        codes: np.ndarray,
        spans: tuple[int, int],
        bits: int,
        mix: Mix,
        random: np.random.Generator,
    ) -> None:
        """`spans` are the fewest and the most steps, or pixels a side, that a RAM may cover."""
        self.grid, self.spans, self.bits, self.mix, self.random = grid, spans, bits, mix, random
        self.readings = codes.reshape(len(codes), grid.steps, grid.channels)
        # A channel that never changed would only shift a threshold, until the day that it does.
        extremes = np.reshape([codes.min(axis=0), codes.max(axis=0)], (-1, grid.channels))
        varying = np.flatnonzero(np.ptp(extremes, axis=0))
        self.channels = varying if len(varying) else np.arange(1)
        self.used: dict[Test, None] = {}
        self.chosen: list[list[Bit]] = []

    @property
    def rams(self) -> list[np.ndarray]:
        """Each RAM's tests, as the network holds them."""
        return [self._tests(bits) for bits in self.chosen]

    def test_fields(self) -> np.ndarray:
        """[RAMs, address bits, 5]: the tests without their delays."""
        return np.array([[bit.test.fields for bit in bits] for bits in self.chosen])

    def add(self, gain: Callable[[np.ndarray], float], tries: int, most_tests: int) -> np.ndarray:
        """Add the RAM with the highest `gain` of its tests, among `tries` candidates."""
        starts = [self._draw(most_tests) for _ in range(max(1, tries // 2))]
        gains = [gain(self._tests(bits)) for bits, _ in starts] if tries > 1 else [0]
        (best, span), highest = starts[int(np.argmax(gains))], max(gains)
        for _ in range(tries - len(starts)):
            changed = [*best[1:], self._bit(best[1:], span, most_tests)]
            if (found := gain(self._tests(changed))) > highest:
                best, highest = changed, found
            else:
                best = best[1:] + best[:1]  # the next bit takes its turn
        self.used |= dict.fromkeys(bit.test for bit in best)
        self.chosen.append(best)
        return self._tests(best)

    def replace(self, places: list[list[int]], most_tests: int) -> None:
        """Draw anew the address bits at these (RAM, bit). Tests left unused make room for new."""
        self.used = {
            bit.test: None
            for ram, bits in enumerate(self.chosen)
            for place, bit in enumerate(bits)
            if [ram, place] not in places
        }
        for ram, place in places:
            self.chosen[ram][place] = bit = self._bit([], self.spans[1], most_tests)
            self.used[bit.test] = None

    def _draw(self, most_tests: int) -> tuple[list[Bit], int]:
        low, high = np.log(self.spans[0]), np.log(self.spans[1] + 1)
        span = int(np.clip(np.exp(self.random.uniform(low, high)), *self.spans))
        bits: list[Bit] = []
        while len(bits) < self.bits:
            bits.append(self._bit(bits, span, most_tests))
        return bits, span

    def _tests(self, bits: list[Bit]) -> np.ndarray:
        tests = np.array([bit.test.fields for bit in bits])
        delays = np.array([bit.rows * self.grid.width + bit.columns for bit in bits])
        if not self.grid.is_image:  # a shorter reach counts more of the window
            delays -= delays.min()
        tests[:, 1] += delays
        tests[:, 3] += delays * (tests[:, 2] != NO_CHANNEL)
        return tests

    def _bit(self, others: list[Bit], span: int, most_tests: int) -> Bit:
        known = self.used | dict.fromkeys(bit.test for bit in others)
        room = len(known) < most_tests
        test = self._test(span) if room else list(known)[self.random.integers(len(known))]
        high, wide = self._sides(max(span, test.up + 1, abs(test.left) + 1))
        rows = self.random.integers(high - test.up)
        columns = self.random.integers(max(0, -test.left), wide - max(0, test.left))
        return Bit(test, int(rows), int(columns))

    def _sides(self, span: int) -> tuple[int, int]:
        return min(span, self.grid.height), min(span, self.grid.width)

    def _test(self, span: int) -> Test:
        random, grid = self.random, self.grid
        channel, other = self.channels[random.integers(len(self.channels), size=2)].tolist()
        other = other if random.random() < self.mix.across else channel
        if self.mix.least_lag < 1:
            span = max(2, ceil(span * self.mix.least_lag ** random.random()))
        high, wide = self._sides(min(span, self.mix.near or span) if grid.is_image else span)
        up, left = int(random.integers(high)), int(random.integers(1 - wide, wide))
        left = left if up else abs(left)
        if self.mix.paired == 1 and (other, up, left) == (channel, 0, 0):
            up, left = (0, 1) if wide > 1 else (1, 0)
        if random.random() > self.mix.paired or (other, up, left) == (channel, 0, 0):
            other, up, left = NO_CHANNEL, 0, 0
        lag = up * grid.width + left
        value = self._value(channel, other, lag)
        if value < 0:  # the opposite test tells the same, and keeps thresholds unsigned
            return Test((other, lag, channel, 0, -value - 1), up, left)
        return Test((channel, 0, other, lag, value), up, left)

    def _value(self, channel: int, other: int, lag: int) -> int:
        """A threshold between two different values that a test takes in the training rows."""
        glances = TAIL_GLANCES if self.mix.tails else GLANCES
        rows = self.random.integers(len(self.readings), size=glances)
        steps = self.random.integers(lag, self.grid.steps, size=glances)
        if wide := self.random.random() < self.mix.wide:
            rows, steps = rows[:1], np.arange(lag, self.grid.steps)
        values = self.readings[rows, steps, channel].astype(np.int64)
        if other != NO_CHANNEL:
            values -= self.readings[rows, steps - lag, other]
        if self.mix.tails and not wide:
            place = int(glances * self.random.uniform(*self.mix.tails))
            return int(np.sort(values)[self.random.choice([place, ~place])])
        values = np.array([values.min(), values.max()]) if wide else values
        different = values[values != values[0]]
        if not len(different):
            return 0
        return int(self.random.integers(*sorted([values[0], different[0]])))
