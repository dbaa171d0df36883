"""A comparison for the terminal, or as Markdown for a pull request."""

import re
from collections.abc import Iterator, Sequence

from facehil.results.baseline import ACCEPT_COMMAND
from facehil.results.causes import Cause, changed_parts, changed_stalls
from facehil.results.comparison import Change, Comparison
from facehil.results.figure import Figure
from facehil.util.text import printable, printable_lines, table

_ORDER = ("worse", "better", "changed", "within tolerance")
_MOST_NAMED = 3
_MOST_ROWS = 20


def as_text(comparison: Comparison, with_tables: bool = False) -> str:
    moved = (f"{change.verdict}: {describe_change(change)}" for change in _moved(comparison))
    lost = (f"missing: {describe_missing(figure)}" for figure in comparison.missing + comparison.not_reached)
    tables = (f"\n{table(*each, _MOST_ROWS)}" for each in (_tables(comparison) if with_tables else ()))
    return printable_lines("\n".join([_headline(comparison), *comparison.replaced, *lost, *moved, *tables]))


def as_markdown(comparison: Comparison, with_tables: bool = False) -> str:
    lines = [f"**{_plain(_headline(comparison))}**"]
    notes = [*comparison.replaced, *map(describe_missing, comparison.missing + comparison.not_reached)]
    if notes:
        lines += ["", *(f"- {_plain(note)}" for note in notes)]
    if moved := _moved(comparison):
        lines += ["", "| | Figure | Before | Now | Change | Why |", "|---|---|--:|--:|--:|---|"]
    for change in moved:
        old, new = change.old, change.new
        cells = (f"{new.definition.title} ({new.id})", old.show(old.measured.value), new.text, change.amount)
        verdict = "**worse**" if change.verdict == "worse" else change.verdict
        causes = "<br>".join(_plain(describe_cause(cause, new)) for cause in change.causes)
        lines.append(f"| {' | '.join([verdict, *map(_plain, cells), causes])} |")
    for heads, rows in _tables(comparison) if with_tables else ():
        lines += ["", f"| {' | '.join(map(_plain, heads))} |", "|---|--:|--:|--:|"]
        lines += [f"| {_plain(name)} | {a:,} | {b:,} | {by:+,} |" for name, a, b, by in rows[:_MOST_ROWS]]
        lines += [f"| ({len(rows) - _MOST_ROWS:,} more) | | | |"] * (len(rows) > _MOST_ROWS)
    return "\n".join(lines)


def describe_cause(cause: Cause, figure: Figure) -> str:
    excerpt = figure.excerpts.get(cause.part)
    return f"{cause.text}, at {excerpt.file}:{excerpt.line}" if excerpt else cause.text


def describe_change(change: Change) -> str:
    causes = (describe_cause(cause, change.new) for cause in change.causes)
    return "\n    ".join([change.headline, *causes])


def describe_missing(figure: Figure) -> str:
    place = (figure.source or figure.suite) + (f', "{figure.test}"' if figure.test else "")
    return f"{figure.definition.title} [{figure.id}] of {place} was {figure.text}, and was not measured."


def no_baseline_reason(figures: Sequence[Figure]) -> str:
    contexts = "; ".join(dict.fromkeys(str(figure.context) for figure in figures))
    some = ", ".join(figure.id for figure in figures[:_MOST_NAMED]) + ", …" * (len(figures) > _MOST_NAMED)
    return f"There is no baseline of {some} for {contexts}. Accept this run with `{ACCEPT_COMMAND}`."


def _headline(comparison: Comparison) -> str:
    count, worse = len(comparison.changes), len(comparison.regressions)
    contexts = "; ".join(dict.fromkeys(str(change.new.context) for change in comparison.changes))
    where = f" ({contexts})" if contexts else ""
    sentences = [f"{worse or 'None'} of {count} figures got worse{where}."] if count else []
    if lost := len(comparison.missing + comparison.not_reached):
        sentences.append(f"The run lacks {lost} of the baseline's.")
    if comparison.unmatched:
        sentences.append(no_baseline_reason(comparison.unmatched))
    return " ".join(sentences)


def _tables(comparison: Comparison) -> Iterator[tuple[list[str], list[tuple[str, float, float, float]]]]:
    """Heads and rows of all that has moved within each figure, even where the moves cancel out."""
    for change in comparison.changes:
        old, new, title = change.old.measured, change.new.measured, change.new.definition.title
        sizes = ((name, new.parts.get(name, 0), by) for name, by in changed_parts(old, new))
        parts = [(name, size - by, size, by) for name, size, by in sizes]
        stalls: list[tuple[str, float, float, float]] = [
            (name, old.stalls.get(name, 0), new.stalls.get(name, 0), by)
            for name, by in changed_stalls(old, new)
        ]
        was, now = (each.value - sum(each.stalls.values()) for each in (old, new))
        if new.instructions and was != now:
            stalls.insert(0, ("executing", was, now, now - was))
        for kind, rows in (("function" if new.instructions else "symbol", parts), ("cause", stalls)):
            if rows:
                yield [f"{title}, by {kind}", "Before", "Now", "Change"], rows


def _moved(comparison: Comparison) -> list[Change]:
    return [change for verdict in _ORDER for change in comparison.changes if change.verdict == verdict]


def _plain(text: str) -> str:
    """Symbols and file names stay text."""
    return re.sub(r"([\\`*_\[\]<>|&~$@#!])", r"\\\1", printable(" ".join(text.split())))
