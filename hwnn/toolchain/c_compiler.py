"""Compile and run a small C program with this machine's compiler, if it has one."""

import shutil
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from hwnn.errors import CheckFailed

COMPILERS = ("cc", "gcc", "clang")


def find_compiler() -> str | None:
    return next(filter(None, map(shutil.which, COMPILERS)), None)


def run_c(command: Sequence[str], files: Mapping[str, bytes], given: bytes) -> bytes:
    """Compile main.c among `files` with `command`. Gives its output for the input `given`."""
    with tempfile.TemporaryDirectory(prefix="hwnn-") as work:
        for name, content in files.items():
            Path(work, name).write_bytes(content)
        for step, failure in (
            ([*command, "main.c", "-o", "main"], "does not compile"),
            ([str(Path(work, "main"))], "stopped"),
        ):
            done = subprocess.run(step, cwd=work, input=given, capture_output=True)
            if done.returncode:
                lines = done.stderr.decode(errors="replace").splitlines()
                errors = [line for line in lines if "error" in line] or lines
                raise CheckFailed(f"{failure}: {[*errors, f'status {done.returncode}'][0]}")
    return done.stdout
