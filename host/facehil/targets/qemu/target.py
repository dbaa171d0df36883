"""A Cortex-M4 machine in QEMU."""

import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from facehil.chip import DEFAULT_BAUD, Board, Region, load_board
from facehil.elf.image_file import check_fit, is_hex, read_layout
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
        layout = read_layout(image)
        if not (board and board.qemu):
            board = load_board(self.default_board if layout.vector_table else _BOARD_AT_ZERO)
        machine = board.qemu
        assert machine
        check_fit(image, layout, memories := [machine.flash, machine.sram])
        self.close()
        self._image, self.board, self.memories = image.absolute(), board, memories
        escaped = str(self._image).replace(",", ",,")
        load = ["-device", f"loader,file={escaped}"] if is_hex(image) else ["-kernel", str(self._image)]
        uarts = ["-serial", "null"] * machine.serial_index + ["-serial", "chardev:uart"]
        self.process = QemuProcess(["-machine", machine.machine.replace(",", ",,"), *uarts, *load])
        self.reset()  # the core reads its vectors at reset, and a HEX file is loaded only after the first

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
        # A closed socket is explained by the read that follows.
        with self._running() as process, suppress(TimeoutError, ConnectionError):
            process.uart.settimeout(timeout_s)
            process.uart.sendall(data)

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


def _registers(dump: str) -> dict[str, int]:
    """QEMU shows only the stack pointer in use, which in a handler is the main one."""
    registers = {_REGISTER_NAMES.get(name, "xpsr"): int(value, 16) for name, value in _REGISTER.findall(dump)}
    if registers["xpsr"] & 0x1FF:
        registers["msp"] = registers["sp"]
    return registers
