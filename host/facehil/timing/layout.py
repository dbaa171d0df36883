"""The records that the host and the compiled model share."""

from enum import IntEnum

import numpy as np

from facehil.chip import Chip
from facehil.errors import FacehilError

# An address phase, a data phase and a cycle of decoding.
FETCH_TO_EXECUTE_CYCLES = 3
FETCH_SLOTS = 8  # more words than the queue and the bus can hold
NO_ADDRESS = NO_LINE = -1
MOST_CACHE_LINES = 512
CACHE_HINTS = 2048
MOST_SLOW_REGIONS = 32
LONGEST_LOOP_INSTRUCTIONS = 256  # of one that is skipped
DECODED_SLOTS, DECODED_BYTES = 8192, 64  # the cache of decoded instructions, by address

# The bits of FLASH_ACR
LATENCY = 0xF
PREFETCH = 1 << 8
INSTRUCTION_CACHE = 1 << 9
DATA_CACHE = 1 << 10
INSTRUCTION_CACHE_RESET = 1 << 11
DATA_CACHE_RESET = 1 << 12
_ACCELERATOR = PREFETCH | INSTRUCTION_CACHE | DATA_CACHE


def integers(*names: str) -> list[tuple[str, str]]:
    return [(name, "i8") for name in names]


class Operation(IntEnum):
    """Of an entry in a trace. The first four are Renode's own."""

    IO_READ = 0
    IO_WRITE = 1
    READ = 2
    WRITE = 3
    EXCEPTION_ENTRY = 0x80
    EXCEPTION_RETURN = 0x81
    DIVISION = 0x82
    SKIPPED_DIVISION = 0x83
    SLEEP = 0x84
    INSIDE_IT_BLOCK = 0x85
    FLASH_BUSY = 0x86
    REPEAT = 0x87
    RESTART = 0x88


class Seen(IntEnum):
    """The bits of a record's `seen`."""

    READ = 1
    WRITE = 2
    ENTRY = 4
    RETURN = 8
    OPERANDS = 16  # `address` and `value` hold the dividend and the divisor
    SKIPPED = 32
    FP_RESERVED = 64  # the entry left room for the floating-point registers
    FP_SAVED = 128  # the entry pushed them
    FP_RESTORED = 256
    RESUMED = 512  # the return ran to its end, even if another exception came next
    RESTARTED = 1024  # no instruction led here: the host did, as when it calls a function


# One executed instruction.
RECORD = np.dtype(
    integers("pc", "opcode", "seen", "address", "value", "exception", "vector_address", "interrupted_pc")
    + integers(
        "it_left", "sleep_ns", "sleep_cycles", "flash_busy_cycles", "loop_instructions", "loop_repeats"
    )
)

CORE = np.dtype(
    integers(
        "now",  # the cycle after the latest instruction's last
        "next_pc",
        "link",  # where the latest call will return to
        "it_left",  # instructions of the IT block still to come
        "bus",  # the part of the address map that was accessed last
        # About the latest instruction:
        "started_at",
        "kind",
        "folds_it",
        "overlapped",  # it started during the last cycle of the one before
        "holds_queue",  # it may take several cycles, so the fetch queue cannot count on moving
        "results",
        "late_results",  # those that come too late for the next instruction's address
        "written_back",
        # About the latest floating-point arithmetic:
        "fpu_free_at",
        "fp_results",
        # About exceptions:
        "is_chaining",
        "entered_at",  # when the latest handler's first instruction started
        "fp_save_owed",  # one bit for each nested handler, the innermost lowest
        "fp_restore_owed",  # by the last handler of a chain
    )
)
FETCH = np.dtype(
    [
        *integers(
            "next_word",  # the address of the first word not yet requested
            "room_end",  # and of the first for which no room is foreseen
            "address_free_at",
            "data_ends_at",
            "unhindered_at",  # what address_free_at would be with no wait states
        ),
        *((name, "i8", (FETCH_SLOTS,)) for name in ("room_at", "ready_at", "flash_delay")),
    ]
)
_CACHE = np.dtype(
    [
        *integers("size", "uses"),
        ("lines", "i4", (MOST_CACHE_LINES,)),
        ("used_at", "i8", (MOST_CACHE_LINES,)),
        ("latest_slot", "i2", (CACHE_HINTS,)),  # of the lines whose numbers end alike
    ]
)
_FLASH_FACTS = ["origin", "size_bytes", "line_shift", "control_register"]
FLASH = np.dtype(
    [
        *integers(*_FLASH_FACTS, "control", "forced_mask", "forced_bits"),
        *integers("current_line", "prefetched_line", "prefetched_at", "free_at"),
        *integers("busy_until"),  # while it programs or erases
        ("instructions", _CACHE),
        ("data", _CACHE),
    ]
)
_SLOW_REGIONS = np.dtype([("count", "i8"), ("regions", "i8", (MOST_SLOW_REGIONS, 3))])  # start, end, cycles
MODEL = np.dtype([("core", CORE), ("fetch", FETCH), ("flash", FLASH), ("slow", _SLOW_REGIONS)])


def new_model(
    chip: Chip,
    wait_states: int | None = None,
    accelerator: bool | None = None,
    flash_control: int = 0,
    saved: bytes = b"",
) -> np.ndarray:
    """One MODEL: as at reset, or going on from a `saved` one of the same chip.

    A setting that is not None overrides the firmware's.
    """
    if wait_states is not None and not 0 <= wait_states <= LATENCY:
        raise FacehilError(f"FLASH_ACR takes 0 to {LATENCY} wait states, not {wait_states}.")
    model = _at_reset(chip, flash_control)
    if saved and _facts(earlier := np.frombuffer(saved, MODEL)) == _facts(model):
        model = earlier.copy()
    flash = model[0]["flash"]
    mask = LATENCY * (wait_states is not None) | _ACCELERATOR * (accelerator is not None)
    flash["forced_mask"] |= mask
    flash["forced_bits"] = (
        flash["forced_bits"] & ~mask | (wait_states or 0) | _ACCELERATOR * bool(accelerator)
    )
    flash["control"] = flash["control"] & ~flash["forced_mask"] | flash["forced_bits"]
    return model


def describe_setting(control: int, wait_states: int | None = None, accelerator: bool | None = None) -> str:
    """FLASH_ACR in words, with the overrides of `new_model`."""
    count = control & LATENCY if wait_states is None else wait_states
    bits = control if accelerator is None else _ACCELERATOR * accelerator
    parts = {"prefetch": PREFETCH, "instruction cache": INSTRUCTION_CACHE, "data cache": DATA_CACHE}
    switches = (f"{name} {'on' if bits & bit else 'off'}" for name, bit in parts.items())
    return ", ".join((f"{count} wait state{'s' * (count != 1)}", *switches))


def _at_reset(chip: Chip, flash_control: int) -> np.ndarray:
    model, facts = np.zeros(1, MODEL), chip.flash_interface
    core, flash, slow = (model[0][name] for name in ("core", "flash", "slow"))
    core["now"], core["next_pc"] = 2 * FETCH_TO_EXECUTE_CYCLES, NO_ADDRESS
    if facts.line_bytes.bit_count() != 1:
        raise FacehilError(f"A flash line's bytes are a power of two; {chip.name}'s are {facts.line_bytes}.")
    flash["origin"], flash["size_bytes"] = chip.flash.origin, chip.flash.size_bytes
    flash["line_shift"], flash["control_register"] = facts.line_bytes.bit_length() - 1, facts.control_register
    flash["control"], flash["current_line"], flash["prefetched_line"] = flash_control, NO_LINE, NO_LINE
    for name, size in (("instructions", facts.instruction_cache_lines), ("data", facts.data_cache_lines)):
        if not 1 <= size <= MOST_CACHE_LINES:
            raise FacehilError(f"A flash cache has 1 to {MOST_CACHE_LINES} lines; {chip.name}'s has {size}.")
        flash[name]["size"], flash[name]["lines"] = size, NO_LINE
    if len(regions := chip.buses + chip.slow_regions) > MOST_SLOW_REGIONS:
        raise FacehilError(f"A chip has at most {MOST_SLOW_REGIONS} buses and slow regions.")
    slow["count"] = len(regions)
    for place, region in enumerate(regions):
        slow["regions"][place] = region.origin, region.origin + region.size_bytes, region.most_wait_cycles
    return model


def _facts(model: np.ndarray) -> list[object]:
    flash = model[0]["flash"]
    sizes = [flash[cache]["size"] for cache in ("instructions", "data")]
    return [*(flash[name] for name in _FLASH_FACTS), *sizes, model["slow"].tobytes()]
