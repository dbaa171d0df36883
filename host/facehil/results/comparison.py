"""What changed between two runs, and why."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from facehil.results.figure import Figure

_MOST_NAMED = 8


@dataclass(frozen=True)
class Change:
    old: Figure
    new: Figure

    @property
    def difference(self) -> float:
        return self.new.measured.value - self.old.measured.value

    @property
    def verdict(self) -> Literal["worse", "better", "within tolerance", "changed", "same"]:
        definition = self.new.definition
        if self.difference == 0:
            return "changed" if self.changed_answers else "same"
        if not definition.better:
            return "changed"
        scale = 1 if definition.unit == "share" else abs(self.old.measured.value)
        if abs(self.difference) <= definition.tolerance * scale + 1e-9:
            return "within tolerance"
        return "better" if (self.difference < 0) == (definition.better == "lower") else "worse"

    @property
    def amount(self) -> str:
        if self.new.definition.unit == "share":
            return f"{self.difference * 100:+.2f} points"
        amount = ("+" if self.difference >= 0 else "-") + self.new.show(abs(self.difference))
        return f"{amount} ({self.difference / old:+.1%})" if (old := self.old.measured.value) else amount

    @property
    def changed_parts(self) -> list[tuple[str, float]]:
        """Functions or symbols, with those first that moved furthest the way that the whole did."""
        old, new = self.old.measured.parts, self.new.measured.parts
        if not old or not new:
            return []
        moved = [(name, new.get(name, 0) - old.get(name, 0)) for name in sorted({*old, *new})]
        direction = -1 if self.difference < 0 else 1
        return sorted((part for part in moved if part[1]), key=lambda part: -direction * part[1])

    @property
    def changed_answers(self) -> list[tuple[str, str, str]]:
        old, new = self.old.measured.answers, self.new.measured.answers
        return [(probe, old[probe], now) for probe, now in new.items() if old.get(probe, now) != now]

    @property
    def reasons(self) -> list[str]:
        is_new = self.new.measured.parts.keys() - self.old.measured.parts.keys()
        lines = [f"{name} {by:+,.0f}{' (new)' * (name in is_new)}" for name, by in self.changed_parts]
        lines += [f"{probe} was {was}, and is now {now}" for probe, was, now in self.changed_answers]
        more = len(lines) - _MOST_NAMED
        return lines[:_MOST_NAMED] + [f"and {more} more"] * (more > 0)

    def __str__(self) -> str:
        was = self.old.show(self.old.measured.value)
        line = f"{self.new.definition.title} [{self.new.id}]: {was} -> {self.new.text}, {self.amount}"
        return "\n    ".join([line, *self.reasons])


@dataclass(frozen=True)
class Comparison:
    changes: list[Change]
    unmatched: list[Figure]  # new figures with no old one from the same context

    @property
    def regressions(self) -> list[Change]:
        """Those that can say why come first, since Robot cuts the middle out of a long message."""
        return sorted((c for c in self.changes if c.verdict == "worse"), key=lambda c: not c.reasons)


def compare(old: Iterable[Figure], new: Iterable[Figure]) -> Comparison:
    earlier = {(figure.id, figure.context): figure for figure in old}
    comparison = Comparison([], [])
    for figure in new:
        if match := earlier.get((figure.id, figure.context)):
            comparison.changes.append(Change(match, figure))
        else:
            comparison.unmatched.append(figure)
    return comparison
