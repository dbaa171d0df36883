"""The STM32F4 flash interface: wait states, prefetch, and the instruction and data caches.

A read is given the cycle of its address phase, and answers with the wait states of its data phase.
"""

from typing import Any

import numpy as np
from numba import njit

from facehil.chip import Chip
from facehil.errors import FacehilError

# The bits of FLASH_ACR
_LATENCY = 0xF
_PREFETCH = 1 << 8
_INSTRUCTION_CACHE = 1 << 9
_DATA_CACHE = 1 << 10
_INSTRUCTION_CACHE_RESET = 1 << 11
_DATA_CACHE_RESET = 1 << 12
_ACCELERATOR = _PREFETCH | _INSTRUCTION_CACHE | _DATA_CACHE

_MOST_CACHE_LINES = 512
_NO_LINE = -1
_CACHE = np.dtype([("size", "i8"), ("lines", "i8", (_MOST_CACHE_LINES,))])  # the most recently used first
FLASH = np.dtype(
    [
        *((name, "i8") for name in ("origin", "size_bytes", "line_bytes", "control_register")),
        *((name, "i8") for name in ("control", "forced_mask", "forced_bits")),
        *((name, "i8") for name in ("current_line", "prefetched_line", "prefetched_at", "free_at")),
        ("instructions", _CACHE),
        ("data", _CACHE),
    ]
)


def new_flash(chip: Chip, control: int, wait_states: int | None, accelerator: bool | None) -> np.void:
    """An interface with empty caches. A setting that is not None overrides the firmware's."""
    if wait_states is not None and not 0 <= wait_states <= _LATENCY:
        raise FacehilError(f"FLASH_ACR takes 0 to {_LATENCY} wait states, not {wait_states}.")
    facts = chip.flash_interface
    flash = np.zeros(1, FLASH)[0]
    flash["origin"], flash["size_bytes"] = chip.flash.origin, chip.flash.size_bytes
    flash["line_bytes"], flash["control_register"] = facts.line_bytes, facts.control_register
    flash["forced_mask"] = _LATENCY * (wait_states is not None) | _ACCELERATOR * (accelerator is not None)
    flash["forced_bits"] = (wait_states or 0) | _ACCELERATOR * bool(accelerator)
    flash["control"] = control & ~flash["forced_mask"] | flash["forced_bits"]
    flash["current_line"] = flash["prefetched_line"] = _NO_LINE
    for name, size in (("instructions", facts.instruction_cache_lines), ("data", facts.data_cache_lines)):
        if not 1 <= size <= _MOST_CACHE_LINES:
            raise FacehilError(f"A flash cache has 1 to {_MOST_CACHE_LINES} lines; {chip.name}'s has {size}.")
        flash[name]["size"] = size
        flash[name]["lines"] = _NO_LINE
    return flash


def describe_setting(control: int, wait_states: int | None = None, accelerator: bool | None = None) -> str:
    """FLASH_ACR in words, with the overrides of `new_flash`."""
    count = control & _LATENCY if wait_states is None else wait_states
    bits = control if accelerator is None else _ACCELERATOR * accelerator
    parts = {"prefetch": _PREFETCH, "instruction cache": _INSTRUCTION_CACHE, "data cache": _DATA_CACHE}
    switches = (f"{name} {'on' if bits & bit else 'off'}" for name, bit in parts.items())
    return ", ".join((f"{count} wait state{'s' * (count != 1)}", *switches))


@njit
def line_of(flash: Any, address: int) -> int:
    """The number of the flash line at `address`, or a negative one. Flash also shows from address 0."""
    offset = address - flash.origin if address >= flash.origin else address
    return offset // flash.line_bytes if offset < flash.size_bytes else _NO_LINE


@njit
def wait_states_of(flash: Any) -> int:
    return flash.control & _LATENCY


@njit
def read_code(flash: Any, line: int, cycle: int) -> int:
    if line == flash.current_line:
        return 0
    flash.current_line = line
    caches = flash.control & _INSTRUCTION_CACHE != 0
    if caches and _use(flash.instructions, line):
        ready_at = cycle + 1
    elif line == flash.prefetched_line:
        ready_at = max(cycle + 1, flash.prefetched_at)
    else:
        ready_at = _read_array(flash, cycle)
    if flash.control & _PREFETCH and not (caches and _holds(flash.instructions, line + 1)):
        flash.prefetched_line = line + 1
        flash.prefetched_at = _read_array(flash, ready_at)
    return ready_at - cycle - 1


@njit
def read_data(flash: Any, line: int, cycle: int) -> int:
    if flash.control & _DATA_CACHE and _use(flash.data, line):
        return 0
    return _read_array(flash, cycle) - cycle - 1


@njit
def follow_write(flash: Any, address: int, size_bytes: int, value: int) -> None:
    """ST's own library sets the wait states by writing one byte of FLASH_ACR."""
    if address & ~3 != flash.control_register:
        return
    shift = 8 * (address & 3)
    mask = ((1 << 8 * size_bytes) - 1) << shift & ~flash.forced_mask
    flash.control = flash.control & ~mask | value << shift & mask
    for slot in range(_MOST_CACHE_LINES):
        if flash.control & _INSTRUCTION_CACHE_RESET:
            flash.instructions.lines[slot] = _NO_LINE
        if flash.control & _DATA_CACHE_RESET:
            flash.data.lines[slot] = _NO_LINE


@njit
def _read_array(flash: Any, cycle: int) -> int:
    """The array reads one line at a time. Returns the cycle in which this one arrives."""
    wait_states = wait_states_of(flash)
    if wait_states == 0:
        return cycle + 1
    ready_at = max(cycle + 1, flash.free_at) + wait_states
    flash.free_at = ready_at + 1
    return ready_at


@njit
def _use(cache: Any, line: int) -> bool:
    """Move `line` to the front, pushing the oldest out if it is new. Returns whether it was there."""
    lines, moving = cache.lines, line
    for slot in range(cache.size):
        lines[slot], moving = moving, lines[slot]
        if moving == line:
            return True
    return False


@njit
def _holds(cache: Any, line: int) -> bool:
    lines, slot = cache.lines, 0
    while slot < cache.size and lines[slot] != line:
        slot += 1
    return slot < cache.size
