"""Finds the calls of a function, or the ranges between two addresses, in a trace's rows."""

from collections.abc import Iterable, Iterator

import numpy as np

from facehil.profile.collect import instruction_bytes
from facehil.timing.rows import Flag
from facehil.timing.window import Span

_HANDLER = -1  # in place of a return address
_CALL, _RETURN = int(Flag.CALL), int(Flag.RETURN)
_ENTRY, _EXIT = int(Flag.EXCEPTION_ENTRY), int(Flag.EXCEPTION_RETURN)


def address_ranges(chunks: Iterable[np.ndarray], first: int, start: int, end: int) -> Iterator[Span]:
    """From each arrival at `start` to the next at `end`. `first` is the number of the first row."""
    began = None
    for rows in chunks:
        pcs = rows["pc"]
        for row in np.flatnonzero((pcs == start) | (pcs == end)).tolist():
            if began is not None and pcs[row] == end:
                yield Span(began, first + row - began)
                began = None
            if began is None and pcs[row] == start:
                began = first + row
        first += len(rows)


def calls(chunks: Iterable[np.ndarray], first: int, entry: int) -> Iterator[Span]:
    """Each outermost call, with its callees and whatever interrupts it.

    A call ends at its return address, not at a count of returns, which other threads would upset.
    """
    waiting: list[int] = []  # return addresses
    began: int | None = None
    depth = nested = 0
    return_address: int | None = None
    after_return = False
    for number, pc, flags, next_pc in _turning_points(chunks, first, entry):
        if flags & _ENTRY:
            waiting.append(_HANDLER)
        elif began is not None and pc == return_address and after_return:
            if not nested:
                yield Span(began, number - began)
                began = None
            nested -= 1
        if began is None and pc == entry:
            began, depth, nested, return_address = number, len(waiting), 0, waiting[-1] if waiting else None
        after_return = bool(flags & (_RETURN | _EXIT))
        if flags & _CALL:
            waiting.append(next_pc)
            nested += next_pc == return_address
        elif after_return:
            # A handler has no caller, and a tail call's may have been called before the trace began.
            if (
                began is not None
                and len(waiting) == depth
                and return_address == (_HANDLER if flags & _EXIT else None)
            ):
                yield Span(began, number + 1 - began)
                began = None
            while waiting and waiting.pop() != _HANDLER and flags & _EXIT:
                pass


def _turning_points(chunks: Iterable[np.ndarray], first: int, entry: int) -> Iterator[tuple[int, ...]]:
    """The rows that call, return, follow a return or lie at `entry`."""
    for rows in chunks:
        wanted = (rows["flags"] & (_CALL | _RETURN | _ENTRY | _EXIT) != 0) | (rows["pc"] == entry)
        wanted[1:] |= rows["flags"][:-1] & (_RETURN | _EXIT) != 0
        wanted[:1] = True
        numbers, chosen = np.flatnonzero(wanted) + first, rows[wanted]
        next_pcs = chosen["pc"] + instruction_bytes(chosen["opcode"])
        yield from zip(*(c.tolist() for c in (numbers, chosen["pc"], chosen["flags"], next_pcs)), strict=True)
        first += len(rows)
