"""Columns that tell where a row stands in its file: clocks, counters, and the names of runs.

A model would learn the file's order from them, so they are no features.
"""

import re
import warnings
from enum import Enum, auto

import numpy as np

from hwnn.data import cells
from hwnn.data.sheet import Column, Text

ONE_WAY = 0.95  # of a clock's changes: it may start again now and then
EVEN = 0.8  # of its steps lie within half of the usual one
GAP = 10  # usual steps of a clock, past which the recording was interrupted
FEWEST_CHANGES = 10  # a column with fewer is a setting or a category
FEWEST_ROWS = 100  # a shorter table is as likely typed in order by hand
LONG_CYCLE = 50  # steps; a column that starts again sooner is an hour of the day, or a setting
_EPOCHS = [(4e8 * unit, 4e9 * unit) for unit in (1, 1e3, 1e6, 1e9)]  # 1982 to 2096, s to ns
_CLOCK_WORDS = re.compile(
    r"\b(t|ts|when|(date|up|run|unix|epoch)?time(stamp|r)?s?|date|stamp|clock|ticks?|millis|micros"
    r"|nanos|[mun]?s|secs?|(milli|micro|nano)?seconds?|elapsed|epoch|utc|counter|seq|sequence"
    r"|samples?|frame|step|row|line|index|idx)\b"
)
_RUN_WORDS = re.compile(
    r"\b(subject|user|person|participant|patient|run|session|trial|recording|file|experiment)\b"
)
_NUMBER_IN_TEXT = re.compile(r"(\D*)(\d+\.?\d*)(\D*)")


class Position(Enum):
    CLOCK = auto()  # it counts up or down
    RUN = auto()  # it names the run or the person that a stretch of rows came from
    UNCLEAR = auto()  # a clock, or else a feature that the file was sorted by


def position(column: Column, name: str | None, window: int | None) -> Position | None:
    """What a column says about its rows' places; None for one that is a feature.

    With a `window` the rows are known to be in time order, so no column was sorted.
    """
    values = column.places if isinstance(column, Text) else column
    stretches = 1 + np.count_nonzero(values[1:] != values[:-1])
    if stretches < 2:
        return None
    words, named = _words(name), names_clock(name)
    lasting = len(values) >= stretches * (window or 2)
    names_runs = lasting and len(np.unique(values)) == stretches  # no value comes back
    if names_runs and _RUN_WORDS.search(words):
        return Position.RUN
    readings, dated = _readings(column)
    changes = np.flatnonzero(np.diff(readings))
    steps = np.diff(readings)[changes]
    forward = max(int((steps > 0).sum()), int((steps < 0).sum()))
    one_way = forward > 0 and forward >= ONE_WAY * len(steps)
    stamped = one_way and any(
        low < readings.min() <= readings.max() < high for low, high in _EPOCHS
    )
    if one_way and (dated or named or (stamped and np.ptp(readings) < readings.min() / 4)):
        return Position.CLOCK if window or dated or len(steps) >= FEWEST_CHANGES else None
    if window:
        return Position.RUN if names_runs else Position.CLOCK if one_way else None
    if not one_way or len(values) < FEWEST_ROWS:
        return None
    if forward < max(FEWEST_CHANGES, LONG_CYCLE * (len(steps) - forward)):
        return None
    if _is_even(steps) and _is_even(np.diff(changes)):
        return Position.UNCLEAR
    # Sorted measurements thin out towards an end, and a clock keeps its pace.
    tenths = np.abs(np.diff(readings[np.linspace(0, len(readings) - 1, 11).astype(int)]))
    thins_out = max(tenths[0], tenths[-1]) > 2 * np.median(tenths)
    return None if thins_out or forward < len(steps) else Position.UNCLEAR


def _words(name: str | None) -> str:
    return re.sub(r"[\W_\d]+", " ", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name or "")).lower()


def names_clock(name: str | None) -> bool:
    # In "speed (m/s)" and "flow per s" the last word is a unit of something else.
    return bool(_CLOCK_WORDS.search(re.sub(r"(?<=\w) +([mun]?s|t|sec)\b.*", "", _words(name))))


def is_named_place(name: str) -> bool:
    """Whether a column's name is that of a clock or of a run, or it has none."""
    return not name or names_clock(name) or bool(_RUN_WORDS.search(_words(name)))


def interruptions(column: Column, found: Position) -> np.ndarray:
    """For each row but the first, whether this column shows that it does not follow straight on."""
    if found is Position.RUN:
        values = column.places if isinstance(column, Text) else column
        return values[1:] != values[:-1]
    steps = np.diff(_readings(column)[0])
    usual = np.median(steps[steps != 0])
    return (steps * usual < 0) | (np.abs(steps) > GAP * abs(usual))


def rate(clock: Column) -> float | None:
    """The steps in one unit of a clock. None where it ticks more slowly than the rows come."""
    steps = np.trim_zeros(np.abs(np.diff(_readings(clock)[0])))  # the ends may lack their stamps
    if not (len(steps) and (usual := np.median(steps))):
        return None
    # The median keeps the stamps' rounding, and the mean of all steps would count the gaps.
    return 1 / float(steps[steps <= GAP * usual].mean())


def _is_even(steps: np.ndarray) -> bool:
    usual = np.median(steps)
    return bool(np.mean(np.abs(steps - usual) <= abs(usual) / 2) >= EVEN)


def _readings(column: Column) -> tuple[np.ndarray, bool]:
    """The column as numbers, a gap holding the one before; and whether it holds dates or times."""
    dated = False
    if isinstance(column, Text):
        numbers, dated = _text_numbers(column)
        column = numbers[column.places]
    values = column.astype(np.float64)
    if (known := np.isfinite(values)).all():
        return values, dated
    if known.mean() < 0.5:
        return np.zeros(len(values)), False
    return values[
        np.maximum.accumulate(np.where(known, np.arange(len(values)), known.argmax()))
    ], dated


def _text_numbers(column: Text) -> tuple[np.ndarray, bool]:
    """For each distinct text, its time or the one number in it, as in "frame_12" or "40 ms"."""
    import pandas as pd

    texts = column.values
    example = next((text for text in texts if text not in cells.MISSING), "")
    if re.fullmatch(r"\d+:\d\d(:\d\d)?([.,]\d+)?", example):
        parts = [text.replace(",", ".").split(":") for text in texts]
        seconds = [
            sum((cells.number(p) or 0) * 60**n for n, p in enumerate(each[::-1])) for each in parts
        ]
        return np.array(seconds, float), True
    if re.search(r"\d[-/.: ]+\w+[-/.:, ]+\d", example):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about the order of day and month, which is tried
            ways = {"format": "ISO8601"}, {"dayfirst": False}, {"dayfirst": True}
            tried = [pd.to_datetime(texts, errors="coerce", utc=True, **ways[0])]
            if tried[0].hasnans and pd.notna(pd.to_datetime(example, errors="coerce")):
                tried += [pd.to_datetime(texts, errors="coerce", utc=True, **w) for w in ways[1:]]
        times = [
            (each - each.min()).total_seconds().to_numpy() for each in tried if each.notna().any()
        ]
        if times:  # the right order reads every date, and seldom runs back
            return min(times, key=lambda t: np.mean(~(np.diff(t[column.places]) >= 0))), True
    if not (form := _NUMBER_IN_TEXT.fullmatch(example)):
        return np.full(len(texts), np.nan), False
    found = map(_NUMBER_IN_TEXT.fullmatch, texts)
    alike = (each if each and each.group(1, 3) == form.group(1, 3) else None for each in found)
    return np.array([float(each[2]) if each else np.nan for each in alike]), False
