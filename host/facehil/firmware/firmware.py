"""The Python face of the harness for firmware that knows nothing of it."""

import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Self

from facehil.chip import Board, Region, load_chip
from facehil.elf import Elf, read_elf
from facehil.elf.image_file import is_hex, read_layout
from facehil.errors import FacehilError, FirmwareError, NotMeasurableError
from facehil.firmware.console import Console, growing_steps, show
from facehil.firmware.memory import memory_use, paint_stacks, stack_use
from facehil.firmware.readings import Cost, Reading
from facehil.targets import open_target
from facehil.targets.base import DEFAULT_BAUD, Exchange, Target, wire_time_s
from facehil.targets.diagnosis import diagnose, find_crash
from facehil.targets.renode import DEFAULT_PLATFORM, RenodeTarget
from facehil.targets.renode.platforms import find_platform

if TYPE_CHECKING:
    from facehil.firmware.stopwatch import Lap, Stopwatch

TIMEOUT_S = 1.0
LIMIT_INSTRUCTIONS = 1_000_000_000
_MOST_READ_BYTES = 16 << 20


class Firmware:
    """Boots an ELF or Intel HEX file. In Renode it runs only while a call waits for it, in virtual time.

    `platform` is a .repl file or the name of one of Renode's; by default the NUCLEO-F401RE, with `usart2`.
    `target` is a name, or an open Target, which is then left open. `chip` and `wait_states` go to the timing
    model. With `boot=False`, the image is taken to be on the target already.
    """

    def __init__(
        self,
        image: str | Path,
        platform: str | Path | None = None,
        uart: str | None = None,
        *,
        baud: int = DEFAULT_BAUD,
        target: str | Target = "renode",
        chip: str | Path = "stm32f401re",
        wait_states: int | None = None,
        boot: bool = True,
    ) -> None:
        self.image = Path(image)
        read_layout(self.image)  # a bad file is refused before an emulator starts
        if baud < 10:
            raise FacehilError(f"The baud rate cannot be {baud}.")
        self._elf = None if is_hex(self.image) else read_elf(self.image)
        self._chip, self._wait_states = load_chip(chip), wait_states
        self._platform, self._uart, self._baud = platform, uart, baud
        self._has_uart = True
        self.board = Board(Path(platform or DEFAULT_PLATFORM).stem)
        self._painted: list[Region] = []
        self._resets_excused = 0
        with ExitStack() as owned:
            self.target = owned.enter_context(open_target(target)) if isinstance(target, str) else target
            self._console = Console(self.target, self.diagnose, self._crash)
            if boot:
                self.power_cycle()
            elif isinstance(self.target, RenodeTarget):
                self._has_uart, self._baud = bool(self.target.uart), self.target.baud
            self._owned = owned.pop_all()

    def power_cycle(self) -> None:
        """Load the image afresh."""
        with self._on_our_platform():
            self.target.boot(self.image)
        self._console.unread.clear()
        self._resets_excused = 0
        if self._elf and isinstance(self.target, RenodeTarget):
            self._painted = paint_stacks(self.target, self._elf)

    def reset(self) -> None:
        """Pull the reset line. Flash and SRAM keep their content, and unread bytes are dropped."""
        self.target.reset()
        self._console.unread.clear()
        self._resets_excused = 0

    def run_for(self, duration_s: float) -> None:
        """Let it run, and fail if it has then faulted, overflowed a stack or gone into a boot loop."""
        for step_s in growing_steps(duration_s):
            if isinstance(self.target, RenodeTarget) and not self._has_uart:
                self.target.monitor(f'emulation RunFor "{step_s:.6f}"')
            else:
                self._console.listen(step_s)
            if crash := self._crash():
                raise FirmwareError(crash)

    def diagnose(self) -> str:
        """A sentence on where the core is, or on how it crashed."""
        return diagnose(self.target, self.image, self._resets_excused)

    def describe_state(self) -> str:
        """Where the core is, and the UART's last traffic. For a failure's message, so it never fails."""
        try:
            place = self.diagnose()
        except FacehilError as error:
            place = str(error)
        return f"{place}\n{self._console.describe_traffic()}"

    def send(self, data: bytes) -> None:
        """At the baud rate. A UART that is not yet turned on drops them, so wait for the firmware first."""
        with suppress(NotMeasurableError):
            self._resets_excused = self.target.resets()  # restarts that were asked for are no boot loop
        self._console.send(data)

    def send_line(self, text: str, end: str = "\n") -> None:
        self.send((text + end).encode())

    def expect(self, data: bytes, timeout_s: float = TIMEOUT_S) -> bytes:
        """Wait for these bytes, and return them with all that came before."""
        return self._console.expect(data, timeout_s)

    def read(self, count: int, timeout_s: float = TIMEOUT_S) -> bytes:
        return self._console.read(count, timeout_s)

    def expect_line(self, line: str | re.Pattern[str], timeout_s: float = TIMEOUT_S) -> re.Match[str]:
        """Wait for a line that equals the text, or in which the pattern is found, and skip earlier ones."""
        return self._console.expect_line(line, timeout_s)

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
        return self.target.read_memory(address, size_bytes)

    def flash(self) -> Reading:
        return memory_use(self.image, "flash")

    def sram(self) -> Reading:
        return memory_use(self.image, "sram")

    def stack(self, array: str | None = None) -> Reading:
        """The most that the main stack, or the one in this array, has held since power-on."""
        if self._elf is None:
            raise NotMeasurableError("A HEX file does not say where its stacks are. Give the ELF.")
        return stack_use(self.target, self.image, self._elf, array, self._painted)

    def measure(self, start: str | None = None, end: str | None = None) -> AbstractContextManager["Lap"]:
        """Times what runs in the `with` block: the calls of `start`, from `start` to `end`, or all of it."""
        return self._stopwatch().lap(start, end)

    def measure_reply(self, request: bytes, timeout_s: float = TIMEOUT_S) -> Cost:
        """From the request's last byte to the reply's first. The reply is left to be expected."""
        from facehil.timing import Span

        if not request:
            raise FacehilError("A request needs at least one byte.")
        stopwatch = self._stopwatch()
        self.send(request[:-1])
        self._console.listen(wire_time_s(2, self._baud))  # what came before is no part of the reply
        with stopwatch.lap(None, None) as lap:
            answer = self._console.exchange([Exchange(request[-1:], count=1, timeout_s=timeout_s)])[0]
            self._console.unread += answer.received
            if answer.started_at_instruction is None or answer.instructions is None:
                raise FirmwareError(
                    f"No reply came to {show(request)} within {timeout_s:g} s. {self.diagnose()}"
                )
            lap.what = f"Reply to {show(request)}"
            lap.spans.append(Span(answer.started_at_instruction, answer.instructions))
        return lap.cost

    def measure_first_call(self, function: str, limit_instructions: int = LIMIT_INSTRUCTIONS) -> Cost:
        """Its first call after power-on, with no input. The firmware then starts afresh."""
        stopwatch = self._stopwatch()
        try:
            with self._on_our_platform():
                return stopwatch.first_call(function, limit_instructions)
        finally:
            self.power_cycle()

    def close(self) -> None:
        self._owned.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @contextmanager
    def _on_our_platform(self) -> Iterator[None]:
        """Only while it boots, since others may use the target after us."""
        if not isinstance(target := self.target, RenodeTarget):
            yield
            return
        before = target.platform, target.uart, target.baud
        platform = find_platform(self._platform or DEFAULT_PLATFORM)
        uart = self._uart or ("usart2" if platform == DEFAULT_PLATFORM else None)
        target.platform, target.uart, target.baud, self._has_uart = platform, uart, self._baud, bool(uart)
        try:
            yield
        finally:
            target.platform, target.uart, target.baud = before

    def _crash(self) -> str | None:
        return find_crash(self.target, self.image, self._resets_excused)

    def _symbols(self) -> Elf:
        if self._elf is None:
            raise FacehilError(
                f"{self.image} is a HEX file, which has no symbols. Give the ELF, or an address."
            )
        return self._elf

    def _stopwatch(self) -> "Stopwatch":
        if not isinstance(self.target, RenodeTarget):
            raise NotMeasurableError(
                f"The {self.target.name} target cannot trace the firmware to count cycles."
            )
        from facehil.firmware.stopwatch import Stopwatch

        return Stopwatch(self.target, self.image, self._elf, self._chip, self._wait_states)
