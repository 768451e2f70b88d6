"""Choose a coder from training rows: which columns are categories, and each number's range."""

from typing import Any

import numpy as np

from hwnn.errors import InputError
from hwnn.inputs.coder import Coder
from hwnn.inputs.columns import Columns, category_texts, cell_number, distinct_cells
from hwnn.inputs.sensor_words import WordType
from hwnn.kernels.chunks import row_chunks, sample_rows
from hwnn.limits import MAX_CATEGORIES, MAX_CODE_BITS, MAX_FEATURES, check_limit
from hwnn.validation import is_integer

SCALED_BITS = 8  # the least for a scaled feature
BULK_CODES = 16  # codes that the middle half of a scaled feature's values should span
HEADROOM = 1 / 16  # of the range, left so that outliers still differ from the last ordinary value


@np.errstate(over="ignore")  # each overflow ends in a clip or a failed comparison
def fit_coder(
    X: Any,
    *,
    input_bits: int | str = "auto",
    input_type: str | None = None,
    feature_ranges: Any = None,
    categorical_features: Any = None,
) -> Coder:
    """A coder for the rows X. The options are the estimators' parameters of the same names."""
    if input_bits != "auto" and not is_integer(input_bits, 1, MAX_CODE_BITS):
        raise InputError(
            f"input_bits must be 'auto' or an integer from 1 to {MAX_CODE_BITS}, "
            f"got {input_bits!r}."
        )
    table = Columns.of(X)
    if not len(table) or not table.width:
        raise InputError(
            f"X has {len(table)} row(s) and {table.width} feature(s) "
            f"(shape=({len(table)}, {table.width})) while a minimum of 1 is required."
        )
    check_limit("features", table.width, MAX_FEATURES, "Select fewer.")
    sample = table.rows(sample_rows(len(table), table.width))
    categories = _find_categories(table, categorical_features)
    numeric = ~np.isin(np.arange(table.width), list(categories))
    matrix = sample.matrix
    ordered = sorted_columns(sample.number_matrix(categories) if matrix is None else matrix)
    low, high, whole = extent(table, categories)

    if input_type is not None:
        word = WordType.parse(input_type)
        word.check(table, categories)
        widths = np.full(table.width, word.bits)
        for feature, values in categories.items():
            widths[feature] = len(values).bit_length()
        median = np.rint(np.nan_to_num(quantile(ordered, 0.5, between=True)))
        fill = np.where(numeric, median - word.lowest, 0).astype(int)
        signed = tuple(np.flatnonzero(numeric & word.signed).tolist())
        offset, scale = np.zeros(table.width), np.ones(table.width)
        return Coder(table.names, widths, offset, scale, fill, categories, {}, signed)

    given = given_ranges(feature_ranges, table.names, table.width)
    frozen = ~np.isnan(given[:, 0])
    low, high = np.where(frozen, given.T, [low, high])
    # A first batch of floats that happen to be whole says little about a range such as 0 to 1.
    typed_whole = np.array([column.dtype.kind in "biu" for column in table.cells])
    whole &= ~frozen | ((given == np.rint(given)).all(axis=1) & (typed_whole | (high - low >= 255)))

    start, end = robust_range(ordered, low, high)
    margin = end * HEADROOM - start * HEADROOM
    start = np.where(frozen, low, np.maximum(low, start - margin))
    end = np.where(frozen, high, np.minimum(high, end + margin))
    half_span = end / 2 - start / 2  # the whole span can overflow
    half_span = np.where(half_span > 1e-300, half_span, np.maximum(np.abs(start), 1) / 2)

    if input_bits == "auto":
        exact = np.where((low >= 0) & (high < 1 << MAX_CODE_BITS), high, high - low)
        bulk = (quantile(ordered, 0.75) - quantile(ordered, 0.25)) / 2
        detail = half_span / np.where(bulk > 0, bulk, half_span) * BULK_CODES
        scaled = np.clip(detail, (1 << SCALED_BITS) - 1, (1 << MAX_CODE_BITS) - 1)
        needed = np.where(whole & (exact < 1 << MAX_CODE_BITS), exact, scaled)
        input_bits = int(needed[numeric].max(initial=1)).bit_length()
    top = (1 << int(input_bits)) - 1

    unchanged = ~numeric | (whole & (low >= 0) & (high <= top))
    shifted = whole & (high - low <= top)
    offset = np.select([unchanged, shifted], [0, low], start)
    scale = np.where(unchanged | shifted, 1, top / 2 / half_span)
    median = np.nan_to_num(quantile(ordered, 0.5, between=True))
    fill = np.where(numeric, np.rint((np.clip(median, start, end) - offset) * scale), 0)
    widths = np.full(table.width, int(input_bits))
    for feature, values in categories.items():
        widths[feature] = len(values).bit_length()
    return Coder(table.names, widths, offset, scale, fill.clip(0, top).astype(int), categories)


def sorted_columns(values: np.ndarray) -> np.ndarray:
    """[features, rows]: each column's finite values in rising order, then NaN for the others."""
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

    An outlier lies further from the middle 98% of the values than that middle is wide.
    """
    start, first, last = (quantile(ordered, share) for share in (0, 0.01, 0.99))
    end = quantile(ordered, 1)
    flat = np.flatnonzero(first == last)  # nearly constant: there, count each value once
    distinct = ordered[flat]
    distinct[:, 1:][distinct[:, 1:] == distinct[:, :-1]] = np.nan
    distinct.sort(axis=1)
    first[flat], last[flat] = quantile(distinct, 0.01), quantile(distinct, 0.99)
    with np.errstate(over="ignore"):
        spread = np.where(first < last, last - first, np.inf)
        floor, ceiling = first - spread, last + spread
    for feature in np.flatnonzero((start < floor) | (end > ceiling)):
        values = ordered[feature]
        ordinary = values[(values >= floor[feature]) & (values <= ceiling[feature])]
        start[feature], end[feature] = ordinary[0], ordinary[-1]
    return np.where(start < end, start, low), np.where(start < end, end, high)


def given_ranges(ranges: Any, names: tuple[str, ...] | None, features: int) -> np.ndarray:
    """`feature_ranges` as [features, 2], NaN where the user gave none."""
    pairs = np.full((features, 2), np.nan)
    if ranges is None:
        return pairs
    chosen: Any = slice(None)
    values = ranges
    if isinstance(ranges, dict):
        chosen = [_position(key, names, features, "feature_ranges") for key in ranges]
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


def _position(key: Any, names: tuple[str, ...] | None, features: int, parameter: str) -> int:
    if is_integer(key, 0, features - 1):
        return int(key)
    if names and isinstance(key, str) and key in names:
        return names.index(key)
    raise InputError(
        f"{parameter} names {key!r}, which is neither a column's name nor a position from 0 to "
        f"{features - 1}."
    )


def _find_categories(table: Columns, marked: Any) -> dict[int, tuple[str, ...]]:
    keys = [] if marked is None else list(marked) if np.ndim(marked) else [marked]
    if len(keys) == table.width and all(isinstance(key, bool | np.bool_) for key in keys):
        keys = list(np.flatnonzero(keys))
    chosen = {_position(key, table.names, table.width, "categorical_features") for key in keys}
    chosen |= table.declared_categorical
    categories = {}
    for feature, column in enumerate(table.cells):
        if feature not in chosen and column.dtype.kind in "biuf":
            continue
        cells: set[Any] = set()
        for rows in row_chunks(len(column), 1):
            cells.update(distinct_cells(column[rows])[0])
        if feature not in chosen:
            words = sum(cell_number(cell) is None for cell in cells)
            # A few words among many numbers are typing errors, which reading the column names.
            if not words or len(cells) > 10 * words + 5:
                continue
        texts = category_texts(cells)
        what = f"categories in {table.title(feature)}"
        check_limit(what, len(texts), MAX_CATEGORIES, "Leave it out if it is an id.")
        categories[feature] = tuple(texts)
    return categories


def extent(table: Columns, skipped: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Over all rows: each column's least and greatest finite value, and whether all are whole."""
    whole = np.ones(table.width, bool)
    matrix = table.matrix
    if matrix is not None and matrix.dtype.kind in "biu":
        return matrix.min(axis=0).astype(float), matrix.max(axis=0).astype(float), whole
    if all(isinstance(column, np.ndarray) and column.dtype.kind in "biu" for column in table.cells):
        ends = np.array([(float(column.min()), float(column.max())) for column in table.cells])
        return ends[:, 0], ends[:, 1], whole
    low, high = np.full(table.width, np.inf), np.full(table.width, -np.inf)
    for rows in row_chunks(len(table), table.width):
        values = table.rows(rows).number_matrix(skipped)
        values[np.isinf(values)] = np.nan
        low, high = np.fmin(low, np.fmin.reduce(values)), np.fmax(high, np.fmax.reduce(values))
        whole &= ~(np.floor(values) < values).any(axis=0)
    return np.where(low <= high, low, 0), np.where(low <= high, high, 0), whole
