"""Put a build's files in place without losing anything of the user's.

A manifest lists the files that hwnn wrote, with their hashes. Only those are ever replaced.
"""

import hashlib
import json
import logging
import re
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

from hwnn.errors import InputError

MANIFEST = "manifest.json"
STAGING = ".hwnn-staging-"
TOOL_OUTPUTS = ("logs", "bitstream")

log = logging.getLogger(__name__)


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def read_manifest(folder: Path) -> dict[str, str]:
    """File name to hash; empty where the folder holds no build."""
    try:
        files = json.loads((folder / MANIFEST).read_text("utf-8"))["hwnn_files"]
        return {name: hashed for name, hashed in files.items() if _is_inside(name)}
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        return {}


def _is_inside(name: str) -> bool:
    return not Path(name).is_absolute() and ".." not in Path(name).parts


def check_destination(folder: Path) -> None:
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Give --out a folder.")
    occupied = folder.exists() and any(
        not path.name.startswith(STAGING) for path in folder.iterdir()
    )
    if occupied and not read_manifest(folder):
        raise InputError(
            f"{folder} holds files that are not an hwnn build, so it was left alone. "
            "Give --out a new or empty folder."
        )


def write_build(folder: Path, files: Mapping[str, str | bytes]) -> None:
    """Replace the earlier build, if any. On any failure it is left as it was."""
    check_destination(folder)
    folder.mkdir(parents=True, exist_ok=True)
    replace_files(folder, files)


def replace_files(folder: Path, files: Mapping[str, str | bytes]) -> None:
    """Put `files` in place of all that hwnn wrote there before."""
    _install(folder, files, replacing=read_manifest(folder), keeping={})


def update_file(folder: Path, name: str, content: str) -> None:
    manifest = read_manifest(folder)
    _install(folder, {name: content}, replacing={name: manifest.get(name, "")}, keeping=manifest)


@contextmanager
def tool_outputs(folder: Path) -> Iterator[None]:
    """Add what a tool writes meanwhile to the manifest, so that a rebuild discards it."""

    def listing() -> dict[Path, int]:
        paths = (path for name in TOOL_OUTPUTS for path in (folder / name).rglob("*"))
        return {path: path.stat().st_mtime_ns for path in paths if path.is_file()}

    before = listing()
    try:
        yield
    finally:
        written = {
            path.relative_to(folder).as_posix(): digest(path.read_bytes())
            for path, changed in listing().items()
            if before.get(path) != changed
        }
        if written:
            _install(folder, {}, replacing={}, keeping=read_manifest(folder) | written)


def init_files(folder: Path) -> list[str]:
    return [name for name in read_manifest(folder) if name.endswith(".hex") and "/" not in name]


def altered_init_files(folder: Path) -> list[str]:
    """Those that are missing or hold other words than were built. Comments do not count."""

    def words_digest(path: Path) -> str:
        text = re.sub(rb"//.*|(?s:/\*.*?\*/)", b" ", path.read_bytes())
        return digest(b"".join(word + b"\n" for word in text.lower().split()))

    manifest = read_manifest(folder)
    return [
        name
        for name in init_files(folder)
        if not (folder / name).is_file() or words_digest(folder / name) != manifest[name]
    ]


def _install(
    folder: Path,
    files: Mapping[str, str | bytes],
    replacing: dict[str, str],
    keeping: dict[str, str],
) -> None:
    contents = {
        name: content.encode() if isinstance(content, str) else content
        for name, content in files.items()
    }
    hashes = keeping | {name: digest(content) for name, content in contents.items()}
    manifest = json.dumps({"hwnn_files": hashes}, indent=1, sort_keys=True) + "\n"
    with TemporaryDirectory(prefix=STAGING, dir=folder) as temporary, ExitStack() as undo:
        staging = Path(temporary)

        def move(source: Path, destination: Path) -> None:
            undo.callback(lambda: destination.exists() and destination.replace(source))
            source.replace(destination)

        for name, content in (contents | {MANIFEST: manifest.encode()}).items():
            (staging / name).write_bytes(content)
        for number, name in enumerate(sorted({*replacing, *contents})):
            path = folder / name
            if path.is_file() and digest(path.read_bytes()) in (
                replacing.get(name),
                hashes.get(name),
            ):
                move(path, staging / f".old{number}")
            elif path.exists():
                names = (path.with_name(f"{path.name}.kept{copy}") for copy in count(1))
                kept = next(other for other in names if not other.exists())
                move(path, kept)
                log.info("Kept your %s as %s.", name, kept.name)
        for name in contents:
            move(staging / name, folder / name)
        (staging / MANIFEST).replace(folder / MANIFEST)
        undo.pop_all()
