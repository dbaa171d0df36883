"""Labelled samples, read a few at a time. No message here holds a sample's values."""

import math
import os
import zipfile
import zlib
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from lzma import LZMAError
from pathlib import Path
from tokenize import TokenError
from typing import IO, Literal

import numpy as np

from facehil.errors import FacehilError
from facehil.util.files import UnreadableError, read_limited

MOST_SAMPLES = 1_000_000
_MOST_SAMPLE_BYTES = 16 << 20
_MOST_WHOLE_ARRAY_BYTES = 256 << 20  # of one that cannot be read a sample at a time
# RuntimeError is zipfile's for a password or an unknown compression.
_ARCHIVE_ERRORS = (zipfile.BadZipFile, zlib.error, LZMAError, EOFError, OSError, RuntimeError)
_ARRAY_ERRORS = (ValueError, TypeError, SyntaxError, TokenError)


class Samples(ABC):
    kind: Literal["numbers", "pixels", "bytes"] = "numbers"
    labels: Sequence[str]
    files: Sequence[str] = ()  # one for each sample, if they lie in files of their own

    def __init__(self, path: Path) -> None:
        self.path = path

    @abstractmethod
    def read(self, numbers: Sequence[int], values: int | None = None) -> Iterator[np.ndarray]:
        """In rising order. `values` is how many the model takes, which picks a picture's channels."""

    def name(self, number: int) -> str:
        return self.files[number] if self.files else f"sample {number}"


class Arrays(Samples):
    """`x` and `y` in memory."""

    def __init__(self, x: np.ndarray, y: np.ndarray) -> None:
        super().__init__(Path("arrays"))
        self._x = np.asarray(x)
        self.labels = _labels(self.path, self._x.shape, self._x.dtype, np.asarray(y))

    def read(self, numbers: Sequence[int], values: int | None = None) -> Iterator[np.ndarray]:
        return (self._x[number] for number in numbers)


class Npz(Samples):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        with self._open("x") as x, self._open("y") as y:
            self._shape, self._is_transposed, self._dtype = _header(x)
            check_count(path, self._shape[0] if self._shape else 0)
            self._check_size("a sample", self._shape[1:], self._dtype, _MOST_SAMPLE_BYTES)
            if self._is_transposed:
                self._check_size("x, in Fortran's order,", self._shape, self._dtype, _MOST_WHOLE_ARRAY_BYTES)
            y_shape, _, y_dtype = _header(y)
            self._check_size("y", y_shape, y_dtype, _MOST_WHOLE_ARRAY_BYTES)
            y.seek(0)
            self.labels = _labels(path, self._shape, self._dtype, np.lib.format.read_array(y))

    def read(self, numbers: Sequence[int], values: int | None = None) -> Iterator[np.ndarray]:
        with self._open("x") as x:
            if self._is_transposed:  # no sample's values lie together
                whole = np.lib.format.read_array(x)
                yield from (whole[number] for number in numbers)
                return
            _header(x)
            shape, position = self._shape[1:], 0
            size_bytes = math.prod(shape) * self._dtype.itemsize
            for number in numbers:
                for _ in range(position, number + 1):
                    content = x.read(size_bytes)
                position = number + 1
                yield np.frombuffer(content, self._dtype).reshape(shape)
            while x.read(1 << 16):  # the checksum is tested only at the end
                pass

    def _check_size(self, what: str, shape: tuple[int, ...], dtype: np.dtype, most_bytes: int) -> None:
        if not 0 <= (size_bytes := math.prod(shape) * max(dtype.itemsize, 1)) <= most_bytes:
            raise UnreadableError(
                self.path, f"{what} has {size_bytes:,} bytes, and the limit is {most_bytes:,}"
            )

    @contextmanager
    def _open(self, name: str) -> Iterator[IO[bytes]]:
        try:
            with zipfile.ZipFile(self.path) as archive:
                held = [member[:-4] for member in archive.namelist() if member.endswith(".npy")]
                found = next((each for each in (name, name.upper(), f"{name}_test") if each in held), None)
                if found is None:
                    raise UnreadableError(
                        self.path, f"it must hold x and y, and holds {', '.join(held[:20]) or 'no array'}"
                    )
                with archive.open(f"{found}.npy") as member:
                    yield member
        except (*_ARCHIVE_ERRORS, *_ARRAY_ERRORS):  # their words may quote the content
            raise UnreadableError(self.path, "it is damaged, or is no .npz of plain arrays") from None


class BinaryFiles(Samples):
    """MLPerf Tiny's: each file holds what the device is sent."""

    kind = "bytes"

    def __init__(self, path: Path, files: Sequence[str], labels: Sequence[str]) -> None:
        super().__init__(path)
        self.files, self.labels = files, labels
        # Path.is_file raises for a name that is too long.
        if missing := [name for name in files if not os.path.isfile(path.parent / name)]:  # noqa: PTH113
            raise UnreadableError(
                path, f"{len(missing):,} of the files that it lists are not beside it, such as {missing[0]}"
            )

    def read(self, numbers: Sequence[int], values: int | None = None) -> Iterator[np.ndarray]:
        for number in numbers:
            yield np.frombuffer(
                read_limited(self.path.parent / self.files[number], _MOST_SAMPLE_BYTES), np.uint8
            )


def check_count(path: Path, count: int) -> None:
    if count > MOST_SAMPLES:
        raise UnreadableError(path, f"it has more than the limit of {MOST_SAMPLES:,} samples")


def _header(file: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype]:
    is_first_version = np.lib.format.read_magic(file) == (1, 0)
    return (np.lib.format.read_array_header_1_0 if is_first_version else np.lib.format.read_array_header_2_0)(
        file
    )


def _labels(path: Path, shape: tuple[int, ...], dtype: np.dtype, y: np.ndarray) -> list[str]:
    if dtype.kind not in "biuf":
        raise FacehilError(f"The x of {path} must be numbers, and is {dtype}.")
    if y.dtype.kind not in "biufUSO":
        raise FacehilError(f"The y of {path} must be numbers or words, and is {y.dtype}.")
    if y.ndim == 2 and y.shape[1] > 1 and np.count_nonzero(y) == len(y) and (y == 1).any(axis=1).all():
        y = y.argmax(axis=1)  # one-hot
    if not shape or not y.ndim or y.size != len(y) or len(y) != shape[0]:
        raise FacehilError(
            f"{path} needs one label for each sample, but x has the shape {shape} and y {y.shape}."
        )
    if y.dtype.kind == "S":
        y = np.char.decode(y, errors="replace")
    return (y.astype(int) if y.dtype.kind == "b" else y).ravel().astype(str).tolist()
