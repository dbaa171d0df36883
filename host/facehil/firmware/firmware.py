"""The Python face of the harness for firmware that knows nothing of it."""

import logging
import re
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, overload

from facehil.chip import load_board
from facehil.elf import Elf
from facehil.elf.image_file import elf_of, read_blocks
from facehil.errors import FacehilError, FirmwareError, NotMeasurableError
from facehil.firmware.aapcs import Argument, encode_variable
from facehil.firmware.calls import START_UP_S, Returned, call_function
from facehil.firmware.chips import choose_chip
from facehil.firmware.console import TIMEOUT_S, Console, Describer, growing_steps
from facehil.firmware.memory import StackRecord, memory_use, stack_use
from facehil.firmware.readings import Cost, Detail, Reading
from facehil.firmware.running import TIME_LIMIT_S, Run, Runner
from facehil.firmware.threads import heap_use, read_threads, thread_stack_use
from facehil.firmware.wiring import Wiring
from facehil.profile.interrupts import FIRST_IRQ, Interrupts
from facehil.profile.rtos import Thread
from facehil.targets import open_target
from facehil.targets.base import REPLY_START, Answer, Exchange, Target, room_bytes
from facehil.targets.capabilities import (
    CallsFunctions,
    CountsResets,
    Finding,
    HasBench,
    HasProbe,
    require_calls,
    require_memory,
    require_tracing,
)
from facehil.targets.diagnosis import Examiner
from facehil.util.text import printable

if TYPE_CHECKING:
    from facehil.firmware.debugger import Debugger
    from facehil.firmware.realtime import RealTime
    from facehil.firmware.stopwatch import Lap, Stopwatch

LIMIT_INSTRUCTIONS = 1_000_000_000
_SWEEP_START_UP_S = 0.1
_FAULT_HANDLER_S = 0.1  # how long past the end of a run a fault's handler may take to return
_MOST_READ_BYTES = 16 << 20


class Firmware(Wiring):
    """Boots an ELF or Intel HEX file. In Renode it runs only while a call waits for it, in virtual time.

    `platform` names a board, a .repl file or one of Renode's platforms; `uart`, `baud` and `chip` replace the
    board's. `target` is a name, or an open Target, which is then left open. `wait_states` and `accelerator`
    go to the timing model. With `boot=False`, the image is taken to be on the target already.
    `vector_table` is the symbol or address of the table to start from, if not the image's lowest.
    `describe_traffic` puts the UART's bytes into words, for those that must not appear in a report.
    `host_folder` is the only one whose files semihosting may use.
    """

    def __init__(
        self,
        image: str | Path,
        platform: str | Path | None = None,
        uart: str | None = None,
        *,
        baud: int | None = None,
        target: str | Target = "renode",
        chip: str | Path | None = None,
        wait_states: int | None = None,
        accelerator: bool | None = None,
        vector_table: str | int | None = None,
        boot: bool = True,
        describe_traffic: Describer | None = None,
        host_folder: str | Path | None = None,
    ) -> None:
        self.image = Path(image)
        read_blocks(self.image)  # a bad file is refused before an emulator starts
        if baud is not None and not 10 <= baud < 2**32:
            raise FacehilError(f"The baud rate cannot be {baud}.")
        if host_folder is not None and not Path(host_folder).is_dir():
            raise FacehilError(f"The host folder {host_folder} is not a folder.")
        self._named_uart, self._named_baud = uart, baud
        self._elf = elf_of(self.image)
        board = load_board(platform)
        self.board = replace(
            board,
            uart=uart or board.uart,
            baud=baud or board.baud,
            chip=choose_chip(self.image, chip, board if platform else None),
            wait_states=board.wait_states if wait_states is None else wait_states,
            accelerator=board.accelerator if accelerator is None else accelerator,
            vector_table=board.vector_table if vector_table is None else vector_table,
        )
        self._stack_record = StackRecord()
        self._notes: dict[Finding, None] = {}
        with ExitStack() as owned:
            self.target = owned.enter_context(open_target(target)) if isinstance(target, str) else target
            self._examiner = Examiner(self.target, self.image)
            self._booted = None if boot else self.target.board
            self._console = Console(self.target, self.diagnose, self._has_stopped, describe_traffic)
            if isinstance(self.target, HasBench) and boot:
                self.target.bench.unwire()
            if isinstance(self.target, HasProbe):
                self.target.probe.host_folder = Path(host_folder).resolve() if host_folder else None
            if boot:
                self.power_cycle()
            elif running := self.target.board:
                self.board = replace(running, chip=self.board.chip if chip or platform else running.chip)
            self._owned = owned.pop_all()

    def power_cycle(self) -> None:
        """Load the image afresh."""
        self.notes()
        self.target.boot(self.image, self.board)
        self._booted = self.target.board
        self.board = self.target.board or self.board  # QEMU has only some boards
        self._console.unread.clear()
        self._examiner = Examiner(self.target, self.image)
        self._stack_record = StackRecord()
        self._last_wait = None

    def twin_on(self, target: Target) -> "Firmware":
        """The same image and board, booted on another target."""
        twin = Firmware(self.image, target=target, boot=False)
        twin.board, twin._booted = self.board, None
        twin.power_cycle()
        return twin

    def reset(self) -> None:
        """Pull the reset line. Flash and SRAM keep their content, and unread bytes are dropped."""
        self._stack_record.keep(self.target)
        self.notes()
        self.target.reset()
        self._console.unread.clear()
        self._examiner = Examiner(self.target, self.image)

    def run_for(self, duration_s: float) -> None:
        """Let it run, and fail if it has then crashed, or spins for ever with interrupts off."""
        for step_s in growing_steps(duration_s):
            self._run_unless_crashed(step_s)
        for step_s in growing_steps(_FAULT_HANDLER_S):
            if self._examiner.open_fault:
                self._run_unless_crashed(step_s)
        if self._examiner.open_fault or self._examiner.find_hang():
            raise FirmwareError(self.diagnose())

    def run_to_end(
        self,
        timeout_s: float = TIME_LIMIT_S,
        on_output: Callable[[bytes], object] | None = None,
        debugger: "Debugger | None" = None,
    ) -> Run:
        """Run a test image from reset, until it exits, its tests have ended, it crashes or the time is up."""
        if isinstance(self.target, HasProbe):
            if isinstance(self.target, CallsFunctions) and not self.target.is_at_reset():
                self.power_cycle()
            self.target.probe.listen_to_uarts(self._named_uart or "", at_any_rate=not self._named_baud)
        return Runner(self, on_output, debugger).run(timeout_s)

    def diagnose(self) -> str:
        """A sentence on where the core is, or on how it crashed."""
        return self._examiner.diagnose()

    def notes(self) -> list[Finding]:
        """What the firmware has used that has no model, and its likely mistakes, over all its starts."""
        if self._booted and self._booted is self.target.board:  # or another image has taken the target
            with suppress(FacehilError, OSError):  # the emulator has gone, and that has its own error
                self._notes |= dict.fromkeys(self._examiner.notes())
        return list(self._notes)

    def describe_state(self) -> str:
        """Where the core is, and the UART's last traffic. For a failure's message, so it never fails."""
        try:
            place = self.diagnose()
        except (FacehilError, OSError) as error:
            place = str(error)
        return f"{place}\n{self._console.describe_traffic()}"

    def send(self, data: bytes) -> None:
        """At the baud rate. A UART that is not yet turned on drops them, so wait for the firmware first."""
        if isinstance(self.target, CountsResets):
            self._examiner.resets_excused = self.target.resets()  # those asked for are no boot loop
        self._console.send(data)

    def send_line(self, text: str, end: str = "\n") -> None:
        self.send((text + end).encode())

    def exchange(self, exchanges: Sequence[Exchange], paced: bool = True) -> list[Answer]:
        """Many requests and replies in one call to the target, up to the first that is not complete.

        Bytes that have come already are no part of a reply. Unpaced is quicker, but cannot be timed.
        """
        self._stack_record.has_gaps |= not paced
        return self._console.exchange(exchanges, paced)

    def listen(self, duration_s: float) -> bytes:
        """Let it run, and take all the bytes that are still unread."""
        self._console.listen(duration_s)
        return self._console.take(len(self._console.unread))

    def expect(self, data: bytes, timeout_s: float = TIMEOUT_S) -> bytes:
        """Wait for these bytes, and return them with all that came before."""
        return self._console.expect(data, timeout_s)

    def read(self, count: int, timeout_s: float = TIMEOUT_S) -> bytes:
        return self._console.read(count, timeout_s)

    def expect_line(self, line: str | re.Pattern[str], timeout_s: float = TIMEOUT_S) -> re.Match[str]:
        """Wait for a line that equals the text, or in which the pattern is found, and skip earlier ones."""
        return self._console.expect_line(line, timeout_s)

    @overload
    def request(self, data: bytes | str, expect: bytes, timeout_s: float = ...) -> bytes: ...

    @overload
    def request(
        self, data: bytes | str, expect: str | re.Pattern[str], timeout_s: float = ...
    ) -> re.Match[str]: ...

    def request(
        self, data: bytes | str, expect: bytes | str | re.Pattern[str], timeout_s: float = TIMEOUT_S
    ) -> bytes | re.Match[str]:
        """Send bytes, or a line, and wait for bytes or a line. Nothing printed before can match."""
        self._console.wait_for_silence()
        self._console.drop_unread()
        self.send(f"{data}\n".encode() if isinstance(data, str) else data)
        if isinstance(expect, bytes):
            return self.expect(expect, timeout_s)
        return self.expect_line(expect, timeout_s)

    def call(
        self,
        function: str,
        *arguments: Argument,
        timed: bool = True,
        limit_instructions: int = LIMIT_INSTRUCTIONS,
    ) -> Returned:
        """From wherever the core is, to which it then goes back. Firmware that has not run starts up first.

        For a pointer, give an address, a symbol's name or bytes. A bytearray or array gets the changes.
        """
        target, elf = require_calls(self.target), self._symbols()
        self._start_up()
        self._stack_record.has_gaps |= not timed
        returned = call_function(target, elf, function, arguments, timed, limit_instructions, self.diagnose)
        if crash := self._examiner.find_crash():
            raise FirmwareError(f"After the call of {function}: {crash.message}")
        return returned

    def measure_call(self, function: str, *arguments: Argument, **options: Any) -> Cost:
        """The cost and profile of `call`."""
        self._start_up()
        with self._stopwatch("profile").lap(None, None, is_real_time=False) as lap:
            lap.what, lap.is_of_calls = f"Call of {function}", True
            lap.spans.append(self.call(function, *arguments, **options).span)
        return lap.cost

    def write_symbol(self, name: str, value: float) -> None:
        """A number, as the variable's type holds it. `write_bytes` writes any other value."""
        self.write_bytes(name, encode_variable(self._symbols(), name, value))

    def write_bytes(self, place: str | int, content: bytes) -> None:
        """At a symbol or an address. Firmware that has not run starts up first."""
        target = require_calls(self.target)
        if isinstance(place, str):
            symbol = self._symbols().symbol(place)
            if symbol.size_bytes and len(content) > symbol.size_bytes:
                raise FacehilError(
                    f"{place} has {symbol.size_bytes:,} bytes, so {len(content):,} do not fit."
                )
            place = symbol.address
        if max(len(content), 1) > room_bytes(target.memories, place):
            raise FacehilError(f"No memory holds {len(content):,} bytes at {place:#010x}.")
        self._start_up()
        target.write_memory(place, content)

    def read_symbol(self, name: str, signed: bool = False) -> int:
        """An integer variable's value. `read_bytes` reads any other."""
        content = self.read_bytes(name)
        if len(content) not in (1, 2, 4, 8):
            raise FacehilError(f"{name} has {len(content):,} bytes, so it is no integer. Read it as bytes.")
        return int.from_bytes(content, "little", signed=signed)

    def read_bytes(self, place: str | int, size_bytes: int | None = None) -> bytes:
        """At a symbol, by default all of it, or at an address."""
        if isinstance(place, str):
            symbol = self._symbols().symbol(place)
            address, size_bytes = symbol.address, size_bytes or symbol.size_bytes
        else:
            address = place
        if not size_bytes or not 0 < size_bytes <= _MOST_READ_BYTES:
            raise FacehilError(
                f"Say how many bytes to read at {address:#010x}, from 1 to {_MOST_READ_BYTES:,}."
            )
        if not 0 <= address <= 2**32 - size_bytes:
            raise FacehilError(f"{address:#x} is no 32-bit address.")
        return require_memory(self.target).read_memory(address, size_bytes)

    def flash(self) -> Reading:
        return memory_use(self.image, "flash")

    def sram(self) -> Reading:
        return memory_use(self.image, "sram")

    def stack(self, array: str | None = None, *, thread: str | None = None) -> Reading:
        """The most that the main stack, the one in this array, or this thread's has held since power-on."""
        if array and thread:
            raise FacehilError("Name the stack's array or its thread, not both.")
        if self._elf is None:
            raise NotMeasurableError("A HEX file does not say where its stacks are. Give the ELF.")
        if overflow := self._examiner.find_overflow():
            raise FirmwareError(overflow.message)
        if thread:
            extents = [] if self._stack_record.has_gaps else self._stack_record.extents(self.target)
            return thread_stack_use(self.target, self._elf, thread, extents)
        return stack_use(self.target, self._elf, self.board.vector_table, array, self._stack_record)

    def heap(self) -> Reading:
        """The most that the heap has held since start-up."""
        if self._elf is None:
            raise NotMeasurableError("A HEX file does not say where its heap is. Give the ELF.")
        return heap_use(self.target, self._elf)

    def threads(self) -> list[Thread]:
        """The RTOS's threads as they are now."""
        return read_threads(self.target, self._elf)

    def raise_interrupt(self, name: str) -> None:
        """Make it pending, as its peripheral would."""
        irq = Interrupts(self.board, self._elf).number(name) - FIRST_IRQ
        if irq < 0:
            raise FacehilError(f"{name} is the core's own exception. Name a peripheral's interrupt.")
        require_tracing(self.target).pend_interrupt(irq)

    def measure(
        self, start: str | None = None, end: str | None = None, detail: Detail | None = None
    ) -> AbstractContextManager["Lap"]:
        """Times what runs in the `with` block: the calls of `start`, from `start` to `end`, or all of it.

        With no `detail` and no `start`, the cost has a profile unless the block is very long.
        """
        return self._stopwatch(detail).lap(start, end)

    def sweep(
        self,
        stimulus: Callable[[], object],
        period_s: float,
        prepare: Callable[[], object] | None = None,
        runs: int = 16,
        seed: int = 0,
    ) -> "RealTime":
        """Each run boots afresh, calls `prepare`, and measures `stimulus` at another point of the period.

        By default it prepares by running for 100 ms. The result gives the worst run's real-time figures.
        """
        require_tracing(self.target)
        from facehil.firmware.sweep import sweep

        return sweep(
            self, stimulus, period_s, prepare or (lambda: self.run_for(_SWEEP_START_UP_S)), runs, seed
        )

    def measure_reply(self, request: bytes, timeout_s: float = TIMEOUT_S) -> Cost:
        """From the request's last byte to the reply's first. The reply is left to be expected."""
        if not request:
            raise FacehilError("A request needs at least one byte.")
        stopwatch, words = self._stopwatch("profile"), self._console.describe("sent", request)
        self._console.wait_for_silence()
        with stopwatch.lap(None, None, is_real_time=False) as lap:
            (answer,) = self.exchange([Exchange(request, count=REPLY_START, timeout_s=timeout_s)])
            self._console.unread += answer.received
            if answer.instructions is None:
                raise FirmwareError(f"No reply came to {words} within {timeout_s:g} s. {self.diagnose()}")
            lap.what = f"Reply to {words}"
            lap.add_reply(answer)
        return lap.cost

    def measure_first_call(
        self, function: str, limit_instructions: int = LIMIT_INSTRUCTIONS, detail: Detail = "profile"
    ) -> Cost:
        """Its first call after power-on, with no input. The firmware then starts afresh."""
        stopwatch = self._stopwatch(detail)
        try:
            return stopwatch.first_call(function, limit_instructions)
        finally:
            self.power_cycle()

    def close(self) -> None:
        self._owned.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: object, *_: object) -> None:
        """With no report to hold them, the notes go to the log, which is standard error by default."""
        for note in () if error_type else self.notes():
            logging.getLogger("facehil").warning("Note: %s", printable(note.text))
        self.close()

    def _start_up(self) -> None:
        """Until then variables are yet to be cleared, and clocks and the FPU to be turned on."""
        if require_calls(self.target).is_at_reset():
            self.run_for(START_UP_S)

    def _run_unless_crashed(self, duration_s: float) -> None:
        self._console.listen(duration_s)
        if self._examiner.find_crash():
            raise FirmwareError(self.diagnose())

    def _has_stopped(self) -> bool:
        crash = self._examiner.find_crash()
        return crash is not None and crash.stopped

    def _symbols(self) -> Elf:
        if self._elf is None:
            raise FacehilError(
                f"{self.image} is a HEX file, which has no symbols. Give the ELF, or an address."
            )
        return self._elf

    def _stopwatch(self, detail: Detail | None) -> "Stopwatch":
        require_tracing(self.target)
        from facehil.firmware.stopwatch import Stopwatch

        return Stopwatch(self.target, self.board, self.image, self._elf, detail)
