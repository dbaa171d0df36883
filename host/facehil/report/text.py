"""Plain tables for the terminal. They stay whole in a pipe or a CI log, however long the names are."""

from collections.abc import Sequence
from typing import Any


def table(heads: Sequence[str], rows: Sequence[Sequence[Any]], top: int | None = None) -> str:
    """Each row is a name and its counts. Rows past `top` are summed into one, so the columns still add up."""
    shown, rest = list(rows[:top]), rows[len(rows[:top]) :]
    if rest:
        shown.append([f"({len(rest):,} more)", *map(sum, list(zip(*rest, strict=True))[1:])])
    lines = [
        [*heads[1:], heads[0]],
        *([*(f"{count:,}" for count in counts), name] for name, *counts in shown),
    ]
    widths = [max(9, *map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join([*map(str.rjust, line[:-1], widths), line[-1]]) for line in lines)
