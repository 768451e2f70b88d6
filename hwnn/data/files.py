"""A file's bytes, unpacked within a limit."""

import gzip
import io
import re
import zipfile
from pathlib import Path

from hwnn.errors import InputError

MAX_GZIP_BYTES = 1 << 29  # gzip's size is known only by unpacking, which takes time
MAX_UNPACKED_BYTES = 1 << 31  # for formats that state their size
_POINTERS = {
    re.compile(rb"(\xef\xbb\xbf)?version https://(git-lfs|hawser)\.github\.com/spec/"): (
        "It is a Git LFS pointer, and not the data. Fetch that with `git lfs pull`."
    ),
    re.compile(rb"(\.\./)*(\.git)?/annex/objects/\S+\s*$"): (
        "It is a git-annex pointer, and not the data. Fetch that with `git annex get`."
    ),
}
_CHUNK = 1 << 20
_KEPT_UNMEASURED = 1 << 26


def check_size(size: int, limit: int = MAX_UNPACKED_BYTES) -> None:
    if size > limit:
        raise InputError(
            f"It unpacks to more than the limit of {limit >> 20:,} MiB. "
            "Give it as uncompressed CSV or .npz, or in parts."
        )


def read_bytes(path: Path) -> bytes:
    data = path.read_bytes()
    data = _gunzip(data) if data.startswith(b"\x1f\x8b") else data
    for pointer, refusal in _POINTERS.items():
        if pointer.match(data):
            raise InputError(refusal)
    return data


def _gunzip(packed: bytes) -> bytes:
    """A large stream is measured before it is kept, so that a refusal costs little memory."""
    with gzip.open(io.BytesIO(packed)) as stream:
        start = stream.read(_KEPT_UNMEASURED)
        while stream.read(_CHUNK):
            check_size(stream.tell(), MAX_GZIP_BYTES)
        if stream.tell() == len(start):
            return start
        stream.seek(0)
        return stream.read()


def zip_members(data: bytes) -> list[str]:
    """The names in an archive. zipfile never unpacks a member past the size checked here."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        members = archive.infolist()
    check_size(sum(m.file_size for m in members if m.compress_type != zipfile.ZIP_STORED))
    return [member.filename for member in members]


def decode(data: bytes, notes: list[str]) -> str:
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        import chardet

        encoding = chardet.detect(data, max_bytes=len(data))["encoding"]
        text = data.decode(encoding) if encoding else "\0"
        notes.append(f"It is not UTF-8, and was read as {encoding}.")
    if "\0" in text:
        raise InputError(
            "It holds zero bytes, so it is not text, and it is not xlsx, Parquet, .npz, .mat or "
            "IDX either. Save it as UTF-8 CSV."
        )
    return text
