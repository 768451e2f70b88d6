"""Choose a coder from training rows: which columns are categories, and each number's code."""

from typing import Any

import numpy as np

from hwnn.errors import InputError
from hwnn.inputs.coder import Coder
from hwnn.inputs.columns import Columns, category_texts, cell_number, distinct_cells
from hwnn.inputs.cuts import Cuts
from hwnn.inputs.edges import Guide, Readings, is_coarse, may_need_edges
from hwnn.inputs.ranges import (
    LARGEST_FITTED,
    Ranges,
    between_decimals,
    column_position,
    decimal_unit,
    quantile,
    sorted_columns,
)
from hwnn.inputs.sensor_words import WordType
from hwnn.kernels.chunks import row_chunks, sample_rows
from hwnn.limits import MAX_CATEGORIES, MAX_CODE_BITS, MAX_FEATURES, check_limit
from hwnn.validation import is_integer

SCALED_BITS = 8  # the least for a scaled feature
BULK_CODES = 16  # codes that the middle half of a scaled feature's values should span
EDGE_BITS = (4, 10)  # fewer leave too little between the end codes; more make a long table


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
    widths = np.zeros(table.width, int)
    widths[list(categories)] = [len(texts).bit_length() for texts in categories.values()]
    readings = sample.number_matrix(categories) if sample.matrix is None else sample.matrix
    ordered = sorted_columns(readings)
    median = np.nan_to_num(quantile(ordered, 0.5, between=True)) * numeric

    if input_type is not None:
        word = WordType.parse(input_type)
        word.check(table, categories)
        widths[numeric] = word.bits
        fill = (np.rint(median).astype(int) - word.lowest) * numeric
        signed = tuple(np.flatnonzero(numeric & word.signed).tolist())
        offset, scale = np.zeros(table.width), np.ones(table.width)
        return Coder(table.names, widths, offset, scale, fill, categories, {}, signed)

    ranges = Ranges.of(table, categories, ordered, feature_ranges)
    automatic = input_bits == "auto"
    bits = MAX_CODE_BITS if automatic else int(input_bits)
    uneven = {}
    if guide is not None and bits >= EDGE_BITS[0]:
        # Whole numbers stay as they are, unless a sum would have to tell very many of them apart.
        kept = ranges.holds_exactly(min(bits, SCALED_BITS) if guide.summed else bits)
        suspects = numeric & ~kept & may_need_edges(ordered, ranges)
        uneven = _uneven_columns(readings, guide.rows(rows), ranges, suspects)
    linear = numeric & ~np.isin(np.arange(table.width), list(uneven))
    widths[numeric] = min(least_scaled_bits, EDGE_BITS[1]) if automatic else bits
    if automatic:
        widths[linear] = bits = _linear_bits(ordered, ranges, linear, least_scaled_bits)

    top = (1 << bits) - 1
    unchanged = ~linear | (ranges.whole & (ranges.low >= 0) & (ranges.high <= top))
    shifted = ranges.holds_exactly(bits)
    offset, scale = _linear_code(ranges, top)
    offset = np.select([unchanged, shifted], [0, ranges.low], offset)
    scale = np.where(unchanged | shifted, 1, scale)
    fill = np.rint((median - offset) * scale).clip(0, top).astype(int)
    edges = {}
    for feature, (column, cuts) in uneven.items():
        count = (1 << min(widths[feature], EDGE_BITS[1])) - 1
        edges[feature] = column.edges(cuts, count, ranges.low[feature], ranges.high[feature])
        fill[feature] = edges[feature].searchsorted(median[feature], "right")
    return Coder(table.names, widths, offset, scale, fill, categories, edges)


def _uneven_columns(
    readings: np.ndarray, guide: Guide, ranges: Ranges, suspects: np.ndarray
) -> dict[int, tuple[Readings, Cuts]]:
    """Those `suspects` that need edges. One that is coarse gets its whole range instead."""
    uneven = {}
    for feature in np.flatnonzero(suspects).tolist():
        column = Readings(readings[:, feature], guide, ranges.start[feature], ranges.end[feature])
        if is_coarse(column.values):
            ranges.start[feature], ranges.end[feature] = ranges.low[feature], ranges.high[feature]
        elif (cuts := column.telling_cuts()) is not None:
            uneven[feature] = column, cuts
    return uneven


def _linear_bits(ordered: np.ndarray, ranges: Ranges, linear: np.ndarray, least: int) -> int:
    """The one width that keeps whole numbers exact, and gives the bulk of any others detail."""
    low, high, half_span = ranges.low, ranges.high, ranges.coded()[1]
    exact = np.where((low >= 0) & (high < 1 << MAX_CODE_BITS), high, high - low)
    bulk = (quantile(ordered, 0.75) - quantile(ordered, 0.25)) / 2
    detail = half_span / np.where(bulk > 0, bulk, half_span) * BULK_CODES
    scaled = np.clip(detail, (1 << least) - 1, (1 << MAX_CODE_BITS) - 1)
    needed = np.where(ranges.holds_exactly(MAX_CODE_BITS), exact, scaled)
    return int(needed[linear].max(initial=1)).bit_length()


def _linear_code(ranges: Ranges, top: int) -> tuple[np.ndarray, np.ndarray]:
    """The offset and scale that spread each range over the codes, which change between decimals.

    The step becomes a multiple of a decimal unit that is a few times float32's precision, but
    small enough to move the top of a range by 3% at most, or of a given one by a quarter code.
    """
    start, half_span = ranges.coded()
    step = half_span / top * 2
    size = np.abs(start + half_span) + half_span
    unit = decimal_unit(np.minimum(size * 1.2e-6, step / np.where(ranges.given, 4 * top, 32)))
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
