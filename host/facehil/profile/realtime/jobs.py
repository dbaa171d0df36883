"""A thread's jobs. One lasts from the thread's release until it blocks on anything but a lock."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from facehil.profile.realtime.records import Distribution, History, Lane, Mark
from facehil.profile.rtos.base import Operation

# Takes a distribution, the start and end of an instance that may be its worst, and whether that is open.
Contend = Callable[[Distribution, int, int, bool], None]


class _Call(NamedTuple):
    operation: Operation
    subject: int


@dataclass
class _State:
    released_at: int | None = None  # of the job that has not been counted yet
    is_whole: bool = True  # the job was released during the measurement
    has_started: bool = False
    blocked_at: int | None = None
    call: _Call | None = None  # its latest
    awaited: _Call | None = None  # the semaphore or mutex that it is blocked on
    holder: tuple[Lane, int] | None = None  # who has given that back, and where they took it
    taken: dict[int, int] = field(default_factory=dict)  # where it took each that it has not given


class Jobs:
    """A semaphore is a lock if the thread that took it gives it back, which shows only afterwards."""

    def __init__(self, history: History, contend: Contend) -> None:
        self._history, self._contend = history, contend
        self._states: dict[Lane, _State] = {}
        self._locks: set[int] = set()

    def call(self, lane: Lane, operation: Operation, subject: int, pc: int) -> None:
        if lane.kind != "thread":
            return
        state = self._state(lane)
        state.call = _Call(operation, subject)
        if operation.verb == "take":
            state.taken[subject] = pc
        elif operation.verb == "give" and (subject in state.taken or operation.is_on_mutex):
            self._locks.add(subject)
            holder = lane, state.taken.pop(subject, 0)
            for other in self._states.values():
                if other.awaited and other.awaited.subject == subject:
                    other.holder = holder

    def release(self, lane: Lane, at: int, now: int, is_whole: bool = True) -> None:
        state = self._state(lane)
        if not self._end_lock_wait(lane, now):
            self._count(lane, state.blocked_at or now)
            state.released_at, state.is_whole, state.has_started = at, is_whole, False
        state.blocked_at = state.awaited = state.holder = None

    def run(self, lane: Lane, now: int) -> None:
        state = self._states.get(lane)
        if state and not state.has_started and state.released_at is not None:
            state.has_started = True
            if state.is_whole:
                self.start(lane, now)

    def start(self, lane: Lane, now: int) -> None:
        if lane.last_start is not None:
            lane.intervals.add(now - lane.last_start)
            self._contend(lane.intervals, lane.last_start, now, False)
        lane.last_start = now

    def block(self, lane: Lane, now: int, waits_for: Callable[[int], bool]) -> None:
        state = self._state(lane)
        if state.released_at is None:
            return
        state.blocked_at = now
        self._contend(lane.responses, state.released_at, now, False)
        self._history.marks.append(Mark(state.released_at, now, lane, "job"))
        if state.call and state.call.operation.verb == "take" and waits_for(state.call.subject):
            state.awaited = state.call
        else:
            self._count(lane, now)

    def finish(self, now: int) -> None:
        """A job that has not ended has taken at least until now."""
        for lane, state in self._states.items():
            if state.released_at is not None and (self._end_lock_wait(lane, now) or state.blocked_at is None):
                self._contend(lane.responses, state.released_at, now, True)
                self._history.marks.append(Mark(state.released_at, now, lane, "job"))
                state.is_whole, state.blocked_at = False, None
            self._count(lane, state.blocked_at or now)

    def _end_lock_wait(self, lane: Lane, now: int) -> bool:
        state = self._states[lane]
        if state.awaited is None or state.blocked_at is None:
            return False
        operation, subject = state.awaited
        holders = (
            (other, each.taken[subject])
            for other, each in self._states.items()
            if subject in each.taken and not (each.awaited and each.awaited.subject == subject)
        )
        is_lock = operation.is_on_mutex or subject in self._locks
        holder, pc = state.holder or (next(holders, (None, 0)) if is_lock else (None, 0))
        if holder or operation.is_on_mutex:
            self._history.marks.append(Mark(state.blocked_at, now, lane, "lock", subject, pc, holder=holder))
        return bool(holder) or operation.is_on_mutex

    def _count(self, lane: Lane, end: int) -> None:
        state = self._states[lane]
        if state.released_at is not None:
            lane.responses.add(end - state.released_at, state.is_whole)
        state.released_at = None

    def _state(self, lane: Lane) -> _State:
        if lane not in self._states:
            self._states[lane] = _State()
        return self._states[lane]
