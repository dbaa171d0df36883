"""From a span of a captured trace to a profile."""

from collections.abc import Callable, Iterator
from itertools import product
from pathlib import Path

import numpy as np

from facehil.chip import Chip, load_chip
from facehil.elf import read_elf
from facehil.profile.model import FlashSetting, Profile
from facehil.profile.threads import Names
from facehil.timing import Span, Trace, cycles_by_setting, rows_in


def profile_span(
    image: Path,
    trace: Trace,
    span: Span,
    chip: Chip | None = None,
    wait_states: int | None = None,
    accelerator: bool | None = None,
    names: Names | None = None,
    on_rows: Callable[[np.ndarray], None] | None = None,
) -> Profile:
    """A setting left at None follows what the firmware writes to FLASH_ACR."""
    chip = chip or load_chip()
    rows = rows_in(span, trace, chip=chip, wait_states=wait_states, accelerator=accelerator)

    def shown() -> Iterator[np.ndarray]:
        for chunk in rows:
            if on_rows:
                on_rows(chunk)
            yield chunk

    return Profile(read_elf(image), chip, shown(), names)


def flash_settings(trace: Trace, span: Span, chip: Chip | None = None) -> list[FlashSetting]:
    """The span's cycles at other settings."""
    chip = chip or load_chip()
    settings = list(product(sorted({0, 1, 2, 3, 5, chip.flash_interface.wait_states}), (True, False)))
    cycles = cycles_by_setting(trace, span, chip, settings)
    return [FlashSetting(*setting, count) for setting, count in zip(settings, cycles, strict=True)]
