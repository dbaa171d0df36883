"""A Cortex-M4 machine in QEMU."""

import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from facehil.chip import Region
from facehil.elf.image_file import check_fit, is_hex, read_layout
from facehil.errors import FacehilError, FirmwareError
from facehil.targets.base import DEFAULT_BAUD
from facehil.targets.diagnosis import describe_lockup
from facehil.targets.qemu.process import INSTALL_HINT, PROGRAM, QemuProcess, QemuStoppedError
from facehil.targets.stream import StreamTarget

_KIB = 1024
_START_UP_S = 0.05  # QEMU drops the bytes that come before the firmware has turned its UART on
_REGISTER = re.compile(r"\b(R\d\d|XPSR)=([0-9a-f]{8})")
_REGISTER_NAMES = {f"R{n:02}": f"r{n}" for n in range(13)} | {"R13": "sp", "R14": "lr", "R15": "pc"}


@dataclass(frozen=True)
class _Machine:
    name: str
    memories: list[Region]
    uart_number: int


# The UARTs are USART2, as on the NUCLEO-F401RE, and the UART0 of Zephyr's mps2/an386.
_STM32 = _Machine("netduinoplus2", [Region(0x0800_0000, 1024 * _KIB), Region(0x2000_0000, 128 * _KIB)], 1)
_MPS2 = _Machine("mps2-an386", [Region(0, 4096 * _KIB), Region(0x2000_0000, 4096 * _KIB)], 0)


class QemuTarget(StreamTarget):
    """An image linked at address 0 runs on mps2-an386, and any other on netduinoplus2."""

    name = "qemu"
    board = "netduinoplus2"
    keeps_flash = False

    def __init__(self) -> None:
        if not shutil.which(PROGRAM):
            raise FacehilError(f"The qemu target needs {PROGRAM}. Install it with: {INSTALL_HINT}")
        super().__init__(baud=DEFAULT_BAUD)
        self.process: QemuProcess | None = None
        self._image = Path()

    def boot(self, image: Path) -> None:
        layout = read_layout(image)
        machine = _MPS2 if layout.vector_table == 0 else _STM32
        check_fit(image, layout, machine.memories)
        self.close()
        self._image, self.memories = image.absolute(), machine.memories
        escaped = str(self._image).replace(",", ",,")
        load = ["-device", f"loader,file={escaped}"] if is_hex(image) else ["-kernel", str(self._image)]
        uarts = ["-serial", "null"] * machine.uart_number + ["-serial", "chardev:uart"]
        self.process = QemuProcess(["-machine", machine.name, *uarts, *load])
        self.version = self.process.version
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
