"""The progress bar of a long fit."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import Progress


@contextmanager
def progress_bar(verbose: bool) -> Iterator[Callable[[float], None]]:
    """Gives a function that takes the share of the work done. Only a terminal shows the bar."""
    console = Console(stderr=True)
    hidden = not (verbose and console.is_terminal)
    with Progress(console=console, transient=True, disable=hidden) as bar:
        task = bar.add_task("Training", total=1)
        yield lambda share: bar.update(task, completed=share)
