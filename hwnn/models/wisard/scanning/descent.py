"""Fit an image network's entries by gradient descent on the softmax loss."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import softmax

from hwnn.arithmetic import ceil_div
from hwnn.kernels.chunks import on_all_cores
from hwnn.layers.scan.grid import Grid
from hwnn.layers.scan.kernels import add_entries, addresses, in_lanes
from hwnn.models.wisard.scanning.kernels import adam_step, spread

UNIT = 2.0**-13  # of a logit: the loops read weights as 16-bit multiples of this
WIDEST = 32000.0  # of a weight, in those units
GROUPS, GROUP_VISITS = 4, 1 << 20  # pieces of work for threads; no result depends on them
THINNING = 4  # a step reads each RAM at one pixel in so many, which is faster and overfits less
THINNED_VISITS = 12  # in each region, for thinning to be worth its noise
THINNINGS = 257  # drawn beforehand; each step picks one for each RAM
SMALL_MISS = 0.1  # a row that is nearer its label than this is only sometimes learnt from
BIAS_RATE = 10  # times the entries' rate: a bias is read once in a row, and they many times
RANGE = 1.0  # of the entries, in root-mean-square weights, times the root of their bits


class Descent:
    """Real-valued entries with their Adam state, which can be rounded a few at a time."""

    def __init__(
        self, grid: Grid, tests: np.ndarray, classes: int, random: np.random.Generator
    ) -> None:
        self.tests, self.bits, self.classes, self.random = tests, tests.shape[1], classes, random
        self.visits = grid.visits(0)
        most = min(THINNING, ceil_div(len(tests), 8))  # few RAMs have little to spare
        self.thinning = most if len(self.visits) >= THINNED_VISITS * grid.regions else 1
        self.thinned = [self._thinned() for _ in range(THINNINGS)]
        blank = np.zeros((len(tests), grid.regions << self.bits, classes), np.uint8)
        self.weights, self.first_moment, self.second_moment, self.gradient = (
            in_lanes(blank, np.float32) for _ in range(4)
        )
        self.tables, self.free = in_lanes(blank, np.int16), in_lanes(blank + 1, np.uint8)
        self.bias, self.limit, self.steps = np.zeros(classes), WIDEST, 0
        self.bias_rate = BIAS_RATE

    def _thinned(self) -> np.ndarray:
        """A random share of the visits that is even over the regions."""
        order = np.lexsort((self.random.random(len(self.visits)), self.visits[:, 1]))
        return self.visits[np.sort(order[self.random.integers(self.thinning) :: self.thinning])]

    def _in_groups(self, work: Callable[[range], Any], streams: np.ndarray) -> list[Any]:
        rams = len(self.tests)
        groups = min(GROUPS, rams, 1 + rams * streams[0].size // GROUP_VISITS)
        return on_all_cores(work, [range(first, rams, groups) for first in range(groups)])

    def logits(self, streams: np.ndarray, picks: np.ndarray | None = None) -> np.ndarray:
        """[rows, classes], from all visits, or from the thinning that `picks` gives each RAM."""

        def part(rams: range) -> np.ndarray:
            sums = np.zeros((streams.shape[1], self.tables.shape[2]), np.int64)
            for ram in rams:
                visits = self.visits if picks is None else self.thinned[picks[ram]]
                own = np.zeros(sums.shape, np.int32)
                read = addresses(streams, self.tests[ram])
                add_entries(self.tables[ram], read, visits, self.bits, own)
                sums += own
            return sums

        sums = np.sum(self._in_groups(part, streams), axis=0)[:, : self.classes]
        return sums * (UNIT if picks is None else UNIT * self.thinning) + self.bias

    def learn(
        self, streams: np.ndarray, labels: np.ndarray, weights: np.ndarray, pace: float
    ) -> float:
        """Take one step, and give the rows' mean miss before it.

        At a `pace` of 1, random moves of all entries would shift a logit by 1.
        """
        rate = pace / np.sqrt(len(self.tests) * len(self.visits))
        picks = self.random.integers(THINNINGS, size=len(self.tests))
        misses = -softmax(self.logits(streams, picks), axis=1)
        misses[np.arange(len(labels)), labels] += 1
        chance = np.minimum(misses.max(axis=1) / SMALL_MISS, 1)
        kept = np.flatnonzero(self.random.random(len(labels)) < chance)
        gradients = in_lanes(misses[kept] * (weights / chance.clip(1e-30))[kept, None], np.float32)
        gradient = gradients.sum(axis=0)[: self.classes]
        self.bias += self.bias_rate * rate * gradient / np.sqrt(len(labels))
        self.steps += 1
        hard = streams.take(kept, axis=1)
        state = (
            self.gradient,
            self.first_moment,
            self.second_moment,
            self.weights,
            self.free,
            self.tables,
        )

        def part(rams: range) -> None:
            for ram in rams:
                read = addresses(hard, self.tests[ram])
                spread(self.gradient[ram], read, self.thinned[picks[ram]], self.bits, gradients)
                own = tuple(each[ram].ravel() for each in state)
                adam_step(own, rate / UNIT, self.limit, self.steps)

        self._in_groups(part, streams)
        return float(misses.max(axis=1).mean())

    def _by_bit(self, array: np.ndarray, bit: int) -> np.ndarray:
        """A view [2, ...] of a RAM's [entries, lanes]: where an address bit is 0, and where 1."""
        return np.moveaxis(array.reshape(-1, 2, 1 << bit, array.shape[1]), 1, 0)

    def worth(self, ram: int) -> np.ndarray:
        """[address bits]: about how much the loss would rise if a RAM could not see each.

        As in LeCun's optimal brain damage, with Adam's second moment for the curvature.
        """
        use = self.second_moment[ram].sum(axis=1, keepdims=True)
        worth = np.zeros(self.bits)
        for bit in range(self.bits):
            (low, high), (few, many) = self._by_bit(self.weights[ram], bit), self._by_bit(use, bit)
            worth[bit] = (few * many / (few + many) * np.square(low - high)).sum()
        return worth

    def forget(self, ram: int, bit: int) -> None:
        """Merge the entries that an address bit tells apart, so that another test can take it."""
        weights, moment = (
            self._by_bit(self.weights[ram], bit),
            self._by_bit(self.second_moment[ram], bit),
        )
        use = moment.sum(axis=-1, keepdims=True)
        weights[:] = (weights * use).sum(axis=0) / use.sum(axis=0)
        moment[:] = moment.mean(axis=0)
        self.tables[ram] = np.rint(self.weights[ram])

    def choose_levels(self, entry_bits: int) -> None:
        """Bound the weights by the range that entries of this width will cover."""
        use = np.sqrt(self.second_moment.sum(axis=2))
        squares = np.square(self.weights[..., : self.classes]).mean(axis=2)
        wanted = RANGE * np.sqrt(np.average(squares, weights=use) * entry_bits)
        self.top = (1 << entry_bits) - 1
        self.step = 2 * max(1, int(min(wanted, WIDEST) / self.top))
        self.limit = self.step * self.top / 2
        self.order, self.rounded = np.argsort(-use, axis=None, kind="stable"), 0

    def fix_bias(self, steps: np.ndarray) -> None:
        """Hold the bias at so many steps of an entry from now on. The entries take up the rest."""
        fixed = (steps - steps.mean()) * self.step * UNIT
        rest = (self.bias - self.bias.mean() - fixed) / UNIT / len(self.tests) / len(self.visits)
        self.weights[..., : self.classes] += rest
        self.tables[:] = np.rint(self.weights.clip(-self.limit, self.limit))
        self.bias, self.bias_rate = fixed, 0

    def round(self, share: float) -> None:
        """Round this share of the entries for good, most used first. The rest make up for it.

        This is Zhou and others' incremental quantisation.
        """
        end = int(share * len(self.order))
        ram, entry = np.divmod(self.order[self.rounded : end], self.weights.shape[1])
        self.weights[ram, entry] = self._levels(self.weights[ram, entry]) * self.step - self.limit
        self.free[ram, entry], self.rounded = 0, end

    def _levels(self, weights: np.ndarray) -> np.ndarray:
        return np.rint((weights + self.limit) / self.step).clip(0, self.top)

    def integers(self) -> tuple[np.ndarray, np.ndarray]:
        """The unsigned entries [RAMs, entries, classes], and the bias in the same steps."""
        return self._levels(self.weights[..., : self.classes]), self.bias / UNIT / self.step
