"""Coordinate descent, one RAM at a time."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from math import ceil
from typing import Any, NamedTuple

import numpy as np

from hwnn.arithmetic import ceil_div
from hwnn.kernels.chunks import on_all_cores
from hwnn.layers.rams.layer import Rams
from hwnn.layers.tests.bits import UNUSED
from hwnn.models.wisard.tuned.bit_blocks import BLOCK_BITS, add_votes
from hwnn.models.wisard.tuned.kernels import BitPrices, Step, refit
from hwnn.models.wisard.tuned.losses import Loss
from hwnn.models.wisard.tuned.rows import Rows
from hwnn.models.wisard.tuned.sizing import OUT_OF_REACH, Sizing
from hwnn.network.base import Network

FIRST_LOYALTY = 0.45
ROUNDS = 6  # in a sweep
BLOCKS = 4  # of candidates that a sum sees in a round
SETTLED = 0.6  # the share of the sweeps after which comparators displace no more RAMs
COUNTED = (0.35, 0.7, 1)  # the shares of the sweeps after which the core is counted exactly
THREADED_CELLS = 1 << 16  # rows x sums; below this, starting threads costs more than it saves


class Style(NamedTuple):
    """How closely training follows the rows."""

    sharpness: float  # a vote's worth, times the root of a sum's number of RAMs
    sight: float  # the share of the candidates that each choice of an input sees
    warped_share: float  # a warped copy's weight beside its original's
    margin: float = 2.0  # logits taken off the true class
    draws: tuple[int, int] = (3000, 24_000)  # rows for a round, in the first sweep and the last


class Descent:
    """The RAMs of every sum, and the scores that they give the rows, weightless ones too.

    RAM number n belongs to sum n % sums, so the first sums may have one more than the others.
    """

    def __init__(self, rows: Rows, loss: Loss, sizing: Sizing, style: Style, seed: int) -> None:
        self.rows, self.loss, self.sizing, self.style = rows, loss, sizing, style
        self.random = np.random.default_rng(seed)
        self.halves = np.full(len(rows.by_bit), OUT_OF_REACH)
        self.halves[: len(rows.candidates.halves)] = rows.candidates.halves
        slots = sizing.sums, ceil_div(sizing.most_rams, sizing.sums)
        self.mapping = np.full((*slots, sizing.lut_size), UNUSED)
        self.tables = np.zeros((*slots, 1 << sizing.lut_size), np.uint8)
        self.scores = np.zeros((sizing.sums, len(loss.weights)), np.int16)
        self.rams, self.progress, self.alpha = 0, 0.0, 1.0

    def counts(self, rams: int) -> np.ndarray:
        """[sums]: how many of the first `rams` each has."""
        return (rams - np.arange(self.sizing.sums) - 1) // self.sizing.sums + 1

    def uses(self) -> np.ndarray:
        return np.bincount(self.mapping[self.mapping != UNUSED], minlength=len(self.halves))

    def encoder_halves(self) -> int:
        return int(self.halves[self.uses() > 0].sum())

    def run(self, sweeps: int, after_sweep: Callable[[], None], exact: bool) -> None:
        """At first comparators may displace up to half the RAMs. The last sweep moves no input.

        With `exact`, the count of the whole core corrects the plan, and has the last word.
        """

        def shrink(luts: float) -> None:
            self._correct_budget(luts)
            self._shrink()
            self._sweep(batch, self.rams)

        sums, most = self.sizing.sums, self.sizing.rams_beside(0)
        fewest = max(sums, min(self.sizing.rams_beside(int(self.halves.min())), ceil_div(most, 2)))
        batch, exact = sums * ceil_div(most, ROUNDS * sums), exact and self.sizing.luts is not None
        counted = {int(share * (sweeps - 2)) for share in COUNTED}
        for sweep in range(sweeps - 1):
            self.progress = sweep / (sweeps - 1)
            self._sweep(batch, self.rams if self.progress > SETTLED else min(self.rams, fewest))
            if exact and sweep in counted:
                self._correct_budget(self.sizing.budget.count(self.network()))
            while self.rams < (room := self.sizing.rams_beside(self.encoder_halves())):
                # Few at a time to begin with: the sums of a wave all answer the same errors.
                stop = min(room, self.rams + min(batch, sums * (1 + self.rams // (4 * sums))))
                self._round(self.rams, stop, room, room if sweep else min(room, fewest))
            self._shrink()
            after_sweep()
        self.progress = 1
        self._sweep(batch, self.rams)
        # New contents can change the count, and the RAMs that stay must make up for any that go.
        if exact:
            self.sizing.budget.fit(self.network, shrink)
        self._look()
        after_sweep()

    def network(self, **head: Any) -> Network:
        """`head` has the classes or the outputs' units. Any stand-ins give the same circuit."""
        sums, candidates, counts = self.sizing.sums, self.rows.candidates, self.counts(self.rams)
        if not head:
            units = dict.fromkeys(("output_scale", "output_offset"), np.ones(sums))
            classes = {
                "classes": tuple(map(str, range(sums))),
            }
            head = classes if self.sizing.argmax else units
        owners, slots = np.nonzero(np.arange(counts[0]) < counts[:, None])
        mapping = self.mapping[owners, slots]
        used = np.flatnonzero(self.uses()) if (mapping != UNUSED).any() else np.arange(1)
        mapping = np.where(mapping == UNUSED, UNUSED, np.searchsorted(used, mapping))
        layers = (
            candidates.layer(used),
            Rams.of_luts(sums, mapping, owners, self.tables[owners, slots]),
        )
        head = head if "classes" in head else head | {"classes": (), "head": "outputs"}
        return Network(candidates.coder, layers=layers, **head)

    def _correct_budget(self, luts: float) -> None:
        """Make the plan agree with the exact count."""
        error = int(luts) - self.sizing.core_luts(self.encoder_halves(), self.rams)
        self.sizing = replace(self.sizing, correction=self.sizing.correction + error)

    def _shrink(self) -> None:
        """Drop the last RAMs until the plan fits, or at one for each sum, the dearest bits."""
        while not self.sizing.holds(self.rams, self.encoder_halves()):
            if self.rams > self.sizing.sums:
                self.rams -= 1
                slot, owner = divmod(self.rams, self.sizing.sums)
                self._vote(owner, slot, -1)
                self.mapping[owner, slot], self.tables[owner, slot] = UNUSED, 0
                continue
            self.sizing.require(0)
            dearest = np.argmax(self.halves * (self.uses() > 0))
            for owner, inputs in enumerate(self.mapping[:, 0]):
                self._vote(owner, 0, -1)
                inputs[inputs == dearest] = UNUSED
                self._vote(owner, 0, 1)

    def _vote(self, owner: int, slot: int, sign: int) -> None:
        ram = self.mapping[owner, slot], self.tables[owner, slot]
        add_votes(self.rows.by_bit, *ram, sign, self.scores[owner])

    def _sweep(self, batch: int, reserved: int) -> None:
        for start in range(0, self.rams, batch):
            self._round(start, min(self.rams, start + batch), self.rams, reserved)

    def _round(self, start: int, stop: int, planned: int, reserved: int) -> None:
        """Refit or add the RAMs from `start` to `stop`. New input bits leave room for `reserved`.

        The sums of a wave work from the same scores and their own shares of the spare LUTs, so
        they give the same result on any number of threads.
        """
        rows, sums, fresh = self.rows, self.sizing.sums, stop > self.rams
        self.rams = max(self.rams, stop)
        each = planned / sums
        self.alpha = max(self.style.sharpness / each**0.5, self.loss.least_span / each)
        loyalty = min(1.0, FIRST_LOYALTY + (1.05 - FIRST_LOYALTY) * self.progress)
        rewire, offered = self.progress < 1, min(BLOCKS, len(self.halves) // BLOCK_BITS)
        seen = min(offered, ceil(2 * self.style.sight * offered))  # each block takes time
        sight = self.style.sight * offered / seen
        step = Step(self.alpha, loyalty, float(sight), rewire, self.loss.linear)
        first, last = self.style.draws
        draws = first * (last / first) ** self.progress * (1 if rewire else 4)
        self._look()
        uses, starts, stops = self.uses(), self.counts(start), self.counts(stop)
        price = self.loss.price(self.alpha, sums) / 2
        spare, blocks = self._share_out(reserved), self._choose_blocks(uses, seen * rewire or 1)
        seeds = self.random.integers(1 << 31, size=sums).tolist()

        def refit_sum(owner: int) -> None:
            score, seed, slots = (
                self.scores[owner],
                seeds[owner],
                slice(starts[owner], stops[owner]),
            )
            sample = self.loss.draw(owner, score, draws, seed)
            prices = BitPrices(self.halves, uses.copy(), spare[owner], price)
            mapping, tables = self.mapping[owner, slots], self.tables[owner, slots]
            for slot in range(starts[owner], 0 if fresh else stops[owner]):
                self._vote(owner, slot, -1)
            refit(
                rows.by_bit, rows.by_row, blocks[owner], sample,
                mapping, tables, fresh, prices, step, seed,
            )  # fmt: skip
            for slot in range(starts[owner], stops[owner]):
                self._vote(owner, slot, 1)

        order, size = self.random.permutation(np.flatnonzero(stops > starts)), self._wave_size()
        for wave in range(0, len(order), size):
            if wave:
                self._look()
            self._each(refit_sum, order[wave : wave + size].tolist())

    def _look(self) -> None:
        self.loss.look(self.scores, self.alpha, self.style.margin, self.tables.shape[1], self._each)

    def _wave_size(self) -> int:
        """Classes that move together can overshoot, so few do; an even number suits two cores."""
        sums = self.sizing.sums
        if not self.sizing.argmax:
            return sums
        if sums <= 4 or self.scores.size < THREADED_CELLS:
            return ceil_div(sums, 8)
        return 2 * ceil_div(sums, 6)

    def _each(self, work: Callable, pieces: Sequence) -> list:
        threaded = self.scores.size >= THREADED_CELLS
        return on_all_cores(work, pieces) if threaded else list(map(work, pieces))

    def _choose_blocks(self, uses: np.ndarray, count: int) -> np.ndarray:
        """[sums, count]: a random draw that favours the blocks whose bits RAMs have taken."""
        appeal = uses.reshape(-1, BLOCK_BITS).sum(axis=1)
        appeal = appeal + 1 + appeal.mean() / 4
        waits = self.random.exponential(size=(len(self.scores), len(appeal))) / appeal
        return np.argsort(waits)[:, :count].copy()

    def _share_out(self, reserved: int) -> np.ndarray:
        """[sums, 1]: the halves of a LUT that each may spend, in lots that buy any bit."""
        sums, lot = self.sizing.sums, int(self.halves[self.halves < OUT_OF_REACH].max(initial=1))
        halves = max(0, self.sizing.encoder_beside(reserved) - self.encoder_halves())
        turn = self.random.permutation(sums)[:, None]
        return lot * ((halves // lot + turn) // sums) + halves % lot * (turn == sums - 1)
