"""From a stretch of a captured trace to a profile."""

from pathlib import Path

from facehil.chip import Chip, load_chip
from facehil.elf import read_elf
from facehil.profile.model import FlashSetting, Profile
from facehil.timing import Span, Trace, rows_in, total_cycles


def profile_span(
    image: Path,
    trace: Trace,
    span: Span,
    chip: Chip | None = None,
    wait_states: int | None = None,
    accelerator: bool | None = None,
) -> Profile:
    """A setting left at None follows what the firmware writes to FLASH_ACR."""
    chip = chip or load_chip()
    rows = rows_in(span, trace, chip=chip, wait_states=wait_states, accelerator=accelerator)
    return Profile(read_elf(image), chip, rows)


def flash_settings(trace: Trace, span: Span, chip: Chip | None = None) -> list[FlashSetting]:
    """The span's cycles at other settings. Each takes one more pass of the model over the trace."""
    chip = chip or load_chip()
    return [
        FlashSetting(
            wait_states,
            accelerator,
            total_cycles(trace, [span], chip=chip, wait_states=wait_states, accelerator=accelerator)[
                0
            ].cycles,
        )
        for wait_states in sorted({0, 1, 2, 3, 5, chip.flash_interface.wait_states})
        for accelerator in (True, False)
    ]
