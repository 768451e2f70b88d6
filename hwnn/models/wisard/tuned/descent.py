"""Coordinate descent, one RAM at a time."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from math import ceil
from typing import Any

import numpy as np

from hwnn.arithmetic import ceil_div
from hwnn.kernels.chunks import on_all_cores
from hwnn.layers.rams.layer import Rams
from hwnn.layers.tests.bits import UNUSED
from hwnn.models.wisard.tuned.bit_blocks import BLOCK_BITS, add_votes
from hwnn.models.wisard.tuned.kernels import BitPrices, Step, refit
from hwnn.models.wisard.tuned.losses import Loss
from hwnn.models.wisard.tuned.rows import PackedRows
from hwnn.models.wisard.tuned.sizing import OUT_OF_REACH, Sizing
from hwnn.models.wisard.tuned.styles import Style
from hwnn.network.base import Network
from hwnn.network.layer import Layer

# At first only this share of a RAM's own vote is taken out before it is refitted, so it changes
# more than it should, as in annealing. By the last sweep the whole vote is taken out.
FIRST_REMOVAL = 0.5
ROUNDS = 6  # in a sweep
BLOCKS = 4  # of candidates that a sum sees in a round
SETTLED = 0.6  # the share of the sweeps after which comparators displace no more RAMs
COUNTED = (0.35, 0.7, 1)  # the shares of the sweeps after which the core is counted exactly
THREADED_CELLS = 1 << 16  # rows x sums; below this, starting threads costs more than it saves


class Descent:
    """The RAMs of every sum, and the scores that they give the rows, those of weight 0 too.

    RAM number n belongs to sum n % sums, so the first sums may have one more than the others.
    """

    def __init__(
        self, rows: PackedRows, loss: Loss, sizing: Sizing, style: Style, seed: int
    ) -> None:
        self.rows, self.loss, self.sizing, self.style = rows, loss, sizing, style
        self.random = np.random.default_rng(seed)
        self.half_luts = np.full(len(rows.by_bit), OUT_OF_REACH)
        self.half_luts[rows.hidden_room :][: len(rows.candidates.tests)] = rows.candidates.half_luts
        slots = sizing.sums, ceil_div(sizing.most_rams, sizing.sums)
        self.mapping = np.full((*slots, sizing.lut_size), UNUSED)
        self.tables = np.zeros((*slots, 1 << sizing.lut_size), np.uint8)
        self.scores = np.zeros((sizing.sums, len(loss.weights)), np.int16)
        self.rams, self.progress, self.alpha = 0, 0.0, 1.0

    def counts(self, rams: int) -> np.ndarray:
        """[sums]: how many of the first `rams` each has."""
        return (rams - np.arange(self.sizing.sums) - 1) // self.sizing.sums + 1

    def uses(self) -> np.ndarray:
        """[bits]: how many inputs each feeds."""
        return np.bincount(self.mapping[self.mapping != UNUSED], minlength=len(self.half_luts))

    def levels(self, rows: np.ndarray) -> np.ndarray:
        """[rows, sums]: the answers to some rows, as the loss judges them."""
        return self.loss.levels(self.scores[:, rows], self.alpha)

    def input_half_luts(self) -> int:
        return int(self.half_luts[self.uses() > 0].sum())

    def run(self, sweeps: int, after_sweep: Callable[[], None], exact: bool) -> None:
        """At first comparators may displace up to half the RAMs. The last sweep moves no input.

        With `exact`, the count of the whole core corrects the plan, and has the last word.
        """

        def shrink(luts: float) -> None:
            self._correct_budget(luts)
            before = self.rams, self.input_half_luts()
            self._shrink()
            if before == (self.rams, self.input_half_luts()):
                self._drop_dearest_bit()
            self._sweep(batch, self.rams)

        sums, most = self.sizing.sums, self.sizing.rams_beside(0)
        fewest = max(
            sums, min(self.sizing.rams_beside(int(self.half_luts.min())), ceil_div(most, 2))
        )
        batch, exact = sums * ceil_div(most, ROUNDS * sums), exact and self.sizing.luts is not None
        counted = {int(share * (sweeps - 2)) for share in COUNTED}
        for sweep in range(sweeps - 1):
            self.progress = sweep / (sweeps - 1)
            self._sweep(batch, self.rams if self.progress > SETTLED else min(self.rams, fewest))
            if exact and sweep in counted:
                self._correct_budget(self.sizing.budget.count(self.network()))
            while self.rams < (room := self.sizing.rams_beside(self.input_half_luts())):
                # Few at a time to begin with: the sums of a wave all answer the same errors.
                stop = min(room, self.rams + min(batch, sums * (1 + self.rams // (4 * sums))))
                self._round(self.rams, stop, room, room if sweep else min(room, fewest))
            self._shrink()
            self._sweep_hidden()
            after_sweep()
        self.progress = 1
        self._sweep_hidden()
        self._sweep(batch, self.rams)
        # New contents can change the count, and the RAMs that stay must make up for any that go.
        if exact:
            self.sizing.budget.fit(self.network, shrink)
        self._update_loss()
        after_sweep()

    def network(self, **head: Any) -> Network:
        """`head` has the classes or the outputs' units. Any stand-ins give the same circuit."""
        sums, counts = self.sizing.sums, self.counts(self.rams)
        if not head and self.sizing.argmax:
            head = {"classes": tuple(map(str, range(sums)))}
        elif "classes" not in head:
            units = dict.fromkeys(("output_scale", "output_offset"), np.ones(sums))
            head = {"classes": (), "head": "outputs"} | units | head
        owners, slots = np.nonzero(np.arange(counts[0]) < counts[:, None])
        before, mapping = self._layers_before(self.mapping[owners, slots])
        rams = Rams.of_luts(sums, mapping, owners, self.tables[owners, slots])
        return Network(self.rows.candidates.coder, layers=(*before, rams), **head)

    def _layers_before(self, mapping: np.ndarray) -> tuple[list[Layer], np.ndarray]:
        """The layers that make the bits which a mapping reads, and the mapping in their terms."""
        used, mapping = renumbered(mapping)
        tests = used - self.rows.hidden_room if len(used) else np.arange(1)
        return self.rows.candidates.layers(tests, self.sizing.lut_size), mapping

    def _correct_budget(self, luts: float) -> None:
        """Make the plan agree with the exact count."""
        error = int(luts) - self.sizing.core_luts(self.input_half_luts(), self.rams)
        self.sizing = replace(self.sizing, correction=self.sizing.correction + error)

    def _shrink(self) -> None:
        """Drop the last RAMs until the plan fits, or at one for each sum, the dearest bits."""
        while not self.sizing.holds(self.rams, self.input_half_luts()):
            if self.rams > self.sizing.sums:
                self.rams -= 1
                slot, owner = divmod(self.rams, self.sizing.sums)
                self._vote(owner, slot, -1)
                self.mapping[owner, slot], self.tables[owner, slot] = UNUSED, 0
            elif self.input_half_luts():
                self._drop_dearest_bit()
            else:
                break

    def _drop_dearest_bit(self) -> None:
        """With one RAM a sum. If they read nothing at all, the budget is too small."""
        read = np.unique(self.mapping[self.mapping != UNUSED])
        if not len(read):
            self.sizing.require(0)
        dearest = read[np.argmax(self.half_luts[read])]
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
        step, seen = self._step(FIRST_REMOVAL, len(self.half_luts))
        draws = self._draws()
        self._update_loss()
        uses, starts, stops = self.uses(), self.counts(start), self.counts(stop)
        price = self._price()
        spare, blocks = self._share_out(reserved), self._choose_blocks(uses, sums, seen)
        seeds = self.random.integers(1 << 31, size=sums).tolist()

        def refit_sum(owner: int) -> None:
            score, seed, slots = (
                self.scores[owner],
                seeds[owner],
                slice(starts[owner], stops[owner]),
            )
            sample = self.loss.draw(owner, score, draws, seed)
            prices = BitPrices(self.half_luts, uses.copy(), spare[owner], price)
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
                self._update_loss()
            self._each(refit_sum, order[wave : wave + size].tolist())

    def _step(self, first_removal: float, bits: int) -> tuple[Step, int]:
        """How to refit tables now, and how many blocks of the `bits` to offer each."""
        removal = min(1.0, first_removal + (1.05 - first_removal) * self.progress)
        rewire, offered = self.progress < 1, min(BLOCKS, bits // BLOCK_BITS)
        seen = min(offered, ceil(2 * self.style.candidate_share * offered))  # each takes time
        share = float(self.style.candidate_share * offered / seen)
        return Step(self.alpha, removal, share, rewire, self.loss.linear), seen if rewire else 1

    def _draws(self) -> float:
        first, last = self.style.draws
        return first * (last / first) ** self.progress * (1 if self.progress < 1 else 4)

    def _price(self) -> float:
        """What half a LUT of a new comparator must gain."""
        return self.loss.price(self.alpha, self.sizing.sums) / 2

    def _sweep_hidden(self) -> None:
        """Refit the layers between the comparators and the RAMs. Here there are none."""

    def _update_loss(self) -> None:
        self.loss.update(self.scores, self.alpha, self.style.margin, self._each)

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

    def _choose_blocks(self, uses: np.ndarray, tables: int, count: int) -> np.ndarray:
        """[tables, count]: a random draw that favours the blocks whose bits RAMs have taken."""
        appeal = uses.reshape(-1, BLOCK_BITS).sum(axis=1)
        appeal = appeal + 1 + appeal.mean() / 4
        waits = self.random.exponential(size=(tables, len(appeal))) / appeal
        return np.argsort(waits)[:, :count].copy()

    def _spare(self, reserved: int) -> int:
        """The halves of a LUT that new input bits may take, beside so many RAMs."""
        return max(0, self.sizing.encoder_beside(reserved) - self.input_half_luts())

    def _share_out(self, reserved: int) -> np.ndarray:
        """[sums, 1]: each one's share of those, in portions that are enough for the dearest bit."""
        sums, spare = self.sizing.sums, self._spare(reserved)
        portion = int(self.half_luts[self.half_luts < OUT_OF_REACH].max(initial=1))
        turn = self.random.permutation(sums)[:, None]
        return portion * ((spare // portion + turn) // sums) + spare % portion * (turn == sums - 1)


def renumbered(wiring: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The bits that are read, and the wiring in terms of just those."""
    read = np.unique(wiring[wiring != UNUSED])
    return read, np.where(wiring == UNUSED, UNUSED, np.searchsorted(read, wiring))
