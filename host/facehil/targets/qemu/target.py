"""A Cortex-M4 machine in QEMU."""

import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from facehil.chip import DEFAULT_BAUD, Board, Region, load_board
from facehil.elf.image_file import Block, read_blocks
from facehil.elf.vectors import check_boots
from facehil.errors import FacehilError, FirmwareError
from facehil.targets.diagnosis import describe_lockup
from facehil.targets.qemu.process import INSTALL_HINT, PROGRAM, QemuProcess, QemuStoppedError
from facehil.targets.stream import StreamTarget

_BOARD_AT_ZERO = "mps2_an386"
_START_UP_S = 0.05  # QEMU drops the bytes that come before the firmware has turned its UART on
_REGISTER = re.compile(r"\b(R\d\d|XPSR)=([0-9a-f]{8})")
_REGISTER_NAMES = {f"R{n:02}": f"r{n}" for n in range(13)} | {"R13": "sp", "R14": "lr", "R15": "pc"}


class QemuTarget(StreamTarget):
    """For a board that names no QEMU machine, it picks one by the address that the image is linked at."""

    name = "qemu"
    default_board = "netduinoplus2"
    memories: Sequence[Region] = ()
    keeps_flash = False

    def __init__(self) -> None:
        if not shutil.which(PROGRAM):
            raise FacehilError(f"The qemu target needs {PROGRAM}. Install it with: {INSTALL_HINT}")
        super().__init__(baud=DEFAULT_BAUD)
        self.process: QemuProcess | None = None
        self._image = Path()

    @property
    def version(self) -> str:
        return self.process.version if self.process else "QEMU"

    def boot(self, image: Path, board: Board | None = None) -> None:
        blocks = [block for block in read_blocks(image) if not block.is_configuration]
        named = board.vector_table if board else None
        if not (board and board.qemu):
            board = load_board(_BOARD_AT_ZERO)
            if not (board.qemu and blocks and blocks[0].address in board.qemu.flash):
                board = load_board(self.default_board)
        machine = board.qemu
        assert machine
        table = check_boots(image, named, memories := [machine.flash, machine.sram])
        self.close()
        self._image, self.board, self.memories = (
            image.absolute(),
            replace(board, vector_table=named),
            memories,
        )
        uarts = ["-serial", "null"] * machine.serial_index + ["-serial", "chardev:uart"]
        start = ["-global", f"armv7m.init-nsvtor={table.address}"]
        self.process = QemuProcess(
            ["-machine", machine.machine.replace(",", ",,"), *uarts, *start],
            _programmed(machine.flash, blocks),
        )
        self.reset()  # the core reads its vectors at reset, and the image is loaded only after the first

    def reset(self) -> None:
        with self._running() as process:
            process.execute("stop")
            process.execute("system_reset")
            self.listen(0.005)
            process.guest_resets = 0
            process.execute("cont")
            self._unread += self.listen(_START_UP_S)
            process.execute("query-status")  # wakes QEMU's main loop, which then sees that the UART is on

    def resets(self) -> int:
        with self._running() as process:
            process.execute("query-status")
            return process.guest_resets

    def read_memory(self, address: int, size_bytes: int) -> bytes:
        with self._running() as process:
            return process.read_memory(address, size_bytes)

    def registers(self) -> dict[str, int]:
        with self._running() as process:
            return _registers(process.execute("human-monitor-command", {"command-line": "info registers"}))

    def halted(self) -> bool:
        return False  # QEMU ends instead

    def close(self) -> None:
        if self.process:
            self.process.close()
        self.process = None

    def _write(self, data: bytes, timeout_s: float) -> None:
        with self._running() as process:
            process.write_uart(data, timeout_s)

    def _read(self, timeout_s: float) -> bytes:
        with self._running() as process:
            return process.read_uart(timeout_s)

    @contextmanager
    def _running(self) -> Iterator[QemuProcess]:
        if self.process is None:
            raise FacehilError("QEMU is not running. Boot an image first.")
        try:
            yield self.process
        except QemuStoppedError as error:
            if "Lockup" not in error.output:
                raise
            raise FirmwareError(describe_lockup(self, self._image, _registers(error.output))) from None


def _programmed(flash: Region, blocks: list[Block]) -> list[Block]:
    """The whole flash, erased where the image has nothing, and what lies outside it."""
    content = bytearray(b"\xff" * flash.size_bytes)
    for address, data in blocks:
        if address in flash:
            content[address - flash.origin : address - flash.origin + len(data)] = data
    return [Block(flash.origin, bytes(content)), *(block for block in blocks if block.address not in flash)]


def _registers(dump: str) -> dict[str, int]:
    """QEMU shows only the stack pointer in use, which in a handler is the main one."""
    registers = {_REGISTER_NAMES.get(name, "xpsr"): int(value, 16) for name, value in _REGISTER.findall(dump)}
    if registers["xpsr"] & 0x1FF:
        registers["msp"] = registers["sp"]
    return registers
