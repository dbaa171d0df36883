"""One measured figure: what it is, what it may be, and where it came from."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from facehil.errors import FacehilError

Status = Literal["pass", "fail", "info"]
_PARTS_NAMED = 5


@dataclass(frozen=True)
class Context:
    """Figures compare only within one of these."""

    target: str
    kernel: str
    compiler: str
    data: str

    def __str__(self) -> str:
        return f"target {self.target}, kernel {self.kernel}, compiler {self.compiler}, data {self.data}"


@dataclass(frozen=True)
class Measurement:
    """A value, with what is needed to say why it changed."""

    value: float
    parts: Mapping[str, float] = field(default_factory=dict, repr=False)  # by function or symbol
    answers: Mapping[str, str] = field(default_factory=dict, repr=False)  # by probe
    page: str = ""  # where to look, relative to the report
    remark: str = ""  # how it was measured
    unit: str = ""  # when that depends on the target: "modelled cycles" or "measured cycles"

    def __post_init__(self) -> None:
        if not math.isfinite(self.value):
            raise FacehilError(f"A figure must be a finite number, not {self.value}.")
        # NumPy's numbers are not JSON's.
        object.__setattr__(self, "value", _plain(self.value))
        object.__setattr__(self, "parts", {name: _plain(size) for name, size in self.parts.items()})


def name_the_largest(parts: Mapping[str, float]) -> str:
    """A sentence to append to the message about a broken budget, or nothing."""
    largest = sorted(parts.items(), key=lambda part: -part[1])[:_PARTS_NAMED]
    return f" Largest: {', '.join(f'{name} {size:,.0f}' for name, size in largest)}." if largest else ""


def _plain(number: float) -> float:
    return int(number) if number == int(number) else round(float(number), 9)


@dataclass(frozen=True)
class Definition:
    """An entry of robot/figures/*.toml."""

    title: str
    unit: str = ""  # "share" for a fraction from 0 to 1, or a word such as "bytes"
    published: str = ""
    note: str = ""
    at_most: float | None = None
    at_least: float | None = None
    better: Literal["lower", "higher", ""] = ""  # without it, the baseline does not gate the figure
    tolerance: float = 0.0  # a fraction of the baseline; for shares, a difference
    headline: int = 0  # its place in the report's first table, if any
    summary: str = ""  # its key in summary.json, if any


@dataclass(frozen=True)
class Figure:
    id: str
    suite: str
    context: Context
    definition: Definition
    measured: Measurement

    @property
    def status(self) -> Status:
        most, least, value = self.definition.at_most, self.definition.at_least, self.measured.value
        if most is None and least is None:
            return "info"
        return "pass" if (most is None or value <= most) and (least is None or value >= least) else "fail"

    @property
    def budget(self) -> str:
        most, least = self.definition.at_most, self.definition.at_least
        if most is not None and most == least:
            return f"exactly {self.show(most)}"
        limits = (("at least", least), ("at most", most))
        return " and ".join(f"{words} {self.show(limit)}" for words, limit in limits if limit is not None)

    @property
    def text(self) -> str:
        return self.show(self.measured.value, with_unit=True)

    def show(self, value: float, with_unit: bool = False) -> str:
        if self.definition.unit == "share":
            return f"{value * 100:.2f}".rstrip("0").rstrip(".") + "%"
        digits = f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
        return f"{digits} {self.measured.unit or self.definition.unit}".rstrip() if with_unit else digits
