"""Train on images: descend on the entries, replace the tests that matter least, then round."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

from hwnn.arithmetic import ceil_div
from hwnn.kernels.chunks import row_chunks
from hwnn.layers.scan.grid import Grid
from hwnn.layers.scan.kernels import as_streams
from hwnn.models.calibration import CALIBRATION_ROWS, Unseen
from hwnn.models.warps import moved_streams, random_moves
from hwnn.models.wisard.scanning.descent import UNIT, Descent
from hwnn.models.wisard.scanning.problem import Examples, Trained
from hwnn.models.wisard.scanning.sizing import Sizing
from hwnn.models.wisard.scanning.wiring import Mix, Wiring

MIX = Mix(paired=0.95, across=0.3, near=3)
BANDS = 4  # of regions, down and across
ADDRESS_GAIN = 1.25  # one more address bit is worth so many times the RAMs
SPAN_SHARE = 0.2  # of an image's side, that a RAM covers
LONGEST_REACH = 2800  # in pixels: a core that takes one a clock holds no more
WARM_UP, DECAY = 20, 1.3  # the rate rises for so many steps, and falls in the last 1 / DECAY
REWIRING, GENERATIONS = 0.5, 40  # tests change in this first share of the steps, so many times
WEAK = 0.7  # of its RAM's median worth: an address bit below this is replaced
TURNOVER = 0.03  # the share of tests that each generation replaces wherever they are used
ROUNDING = 0.6  # entries are rounded from this share of the steps on
SHIFT, WARP = 0.4, 0.06  # the most that a copy is moved, in pixels, and sheared or scaled
FULL_SIDE = 24  # pixels; a smaller image is moved less
EASY_MISS, BOLDEST = 0.03, 3  # while rows are missed by less, moves grow, to so many times those
PLAIN_END = 0.1  # this last share of the steps sees the images unmoved
MIRROR_ROWS, MIRROR_STEPS = 2000, 100  # of the quick model that tries a mirror


class ImageTrainer:
    """The steps of one fit."""

    most_rams, address_bits = 256, range(5, 9)
    entry_bits = (2, 3)  # to choose from; wider entries gain less than the RAMs that they displace
    batch, epochs = 256, 100
    pace = 0.35  # the learning rate, as `Descent.learn` counts it

    def __init__(
        self,
        examples: Examples,
        sizing: Sizing,
        random: np.random.Generator,
        epochs: int | None,
        augment: bool,
    ) -> None:
        self.examples, self.shape, self.codes = examples, examples.shape, examples.codes
        self.labels, self.weights, self.splitter = examples.y, examples.weights, examples.splitter
        self.random, self.augment, self.boldness = random, augment, 1.0
        self.steps = ceil_div(len(examples), self.batch) * (epochs or self.epochs)
        self._lay_out(sizing)

    def _lay_out(self, sizing: Sizing) -> None:
        height, width, _ = self.shape
        span = max(3, min(round(SPAN_SHARE * np.sqrt(height * width)), LONGEST_REACH // width))
        first = min(span, height) - 1, min(span, width) - 1
        self.grid = Grid.even(self.shape, (BANDS, BANDS), first)
        sizing = replace(sizing, spans=(span, span))
        self.sizing = sizing.within(self.grid, self.address_bits[0], self.entry_bits[-1])

    def _wiring(self, bits: int) -> Wiring:
        return Wiring(self.grid, self.codes, self.sizing.spans, bits, MIX, self.random)

    def train(self, entry_bits: int | None, progress: Callable[[float], None]) -> Trained:
        rams, bits, entry_bits = self._size(entry_bits)
        wiring = self._wiring(bits)
        for ram in range(rams):
            wiring.add(lambda _: 0, 1, self.sizing.tests_for(ram, rams, bits))
        return self.descend(np.array(wiring.rams), entry_bits, progress, wiring)

    def descend(
        self,
        tests: np.ndarray,
        entry_bits: int,
        progress: Callable[[float], None],
        wiring: Wiring | None = None,
        bias: np.ndarray | None = None,
    ) -> Trained:
        """Learn the entries. A `wiring` replaces weak tests, and a `bias` is one to keep."""
        mirror = self.augment and self._mirror_keeps_classes(tests)
        descent = Descent(self.grid, tests, self.examples.sums, self.random)
        generation = max(10, int(REWIRING * self.steps / GENERATIONS))
        rounding, young = int(ROUNDING * self.steps), np.zeros(tests.shape[:2], bool)
        # A few rows join only when rounding starts, and until then can calibrate the scores.
        rows = np.arange(len(self.codes))
        early, late = self.splitter.aside(min(CALIBRATION_ROWS, len(rows) // 20))
        batches = self._batches(early, mirror)
        for step in range(1, self.steps + 1):
            left = 1 - (step - 1) / self.steps
            miss = descent.learn(*next(batches), self.pace * min(1, step / WARM_UP, DECAY * left))
            change = np.sign(EASY_MISS - miss) * 20 / self.steps
            self.boldness = float(np.clip(self.boldness + change, 1, BOLDEST))
            if left < PLAIN_END:
                self.boldness = 0
            if wiring is not None and step % generation == 0 and step < REWIRING * self.steps:
                young = self._rewire(wiring, descent, young)
            if step == rounding + 1:
                descent.choose_levels(entry_bits)
                logits = descent.logits(as_streams(self.codes[late], self.shape[2]))
                batches = self._batches(rows, mirror)
                if bias is not None:
                    descent.fix_bias(bias)
            if step > rounding:
                descent.round(0.9 * ((step - rounding) / (self.steps - rounding)) ** 2)
            progress(1 - left)
        entries, learnt = descent.integers()
        unseen = Unseen(late, logits) if len(late) else None
        return Trained(
            self.grid, descent.tests, entries, entry_bits, learnt, unseen, UNIT * descent.step
        )

    def _size(self, entry_bits: int | None) -> tuple[int, int, int]:
        """The RAMs, their address bits and their entries' bits. More RAMs are worth the most."""
        sizing, grid, fewest = self.sizing, self.grid, self.address_bits[0]
        narrowest = entry_bits or self.entry_bits[0]
        most = sizing.most_rams(grid, fewest, narrowest, self.most_rams)
        sizes = [
            (sizing.rams_held(grid, bits, width, most), bits, width)
            for bits in self.address_bits
            for width in ([entry_bits] if entry_bits else self.entry_bits)
        ]
        return max(sizes, key=lambda size: size[0] * ADDRESS_GAIN ** size[1] * size[2] ** 0.5)

    def _batches(
        self, rows: np.ndarray, mirror: bool
    ) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """Streams, their labels and their weights, without end."""
        while True:
            for some in np.array_split(
                self.random.permutation(rows), ceil_div(len(rows), self.batch)
            ):
                yield self._varied(some, mirror), self.labels[some], self.weights[some]

    def _varied(self, rows: np.ndarray, mirror: bool) -> np.ndarray:
        images = self.codes.reshape(len(self.codes), *self.shape)
        size = self.boldness * min(1, min(self.shape[:2]) / FULL_SIDE) if self.augment else 0
        moves = random_moves(self.shape, len(rows), WARP * size, SHIFT * size, self.random, mirror)
        return moved_streams(images, rows, moves)

    def _mirror_keeps_classes(self, tests: np.ndarray) -> bool:
        """Whether a quick model knows unseen images as well in a mirror, in every class."""
        rest, held = self.splitter.hold_out(min(MIRROR_ROWS, len(self.codes) // 4), self.random)
        if min(len(held), len(rest)) < 50 * self.examples.sums:
            return False  # too few to tell
        quick = Descent(self.grid, tests[:16], self.examples.sums, self.random)
        for step, batch in enumerate(islice(self._batches(rest, False), MIRROR_STEPS)):
            quick.learn(*batch, self.pace * (1 - step / MIRROR_STEPS))
        lost = np.zeros(len(held))
        for part in row_chunks(len(held), self.codes.shape[1]):
            images = self.codes[held[part]].reshape(-1, *self.shape)
            for sign, seen in (1, images), (-1, images[:, :, ::-1]):
                logits = quick.logits(as_streams(seen.reshape(len(seen), -1), self.shape[2]))
                lost[part] += sign * (logits.argmax(axis=1) == self.labels[held[part]])
        by_class = np.bincount(self.labels[held], lost), np.bincount(self.labels[held])
        return bool(lost.mean() < 0.04 and (by_class[0] <= 0.2 * by_class[1]).all())

    def _rewire(self, wiring: Wiring, descent: Descent, young: np.ndarray) -> np.ndarray:
        """Replace weak address bits, and the weakest test wherever it is. Returns where."""
        rams, bits = young.shape
        worth = np.array([descent.worth(ram) for ram in range(rams)]) * np.where(young, 2, 1)
        weak = (worth == worth.min(axis=1, keepdims=True)) & (
            worth < WEAK * np.median(worth, axis=1, keepdims=True)
        )
        _, tests = np.unique(wiring.test_fields().reshape(-1, 5), axis=0, return_inverse=True)
        mean_worth = np.bincount(tests, worth.ravel()) / np.bincount(tests)
        weakest = np.argsort(mean_worth, kind="stable")[: int(TURNOVER * len(mean_worth) + 0.7)]
        weak |= np.isin(tests, weakest).reshape(rams, bits)
        places = np.argwhere(weak).tolist()
        for ram, bit in places:
            descent.forget(ram, bit)
        wiring.replace(places, self.sizing.tests_for(rams, rams, bits))
        descent.tests = np.array(wiring.rams)
        return weak
