"""Choose a coder from training rows: which columns are categories, and each number's code."""

from typing import Any

import numpy as np

from hwnn.errors import InputError
from hwnn.inputs.coder import Coder
from hwnn.inputs.columns import Columns, category_texts, cell_number, distinct_cells
from hwnn.inputs.cuts import Cuts
from hwnn.inputs.edges import Readings, Guide, is_coarse, may_need_edges
from hwnn.inputs.ranges import (
    HEADROOM,
    as_single,
    between_decimals,
    column_position,
    decimal_unit,
    extent,
    given_ranges,
    quantile,
    robust_range,
    sorted_columns,
)
from hwnn.inputs.sensor_words import WordType
from hwnn.kernels.chunks import row_chunks, sample_rows
from hwnn.limits import MAX_CATEGORIES, MAX_CODE_BITS, MAX_FEATURES, check_limit
from hwnn.validation import is_integer

SCALED_BITS = 8  # the least for a scaled feature
BULK_CODES = 16  # codes that the middle half of a scaled feature's values should span
EDGE_BITS = (4, 10)  # fewer leave too little between the end codes; more make a long table
LARGEST_FITTED = 1e150  # sums and ratios of readings past this could overflow


@np.errstate(over="ignore")  # each overflow ends in a clip or a failed comparison
def fit_coder(
    X: Any,
    guide: Guide | None = None,
    *,
    input_bits: int | str = "auto",
    input_type: str | None = None,
    feature_ranges: Any = None,
    categorical_features: Any = None,
    least_scaled_bits: int = SCALED_BITS,
) -> Coder:
    """A coder for the rows X. Without a `guide`, every number gets a linear code.

    The other options are the estimators' attributes of the same names.
    """
    if input_bits != "auto" and not is_integer(input_bits, 1, MAX_CODE_BITS):
        raise InputError(
            f"input_bits must be 'auto' or an integer from 1 to {MAX_CODE_BITS}, "
            f"got {input_bits!r}."
        )
    table = Columns.of(X).require_cells()
    check_limit("features", table.width, MAX_FEATURES, "Select fewer.")
    rows = sample_rows(len(table), table.width)
    sample = table.rows(rows)
    categories = _find_categories(table, categorical_features)
    numeric = ~np.isin(np.arange(table.width), list(categories))
    widths = np.array(
        [len(categories.get(feature, ())).bit_length() for feature in range(table.width)]
    )
    readings = sample.number_matrix(categories) if sample.matrix is None else sample.matrix
    ordered = sorted_columns(readings)
    median = np.nan_to_num(quantile(ordered, 0.5, between=True))

    if input_type is not None:
        word = WordType.parse(input_type)
        word.check(table, categories)
        widths[numeric] = word.bits
        fill = np.where(numeric, np.rint(median) - word.lowest, 0).astype(int)
        signed = tuple(np.flatnonzero(numeric & word.signed).tolist())
        offset, scale = np.zeros(table.width), np.ones(table.width)
        return Coder(table.names, widths, offset, scale, fill, categories, {}, signed)

    low, high, whole = extent(table, categories)
    given = given_ranges(feature_ranges, table.names, table.width)
    frozen = ~np.isnan(given[:, 0])
    low, high = np.where(frozen, given.T, [low, high])
    # A first batch of floats that happen to be whole says little about a range such as 0 to 1.
    typed_whole = np.array([column.dtype.kind in "biu" for column in table.cells])
    whole &= ~frozen | ((given == np.rint(given)).all(axis=1) & (typed_whole | (high - low >= 255)))

    start, end = robust_range(ordered, low, high)
    ends = np.array([low, high, start, end])
    low, high, start, end = np.where(
        whole | frozen, ends, as_single(ends, (end - start) / (1 << 16))
    )
    exact = np.where((low >= 0) & (high < 1 << MAX_CODE_BITS), high, high - low)
    kept_exact = whole & (exact < 1 << (MAX_CODE_BITS if input_bits == "auto" else int(input_bits)))

    uneven: dict[int, tuple[Readings, Cuts]] = {}
    if guide is not None and (input_bits == "auto" or int(input_bits) >= EDGE_BITS[0]):
        guide = guide._replace(groups=guide.groups[rows])
        free = numeric & ~frozen & (start < end) & (np.maximum(-low, high) < LARGEST_FITTED)
        free &= ~kept_exact | (guide.summed & (high - low >= 1 << SCALED_BITS))
        for feature in np.flatnonzero(free & may_need_edges(ordered, start, end)).tolist():
            column = Readings(readings[:, feature], guide, start[feature], end[feature])
            if is_coarse(column.values):
                start[feature], end[feature] = low[feature], high[feature]
            elif (cuts := column.telling_cuts()) is not None:
                uneven[feature] = column, cuts

    margin = end * HEADROOM - start * HEADROOM
    start = np.where(frozen, low, np.maximum(low, start - margin))
    end = np.where(frozen, high, np.minimum(high, end + margin))
    half_span = end / 2 - start / 2  # the whole span can overflow
    half_span = np.where(half_span > 1e-300, half_span, np.maximum(np.abs(start), 1) / 2)

    linear = numeric & ~np.isin(np.arange(table.width), list(uneven))
    if input_bits == "auto":
        bulk = (quantile(ordered, 0.75) - quantile(ordered, 0.25)) / 2
        detail = half_span / np.where(bulk > 0, bulk, half_span) * BULK_CODES
        scaled = np.clip(detail, (1 << least_scaled_bits) - 1, (1 << MAX_CODE_BITS) - 1)
        bits = int(np.where(kept_exact, exact, scaled)[linear].max(initial=1)).bit_length()
        widths[numeric] = np.where(linear, bits, min(least_scaled_bits, EDGE_BITS[1]))[numeric]
    else:
        widths[numeric] = bits = int(input_bits)
    top = (1 << bits) - 1

    unchanged = ~linear | (whole & (low >= 0) & (high <= top))
    shifted = whole & (high - low <= top)
    offset, scale = _linear_code(start, half_span, top, frozen)
    offset = np.select([unchanged, shifted], [0, low], offset)
    scale = np.where(unchanged | shifted, 1, scale)
    fill = np.where(numeric, np.rint((np.clip(median, start, end) - offset) * scale), 0).clip(
        0, top
    )
    edges = {}
    for feature, (column, cuts) in uneven.items():
        count = (1 << min(widths[feature], EDGE_BITS[1])) - 1
        edges[feature] = column.edges(cuts, count, low[feature], high[feature])
        fill[feature] = edges[feature].searchsorted(median[feature], "right")
    return Coder(table.names, widths, offset, scale, fill.astype(int), categories, edges)


def _linear_code(
    start: np.ndarray, half_span: np.ndarray, top: int, frozen: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The offset and scale that spread each range over the codes, which change between decimals.

    The step becomes a multiple of a decimal unit that is a few times float32's precision, but
    small enough to move the top of a range by 3% at most, or of a `frozen` one by a quarter code.
    """
    step = half_span / top * 2
    size = np.abs(start + half_span) + half_span
    unit = decimal_unit(np.minimum(size * 1.2e-6, step / np.where(frozen, 4 * top, 32)))
    usable = (size < LARGEST_FITTED) & (unit > np.maximum(size * 1e-14, 1 / LARGEST_FITTED))
    unit = np.where(usable, unit, np.maximum(step, 1))
    # A shorter step keeps the top of the range in the top code only if the unit is fine enough.
    rounded = np.where(step > 3 * top * unit, np.floor(step / unit), np.ceil(step / unit)) * unit
    offset = between_decimals(start + rounded / 2, unit) - rounded / 2
    return np.where(usable, offset, start), np.where(usable, 1 / rounded, top / 2 / half_span)


def _find_categories(table: Columns, marked: Any) -> dict[int, tuple[str, ...]]:
    keys = [] if marked is None else list(marked) if np.ndim(marked) else [marked]
    if len(keys) == table.width and all(isinstance(key, bool | np.bool_) for key in keys):
        keys = list(np.flatnonzero(keys))
    chosen = {
        column_position(key, table.names, table.width, "categorical_features") for key in keys
    }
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
