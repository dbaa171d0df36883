"""Runs a test image to its end."""

import signal
from collections import defaultdict
from collections.abc import Callable
from ctypes import c_int32
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Self

from facehil.elf import Elf
from facehil.elf.c_types import VOID, prototype
from facehil.elf.image_file import elf_of
from facehil.errors import FacehilError, FirmwareError
from facehil.firmware.console import growing_steps
from facehil.firmware.unit_tests import Results, UnitTest
from facehil.targets.capabilities import HasProbe, ModelsTheChip, VirtualTime
from facehil.targets.diagnosis import Examiner
from facehil.targets.diagnosis.halts import fatal_error
from facehil.targets.renode.probe import LR, MOST_UNREAD_BYTES, SP, Probe
from facehil.util.text import LineSplitter

if TYPE_CHECKING:
    from facehil.firmware.debugger import Debugger
    from facehil.firmware.firmware import Firmware

TIME_LIMIT_S = 60
TIME_LIMIT_STATUS, CRASH_STATUS = 124, 125
_NEXT_GROUP_S = 1.0  # how long after Unity's closing line another group of tests may take to show
_SILENCE_S, _LONGEST_DRAIN_S = 0.02, 2.0
_MAIN_UNSEEN = "main was never called. If it is inlined, its return cannot be seen: mark it noinline."
_MOST_KEPT_BYTES = 16 << 20


@dataclass(frozen=True)
class Run:
    status: int  # 0, the firmware's own, 1 for a failed test, TIME_LIMIT_STATUS or CRASH_STATUS
    cause: str  # how it ended, in words
    output: str = field(repr=False)
    tests: list[UnitTest] = field(repr=False)
    is_explained_by_tests: bool = field(repr=False)  # nothing is wrong but those that failed
    has_results: bool = field(repr=False)  # of Unity or ztest, if only their closing line

    def of_unit_tests(self) -> "Run":
        """Failed if it has printed no results, since a test image's status may say nothing of them."""
        if self.has_results or self.status:
            return self
        cause = f"{self.cause} It printed no results of Unity or ztest."
        return replace(self, status=1, cause=cause, is_explained_by_tests=False)

    def check(self) -> Self:
        """Raises unless the status is 0."""
        if self.status:
            failed = (f"{test.name}: {test.message}" for test in self.tests if test.status == "fail")
            raise FirmwareError("\n".join([self.cause, *failed]))
        return self


class Runner:
    def __init__(
        self, firmware: "Firmware", on_output: Callable[[bytes], object] | None, debugger: "Debugger | None"
    ) -> None:
        self._firmware, self._target = firmware, firmware.target
        self._on_output, self._debugger = on_output, debugger
        self._examiner = Examiner(self._target, firmware.image)
        self._probe = self._target.probe if isinstance(self._target, HasProbe) else None
        self._elf = elf_of(firmware.image)
        self._output = bytearray()
        self._splitters = defaultdict[int, LineSplitter](LineSplitter)
        self._results = defaultdict[int, Results](Results)
        self._exits: list[tuple[int, str]] = []  # each status with its cause, from main's to `_exit`'s
        self._awaits_main = False
        self._is_exiting = False  # exit's handlers are running

    def run(self, timeout_s: float) -> Run:
        if not timeout_s > 0:
            raise FacehilError(f"The time limit must be more than 0 s, not {timeout_s:g}.")
        if self._probe:
            self._probe.parks_on_loss = True  # or a flood would take minutes to reach the step's end
        if self._probe and self._elf:
            self._watch_for_the_end(self._probe, self._elf)
        if self._debugger:
            self._debugger.halt_now()
        status, cause = self._run_until_the_end(timeout_s)
        if self._debugger and status:
            self._debugger.halt(signal.SIGSEGV if status == CRASH_STATUS else signal.SIGALRM, cause)
        if status != TIME_LIMIT_STATUS:
            self._drain_output()
        if self._probe:
            self._probe.unwatch()
            self._probe.ignore_uarts()
        run = self._conclude(status, cause)
        if self._debugger:
            self._debugger.report_exit(run.status)
        return run

    def _run_until_the_end(self, timeout_s: float) -> tuple[int, str]:
        """The status and cause of a bad end, or 0."""
        closed_for_s = 0.0
        for step_s in growing_steps(timeout_s):
            self._listen(step_s)
            if self._debugger and self._debugger.was_killed:
                return CRASH_STATUS, "gdb has killed the run."
            if self._exit() or self._best.is_final:
                return self._crash_on_the_way()
            closed_for_s = closed_for_s + step_s if self._best.is_closed else 0
            if crash := self._examiner.find_crash():
                ends_in_bkpt = self._best.is_closed and "BKPT" in crash.message
                return (0, "") if ends_in_bkpt else (CRASH_STATUS, self._examiner.diagnose())
            if self._best.is_closed and (closed_for_s >= _NEXT_GROUP_S or self._is_idle_for_ever()):
                return 0, ""
            if self._debugger:
                self._debugger.poll()
        if self._best.is_closed:
            return 0, ""
        cause = f"The firmware did not end within {timeout_s:g} s. {self._examiner.diagnose()}"
        return TIME_LIMIT_STATUS, f"{cause} {_MAIN_UNSEEN}" if self._awaits_main else cause

    def _crash_on_the_way(self) -> tuple[int, str]:
        """One that the firmware ran on from. What the core does after the end is no part of the run."""
        has_faulted = isinstance(self._target, ModelsTheChip) and self._target.fault_before_reset()
        crash = self._examiner.find_overflow() or (self._examiner.find_crash() if has_faulted else None)
        return (CRASH_STATUS, crash.message) if crash else (0, "")

    def _drain_output(self) -> None:
        """A UART's interrupt or DMA may still be sending."""
        for _ in range(round(_LONGEST_DRAIN_S / _SILENCE_S)):
            if not self._listen(_SILENCE_S):
                break
        for source, splitter in self._splitters.items():
            for line in splitter.feed(b"\n"):
                self._results[source].feed(line)

    def _conclude(self, status: int, cause: str) -> Run:
        results, is_whole = self._best, not status
        if is_whole:
            status, cause = self._exit() or (0, "The tests have ended.")
            core = self._examiner.snapshot() if status else None
            if core and (fatal := fatal_error(core)):  # as abort ends in _exit
                cause = f"{cause} {fatal.message}"
            if (results.tests or results.running) and not results.is_closed:
                status, cause, is_whole = status or 1, f"{cause} Its tests had not ended.", False
        results.cut_short(cause)
        if failed := sum(test.status == "fail" for test in results.tests):
            cause = f"{cause} {failed} of {len(results.tests)} tests failed."
        elif any(each.reports_failure for each in self._results.values()):
            status, cause = status or 1, f"{cause} It reports a failure."
        status = status or int(failed > 0)
        if status and self._probe:
            cause = f"{cause} {self._probe.semihosting.refusal}".rstrip()
        output = self._output.decode(errors="replace")
        is_explained = not status or (is_whole and failed > 0)
        return Run(
            status, cause, output, results.tests, is_explained, bool(results.tests) or results.is_closed
        )

    @property
    def _best(self) -> Results:
        """Firmware may print the same on several channels."""
        return max(
            self._results.values(),
            key=lambda each: (len(each.tests), bool(each.running), each.is_closed),
            default=Results(),
        )

    def _listen(self, duration_s: float) -> bool:
        if self._probe and isinstance(self._target, VirtualTime):
            self._target.run_for(duration_s)
            pieces = self._probe.take_output()
            if self._probe.has_lost_output:
                raise FacehilError(
                    f"The firmware printed more than the limit of {MOST_UNREAD_BYTES >> 20} MiB at once, so "
                    f"some of it is lost. {self._examiner.diagnose()}"
                )
        else:
            pieces = [(0, self._firmware.listen(duration_s))]
        for source, data in pieces:
            self._output += data
            if self._on_output:
                self._on_output(data)
            for line in self._splitters[source].feed(data):
                self._results[source].feed(line)
        del self._output[:-_MOST_KEPT_BYTES]
        return any(data for _, data in pieces)

    def _exit(self) -> tuple[int, str] | None:
        """The first status that is not 0, since start-up code may pass on none."""
        exits = list(self._exits)
        if self._probe and (status := self._probe.semihosting.exit_status) is not None:
            exits.append((status, f"The firmware has exited with status {status}."))
        elif self._is_exiting:
            return None
        return next((each for each in exits if each[0]), exits[0] if exits else None)

    def _is_idle_for_ever(self) -> bool:
        """A loop that sleeps may be that of an RTOS, whose threads have more to do."""
        loop = core.code.dead_loop(core.pc) if (core := self._examiner.snapshot()) else []
        return [instruction.mnemonic for instruction in loop] in (["b"], ["nop", "b"])

    def _watch_for_the_end(self, probe: Probe, elf: Elf) -> None:
        names = ("main", "exit", "_exit", "_Exit")
        found = {name: s.address for name in names if (s := elf.find_symbol(name)) and s.kind == "function"}

        def status() -> int:
            return c_int32(*probe.read_registers([0])).value

        def mains_status() -> int:
            declared = prototype(elf, elf.symbol("main"))
            return 0 if declared and declared.result is VOID else status()

        def on_exit(name: str) -> bool:
            self._exits.append((status(), f"The firmware has called {name}({status()})."))
            self._is_exiting = name == "exit" and "_exit" in found
            return True

        def on_return(sp: int) -> bool:
            if has_returned := probe.read_registers([SP]) == (sp,):
                value = mains_status()
                self._exits.append((value, f"main has returned {value}."))
            return has_returned

        def on_main() -> bool:
            self._awaits_main = False
            sp, lr = probe.read_registers([SP, LR])
            probe.watch(lr & ~1, partial(on_return, sp))
            return False  # after a reset, it may be called from elsewhere

        self._awaits_main = "main" in found or elf.debug.mentions("main")
        for name, address in found.items():
            probe.watch(address, on_main if name == "main" else partial(on_exit, name))
