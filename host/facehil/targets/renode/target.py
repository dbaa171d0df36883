"""A Cortex-M machine in Renode."""

import re
import struct
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple, Protocol

from facehil.chip import Board, Region, load_board
from facehil.elf.image_file import check_fit, is_hex, read_content, read_layout
from facehil.errors import FacehilError, NotMeasurableError
from facehil.targets.base import Answer, Exchange, Target
from facehil.targets.capabilities import RegisterWrite
from facehil.targets.renode.channel import Channel, Operation, blob, quote
from facehil.targets.renode.install import RENODE_VERSION
from facehil.targets.renode.platforms import find_platform
from facehil.targets.renode.process import RenodeProcess

_TESTED_VERSION = f"Renode {RENODE_VERSION}"
_TESTED_COMMIT = "d66b0c2a"  # nightly builds keep the number of the release before them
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
    """Renode starts in the background, and the first call waits for it."""

    name = "renode"
    memories: Sequence[Region] = ()

    def __init__(self, *, host: Host | None = None) -> None:
        self.host = host or RenodeProcess()
        self._own_resets = 0

    @cached_property
    def version(self) -> str:
        found = re.search(r"(\d+\.\d+\.\d+).*?([0-9a-f]{8})-", self.monitor("version"), re.DOTALL)
        if not found:
            return "Renode of an unknown version"
        return f"Renode {found[1]}" + ("" if found[2] == _TESTED_COMMIT else f"+{found[2]}")

    @property
    def cycle_source(self) -> Literal["modelled"] | None:
        """A newer Renode paces the UART itself, so the same marks would enclose other instructions."""
        return "modelled" if self.version == _TESTED_VERSION else None

    def cannot(self, to_do: str) -> NotMeasurableError:
        if self.cycle_source:
            return super().cannot(to_do)
        return NotMeasurableError(
            f"{self.version} cannot {to_do}: timing is tested only on {_TESTED_VERSION}. "
            "Unset FACEHIL_RENODE or PYRENODE_*, and facehil installs that."
        )

    def monitor(self, command: str) -> str:
        output = self.host.channel.call(Operation.MONITOR, blob(command.encode())).decode().strip()
        if command.startswith("include "):
            self.host.keep_compiled()
        return output

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(dir=self.host.folder, ignore_cleanup_errors=True) as folder:
            yield Path(folder)

    def boot(self, image: Path, board: Board | None = None) -> None:
        """Load `image` into a new machine. No instruction runs until time is let pass."""
        layout, board = read_layout(image), board or load_board()
        if not board.platform:
            raise FacehilError(f"The board {board.name} names no Renode platform.")
        platform = find_platform(board.platform)
        self.host.channel.call(Operation.DETACH)
        self.host.keep_compiled()
        # Only errors are logged: firmware that polls a register with no model would fill the disk.
        self.monitor("Clear; logLevel 3; mach create")
        self.monitor(f"machine LoadPlatformDescription {quote(platform.absolute())}")
        check_fit(image, layout, self._find_memories())
        self._load(image)
        self.attach(layout.vector_table, board)

    def attach(self, vector_table: int, board: Board) -> None:
        """Take over the Monitor's current machine."""
        # Timers fire at their own times whatever the quantum, so a long one only saves thread switches.
        self.monitor('emulation SetGlobalQuantum "0.01"; emulation SetGlobalAdvanceImmediately true')
        arguments = struct.pack("<II", vector_table, board.baud) + blob((board.uart or "").encode())
        self.host.channel.call(Operation.ATTACH, arguments)
        register = board.chip.flash_interface.control_register
        self.host.channel.call(Operation.WATCH_REGISTER, struct.pack("<I", register))
        self.board, self.memories = board, self._find_memories()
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
        answers = _answers(self.host.channel.call(Operation.EXCHANGE, arguments))
        return [
            answer if self.cycle_source else Answer(answer.received, answer.complete) for answer in answers
        ]

    def run_for(self, duration_s: float) -> None:
        self.monitor(f'emulation RunFor "{duration_s:.6f}"')

    def write_memory(self, address: int, content: bytes) -> None:
        self.host.channel.call(Operation.WRITE_MEMORY, struct.pack("<I", address) + blob(content))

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
