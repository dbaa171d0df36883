"""What is measured of an image, and the check against a budget."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Literal, Self

from facehil.errors import FacehilError, NotMeasurableError
from facehil.results.figure import HOST_ONLY, BudgetError, Definition, Figure, Measurement

if TYPE_CHECKING:
    from facehil.profile.model import FlashSetting, Profile


# How much a cost holds beside its cycles. Each step takes another pass over the trace.
# "events" makes no trace at all, and so times only the whole block.
Detail = Literal["events", "totals", "profile", "flash settings"]


TOLERANCE = 0.01


@dataclass(frozen=True, kw_only=True)
class Reading:
    what: str
    value: float
    unit: str = "bytes"
    parts: Mapping[str, int] = field(default_factory=dict, repr=False)  # by symbol or function, largest first
    hint: str = field(default="", repr=False)  # where to look
    remark: str = field(default="", repr=False)  # how it was measured
    image: Path = field(default=Path(), repr=False)
    memory: Literal["flash", "sram", ""] = field(default="", repr=False)  # the one whose symbols `parts` are
    noise: int = field(default=0, repr=False)  # by how much it moves when code is merely laid out anew
    explanation: str = field(default="", repr=False)  # of the worst instance
    code: Mapping[str, Mapping[int, int]] = field(
        default_factory=dict, repr=False
    )  # each part's cycles by PC
    page_writer: Callable[[Path], Path] | None = field(default=None, repr=False, compare=False)

    # A test runner's, which also records the reading and holds it to the baseline.
    gate: ClassVar[Callable[["Reading", float, float], None] | None] = None

    def at_most(self, budget: float, name: str = "", tolerance: float = TOLERANCE) -> Self:
        """Under pytest it goes into the report as `name`, and may grow by `tolerance` over its baseline."""
        if Reading.gate:
            Reading.gate(replace(self, what=name or self.what), budget, tolerance)
            return self
        definition = Definition(name or self.what, self.unit, at_most=budget)
        measured = Measurement(self.value, self.parts, explanation=self.explanation)
        figure = Figure(definition.title, "", HOST_ONLY, definition, measured)
        if figure.status == "fail":
            raise BudgetError(f"{figure.breach} {self.hint}".rstrip())
        return self

    def write_page(self, path: str | Path) -> Path:
        """A real-time reading's worst instance on the timeline, and every thread's figures."""
        if self.page_writer is None:
            raise FacehilError(f"{self.what} is no real-time reading, so it has no such page.")
        return self.page_writer(Path(path))

    def __str__(self) -> str:
        return f"{self.what}: " + (
            f"{self.value:.2%}" if self.unit == "share" else f"{self.value:,} {self.unit}"
        )


@dataclass(frozen=True, kw_only=True)
class Cost(Reading):
    """Of the costliest timed run, if the code ran several times. Time asleep is left out."""

    value: int
    unit: str = "modelled cycles"
    instructions: int | None  # None where a chip counted the cycles
    cycles_low: int  # below `cycles` only where the model cannot settle an instruction's cost
    runs: int
    profile: "Profile | None" = field(repr=False)  # a HEX file has no symbols to make one from
    run_cycles: Sequence[int] = field(default=(), repr=False)  # of each run that was timed
    flash_setting: str = field(default="", repr=False)  # in words, at the end of the span
    flash_set_at: int | None = field(default=None, repr=False)  # the PC of the last write to FLASH_ACR
    settings: "Sequence[FlashSetting]" = field(default=(), repr=False)  # its cycles at other flash settings
    # Without interrupts and other threads, in the run with the most. Of a reply or a whole block, the
    # busiest thread's, where there is a profile.
    own_cycles: int | None = field(default=None, repr=False)
    is_self_contained: bool = field(default=False, repr=False)  # no run waited for another thread or handler

    @property
    def cycles(self) -> int:
        return self.value

    @property
    def own(self) -> "Cost":
        """The reading of `own_cycles`, for a budget."""
        if self.own_cycles is None:
            raise NotMeasurableError(f"{self.what} has no own cycles. Measure a function's calls.")
        return replace(self, what=f"{self.what}, own cycles", value=self.own_cycles, is_self_contained=False)

    @property
    def timed(self) -> int:
        return len(self.run_cycles)

    @property
    def source(self) -> str:
        """Modelled or measured."""
        return self.unit.split()[0]
