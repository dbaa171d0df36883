"""Rebuilds one thread's or handler's call stack from the jumps in a trace, and names each call path."""

from collections.abc import Iterator
from dataclasses import dataclass

from facehil.profile.timeline import Event, Lane, Timeline
from facehil.timing.rows import Flag

MAX_PATHS = 20_000
# Code that switches stacks by itself looks like endless calls or returns. These two bound what it costs.
_MAX_DEPTH = 4096
_MAX_CALLERS_FOUND = 64

_CALL, _RETURN = int(Flag.CALL), int(Flag.RETURN)


@dataclass(eq=False, slots=True)
class CallPath:
    index: int
    lane: Lane
    function: int
    caller: "CallPath | None"
    site: int  # an address inside the caller's instruction that led here
    repeats: bool = False  # the same call occurs further up this path
    calls: int = 0

    def ancestry(self) -> Iterator["CallPath"]:
        """Itself, then its callers."""
        path: CallPath | None = self
        while path:
            yield path
            path = path.caller


class CallTree:
    """Every distinct call path. Recursion is folded wherever that changes no inclusive count."""

    def __init__(self) -> None:
        self.paths: list[CallPath] = []
        self.overflowed = False
        self._known: dict[tuple[CallPath | Lane, int, int], CallPath] = {}

    def root(self, lane: Lane, function: int) -> CallPath:
        key = (lane, 0, function)
        if key not in self._known:
            self._known[key] = self._new(lane, function)
        return self._known[key]

    def callee(self, caller: CallPath, site: int, function: int) -> CallPath:
        key = (caller, site, function)
        if known := self._known.get(key):
            return known
        if len(self._known) >= MAX_PATHS:
            self.overflowed = True
            return self.root(caller.lane, function)
        repeats = any(path.site == site and path.function == function for path in caller.ancestry())
        folded = _same_calls_above(caller, function) if repeats else None
        self._known[key] = folded or self._new(caller.lane, function, caller, site, repeats)
        return self._known[key]

    def adopt(self, root: CallPath, site: int, function: int) -> CallPath:
        """Put a caller above `root`, and so above everything that was counted under it."""
        self._known.pop((root.lane, 0, root.function), None)
        root.caller, root.site = self._new(root.lane, function), site
        self._known[root.caller, site, root.function] = root
        return root.caller

    def _new(
        self, lane: Lane, function: int, caller: CallPath | None = None, site: int = 0, repeats: bool = False
    ) -> CallPath:
        self.paths.append(CallPath(len(self.paths), lane, function, caller, site, repeats))
        return self.paths[-1]


def _same_calls_above(caller: CallPath, function: int) -> CallPath | None:
    """A path that ends in `function` and is made of the same calls as `caller`."""
    for path in caller.ancestry():
        if path.function == function:
            return path
        if not path.repeats:
            break
    return None


@dataclass(slots=True)
class StackFrame:
    path: CallPath
    start: int
    returns_to: int | None = None  # None after a tail call, or if the call came before the trace
    subject: str = ""


class Stack:
    def __init__(self, lane: Lane, tree: CallTree, timeline: Timeline) -> None:
        self.lane = lane
        self.frames: list[StackFrame] = []
        # How its last instruction left. An interrupt may come before we see where that led.
        self.left_by = 0
        self.next_address = 0
        self._tree = tree
        self._timeline = timeline
        self._callers_found = 0

    def arrive(self, pc: int, function: int, is_entry: bool, now: int) -> None:
        """Execution goes on at `pc`, which is the first instruction of `function` if `is_entry`."""
        frames = self.frames
        if not frames:
            # A thread that first appears in mid-function has been waiting there since before the trace.
            was_waiting = not (is_entry or self.lane.is_handler or self.lane.has_run)
            self._push(self._tree.root(self.lane, function), is_entry, 0 if was_waiting else now)
            self.lane.has_run = True
            return
        elsewhere = function != frames[-1].path.function
        if self.left_by & _CALL and (elsewhere or is_entry) and len(frames) < _MAX_DEPTH:
            self._call(function, now, self.next_address)
        elif (self.left_by & _RETURN or (elsewhere and not is_entry)) and self._return_to(pc, now):
            # What follows a call that never returns may be another function.
            if function != frames[-1].path.function:
                self._tail_call(function, now)
        elif elsewhere and self.left_by & _RETURN and not is_entry:
            self._unwind_to(pc, function, now)
        elif elsewhere:
            self._tail_call(function, now)

    def pop_to(self, depth: int, now: int) -> None:
        while len(self.frames) > depth:
            frame = self.frames.pop()
            if now - frame.start >= self._timeline.shortest_cycles:
                level = len(self.frames) - self._callers_found
                self._timeline.add(
                    Event(frame.start, now, self.lane, frame.path.function, level, frame.subject)
                )

    def _push(self, path: CallPath, called: bool, now: int, returns_to: int | None = None) -> None:
        path.calls += called
        self.frames.append(StackFrame(path, now, returns_to))

    def _call(self, function: int, now: int, returns_to: int | None) -> None:
        self._push(
            self._tree.callee(self.frames[-1].path, self.next_address - 2, function), True, now, returns_to
        )

    def _tail_call(self, function: int, now: int) -> None:
        """The callee is shown under its caller, as in the source. A cycle of jumps goes back up instead."""
        for depth in reversed(range(len(self.frames))):
            if self.frames[depth].path.function == function:
                self.pop_to(depth + 1, now)
                return
            if self.frames[depth].returns_to is not None:
                break
        self._call(function, now, None)

    def _return_to(self, pc: int, now: int) -> bool:
        for depth in reversed(range(len(self.frames))):
            if self.frames[depth].returns_to == pc:
                self.pop_to(depth, now)
                return True
        return False

    def _unwind_to(self, pc: int, function: int, now: int) -> None:
        """A return that matches no call: a longjmp, a switch helper, or a call made before the trace."""
        frames = self.frames
        for depth in reversed(range(len(frames))):
            if frames[depth].path.function == function:
                self.pop_to(depth + 1, now)
                return
        outermost = frames[0]
        found_caller = self._callers_found < _MAX_CALLERS_FOUND and not any(f.returns_to for f in frames)
        self.pop_to(0, now)
        if found_caller and outermost.path.caller is None:
            self._callers_found += 1
            self._push(self._tree.adopt(outermost.path, pc - 2, function), False, outermost.start)
        else:
            self._push(self._tree.root(self.lane, function), False, now)
