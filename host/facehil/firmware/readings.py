"""What is measured of an image, and the check against a budget."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Self

from facehil.errors import FacehilError
from facehil.results.figure import name_the_largest

if TYPE_CHECKING:
    from facehil.profile.model import Profile


class BudgetError(FacehilError, AssertionError):
    """A reading is over its budget."""


@dataclass(frozen=True, kw_only=True)
class Reading:
    what: str
    value: int
    unit: str = "bytes"
    parts: Mapping[str, int] = field(default_factory=dict, repr=False)  # by symbol or function, largest first
    hint: str = field(default="", repr=False)  # where to look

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
    """Of the costliest run, if the code ran several times. Time asleep is left out."""

    unit: str = "modelled cycles"
    instructions: int
    cycles_low: int  # below `cycles` only where the model cannot settle an instruction's cost
    runs: int
    profile: "Profile | None" = field(repr=False)  # a HEX file has no symbols to make one from

    @property
    def cycles(self) -> int:
        return self.value
