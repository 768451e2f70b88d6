"""The disk cache of what outside tools made, keyed by all that went into it."""

import hashlib
import logging
import shutil
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress

from hwnn.cache_folders import cache_dir

log = logging.getLogger(__name__)

KEPT_ENTRIES = 250  # the least recently used beyond these are deleted


class CacheEntry:
    """The files that one recipe gives. A half-written or damaged entry is a miss."""

    def __init__(self, *recipe: bytes) -> None:
        self._folder = cache_dir() / "runs" / _digest(recipe)

    def exists(self) -> bool:
        return (self._folder / "digest").is_file()

    def read(self, names: Sequence[str]) -> dict[str, bytes] | None:
        try:
            files = {name: (self._folder / name).read_bytes() for name in names}
            if (self._folder / "digest").read_bytes() != _files_digest(files):
                return None
        except OSError:
            return None
        with suppress(OSError):
            self._folder.touch()
        return files

    def write(self, files: Mapping[str, bytes]) -> None:
        try:
            for name, data in {**files, "digest": _files_digest(files)}.items():
                (self._folder / name).parent.mkdir(parents=True, exist_ok=True)
                (self._folder / name).write_bytes(data)
            entries = self._folder.parent.glob("[0-9a-f]" * 64)
            for old in sorted(entries, key=lambda entry: entry.stat().st_mtime)[:-KEPT_ENTRIES]:
                shutil.rmtree(old, ignore_errors=True)
        except OSError as error:
            log.info("The result was not cached: %s", error)


def _digest(parts: Iterable[bytes]) -> str:
    return hashlib.sha256(b"".join(hashlib.sha256(part).digest() for part in parts)).hexdigest()


def _files_digest(files: Mapping[str, bytes]) -> bytes:
    return _digest(files[name] for name in sorted(files)).encode()
