"""One label or category typed in several ways."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from hwnn.data import cells
from hwnn.data.sheet import Text
from hwnn.data.table import some

_RARE = 0.1  # of the usual spelling's rows: a slip, and not a second value
_SHORTEST_SLIP = 3  # a and A, or Aa and AA, are often different values


def spelling_key(cell: str) -> str | float:
    """What stays of a cell that is typed another way: 1, +1 and 1.0; Yes, YES and "yes."."""
    if (len(cell) < 16 or "." in cell) and cells.is_number(cell):  # long ids are no floats
        return cells.number(cell) or cells.number(cell, ",") or 0.0
    return unicodedata.normalize("NFKC", cell).casefold().removesuffix(".")


def _by_key(values: Iterable[str]) -> dict[str | float, list[str]]:
    groups = defaultdict(list)
    for value in values:
        groups[spelling_key(value)].append(value)
    return groups


def recognised(values: Sequence[str], known: Sequence[str]) -> list[str | None]:
    """The known value that each one stands for, or None."""
    exact = set(known)
    groups = {} if exact.issuperset(values) else _by_key(known)
    alike = [[value] if value in exact else groups.get(spelling_key(value), []) for value in values]
    return [group[0] if len(group) == 1 else None for group in alike]


def respelled(text: Text, spellings: Sequence[str | None], title: str, notes: list[str]) -> Text:
    """The column with its values in these spellings. None leaves a value as it is."""
    pairs = [(old, new or old) for old, new in zip(text.values, spellings, strict=True)]
    changes = [f"{old!r} as {new!r}" for old, new in pairs if old != new]
    if not changes:
        return text
    notes.append(f"Read {', '.join(changes[:3])}{', ...' if changes[3:] else ''} in {title}.")
    return Text.merged([new for _, new in pairs], text.places)


def without_slips(text: Text, title: str, notes: list[str]) -> Text:
    """Rare spellings join the usual one. Others that look alike stay apart, and are named."""
    counts = dict(zip(text.values, np.bincount(text.places).tolist(), strict=False))
    slips, apart = {}, []
    for key, group in _by_key(v for v in counts if v not in cells.MISSING).items():
        usual = max(group, key=counts.__getitem__)
        for value in group:
            slip = isinstance(key, str) and len(key) >= _SHORTEST_SLIP
            if slip and counts[value] <= _RARE * counts[usual]:
                slips[value] = usual
            elif value != usual:
                apart.append((usual, value))
    if apart:
        notes.append(f"Kept {some(apart[0])} apart in {title}, though they look alike.")
    return respelled(text, [slips.get(value) for value in text.values], title, notes)
