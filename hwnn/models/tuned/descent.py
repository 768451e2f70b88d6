"""Coordinate descent on softmax cross-entropy, one RAM at a time."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from hwnn.models.tuned import kernels
from hwnn.models.tuned.budget import UNLIMITED, Budget
from hwnn.models.tuned.lanes import add_votes
from hwnn.models.tuned.rows import Rows
from hwnn.network.chunks import on_all_cores, row_chunks
from hwnn.network.ram import UNUSED

THREADED_CELLS = 1 << 16  # rows x classes; below this, starting threads costs more than it saves


@dataclass(frozen=True)
class Schedule:
    sweeps: int = 20
    sharpness: float = 3.5  # a vote's worth in logits, times the root of the RAMs of a class
    warm: float = 1.0
    margin: float = 1.0
    draws: int = 8000
    grow: float = 2.0
    blur: float = 0.05
    price: float = 0.1
    robust: float = 0.0
    swaps: int = 1
    blocks: int = 4
    rounds: int = 6
    polish: int = 1
    share: float = 0.5


class Descent:
    """The RAMs of every class, and the scores that they give the training rows.

    In a round, each class refits a few RAMs against the scores that the round began with. Classes
    can therefore run on any number of threads, with the same result.
    """

    def __init__(
        self, rows: Rows, luts: np.ndarray, budget: Budget, schedule: Schedule, seed: int
    ) -> None:
        self.rows, self.budget, self.schedule = rows, budget, schedule
        self.random = np.random.default_rng(seed)
        self.luts = np.pad(luts, (0, len(rows.by_bit) - len(luts)), constant_values=2 * UNLIMITED)
        self.mapping = np.empty((budget.classes, 0, budget.lut_size), np.int64)
        self.tables = np.empty((budget.classes, 0, 1 << budget.lut_size), np.uint8)
        self.scores = np.zeros((budget.classes, len(rows.labels)), np.int16)
        self.tops = np.empty(len(rows.labels), np.int16)
        self.totals, self.truths = np.ones((2, len(rows.labels)), np.float32)

    @property
    def rams(self) -> int:
        return self.mapping.shape[1]

    def uses(self) -> np.ndarray:
        return np.bincount(self.mapping[self.mapping != UNUSED], minlength=len(self.luts))

    def encoder_luts(self) -> int:
        return int(self.luts[self.uses() > 0].sum())

    def run(self, advance: Callable[[float], None]) -> None:
        """While RAMs and comparators compete for the budget, and then with the RAMs counted."""
        schedule, budget = self.schedule, self.budget
        most = budget.rams_beside(0)
        fewest = max(1, round(most * (1 - schedule.share)))
        if budget.encoder_beside(fewest)[0] < self.luts.min():
            fewest = 1
        batch = -(-most // schedule.rounds)
        for sweep in range(schedule.sweeps):
            progress = sweep / max(1, schedule.sweeps - 1)
            settled = progress > 0.6
            start = 0
            while True:
                wanted = budget.rams_beside(self.encoder_luts())
                if settled or (sweep and start):
                    wanted = self.rams
                # New RAMs come a few at a time: all classes correct the same errors at once.
                stop = min(wanted, start + (batch if sweep else min(batch, 1 + start // 4)))
                if start >= stop:
                    break
                self._drop_to(wanted)
                if sweep and not start and wanted > self.rams:
                    self._round(self.rams, wanted, wanted, fewest, progress, schedule.swaps)
                swaps = schedule.swaps * (sweep < schedule.sweeps - schedule.polish)
                self._round(start, stop, wanted, self.rams if settled else fewest, progress, swaps)
                start = stop
            if not settled:
                self._drop_to(budget.rams_beside(self.encoder_luts()))
            advance(1 / schedule.sweeps)

    def _drop_to(self, rams: int) -> None:
        for owner, score in enumerate(self.scores):
            for ram in range(rams, self.rams):
                inputs, table = self.mapping[owner, ram], self.tables[owner, ram]
                add_votes(self.rows.by_bit, inputs, table, -1, score)
        self.mapping, self.tables = self.mapping[:, :rams], self.tables[:, :rams]

    def _round(
        self, start: int, stop: int, planned: int, reserved: int, progress: float, swaps: int
    ) -> None:
        """Refit, or add, RAMs `start` to `stop`. Comparators leave room for `reserved` RAMs."""
        rows, schedule, classes = self.rows, self.schedule, len(self.scores)
        fresh = np.arange(start, stop) >= self.rams
        if fresh.any():
            more = ((0, 0), (0, stop - self.rams), (0, 0))
            self.mapping = np.pad(self.mapping, more, constant_values=UNUSED)
            self.tables = np.pad(self.tables, more)
        alpha = schedule.sharpness * schedule.warm ** (1 - progress) / np.sqrt(planned)
        decay = np.exp(-np.minimum(alpha * np.arange(self.rams + 1), 40)).astype(np.float32)
        handicap = np.float32(np.exp(-schedule.margin))
        each = on_all_cores if self.scores.size >= THREADED_CELLS else _in_turn

        def add_up(part: slice) -> None:
            kernels.softmax_terms(
                self.scores, rows.labels, decay, handicap, part.start, part.stop,
                self.tops, self.totals, self.truths,
            )  # fmt: skip

        each(add_up, row_chunks(len(rows.labels), classes))
        right = self.truths / self.totals
        weights = rows.weights
        if schedule.robust:
            floor = np.float32(schedule.robust * progress + 1e-30)
            weights = weights * right / (right + floor)
        price = schedule.price * alpha * float((weights * (1 - right)).sum()) / classes
        uses = self.uses()
        left = np.array(self.budget.encoder_beside(reserved))
        left[1] = self.budget.encoder_beside(max(planned, self.rams))[1]
        left -= self.luts[uses > 0].sum(), np.count_nonzero(uses)
        spare = self._share_out(left)
        draws = schedule.draws * schedule.grow**progress * (1 if swaps else 4)
        seeds = self.random.integers(1 << 31, size=classes)
        blocks = [self.random.permutation(len(rows.by_row))[: schedule.blocks] for _ in seeds]

        def refit(owner: int) -> None:
            score = self.scores[owner]
            sample = kernels.draw_rows(
                owner, score, rows.labels, weights, self.tops, self.totals, decay, handicap,
                draws, seeds[owner],
            )  # fmt: skip
            before = self.mapping[owner, start:stop], self.tables[owner, start:stop]
            mapping, tables = before[0].copy(), before[1].copy()
            kernels.refit(
                rows.by_bit, rows.by_row, blocks[owner], sample, mapping, tables, fresh,
                uses.copy(), self.luts, spare[owner], price, alpha, schedule.blur, swaps,
            )  # fmt: skip
            for ram in range(stop - start):
                add_votes(rows.by_bit, before[0][ram], before[1][ram], -1, score)
                add_votes(rows.by_bit, mapping[ram], tables[ram], 1, score)
            before[0][:], before[1][:] = mapping, tables

        each(refit, range(classes))

    def _share_out(self, left: np.ndarray) -> np.ndarray:
        """[classes, 2]: the LUTs and flip-flops that each may spend, in lots that buy any bit."""
        classes = len(self.scores)
        lot = max(1, int(self.luts[self.luts < UNLIMITED].max()))
        lots, rest = divmod(max(0, int(left[0])), lot)
        turn = self.random.permutation(classes)
        luts = lot * ((lots + turn) // classes) + rest * (turn == classes - 1)
        return np.stack([luts, (max(0, int(left[1])) + turn) // classes], axis=1)


def _in_turn(work: Callable, pieces: object) -> list:
    return list(map(work, pieces))
