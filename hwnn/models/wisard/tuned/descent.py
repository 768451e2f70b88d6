"""Coordinate descent on softmax cross-entropy, one RAM at a time."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from hwnn.arithmetic import ceil_div
from hwnn.kernels.chunks import on_all_cores, row_chunks
from hwnn.models.wisard.tuned.bit_blocks import BLOCK_BITS, add_votes
from hwnn.models.wisard.tuned.budget import UNLIMITED, Budget
from hwnn.models.wisard.tuned.kernels import BitPrices, Step, refit
from hwnn.models.wisard.tuned.residuals import Softmax, add_terms, draw_rows
from hwnn.models.wisard.tuned.rows import Rows
from hwnn.network.ram.network import UNUSED

MARGIN = 2.0  # logits taken off the true class
PRICE = 0.15  # of a comparator's LUT, against a vote's worth times a class's residuals
DRAWS = (3000, 24_000)  # rows sampled for a round, in the first sweep and in the last
FIRST_LOYALTY = 0.55
ROUNDS = 6  # in a sweep
BLOCKS = 4  # of candidates that a class sees in a round
SETTLED = 0.6  # the share of the sweeps after which the number of RAMs stays
THREADED_CELLS = 1 << 16  # rows x classes; below this, starting threads costs more than it saves


class Style(NamedTuple):
    """How closely training follows the rows."""

    sharpness: float  # a vote's worth in logits, times the root of a class's number of RAMs
    sight: float  # the share of the candidates that each choice of an input sees
    shifted_share: float  # a shifted copy's weight beside its original's


class Descent:
    """The RAMs of every class, and the scores that they give the rows, weightless ones too."""

    def __init__(
        self, rows: Rows, weights: np.ndarray, budget: Budget, style: Style, seed: int
    ) -> None:
        self.rows, self.budget, self.style = rows, budget, style
        self.weights = rows.weighted(weights, style.shifted_share)
        self.random = np.random.default_rng(seed)
        self.luts = np.full(len(rows.by_bit), 2 * UNLIMITED)
        self.luts[: len(rows.luts)] = rows.luts
        self.mapping = np.empty((budget.classes, 0, budget.lut_size), np.int64)
        self.tables = np.empty((budget.classes, 0, 1 << budget.lut_size), np.uint8)
        self.scores = np.zeros((budget.classes, len(rows.labels)), np.int16)
        self.progress = 0.0

    @property
    def rams(self) -> int:
        return self.mapping.shape[1]

    def uses(self) -> np.ndarray:
        return np.bincount(self.mapping[self.mapping != UNUSED], minlength=len(self.luts))

    def encoder(self) -> int:
        """The LUTs of the input bits in use."""
        return int(self.luts[self.uses() > 0].sum())

    def run(self, sweeps: int, after_sweep: Callable[[], None]) -> None:
        """At first comparators may displace up to half the RAMs. The last sweep moves no input."""
        most = self.budget.rams_beside(0)
        fewest = self.budget.rams_beside(int(self.rows.luts.min()))
        fewest = min(fewest, ceil_div(most, 2))
        batch = ceil_div(most, ROUNDS)
        for sweep in range(sweeps):
            self.progress = sweep / (sweeps - 1)
            settled = self.progress > SETTLED
            for start in range(0, self.rams, batch):
                rams = slice(start, min(self.rams, start + batch))
                self._round(rams, self.rams, self.rams if settled else min(self.rams, fewest))
            while not settled and self.rams < (room := self.budget.rams_beside(self.encoder())):
                # Few at a time to begin with: the classes of a wave all answer the same errors.
                rams = slice(self.rams, min(room, self.rams + min(batch, 1 + self.rams // 4)))
                self._round(rams, room, room if sweep else min(room, fewest))
            while not self.budget.holds(self.rams, self.encoder()):
                self.drop_last()
            after_sweep()

    def drop_last(self) -> None:
        for inputs, table, score in zip(self.mapping, self.tables, self.scores, strict=True):
            add_votes(self.rows.by_bit, inputs[-1], table[-1], -1, score)
        self.mapping, self.tables = self.mapping[:, :-1], self.tables[:, :-1]

    def _round(self, rams: slice, planned: int, reserved: int) -> None:
        """Refit or add these RAMs of each class. New input bits leave room for `reserved` RAMs.

        The classes of a wave work from the same softmax and their own shares of the spare LUTs, so
        they give the same result on any number of threads.
        """
        rows, classes, fresh = self.rows, len(self.scores), rams.stop > self.rams
        if fresh:
            more = ((0, 0), (0, rams.stop - self.rams), (0, 0))
            self.mapping = np.pad(self.mapping, more, constant_values=UNUSED)
            self.tables = np.pad(self.tables, more)
        loyalty = min(1.0, FIRST_LOYALTY + 0.5 * self.progress)
        alpha = self.style.sharpness / planned**0.5
        step = Step(alpha, loyalty, float(self.style.sight), self.progress < 1)
        draws = DRAWS[0] * (DRAWS[1] / DRAWS[0]) ** self.progress * (1 if step.rewire else 4)
        softmax, uses = self._softmax(alpha), self.uses()
        missed = float((self.weights * (1 - softmax.truths / softmax.totals)).sum())
        price = PRICE * alpha * missed / classes
        spare, blocks = self._share_out(reserved), self._choose_blocks(uses)
        seeds = self.random.integers(1 << 31, size=classes).tolist()

        def refit_class(owner: int) -> None:
            score, seed = self.scores[owner], seeds[owner]
            sample = draw_rows(owner, score, rows.labels, self.weights, softmax, draws, seed)
            prices = BitPrices(self.luts, uses.copy(), spare[owner], price)
            mapping, tables = self.mapping[owner, rams], self.tables[owner, rams]
            old_mapping, old_tables = mapping.copy(), tables.copy()
            refit(
                rows.by_bit, rows.by_row, blocks[owner], sample,
                mapping, tables, fresh, prices, step, seed,
            )  # fmt: skip
            for ram in range(len(mapping)):
                add_votes(rows.by_bit, old_mapping[ram], old_tables[ram], -1, score)
                add_votes(rows.by_bit, mapping[ram], tables[ram], 1, score)

        order, size = self.random.permutation(classes).tolist(), self._wave_size()
        for start in range(0, classes, size):
            softmax = self._softmax(alpha) if start else softmax
            self._each(refit_class, order[start : start + size])

    def _wave_size(self) -> int:
        """Classes that move together can overshoot, so few do; an even number suits two cores."""
        classes = len(self.scores)
        if classes <= 4 or self.scores.size < THREADED_CELLS:
            return ceil_div(classes, 8)
        return 2 * ceil_div(classes, 6)

    def _each(self, work: Callable, pieces: Sequence) -> list:
        threaded = self.scores.size >= THREADED_CELLS
        return on_all_cores(work, pieces) if threaded else list(map(work, pieces))

    def _softmax(self, alpha: float) -> Softmax:
        classes, count = self.scores.shape
        decay = np.exp(-np.minimum(alpha * np.arange(self.rams + 1), 40)).astype(np.float32)
        totals, truths = np.empty((2, count), np.float32)
        softmax = Softmax(
            decay, np.float32(np.exp(-MARGIN)), np.empty(count, np.int16), totals, truths
        )
        self._each(
            lambda part: add_terms(self.scores, self.rows.labels, softmax, part.start, part.stop),
            row_chunks(count, classes),
        )
        return softmax

    def _choose_blocks(self, uses: np.ndarray) -> np.ndarray:
        """[classes, BLOCKS]: a random draw that favours the blocks whose bits RAMs have taken."""
        appeal = uses.reshape(-1, BLOCK_BITS).sum(axis=1)
        appeal = appeal + 1 + appeal.mean() / 4
        waits = self.random.exponential(size=(len(self.scores), len(appeal))) / appeal
        return np.argsort(waits)[:, :BLOCKS].copy()

    def _share_out(self, reserved: int) -> np.ndarray:
        """[classes, 1]: the LUTs that each may spend, in lots that buy any bit."""
        classes, lot = len(self.scores), max(1, int(self.rows.luts.max()))
        luts = max(0, self.budget.encoder_beside(reserved) - self.encoder())
        turn = self.random.permutation(classes)[:, None]
        return lot * ((luts // lot + turn) // classes) + luts % lot * (turn == classes - 1)
