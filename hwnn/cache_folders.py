"""Where hwnn and its libraries keep their caches, when the usual folders may be read-only."""

import atexit
import os
import shutil
import stat
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path

import platformdirs


def cache_dir() -> Path:
    """The folder of hwnn's own cache."""
    usual = Path(os.environ.get("HWNN_CACHE_DIR") or platformdirs.user_cache_dir("hwnn")).absolute()
    return usual if _is_writable(usual) else _spare_folder() / "hwnn"


def move_unwritable_caches() -> None:
    """Point each library whose cache cannot be written at a spare folder.

    The environment is the one setting that reaches them all, in this process and in the tools
    that it starts. Where every folder is writable, nothing changes.
    """
    caches, settings = platformdirs.user_cache_path(), platformdirs.user_config_path()
    usual = {
        "XDG_CACHE_HOME": [caches / name for name in ("numba", "wasmtime", "matplotlib")],
        "YOWASP_CACHE_DIR": [caches / "YoWASP"],
        "MPLCONFIGDIR": [settings / "matplotlib"],
    }
    if not _is_writable(Path(__file__).with_name("__pycache__")):  # numba's first choice
        usual["NUMBA_CACHE_DIR"] = [caches / "numba"]
    for variable, folders in usual.items():
        chosen = os.environ.get(variable) if variable != "XDG_CACHE_HOME" else None
        if not all(map(_is_writable, [Path(chosen)] if chosen else folders)):
            with suppress(OSError):  # with no temporary folder either, much else still works
                os.environ[variable] = str(_spare_folder() / variable.lower())


def _is_writable(folder: Path) -> bool:
    """Whether a file can be made there. Permission bits alone do not say."""
    existing = next(filter(os.path.exists, [folder, *folder.absolute().parents]))
    try:
        tempfile.TemporaryFile(dir=existing).close()
    except OSError:
        return False
    return True


@cache
def _spare_folder() -> Path:
    """A temporary folder that lasts between runs. It holds code, so it must be this user's own."""
    if hasattr(os, "getuid"):
        folder = Path(tempfile.gettempdir(), f"hwnn-cache-{os.getuid()}")
        with suppress(OSError):
            folder.mkdir(mode=0o700, exist_ok=True)
            found = folder.lstat()
            if found.st_uid == os.getuid() and found.st_mode == stat.S_IFDIR | 0o700:
                return folder
    folder = Path(tempfile.mkdtemp(prefix="hwnn-cache-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder
