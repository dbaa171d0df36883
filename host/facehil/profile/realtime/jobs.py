"""A thread's jobs. One lasts from the thread's release until it waits for anything but a lock."""

from collections import defaultdict, deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from facehil.profile.realtime.records import Distribution, History, Lane, Mark
from facehil.profile.rtos.base import Operation

# Takes a distribution, the start and end of an instance that may be its worst, and whether that is open.
TrackWorst = Callable[[Distribution, int, int, bool], None]
_MOST_BACKLOG = 256


class _Call(NamedTuple):
    operation: Operation
    subject: int


@dataclass
class _State:
    released_at: int | None = None  # of the job that has not been counted yet
    is_whole: bool = True  # the job was released during the measurement
    has_started: bool = False
    blocked_at: int | None = None
    blocked_on: int | None = None  # a queue, semaphore or mutex
    call: _Call | None = None  # its latest
    awaited: _Call | None = None  # the semaphore or mutex that it is blocked on
    holder: tuple[Lane, int] | None = None  # who has given that back, and where they took it
    taken: dict[int, int] = field(default_factory=dict)  # where it took each that it has not given
    sources: set[int] = field(default_factory=set)  # the queues and semaphores that have released it
    overdue_start: int | None = None  # its latest call has probably found the next job waiting


class Jobs:
    """A semaphore is a lock if the thread that took it gives it back, which shows only afterwards."""

    def __init__(self, history: History, track_worst: TrackWorst) -> None:
        self._history, self._track_worst = history, track_worst
        self._states: dict[Lane, _State] = {}
        self._locks: set[int] = set()
        self._backlogs = defaultdict[int, deque[int]](deque)  # when each waiting message or count was sent

    def call(self, lane: Lane, operation: Operation, subject: int, pc: int, now: int, caused_at: int) -> None:
        """`caused_at` is when the caller became pending, if it is a handler."""
        backlog = self._backlogs[subject]
        is_sent = operation.verb in ("put", "give")
        if is_sent and len(backlog) < _MOST_BACKLOG:
            backlog.append(caused_at)
        sent_at = backlog.popleft() if backlog and not is_sent else None
        if lane.kind != "thread":
            return
        state = self._state(lane)
        self._confirm_start(lane)
        if sent_at is not None and subject in state.sources and subject not in self._locks:
            self.start_overdue_job(lane, sent_at, now)
        state.call = _Call(operation, subject)
        if operation.verb == "take":
            state.taken[subject] = pc
        elif operation.verb == "give" and (subject in state.taken or operation.is_on_mutex):
            self._locks.add(subject)
            holder = lane, state.taken.pop(subject, 0)
            for other in self._states.values():
                if other.awaited and other.awaited.subject == subject:
                    other.holder = holder

    def start_overdue_job(self, lane: Lane, released_at: int, now: int) -> None:
        """The thread has ended its job so late that the next one is due already."""
        state = self._state(lane)
        self._confirm_start(lane)
        if state.released_at is not None:
            self._end(lane, state.released_at, now, False)
            self._count(lane, now)
        state.released_at, state.is_whole, state.overdue_start, state.call = released_at, True, now, None

    def release(self, lane: Lane, at: int, now: int, is_whole: bool = True) -> None:
        state = self._state(lane)
        is_same_job = self._end_lock_wait(lane, now)
        if state.blocked_on is not None and (backlog := self._backlogs[state.blocked_on]):
            backlog.popleft()
            state.sources |= set() if is_same_job else {state.blocked_on}
        if not is_same_job:
            self._count(lane, state.blocked_at or now)
            state.released_at, state.is_whole, state.has_started = at, is_whole, False
        state.blocked_at = state.blocked_on = state.awaited = state.holder = None

    def run(self, lane: Lane, now: int) -> None:
        state = self._states.get(lane)
        if state and not state.has_started and state.released_at is not None:
            state.has_started = True
            if state.is_whole:
                self.start(lane, now)

    def start(self, lane: Lane, now: int) -> None:
        if lane.last_start is not None:
            lane.intervals.add(now - lane.last_start)
            self._track_worst(lane.intervals, lane.last_start, now, False)
        lane.last_start = now

    def block(self, lane: Lane, now: int, waits_for: Callable[[int], bool]) -> None:
        state = self._state(lane)
        call = state.call if state.call and waits_for(state.call.subject) else None
        if call and call.operation.verb in ("get", "take"):
            state.blocked_on = call.subject
            self._backlogs[call.subject].clear()
            if state.overdue_start is not None:  # what had been sent was lost, so there was no next job
                state.released_at = state.overdue_start = None
        self._confirm_start(lane)
        if state.released_at is None:
            return
        state.blocked_at = now
        self._end(lane, state.released_at, now, False)
        if call and call.operation.verb == "take":
            state.awaited = call
        else:
            self._count(lane, now)

    def finish(self, now: int) -> None:
        """A job that has not ended has taken at least until now."""
        for lane, state in self._states.items():
            self._confirm_start(lane)
            if state.released_at is not None and (self._end_lock_wait(lane, now) or state.blocked_at is None):
                self._end(lane, state.released_at, now, True)
                state.is_whole, state.blocked_at = False, None
            self._count(lane, state.blocked_at or now)

    def _confirm_start(self, lane: Lane) -> None:
        state = self._states[lane]
        if state.overdue_start is not None:
            self.start(lane, state.overdue_start)
        state.overdue_start = None

    def _end(self, lane: Lane, released_at: int, now: int, is_open: bool) -> None:
        self._track_worst(lane.responses, released_at, now, is_open)
        self._history.marks.append(Mark(released_at, now, lane, "job"))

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
