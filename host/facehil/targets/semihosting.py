"""Arm's semihosting, version 2. It runs no command, and reaches only the files of one named folder."""

import errno
import io
import os
import struct
from collections.abc import Callable
from ctypes import c_int32
from pathlib import Path
from typing import IO, Protocol

from facehil.targets.base import room_bytes
from facehil.targets.capabilities import ChangesMemory

_CONSOLE, _FEATURES = b":tt", b":semihosting-features"
_FEATURE_BYTES = b"SHFB\x03"  # an exit status, and a standard error
_MODES = ("rb", "r+b", "wb", "w+b", "ab", "a+b")
_APPLICATION_EXIT = 0x20026
_VTOR = 0xE000_ED08
_MOST_OPEN_FILES = 64
_TEXT_CHUNK_BYTES = 256
_TICKS_PER_S = 1_000_000


class Host(Protocol):
    host_folder: Path | None

    def print(self, data: bytes) -> None: ...

    def park(self) -> None: ...

    def time_s(self) -> float: ...


class Semihosting:
    def __init__(self, memory: ChangesMemory, host: Host) -> None:
        self._memory, self._host = memory, host
        self._files: dict[int, IO[bytes] | None] = {}  # by handle; None is the console
        # By operation: what serves it, and how many words its block has. With none, it takes r1 itself.
        self._services: dict[int, tuple[Callable[..., int], int]] = {
            0x01: (self._open, 3),
            0x02: (self._close, 1),
            0x04: (self._write_text, 0),
            0x05: (self._write, 3),
            0x06: (self._read, 3),
            0x07: (lambda _: -1, 0),  # the console has no input
            0x08: (lambda status: status >> 31, 1),
            0x09: (lambda handle: self._file(handle) is None, 1),
            0x0A: (self._seek, 2),
            0x0C: (self._length, 1),
            0x0E: (self._remove, 2),
            0x0F: (self._rename, 4),
            0x10: (lambda _: int(100 * host.time_s()), 0),
            0x11: (lambda _: int(host.time_s()), 0),
            0x12: (self._refuse_command, 2),
            0x13: (lambda _: self._errno, 0),
            0x15: (self._give_command_line, 0),
            0x16: (self._give_heap, 1),
            0x18: (self._exit, 0),
            0x20: (self._exit, 2),
            0x30: (self._give_ticks, 0),
            0x31: (lambda _: _TICKS_PER_S, 0),
        }
        self.reset()

    def reset(self) -> None:
        for handle in list(self._files):
            self._close(handle)
        self.exit_status: int | None = None
        self.refusal = ""  # the latest, in words
        self._errno = 0

    def serve(self, operation: int, argument: int) -> int:
        """The value for r0."""
        try:
            if operation not in self._services:
                raise _error(errno.ENOSYS)
            service, words = self._services[operation]
            block = struct.unpack(f"<{words}I", self._load(argument, 4 * words)) if words else (argument,)
            return int(service(*block))
        except OSError as error:
            self._errno = error.errno or errno.EBADF  # Python gives none for a file's wrong mode
            return -1

    def _open(self, address: int, mode: int, size_bytes: int) -> int:
        name = self._load(address, size_bytes)
        if mode >= 2 * len(_MODES):
            raise _error(errno.EINVAL)
        if not (handle := next((n for n in range(1, _MOST_OPEN_FILES) if n not in self._files), 0)):
            raise _error(errno.EMFILE)
        if name in (_CONSOLE, _FEATURES):
            self._files[handle] = io.BytesIO(_FEATURE_BYTES) if name == _FEATURES else None
        else:
            self._files[handle] = self._path(address, size_bytes).open(_MODES[mode // 2], buffering=0)
        return handle

    def _close(self, handle: int) -> int:
        if file := self._file(handle):
            file.close()
        del self._files[handle]
        return 0

    def _write_text(self, address: int) -> int:
        has_ended = b""
        while not has_ended:
            chunk = self._load(address, min(_TEXT_CHUNK_BYTES, max(self._room_bytes(address), 1)))
            text, has_ended, _ = chunk.partition(b"\0")
            self._host.print(text)
            address += len(chunk)
        return 0

    def _write(self, handle: int, address: int, size_bytes: int) -> int:
        """Like `_read`, it answers with how many bytes are left."""
        data = self._load(address, size_bytes)
        if file := self._file(handle):
            return size_bytes - file.write(data)
        self._host.print(data)
        return 0

    def _read(self, handle: int, address: int, size_bytes: int) -> int:
        file = self._file(handle)
        data = file.read(min(size_bytes, self._room_bytes(address) + 1)) if file else b""
        self._store(address, data)
        return size_bytes - len(data)

    def _seek(self, handle: int, position: int) -> int:
        if not (file := self._file(handle)):
            raise _error(errno.ESPIPE)
        file.seek(position)
        return 0

    def _length(self, handle: int) -> int:
        file = self._file(handle)
        if isinstance(file, io.BytesIO):
            return len(file.getvalue())
        return os.fstat(file.fileno()).st_size if file else 0

    def _remove(self, address: int, size_bytes: int) -> int:
        self._path(address, size_bytes).unlink()
        return 0

    def _rename(self, address: int, size_bytes: int, new_address: int, new_size_bytes: int) -> int:
        self._path(address, size_bytes).rename(self._path(new_address, new_size_bytes))
        return 0

    def _refuse_command(self, *_: int) -> int:
        self.refusal = "Semihosting was refused a command: it runs none."
        raise _error(errno.EACCES)

    def _give_command_line(self, block: int) -> int:
        """It is empty."""
        self._store(self._word(block), b"\0")
        self._store(block + 4, bytes(4))
        return 0

    def _give_heap(self, address: int) -> int:
        """Zeros leave the heap to the linker script. The stack stays where the vector table puts it."""
        stack_top = self._word(int.from_bytes(self._memory.read_memory(_VTOR, 4), "little"))
        self._store(address, struct.pack("<4I", 0, 0, stack_top, 0))
        return 0

    def _give_ticks(self, address: int) -> int:
        self._store(address, struct.pack("<Q", int(_TICKS_PER_S * self._host.time_s())))
        return 0

    def _exit(self, reason: int, status: int = 0) -> int:
        signed = c_int32(status).value
        self.exit_status = signed if reason == _APPLICATION_EXIT else signed or 1
        self._host.park()
        return 0

    def _path(self, address: int, size_bytes: int) -> Path:
        """Of a plain file in the folder, with links followed."""
        name, folder = (
            os.fsdecode(self._load(address, size_bytes).partition(b"\0")[0]),
            self._host.host_folder,
        )
        path = Path(os.path.realpath(folder / name)) if folder else None
        if not (path and folder and path.is_relative_to(folder)) or (path.exists() and not path.is_file()):
            reason = f"it is no file in {folder}" if folder else "no host folder was named"
            self.refusal = f"Semihosting was refused {name[:200]!r}: {reason}."
            raise _error(errno.EACCES)
        return path

    def _file(self, handle: int) -> IO[bytes] | None:
        if handle not in self._files:
            raise _error(errno.EBADF)
        return self._files[handle]

    def _room_bytes(self, address: int) -> int:
        return room_bytes(self._memory.memories, address)

    def _word(self, address: int) -> int:
        return int.from_bytes(self._load(address, 4), "little")

    def _load(self, address: int, size_bytes: int) -> bytes:
        if size_bytes > self._room_bytes(address):
            raise _error(errno.EFAULT)
        return self._memory.read_memory(address, size_bytes) if size_bytes else b""

    def _store(self, address: int, content: bytes) -> None:
        if len(content) > self._room_bytes(address):
            raise _error(errno.EFAULT)
        if content:
            self._memory.write_memory(address, content)


def _error(number: int) -> OSError:
    return OSError(number, os.strerror(number))
