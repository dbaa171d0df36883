"""Reads Renode's binary execution trace in pieces. docs/timing.md gives the format."""

from collections.abc import Iterator
from enum import IntEnum
from typing import BinaryIO

import numpy as np
from numba import njit

from facehil.errors import FacehilError
from facehil.timing.window import Trace

_SIGNATURE = b"ReTrace"
_VERSION = 4
_PIECE_BYTES = 1 << 18  # so that its records stay in the processor's cache
_SHORTEST_RECORD_BYTES = 8
_ENTRY_BYTES = 26
_MEMORY_ACCESS = 1
_MOST_ENTRIES = 255  # VPUSH makes 32 accesses; the limit keeps a damaged record from filling the memory


class Operation(IntEnum):
    """Renode's own come first. The others are written by sim/renode/Recorder.cs."""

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


_FIELDS = "pc opcode seen address value exception vector_address interrupted_pc it_left sleep_ns"
RECORD = np.dtype([(name, "i8") for name in _FIELDS.split()])


def read_records(trace: Trace) -> Iterator[np.ndarray]:
    """One RECORD for each executed instruction, in chunks."""
    try:
        with trace.path.open("rb") as file:
            _check_header(file, trace)
            yield from _read_body(file, trace)
    except OSError as error:
        raise FacehilError(f"Cannot read the trace {trace.path}: {error.strerror}.") from error


def _check_header(file: BinaryIO, trace: Trace) -> None:
    head = file.read(len(_SIGNATURE) + 5)
    if not head.startswith(_SIGNATURE):
        raise FacehilError(f"{trace.path} is not an uncompressed binary trace from Renode.")
    if len(head) < len(_SIGNATURE) + 5:
        raise FacehilError(f"The trace {trace.path} is cut short in its header. Record it again.")
    version, pc_bytes, has_opcodes, mixes_instruction_sets, name_bytes = head[len(_SIGNATURE) :]
    if version != _VERSION:
        raise FacehilError(
            f"{trace.path} is a trace of version {version}, and facehil reads version {_VERSION}. "
            "Record it with the Renode that facehil installs."
        )
    if not pc_bytes or not has_opcodes:
        raise FacehilError(f"The trace {trace.path} lacks addresses or opcodes. Record it as PCAndOpcode.")
    name = file.read(name_bytes)
    if len(name) < name_bytes:
        raise FacehilError(f"The trace {trace.path} is cut short in its header. Record it again.")
    if pc_bytes != 4 or mixes_instruction_sets or not name.startswith(b"thumb"):
        raise FacehilError(f"The trace {trace.path} is not of a Cortex-M core.")


def _read_body(file: BinaryIO, trace: Trace) -> Iterator[np.ndarray]:
    total = 0
    rest = b""
    while piece := file.read(_PIECE_BYTES):
        rest += piece
        records = np.zeros(len(rest) // _SHORTEST_RECORD_BYTES + 1, RECORD)
        count, used_bytes, damaged = _parse(np.frombuffer(rest, np.uint8), records)
        total += count
        if damaged:
            raise FacehilError(f"The trace {trace.path} is damaged at record {total}. Record it again.")
        rest = rest[used_bytes:]
        if count:
            yield records[:count]
    if rest or total < (trace.instructions or 0):
        raise FacehilError(
            f"The trace {trace.path} is cut short after {total} records. Is the disk full? Record it again."
        )
    if trace.instructions is not None and total > trace.instructions:
        raise FacehilError(
            f"The trace {trace.path} has {total} records for {trace.instructions} instructions."
        )


@njit
def _word(data: np.ndarray, at: int) -> int:
    return data[at] | data[at + 1] << 8 | data[at + 2] << 16 | data[at + 3] << 24


@njit(cache=True, nogil=True)
def _parse(data: np.ndarray, records: np.ndarray) -> tuple[int, int, bool]:
    """The number of whole records, the bytes that they take, and whether damage follows them."""
    count = start = 0
    while start + _SHORTEST_RECORD_BYTES <= len(data):
        size_bytes = data[start + 4]
        if size_bytes not in (2, 4) or data[start] & 1:
            return count, start, True
        at = start + 5 + size_bytes
        if at >= len(data):
            break
        # A wide instruction's first halfword, which gives its size, is stored last.
        if (data[at - 1] >= 0xE8) != (size_bytes == 4):
            return count, start, True
        record = records[count]
        record.pc = _word(data, start)
        record.opcode = data[at - 2] | data[at - 1] << 8
        if size_bytes == 4:
            record.opcode |= data[at - 4] << 16 | data[at - 3] << 24
        while data[at] != 0:
            if data[at] != _MEMORY_ACCESS or at - start > _MOST_ENTRIES * _ENTRY_BYTES:
                return count, start, True
            if at + _ENTRY_BYTES >= len(data):
                return count, start, False
            operation, first, second = data[at + 1], _word(data, at + 2), _word(data, at + 10)
            if operation <= Operation.WRITE:
                if not record.seen & (Seen.READ | Seen.WRITE):
                    record.address, record.value = first, second
                record.seen |= 1 << (operation & 1)
            elif operation == Operation.EXCEPTION_ENTRY:
                record.seen |= Seen.ENTRY | (data[at + 6] & 3) * Seen.FP_RESERVED
                record.exception, record.vector_address = first, second
                record.interrupted_pc = _word(data, at + 18)
            elif operation == Operation.EXCEPTION_RETURN:
                record.seen |= Seen.RETURN | (first & 1) * Seen.FP_RESTORED
            elif operation == Operation.DIVISION:
                record.seen |= Seen.OPERANDS
                record.address, record.value = first, second
            elif operation == Operation.SKIPPED_DIVISION:
                record.seen |= Seen.SKIPPED
            elif operation == Operation.SLEEP:
                record.sleep_ns = first | _word(data, at + 6) << 32
            elif operation == Operation.INSIDE_IT_BLOCK:
                record.it_left = first & 7
            else:
                return count, start, True
            at += _ENTRY_BYTES
        count, start = count + 1, at + 1
    return count, start, False
