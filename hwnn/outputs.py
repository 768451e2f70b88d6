"""An output replaces only an empty file or a file of its own kind."""

import os
import re
import zlib
from contextlib import suppress
from pathlib import Path

from hwnn.errors import InputError

# How each kind of file starts. A damaged one is still of its kind, and may be replaced.
MODEL = re.compile(rb"(?s)(\x80.{1,12}|c)hwnn.{1,4}restore")
JUNIT = re.compile(rb"(?s)(\xef\xbb\xbf)?\s*(<[?!].*?>\s*)*+<testsuites?\b")
_HEAD_BYTES = 4096


def check_replaceable(path: str | os.PathLike[str], start: re.Pattern[bytes], kind: str) -> None:
    """Refuse to write a `kind` of file over one that does not begin as such files do."""
    if not os.path.isfile(path):
        return
    with open(path, "rb") as file:
        head = file.read(_HEAD_BYTES)
    with suppress(zlib.error):  # joblib may have compressed it
        head = zlib.decompressobj(32 + zlib.MAX_WBITS).decompress(head, _HEAD_BYTES) or head
    if head and not start.match(head):
        raise InputError(
            f"{path} exists and is not {kind}, so it was left alone. "
            "Name another file, or delete that one."
        )


def check_model_path(path: str | os.PathLike[str]) -> None:
    """Refuse a path where a model cannot be written, or would replace something else."""
    if os.path.exists(path) and not os.path.isfile(path):
        raise InputError(f"Cannot write the model to {path}: it is not a file. Name a file.")
    check_replaceable(path, MODEL, "an hwnn model")
    folder = next(parent for parent in Path(path).resolve().parents if os.path.exists(parent))
    if not folder.is_dir() or not os.access(folder, os.W_OK | os.X_OK):
        raise InputError(f"Cannot write the model to {path}: {folder} is not a writable folder.")
