"""The default faces, with their boxes kept in the cache so that a warm run detects nothing."""

import functools
import hashlib
import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from facehil.frontends.downloads import orl
from facehil.frontends.face import Box, Detection, Face
from facehil.frontends.geometry import head_turn_degrees
from facehil.frontends.inputs.folders import DataSet, Entry, list_folder
from facehil.frontends.inputs.pictures import read_picture
from facehil.frontends.loading import FaceSet, Reading, check_front_end, load_faces
from facehil.util.cache import cached

_FILE = "boxes.json"
DEFAULT_DATA = DataSet("orl")


def default_entries() -> Sequence[Entry]:
    return list_folder(orl.orl_folder()).entries


def read_default_faces(entries: Sequence[Entry], detector: str, task: str = "") -> Iterator[Reading]:
    """What `read_entries` gives for some of `default_entries`, with each face's turn already known."""
    check_front_end(detector)
    folder = orl.orl_folder()
    name = f"boxes/{orl.CACHE_ENTRY}-{detector}-{_front_end_version()}"
    boxes = cached(name, lambda into: _detect(folder, detector, into)) / _FILE
    for entry in entries:
        yield Reading(entry, _faces_in(entry.path, str(entry.path.relative_to(folder)), boxes))


@functools.cache
def _faces_in(path: Path, key: str, boxes: Path) -> tuple[Face, ...]:
    """The same objects each time, so that what is kept for a face, such as its warp, serves every split."""
    faces = []
    for box, landmarks, turn_degrees in _saved(boxes).get(key, ()):
        detection = Detection(Box(*box), landmarks and np.array(landmarks, np.float32))
        faces.append(replace(Face.cut_from(read_picture(path), detection), turn_degrees=turn_degrees))
    return tuple(faces)


@functools.cache
def _saved(boxes: Path) -> dict[str, list]:
    return json.loads(boxes.read_text())


def default_faces(detector: str) -> FaceSet:
    return FaceSet.of(read_default_faces(default_entries(), detector))


def _detect(folder: Path, detector: str, into: Path) -> None:
    found = load_faces(folder, detector)
    rows = {}
    for face, path in zip(found.faces, found.paths, strict=True):
        assert face.origin
        # These faces are too small to have been shrunk, so the cut only moved them.
        shift = np.subtract(face.origin.box[:2], face.box[:2])
        landmarks = None if face.landmarks is None else (face.landmarks + shift).tolist()
        rows[str(path.relative_to(folder))] = [[face.origin.box, landmarks, head_turn_degrees(face)]]
    (into / _FILE).write_text(json.dumps(rows))


def _front_end_version() -> str:
    sources = sorted(Path(__file__).parent.glob("*.py"))
    return hashlib.sha256(b"".join(map(Path.read_bytes, sources)) + cv2.__version__.encode()).hexdigest()[:16]
