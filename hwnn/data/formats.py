"""Formats with typed columns: xlsx, Parquet, ARFF and KEEL."""

import csv
import io
import re
import warnings

import numpy as np

from hwnn.data import cells, files
from hwnn.data.delimited import read_delimited
from hwnn.data.sheet import Column, Sheet, Text
from hwnn.data.table import Options, Schema, some
from hwnn.errors import InputError

_ATTRIBUTE = re.compile(r"""(?im)^[ \t]*@attribute\s+('[^']*'|"[^"]*"|[^\s{]+)[ \t]*(.*)$""")
_KEEL_ROLES = re.compile(r"(?im)^[ \t]*@(input|output)s?\b(.*)$")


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
    import pyarrow as pa
    import pyarrow.parquet as pq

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


def read_arff(text: str) -> Sheet:
    import arff

    parts = re.split(r"(?im)^[ \t]*@data\b.*$", re.sub(r"\r\n?", "\n", text), maxsplit=1)
    if len(parts) < 2:
        raise InputError("It starts as ARFF, but has no @data line.")
    head, body = parts
    roles = {
        role.lower(): [name.strip(" \t'\"") for name in names.split(",")]
        for role, names in _KEEL_ROLES.findall(head)
    }
    head = _ATTRIBUTE.sub(_plain_attribute, _KEEL_ROLES.sub("", head))
    head = re.sub(r"(?im)^[ \t]*@relation.*$", "@relation data", head)
    files.check_size(body.count("\n") * len(_ATTRIBUTE.findall(head)) * 8)  # rows may be sparse
    try:
        content = arff.loads(f"{head}@data{body.replace('<null>', '?')}")
    except arff.ArffException as error:
        raise InputError(f"It is not valid ARFF. {error}") from None
    names = [name for name, _ in content["attributes"]]
    kinds = [kind for _, kind in content["attributes"]]
    values = np.array(content["data"], object).reshape(-1, len(names))
    columns: list[Column] = [
        column.astype(np.float64) if kind == "NUMERIC" else Text.of(column)
        for kind, column in zip(kinds, values.T, strict=True)
    ]
    nominal = frozenset(j for j, kind in enumerate(kinds) if isinstance(kind, list))
    labels = [j for j, name in enumerate(names) if name in roles.get("output", ())]
    return Sheet(columns, names, labels or None, nominal)


def _plain_attribute(match: re.Match[str]) -> str:
    """Drop what liac-arff lacks: KEEL's ranges, and dates. Its integers would cut fractions."""
    kind = re.sub(r"(?i)^(real|integer|numeric).*", "numeric", match[2])
    return f"@attribute {match[1]} {re.sub(r'(?i)^date.*', 'string', kind)}"
