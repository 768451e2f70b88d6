"""The `hwnn` command. It parses and prints; each command imports what it needs when it runs."""

import atexit
import gc
import os
import sys
from collections.abc import Sequence

from hwnn.errors import HwnnError, InputError

INTERRUPTED = 130
PIPE_CLOSED = 141  # as a shell reports a program that SIGPIPE ended


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status."""
    if arguments is None:  # a process of its own: collecting often only slows its imports
        gc.set_threshold(200_000)
        atexit.register(gc.freeze)
    try:
        return _run(arguments)
    except HwnnError as error:
        return _fail(str(error), error.exit_status)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # for the flush at exit
        return PIPE_CLOSED
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        return _fail(f"{where}{error.strerror or error}.", InputError.exit_status)
    except MemoryError:
        return _fail("Out of memory. Use fewer rows or a smaller model.", InputError.exit_status)
    except KeyboardInterrupt:
        return _interrupted()


def _run(arguments: Sequence[str] | None) -> int:
    from hwnn.cli.app import app
    from hwnn.cli.output import notices_shown

    try:
        with notices_shown():
            app(arguments, prog_name="hwnn")
    except SystemExit as end:
        if isinstance(end.__context__, BrokenPipeError):  # typer would call it a failed check
            return PIPE_CLOSED
        sys.stdout.flush()
        return _interrupted() if end.code == INTERRUPTED else int(end.code or 0)
    return 0


def _interrupted() -> int:
    print("Interrupted. What had been saved before is kept.", file=sys.stderr)
    return INTERRUPTED


def _fail(message: str, status: int) -> int:
    print(f"Error: {message}", file=sys.stderr)
    return status
