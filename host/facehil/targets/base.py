"""What every target offers: it runs an image and moves bytes."""

import signal
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple, Self

from facehil.chip import Region
from facehil.errors import NotMeasurableError

DEFAULT_BAUD = 115_200
_BITS_A_BYTE = 10  # with its start and stop bits


def wire_time_s(byte_count: float, baud: int = DEFAULT_BAUD) -> float:
    return byte_count * _BITS_A_BYTE / baud


def obituary(emulator: str, code: int, output: str) -> str:
    """Why its process has gone."""
    cause = f"was ended by {signal.Signals(-code).name}" if code < 0 else f"stopped with exit code {code}"
    return f"{emulator} {cause}." + (f" Its last output:\n{output.strip()[-1500:]}" if output.strip() else "")


@dataclass(frozen=True, repr=False)
class Exchange:
    """Bytes to send, and the reply to wait for: one that ends with `until`, or `count` bytes, or none."""

    send: bytes = b""
    until: bytes = b""
    count: int = 0
    timeout_s: float = 2.0  # from the last byte sent; virtual time wherever the target has it


@dataclass(frozen=True, repr=False)
class Answer:
    received: bytes
    complete: bool  # False: the deadline passed first
    # These run from the last byte sent to the first byte received, on targets that can tell.
    instructions: int | None = None
    started_at_instruction: int | None = None
    elapsed_s: float | None = None  # virtual time of the whole exchange


class RegisterWrite(NamedTuple):
    pc: int
    value: int  # of the whole register afterwards


class Target(ABC):
    name: str
    version: str = ""  # of the emulator, such as "Renode 1.16.1"
    board: str = "nucleo_f401re"  # the board file that our own firmware needs here
    # "modelled": it can be traced for the timing model. "measured": the chip's cycle counter is real.
    cycle_source: Literal["modelled", "measured"] | None = None
    lossless: bool = True  # False for a real wire, over which requests go one at a time and are retried
    memories: Sequence[Region] = ()  # of the machine that has booted, where they are known
    keeps_flash: bool = True  # False where the firmware's own writes to flash are lost

    @abstractmethod
    def boot(self, image: Path) -> None:
        """Start `image` from power-on, in place of whatever ran before."""

    @abstractmethod
    def reset(self) -> None:
        """Pull the reset line. Flash keeps its content."""

    @abstractmethod
    def exchange(self, exchanges: Sequence[Exchange], paced: bool = True) -> list[Answer]:
        """Carry out the exchanges in order, and stop after the first that is not complete.

        Bytes that arrive after a reply's end wait for the next exchange. With `paced` off, a target may
        deliver bytes faster than the baud rate, and its instruction counts then include their parsing.
        """

    @abstractmethod
    def close(self) -> None:
        """Release everything. Calling it twice does no harm."""

    def listen(self, duration_s: float) -> bytes:
        """Let the firmware run, and return all that it has sent and nobody has read."""
        return self.exchange([Exchange(count=2**31 - 1, timeout_s=duration_s)])[0].received

    def resets(self) -> int:
        """How often the firmware has reset itself since the last `boot` or `reset`."""
        raise NotMeasurableError(f"The {self.name} target cannot count resets.")

    def halted(self) -> bool:
        """Whether the emulator has given up on the core, as Renode does where it finds no code to run."""
        return False

    def read_memory(self, address: int, size_bytes: int) -> bytes:
        raise NotMeasurableError(f"The {self.name} target cannot read memory.")

    def registers(self) -> dict[str, int]:
        """The core's r0 to r12, sp, lr, pc, xpsr and, where the target can tell, msp and psp."""
        raise NotMeasurableError(f"The {self.name} target cannot read registers.")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
