"""What ran when, in bounded memory. Times are cycles since the profile began, sleep included."""

from dataclasses import dataclass, field
from typing import NamedTuple

MAX_EVENTS = 40_000


@dataclass(eq=False)
class Lane:
    """A thread or an exception handler. A thread may learn its name only when it is first switched out."""

    name: str = ""
    is_handler: bool = False
    has_run: bool = False


class Event(NamedTuple):
    """A call, or with no function, a lane's turn on the core."""

    start: int
    end: int
    lane: Lane
    function: int | None = None
    depth: int = 0  # negative for callers that were already under way when the trace began
    subject: str = ""  # the queue or semaphore


@dataclass
class Timeline:
    """Past MAX_EVENTS the shortest events are dropped, so that the whole run stays in view."""

    events: list[Event] = field(default_factory=list)
    shortest_cycles: int = 1

    def add(self, event: Event) -> None:
        if event.end - event.start < self.shortest_cycles:
            return
        self.events.append(event)
        while len(self.events) > MAX_EVENTS:
            self.shortest_cycles *= 2
            self.events = [kept for kept in self.events if kept.end - kept.start >= self.shortest_cycles]
