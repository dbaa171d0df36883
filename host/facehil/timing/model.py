"""Cycles for a whole trace, as a stream of rows or as totals."""

import functools
import hashlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from facehil.chip import Chip, load_chip
from facehil.errors import FacehilError
from facehil.timing.rows import ROW, Cause
from facehil.timing.window import Span, Trace


@dataclass(frozen=True)
class Total:
    instructions: int
    by_cause: dict[Cause, int]
    sleep_ns: int

    @property
    def cycles(self) -> int:
        return sum(self.by_cause.values())

    @property
    def cycles_low(self) -> int:
        return self.cycles - self.by_cause[Cause.UNKNOWN]


def model_cycles(
    trace: Trace, chip: Chip | None = None, wait_states: int | None = None, accelerator: bool | None = None
) -> Iterator[np.ndarray]:
    """One ROW for each instruction of the trace, in chunks.

    `wait_states` and `accelerator` (prefetch and both caches) override what the firmware writes to FLASH_ACR.
    """
    from facehil.timing.trace import read_records

    return _rows_of(read_records(trace), chip or load_chip(), trace.flash_control, wait_states, accelerator)


@functools.cache
def load_model() -> None:
    """Takes most of a second, and longer when it has to compile, so call it while an emulator works."""
    from facehil.timing.trace import RECORD

    list(_rows_of(iter([np.zeros(1, RECORD)]), load_chip(), 0, None, None))


def _rows_of(
    chunks: Iterator[np.ndarray],
    chip: Chip,
    flash_control: int,
    wait_states: int | None,
    accelerator: bool | None,
) -> Iterator[np.ndarray]:
    # These bring numba and capstone with them.
    from facehil.timing.core import new_core
    from facehil.timing.decode import decode_all
    from facehil.timing.fetch import FETCH
    from facehil.timing.flash import new_flash

    flash = new_flash(chip, flash_control, wait_states, accelerator)
    core, fetch = new_core(), np.zeros(1, FETCH)[0]
    bounds = [
        (slow.origin, slow.origin + slow.size_bytes, slow.most_wait_cycles) for slow in chip.slow_regions
    ]
    slow_regions = np.array(bounds, "i8").reshape(-1, 3)
    for records in _with_lookahead(chunks):
        rows = np.zeros(len(records) - 1, ROW)
        _compiled_pipeline()(core, fetch, flash, slow_regions, records, *decode_all(records["opcode"]), rows)
        yield rows


def rows_in(
    span: Span,
    trace: Trace,
    chip: Chip | None = None,
    wait_states: int | None = None,
    accelerator: bool | None = None,
) -> Iterator[np.ndarray]:
    """The rows of one span. The instructions before it only warm the caches."""
    return (rows for _, rows in _cut([span], trace, model_cycles(trace, chip, wait_states, accelerator)))


def total_cycles(
    trace: Trace,
    spans: Sequence[Span],
    chip: Chip | None = None,
    wait_states: int | None = None,
    accelerator: bool | None = None,
) -> list[Total]:
    """Each span's total, in one pass over the trace."""
    by_cause = np.zeros((len(spans), len(Cause)), np.uint64)
    sleep_ns = [0] * len(spans)
    for number, rows in _cut(spans, trace, model_cycles(trace, chip, wait_states, accelerator)):
        by_cause[number] += rows["by_cause"].sum(axis=0)
        sleep_ns[number] += int(rows["sleep_ns"].sum())
    return [
        Total(span.instructions, dict(zip(Cause, cycles, strict=True)), asleep)
        for span, cycles, asleep in zip(spans, by_cause.tolist(), sleep_ns, strict=True)
    ]


def _cut(
    spans: Sequence[Span], trace: Trace, chunks: Iterator[np.ndarray]
) -> Iterator[tuple[int, np.ndarray]]:
    starts, lengths = np.array(spans, np.int64).reshape(-1, 2).T
    ends = starts + lengths
    position = trace.first_instruction
    if (starts < position).any() or (lengths < 0).any():
        raise FacehilError(f"A span lies outside the trace, which starts at instruction {position}.")
    for rows in chunks:
        for number in np.flatnonzero((starts < position + len(rows)) & (ends > position)).tolist():
            yield number, rows[max(0, starts[number] - position) : ends[number] - position]
        position += len(rows)
    if (ends > position).any():
        raise FacehilError(f"A span lies outside the trace, which ends at instruction {position}.")


def _with_lookahead(chunks: Iterator[np.ndarray]) -> Iterator[np.ndarray]:
    """Each chunk ends with the record that starts the next. The very last is followed by a blank one."""
    last = None
    for records in chunks:
        joined = records if last is None else np.concatenate([last.view("u1"), records.view("u1")])
        if len(joined := joined.view(records.dtype)) > 1:
            yield joined
        last = records[-1:]
    if last is not None:
        yield np.concatenate([last, np.zeros(1, last.dtype)])


@functools.cache
def _compiled_pipeline() -> Callable[..., None]:
    from numba import njit

    from facehil.timing import pipeline

    # Numba's cache notices changes only in a function's own file and in its closure.
    sources = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    digest = hashlib.sha256(sources).digest()[:8]
    version = int.from_bytes(digest, signed=True)

    def run(core, fetch, flash, slow_regions, records, table, table_rows, rows):  # type: ignore[no-untyped-def]
        pipeline.run(core, fetch, flash, slow_regions, records, table, table_rows, rows)
        return version

    return njit(cache=True)(run)
