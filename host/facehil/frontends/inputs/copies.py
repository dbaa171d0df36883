"""Finding the files that are copies of others: identical, re-encoded, resized, turned or mirrored.

Thumbnails propose an original, and a finer grid decides. The grid's worst cell counts, not its mean, because
the next frame of a burst differs only where something moved.
"""

import filecmp
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from facehil.frontends.inputs.kinds import Kind, kind_of
from facehil.frontends.inputs.pictures import read_header, read_picture
from facehil.util.files import UnreadableError
from facehil.util.parallel import map_in_threads
from facehil.util.progress import with_progress

_THUMBNAIL_SIDE = 16
_THUMBNAIL_TOLERANCE = 0.15  # RMS difference, over the thumbnail's standard deviation
_CANDIDATES = 3
_ORIENTATIONS = 8
_CELL_PIXELS = 4
# Cells along the longer side at most, and the grey levels by which one may differ.
_STRICT = 192, 4  # for files that were saved alike, as the frames of a burst are
_LOOSE = 24, 15  # a conversion blurs, dithers and aliases
_ALIKE_BYTES_RATIO = 1.25


def find_copies(files: Sequence[Path], originals: Sequence[Path]) -> dict[Path, Path]:
    """Each of `files` that is a copy, with its original. Only pictures may differ in their bytes."""
    paths = [*originals, *files]
    made = with_progress(map_in_threads(_thumbnail, paths), "Looking for copies", len(paths))
    pictures, rows, others_by_size = [], [], defaultdict(list)
    stream = zip(paths, made, strict=True)
    for _, (path, thumbnail) in zip(originals, stream, strict=False):
        if thumbnail is not None:
            pictures.append(path)
            rows.append(thumbnail.ravel())
        elif path.is_file() and kind_of(path) is not Kind.PICTURE:
            others_by_size[path.stat().st_size].append(path)
    known = np.array(rows, np.float64).reshape(-1, _THUMBNAIL_SIDE**2)
    squares = (known**2).sum(axis=1, keepdims=True)

    def original_of(path: Path, thumbnail: NDArray[np.float32] | None) -> Path | None:
        if thumbnail is None:
            with suppress(OSError):
                same_size = others_by_size[path.stat().st_size]
                return next((other for other in same_size if filecmp.cmp(path, other, shallow=False)), None)
            return None
        if not thumbnail.std():
            return None  # one blank picture is like any other, and stays a miss
        views = np.array([_oriented(thumbnail, way).ravel() for way in range(_ORIENTATIONS)], np.float64)
        errors = (squares - 2 * known @ views.T + (views[0] ** 2).sum()).ravel() / thumbnail.size
        near = np.flatnonzero(errors <= (_THUMBNAIL_TOLERANCE * thumbnail.std()) ** 2 + 1e-6)
        for place in near[np.argsort(errors[near], kind="stable")[:_CANDIDATES]].tolist():
            number, way = divmod(place, _ORIENTATIONS)
            if _is_copy(path, way, pictures[number]):
                return pictures[number]
        return None

    return {path: original for path, thumbnail in stream if (original := original_of(path, thumbnail))}


def _thumbnail(path: Path) -> NDArray[np.float32] | None:
    with suppress(UnreadableError, OSError):
        if kind_of(path) is Kind.PICTURE:
            return _cached_thumbnail(path, path.stat().st_ctime_ns)
    return None


@lru_cache(maxsize=16_384)  # a ranking splits the same folder for each recogniser
def _cached_thumbnail(path: Path, changed_ns: int) -> NDArray[np.float32]:
    picture = read_picture(path, enough_pixels=_CELL_PIXELS * _THUMBNAIL_SIDE)
    return _grid(picture, _THUMBNAIL_SIDE, _THUMBNAIL_SIDE)


def _is_copy(path: Path, way: int, original: Path) -> bool:
    one, other = read_header(path), read_header(original)
    if any(a and b and a != b for a, b in zip(one.taken, other.taken, strict=False)):
        return False
    fewer, more = sorted(file.stat().st_size for file in (path, original))
    saved_alike = one.encoding == other.encoding and more <= _ALIKE_BYTES_RATIO * fewer
    most_cells, allowed_levels = _STRICT if saved_alike else _LOOSE
    copy, source = (read_picture(file, enough_pixels=_CELL_PIXELS * most_cells) for file in (path, original))
    copy = _oriented(copy, way)
    shape = min(copy.shape, source.shape)
    cell_pixels = max(_CELL_PIXELS, max(shape) / most_cells)
    rows, columns = (max(int(side / cell_pixels), 1) for side in shape)
    return bool(np.abs(_grid(copy, columns, rows) - _grid(source, columns, rows)).max() <= allowed_levels)


def _oriented(picture: np.ndarray, way: int) -> np.ndarray:
    return np.rot90(picture if way < 4 else picture[:, ::-1], way)


def _grid(picture: np.ndarray, columns: int, rows: int) -> NDArray[np.float32]:
    """The mean of each cell."""
    levels = np.ascontiguousarray(picture)
    return cv2.resize(levels, (columns, rows), interpolation=cv2.INTER_AREA).astype(np.float32)
