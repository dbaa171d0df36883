"""A server of gdb's remote protocol, on a Unix socket that only its user can reach."""

import re
import select
import shlex
import signal
import socket
import struct
import sys
import tempfile
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Self, cast

from facehil.chip import Region
from facehil.errors import FacehilError, FirmwareError
from facehil.firmware.console import growing_steps
from facehil.targets.base import room_bytes
from facehil.targets.capabilities import CallsFunctions, require_probe
from facehil.targets.diagnosis import Examiner
from facehil.targets.diagnosis.snapshot import Snapshot
from facehil.util.text import printable_lines

if TYPE_CHECKING:
    from facehil.firmware.firmware import Firmware

# tlib's numbers, in the order of the description below. MSP and PSP are SP or the other one.
_SP, _IS_ON_PROCESS_STACK, _OTHER_SP = 13, 21, 22
_CORE, _MASKS, _FPU = (*range(16), 25), (28, 19, 30, 18), (*range(75, 107), 74)
_FEATURES = {
    "m-profile": [*(f"r{number}" for number in range(13)), "sp", "lr", "pc", "xpsr"],
    "m-system": ["msp", "psp", "primask", "basepri", "faultmask", "control"],
    "vfp": [*(f"d{number}" for number in range(16)), "fpscr"],
}
_TYPES = {"sp": "data_ptr", "msp": "data_ptr", "psp": "data_ptr", "pc": "code_ptr"}
_PACKET = re.compile(rb"\$([^#]*)#..", re.DOTALL)
_PACKET_BYTES = 0x4000
_INTERRUPT = b"\x03"
_REGISTERS = (Region(0x4000_0000, 0x2000_0000), Region(0xE000_0000, 0x10_0000))
_MOST_WATCHED_BYTES = 256
_HANG_UP_S = 2
_ERROR = "E01"


def _describe_target() -> str:
    def register(name: str) -> str:
        bits, kind = (64, "ieee_double") if re.fullmatch(r"d\d+", name) else (32, _TYPES.get(name, "uint32"))
        return f'<reg name="{name}" bitsize="{bits}" type="{kind}"/>'

    features = (
        f'<feature name="org.gnu.gdb.arm.{feature}">{"".join(map(register, names))}</feature>'
        for feature, names in _FEATURES.items()
    )
    return f'<target version="1.0"><architecture>arm</architecture>{"".join(features)}</target>'


class Debugger:
    """`announce` is given the command that attaches gdb. By default it goes to the terminal."""

    def __init__(self, firmware: "Firmware", announce: Callable[[str], object] | None = None) -> None:
        self._probe = require_probe(firmware.target, "be debugged with gdb")
        self._firmware, self._target = firmware, cast(CallsFunctions, firmware.target)
        self._announce = announce or _say
        self._gdb: socket.socket | None = None
        self._unread, self._stop_reply = b"", ""
        self._is_waited_for = self._has_left = False
        self._breakpoints: set[int] = set()
        self._watched = Counter[int]()  # by each byte's address
        self.was_killed = False
        with ExitStack() as owned:
            self.socket = Path(owned.enter_context(tempfile.TemporaryDirectory(prefix="facehil-"))) / "gdb"
            self._listener = owned.enter_context(socket.socket(socket.AF_UNIX))
            self._listener.bind(str(self.socket))
            self._listener.listen(1)
            self._owned = owned.pop_all()
        self._probe.on_halt = lambda changed: self.halt(changed_address=changed)

    @property
    def command(self) -> str:
        return shlex.join(
            ["gdb-multiarch", str(self._firmware.image.absolute()), "-ex", f"target remote {self.socket}"]
        )

    def halt_now(self) -> None:
        """A core that has not run has yet to load its first PC, so it is stopped when it has."""
        if self._target.is_at_reset():
            entry = Snapshot(self._target, None, {}).vectors(2)[1]
            self._probe.watch(entry, self._halt_once)
        else:
            self.halt()

    def halt(self, cause: signal.Signals = signal.SIGTRAP, words: str = "", changed_address: int = 0) -> None:
        """Serve gdb until it lets the core go on. The first time, wait for it to attach."""
        if self._has_left:
            return
        if self._gdb is None:
            self._announce(self.command)
            self._gdb = self._owned.enter_context(self._listener.accept()[0])
        self._stop_reply = f"T{cause:02x}" + f"watch:{changed_address:x};" * bool(changed_address)
        try:
            if self._is_waited_for:
                if words:
                    self._send("O" + f"{printable_lines(words)}\n".encode().hex())
                self._send(self._stop_reply)
            self._is_waited_for = False
            while not (self._is_waited_for or self._has_left):
                self._serve(self._receive())
        except ConnectionError:
            self._leave()

    def poll(self) -> None:
        """Call it while the firmware runs, so that Ctrl-C in gdb stops it."""
        if self._gdb and not self._has_left and select.select([self._gdb], [], [], 0)[0]:
            received = b""
            with suppress(ConnectionError):
                received = self._gdb.recv(_PACKET_BYTES)
            self._unread += received
            if not received:
                self._leave()
        if _INTERRUPT in self._unread:
            self._unread = b""
            self.halt(signal.SIGINT)

    def serve(self) -> None:
        """From where the firmware is now, until gdb detaches or quits."""
        examiner = Examiner(self._firmware.target, self._firmware.image)
        self.halt_now()
        steps = growing_steps(float("inf"))
        while not self._has_left:
            self._target.run_for(next(steps))
            self.poll()
            if not self._has_left and (crash := examiner.find_crash()) and crash.stopped:
                self.halt(signal.SIGSEGV, crash.message)

    def report_exit(self, status: int) -> None:
        if self._is_waited_for and not self._has_left:
            with suppress(ConnectionError):
                self._send(f"W{process_status(status):02x}")

    def close(self) -> None:
        with suppress(FacehilError):
            self._leave()
        with suppress(OSError):  # gdb complains if it cannot acknowledge the last packet
            while (
                self._gdb
                and select.select([self._gdb], [], [], _HANG_UP_S)[0]
                and self._gdb.recv(_PACKET_BYTES)
            ):
                pass
        self._owned.close()
        self._gdb = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _halt_once(self) -> bool:
        self.halt()
        return True

    def _leave(self) -> None:
        self._has_left = True
        self._probe.resume(())

    def _serve(self, packet: str) -> None:
        if packet in ("c", "s") or re.fullmatch("[CS]..", packet):
            self._is_waited_for = True
            self._probe.resume(self._breakpoints, list(+self._watched), steps=packet[0] in "sS")
        elif packet.startswith(("D", "k")):
            self._leave()
            self.was_killed = packet == "k"
            self._send("OK")
        else:
            try:
                answer = self._answer(packet)
            except (ValueError, IndexError, struct.error, FirmwareError):
                answer = _ERROR
            self._send(answer)

    def _answer(self, packet: str) -> str:
        """Nothing, for what is not supported."""
        kind, fields = packet[:1], re.split("[,:=]", packet[1:])
        if packet.startswith("qSupported"):
            return f"PacketSize={_PACKET_BYTES:x};qXfer:features:read+"
        if packet.startswith("qXfer:features:read:target.xml:"):
            rest, size = _describe_target()[int(fields[-2], 16) :], int(fields[-1], 16)
            return ("m" if len(rest) > size else "l") + rest[:size]
        if kind in ("Z", "z") and fields[0] in ("0", "1"):
            (self._breakpoints.add if kind == "Z" else self._breakpoints.discard)(_address(fields[1]) & ~1)
        elif kind in ("Z", "z") and fields[0] == "2":
            span = range(address := _address(fields[1]), address + int(fields[2], 16))
            if (
                len(span) > min(self._room_bytes(address), _MOST_WATCHED_BYTES)
                or address >= _REGISTERS[0].origin
            ):
                return _ERROR
            (self._watched.update if kind == "Z" else self._watched.subtract)(span)
        elif kind == "g":
            values = self._probe.read_registers(self._register_numbers())
            return struct.pack(f"<{len(values)}I", *values).hex()
        elif kind == "G":
            self._write_registers(bytes.fromhex(fields[0]))
        elif kind == "m":
            address = _address(fields[0])
            size_bytes = min(int(fields[1], 16), self._room_bytes(address), _PACKET_BYTES)
            return self._target.read_memory(address, size_bytes).hex() if size_bytes > 0 else _ERROR
        elif kind == "M":
            if len(content := bytes.fromhex(fields[2])) > self._room_bytes(_address(fields[0])):
                return _ERROR
            self._target.write_memory(_address(fields[0]), content)
        elif kind != "H":
            return {"?": self._stop_reply, "qAttached": "1"}.get(packet, "")
        return "OK"

    def _register_numbers(self) -> tuple[int, ...]:
        (is_on_process_stack,) = self._probe.read_registers([_IS_ON_PROCESS_STACK])
        return (*_CORE, *((_OTHER_SP, _SP) if is_on_process_stack else (_SP, _OTHER_SP)), *_MASKS, *_FPU)

    def _write_registers(self, content: bytes) -> None:
        numbers = self._register_numbers()
        values = struct.unpack(f"<{len(numbers)}I", content)
        for number, was, value in zip(numbers, self._probe.read_registers(numbers), values, strict=True):
            if value != was:
                self._probe.write_register(number, value)

    def _room_bytes(self, address: int) -> int:
        return room_bytes((*self._target.memories, *_REGISTERS), address)

    def _receive(self) -> str:
        assert self._gdb
        while not (packet := _PACKET.search(self._unread)):
            if not (received := self._gdb.recv(_PACKET_BYTES)):
                raise ConnectionResetError
            self._unread += received
        self._unread = self._unread[packet.end() :]
        self._gdb.sendall(b"+")
        return packet[1].decode("latin-1")

    def _send(self, text: str) -> None:
        assert self._gdb
        self._gdb.sendall(f"${text}#{sum(text.encode()) % 256:02x}".encode())


def process_status(status: int) -> int:
    """A process has eight bits for it, and a failure must stay one."""
    return status % 256 or int(status != 0)


def debug_failure(firmware: "Firmware", failure: str) -> None:
    """For a test runner, which has reported the failure whatever happens here."""
    try:
        with Debugger(firmware, lambda command: _say(command, f"{failure}\n")) as debugger:
            debugger.serve()
    except (FacehilError, OSError) as error:
        print(f"facehil: {printable_lines(error)}", file=sys.__stderr__, flush=True)


def _address(digits: str) -> int:
    return int(digits, 16) & 0xFFFF_FFFF


def _say(command: str, lead: str = "") -> None:
    words = f"\n{lead}facehil: the core is stopped, and waits for:\n    {command}"
    print(printable_lines(words), file=sys.__stderr__, flush=True)
