"""A gallery as one versioned file, which holds data and never code. docs/formats.md gives the bytes."""

import hashlib
import json
import math
import struct
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from facehil.errors import FacehilError
from facehil.link.messages import GROUP_NAMES, NO_PATTERN
from facehil.recognisers.gallery import Gallery
from facehil.util.files import write_atomically
from facehil.util.git import ignore_files

VERSION = 1
MAX_FILE_BYTES = 512 * 2**20
MAX_HEADER_BYTES = 16 * 2**20
MAX_PATTERNS = NO_PATTERN

_MAGIC = b"FHGALLRY"
_START = struct.Struct("<8sII")  # magic, version, header bytes
_DIGEST_BYTES = 32
_TYPES = ("bool", *(f"{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)))
_TYPES += ("float16", "float32", "float64")


class Enrolled(NamedTuple):
    """A gallery and the front end that found its faces, which must find the probes' too."""

    gallery: Gallery
    detector: str


def save_gallery(path: Path, enrolled: Enrolled) -> None:
    check_replaceable(path)
    gallery = enrolled.gallery
    for name, array in gallery.arrays.items():
        if array.dtype.name not in _TYPES:
            raise FacehilError(f"A gallery holds plain numbers, but its array {name} is of {array.dtype}.")
    fields = {
        "recogniser": gallery.recogniser,
        "detector": enrolled.detector,
        "threshold": int(gallery.threshold),
        "people": gallery.people,
        "person_of_pattern": gallery.person_of_pattern.tolist(),
        "group_sizes": [int(size) for size in gallery.group_sizes],
        "arrays": [[name, array.dtype.name, array.shape] for name, array in gallery.arrays.items()],
    }
    header = json.dumps(fields).encode()
    arrays = (a.astype(a.dtype.newbyteorder("<"), copy=False).tobytes() for a in gallery.arrays.values())
    content = b"".join([_START.pack(_MAGIC, VERSION, len(header)), header, *arrays])
    _check_size(path, len(content) + _DIGEST_BYTES)
    ignore_files(path.parent, path.name)
    write_atomically(path, content + hashlib.sha256(content).digest(), mode=0o600)


def check_replaceable(path: Path) -> None:
    """A slip in `--out` must not cost the user a photo."""
    if path.exists() and not (path.is_file() and _start_of(path)[: len(_MAGIC)] in (_MAGIC, b"")):
        raise FacehilError(f"{path} exists and is not a gallery. Name another file to write.")
    if path.exists():
        _refuse_newer(path)


def load_gallery(path: Path) -> Enrolled:
    if not path.exists():
        raise FacehilError(f"The gallery {path} does not exist. Make one with `facehil enrol`.")
    start = _start_of(path) if path.is_file() else b""
    if len(start) < _START.size or not start.startswith(_MAGIC):
        raise FacehilError(f"{path} is not a gallery. Make one with `facehil enrol`.")
    _, version, header_bytes = _START.unpack(start)
    _refuse_newer(path)
    if version != VERSION:
        raise FacehilError(f"{path} is a gallery of version {version}, not {VERSION}. Enrol again.")
    _check_size(path, path.stat().st_size)
    content = memoryview(path.read_bytes())
    body, digest = content[:-_DIGEST_BYTES], content[-_DIGEST_BYTES:]
    try:
        _require(hashlib.sha256(body).digest() == digest, "its checksum is wrong")
        _require(header_bytes <= MAX_HEADER_BYTES, "its header is too long")
        header_end = _START.size + header_bytes
        return _parse(json.loads(bytes(body[_START.size : header_end])), body[header_end:])
    except (ValueError, TypeError, KeyError, OverflowError, RecursionError) as error:
        raise FacehilError(f"The gallery {path} is damaged: {error}. Enrol again.") from None


def _parse(fields: Any, data: memoryview) -> Enrolled:
    recogniser, detector, threshold = fields["recogniser"], fields["detector"], fields["threshold"]
    people, owners, group_sizes = fields["people"], fields["person_of_pattern"], fields["group_sizes"]
    _require(isinstance(people, list), "it lists no people")
    _require(all(isinstance(name, str) for name in (recogniser, detector, *people)), "a name is not text")
    "".join(people).encode()  # refuses the lone surrogates that JSON lets through
    _require(len(set(people)) == len(people), "two people share a name")
    _require(_all_within([threshold], -(2**31), 2**31), "its threshold is out of range")
    _require(0 < len(owners) <= MAX_PATTERNS, f"it does not hold 1 to {MAX_PATTERNS:,} patterns")
    _require(_all_within(owners, 0, len(people)), "a pattern belongs to nobody")
    _require(len(group_sizes) == len(GROUP_NAMES), "it does not have three groups")
    _require(
        _all_within(group_sizes, 0, 2**16) and sum(group_sizes) == len(owners), "its groups do not add up"
    )
    arrays = {}
    for name, type_name, shape in fields["arrays"]:
        _require(isinstance(name, str) and type_name in _TYPES, "an array is of an unknown type")
        _require(len(shape) <= 16 and _all_within(shape, 0, 2**31), "an array has an impossible shape")
        array = np.frombuffer(data, np.dtype(type_name).newbyteorder("<"), math.prod(shape))
        arrays[name], data = array.astype(type_name).reshape(shape), data[array.nbytes :]
    _require(not data, "it has bytes left over")
    gallery = Gallery(
        recogniser, tuple(people), np.array(owners, np.uint16), tuple(group_sizes), arrays, threshold
    )
    return Enrolled(gallery, detector)


def _start_of(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(_START.size)


def _refuse_newer(path: Path) -> None:
    start = _start_of(path)
    if len(start) == _START.size and (version := _START.unpack(start)[1]) > VERSION:
        raise FacehilError(
            f"{path} is a gallery of version {version}, not {VERSION}, from a newer facehil. "
            "Upgrade facehil, or name another file."
        )


def _check_size(path: Path, size_bytes: int) -> None:
    if size_bytes > MAX_FILE_BYTES:
        raise FacehilError(
            f"The gallery {path} has {size_bytes:,} bytes, and the limit is {MAX_FILE_BYTES:,}. "
            "Enrol fewer photos."
        )


def _all_within(values: Any, least: int, beyond: int) -> bool:
    return all(type(value) is int and least <= value < beyond for value in values)


def _require(condition: bool, fault: str) -> None:
    if not condition:
        raise ValueError(fault)
