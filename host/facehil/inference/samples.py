"""Labelled samples, read a few at a time. No message here holds a sample's values."""

import math
import zipfile
import zlib
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Literal

import numpy as np

from facehil.errors import FacehilError
from facehil.util.files import UnreadableError, read_limited

_MOST_FILE_BYTES = 64 << 20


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

    @contextmanager
    def _open(self, name: str) -> Iterator[IO[bytes]]:
        try:
            with zipfile.ZipFile(self.path) as archive:
                held = [member.removesuffix(".npy") for member in archive.namelist()]
                found = next((each for each in (name, name.upper(), f"{name}_test") if each in held), None)
                if found is None:
                    raise UnreadableError(self.path, f"it must hold x and y, and holds {', '.join(held)}")
                with archive.open(f"{found}.npy") as member:
                    yield member
        except (zipfile.BadZipFile, zlib.error, ValueError, EOFError) as error:
            raise UnreadableError(self.path, f"it is no .npz of plain arrays ({error})") from None


class BinaryFiles(Samples):
    """MLPerf Tiny's: each file holds what the device is sent."""

    kind = "bytes"

    def __init__(self, path: Path, files: Sequence[str], labels: Sequence[str]) -> None:
        super().__init__(path)
        self.files, self.labels = files, labels
        if missing := [name for name in files if not (path.parent / name).is_file()]:
            raise UnreadableError(
                path, f"{len(missing):,} of the files that it lists are not beside it, such as {missing[0]}"
            )

    def read(self, numbers: Sequence[int], values: int | None = None) -> Iterator[np.ndarray]:
        for number in numbers:
            yield np.frombuffer(
                read_limited(self.path.parent / self.files[number], _MOST_FILE_BYTES), np.uint8
            )


def _header(file: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype]:
    is_first_version = np.lib.format.read_magic(file) == (1, 0)
    return (np.lib.format.read_array_header_1_0 if is_first_version else np.lib.format.read_array_header_2_0)(
        file
    )


def _labels(path: Path, shape: tuple[int, ...], dtype: np.dtype, y: np.ndarray) -> list[str]:
    if dtype.kind not in "biuf":
        raise FacehilError(f"The x of {path} must be numbers, and is {dtype}.")
    if y.ndim == 2 and y.shape[1] > 1 and np.isin(y, (0, 1)).all() and (y.sum(axis=1) == 1).all():
        y = y.argmax(axis=1)  # one-hot
    if not shape or not y.ndim or y.size != len(y) or len(y) != shape[0]:
        raise FacehilError(
            f"{path} needs one label for each sample, but x has the shape {shape} and y {y.shape}."
        )
    return (y.astype(int) if y.dtype.kind == "b" else y).ravel().astype(str).tolist()
