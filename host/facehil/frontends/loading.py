"""From files to labelled faces. A file that gives no face is named, never dropped quietly."""

import pkgutil
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from facehil.frontends.detectors import find_main_faces, is_cut_to_the_face, load_detector
from facehil.frontends.face import Box, Face
from facehil.frontends.inputs.folders import Entry, list_folder
from facehil.frontends.inputs.kinds import Kind, kind_of
from facehil.frontends.inputs.pictures import read_picture
from facehil.frontends.inputs.text_patterns import read_pattern
from facehil.frontends.inputs.videos import is_video, sample_frames
from facehil.util.files import UnreadableError
from facehil.util.parallel import map_in_threads
from facehil.util.progress import with_progress

# Front ends that read a file themselves, as `(path) -> list[Face]`. They are chosen by name, like a detector.
FILE_FRONT_ENDS = {"range": "facehil.frontends.range.portrait:read_faces"}
MESH_FRONT_END = "range"

FRAMES_A_VIDEO = 10
_READINGS_AHEAD = 256  # so that faces are found while the device scores the last batch
_CROP_SAMPLE_FILES = 8
_TURN_OF_WORD = {"left": -45.0, "right": 45.0}


@dataclass(frozen=True)
class Reading:
    """What one file gave: its subject's face, several of them from a video, or none."""

    entry: Entry
    faces: Sequence[Face] = ()
    unreadable: str | None = None  # the reason
    crowded: bool = False  # another face was nearly as large as the one taken


@dataclass
class FaceSet:
    """`faces[i]` is of `names[i]` and came from `paths[i]`."""

    faces: list[Face] = field(default_factory=list, repr=False)
    names: list[str] = field(default_factory=list, repr=False)
    paths: list[Path] = field(default_factory=list, repr=False)
    faceless: list[Entry] = field(default_factory=list, repr=False)

    @classmethod
    def of(cls, readings: Iterable[Reading]) -> "FaceSet":
        found = cls()
        for reading in readings:
            path, person = reading.entry
            if not reading.faces and not reading.unreadable:
                found.faceless.append(reading.entry)
            found.faces += reading.faces
            found.names += [person] * len(reading.faces)
            found.paths += [path] * len(reading.faces)
        return found

    def pick(self, places: Iterable[int]) -> "FaceSet":
        """The faces at these places, in that order, and none of the files that gave no face."""
        places = list(places)
        return FaceSet(
            [self.faces[i] for i in places], [self.names[i] for i in places], [self.paths[i] for i in places]
        )


def load_faces(folder: Path, detector: str) -> FaceSet:
    """The labelled faces of a folder that holds one folder a person, in natural order."""
    return FaceSet.of(read_entries(list_folder(folder).entries, detector))


def read_entries(entries: Sequence[Entry], detector: str, task: str = "Finding faces") -> Iterator[Reading]:
    """One reading an entry, in order, made on every core as they are asked for."""
    check_front_end(detector)
    readings = map_in_threads(lambda entry: read_entry(entry, detector), entries, _READINGS_AHEAD)
    yield from with_progress(readings, task, len(entries))


def front_end_for(entries: Sequence[Entry], default: str) -> str:
    return MESH_FRONT_END if all(kind_of(entry.path) is Kind.MESH for entry in entries) else default


# `read_entries`, or something that stands in for it
Reader = Callable[[Sequence[Entry], str, str], Iterator[Reading]]


class CachedReader:
    """A `Reader` that keeps the latest detector's readings. It can start with some."""

    def __init__(
        self, detector: str = "", readings: Iterable[Reading] = (), read: Reader = read_entries
    ) -> None:
        self._detector, self._read = detector, read
        self._readings = {reading.entry: reading for reading in readings}

    def __call__(self, entries: Sequence[Entry], detector: str, task: str) -> Iterator[Reading]:
        if detector != self._detector:
            self._detector, self._readings = detector, {}
        if new := [entry for entry in entries if entry not in self._readings]:
            self._readings |= {reading.entry: reading for reading in self._read(new, detector, task)}
        return (self._readings[entry] for entry in entries)


def are_cut_to_the_face(entries: Sequence[Entry]) -> bool:
    """Judged on a sample, by a clear majority."""
    verdicts = []
    for path, _ in entries[:: -(-len(entries) // _CROP_SAMPLE_FILES)]:
        with suppress(UnreadableError):
            verdicts.append(kind_of(path) is Kind.PICTURE and is_cut_to_the_face(read_picture(path)))
    return 3 * sum(verdicts) > 2 * len(verdicts)


def check_front_end(name: str) -> None:
    if name not in FILE_FRONT_ENDS:
        load_detector(name)


def read_entry(entry: Entry, detector: str) -> Reading:
    path = entry.path
    try:
        if (faces := read_without_detector(path, detector)) is not None:
            return Reading(entry, faces)
        pictures = sample_frames(path, FRAMES_A_VIDEO) if is_video(path) else [read_picture(path)]
        found = [find_main_faces(picture, detector) for picture in pictures]
    except UnreadableError as error:
        return Reading(entry, unreadable=error.reason)
    return Reading(entry, [faces[0] for faces in found if faces], crowded=any(faces[1:] for faces in found))


def read_without_detector(path: Path, detector: str) -> list[Face] | None:
    """The faces of a text pattern, mesh or depth image; None for a file that a detector must search."""
    kind = kind_of(path)
    if kind is Kind.TEXT_PATTERN:
        return [pattern_face(path)]
    front_end = MESH_FRONT_END if kind is Kind.MESH else detector
    return pkgutil.resolve_name(FILE_FRONT_ENDS[front_end])(path) if front_end in FILE_FRONT_ENDS else None


def pattern_face(path: Path) -> Face:
    """Bits show no pose, so the last `front`, `left` or `right` in the folder's and file's name does."""
    bits = read_pattern(path)
    words = re.findall(r"(?<![a-z])(?:front|left|right)(?![a-z])", f"{path.parent.name} {path.stem}".lower())
    turn_degrees = _TURN_OF_WORD.get(words[-1], 0.0) if words else 0.0
    box = Box(0, 0, bits.shape[1], bits.shape[0])
    return Face(bits.astype(np.uint8) * 255, box, turn_degrees=turn_degrees, bits=bits)
