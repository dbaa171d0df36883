"""Reading a file of a bounded size, and writing one so that readers never see a part of it."""

import os
import re
import uuid
from contextlib import suppress
from functools import partial
from mmap import mmap
from pathlib import Path

from facehil.errors import FacehilError


class UnreadableError(FacehilError):
    """One input file cannot be used. Work on a folder goes on, and names the file."""

    def __init__(self, path: Path, reason: str) -> None:
        super().__init__(f"Cannot read {path}: {reason}.")
        self.reason = reason


def read_limited(path: Path, limit_bytes: int) -> bytes:
    try:
        size_bytes = path.stat().st_size
        if not path.is_file():
            raise UnreadableError(path, "it is not a file")
        if size_bytes > limit_bytes:
            raise UnreadableError(path, f"it has {size_bytes:,} bytes, and the limit is {limit_bytes:,}")
        return path.read_bytes()
    except OSError as error:
        raise UnreadableError(path, str(error.strerror).lower()) from None


def is_foreign(path: Path, mark: bytes) -> bool:
    """Whether something is there that facehil did not write. Its own files start with the pattern `mark`."""
    return path.is_symlink() or (path.exists() and not (path.is_file() and re.match(mark, path.read_bytes())))


def write_atomically(path: Path, content: bytes | mmap, mode: int = 0o666) -> None:
    """Replace `path` with `content`. Pass `mode=0o600` for personal data."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        # A file with no name vanishes with a process that is killed.
        descriptor, unnamed = os.open(path.parent, os.O_WRONLY | os.O_TMPFILE, mode), True
    except (OSError, AttributeError):  # NFS and FAT have none
        descriptor, unnamed = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), False
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(content)
            file.flush()
            os.fsync(descriptor)
            if unnamed:
                # Python follows the link only when it is given a folder's descriptor, which goes unused.
                link = partial(os.link, f"/proc/self/fd/{descriptor}", src_dir_fd=descriptor)
                with suppress(FileExistsError):
                    link(path)
                    return
                link(draft)  # no call links over a file
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
