"""What is measured of an image, and the check against a budget."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Self

from facehil.errors import FacehilError
from facehil.results.figure import name_the_largest

if TYPE_CHECKING:
    from facehil.profile.model import FlashSetting, Profile


# How much a cost holds beside its cycles. Each step takes another pass over the trace.
Detail = Literal["totals", "profile", "flash settings"]


class BudgetError(FacehilError, AssertionError):
    """A reading is over its budget."""


@dataclass(frozen=True, kw_only=True)
class Reading:
    what: str
    value: int
    unit: str = "bytes"
    parts: Mapping[str, int] = field(default_factory=dict, repr=False)  # by symbol or function, largest first
    hint: str = field(default="", repr=False)  # where to look
    remark: str = field(default="", repr=False)  # how it was measured
    image: Path = field(default=Path(), repr=False)
    memory: Literal["flash", "sram", ""] = field(default="", repr=False)  # the one whose symbols `parts` are

    def at_most(self, budget: float) -> Self:
        if self.value <= budget:
            return self
        raise BudgetError(
            f"{self.what}: expected at most {budget:,.0f}, but it is {self.value:,} {self.unit}."
            f"{name_the_largest(self.parts)} {self.hint}".rstrip()
        )

    def __str__(self) -> str:
        return f"{self.what}: {self.value:,} {self.unit}"


@dataclass(frozen=True, kw_only=True)
class Cost(Reading):
    """Of the costliest timed run, if the code ran several times. Time asleep is left out."""

    unit: str = "modelled cycles"
    instructions: int | None  # None where a chip counted the cycles
    cycles_low: int  # below `cycles` only where the model cannot settle an instruction's cost
    runs: int
    profile: "Profile | None" = field(repr=False)  # a HEX file has no symbols to make one from
    run_cycles: Sequence[int] = field(default=(), repr=False)  # of each run that was timed
    flash_setting: str = field(default="", repr=False)  # in words, at the end of the span
    flash_set_at: int | None = field(default=None, repr=False)  # the PC of the last write to FLASH_ACR
    settings: "Sequence[FlashSetting]" = field(default=(), repr=False)  # its cycles at other flash settings

    @classmethod
    def measured(cls, what: str, image: Path, run_cycles: Sequence[int]) -> Self:
        """From a real chip's own counter."""
        return cls(
            what=what,
            value=max(run_cycles),
            unit="measured cycles",
            image=image,
            instructions=None,
            cycles_low=max(run_cycles),
            runs=len(run_cycles),
            run_cycles=run_cycles,
            profile=None,
        )

    @property
    def cycles(self) -> int:
        return self.value

    @property
    def timed(self) -> int:
        return len(self.run_cycles)

    @property
    def source(self) -> str:
        """Modelled or measured."""
        return self.unit.split()[0]
