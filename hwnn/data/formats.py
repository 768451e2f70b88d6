"""Formats with typed columns: xlsx and Parquet."""

import csv
import io
import warnings

from hwnn.data import cells, files
from hwnn.data.delimited import read_delimited
from hwnn.data.sheet import Sheet
from hwnn.data.table import Options, Schema, some
from hwnn.errors import InputError


def read_xlsx(data: bytes, options: Options, schema: Schema | None) -> Sheet:
    """The fullest worksheet, read as the CSV it would export to, titles and header included."""
    import openpyxl

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about styles and extensions that openpyxl lacks
        book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
        pages: dict[str, list[dict[int, object]]] = {}
        for page in book.worksheets:
            if page.sheet_state == "visible":
                page.reset_dimensions()  # writers often state them wrongly
                rows = filter(None, page.iter_rows(values_only=True))
                filled = ({j: v for j, v in enumerate(row) if v is not None} for row in rows)
                pages[page.title] = list(filter(None, filled))
    title = max(pages, key=lambda name: sum(map(len, pages[name])))
    used = sorted(set().union(*pages[title]))
    files.check_size(len(used) * len(pages[title]) * 8)
    if options.decimal is None:
        cells.check_points([v for row in pages[title] for v in row.values() if isinstance(v, str)])
    text = io.StringIO()
    csv.writer(text).writerows([row.get(j) for j in used] for row in pages[title])
    sheet = read_delimited(text.getvalue(), options, schema, separator=",")
    if others := [name for name in pages if name != title and pages[name]]:
        sheet.notes.append(f"Took the fullest worksheet, {title!r}, and not {some(others)}.")
    return sheet


def read_parquet(data: bytes) -> Sheet:
    try:
        import pyarrow as pa
        import pyarrow.parquet as pq
    except ImportError:
        raise InputError("It is Parquet, which needs pyarrow. Run: pip install pyarrow") from None

    file = pq.ParquetFile(pa.BufferReader(data))
    meta, fields = file.metadata, list(file.schema_arrow)
    groups = [meta.row_group(group) for group in range(meta.num_row_groups)]
    files.check_size(max(meta.num_rows * len(fields) * 8, sum(g.total_byte_size for g in groups)))
    if nested := [field.name for field in fields if pa.types.is_nested(field.type)]:
        raise InputError(f"Its column {nested[0]!r} holds lists. Give each value its own column.")
    # As dictionaries, or a long text would be unpacked once for every row that repeats it.
    file = pq.ParquetFile(pa.BufferReader(data), read_dictionary=[f.name for f in fields])
    frame = file.read().to_pandas()
    declared = {field.name for field in fields if pa.types.is_dictionary(field.type)}
    nominal = frozenset(j for j, name in enumerate(frame.columns) if name in declared)
    return Sheet.of_frame(frame, nominal=nominal)
