"""The faces of a suite: who is enrolled, and who probes."""

import hashlib
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from facehil.errors import FacehilError
from facehil.frontends.default_faces import default_faces
from facehil.frontends.loading import FaceSet, load_faces

DEFAULT_DATA = "orl"


@dataclass(frozen=True, repr=False)
class Cast:
    data: str  # names the faces, for budgets and baselines
    enrolled: FaceSet
    probes: FaceSet
    missed: list[Path]  # probes of enrolled people in which no face was found
    left_out: list[Path]  # every file that gave no face

    @property
    def probe_labels(self) -> list[str]:
        return [f"{path.parent.name}/{path.name}" for path in self.probes.paths]


def cast_faces(folder: Path | None, detector: str, people: int, photos: int) -> Cast:
    """The first `people` are enrolled with their first `photos`, or half if that is fewer. The rest probe."""
    found = default_faces(detector) if folder is None else load_faces(folder, detector)
    enrolled, probes = FaceSet(), FaceSet()
    for number, (_, own) in enumerate(groupby(range(len(found.faces)), found.names.__getitem__)):
        indices = list(own)
        enrolled_count = min(photos, (len(indices) + 1) // 2) if number < people else 0
        for place, index in enumerate(indices):
            side = enrolled if place < enrolled_count else probes
            side.faces.append(found.faces[index])
            side.names.append(found.names[index])
            side.paths.append(found.paths[index])
    if not set(enrolled.names) & set(probes.names):
        raise FacehilError(f"{folder} needs a folder for each person, with at least two faces in some.")
    missed = [path for path in found.faceless if path.parent.name in enrolled.names]
    data = DEFAULT_DATA if folder is None else _data_name(folder, found)
    return Cast(data, enrolled, probes, missed, [*found.faceless, *found.unreadable])


def _data_name(folder: Path, found: FaceSet) -> str:
    """Other photos under the same folder name are another data set."""
    files = sorted({*found.paths, *found.faceless, *found.unreadable})
    listing = [(path.relative_to(folder).as_posix(), path.stat().st_size) for path in files]
    return f"{folder.resolve().name[:24]}-{hashlib.sha256(repr(listing).encode()).hexdigest()[:8]}"
