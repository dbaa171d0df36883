"""A Cortex-M machine in Renode."""

import re
import struct
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple, Protocol

import numpy as np

from facehil.chip import Board, Region, load_board
from facehil.elf.architecture import check_core
from facehil.elf.image_file import read_blocks
from facehil.elf.vectors import check_boots
from facehil.errors import FacehilError, FirmwareError, NotMeasurableError
from facehil.targets.base import Answer, Exchange, Target
from facehil.targets.capabilities import Calls, Finding, RegisterWrite, StackExtent
from facehil.targets.diagnosis import diagnose
from facehil.targets.renode.bench import Bench
from facehil.targets.renode.calls import run_calls
from facehil.targets.renode.channel import Channel, Operation, blob, quote
from facehil.targets.renode.install import RENODE_VERSION
from facehil.targets.renode.platforms import core_of, find_platform
from facehil.targets.renode.probe import Probe
from facehil.targets.renode.process import RenodeProcess
from facehil.timing import Span, Trace
from facehil.timing.events import Watch
from facehil.timing.library import library_path
from facehil.timing.setup import new_model

_TESTED_VERSION = f"Renode {RENODE_VERSION}"
_TESTED_COMMIT = "d66b0c2a"  # nightly builds keep the number of the release before them
_ANSWER = struct.Struct("<?qqqdi")
_STATE = struct.Struct("<qqddi?24I")
_FINDING = struct.Struct("<?Ii")
_NOT_CALLED = (
    "was not called",
    "The image must reach the call with no input. "
    "If the function is inlined where it is used, mark it __attribute__((noinline)).",
)
_NO_RETURN = ("did not return", "A function that never returns has no cost: name one that it calls.")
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
    cycles: int  # awake, since power-on
    core_hz: float
    virtual_time_s: float
    resets: int
    halted: bool
    registers: dict[str, int]
    fault_before_reset: tuple[int, int]  # its exception number, or 0, and its PC


class RenodeTarget(Target):
    """Renode starts in the background, and the first call waits for it."""

    name = "renode"
    memories: Sequence[Region] = ()

    def __init__(self, *, host: Host | None = None) -> None:
        self.host = host or RenodeProcess()
        self.bench = Bench(self.monitor)
        self._own_resets = self._instructions_at_reset = 0
        self.probe = Probe(self.host.channel, self)

    @cached_property
    def version(self) -> str:
        found = re.search(r"(\d+\.\d+\.\d+).*?([0-9a-f]{8})-", self._describe_build(), re.DOTALL)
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
        board = board or load_board()
        if not board.platform:
            raise FacehilError(f"The board {board.name} names no Renode platform.")
        platform = find_platform(board.platform, board.platform_additions)
        check_core(image, board.name, core_of(platform))
        check_core(image, f"the {board.chip.name}", board.chip.core, board.chip.has_fpu)
        library_path()  # the first time, it compiles while Renode starts
        self.probe.before_detach()
        self.host.channel.call(Operation.DETACH)
        self.host.keep_compiled()
        # Only errors are logged: firmware that polls a register with no model would fill the disk.
        self.monitor("Clear; logLevel 3; mach create")
        self.monitor(f"machine LoadPlatformDescription {quote(platform.absolute())}")
        memories = self._find_memories()
        table = check_boots(image, board.vector_table, memories)
        self._load(image, memories)
        self.attach(table.address, board)
        self.bench.after_boot(image)
        self.probe.after_load(image)

    def attach(self, vector_table: int, board: Board) -> None:
        """Take over the Monitor's current machine."""
        # Timers fire at their own times whatever the quantum, so a long one only saves thread switches.
        self.monitor('emulation SetGlobalQuantum "0.01"; emulation SetGlobalAdvanceImmediately true')
        model = new_model(board.chip, board.wait_states, board.accelerator)
        arguments = (
            struct.pack("<II", vector_table, board.baud),
            *map(blob, ((board.uart or "").encode(), bytes(library_path()), model.tobytes())),
            struct.pack("<II", board.chip.clock_hz, board.chip.flash_interface.control_register),
            struct.pack("<?", board.wait_states is not None),
        )
        self.host.channel.call(Operation.ATTACH, b"".join(arguments))
        self.board, self.memories = board, self._find_memories()
        self._own_resets = self._instructions_at_reset = 0
        self.probe.after_attach()

    def reset(self) -> None:
        if self.halted():
            # An aborted core may hold unused time, and would spend it in the middle of the reset.
            self.monitor('machine Reset; emulation RunFor "0.000001"')
        self.host.channel.call(Operation.BEFORE_RESET)
        self.monitor("machine Reset")
        state = self.state()
        self._own_resets, self._instructions_at_reset = state.resets, state.executed_instructions
        self.probe.after_reset()

    def exchange(self, exchanges: Sequence[Exchange], paced: bool = True) -> list[Answer]:
        packed = (struct.pack("<id", e.count, e.timeout_s) + blob(e.send) + blob(e.until) for e in exchanges)
        arguments = struct.pack("<?i", paced, len(exchanges)) + b"".join(packed)
        answers = _answers(self.host.channel.call(Operation.EXCHANGE, arguments))
        if self.board and not self.board.chip.is_modelled:
            answers = (replace(answer, cycles=None) for answer in answers)
        return [
            answer if self.cycle_source else Answer(answer.received, answer.complete) for answer in answers
        ]

    def run_for(self, duration_s: float) -> None:
        self.monitor(f'emulation RunFor "{duration_s:.9f}5"')  # it rounds down to nanoseconds

    def write_memory(self, address: int, content: bytes) -> None:
        self.host.channel.call(Operation.WRITE_MEMORY, struct.pack("<I", address) + blob(content))

    def read_memory(self, address: int, size_bytes: int) -> bytes:
        return self.host.channel.call(Operation.READ_MEMORY, struct.pack("<Ii", address, size_bytes))

    def state(self) -> State:
        instructions, cycles, core_hz, time_s, resets, halted, *core = _STATE.unpack(
            self.host.channel.call(Operation.STATE)
        )
        *core, other_sp, on_process_stack, primask, basepri, faultmask, fault, fault_pc = core
        registers = dict(zip(_CORE_REGISTERS, core, strict=True))
        registers |= {"primask": primask, "basepri": basepri, "faultmask": faultmask}
        stacks = (other_sp, registers["sp"]) if on_process_stack else (registers["sp"], other_sp)
        registers["msp"], registers["psp"] = stacks
        return State(instructions, cycles, core_hz, time_s, resets, halted, registers, (fault, fault_pc))

    def last_flash_control_write(self, until_instruction: int = 2**63 - 1) -> RegisterWrite | None:
        reply = self.host.channel.call(Operation.LAST_WRITE, struct.pack("<q", until_instruction))
        return RegisterWrite(*struct.unpack("<II", reply)) if reply else None

    def start_events(self, pipe: Path, watch: Watch) -> None:
        self.host.channel.call(Operation.START_EVENTS, blob(bytes(pipe.absolute())) + watch.packed())

    def stop_events(self) -> None:
        self.host.channel.call(Operation.STOP_EVENTS)

    def pend_interrupt(self, irq: int) -> None:
        self.host.channel.call(Operation.PEND_INTERRUPT, struct.pack("<i", irq))

    def start_recording(self, path: Path, most_bytes: int = 2**62) -> Trace:
        arguments = blob(bytes(path.absolute())) + struct.pack("<q", most_bytes)
        reply = self.host.channel.call(Operation.START_RECORDING, arguments)
        write = self.last_flash_control_write()
        return Trace(path, int.from_bytes(reply[:8], "little"), None, write.value if write else 0, reply[8:])

    def stop_recording(self) -> tuple[int, int]:
        end, core_hz = struct.unpack("<qd", self.host.channel.call(Operation.STOP_RECORDING))
        if end < 0:
            raise FirmwareError(
                "The chip was reset while it was being traced, so its cycles cannot be counted."
            )
        return end, round(core_hz)

    def run_to_instruction(self, count: int, limit_instructions: int) -> None:
        self.host.channel.call(
            Operation.RUN_TO_INSTRUCTION, struct.pack("<qq", count, min(limit_instructions, 2**62))
        )

    def run_through_call(self, image: Path, entry_address: int, limit_instructions: int) -> Span:
        arguments = struct.pack("<Iq", entry_address, min(limit_instructions, 2**62))
        entered, returned = struct.unpack(
            "<qq", self.host.channel.call(Operation.RUN_THROUGH_CALL, arguments)
        )
        if returned < 0:
            what, advice = _NOT_CALLED if entered < 0 else _NO_RETURN
            raise FirmwareError(
                f"The function at {entry_address:#010x} {what} in the time of {limit_instructions:,} "
                f"instructions. {diagnose(self, image)}\n{advice} "
                "If it needs more time, raise the limit on instructions."
            )
        return Span(entered, returned - entered)

    def call(self, calls: Calls) -> np.ndarray:
        answers = run_calls(self.host.channel, calls).copy()
        if self.board and not self.board.chip.is_modelled:
            answers["cycles"] = -1
        return answers

    def is_at_reset(self) -> bool:
        return self.state().executed_instructions == self._instructions_at_reset

    def run_to_address(self, address: int, limit_s: float) -> bool:
        return self.host.channel.call(Operation.RUN_TO_ADDRESS, struct.pack("<Id", address, limit_s)) != b"\0"

    def skip_loops(self, skips: bool) -> None:
        """Until the next boot. The results are the same either way, so this is only for showing that."""
        self.host.channel.call(Operation.SKIP_LOOPS, bytes([skips]))

    def findings(self) -> list[Finding]:
        reply, findings = self.host.channel.call(Operation.FINDINGS), []
        while reply:
            is_failure, pc, size_bytes = _FINDING.unpack_from(reply)
            text, reply = reply[_FINDING.size :][:size_bytes], reply[_FINDING.size + size_bytes :]
            block, _, description = text.decode().partition("\n")
            findings.append(Finding(is_failure, pc, description, block))
        return findings

    def stack_extents(self) -> list[StackExtent]:
        return list(
            map(
                StackExtent._make,
                struct.iter_unpack("<?III", self.host.channel.call(Operation.STACK_EXTENTS)),
            )
        )

    def fault_before_reset(self) -> tuple[int, int] | None:
        fault = self.state().fault_before_reset
        return fault if fault[0] else None

    def firmware_baud(self) -> int:
        uart = self.board.uart if self.board else None
        # Renode's own UARTs, which have no HostBaud, reckon it from a clock that may not be the chip's.
        is_modelled = uart and uart.isidentifier() and "HostBaud" in self.monitor(uart)
        return int(self.monitor(f"{uart} BaudRate"), 0) if is_modelled else 0

    def registers(self) -> dict[str, int]:
        return self.state().registers

    def halted(self) -> bool:
        return self.state().halted

    def resets(self) -> int:
        return self.state().resets - self._own_resets

    def close(self) -> None:
        with suppress(FacehilError):  # Renode has gone, and that has been reported
            self.probe.before_detach()
        self.probe.semihosting.reset()
        self.host.close()

    def _describe_build(self) -> str:
        return self.monitor("version")

    def _load(self, image: Path, memories: list[Region]) -> None:
        with self.scratch() as folder:
            for address, data in read_blocks(image):
                if not any(address in memory for memory in memories):  # settings, such as a UICR word
                    if self.monitor(f"sysbus WhatIsAt {address}"):
                        continue  # the platform's own model of them has its own values
                    origin, size_bytes = address & ~3, (address % 4 + len(data) + 3) & ~3
                    memory = (
                        f"settings_{origin:x}: Memory.ArrayMemory @ sysbus {origin} {{ size: {size_bytes} }}"
                    )
                    self.monitor(f"machine LoadPlatformDescriptionFromString {quote(memory)}")
                (folder / "block").write_bytes(data)
                self.monitor(f"sysbus LoadBinary {quote(folder / 'block')} {address}")

    def _find_memories(self) -> list[Region]:
        return [
            Region(*found) for found in struct.iter_unpack("<QQ", self.host.channel.call(Operation.MEMORIES))
        ]


def _answers(reply: bytes) -> Iterator[Answer]:
    offset = 0
    while offset < len(reply):
        complete, sent_at, replied_at, cycles, elapsed_s, size_bytes = _ANSWER.unpack_from(reply, offset)
        offset += _ANSWER.size + size_bytes
        timed = 0 <= sent_at <= replied_at
        yield Answer(
            reply[offset - size_bytes : offset],
            complete,
            instructions=replied_at - sent_at if timed else None,
            started_at_instruction=sent_at if timed else None,
            cycles=cycles if timed and cycles >= 0 else None,
            elapsed_s=elapsed_s if cycles >= 0 else None,
        )
