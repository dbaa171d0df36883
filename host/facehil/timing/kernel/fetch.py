"""The Cortex-M4's fetch unit: aligned words, over a pipelined bus, into a queue of three.

The pipeline says when each word would fit in the queue. The fetch itself is worked out only when a later
event needs it, so that the words which a branch cuts off are never read.
"""

from typing import Any

import numpy as np
from numba import njit

from facehil.timing.core import NO_ADDRESS
from facehil.timing.flash import line_of, read_code

_QUEUE_BYTES = 12
_SLOTS = 8  # more words than the queue and the bus can hold
SYSTEM_BUS_ORIGIN = 0x2000_0000

FETCH = np.dtype(
    [
        ("next_word", "i8"),  # the address of the first word not yet requested
        ("room_end", "i8"),  # and of the first for which no room is foreseen
        ("address_free_at", "i8"),
        ("data_ends_at", "i8"),
        ("unhindered_at", "i8"),  # what address_free_at would be with no wait states
        ("room_at", "i8", (_SLOTS,)),
        ("ready_at", "i8", (_SLOTS,)),
        ("flash_delay", "i8", (_SLOTS,)),
    ]
)


@njit
def slot_of(address: int) -> int:
    return address >> 2 & _SLOTS - 1


@njit
def read_word(fetch: Any, flash: Any, address: int, cycle: int) -> int:
    """Request a word no sooner than `cycle`. Returns the first cycle in which it can be decoded."""
    accepted_at = max(cycle, fetch.address_free_at, fetch.data_ends_at)
    line = line_of(flash, address)
    # A fetch over the system bus passes through a register, which takes a cycle.
    wait_states = read_code(flash, line, accepted_at) if line >= 0 else int(address >= SYSTEM_BUS_ORIGIN)
    fetch.address_free_at = accepted_at + 1
    fetch.data_ends_at = accepted_at + 1 + wait_states
    fetch.unhindered_at = max(cycle, fetch.unhindered_at) + 1
    return fetch.data_ends_at + 1


@njit
def catch_up(fetch: Any, flash: Any, cycle: int, needed_address: int) -> None:
    """Carry out the fetches that start before `cycle`, and those up to `needed_address`."""
    while fetch.next_word < fetch.room_end:
        slot = slot_of(fetch.next_word)
        if fetch.next_word > needed_address and max(fetch.room_at[slot], fetch.address_free_at) >= cycle:
            return
        ready_at = read_word(fetch, flash, fetch.next_word, fetch.room_at[slot])
        fetch.ready_at[slot] = ready_at
        fetch.flash_delay[slot] = (
            ready_at - fetch.unhindered_at - 1 if fetch.next_word < SYSTEM_BUS_ORIGIN else 0
        )
        fetch.next_word += 4


@njit
def make_room(fetch: Any, consumed_end: int, cycle: int) -> None:
    """From `cycle` on, the queue no longer has to hold anything below `consumed_end`."""
    while fetch.room_end + 4 <= consumed_end + _QUEUE_BYTES:
        fetch.room_at[slot_of(fetch.room_end)] = cycle
        fetch.room_end += 4


@njit
def suspend(fetch: Any, flash: Any, cycle: int) -> None:
    """Start no fetch from `cycle` until the next redirect."""
    catch_up(fetch, flash, cycle, NO_ADDRESS)
    fetch.room_end = fetch.next_word


@njit
def redirect(fetch: Any, flash: Any, address: int, cycle: int) -> None:
    suspend(fetch, flash, cycle)
    fetch.next_word = fetch.room_end = address & ~3
    fetch.unhindered_at = cycle
    make_room(fetch, address, cycle)
