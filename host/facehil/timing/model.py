"""Cycles for a whole trace, as a stream of rows or as totals."""

import functools
import hashlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from facehil.chip import Chip, load_chip
from facehil.chip.model import Bus, SlowRegion
from facehil.errors import FacehilError
from facehil.timing.rows import ROW, Cause
from facehil.timing.window import Span, Trace
from facehil.util.parallel import map_in_threads, prefetch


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


class _Chunk(NamedTuple):
    records: np.ndarray  # the last is only looked at, and starts the next chunk
    table: np.ndarray
    table_rows: np.ndarray


class _Model:
    """The state of a core and its flash, which each chunk carries on from."""

    def __init__(
        self, chip: Chip, flash_control: int, wait_states: int | None, accelerator: bool | None
    ) -> None:
        # These bring numba and capstone with them.
        from facehil.timing.core import new_core
        from facehil.timing.fetch import FETCH
        from facehil.timing.flash import new_flash

        parts: list[Bus | SlowRegion] = [*chip.buses, *chip.slow_regions]
        slow = [(part.origin, part.origin + part.size_bytes, part.most_wait_cycles) for part in parts]
        flash = new_flash(chip, flash_control, wait_states, accelerator)
        self._state = (new_core(), np.zeros(1, FETCH)[0], flash, np.array(slow, "i8").reshape(-1, 3))
        self._pipeline = _compiled_pipeline()

    def run(self, chunk: _Chunk) -> np.ndarray:
        rows = np.zeros(len(chunk.records) - 1, ROW)
        self._pipeline(*self._state, *chunk, rows)
        return rows


def model_cycles(
    trace: Trace, chip: Chip | None = None, wait_states: int | None = None, accelerator: bool | None = None
) -> Iterator[np.ndarray]:
    """One ROW for each instruction of the trace, in chunks.

    `wait_states` and `accelerator` (prefetch and both caches) override what the firmware writes to FLASH_ACR.
    """
    model = _Model(chip or load_chip(), trace.flash_control, wait_states, accelerator)
    return prefetch(map(model.run, _decoded(trace)))


def cycles_by_setting(
    trace: Trace, span: Span, chip: Chip, settings: Sequence[tuple[int, bool]]
) -> list[int]:
    """The span's cycles for each pair of wait states and accelerator, from one reading of the trace."""
    models = [_Model(chip, trace.flash_control, *setting) for setting in settings]

    def cycles(chunk: _Chunk) -> np.ndarray:
        return np.array(list(map_in_threads(lambda model: model.run(chunk)["cycles"].copy(), models))).T

    parts = _cut([span], trace, map(cycles, _decoded(trace)))
    return sum(
        (part.sum(axis=0, dtype=np.int64) for _, part in parts), np.zeros(len(models), np.int64)
    ).tolist()


@functools.cache
def load_model() -> None:
    """Takes most of a second, and longer when it has to compile, so call it while an emulator works."""
    from facehil.timing.trace import RECORD

    _Model(load_chip(), 0, None, None).run(_decode(np.zeros(2, RECORD)))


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
        by_cause[number] += np.einsum("rc->c", rows["by_cause"], dtype=np.uint64)  # thrice as quick as sum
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


def _decoded(trace: Trace) -> Iterator[_Chunk]:
    from facehil.timing.trace import read_records

    return prefetch(map(_decode, _with_lookahead(read_records(trace))))


def _decode(records: np.ndarray) -> _Chunk:
    from facehil.timing.decode import decode_all

    return _Chunk(records, *decode_all(records["opcode"]))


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

    return njit(cache=True, nogil=True)(run)
