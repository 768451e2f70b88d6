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
