"""Expected failures. Each message names the cause and the way out."""


class HwnnError(Exception):
    """The CLI prints the message, with no traceback, and exits with `exit_status`."""

    exit_status = 1


class InputError(HwnnError, ValueError):
    """A bad file, setting or usage."""

    exit_status = 2


class DoesNotFit(HwnnError):
    """The design needs more than the board has."""


class CheckFailed(HwnnError):
    """A simulation, a timing check, an outside tool or a board gave a wrong result or none."""


def require_memory(printed: str) -> None:
    """Raise if a tool in WebAssembly, which printed this, failed for a cap on memory."""
    if "mmap failed" in printed or "Cannot allocate memory" in printed or "MemoryError" in printed:
        raise InputError(
            "Out of memory. Yosys and nextpnr run in WebAssembly, which reserves over 4 GiB of "
            "addresses and uses few of them. Lift `ulimit -v`, or cap resident memory instead."
        )
