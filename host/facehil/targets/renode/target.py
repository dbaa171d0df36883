"""A Cortex-M machine in Renode."""

import re
import struct
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Protocol

from facehil.chip import Region, load_chip
from facehil.elf.image_file import check_fit, is_hex, read_content, read_layout
from facehil.errors import FacehilError
from facehil.targets.base import DEFAULT_BAUD, Answer, Exchange, RegisterWrite, Target
from facehil.targets.renode.channel import Channel, Operation, blob, quote
from facehil.targets.renode.process import DEFAULT_PLATFORM, RenodeProcess

_ANSWER = struct.Struct("<?qqdi")
_STATE = struct.Struct("<Qdi?19I")
_CORE_REGISTERS = (*(f"r{number}" for number in range(13)), "sp", "lr", "pc", "xpsr")


class Host(Protocol):
    """Whatever runs Renode: a child process, or this one."""

    channel: Channel

    @property
    def folder(self) -> Path | None:
        """One that is deleted even if the harness is killed."""

    def keep_compiled(self) -> None: ...

    def close(self) -> None: ...


class State(NamedTuple):
    executed_instructions: int
    virtual_time_s: float
    resets: int
    halted: bool
    registers: dict[str, int]


class RenodeTarget(Target):
    """Renode starts in the background, and the first call waits for it.

    `platform`, `uart` (None for no UART) and `baud` may be changed between boots.
    """

    name = "renode"
    cycle_source = "modelled"

    def __init__(
        self,
        platform: Path = DEFAULT_PLATFORM,
        uart: str | None = "usart2",
        baud: int = DEFAULT_BAUD,
        host: Host | None = None,
    ) -> None:
        self.platform = platform
        self.uart = uart
        self.baud = baud
        self.host = host or RenodeProcess()
        self._own_resets = 0

    @cached_property
    def version(self) -> str:  # type: ignore[override]
        number = re.search(r"\d+\.\d+\.\d+", said := self.monitor("version"))
        return f"Renode {number[0] if number else said}"

    def monitor(self, command: str) -> str:
        """Run a Monitor command, with the emulation paused. Pass text through `quote`."""
        output = self.host.channel.call(Operation.MONITOR, blob(command.encode())).decode().strip()
        if command.startswith("include "):
            self.host.keep_compiled()
        return output

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """A temporary folder for files that Renode reads or writes, such as traces."""
        with tempfile.TemporaryDirectory(dir=self.host.folder, ignore_cleanup_errors=True) as folder:
            yield Path(folder)

    def boot(self, image: Path) -> None:
        """Load `image` into a new machine. No instruction runs until time is let pass."""
        layout = read_layout(image)
        if not self.platform.is_file():
            raise FacehilError(f"The platform file {self.platform} does not exist.")
        self.host.channel.call(Operation.DETACH)
        self.host.keep_compiled()
        # Only errors are logged: firmware that polls a register with no model would fill the disk.
        self.monitor("Clear; logLevel 3; mach create")
        self.monitor(f"machine LoadPlatformDescription {quote(self.platform.absolute())}")
        check_fit(image, layout, self._find_memories())
        self._load(image)
        self.attach(layout.vector_table)

    def attach(self, vector_table: int) -> None:
        """Take over the Monitor's current machine."""
        # Timers fire at their own times whatever the quantum, so a long one only saves thread switches.
        self.monitor('emulation SetGlobalQuantum "0.01"; emulation SetGlobalAdvanceImmediately true')
        arguments = struct.pack("<II", vector_table, self.baud) + blob((self.uart or "").encode())
        self.host.channel.call(Operation.ATTACH, arguments)
        register = load_chip().flash_interface.control_register
        self.host.channel.call(Operation.WATCH_REGISTER, struct.pack("<I", register))
        self.memories = self._find_memories()
        self._own_resets = 0

    def reset(self) -> None:
        if self.halted():
            # An aborted core may hold unused time, and would spend it in the middle of the reset.
            self.monitor('machine Reset; emulation RunFor "0.000001"')
        self.host.channel.call(Operation.BEFORE_RESET)
        self.monitor("machine Reset")
        self._own_resets = self.state().resets

    def exchange(self, exchanges: Sequence[Exchange], paced: bool = True) -> list[Answer]:
        packed = (struct.pack("<id", e.count, e.timeout_s) + blob(e.send) + blob(e.until) for e in exchanges)
        arguments = struct.pack("<?i", paced, len(exchanges)) + b"".join(packed)
        return list(_answers(self.host.channel.call(Operation.EXCHANGE, arguments)))

    def read_memory(self, address: int, size_bytes: int) -> bytes:
        return self.host.channel.call(Operation.READ_MEMORY, struct.pack("<Ii", address, size_bytes))

    def state(self) -> State:
        instructions, time_s, resets, halted, *core, other_sp, control = _STATE.unpack(
            self.host.channel.call(Operation.STATE)
        )
        registers = dict(zip(_CORE_REGISTERS, core, strict=True))
        on_process_stack = registers["xpsr"] & 0x1FF == 0 and control & 2
        stacks = (other_sp, registers["sp"]) if on_process_stack else (registers["sp"], other_sp)
        registers["msp"], registers["psp"] = stacks
        return State(instructions, time_s, resets, halted, registers)

    def last_flash_control_write(self, until_instruction: int = 2**64 - 1) -> RegisterWrite | None:
        reply = self.host.channel.call(Operation.LAST_WRITE, struct.pack("<Q", until_instruction))
        return RegisterWrite(*struct.unpack("<II", reply)) if reply else None

    def registers(self) -> dict[str, int]:
        return self.state().registers

    def halted(self) -> bool:
        return self.state().halted

    def resets(self) -> int:
        return self.state().resets - self._own_resets

    def close(self) -> None:
        self.host.close()

    def _load(self, image: Path) -> None:
        if not is_hex(image):
            self.monitor(f"sysbus LoadELF {quote(image.absolute())}")
            return
        with self.scratch() as folder:  # Renode refuses a HEX file with so much as a blank line
            read_content(image).write_hex_file(str(folder / "image.hex"))
            self.monitor(f"sysbus LoadHEX {quote(folder / 'image.hex')}")

    def _find_memories(self) -> list[Region]:
        return [
            Region(*found) for found in struct.iter_unpack("<QQ", self.host.channel.call(Operation.MEMORIES))
        ]


def _answers(reply: bytes) -> Iterator[Answer]:
    offset = 0
    while offset < len(reply):
        complete, sent_at, replied_at, elapsed_s, size_bytes = _ANSWER.unpack_from(reply, offset)
        offset += _ANSWER.size + size_bytes
        timed = 0 <= sent_at <= replied_at
        yield Answer(
            reply[offset - size_bytes : offset],
            complete,
            instructions=replied_at - sent_at if timed else None,
            started_at_instruction=sent_at if timed else None,
            elapsed_s=elapsed_s,
        )
