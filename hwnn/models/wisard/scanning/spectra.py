"""Train on frames of bands, as on images whose rows are frames and whose columns are bands."""

from dataclasses import replace

import numpy as np

from hwnn.models.warps import moved_streams
from hwnn.models.wisard.scanning.images import ImageTrainer
from hwnn.models.wisard.scanning.problem import Examples
from hwnn.models.wisard.scanning.search import Layout
from hwnn.models.wisard.scanning.signals import is_wide
from hwnn.models.wisard.scanning.sizing import Sizing
from hwnn.models.wisard.scanning.wiring import Wiring

FEWEST_ROWS = 600  # with fewer, descent has too few batches, and ridge regression does better
MANY_RAMS = 32  # about where the two drew level on held-out speakers
STRETCH, DELAY = 0.15, 0.05  # the most that a copy's time is scaled and moved, of the window
COLOUR = 1.5  # eighths of an octave by which a copy's gain wanders from each band to the next
MASK = 0.08  # of the window: the longest run of frames that a copy replaces by their first
LUT_ROOM = 2  # with no budget, the RAMs may take as many LUTs as the front end and the sums


def suits_descent(examples: Examples, rams: int) -> bool:
    """Whether descent beats ridge regression for so many RAMs of the usual size.

    Descent makes the most of a few RAMs, but with many it learns the rows by heart.
    """
    if len(examples.shape) != 3 or not examples.has_classes or len(examples) < FEWEST_ROWS:
        return False
    return rams < MANY_RAMS or not is_wide(examples)


class SpectrumTrainer(ImageTrainer):
    """Its copies vary as recordings do, after Park and others' SpecAugment."""

    most_rams, address_bits = 128, range(4, 8)  # more RAMs were no better on held-out speakers
    entry_bits = (3, 4)  # an entry is read far more often than an image's, and so is its error
    batch, epochs, pace = 128, 80, 1.0

    def __init__(
        self,
        examples: Examples,
        layout: Layout,
        sizing: Sizing,
        random: np.random.Generator,
        epochs: int | None,
        augment: bool,
    ) -> None:
        self.layout = layout
        super().__init__(examples, sizing, random, epochs, augment)

    def _lay_out(self, sizing: Sizing) -> None:
        sizing = replace(sizing, spans=self.layout.spans(self.shape))
        # Descent reads every RAM at the same steps, so those start where all RAMs fit.
        first = min(sizing.spans[1], self.shape[0] - 1)
        self.grid = replace(self.layout.grid(self.shape), row_cuts=np.array([first]))
        self.sizing = sizing.within(self.grid, self.address_bits[0], self.entry_bits[0], LUT_ROOM)

    def _wiring(self, bits: int) -> Wiring:
        return self.layout.wiring(self.examples, bits, self.random)

    def _mirror_keeps_classes(self, tests: np.ndarray) -> bool:
        return False

    def _varied(self, rows: np.ndarray, mirror: bool) -> np.ndarray:
        (frames, bands, channels), random, count = self.shape, self.random, len(rows)
        size = min(1, self.boldness) if self.augment else 0
        moves = np.tile(np.array([[1, 0, 0.5], [0, 1, 0.5]], np.float32), (count, 1, 1))
        stretch, delay = size * random.uniform(-1, 1, (2, count)) * [[STRETCH], [DELAY]]
        moves[:, 0, 0] += stretch
        moves[:, 0, 2] += frames * (delay - stretch / 2)
        streams = moved_streams(self.codes.reshape(-1, *self.shape), rows, moves)
        spectra = streams[:-1].reshape(channels, count, frames, bands)
        starts, times = random.integers(frames, size=(count, 1)), np.arange(frames)
        ends = starts + size * MASK * frames * random.random((count, 1))
        sources = np.where((starts <= times) & (times < ends), starts, times)
        gains = random.normal(0, size * COLOUR, (channels, count, 1, bands)).cumsum(axis=-1)
        gains = np.rint(gains - gains.mean(axis=-1, keepdims=True)).astype(np.int16)
        spectra[:] = (spectra[:, np.arange(count)[:, None], sources] + gains).clip(0, 255)
        return streams
