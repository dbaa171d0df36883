"""What the host asks and the firmware answers. docs/protocol.md gives the bytes."""

from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

GROUP_NAMES = ("front", "left", "right")
NO_PATTERN = 0xFFFF
UNSCORED = -(2**31)  # a pattern that the kernel did not look at


class Variant(IntEnum):
    """How the firmware shares out a decision."""

    THREE_THREADS = 0
    ONE_THREAD = 1
    ONE_POSE = 2  # one thread, and only the group that the frame names


@dataclass(frozen=True, repr=False)
class Frame:
    """An encoded face. The recogniser gives `rows`, `columns` and `data` their meaning."""

    rows: int
    columns: int
    data: bytes
    pose: int = 0  # the group that ONE_POSE scans

    def __repr__(self) -> str:
        # The data are personal, and a repr ends up in logs.
        return f"Frame({self.rows}×{self.columns}, {len(self.data)} bytes)"


class Match(NamedTuple):
    pattern: int
    score: int


@dataclass(frozen=True)
class Verdict:
    """The answer to one frame. Higher scores are better, and a tie goes to the lowest pattern number."""

    winner: Match
    groups: tuple[Match, ...]  # each group's best
    confidence: int
    accepted: bool  # confidence reached the gallery's threshold
    detail: int  # one byte for the recogniser's own use, such as the stage that answered
    scores: tuple[int, ...] = ()  # every pattern's, when asked for
