"""Put a build's files in place without losing anything of the user's.

A manifest lists the files that hwnn wrote, with their hashes. Only those are ever replaced.
"""

import hashlib
import json
import logging
import re
import shutil
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock

from hwnn.errors import InputError

MANIFEST = "manifest.json"
STAGING = ".hwnn-staging-"
LOCK = f"{STAGING}lock"
TOOL_OUTPUTS = ("logs", "bitstream")
_NO_SOURCE = re.compile(r"(logs|bitstream|example)/.*|report\.html|README\.md|.*\.(pkl|vlt|core)")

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
    # Another build may be moving its files in, with the manifest still to come.
    if occupied and not (folder / LOCK).exists() and not read_manifest(folder):
        raise InputError(
            f"{folder} holds files that are not an hwnn build, so it was left alone. "
            "Give --out a new or empty folder."
        )


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Whoever changes a folder holds this, so that two builds never mix their files."""
    folder.mkdir(parents=True, exist_ok=True)
    path = folder.resolve() / LOCK
    lock = FileLock(path, is_singleton=True)
    with lock:
        try:
            if lock.lock_counter == 1:  # no build is at work, so a killed one left these
                for staging in filter(Path.is_dir, folder.glob(f"{STAGING}*")):
                    shutil.rmtree(staging, ignore_errors=True)
            yield
        finally:
            if lock.lock_counter == 1:  # whoever waits on the deleted file starts again
                with suppress(OSError):
                    path.unlink()


@contextmanager
def written_build(folder: Path, files: Mapping[str, str | bytes]) -> Iterator[None]:
    """Replace the earlier build, if any, and keep other builds out until the block ends."""
    check_destination(folder)
    with locked(folder):
        replace_files(folder, files)
        yield


def replace_files(folder: Path, files: Mapping[str, str | bytes]) -> None:
    """Put `files` in place of all that hwnn wrote there before. A failure leaves it as it was."""
    with locked(folder):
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
            with locked(folder):
                _install(folder, {}, replacing={}, keeping=read_manifest(folder) | written)


def edited_files(folder: Path) -> list[str]:
    """Every file that hwnn wrote and that is now missing or differs, the manifest among them."""
    hashes = read_manifest(folder)
    hashes[MANIFEST] = digest(_manifest_text(hashes))
    return [
        name
        for name, built in sorted(hashes.items())
        if not (folder / name).is_file() or digest((folder / name).read_bytes()) != built
    ]


def _manifest_text(hashes: Mapping[str, str]) -> bytes:
    return (json.dumps({"hwnn_files": hashes}, indent=1, sort_keys=True) + "\n").encode()


def altered_files(folder: Path) -> list[str]:
    """The sources that are missing, or are not as they were built.

    Line ends do not count, nor do an init file's comments. Nor does what is only there to be read.
    """

    def is_intact(path: Path, built: str) -> bool:
        if not path.is_file():
            return False
        text = path.read_bytes().replace(b"\r\n", b"\n")
        if path.suffix == ".hex":
            words = re.sub(rb"//.*|(?s:/\*.*?\*/)", b" ", text).lower().split()
            text = b"".join(word + b"\n" for word in words)
        return digest(text) == built

    return [
        name
        for name, built in read_manifest(folder).items()
        if not _NO_SOURCE.fullmatch(name) and not is_intact(folder / name, built)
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
    with TemporaryDirectory(prefix=STAGING, dir=folder) as temporary, ExitStack() as undo:
        staging = Path(temporary)

        def move(source: Path, destination: Path) -> None:
            undo.callback(lambda: destination.exists() and destination.replace(source))
            source.replace(destination)

        for name, content in (contents | {MANIFEST: _manifest_text(hashes)}).items():
            (staging / name).parent.mkdir(exist_ok=True)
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
            (folder / name).parent.mkdir(exist_ok=True)
            move(staging / name, folder / name)
        (staging / MANIFEST).replace(folder / MANIFEST)
        undo.pop_all()
    for parent in {(folder / name).parent for name in replacing} - {folder}:
        with suppress(OSError):  # it still holds something
            parent.rmdir()
