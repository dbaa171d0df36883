"""A comparison for the terminal, or as Markdown for a pull request."""

import re

from facehil.results.baseline import ACCEPT_COMMAND
from facehil.results.comparison import Change, Comparison
from facehil.util.text import printable, printable_lines

_ORDER = ("worse", "better", "changed", "within tolerance")
_MOST_NAMED = 3


def as_text(comparison: Comparison) -> str:
    lines = [_headline(comparison), *(f"{c.verdict}: {c}" for c in _moved(comparison))]
    return printable_lines("\n".join(lines))


def as_markdown(comparison: Comparison) -> str:
    lines = [f"**{_plain(_headline(comparison))}**"]
    if moved := _moved(comparison):
        lines += ["", "| | Figure | Before | Now | Change | Why |", "|---|---|--:|--:|--:|---|"]
    for change in moved:
        old, new = change.old, change.new
        cells = (f"{new.definition.title} ({new.id})", old.show(old.measured.value), new.text, change.amount)
        verdict = "**worse**" if change.verdict == "worse" else change.verdict
        lines.append(
            f"| {' | '.join([verdict, *map(_plain, cells), '<br>'.join(map(_plain, change.reasons))])} |"
        )
    return "\n".join(lines)


def no_baseline_reason(comparison: Comparison) -> str:
    contexts = "; ".join(dict.fromkeys(str(figure.context) for figure in comparison.unmatched))
    new = comparison.unmatched
    some = ", ".join(figure.id for figure in new[:_MOST_NAMED]) + ", …" * (len(new) > _MOST_NAMED)
    which = f" of {some}" if comparison.changes else ""
    return f"There is no baseline{which} for {contexts}. Accept this run with `{ACCEPT_COMMAND}`."


def _headline(comparison: Comparison) -> str:
    count, worse = len(comparison.changes), len(comparison.regressions)
    contexts = "; ".join(dict.fromkeys(str(change.new.context) for change in comparison.changes))
    sentences = [f"{worse or 'None'} of {count} figures got worse ({contexts})."] if count else []
    return " ".join(sentences + [no_baseline_reason(comparison)] * bool(comparison.unmatched))


def _moved(comparison: Comparison) -> list[Change]:
    return [change for verdict in _ORDER for change in comparison.changes if change.verdict == verdict]


def _plain(text: str) -> str:
    """Symbols and file names stay text."""
    return re.sub(r"([\\`*_\[\]<>|&~$@#!])", r"\\\1", printable(" ".join(text.split())))
