"""Keywords that hold any image's cycles, flash, SRAM and stack to budgets and to the baseline."""

import hashlib
import re
from dataclasses import replace
from datetime import timedelta
from typing import TYPE_CHECKING

from robotlibcore import keyword

from facehil.elf.image_file import is_hex
from facehil.errors import FacehilError
from facehil.firmware import Cost, Reading
from facehil.firmware.firmware import LIMIT_INSTRUCTIONS
from facehil.keywords.firmware import TIMEOUT, as_bytes
from facehil.keywords.recorder import suite_name
from facehil.keywords.rig import Rig, Topic
from facehil.results.figure import Measurement

if TYPE_CHECKING:
    from facehil.firmware.stopwatch import Lap

_TOLERANCE = 0.01


class FirmwareBudgetKeywords(Topic):
    tag = "own firmware"

    def __init__(self, rig: Rig) -> None:
        super().__init__(rig)
        self._lap: Lap | None = None

    @keyword
    def measure_first_call(self, function: str, limit_instructions: int = LIMIT_INSTRUCTIONS) -> Cost:
        """Returns the cost of a function's first call after power-on, with its callees and interrupts.

        The firmware gets no input meanwhile, and starts afresh afterwards. A cost has ``cycles`` and
        ``instructions``; the cycles come from the Cortex-M4 timing model.
        """
        self.rig.abandon_recording()
        return self.rig.firmware.measure_first_call(function, limit_instructions)

    @keyword
    def measure_reply_to_bytes(self, request: bytes | str, timeout: timedelta = TIMEOUT) -> Cost:
        """Sends bytes, and returns the cost from the last of them to the reply's first byte.

        The reply is left for `Expect Bytes`.
        """
        self.rig.abandon_recording()
        return self.rig.firmware.measure_reply(as_bytes(request), timeout.total_seconds())

    @keyword
    def measure_reply_to_line(self, text: str, end: str = "\n", timeout: timedelta = TIMEOUT) -> Cost:
        """`Measure Reply To Bytes`, for a line of text."""
        self.rig.abandon_recording()
        return self.rig.firmware.measure_reply((text + end).encode(), timeout.total_seconds())

    @keyword
    def start_measuring(self, start: str | None = None, end: str | None = None) -> None:
        """Traces the firmware until `Stop Measuring`.

        With ``start`` alone, it times that function's calls. With ``end`` too, it times the way from one to
        the other; each is a function, a label or an address. With neither, it times all that runs.

        | `Start Measuring` | classify |
        | `Send Line` | go |
        | `Expect Line` | done |
        | ${cost} = | `Stop Measuring` |
        """
        self.rig.abandon_recording()
        self._lap = self.rig.recording.enter_context(self.rig.firmware.measure(start, end))

    @keyword
    def stop_measuring(self) -> Cost:
        """Returns the cost of the costliest run since `Start Measuring`, and fails if there was none."""
        if self._lap is None:
            raise FacehilError("Nothing is being measured. Use `Start Measuring` first.")
        lap, self._lap = self._lap, None
        self.rig.recording.close()
        return lap.cost

    @keyword
    def cycles_should_be_at_most(
        self, cost: Cost, budget: int, name: str = "", tolerance: float = _TOLERANCE
    ) -> None:
        """Puts a cost and its profile in the report, and fails if it is over the budget.

        `Nothing Should Be Worse Than The Baseline` also fails if it has grown by more than ``tolerance``,
        a fraction. Give a ``name`` to tell two costs of the same function apart.
        """
        from facehil.profile.views import write_profile

        if not isinstance(cost, Cost):
            raise FacehilError(f"The first argument must be what a Measure keyword returned, not {cost!r}.")
        cost, link = replace(cost, what=name or cost.what), ""
        if cost.profile:
            page, link = self.rig.recorder.page(f"{self._page_name(cost.what)}/profile.html")
            write_profile(cost.profile, page.parent, cost.what, f"Target {self.rig.target.name}.")
        runs = f", the costliest of {cost.runs:,} runs" if cost.runs > 1 else ""
        self._check(
            cost, budget, tolerance, link, f"{cost.instructions:,} instructions on a Cortex-M4{runs}."
        )

    @keyword
    def flash_should_be_at_most(self, budget: int, tolerance: float = _TOLERANCE) -> None:
        """Checks the bytes of code, constants and first values, as `Cycles Should Be At Most` does cycles."""
        self._check(self.rig.firmware.flash(), budget, tolerance, self._footprint_page())

    @keyword("SRAM Should Be At Most")
    def sram_should_be_at_most(self, budget: int, tolerance: float = _TOLERANCE) -> None:
        """Checks the bytes of variables and reserved stacks. It needs an ELF."""
        self._check(self.rig.firmware.sram(), budget, tolerance, self._footprint_page())

    @keyword
    def stack_should_be_at_most(
        self, budget: int, array: str | None = None, tolerance: float = _TOLERANCE
    ) -> None:
        """Checks the most bytes that the main stack, or the one in ``array``, has held since `Boot Firmware`.

        | `Stack Should Be At Most` | 512 |
        | `Stack Should Be At Most` | 900 | array=z_main_stack |
        """
        reading = self.rig.firmware.stack(array)
        self._check(reading, budget, tolerance, "", reading.hint)

    def _check(self, reading: Reading, budget: int, tolerance: float, page: str, remark: str = "") -> None:
        self.rig.check(
            f"{suite_name()}: {reading.what}",
            Measurement(reading.value, reading.parts, page=page, remark=remark),
            title=reading.what,
            unit=reading.unit,
            at_most=budget,
            better="lower",
            tolerance=tolerance,
        )

    def _footprint_page(self) -> str:
        from facehil.footprint import measure_footprint
        from facehil.footprint.views import write_footprint_page

        image = self.rig.firmware.image
        if is_hex(image):
            return ""
        page, link = self.rig.recorder.page(f"{self._page_name('footprint')}.html")
        write_footprint_page(measure_footprint(image), page)
        return link

    def _page_name(self, what: str) -> str:
        digest = hashlib.sha256(repr((suite_name(), self.rig.firmware.image.name, what)).encode()).hexdigest()
        return f"{re.sub(r'[^a-z0-9]+', '-', what.lower())[:40].strip('-')}-{digest[:8]}"
