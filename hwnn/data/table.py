"""What the reader takes and gives."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Options:
    """What the user says about a file. A column is a name or a 0-based position."""

    label: Sequence[str | int] = ()  # several only for regression
    ignore: Sequence[str | int] = ()
    keep: Sequence[str | int] = ()  # features, even if they look like ids or mistyped numbers
    header: bool | None = None
    decimal: str | None = None
    training: bool = False  # a trained model is to learn the rows: take an .npz's training pair
    window: int | None = None  # the file is a recording, to cut into windows of so many steps
    stride: int | None = None  # steps from one window to the next; else `window`, or as trained
    normal: str | None = None  # for a detector, the label of normal rows
    group: str | int | None = None  # no feature: it ties rows together, as a patient's id does
    steps_last: bool | None = None  # whether an array is [rows, channels, steps]


@dataclass(frozen=True)
class Schema:
    """What a model expects of a file."""

    width: int
    names: tuple[str, ...] | None
    categories: Mapping[int, Sequence[str]]
    classes: tuple[str, ...]  # empty for regression
    # Where the training file had its columns, as plain values for the model file: `width`,
    # `features` and `labels` (positions), `label_names`, LIBSVM's `first_index`, `row_shape`,
    # `steps_last`, `group`, a sound's `input_type`, `class_rows` and `ranges`, which
    # `stray_label.py` makes, `recording.py`'s `recording`, and `clips.py`'s `clips`.
    layout: Mapping[str, Any] = field(default_factory=dict)
    coder: Any = field(default=None, compare=False, repr=False)  # a trained model's

    @classmethod
    def of(cls, coder: Any, classes: Sequence[str], layout: Mapping[str, Any] | None) -> "Schema":
        width = len(coder.widths)
        if not layout or len(layout["features"]) != width:  # refitted since on other data
            layout = {}
        distinct = tuple(dict.fromkeys(classes))  # a ClusWiSARD repeats its labels
        return cls(width, coder.names, coder.categories, distinct, layout, coder)

    @property
    def row_shape(self) -> tuple[int, ...]:
        """The shape of the training rows, by their file or else by the model; () for a table."""
        return tuple(self.layout.get("row_shape") or getattr(self.coder, "row_shape", ()))


@dataclass(frozen=True, eq=False)
class Table:
    """Rows ready for an estimator or a coder."""

    source: str
    X: Any  # an array, or a DataFrame where there are names or categories; NaN is missing
    y: np.ndarray | None
    schema: Schema
    label: str | None  # how messages name the label column
    missing_cells: int
    notes: tuple[str, ...]  # all that was left out or assumed, a sentence each
    holds_test_rows: bool = False  # whether the source has test rows beside these
    starts: np.ndarray | None = None  # for windows of a recording, each one's first step
    groups: np.ndarray | None = None  # each row's group, by number
    origins: list[tuple[str, int]] | None = None  # each row's file in a folder, and its first step

    def __len__(self) -> int:
        return len(self.X)

    @property
    def row_shape(self) -> tuple[int, ...] | None:
        """The shape of a training row before it was flattened, the last axis varying fastest.

        For a .ts file, a 3-D array or a recording it is (steps, channels).
        A plain table has none.
        """
        return self.schema.row_shape or None

    def summary(self) -> str:
        classes, categorical = self.schema.classes, len(self.schema.categories)
        target = f"{counted(len(classes), 'class', 'classes')} ({some(classes)})"
        numeric = self.schema.width - categorical
        row = f", {numeric:,} numeric and {categorical:,} categorical features"
        if shape := self.row_shape:
            row = f" of {' × '.join(f'{side:,}' for side in shape)} readings"
        lines = [
            f"Read {self.source}: {counted(len(self), 'row')}{row}, "
            f"{counted(self.missing_cells, 'missing cell')}.",
            f"Label: {self.label}, {target if classes else 'for regression'}."
            if self.label
            else "",
            " ".join(self.notes),
        ]
        return "\n".join(filter(None, lines))


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def some(texts: Iterable[Any], most: int = 6) -> str:
    """The first few of the user's texts, quoted and cut short."""
    texts = list(texts)
    shown = [
        repr(text if len(text) <= 40 else text[:37] + "...") for text in map(str, texts[:most])
    ]
    return ", ".join(shown + (["..."] if len(texts) > most else []))
