"""Pictures with several faces: composed from the probes, or real ones with labelled boxes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import cv2
import numpy as np
from numpy.typing import NDArray

from facehil.errors import NotMeasurableError
from facehil.evaluation.matching import Matcher
from facehil.evaluation.split import Split
from facehil.evaluation.trial import measured
from facehil.frontends.detectors import find_faces
from facehil.frontends.face import Box, Face
from facehil.frontends.inputs.folders import Entry
from facehil.frontends.inputs.pictures import read_picture
from facehil.frontends.loading import FaceSet, Reading
from facehil.results.figure import Measurement
from facehil.util.parallel import map_in_threads

_COLUMNS, _ROWS = 640, 480
_FACE_PIXELS = (70, 110)
_LEAST_OVERLAP = 0.3  # intersection over union; detectors and labellers draw different boxes


class GroupPhoto(NamedTuple):
    picture: NDArray[np.uint8]
    boxes: Sequence[Box]
    names: Sequence[str] = ()


class Search(NamedTuple):
    faces: list[Face | None]  # what was found at each of the photo's boxes
    strays: int  # detections at none of them


@dataclass(frozen=True, repr=False)
class GroupTrial:
    named: Measurement
    accepted: Measurement


@dataclass(frozen=True, repr=False)
class Detections:
    found: Measurement
    strays: Measurement


def composed_photos(split: Split, faces_each: int, count: int) -> Iterator[GroupPhoto]:
    """Webcam-sized pictures of different enrolled people side by side, in photos that were not enrolled."""
    names, random = np.array(split.probes.names), np.random.default_rng(faces_each)
    people = sorted(set(split.enrolled.names) & set(split.probes.names))
    if len(people) < faces_each:
        raise NotMeasurableError(f"Frames of {faces_each} faces need as many enrolled people with probes.")
    lane = _COLUMNS // faces_each
    for _ in range(count):
        wall = cv2.resize(random.integers(50, 180, (4, 5), np.uint8), (_COLUMNS, _ROWS))
        chosen, boxes = random.choice(people, faces_each, replace=False).tolist(), []
        for place, person in enumerate(chosen):
            face = split.probes.faces[random.choice(np.flatnonzero(names == person))]
            zoom = min(random.uniform(*_FACE_PIXELS) / face.box.width, (lane - 1) / max(face.grey.shape))
            head = cv2.resize(face.grey, None, fx=zoom, fy=zoom)
            rows, columns = head.shape
            left, top = place * lane + random.integers(lane - columns + 1), random.integers(_ROWS - rows + 1)
            wall[top : top + rows, left : left + columns] = head
            boxes.append(Box(*(np.multiply(face.box, zoom) + np.array([left, top, 0, 0]))))
        yield GroupPhoto(np.asarray(wall, np.uint8), boxes, chosen)


def labelled_photos(folder: Path) -> Iterator[GroupPhoto]:
    """The pictures that the folder's XML files list, in the format of dlib's imglab."""
    for listing in sorted(folder.glob("*.xml")):
        for image in ElementTree.parse(listing).iter("image"):
            boxes = [Box(*(float(box.attrib[key]) for key in Box._fields)) for box in image.iter("box")]
            yield GroupPhoto(read_picture(folder / image.attrib["file"]), boxes)


def search(photo: GroupPhoto, detector: str) -> Search:
    unclaimed = find_faces(photo.picture, detector)
    faces: list[Face | None] = []
    for box in photo.boxes:
        overlaps = [_intersection_over_union(box, face.origin.box) for face in unclaimed if face.origin]
        is_found = max(overlaps, default=0) >= _LEAST_OVERLAP
        faces.append(unclaimed.pop(int(np.argmax(overlaps))) if is_found else None)
    return Search(faces, len(unclaimed))


def identify_composed(split: Split, matcher: Matcher, faces_each: int, count: int) -> GroupTrial:
    photos = list(composed_photos(split, faces_each, count))
    searches = list(map_in_threads(lambda photo: search(photo, matcher.recogniser.detector), photos))
    probes = FaceSet.of(
        Reading(Entry(Path(), name), [face] if face else [])
        for photo, found in zip(photos, searches, strict=True)
        for face, name in zip(found.faces, photo.names, strict=True)
    )
    outcomes, strays = matcher.score(probes), sum(found.strays for found in searches)
    remark = f"{len(probes.faces)} of their faces were found, with {strays} stray detections."
    return GroupTrial(measured(outcomes.rank1, remark=remark), measured(outcomes.recall))


def detect_labelled(folder: Path, detector: str) -> Detections:
    searches = list(map_in_threads(lambda photo: search(photo, detector), labelled_photos(folder)))
    hits = [face is not None for found in searches for face in found.faces]
    if not hits:
        raise NotMeasurableError(f"No XML file in {folder} labels a face.")
    remark = f"{sum(hits)} of {len(hits)} faces in {len(searches)} photos, on the host."
    strays = sum(found.strays for found in searches)
    return Detections(Measurement(sum(hits) / len(hits), remark=remark), Measurement(strays))


def _intersection_over_union(first: Box, second: Box) -> float:
    areas = first.width * first.height, second.width * second.height
    shared = first.overlap(second) * min(areas)
    return shared / (sum(areas) - shared)
