"""What an online ELM remembers of its stream: the solver's sums, and a window of rows."""

from collections import deque
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from hwnn.inputs.columns import Columns
from hwnn.kernels.chunks import row_chunks
from hwnn.models.elm.ridge import Moments
from hwnn.models.training_rows import TrainingRows
from hwnn.models.weights import as_weights

WAITING_ROWS = 1024  # small chunks are added to the sums together, at the latest when this many


class CodedRows(NamedTuple):
    """Coded rows of the stream, each with its class and its cost."""

    codes: np.ndarray
    labels: np.ndarray  # class indices
    costs: np.ndarray  # fixed when a row enters, so that it takes out exactly what it put in

    @property
    def size(self) -> int:
        return len(self.labels)

    def part(self, index: slice | np.ndarray) -> "CodedRows":
        return CodedRows(*(field[index] for field in self))

    @classmethod
    def joined(cls, chunks: Iterable["CodedRows"]) -> "CodedRows":
        return cls(*map(np.concatenate, zip(*chunks, strict=True)))


Summing = Callable[[CodedRows], Moments]


class Memory:
    """Every row so far, as sums alone."""

    def __init__(self, counts: np.ndarray, sums: Moments | None = None) -> None:
        self.counts = counts  # of the remembered rows, by class
        self._sums = sums
        self._entered: list[CodedRows] = []
        self._waiting = 0

    def tally(self, labels: np.ndarray) -> np.ndarray:
        counts = np.zeros(len(self.counts), np.int64)
        for rows in row_chunks(len(labels), 1):  # bincount widens all that it is given
            counts += np.bincount(labels[rows], minlength=len(counts))
        return counts

    def add(self, rows: CodedRows, summing: Summing) -> None:
        self._enter(rows)
        if self._waiting >= WAITING_ROWS:
            self.sums(summing)

    def _enter(self, rows: CodedRows) -> None:
        self.counts = self.counts + self.tally(rows.labels)
        self._entered.append(rows)
        self._waiting += rows.size

    def sums(self, summing: Summing) -> Moments:
        """Sums are replaced and never changed, so that an interruption spoils nothing."""
        if self._entered:
            self._sums, self._entered, self._waiting = self._updated(summing), [], 0
        assert self._sums is not None
        return self._sums

    def _updated(self, summing: Summing) -> Moments:
        sums = summing(CodedRows.joined(self._entered))
        return sums if self._sums is None else sums.absorb(self._sums)


class Window(Memory):
    """The latest rows. Their sums follow them by adding and subtracting.

    Without costs the sums are exact integers. With costs they are rounded, so they start afresh
    each time the window has turned over: errors cannot pile up, and a row is summed at most thrice.
    """

    def __init__(self, classes: int) -> None:
        super().__init__(np.zeros(classes, np.int64))
        self._chunks: deque[CodedRows] = deque()
        self._left: list[CodedRows] = []
        self._dropped = 0  # since the sums started afresh

    def __len__(self) -> int:
        return int(self.counts.sum())

    def rows(self) -> CodedRows:
        if len(self._chunks) > 1:
            self._chunks = deque([CodedRows.joined(self._chunks)])
        return self._chunks[0]

    def add(self, rows: CodedRows, summing: Summing | None = None) -> None:
        self._chunks.append(rows)
        self._enter(rows)
        if self._sums is None or self._dropped >= len(self):
            self.restart()

    def drop(self, count: int) -> None:
        """Forget the oldest rows."""
        while count > 0 and self._chunks:
            oldest = self._chunks.popleft()
            if oldest.size > count:
                self._chunks.appendleft(oldest.part(slice(count, None)))
            gone = oldest.part(slice(count))
            self.counts = self.counts - self.tally(gone.labels)
            self._left.append(gone)
            self._dropped += gone.size
            count -= gone.size

    def restart(self) -> None:
        self._sums, self._entered, self._left, self._dropped = None, [], [], 0

    def sums(self, summing: Summing) -> Moments:
        if self._sums is None:
            self._sums = summing(self.rows())
        elif self._entered:  # rows leave only as others enter
            sums = self._updated(summing)
            if self._left:
                sums.absorb(summing(CodedRows.joined(self._left)), -1)
            self._sums, self._entered, self._left = sums, [], []
        return self._sums


def first_rows(rows: TrainingRows) -> dict[str, Any]:
    """Rows that no coder is settled for yet, as a model file can hold them."""
    return {
        "cells": [np.array(cells) for cells in rows.table.cells],
        "names": rows.table.names,
        "categorical": sorted(rows.table.declared_categorical),
        "labels": rows.y,
        "weights": rows.weights,
    }


def after_first_rows(first: dict[str, Any], rows: TrainingRows) -> TrainingRows:
    cells = [np.concatenate(pair) for pair in zip(first["cells"], rows.table.cells, strict=True)]
    table = Columns(cells, first["names"], frozenset(first["categorical"]))
    parts = (first["labels"], first.get("weights")), (rows.y, rows.weights)
    weights = np.concatenate([np.ones(len(y)) if given is None else given for y, given in parts])
    labels = np.concatenate([first["labels"], rows.y])
    return TrainingRows(table, labels, as_weights(weights, len(table)), rows.classes)
