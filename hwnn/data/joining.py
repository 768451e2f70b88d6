"""Several training files as one sheet."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from hwnn.data.cells import is_ambiguous
from hwnn.data.sheet import Column, Sheet, Text, name_key
from hwnn.data.table import counted, some
from hwnn.errors import InputError


def joined(sheets: Sequence[Sheet], sources: Sequence[str]) -> Sheet:
    """One after the other, with the first one's order of columns."""
    first = sheets[0]
    if len(sheets) == 1:
        return first
    orders = [
        _order(sheet, first, f"{source} and {sources[0]}")
        for sheet, source in zip(sheets, sources, strict=True)
    ]
    marks = {sheet.decimal for sheet in sheets} - {None}

    def as_typed(places: list[int]) -> list[Text]:
        parts = [
            s.texts([order[j] for j in places]) for s, order in zip(sheets, orders, strict=True)
        ]
        return [_joined_texts(each) for each in zip(*parts, strict=True)]

    def column(place: int) -> Column:
        parts = [sheet.columns[order[place]] for sheet, order in zip(sheets, orders, strict=True)]
        if len(numeric := [part for part in parts if not isinstance(part, Text)]) == len(parts):
            return np.concatenate(numeric)
        typed = as_typed([place])[0]
        if len(marks) > 1 and any(is_ambiguous(cell) for cell in typed.values):
            raise InputError("The files differ in their decimal marks. Save them alike.")
        return typed

    matrices = [sheet.matrix for sheet in sheets if sheet.matrix is not None]
    matrix = np.concatenate(matrices) if len(matrices) == len(sheets) else None
    columns: list[Column] = [] if matrix is None else list(matrix.T)
    return replace(
        first,
        columns=columns + [column(place) for place in range(len(columns), first.width)],
        matrix=matrix,
        decimal=marks.pop() if len(marks) == 1 else None,
        as_typed=as_typed,
        blanked=frozenset(),
        holds_test_rows=False,
        notes=[
            f"{source}: {note}"
            for s, source in zip(sheets, sources, strict=True)
            for note in s.notes
        ],
        files=np.repeat(np.arange(len(sheets)), [sheet.rows for sheet in sheets]),
    )


def _order(sheet: Sheet, first: Sheet, both: str) -> list[int]:
    """Where the sheet has each of the first one's columns."""
    own, wanted = ([name_key(name) for name in each.names or ()] for each in (sheet, first))
    if own and wanted and own != wanted:
        if sorted(own) != sorted(wanted) or len(set(own)) < len(own):
            odd = [
                n
                for n in [*(sheet.names or ()), *(first.names or ())]
                if (name_key(n) in own) != (name_key(n) in wanted)
            ]
            raise InputError(
                f"{both} differ in their columns ({some(odd or own)}). Give them the same."
            )
        return [own.index(name) for name in wanted]
    if (sheet.width, sheet.row_shape) != (first.width, first.row_shape):
        sizes = (each.row_shape or counted(each.width, "column") for each in (sheet, first))
        raise InputError(f"{both} differ in their rows: {' and '.join(map(str, sizes))}.")
    return list(range(first.width))


def _joined_texts(parts: Sequence[Text]) -> Text:
    offsets = np.cumsum([0, *(len(part.values) for part in parts[:-1])])
    places = [part.places + offset for part, offset in zip(parts, offsets, strict=True)]
    return Text.merged([value for part in parts for value in part.values], np.concatenate(places))
