"""Recording traces on a Renode target, with sim/renode/Recorder.cs."""

import shutil
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from facehil.chip import Board, load_board
from facehil.errors import FacehilError, FirmwareError
from facehil.targets.base import Target
from facehil.targets.capabilities import Traces, require_tracing
from facehil.targets.diagnosis import diagnose
from facehil.targets.renode import quote
from facehil.timing.model import load_model
from facehil.timing.window import Call, Span, Trace
from facehil.util.parallel import in_background
from facehil.util.paths import SIM_DIR

_SOURCES = [
    SIM_DIR / "renode" / f"{name}.cs" for name in ("ThumbCode", "TraceFile", "Recorder", "RecorderCommands")
]
# Recording starts this long before a call, so that the caches hold what they would on the chip.
_WARM_UP_INSTRUCTIONS = 200_000
_LEAST_RECORD_BYTES = 8
_NOT_CALLED = (
    "was not called",
    "The image must start with a vector table, and reach the call with no input. "
    "If the function is inlined where it is used, mark it __attribute__((noinline)).",
)
_NO_RETURN = ("did not return", "A function that never returns has no cost: name one that it calls.")
_have_recorder: weakref.WeakSet[Traces] = weakref.WeakSet()


@contextmanager
def capture(target: Target, path: Path) -> Iterator[Trace]:
    """Record into `path` whatever the target executes inside the block. Read the trace afterwards."""
    tracer = _load_recorder(target)
    control_register = (target.board or load_board()).chip.flash_interface.control_register
    # Renode's own flash controller forgets the prefetch and cache bits, so reading it back comes second.
    write = tracer.last_flash_control_write()
    flash_control = (
        write.value if write else int(tracer.monitor(f"sysbus ReadDoubleWord {control_register}"), 16)
    )
    try:
        path.touch(mode=0o600)
    except OSError as error:
        raise FacehilError(f"Cannot write the trace {path}: {error.strerror}.") from error
    first = int(tracer.monitor(f"cpu StartRecording {quote(path.absolute())}"))
    trace = Trace(path, first, flash_control=flash_control)
    try:
        yield trace
    except BaseException:
        with suppress(FacehilError):  # the first error says more
            tracer.monitor("cpu StopRecording")
        raise
    if (end := tracer.monitor("cpu StopRecording")) == "reset":
        raise FirmwareError("The chip was reset while it was being traced, so its cycles cannot be counted.")
    trace.instructions = int(end) - first


def capture_call(
    target: Target,
    elf: Path,
    entry_address: int,
    path: Path,
    limit_instructions: int = 1_000_000_000,
    board: Board | None = None,
) -> Call:
    """Boot `elf` and record the first call of the function at `entry_address`. It leaves the CPU halted.

    The limit counts from reset, and time asleep counts as the instructions that would have filled it.
    """
    entry_address &= ~1
    # A first run at full speed finds the call. Runs repeat exactly, so the second knows when to record.
    with in_background(load_model):
        target.boot(elf, board)
        tracer = _load_recorder(target)
        span = _run_through_call(target, elf, entry_address, limit_instructions)
    needed_bytes, free_bytes = span.instructions * _LEAST_RECORD_BYTES, shutil.disk_usage(path.parent).free
    if needed_bytes > free_bytes:
        raise FacehilError(
            f"The call runs {span.instructions:,} instructions, and their trace needs more than the "
            f"{free_bytes // 10**6:,} MB that are free in {path.parent}."
        )
    target.boot(elf, board)
    warm_up_start = max(0, span.start_instruction - _WARM_UP_INSTRUCTIONS)
    tracer.monitor(f"cpu RunToInstruction {warm_up_start} {limit_instructions}")
    with capture(target, path) as trace:
        span = _run_through_call(target, elf, entry_address, limit_instructions)
    return Call(trace, span)


def _run_through_call(target: Target, elf: Path, entry_address: int, limit_instructions: int) -> Span:
    answer = _load_recorder(target).monitor(f"cpu RunThroughCall {entry_address} {limit_instructions}")
    entered, returned = map(int, answer.split())
    if returned < 0:
        what, advice = _NOT_CALLED if entered < 0 else _NO_RETURN
        raise FirmwareError(
            f"The function at {entry_address:#010x} {what} in the time of {limit_instructions:,} "
            f"instructions. {diagnose(target, elf)}\n{advice} "
            "If it needs more time, raise the limit on instructions."
        )
    return Span(entered, returned - entered)


def _load_recorder(target: Target) -> Traces:
    if (tracer := require_tracing(target)) not in _have_recorder:
        tracer.monitor(f"include {' '.join(map(quote, _SOURCES))}")
        _have_recorder.add(tracer)
    return tracer
