"""The default faces, with their boxes kept in the cache so that a warm run detects nothing."""

import hashlib
import json
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from facehil.frontends.downloads import orl
from facehil.frontends.face import Box, Detection, Face
from facehil.frontends.geometry import head_turn_degrees
from facehil.frontends.inputs.folders import Entry
from facehil.frontends.inputs.pictures import read_picture
from facehil.frontends.loading import FaceSet, Reading, check_front_end, load_faces
from facehil.util.cache import cached

_FILE = "boxes.json"


def default_faces(detector: str) -> FaceSet:
    """What `load_faces(orl_folder(), detector)` gives, with each face's turn already known."""
    check_front_end(detector)
    folder = orl.orl_folder()
    entry = f"boxes/{orl.CACHE_ENTRY}-{detector}-{_front_end_version()}"
    saved = json.loads((cached(entry, lambda into: _detect(folder, detector, into)) / _FILE).read_text())
    faces: dict[str, list[Face]] = {name: [] for name in saved["faceless"]}
    for name, box, landmarks, turn_degrees in saved["faces"]:
        detection = Detection(Box(*box), landmarks and np.array(landmarks, np.float32))
        face = Face.cut_from(read_picture(folder / name), detection)
        faces[name] = [replace(face, turn_degrees=turn_degrees)]
    return FaceSet.of(Reading(Entry(folder / name, Path(name).parent.name), faces[name]) for name in faces)


def _detect(folder: Path, detector: str, into: Path) -> None:
    found = load_faces(folder, detector)
    rows = []
    for face, path in zip(found.faces, found.paths, strict=True):
        assert face.origin
        # These faces are too small to have been shrunk, so the cut only moved them.
        shift = np.subtract(face.origin.box[:2], face.box[:2])
        landmarks = None if face.landmarks is None else (face.landmarks + shift).tolist()
        rows.append([str(path.relative_to(folder)), face.origin.box, landmarks, head_turn_degrees(face)])
    faceless = [str(path.relative_to(folder)) for path, _ in found.faceless]
    (into / _FILE).write_text(json.dumps({"faces": rows, "faceless": faceless}))


def _front_end_version() -> str:
    sources = sorted(Path(__file__).parent.glob("*.py"))
    return hashlib.sha256(b"".join(map(Path.read_bytes, sources)) + cv2.__version__.encode()).hexdigest()[:16]
