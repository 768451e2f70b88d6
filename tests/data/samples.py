"""A small table, and ways to look at what was read."""

import pandas as pd

NAMES = ["length", "mass_g", "colour", "kind"]
ROWS = [
    [1.5 + row / 4, 990 + 7 * (row % 9), ["red", "dark blue", "grün"][row % 3], "ab"[row % 2]]
    for row in range(30)
]


def text(rows=ROWS, names=NAMES, separator=","):
    return "".join(separator.join(map(str, row)) + "\n" for row in [names, *rows] if row)


def cells(table):
    frame = pd.DataFrame(table.X).astype(object)
    return frame.where(frame.notna(), None).to_numpy().tolist()


def assert_is_sample(table, named=True):
    assert cells(table) == [row[:-1] for row in ROWS]
    assert table.y.tolist() == [row[-1] for row in ROWS]
    assert table.schema.names == (tuple(NAMES[:-1]) if named else None)
