"""The faces of a suite: who is enrolled, and who probes."""

import re
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import numpy as np

from facehil.errors import FacehilError
from facehil.faces.folders import data_name, list_folder
from facehil.frontends.default_faces import default_faces
from facehil.frontends.loading import FaceSet, are_cut_to_the_face, load_faces
from facehil.link.messages import Frame
from facehil.recognisers.base import Recogniser
from facehil.recognisers.bits.frames import (
    BitRecogniser,
    Shape,
    bits_of,
    centre,
    checked_shape,
    frame_of,
    overlap,
)
from facehil.recognisers.gallery import Gallery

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

    def encode(
        self, recogniser: Recogniser, gallery: Gallery, size: str | None, resized: bool
    ) -> list[Frame]:
        """The probes, cut down to `size` or surrounded with noise, or with `resized` scaled to it."""
        if size is None:
            return [recogniser.encode(face, gallery) for face in self.probes.faces]
        if not isinstance(recogniser, BitRecogniser):
            raise FacehilError(f"The frames of {recogniser.name} have one size only.")
        if not (sides := re.fullmatch(r"(\d+) *[xX×] *(\d+)", size)):
            raise FacehilError(f"A size is rows and columns, such as 65x35. It is not {size!r}.")
        shape = checked_shape((int(sides[1]), int(sides[2])))
        if resized:
            return [recogniser.encode(face, gallery, shape) for face in self.probes.faces]
        noise = np.random.default_rng(0)
        return [
            _reframed(frame, noise.random(shape) < 0.5)
            for frame in self.encode(recogniser, gallery, None, False)
        ]


def _reframed(frame: Frame, surroundings: np.ndarray) -> Frame:
    (bits,) = bits_of([frame])
    common = overlap(Shape(*bits.shape), Shape(*surroundings.shape))
    centre(surroundings, common)[:] = centre(bits, common)
    return frame_of(surroundings, frame.pose)


def cast_faces(folder: Path | None, detector: str, people: int, photos: int) -> Cast:
    """The first `people` are enrolled with their first `photos`, or half if that is fewer. The rest probe."""
    if folder is not None and are_cut_to_the_face(list_folder(folder).entries):
        detector = "cropped"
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
    left_out = [*found.faceless, *found.unreadable]
    data = DEFAULT_DATA if folder is None else data_name(folder, {*found.paths, *left_out})
    return Cast(data, enrolled, probes, missed, left_out)
