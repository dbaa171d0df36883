"""The Cortex-M4's three stages: in which cycle each instruction is decoded, starts and ends.

An instruction bears the cycles from the end of the one before it to its own end. A taken branch ends when
its target could start at the earliest.
"""

from typing import Any

import numpy as np
from numba import njit

from facehil.timing.decode import LINK_REGISTER, Kind, Target
from facehil.timing.fetch import SYSTEM_BUS_ORIGIN, catch_up, make_room, read_word, redirect, slot_of
from facehil.timing.flash import follow_write, line_of, read_data
from facehil.timing.rows import Cause, Flag
from facehil.timing.trace import Seen

_FETCH_TO_EXECUTE_CYCLES = 3
_ENTRY_CYCLES = 12
_RETURN_CYCLES = 10
_TAIL_CHAIN_CYCLES = 6
_FP_STACKING_CYCLES = 17
_DIVIDE_LEAST_CYCLES, _DIVIDE_MOST_CYCLES = 2, 12
_MOST_WAIT_STATES = 0xF
_NONE = -1

# Numba takes plain integers where it cannot take a Flag.
_ENTRY, _RETURN, _TAIL_CHAINED = map(int, (Flag.EXCEPTION_ENTRY, Flag.EXCEPTION_RETURN, Flag.TAIL_CHAINED))
_READ, _WRITE, _SKIPPED = map(int, (Flag.READ, Flag.WRITE, Flag.SKIPPED))
(
    _EXECUTE,
    _MEMORY,
    _ADDRESS,
    _BRANCH,
    _FETCH,
    _FLASH_CODE,
    _FLASH_DATA,
    _DIVIDE,
    _FPU,
    _EXCEPTION,
    _UNKNOWN,
) = map(int, Cause)

CORE = np.dtype(
    [
        (name, "i8")
        for name in (
            "now",  # the end of the latest instruction
            "next_pc",
            "it_left",  # instructions of the IT block still to come
            # About the latest instruction:
            *("started_at", "kind", "folds_it", "overlapped", "holds_queue", "has_returned"),
            *("results", "late_results", "written_back"),
            *("fpu_free_at", "fp_results"),
            "fp_save_owed",  # one bit for each nested handler, the innermost lowest
        )
    ]
)


@njit
def run(
    core: Any,
    fetch: Any,
    flash: Any,
    slow_regions: np.ndarray,
    records: np.ndarray,
    table: np.ndarray,
    table_rows: np.ndarray,
    rows: np.ndarray,
) -> None:
    """Fill in `rows`. There is one record more than rows, because a branch needs the one after it."""
    for number in range(len(rows)):
        record, following, row = records[number], records[number + 1], rows[number]
        instruction = table[table_rows[number]]
        pc = record.pc
        row.pc, row.opcode, row.sleep_ns, row.flags = pc, record.opcode, record.sleep_ns, instruction.flags
        began_at = core.now
        if record.seen & Seen.ENTRY or pc != core.next_pc:
            _enter(core, fetch, flash, record, row)

        core.next_pc = pc + instruction.size_bytes
        target = following.interrupted_pc if following.seen & Seen.ENTRY else following.pc
        conditional = core.it_left > 0
        kind = instruction.kind
        if kind >= Kind.LOAD and record.seen & (Seen.READ | Seen.WRITE):
            row.address, row.value = record.address, record.value
            row.flags |= _WRITE if record.seen & Seen.WRITE else _READ
            skipped = False
        elif instruction.target != Target.NONE and instruction.taken_flag:
            skipped = (conditional or instruction.conditional != 0) and target == core.next_pc
            skipped = skipped and not record.seen & Seen.RETURN
        else:
            skipped = conditional and (kind >= Kind.LOAD or record.seen & Seen.SKIPPED != 0)
        if skipped:
            row.flags |= _SKIPPED * conditional
            kind = Kind.NOP.value if conditional else Kind.SIMPLE.value

        decoded_at = _start(core, fetch, flash, instruction, kind, row)
        if not skipped:
            if kind >= Kind.LOAD:
                _transfer(core, fetch, flash, slow_regions, instruction, record, row)
            else:
                _compute(core, instruction, record, conditional, row)

        if record.seen & Seen.RETURN:
            _leave(core, fetch, flash, record, following, row)
        elif instruction.target != Target.NONE:
            _branch(core, fetch, flash, instruction, skipped, decoded_at, target, row)
        if row.by_cause[_EXECUTE] or kind != Kind.IT:
            _remember(core, instruction, kind, skipped)
        core.folds_it = instruction.folds_it and not conditional
        core.it_left = instruction.it_length if kind == Kind.IT else max(0, core.it_left - 1)
        row.cycles = core.now - began_at
        row.cycles_low = row.cycles - row.by_cause[_UNKNOWN]


@njit
def _spend(core: Any, row: Any, cause: int, cycles: int) -> None:
    if cycles > 0:
        core.now += cycles
        row.by_cause[cause] += cycles


@njit
def _start(
    core: Any,
    fetch: Any,
    flash: Any,
    instruction: Any,
    kind: int,
    row: Any,
) -> int:
    """Wait for the instruction and its operands, and spend its first cycle. Returns the cycle of decoding."""
    last_halfword = core.next_pc - 2
    catch_up(fetch, flash, _NONE, last_halfword)
    fetched_at = fetch.ready_at[slot_of(last_halfword)]
    decoded_at = max(fetched_at, core.started_at)
    if kind == Kind.IT and core.folds_it and fetched_at < core.started_at:
        make_room(fetch, core.next_pc, core.started_at - 1 + core.holds_queue)
        return decoded_at

    free_at = core.now
    uses = instruction.address_registers if kind >= Kind.LOAD else 0
    if core.kind == Kind.LOAD:
        overlaps = kind == Kind.NOP or Kind.LOAD <= kind <= Kind.INDEXED_STORE
    else:
        overlaps = core.kind == Kind.INDEXED_STORE and instruction.kind == Kind.NOP
    overlaps = overlaps and decoded_at + 1 < free_at and not uses & (core.results | core.written_back)

    if core.kind == Kind.STORE and (kind == Kind.LOAD or kind == Kind.LOAD_MANY) and not core.overlapped:
        _spend(core, row, _MEMORY, 1)  # the store's data phase
    elif uses & core.late_results:
        _spend(core, row, _ADDRESS, 1)
    waits_for_address = core.now > free_at
    if instruction.uses_fpu and kind != Kind.NOP:
        _wait_for_fpu(core, instruction, row)
        overlaps = overlaps and core.now == free_at
    late = decoded_at + 1 - core.now
    _spend(core, row, _FLASH_CODE, min(late, fetch.flash_delay[slot_of(last_halfword)]))
    _spend(core, row, _FETCH, decoded_at + 1 - core.now)

    core.overlapped = overlaps
    core.started_at = core.now - overlaps
    # The queue counts on the decoder moving on, except behind an instruction of several cycles.
    counts_on_it = not (waits_for_address or (core.holds_queue and core.started_at <= free_at))
    make_room(fetch, core.next_pc, core.started_at - counts_on_it)
    if not overlaps:
        _spend(core, row, _EXECUTE, 1)
    return decoded_at


@njit
def _remember(core: Any, instruction: Any, kind: int, skipped: bool) -> None:
    core.kind = kind
    core.holds_queue = kind >= Kind.LOAD or kind == Kind.DIVIDE or (kind == Kind.NOP and core.overlapped)
    core.results = 0 if skipped else instruction.results
    core.written_back = 0 if skipped else instruction.written_back
    if kind < Kind.LOAD:
        core.late_results = core.results
    else:
        core.late_results = core.written_back if kind == Kind.STORE else instruction.late_results
    if instruction.target != Target.NONE and not skipped:
        core.late_results = 0


@njit
def _wait_for_fpu(core: Any, instruction: Any, row: Any) -> None:
    if core.fp_save_owed & 1:
        core.fp_save_owed ^= 1
        _spend(core, row, _EXCEPTION, _FP_STACKING_CYCLES)
    needs_result = instruction.fp_operands & core.fp_results != 0
    _spend(core, row, _FPU, core.fpu_free_at + needs_result - core.now)


@njit
def _compute(core: Any, instruction: Any, record: Any, conditional: bool, row: Any) -> None:
    if instruction.kind == Kind.DIVIDE:
        if record.seen & Seen.OPERANDS:
            _spend(core, row, _DIVIDE, _division_cycles(record.address, record.value, instruction.signed) - 1)
        else:
            _spend(core, row, _DIVIDE, _DIVIDE_LEAST_CYCLES - 1)
            _spend(core, row, _UNKNOWN, _DIVIDE_MOST_CYCLES - _DIVIDE_LEAST_CYCLES)
    elif conditional and instruction.cycles > 1:
        _spend(core, row, _UNKNOWN, instruction.cycles - 1)  # the trace does not say whether it ran
    elif instruction.kind == Kind.FP_ARITHMETIC:
        core.fpu_free_at, core.fp_results = core.started_at + instruction.cycles, instruction.fp_results
    else:
        _spend(core, row, _FPU, instruction.cycles - 1)
        _spend(core, row, _UNKNOWN, instruction.unsure_cycles)


@njit
def _division_cycles(dividend: int, divisor: int, signed: int) -> int:
    """The divider finds four bits of the quotient in each cycle, and skips its leading zeros."""
    if dividend == 0 or divisor == 0:
        return _DIVIDE_LEAST_CYCLES
    quotient_bits = _magnitude_bits(dividend, signed) - _magnitude_bits(divisor, signed)
    return 3 if quotient_bits < 0 else 5 + quotient_bits // 4


@njit
def _magnitude_bits(word: int, signed: int) -> int:
    magnitude = (1 << 32) - word if signed and word >> 31 else word
    bits = 0
    while magnitude >> bits:
        bits += 1
    return bits


@njit
def _transfer(
    core: Any,
    fetch: Any,
    flash: Any,
    slow_regions: np.ndarray,
    instruction: Any,
    record: Any,
    row: Any,
) -> None:
    address = record.address
    if row.flags & _WRITE:
        follow_write(flash, address, instruction.access_bytes, record.value)
    # An unaligned access is split into aligned ones.
    if address & 1 and instruction.access_bytes > 1:
        pieces = 1 + instruction.access_bytes // 2
    else:
        pieces = 2 if address & 2 and instruction.access_bytes == 4 else instruction.words
    for piece in range(pieces):
        line = line_of(flash, address + piece * instruction.words * instruction.access_bytes // pieces)
        if line >= 0 and row.flags & _READ:
            catch_up(fetch, flash, core.now - 1, _NONE)
            _spend(core, row, _FLASH_DATA, read_data(flash, line, core.now - 1))
        if piece or instruction.kind != Kind.STORE:
            _spend(core, row, _EXECUTE if core.overlapped and not piece else _MEMORY, 1)

    if not row.flags & (_READ | _WRITE):
        # Renode's stock tracer has lost the address, so it may be in flash.
        _spend(core, row, _UNKNOWN, (flash.control & _MOST_WAIT_STATES) * instruction.words)
    elif address >= SYSTEM_BUS_ORIGIN:
        for region in range(len(slow_regions)):
            if slow_regions[region, 0] <= address < slow_regions[region, 1]:
                _spend(core, row, _UNKNOWN, slow_regions[region, 2] * pieces)
        # Code in SRAM shares this bus, and needs it once for each word.
        if row.pc >= SYSTEM_BUS_ORIGIN and row.pc >> 2 != core.next_pc >> 2:
            _spend(core, row, _FETCH, 1)


@njit
def _branch(
    core: Any,
    fetch: Any,
    flash: Any,
    instruction: Any,
    skipped: bool,
    decoded_at: int,
    target: int,
    row: Any,
) -> None:
    if skipped:
        if instruction.target == Target.AT_DECODE:
            # The target is fetched before the flags are known, if the bus is free.
            catch_up(fetch, flash, decoded_at, _NONE)
            if fetch.address_free_at <= decoded_at:
                read_word(fetch, flash, row.pc + instruction.offset, decoded_at)
        return
    if instruction.target == Target.AT_DECODE or (
        instruction.target == Target.IN_LINK_REGISTER and not core.results & LINK_REGISTER
    ):
        known_at = core.started_at - 1
        redirect(fetch, flash, target, decoded_at)
    else:
        known_at = core.started_at if instruction.target <= Target.AT_EXECUTE else core.now
        known_at += instruction.target == Target.AFTER_TABLE
        catch_up(fetch, flash, core.started_at, _NONE)
        fetch.room_end = fetch.next_word  # nothing is fetched while the target is awaited
        redirect(fetch, flash, target, known_at)
    row.flags |= instruction.taken_flag
    core.next_pc = target
    _spend(core, row, _BRANCH, known_at + _FETCH_TO_EXECUTE_CYCLES - core.now)
    core.started_at = core.now - 1


@njit
def _enter(core: Any, fetch: Any, flash: Any, record: Any, row: Any) -> None:
    """Reach an instruction that neither follows the last one nor is its target."""
    pc = record.pc
    if core.next_pc == _NONE and not record.seen & Seen.ENTRY:
        # The trace begins here, so the queue is taken to be full.
        redirect(fetch, flash, pc, core.now - 2 * _FETCH_TO_EXECUTE_CYCLES)
        return
    row.flags |= _ENTRY | _TAIL_CHAINED * core.has_returned
    row.exception = record.exception
    _spend(core, row, _EXCEPTION, _TAIL_CHAIN_CYCLES if core.has_returned else _ENTRY_CYCLES)
    # The vector and the handler are fetched beside the nine cycles of stacking, or the tail-chain's six.
    vector_at = core.now - (_TAIL_CHAIN_CYCLES if core.has_returned else 9)
    if not core.has_returned:
        core.fp_save_owed = core.fp_save_owed << 1 | (record.seen & Seen.FP_RESERVED != 0)
        _spend(core, row, _EXCEPTION, _FP_STACKING_CYCLES if record.seen & Seen.FP_SAVED else 0)
    if not record.seen & Seen.ENTRY:
        _spend(core, row, _UNKNOWN, _RETURN_CYCLES)  # a stock trace will not show the return either
    catch_up(fetch, flash, vector_at, _NONE)
    fetch.room_end = fetch.next_word
    redirect(fetch, flash, pc, read_word(fetch, flash, record.vector_address, vector_at) + 1)
    core.has_returned = core.it_left = core.folds_it = core.late_results = core.kind = 0
    core.started_at = core.now - 1


@njit
def _leave(
    core: Any,
    fetch: Any,
    flash: Any,
    record: Any,
    following: Any,
    row: Any,
) -> None:
    row.flags |= _RETURN
    if following.seen & Seen.ENTRY and not record.sleep_ns:
        core.has_returned = True
        return
    core.fp_save_owed >>= 1
    catch_up(fetch, flash, core.started_at, _NONE)
    fetch.room_end = fetch.next_word
    _spend(
        core, row, _EXCEPTION, _RETURN_CYCLES + (_FP_STACKING_CYCLES if record.seen & Seen.FP_RESTORED else 0)
    )
    core.next_pc = following.pc
    redirect(fetch, flash, core.next_pc, core.now - _FETCH_TO_EXECUTE_CYCLES - 1)
    core.started_at = core.now - 1
