"""Bytes and lines on the firmware's UART."""

import math
import re
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import Literal, TypeVar

from facehil.errors import FacehilError, FirmwareError
from facehil.targets.base import Answer, Exchange, Target, wire_time_s
from facehil.targets.capabilities import HasProbe, VirtualTime
from facehil.util.text import LINE_END, plain_line

Found = TypeVar("Found")
Direction = Literal["sent", "got"]
# Words for bytes on the UART. One that hides their content keeps it out of every error and report.
Describer = Callable[[Direction, bytes], str]

TIMEOUT_S = 1.0
_FIRST_STEP_S = 0.002
_LONGEST_STEP_S = 0.25
_LONGEST_OUTPUT_S = 0.1
_MOST_UNREAD_BYTES = 16 << 20
_BYTES_SHOWN = 200
_TRAFFIC_LINES = 6
_TRAFFIC_LINE_BYTES = 1 << 18


class Console:
    """`diagnose` says what the core is doing, and `has_stopped` whether there is no use in waiting."""

    def __init__(
        self,
        target: Target,
        diagnose: Callable[[], str],
        has_stopped: Callable[[], bool],
        describe: Describer | None,
    ) -> None:
        self.unread = bytearray()
        self._after_cr = False
        self._target = target
        self._probe = target.probe if isinstance(target, HasProbe) else None
        self._diagnose = diagnose
        self._has_stopped = has_stopped
        self.describe: Describer = describe or (lambda _, data: show(data))
        self._traffic: deque[tuple[Direction, bytes]] = deque(maxlen=_TRAFFIC_LINES)

    def exchange(self, exchanges: Sequence[Exchange], paced: bool = True) -> list[Answer]:
        self._after_cr = False
        answers = self._target.exchange(exchanges, paced)
        for exchange, answer in zip(exchanges, answers, strict=False):
            self._log("sent", exchange.send)
            self._log("got", answer.received)
        return answers

    def describe_traffic(self) -> str:
        lines = "".join(
            f"\n  {direction:4} {self.describe(direction, data)}" for direction, data in self._traffic
        )
        return f"Last traffic:{lines or ' none'}"

    def send(self, data: bytes) -> None:
        if not self.exchange([Exchange(data)])[0].complete:
            raise FirmwareError(
                f"The firmware stopped before it took {self.describe('sent', data)}. {self._diagnose()}"
            )

    def drop_unread(self) -> None:
        self.unread.clear()
        if self._probe:
            self._probe.drop_output()

    def listen(self, duration_s: float) -> None:
        if self._has_no_uart and isinstance(self._target, VirtualTime):
            self._target.run_for(duration_s)
            return
        self._log("got", received := self._target.listen(duration_s))
        self.unread += received.removeprefix(b"\n") if self._after_cr else received
        self._after_cr &= not received
        del self.unread[:-_MOST_UNREAD_BYTES]

    def expect(self, data: bytes, timeout_s: float) -> bytes:
        if not data:
            raise FacehilError("There must be at least one byte to expect.")

        def find() -> bytes | None:
            start = self.unread.find(data)
            return None if start < 0 else self.take(start + len(data))

        return self._wait(show(data), find, timeout_s, as_text=_is_text(data))

    def read(self, count: int, timeout_s: float) -> bytes:
        return self._wait(
            f"{count} bytes",
            lambda: self.take(count) if len(self.unread) >= count else None,
            timeout_s,
            False,
        )

    def expect_line(self, wanted: str | re.Pattern[str], timeout_s: float) -> re.Match[str]:
        pattern = re.compile(f"^{re.escape(wanted)}$") if isinstance(wanted, str) else wanted
        start = 0

        def find() -> re.Match[str] | None:
            nonlocal start
            while end := LINE_END.search(self.unread, start):
                line = self.unread[start : end.start()]
                is_line = line or end[0].endswith(b"\n")  # the CR of an LF CR ends none
                if is_line and (match := pattern.search(plain_line(line))):
                    self._take_line(end.end())
                    return match
                if end.end() == len(self.unread) and end[0].endswith(b"\r"):
                    break  # its LF may be on the way
                start = end.end()
            lines = self._probe.unread_lines() if self._probe else deque()
            for number, text in enumerate(lines):
                if match := pattern.search(text):
                    for _ in range(number + 1):
                        lines.popleft()
                    return match
            return None

        what = (
            f"the line {wanted!r}" if isinstance(wanted, str) else f"a line that matches '{wanted.pattern}'"
        )
        return self._wait(what, find, timeout_s, as_text=True)

    def wait_for_silence(self) -> None:
        """What the firmware is still printing is no part of a reply."""
        step_s = wire_time_s(3, self._target.board.baud) if self._target.board else _FIRST_STEP_S
        for _ in range(math.ceil(_LONGEST_OUTPUT_S / step_s)):
            before = len(self.unread)
            self.listen(step_s)
            if len(self.unread) == before:
                return

    @property
    def _has_no_uart(self) -> bool:
        return bool(self._probe and self._target.board and not self._target.board.uart)

    def _take_line(self, count: int) -> None:
        """An LF that follows a CR belongs to the same line, however late it comes."""
        self._after_cr = self.take(count).endswith(b"\r") and not self.unread
        if self._after_cr:
            board = self._target.board
            self.listen(max(_FIRST_STEP_S, wire_time_s(2, board.baud) if board else 0))

    def _wait(self, what: str, find: Callable[[], Found | None], timeout_s: float, as_text: bool) -> Found:
        steps = growing_steps(timeout_s)
        has_run = False
        while (found := find()) is None:
            if (
                (has_run and self._has_stopped())
                or len(self.unread) >= _MOST_UNREAD_BYTES
                or not (step_s := next(steps, 0))
            ):
                got = show(bytes(self.unread), as_text) if self.unread else "nothing"
                if lines := self._probe and self._probe.unread_lines():
                    printed = self.describe("got", "\n".join(lines).encode())
                    got += f" on the UART, and {printed} by semihosting, ITM or RTT"
                if self._has_no_uart:
                    got += ". No UART was named for this platform"
                raise FirmwareError(
                    f"Expected {what} within {timeout_s:g} s, but got {got}. {self._diagnose()}"
                )
            self.listen(step_s)
            has_run = True
        return found

    def _log(self, direction: Direction, data: bytes) -> None:
        if self._traffic and self._traffic[-1][0] == direction:
            data = self._traffic.pop()[1] + data
        if data:
            self._traffic.append((direction, data[-_TRAFFIC_LINE_BYTES:]))

    def take(self, count: int) -> bytes:
        taken = bytes(self.unread[:count])
        del self.unread[:count]
        return taken


def growing_steps(duration_s: float) -> Iterator[float]:
    """Short at first, so that a quick reply or an early crash ends the wait soon."""
    passed_s = 0.0
    while duration_s - passed_s > 1e-6:
        step_s = min(max(passed_s, _FIRST_STEP_S), _LONGEST_STEP_S, duration_s - passed_s)
        yield step_s
        passed_s += step_s


def show(data: bytes, as_text: bool | None = None) -> str:
    end = data[-_BYTES_SHOWN:]
    as_text = _is_text(end) if as_text is None else as_text
    shown = repr(end.decode(errors="replace")) if as_text else end.hex(" ")
    return shown if end == data else f"{len(data):,} bytes that end with {shown}"


def _is_text(data: bytes) -> bool:
    return all(32 <= byte < 127 or byte in b"\t\r\n" for byte in data)
