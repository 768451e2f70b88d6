"""Count other rows into a one-pass WiSARD's tables, within the room that its circuit has."""

from dataclasses import replace
from typing import Any

import numpy as np

from hwnn.kernels.chunks import some_rows
from hwnn.layers.rams.counters import SparseTables
from hwnn.layers.rams.learning import with_counters
from hwnn.limits import SPARSE_HEADROOMS
from hwnn.models.related.splitter import Fold, scored_rows
from hwnn.models.training_rows import TrainingRows
from hwnn.models.wisard.clusters import by_class
from hwnn.models.wisard.left_out import SCORED_COUNTERS, answers_to, counters_read, left_out
from hwnn.models.wisard.search import thresholds_up_to
from hwnn.models.wisard.training import trained
from hwnn.network.base import Network

MOST_SCORED_ROWS = 4000


def emptied(network: Network) -> Network:
    tables = network.last.tables
    if not isinstance(tables, SparseTables):
        return with_counters(network, np.zeros_like(tables.counters))
    none = SparseTables(0 * tables.starts, tables.addresses[:0], tables.counters[:0])
    return network.with_last(tables=none)


def with_best_threshold(
    network: Network, rows: TrainingRows, labels: np.ndarray, repeats: np.ndarray, owners: Any
) -> Network:
    """The threshold that answers most rows rightly when they have not been counted."""
    rams, encode = network.last, network.coder.encode
    cells = len(rams.mapping) * rams.tables.counters.shape[-1]
    most = int(np.clip(SCORED_COUNTERS // cells, 20, MOST_SCORED_ROWS))
    if rows.splitter.leaves_one_out:
        scored = some_rows(len(labels), most)
        read = left_out(network, encode(rows.table.rows(scored)), labels[scored], repeats[scored])
    else:
        folds = rows.splitter.trial_folds()
        folds = [Fold(a, b[some_rows(len(b), max(1, most // len(folds)))]) for a, b in folds]
        scored, parts = scored_rows(folds), []
        for fold in folds:
            own = trained(emptied(network), rows.table, labels, fold.training_weights(repeats))
            parts.append(counters_read(own, encode(rows.table.rows(fold.test))))
        read = np.hstack(parts)

    def right(threshold: int) -> float:
        answers = answers_to(network, read, replace(rams.bleaching, threshold=threshold))
        hits = by_class(answers, owners).outputs[:, 0] == rows.y[scored]
        return float(hits @ rows.shares[scored])

    best = max(thresholds_up_to(max(1, int(read.max()))), key=right)
    return network.with_last(bleaching=replace(rams.bleaching, threshold=int(best)))


def _voting(network: Network) -> tuple[np.ndarray, np.ndarray]:
    """Of sparse tables: each entry's table, and whether it votes for any class."""
    tables = network.last.tables
    votes = (tables.counters >= network.last.bleaching.threshold).any(axis=1)
    return np.repeat(np.arange(len(tables)), np.diff(tables.starts)), votes


def sure_room(network: Network) -> np.ndarray:
    """[tables]: the voting entries that any reloadable build of these sparse tables can hold."""
    owners, votes = _voting(network)
    entries = np.bincount(owners[votes], minlength=len(network.last.tables))
    return (entries * min(SPARSE_HEADROOMS)).astype(np.int64)


def within(network: Network, room: np.ndarray) -> tuple[Network, float]:
    """Each sparse table keeps its most counted entries. Also gives the share that is dropped."""
    tables, (owners, votes) = network.last.tables, _voting(network)
    # Of equal entries a fair draw stays, and not the lowest addresses.
    luck = np.random.default_rng(0).random(len(owners))
    order = np.lexsort((luck, -tables.counters.sum(axis=1, dtype=np.int64), ~votes, owners))
    ranks = np.empty(len(order), np.int64)
    ranks[order] = np.arange(len(order)) - tables.starts[owners]
    kept = (ranks < room[owners]) | ~votes
    starts = np.append(0, np.cumsum(kept))[tables.starts]
    fewer = SparseTables(starts, tables.addresses[kept], tables.counters[kept])
    return network.with_last(tables=fewer), np.count_nonzero(~kept) / max(1, votes.sum())
