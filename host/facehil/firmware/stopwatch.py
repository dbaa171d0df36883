"""The modelled cycles of a part of the firmware's run."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from facehil.chip import Chip
from facehil.elf import Elf
from facehil.elf.lookup import find_function
from facehil.errors import FacehilError, FirmwareError
from facehil.firmware.readings import Cost
from facehil.firmware.spans import calls, stretches
from facehil.profile.model import Profile
from facehil.profile.traced import profile_span
from facehil.targets.diagnosis import diagnose
from facehil.targets.renode import RenodeTarget
from facehil.timing import Span, Total, Trace, capture, capture_call, model_cycles, total_cycles


class Lap:
    """Holds the cost once its `with` block has ended."""

    def __init__(self, what: str) -> None:
        self.what = what
        self.spans: list[Span] = []
        self._cost: Cost | None = None

    @property
    def cost(self) -> Cost:
        if self._cost is None:
            raise FacehilError("The measurement has not ended, so it has no cost yet.")
        return self._cost


@dataclass(frozen=True)
class Stopwatch:
    target: RenodeTarget
    image: Path
    elf: Elf | None
    chip: Chip
    wait_states: int | None

    def first_call(self, function: str, limit_instructions: int) -> Cost:
        entry = self._address(function)
        with self.target.scratch() as folder:
            try:
                call = capture_call(
                    self.target, self.image, entry, folder / "trace", limit_instructions, self.chip
                )
            except FirmwareError as error:
                raise FirmwareError(f"{function}: {error}") from None
            return self._cost(f"First call of {function}", call.trace, [call.span])

    @contextmanager
    def lap(self, start: str | None, end: str | None) -> Iterator[Lap]:
        """With neither symbol, the block may add its own spans; if it adds none, the whole trace counts."""
        if end and not start:
            raise FacehilError(f"A span that ends at {end} needs a start.")
        addresses = [self._address(symbol) for symbol in (start, end) if symbol]
        lap = Lap(f"From {start} to {end}" if end else f"Call of {start}" if start else "Span")
        with self.target.scratch() as folder:
            with capture(self.target, folder / "trace", self.chip) as trace:
                yield lap
            if addresses:
                find = stretches if end else calls
                lap.spans = list(find(model_cycles(trace, self.chip), trace.first_instruction, *addresses))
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
        worst: Total | Profile
        if self.elf is None:
            profile, (span, worst) = None, self._slowest(trace, spans)
        else:
            # Each pass over a long trace takes seconds, so a lone span gets only one.
            span = spans[0] if len(spans) == 1 else self._slowest(trace, spans)[0]
            profile = worst = profile_span(self.image, trace, span, self.chip, self.wait_states)
        from facehil.timing.flash import describe_setting

        write = self.target.last_flash_control_write(sum(span))
        runs = f", the costliest of {len(spans):,} runs" if len(spans) > 1 else ""
        return Cost(
            image=self.image,
            remark=f"{worst.instructions:,} instructions on a Cortex-M4{runs}.",
            timed=len(spans),
            flash_setting=describe_setting(write.value if write else trace.flash_control, self.wait_states),
            flash_set_at=write.pc if write else None,
            what=what,
            value=worst.cycles,
            parts=profile.function_cycles if profile else {},
            hint="The cost's `profile` has each function and line." if profile else "",
            instructions=worst.instructions,
            cycles_low=worst.cycles_low,
            runs=len(spans),
            profile=profile,
        )

    def _slowest(self, trace: Trace, spans: Sequence[Span]) -> tuple[Span, Total]:
        totals = total_cycles(trace, spans, self.chip, self.wait_states)
        return max(zip(spans, totals, strict=True), key=lambda timed: timed[1].cycles)
