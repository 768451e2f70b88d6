"""Tell a source's format, by its contents rather than its name, and read it."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from hwnn.data import (
    arrays,
    attributes,
    files,
    formats,
    matlab,
    media,
    published,
    recording,
    series,
)
from hwnn.data.delimited import read_delimited
from hwnn.data.sheet import Sheet
from hwnn.data.table import Options, Schema
from hwnn.errors import InputError

_ARFF = re.compile(r"(?:\s*+%[^\r\n]*+)*+\s*+@relation", re.IGNORECASE)
_TS = re.compile(
    r"(?:\s*+[#%][^\r\n]*+)*+\s*+@(?:problemName|timeStamps|missing|univariate|dimensions?"
    r"|equalLength|seriesLength|classLabel|targetLabel)[ \t]",
    re.IGNORECASE,
)
_PAIRS = r"(?:[ \t]*+\b(?:qid|\d++):[-+.\deE]++)"
_LIBSVM = re.compile(
    # Comments and rows with no features, and then a row with some.
    rf"(?:\s*+(?:#[^\n]*+|[-+.\d]++[ \t\r]*+\n))*+\s*+[-+.\deE]++[ \t]{_PAIRS}++[ \t\r]*+(?:#|\n|$)"
)


Sources = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]


def source_names(sources: Sources) -> list[str]:
    several = [sources] if isinstance(sources, str | os.PathLike) else sources
    return [os.fspath(source) for source in several]


@contextmanager
def naming(source: str) -> Iterator[None]:
    """Put the file's name in front of any complaint about it."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{source}: {error}") from None


def read_sheet(source: str, options: Options, schema: Schema | None = None) -> Sheet:
    """`schema` is that of the model which the rows are for; there is none in training."""
    if options.decimal not in (None, ".", ","):
        raise InputError(f"--decimal must be . or , and not {options.decimal!r}.")
    recording.check_options(options)
    try:
        sheet = _read(source, options, schema)
    except (InputError, MemoryError):
        raise
    except Exception as error:  # each parser has its own kinds of error for a damaged file
        if isinstance(error, OSError) and error.filename:
            raise InputError(f"Cannot read it: {error.strerror}.") from None
        cause = " ".join(str(error).split())[:300] or type(error).__name__
        raise InputError(f"It is damaged or cut short ({cause}). Save it again.") from None
    if not sheet.rows:
        raise InputError("It has no data rows.")
    return sheet


def _read(source: str, options: Options, schema: Schema | None) -> Sheet:
    if source.startswith("sklearn:"):
        return published.read_bundled(source.partition(":")[2])
    if source.startswith("openml:"):
        return published.read_openml(source.partition(":")[2])
    training = schema is None or options.training
    data = files.read_bytes(Path(source))
    if media.is_sound(data):
        return media.read_sound(data)
    if media.is_picture(data):
        return media.read_picture(data)
    if data.startswith(b"PK\x03\x04"):
        members = files.zip_members(data)
        if "xl/workbook.xml" in members:
            return formats.read_xlsx(data, options, schema)
        if any(name.endswith(".npy") for name in members):
            return arrays.steps_first(arrays.read_npz(data, training), options.steps_last, schema)
        raise InputError("It is a zip archive, but not xlsx or .npz. Unpack it, or save it as CSV.")
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError("It is an .xls or password-protected workbook. Save it as xlsx or CSV.")
    if data.startswith(b"PAR1") and b"\0" in data[:1000]:
        return formats.read_parquet(data)
    if matlab.is_mat(data):
        sheet = matlab.read_mat(data, training, schema)
        return arrays.steps_first(sheet, options.steps_last, schema)
    if data.startswith(b"\x93NUMPY"):
        return arrays.steps_first(arrays.read_npy(data), options.steps_last, schema)
    if data.startswith(b"\0\0") and len(data) > 8 and data[2] in arrays.IDX_TYPES:
        return arrays.read_idx(data, Path(source), training)
    notes: list[str] = []
    text = files.decode(data, notes)
    del data
    if _ARFF.match(text):
        sheet = attributes.read_arff(text)
    elif _TS.match(text):
        sheet = series.read_ts(text, training)
    elif _LIBSVM.match(text):
        sheet = arrays.read_libsvm(text, schema)
    else:
        sheet = read_delimited(text, options, schema)
    sheet.notes[:0] = notes
    return sheet
