"""QEMU as a child process that leaves nothing behind, and the QMP conversation with it."""

import json
import os
import select
import socket
import subprocess
import tempfile
import time
import weakref
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from typing import Any

from facehil.elf.image_file import Block
from facehil.errors import FacehilError
from facehil.targets.base import describe_exit

PROGRAM = "qemu-system-arm"
INSTALL_HINT = "sudo apt install qemu-system-arm"

# Its input ends when the harness does, however that dies. It then ends its process group, which QEMU joins.
_WATCHDOG = ("sh", "-c", "read _; kill -s KILL 0")
_QMP_TIMEOUT_S = 60
_READ_BYTES = 1 << 16
_MOST_KEPT_BYTES = 16 << 20


class QemuStoppedError(FacehilError):
    def __init__(self, code: int, output: str) -> None:
        super().__init__(describe_exit("QEMU", code, output))
        self.output = output


class QemuProcess:
    """Starts paused. `arguments` connect the character device `uart` to the machine."""

    def __init__(self, arguments: Sequence[str], blocks: Sequence[Block]) -> None:
        self.guest_resets = 0
        self._messages = b""
        self._uart_output = bytearray()
        self._replies: list[dict[str, Any]] = []
        with ExitStack() as ours, ExitStack() as theirs:
            self.uart, uart_end = socket.socketpair()
            self._qmp, qmp_end = socket.socketpair()
            self._log = ours.enter_context(tempfile.TemporaryFile())
            self._dump = ours.enter_context(tempfile.TemporaryFile())
            ours.enter_context(self.uart)
            ours.enter_context(self._qmp)
            ends = [theirs.enter_context(end).fileno() for end in (uart_end, qmp_end)]
            watchdog = ours.enter_context(subprocess.Popen(_WATCHDOG, stdin=subprocess.PIPE, process_group=0))
            command = [
                *(PROGRAM, "-S", "-nodefaults", "-no-user-config", "-display", "none"),
                *("-chardev", f"socket,id=uart,fd={ends[0]}", "-chardev", f"socket,id=qmp,fd={ends[1]}"),
                *("-mon", "chardev=qmp,mode=control", *arguments),
            ]
            for address, data in blocks:
                file = theirs.enter_context(tempfile.TemporaryFile(buffering=0))
                file.write(data)
                ends.append(file.fileno())
                command += ["-device", f"loader,file=/dev/fd/{file.fileno()},addr={address},force-raw=on"]
            self._process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=self._log,
                stderr=self._log,
                pass_fds=(*ends, self._dump.fileno()),
                process_group=watchdog.pid,
            )
            ours.callback(self._process.wait)
            ours.callback(self._process.kill)
            self.close = weakref.finalize(self, ours.pop_all().close)
        self._qmp.settimeout(_QMP_TIMEOUT_S)
        self.uart.setblocking(False)
        self.execute("qmp_capabilities")
        self.version = "QEMU {major}.{minor}.{micro}".format_map(self.execute("query-version")["qemu"])

    @property
    def pid(self) -> int:
        return self._process.pid

    def execute(self, command: str, arguments: dict[str, Any] | None = None) -> Any:
        number = os.urandom(4).hex()  # an interrupted call's reply must not answer this one
        try:
            self._qmp.sendall(
                json.dumps({"execute": command, "arguments": arguments or {}, "id": number}).encode()
            )
            deadline = time.monotonic() + _QMP_TIMEOUT_S
            while not (self._replies and self._replies[-1]["id"] == number):
                if (left_s := deadline - time.monotonic()) <= 0:
                    raise TimeoutError
                self._serve(left_s)
        except ConnectionError:
            raise self._stopped() from None
        except TimeoutError:
            raise FacehilError(f"QEMU did not answer {command} within {_QMP_TIMEOUT_S} s.") from None
        reply, self._replies = self._replies[-1], []
        if "error" in reply:
            raise FacehilError(f"QEMU refused {command}: {reply['error']['desc']}")
        return reply["return"]

    def read_uart(self, timeout_s: float) -> bytes:
        self._serve(0 if self._uart_output else timeout_s)
        output, self._uart_output = bytes(self._uart_output), bytearray()
        return output

    def write_uart(self, data: bytes, timeout_s: float) -> None:
        """As many of the bytes as QEMU takes in that time."""
        deadline = time.monotonic() + timeout_s
        while data and (left_s := deadline - time.monotonic()) > 0:
            if self._serve(left_s, until_writable=True):
                with suppress(BlockingIOError, ConnectionError):  # the next read explains a closed socket
                    data = data[self.uart.send(data) :]

    def read_memory(self, address: int, size_bytes: int) -> bytes:
        dump = self._dump.fileno()
        self.execute("memsave", {"val": address, "size": size_bytes, "filename": f"/dev/fd/{dump}"})
        return os.pread(dump, size_bytes, 0)

    def _serve(self, timeout_s: float, until_writable: bool = False) -> bool:
        """Every wait takes from both sockets, since all of QEMU stands still while either is full."""
        readable, writable, _ = select.select(
            [self.uart, self._qmp], [self.uart] * until_writable, [], timeout_s
        )
        try:
            if self.uart in readable:
                self._uart_output += _receive(self.uart)
                del self._uart_output[:-_MOST_KEPT_BYTES]
            if self._qmp in readable:
                self._receive_messages()
        except ConnectionError:
            raise self._stopped() from None
        return bool(writable)

    def _stopped(self) -> QemuStoppedError:
        code = self._process.wait()
        self._log.seek(0)
        return QemuStoppedError(code, self._log.read().decode(errors="replace").strip())

    def _receive_messages(self) -> None:
        *lines, self._messages = (self._messages + _receive(self._qmp)).split(b"\n")
        for message in map(json.loads, lines):
            if "id" in message:
                self._replies.append(message)
            self.guest_resets += message.get("event") == "RESET" and message["data"]["guest"]


def _receive(connection: socket.socket) -> bytes:
    if received := connection.recv(_READ_BYTES):
        return received
    raise ConnectionResetError
