"""The modelled cycles of a part of the firmware's run."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from facehil.chip import Board
from facehil.elf import Elf
from facehil.elf.lookup import find_function
from facehil.errors import FacehilError, FirmwareError
from facehil.firmware.readings import Cost, Detail
from facehil.firmware.spans import address_ranges, calls
from facehil.profile.model import Profile
from facehil.profile.traced import flash_settings, profile_span
from facehil.targets.base import Answer, Target
from facehil.targets.capabilities import require_tracing
from facehil.targets.diagnosis import diagnose
from facehil.timing import Span, Total, Trace, capture, capture_call, model_cycles, total_cycles
from facehil.timing.layout import describe_setting


class Lap:
    """Holds the cost once its `with` block has ended."""

    def __init__(self, what: str) -> None:
        self.what = what
        self.spans: list[Span] = []
        self._cost: Cost | None = None

    def add_reply(self, answer: Answer) -> None:
        """Time an exchange of the block, from its last byte sent to its first received."""
        if answer.started_at_instruction is None or answer.instructions is None:
            raise FirmwareError(
                f"{self.what}: an exchange had no request or no reply, so it cannot be timed."
            )
        self.spans.append(Span(answer.started_at_instruction, answer.instructions))

    @property
    def cost(self) -> Cost:
        if self._cost is None:
            raise FacehilError("The measurement has not ended, so it has no cost yet.")
        return self._cost


@dataclass(frozen=True)
class Stopwatch:
    target: Target
    board: Board
    image: Path
    elf: Elf | None
    detail: Detail

    def first_call(self, function: str, limit_instructions: int) -> Cost:
        entry = self._address(function)
        with require_tracing(self.target).scratch() as folder:
            try:
                call = capture_call(
                    require_tracing(self.target),
                    self.image,
                    entry,
                    folder / "trace",
                    limit_instructions,
                    self.board,
                )
            except FirmwareError as error:
                raise FirmwareError(f"{function}: {error}") from None
            return self._cost(f"First call of {function}", call.trace, [call.span])

    @contextmanager
    def lap(self, start: str | None, end: str | None) -> Iterator[Lap]:
        """With neither symbol, the block may add replies; if it adds none, the whole trace counts."""
        if end and not start:
            raise FacehilError(f"A span that ends at {end} needs a start.")
        addresses = [self._address(symbol) for symbol in (start, end) if symbol]
        lap = Lap(f"From {start} to {end}" if end else f"Call of {start}" if start else "Span")
        with require_tracing(self.target).scratch() as folder:
            with capture(require_tracing(self.target), folder / "trace") as trace:
                yield lap
            if addresses:
                find = address_ranges if end else calls
                lap.spans = list(
                    find(model_cycles(trace, self.board.chip), trace.first_instruction, *addresses)
                )
            elif not lap.spans and trace.instructions:
                lap.spans = [Span(trace.first_instruction, trace.instructions)]
            if not lap.spans:
                raise FirmwareError(
                    f"{lap.what}: it did not start and end in the {trace.instructions:,} instructions "
                    f"that were measured. {diagnose(self.target, self.image)}"
                )
            lap._cost = self._cost(lap.what, trace, lap.spans)

    def _address(self, symbol: str) -> int:
        if re.fullmatch(r"0[xX][0-9a-fA-F]{1,8}", symbol):
            return int(symbol, 16) & ~1
        if self.elf is None:
            raise FacehilError(f"A HEX file has no symbols. Give the ELF, or the address of {symbol}.")
        return find_function(self.elf, symbol).address & ~1

    def _cost(self, what: str, trace: Trace, spans: Sequence[Span]) -> Cost:
        chip, overrides = self.board.chip, (self.board.wait_states, self.board.accelerator)
        profiled = self.elf is not None and self.detail != "totals"
        totals: Sequence[Total | Profile] = ()
        if len(spans) > 1 or not profiled:  # each pass over a long trace takes seconds
            totals = total_cycles(trace, spans, chip, *overrides)
        number = max(range(len(totals)), key=lambda run: totals[run].cycles, default=0)
        profile = profile_span(self.image, trace, spans[number], chip, *overrides) if profiled else None
        totals = totals or ([profile] if profile else [])
        largest = totals[number]
        write = require_tracing(self.target).last_flash_control_write(sum(spans[number]))
        runs = f", the costliest of {len(spans):,} runs" if len(spans) > 1 else ""
        return Cost(
            what=what,
            value=largest.cycles,
            parts=profile.function_cycles if profile else {},
            hint="The cost's `profile` has each function and line." if profile else "",
            remark=f"{largest.instructions:,} instructions on a {chip.core}{runs}.",
            image=self.image,
            instructions=largest.instructions,
            cycles_low=max(total.cycles_low for total in totals),
            runs=len(spans),
            run_cycles=[total.cycles for total in totals],
            profile=profile,
            flash_setting=describe_setting(write.value if write else trace.flash_control, *overrides),
            flash_set_at=write.pc if write else None,
            settings=flash_settings(trace, spans[number], chip) if self.detail == "flash settings" else (),
        )
