"""The one place that divides rows into those that train and those that are scored."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from hwnn.errors import InputError
from hwnn.inputs.columns import Columns, distinct_cells, is_missing
from hwnn.kernels.chunks import some_rows
from hwnn.models.related.copies import find_families, first_rows
from hwnn.models.related.interpolated import find_parents
from hwnn.models.related.overlaps import find_starts
from hwnn.models.related.points import Points
from hwnn.models.related.runs import find_reach, find_shifted_reach

FOLDS = 5
SCORED_ROWS = 1500  # a trainer's trials use more folds until they have scored about so many
MOST_TRIAL_SUMS = 60  # folds × classes or outputs: a trial's time grows with both
BEHIND = 1.5  # standard errors behind the leader, at which a rival gets no more folds
TARGET_STRATA = 10  # bands of a regression target, which folds share evenly as they do classes
STRETCHES = 20  # into which a recording is cut where its labels do not cut it
WIDEST_MARGIN = 0.1  # of a class, that a slow drift takes from training beside a scored stretch
PROBED_ROWS = 1 << 15
GLANCED_ROWS = 512  # enough to see relations that most rows have
PROBED_STRETCHES = 8  # spread over the file, so that they show relations both near and far
FEW_RELATED = 0.05  # with a smaller share of the rows related, leaving one out is near enough


class Fold(NamedTuple):
    """Rows to train on, and rows to score. Those related to a scored row are in neither."""

    train: np.ndarray
    test: np.ndarray

    def training_weights(self, weights: np.ndarray) -> np.ndarray:
        """The rows' weights, with 0 for those that do not train."""
        kept = np.zeros_like(weights)
        kept[self.train] = weights[self.train]
        return kept


def scored_rows(folds: Sequence[Fold]) -> np.ndarray:
    return np.concatenate([fold.test for fold in folds])


def in_reach(losses: np.ndarray) -> np.ndarray:
    """Which rivals deserve another fold, by their `losses` [rivals, rows] on the same rows."""
    gaps = losses - losses[losses.mean(axis=1).argmin()]
    return ~(gaps.mean(axis=1) > BEHIND * gaps.std(axis=1) / np.sqrt(losses.shape[1]))


@dataclass(frozen=True, eq=False)
class Splitter:
    """Which rows are related, and splits that never put two such rows on opposite sides."""

    strata: np.ndarray  # each row's class, or the band of its target
    units: np.ndarray | None = None  # rows of one number are held out together
    families: np.ndarray | None = None  # rows of one number are copies, or near copies
    starts: np.ndarray | None = None  # rows are related if these differ by less than `span`
    span: int = 0
    found: tuple[str, ...] = ()  # the sorts of relation, in words
    parents: np.ndarray | None = None  # [rows, 2] numbers, which differ in an interpolated row
    most_trial_folds: int = FOLDS

    @classmethod
    def of(
        cls,
        X: Any,
        y: np.ndarray,
        *,
        shape: tuple[int, ...] = (),
        groups: np.ndarray | None = None,
        starts: np.ndarray | None = None,
        in_order: bool = False,
        probed: int = PROBED_ROWS,
    ) -> "Splitter":
        """Study flat rows X. `y` holds class indices [rows], or targets [rows, outputs].

        `groups` number the user's. `starts` are the first steps of windows of this `shape`, where
        they are known. `in_order` says that the rows are in time order, and so go in stretches.
        A far larger table is searched whole only if `probed` rows of it show a relation.
        """
        table, count = Columns.of(X), len(y)
        if count > 4 * probed and groups is None and starts is None and not in_order:
            length = probed // PROBED_STRETCHES
            firsts = np.linspace(0, count - length, PROBED_STRETCHES).astype(int)
            rows = (firsts[:, None] + np.arange(length)).ravel()
            if not cls.of(table.rows(rows), y[rows], shape=shape).found:
                return cls(_strata(y))
        classes = y.astype(np.intp) if y.ndim == 1 else np.zeros(count, np.intp)
        points = Points(table)
        parents = find_parents(points, classes) if starts is None else None
        if parents is None:
            return cls._of_measured(points, y, classes, shape, groups, starts, in_order)
        measured = np.flatnonzero(np.equal(*parents.T))
        points, groups = Points(table.rows(measured)), None if groups is None else groups[measured]
        own = cls._of_measured(
            points, y[measured], classes[measured], shape, groups, None, in_order
        )
        # An interpolated row goes wherever its first parent does.
        own, first = own.some(measured.searchsorted(parents[:, 0])), parents[:, 0]
        return replace(
            own,
            units=first if own.units is None else own.units,
            families=first if own.families is None else own.families,
            found=(*own.found, "rows interpolated between others"),
            parents=parents,
        )

    @classmethod
    def _of_measured(
        cls,
        points: Points,
        y: np.ndarray,
        classes: np.ndarray,
        shape: tuple[int, ...],
        groups: np.ndarray | None,
        starts: np.ndarray | None,
        in_order: bool,
    ) -> "Splitter":
        table, count, found = points.table, len(y), []
        families = find_families(points, y, classes)
        firsts = np.flatnonzero(families == np.arange(count))
        found += ["copies or near copies"] if len(firsts) < count else []
        span = 0 if starts is None else shape[0]
        if starts is None and (cells := find_starts(table, firsts)) is not None:
            starts, span = cells[firsts.searchsorted(families)], table.width
        found += ["windows of a recording"] if span else []
        run = span
        if groups is None:
            places = np.arange(count) if starts is None else starts
            ordered = firsts[np.argsort(places[firsts], kind="stable")]
            reach = find_reach(points, ordered, y, classes, shape)
            reach = reach if span else max(reach, find_shifted_reach(points, ordered, classes))
            if reach:
                found.append("runs of alike neighbours")
                reach = min(reach, len(ordered) - 1)
                apart = places[ordered[reach:]] - places[ordered[:-reach]]
                starts, run = places, max(span, int(np.median(apart)))
                widest = WIDEST_MARGIN / max(4, classes.max() + 1)
                span = max(span, min(run, int(np.ptp(starts) * widest)), 1)
            elif in_order and starts is None:
                starts, span, run = places, 1, 1
        if groups is not None:
            units, found = groups, ["groups", *found]
        elif starts is not None:
            units = _stretches(starts[firsts], run, classes[firsts])[firsts.searchsorted(families)]
        else:
            units = families
        if not (found or span):
            return cls(_strata(y))
        return cls(_strata(y), units, families, starts, span, tuple(found))

    def __len__(self) -> int:
        return len(self.strata)

    def some(self, rows: np.ndarray | slice) -> "Splitter":
        """The splitter of these rows alone, numbered from 0."""
        names = "strata", "units", "families", "starts", "parents"
        parts = {name: getattr(self, name) for name in names}
        return replace(self, **{k: v[rows] for k, v in parts.items() if v is not None})

    @cached_property
    def unit_count(self) -> int:
        return len(self) if self.units is None else len(np.unique(self.units))

    @cached_property
    def unrelated(self) -> int:
        """About how many rows could be picked of which no two are copies or share steps."""
        counts = [len(self.distinct_rows())]
        if self.starts is not None:
            counts.append(len(np.unique(self.starts // self.span)))
        return min(counts)

    @cached_property
    def leaves_one_out(self) -> bool:
        """Whether a trainer may judge each row by all the others, which has quick closed forms."""
        if self.units is None or self.unit_count < 2:  # one unit has no folds to offer instead
            return True
        sizes = np.unique(self.units, return_counts=True)[1]
        return bool(sizes[sizes > 1].sum() < FEW_RELATED * len(self)) or not self.trial_folds()

    def distinct_rows(self) -> np.ndarray:
        """One row of each family of copies."""
        rows = np.arange(len(self))
        return rows if self.families is None else rows[first_rows(self.families) == rows]

    def fold_of(self, tested: np.ndarray) -> Fold:
        """The fold that scores the rows of this mask, but for any that were interpolated."""
        barred = tested.copy()
        if self.families is not None:
            barred |= np.isin(self.families, self.families[tested])
        if self.starts is not None:
            held = np.sort(self.starts[barred])
            before = held.searchsorted(self.starts - self.span, "right")
            barred |= before < held.searchsorted(self.starts + self.span)
        if self.parents is not None:
            # Such rows are smoother than measured ones, and a model could tell them by that.
            tested = tested & np.equal(*self.parents.T)
            barred |= np.isin(self.parents[:, 1], self.parents[barred, 0])
        return Fold(np.flatnonzero(~barred), np.flatnonzero(tested))

    def folds(
        self, count: int, random: np.random.Generator, which: slice = slice(None)
    ) -> list[Fold]:
        """Every measured row is scored in one of these, and each class is spread evenly over them.

        Only those in the slice `which` are made.
        """
        units, _, order = self._shuffled(random)
        places = order.argsort()[units] % count
        return [self.fold_of(places == fold) for fold in range(count)[which]]

    def hold_out(self, rows: int, random: np.random.Generator) -> Fold:
        """As near to so many rows as whole units allow, from each class in proportion."""
        units, strata, order = self._shuffled(random)
        sizes, own = np.bincount(strata), strata[order]
        depths = (np.arange(len(order)) - (sizes.cumsum() - sizes)[own]) / sizes[own]
        order = order[np.lexsort((random.random(len(order)), -depths))]
        ends = np.bincount(units)[order].cumsum()[:-1]
        taken = np.abs(ends - rows).argmin() + 1 if len(ends) else 0
        return self.fold_of(order.argsort()[units] < taken)

    def aside(self, rows: int) -> Fold:
        """Up to so many rows to score, the same ones each time. Some are always left to train."""
        if not self.leaves_one_out:
            train, test = self.hold_out(rows, np.random.default_rng(0))
            if len(train):
                return Fold(train, test[some_rows(len(test), rows)])
        test = some_rows(len(self), min(rows, len(self) - 1))
        return Fold(np.delete(np.arange(len(self)), test), test)

    @cached_property
    def _usual_folds(self) -> list[Fold]:
        return self.folds(FOLDS, np.random.default_rng(0))

    def trial_folds(self, random: np.random.Generator | None = None, sums: int = 1) -> list[Fold]:
        """Enough folds for a trainer to choose its settings by. None is empty on either side."""
        folds = self.folds(FOLDS, random) if random else self._usual_folds
        folds = [fold for fold in folds if len(fold.train) and len(fold.test)]
        needed = np.cumsum([len(fold.test) for fold in folds]).searchsorted(SCORED_ROWS) + 1
        return folds[: min(int(needed), self.most_trial_folds, max(2, MOST_TRIAL_SUMS // sums))]

    def needed_folds(self) -> list[Fold]:
        """The trial folds, or none where leaving one out will do."""
        return [] if self.leaves_one_out else self.trial_folds()

    def forward_folds(self) -> list[Fold]:
        """For rows in time order: the last fifth first, each scored by earlier rows alone."""
        places = np.arange(len(self))
        if self.units is not None and "groups" in self.found:
            places = np.unique(first_rows(self.units), return_inverse=True)[1]
        from_end = (places.max() - places) * FOLDS // (places.max() + 1)
        folds = [self.fold_of(from_end == fold) for fold in range(FOLDS - 1)]
        return [Fold(a[from_end[a] > fold], b) for fold, (a, b) in enumerate(folds)]

    def _shuffled(self, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each row's unit, each unit's stratum, and the units stratum by stratum at random."""
        units, strata = np.arange(len(self)), self.strata
        if self.units is not None:
            units = np.unique(self.units, return_inverse=True)[1]
            by_unit, sizes = np.lexsort((strata, units)), np.bincount(units)
            strata = strata[by_unit[sizes.cumsum() - (sizes + 1) // 2]]  # its median row's
        return units, strata, np.lexsort((random.random(len(strata)), strata))


def _strata(y: np.ndarray) -> np.ndarray:
    if y.ndim == 1:
        return y
    return y[:, 0].argsort(kind="stable").argsort() * TARGET_STRATA // len(y)


def checked_groups(groups: Any, rows: int) -> Any:
    """The `groups` of a call of `fit`: None, a splitter, or values of any type as numbers."""
    if groups is None or (isinstance(groups, Splitter) and len(groups) == rows):
        return groups
    values = np.asarray(groups)
    if values.shape != (rows,):
        raise InputError(f"groups needs a value for each of {rows} rows, got shape {values.shape}.")
    cells, places = distinct_cells(values)
    return first_rows(np.where(np.array(list(map(is_missing, cells)))[places], -1, places))


def _stretches(starts: np.ndarray, span: int, classes: np.ndarray) -> np.ndarray:
    """Number the stretches of a recording. They are cut only as far as the folds need.

    A stretch ends at a gap and, where a label lasts about as long as rows are related, where the
    label changes: one stretch of a label is often one run of an experiment.
    """
    order = np.argsort(starts, kind="stable")
    steps, own = np.diff(starts[order], prepend=starts.min()), classes[order]
    gaps, changes = steps > max(span, np.median(steps)), np.diff(own, prepend=own[0]) != 0
    steps[gaps] = np.median(steps)
    by_label = changes.any() and steps.sum() / (changes.sum() + 1) >= max(
        span * 0.75, 4 * steps.mean()
    )
    if by_label:
        lengths = np.bincount(own, steps)[own]
        lengths = np.clip(span, lengths / FOLDS, lengths / 2)
    else:
        lengths = np.clip(span, steps.sum() / STRETCHES, steps.sum() / 2 / FOLDS)
    pieces = np.cumsum(gaps | (changes & by_label))
    sizes, extents = np.bincount(pieces), np.bincount(pieces, steps)
    cuts = np.rint(extents[pieces] / np.maximum(lengths, 1)).clip(1).astype(int)
    within = (np.arange(len(own)) - (sizes.cumsum() - sizes)[pieces]) * cuts // sizes[pieces]
    numbers = np.empty(len(own), np.intp)
    numbers[order] = np.cumsum(
        (np.diff(pieces, prepend=0) != 0) | (np.diff(within, prepend=0) != 0)
    )
    return numbers
