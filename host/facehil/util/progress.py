"""A progress bar on standard error, shown only on a terminal."""

import sys
from collections.abc import Iterable, Iterator
from typing import TypeVar

from rich.console import Console
from rich.progress import Progress

Item = TypeVar("Item")


def with_progress(items: Iterable[Item], description: str, total: int | None) -> Iterator[Item]:
    console = Console(stderr=True)
    if not console.is_terminal:
        yield from items
        return
    # Lines printed meanwhile go above the bar, unless the user has sent them to a file.
    with Progress(console=console, transient=True, redirect_stdout=sys.stdout.isatty()) as progress:
        yield from progress.track(items, total, description=description)
