"""Coordinate descent with a layer of hidden LUTs between the comparators and the RAMs."""

from math import ceil

import numpy as np

from hwnn.arithmetic import ceil_div
from hwnn.layers.tables.layer import Tables
from hwnn.layers.tests.bits import UNUSED
from hwnn.models.wisard.tuned.bit_blocks import BLOCK_BITS, lut_outputs, transpose
from hwnn.models.wisard.tuned.candidates import passing
from hwnn.models.wisard.tuned.descent import Descent, renumbered
from hwnn.models.wisard.tuned.hidden_kernels import Answers, Luts, refit_hidden
from hwnn.models.wisard.tuned.kernels import BitPrices
from hwnn.models.wisard.tuned.losses import Loss
from hwnn.models.wisard.tuned.residuals import drawn_by
from hwnn.models.wisard.tuned.rows import PackedRows, joined
from hwnn.models.wisard.tuned.sizing import Sizing
from hwnn.models.wisard.tuned.styles import Style
from hwnn.network.layer import Layer

FIRST_REMOVAL = 0.95  # more than a RAM's, as a hidden LUT's change moves several votes at once
RESTARTS = 0.8  # the share of the sweeps in which a LUT that lost its readers gets a new start
RESTART_SHARE = 0.25  # of the hidden LUTs, at most, start in one sweep
SPLIT_READERS = 8  # a hidden LUT with more readers may be split into two
ROWS_A_DRAW = 3  # all the LUTs work on one sample, which is so many times a RAM's draw
DRAWN_SHARE = 0.5  # of the rows that a RAM draws; more cost time and gained nothing


class DeepDescent(Descent):
    """Hidden LUT n makes bit n of the packed rows, which any RAM of any sum may read.

    A sweep refits the RAMs while the hidden LUTs stand still, and then the other way round.
    """

    def __init__(
        self, rows: PackedRows, loss: Loss, sizing: Sizing, style: Style, seed: int
    ) -> None:
        super().__init__(rows, loss, sizing, style, seed)
        self.hidden = Luts(
            np.full((sizing.hidden, sizing.lut_size), UNUSED),
            np.zeros((sizing.hidden, 1 << sizing.lut_size), np.uint8),
        )

    def uses(self) -> np.ndarray:
        """A hidden LUT's inputs count while some RAM reads it."""
        uses = super().uses()
        wired = self.hidden.wiring[uses[: self.sizing.hidden] > 0]
        return uses + np.bincount(wired[wired != UNUSED], minlength=len(uses))

    def _layers_before(self, mapping: np.ndarray) -> tuple[list[Layer], np.ndarray]:
        read, places = renumbered(mapping)
        own = read[read < self.rows.hidden_room]
        if not len(own):
            return super()._layers_before(mapping)
        # A bit that a RAM reads straight from its comparator passes through, at no cost.
        wiring, entries = passing(read, self.sizing.lut_size)
        wiring[: len(own)], entries[: len(own)] = self.hidden.wiring[own], self.hidden.entries[own]
        tests, wiring = super()._layers_before(wiring)
        return [*tests, Tables(wiring, entries)], places

    def _sweep_hidden(self) -> None:
        hidden, room = self.hidden, self.rows.hidden_room
        fresh = self._restart_idle()
        self._update_loss()
        seed, uses = int(self.random.integers(1 << 31)), self.uses()
        order = self.random.permutation(np.flatnonzero(uses[: self.sizing.hidden]))
        rows, answers = self._sample(seed)
        for bit in order:
            self._evaluate(rows, bit)
        step, seen = self._step(FIRST_REMOVAL, len(uses) - room)
        blocks = room // BLOCK_BITS + self._choose_blocks(uses[room:], len(fresh), seen)
        prices = BitPrices(self.half_luts, uses, np.array([self._spare(self.rams)]), self._price())
        refit_hidden(
            rows.by_bit, rows.by_row, blocks, answers, hidden, Luts(self.mapping, self.tables),
            order, fresh, prices, step, DRAWN_SHARE * self._draws(), seed,
        )  # fmt: skip
        self.half_luts[order] = 0  # the plan has paid for them all
        self._rescore(order)

    def _sample(self, seed: int) -> tuple[PackedRows, Answers]:
        """The rows that have most to teach, and what the network answers to them."""
        loss = self.loss
        drawn, chances = drawn_by(loss.importance(), ROWS_A_DRAW * self._draws(), seed)
        weights, drawn = joined([loss.weights[drawn] / chances]), joined([drawn])
        levels = loss.sum_levels(drawn, self.scores.take(drawn, axis=1))
        targets = loss.as_matrix(loss.targets[drawn], self.sizing.sums).T
        by_sum = (np.ascontiguousarray(each, np.float32) for each in (levels, targets))
        return self.rows.some(drawn), Answers(next(by_sum), next(by_sum), weights)

    def _restart_idle(self) -> np.ndarray:
        """An unread LUT takes over some RAM's wire, and copies its source, so no vote changes.

        The answer marks the LUTs that copy a comparator, and so have inputs still to choose.
        """
        hidden, uses, room = self.hidden, self.uses(), self.rows.hidden_room
        wires, fresh = self.mapping.reshape(-1), np.zeros(self.sizing.hidden, bool)
        if self.progress >= RESTARTS:
            return fresh
        idle = np.flatnonzero(uses[: len(fresh)] == 0)[: ceil(RESTART_SHARE * len(fresh))]
        free = (wires >= room) | (wires != UNUSED) & (uses[wires] > SPLIT_READERS)
        for bit, wire in zip(idle, self.random.permutation(np.flatnonzero(free)), strict=False):
            source, wires[wire] = wires[wire], bit
            fresh[bit] = source >= room
            copied = passing(np.array([source]), self.sizing.lut_size)
            for table, wire_only in zip(hidden, copied, strict=True):
                table[bit] = wire_only[0] if fresh[bit] else table[source]
        return fresh

    def _evaluate(self, rows: PackedRows, bit: int) -> None:
        wiring, entries = self.hidden
        lut_outputs(rows.by_bit, wiring[bit], entries[bit], rows.by_bit[bit])

    def _rescore(self, changed: np.ndarray) -> None:
        def score(owner: int) -> None:
            self.scores[owner] = 0
            for slot in range(self.counts(self.rams)[owner]):
                self._vote(owner, slot, 1)

        self._each(lambda bit: self._evaluate(self.rows, bit), changed.tolist())
        transpose(self.rows.by_bit[: ceil_div(self.sizing.hidden, 64) * 64], self.rows.by_row)
        self._each(score, range(self.sizing.sums))
