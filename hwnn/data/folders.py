"""The data files in folders, and the labels that their places give them."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from hwnn.data.table import counted, some
from hwnn.errors import InputError

MEDIA = {".wav", ".wave", ".png", ".jpg", ".jpeg"}
TABLES = {".csv", ".tsv", ".txt", ".dat", ".data", ".xlsx", ".parquet", ".mat", ".npy", ".gz"}
# What systems and loggers leave beside the data. phyphox describes the phone in `meta`.
_CLUTTER = re.compile(r"[.~].*|__MACOSX|meta|(readme|licen[cs]e|notes?)(\.\w+)?", re.IGNORECASE)
EDGE_IMPULSE_INDEX = "info.labels"  # beside files whose names start with their label and a dot


class Member(NamedTuple):
    """A data file. Its `folder` is the name of the subfolder that holds it, if any does."""

    path: str
    folder: str | None = None


def has_folder(sources: Sequence[str]) -> bool:
    return any(map(os.path.isdir, sources))


def members(sources: Sequence[str], notes: list[str]) -> list[Member]:
    """The files in order of their names. Among several flat folders, each one's name is a label."""
    found = []
    for source in sources:
        if not os.path.isdir(source):
            found.append(Member(source))
            continue
        name = Path(os.path.abspath(source)).name if len(sources) > 1 else None
        found += [Member(path, folder or name) for path, folder in _listed(Path(source), notes)]
    return found


def _listed(top: Path, notes: list[str]) -> list[Member]:
    paths = _files(top)
    kept = [path for path in paths if path.suffix.lower() in MEDIA]
    tables = [path for path in paths if path.suffix.lower() in TABLES]
    kept = max(kept, tables, key=len)  # a plot may lie beside the tables, or a list beside sounds
    kept = [path for path in kept if path.parent != top] or kept
    if not kept:
        raise InputError(f"{top} holds no data files, such as .wav, .csv, .mat, .png or .jpg.")
    if others := sorted(set(paths) - set(kept) - {top / EDGE_IMPULSE_INDEX}):
        names = some((path.relative_to(top) for path in others), 3)
        notes.append(f"Left out {counted(len(others), 'other file')} of {top}: {names}.")
    folders = {path.relative_to(top).parts[0].lower() for path in kept if path.parent != top}
    if len(folders) > 1 and all(
        re.fullmatch(r"(train|test|val)(ing|id|idation)?", f) for f in folders
    ):
        raise InputError(
            f"The subfolders of {top} ({some(sorted(folders))}) are splits, and no classes. Give "
            "one to --data and another to --test."
        )

    def label(path: Path) -> str | None:
        if path.parent != top:
            return path.relative_to(top).parts[0]
        return path.name.partition(".")[0] if (top / EDGE_IMPULSE_INDEX).exists() else None

    return [Member(str(path), label(path)) for path in kept]


def _files(top: Path) -> list[Path]:
    """Links are followed, but each folder is entered once."""

    def refuse(error: OSError) -> None:
        raise InputError(f"Cannot read {error.filename}: {error.strerror}.")

    paths, seen = [], set()
    for folder, folders, names in os.walk(top, onerror=refuse, followlinks=True):
        if (real := os.path.realpath(folder)) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not _CLUTTER.fullmatch(name))
        paths += [Path(folder, name) for name in sorted(names) if not _CLUTTER.fullmatch(name)]
    return paths
