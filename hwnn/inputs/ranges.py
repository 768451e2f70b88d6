"""The ranges of numeric columns, and where in them a code may change."""

from typing import Any, NamedTuple

import numpy as np

from hwnn.errors import InputError
from hwnn.inputs.columns import Columns
from hwnn.kernels.chunks import row_chunks
from hwnn.validation import is_integer

HEADROOM = 1 / 16  # of the range, left so that outliers still differ from the last ordinary value
FAR_SPREADS = 20  # how many times the others' spread away a sentinel lies, at least
BLOCK_CELLS = 1 << 17
LARGEST_FITTED = 1e150  # sums and ratios of readings past this could overflow


class Ranges(NamedTuple):
    """Each feature's extremes, `low` and `high`, and its ordinary readings, `start` to `end`."""

    low: np.ndarray
    high: np.ndarray
    start: np.ndarray
    end: np.ndarray
    whole: np.ndarray  # whether all its readings are whole numbers
    given: np.ndarray  # whether the user fixed its range

    @classmethod
    def of(cls, table: Columns, skipped: Any, ordered: np.ndarray, feature_ranges: Any) -> "Ranges":
        """`ordered` holds the `sorted_columns` of a sample of the table."""
        low, high, whole = extent(table, skipped)
        pairs = given_ranges(feature_ranges, table.names, table.width)
        given = ~np.isnan(pairs[:, 0])
        low, high = np.where(given, pairs.T, [low, high])
        # A first batch of floats that happen to be whole says little about a range such as 0 to 1.
        typed = np.array([column.dtype.kind in "biu" for column in table.cells])
        whole &= ~given | ((pairs == np.rint(pairs)).all(axis=1) & (typed | (high - low >= 255)))
        start, end = np.where(given, [low, high], robust_range(ordered, low, high))
        ends = np.array([low, high, start, end])
        single = as_single(ends, (end - start) / (1 << 16))
        low, high, start, end = np.where(whole | given, ends, single)
        return cls(low, high, start, end, whole, given)

    def holds_exactly(self, bits: int) -> np.ndarray:
        """[features]: whether so many bits give every reading a code of its own."""
        return self.whole & (self.high - self.low < 1 << bits)

    def coded(self) -> tuple[np.ndarray, np.ndarray]:
        """Where a linear code starts, and half its span, since the whole span could overflow."""
        margin = self.end * HEADROOM - self.start * HEADROOM
        start = np.maximum(self.low, self.start - margin)
        half = np.minimum(self.high, self.end + margin) / 2 - start / 2
        return start, np.where(half > 1e-300, half, np.maximum(np.abs(start), 1) / 2)


def extent(table: Columns, skipped: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Over all rows: each column's least and greatest finite value, and whether all are whole."""
    whole = np.ones(table.width, bool)
    matrix = None if table.is_deferred else table.matrix
    if matrix is not None and matrix.dtype.kind in "biu":
        return *_whole_extent(matrix), whole
    if not table.is_deferred and all(
        isinstance(column, np.ndarray) and column.dtype.kind in "biu" for column in table.cells
    ):
        ends = np.array([(float(column.min()), float(column.max())) for column in table.cells])
        return ends[:, 0], ends[:, 1], whole
    low, high = np.full(table.width, np.inf), np.full(table.width, -np.inf)
    for rows in row_chunks(len(table), table.width):
        values = table.rows(rows).number_matrix(skipped)
        values[np.isinf(values)] = np.nan
        low, high = np.fmin(low, np.fmin.reduce(values)), np.fmax(high, np.fmax.reduce(values))
        whole &= ~(np.floor(values) < values).any(axis=0)
    return np.where(low <= high, low, 0), np.where(low <= high, high, 0), whole


def _whole_extent(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's least and greatest. numpy is slow on short rows, so blocks are compared."""
    first, *others = row_chunks(len(matrix), matrix.shape[1], BLOCK_CELLS)
    low, high = matrix[first].copy("K"), matrix[first].copy("K")
    all_zero = matrix.dtype.kind in "bu" and not low.min(axis=0).any()  # no minimum can fall
    for rows in others:
        block, part = matrix[rows], slice(rows.stop - rows.start)
        if not all_zero:
            np.minimum(low[part], block, out=low[part])
        np.maximum(high[part], block, out=high[part])
    return low.min(axis=0).astype(float), high.max(axis=0).astype(float)


def sorted_columns(values: np.ndarray) -> np.ndarray:
    """[features, rows]: each column's finite values in rising order, then NaN for the others."""
    if values.dtype.kind in "bu" and values.max(initial=0) <= 1:  # bits need only be counted
        zeros = len(values) - values.sum(axis=0, dtype=np.int32)
        rising = np.arange(len(values), dtype=np.int32) >= zeros[:, None]
        return rising.astype(np.promote_types(values.dtype, np.float32))
    ordered = np.array(values.T, np.promote_types(values.dtype, np.float32), order="C")
    if values.dtype.kind == "f":
        ordered[np.isinf(ordered)] = np.nan
    ordered.sort(axis=1)
    return ordered


def quantile(ordered: np.ndarray, share: float, between: bool = False) -> np.ndarray:
    """A quantile of each of the `sorted_columns`: the value nearer the median, or one between."""
    known = np.full(len(ordered), ordered.shape[1])
    gappy = np.isnan(ordered[:, -1])
    known[gappy] -= np.isnan(ordered[gappy]).sum(axis=1)
    place = share * np.maximum(known - 1, 0)
    features = np.arange(len(ordered))
    below, above = (
        ordered[features, side(place).astype(int)].astype(float) for side in (np.floor, np.ceil)
    )
    return below / 2 + above / 2 if between else above if share < 0.5 else below


def robust_range(
    ordered: np.ndarray, low: np.ndarray, high: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each of the `sorted_columns`' extremes, outliers left out; `low`, `high` if it is constant.

    An outlier lies further from the middle 98% of the rows than that middle is wide. So that a
    sentinel is one however many rows hold it, so does any value that lies FAR_SPREADS widths from
    the middle 90% of the distinct values.
    """
    start, end = quantile(ordered, 0), quantile(ordered, 1)
    varied = np.count_nonzero(ordered[:, 1:] != ordered[:, :-1], axis=1) > 1  # two values have none
    start[varied], end[varied] = _ordinary_ends(ordered if varied.all() else ordered[varied])
    return np.where(start < end, start, low), np.where(start < end, end, high)


def _ordinary_ends(ordered: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    start, first, last, end = (quantile(ordered, share) for share in (0, 0.01, 0.99, 1))
    distinct = ordered.copy()
    distinct[:, 1:][ordered[:, 1:] == ordered[:, :-1]] = np.nan
    distinct.sort(axis=1)
    flat = first == last  # nearly constant: there, count each value once
    first[flat], last[flat] = quantile(distinct[flat], 0.01), quantile(distinct[flat], 0.99)
    lower, upper = quantile(distinct, 0.05), quantile(distinct, 0.95)
    with np.errstate(over="ignore"):
        spread = np.where(first < last, last - first, np.inf)
        far = np.where(lower < upper, FAR_SPREADS * (upper - lower), np.inf)
        floor = np.maximum(first - spread, lower - far)
        ceiling = np.minimum(last + spread, upper + far)
    for feature in np.flatnonzero((start < floor) | (end > ceiling)):
        values = ordered[feature]
        ordinary = values[(values >= floor[feature]) & (values <= ceiling[feature])]
        if len(ordinary):
            start[feature], end[feature] = ordinary[0], ordinary[-1]
    return start, end


def given_ranges(ranges: Any, names: tuple[str, ...] | None, features: int) -> np.ndarray:
    """`feature_ranges` as [features, 2], NaN where the user gave none."""
    pairs = np.full((features, 2), np.nan)
    if ranges is None:
        return pairs
    chosen: Any = slice(None)
    values = ranges
    if isinstance(ranges, dict):
        chosen = [column_position(key, names, features, "feature_ranges") for key in ranges]
        values = list(ranges.values()) or pairs[:0]
    try:
        pairs[chosen] = np.asarray(values, np.float64)
        valid = np.isfinite(pairs[chosen]).all() and (np.diff(pairs[chosen]) > 0).all()
    except (TypeError, ValueError):
        valid = False
    if not valid:
        raise InputError(
            f"feature_ranges must be one (low, high) pair with low < high, {features} such pairs, "
            f"or a dict of them by column, got {ranges!r}."
        )
    return pairs


def column_position(key: Any, names: tuple[str, ...] | None, features: int, parameter: str) -> int:
    if is_integer(key, 0, features - 1):
        return int(key)
    if names and isinstance(key, str) and key in names:
        return names.index(key)
    raise InputError(
        f"{parameter} names {key!r}, which is neither a column's name nor a position from 0 to "
        f"{features - 1}."
    )


def as_single(values: np.ndarray, tolerance: Any) -> np.ndarray:
    """Round to float32 where that is within `tolerance`, so that both types fit the same coder."""
    with np.errstate(over="ignore", invalid="ignore"):
        single = values.astype(np.float32).astype(np.float64)
        return np.where(np.abs(single - values) <= tolerance, single, values)


def decimal_unit(most: Any) -> np.ndarray:
    """The largest 1, 2 or 5 times a power of ten that is at most `most`."""
    most = np.maximum(most, 1e-300)
    power = 10.0 ** np.floor(np.log10(most))
    return power * np.select([most >= 5 * power, most >= 2 * power], [5, 2], 1)


def between_decimals(places: Any, unit: Any) -> np.ndarray:
    """Places moved by less than a `decimal_unit`, to a third of the way between its multiples.

    No decimal falls on a third, so a reading is on the same side whether it is float32 or float64.
    """
    return (np.floor(places / unit) + 1 / 3) * unit


def ranges_with_room(
    table: Columns, categories: Any, feature_ranges: Any, room: float
) -> np.ndarray:
    """[features, 2]. One that is not given reaches `room` extents past the readings each way."""
    low, high = np.clip(extent(table, categories)[:2], -LARGEST_FITTED, LARGEST_FITTED)
    span = np.where(high > low, high - low, np.where(low, np.abs(low), 1))
    roomy = np.column_stack([low - room * span, high + room * span])
    given = given_ranges(feature_ranges, table.names, table.width)
    return np.where(np.isnan(given), roomy, given)
