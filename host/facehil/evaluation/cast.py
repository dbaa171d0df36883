"""The faces of a suite: who is enrolled, and who probes."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby, islice
from pathlib import Path
from typing import Self

import numpy as np

from facehil.errors import FacehilError
from facehil.frontends.default_faces import default_faces
from facehil.frontends.inputs.folders import Entry, composed, data_name, list_folder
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

    @classmethod
    def split(cls, data: str, found: FaceSet, enrolled: Iterable[int]) -> Self:
        """The faces at the places `enrolled` enrol. The rest probe, and so do the files that gave no face."""
        members = set(enrolled)
        probes = found.pick(place for place in range(len(found.faces)) if place not in members)
        probes.faceless, probes.unreadable = found.faceless, found.unreadable
        return cls(data, found.pick(sorted(members)), probes)

    @property
    def known_probes(self) -> FaceSet:
        """Those of enrolled people."""
        return self.probes.pick(np.flatnonzero(np.isin(self.probes.names, self.enrolled.names)))

    @property
    def missed(self) -> list[Entry]:
        """The probes of enrolled people in which no face was found."""
        people = set(self.enrolled.names)
        return [entry for entry in self.probes.faceless if entry.person in people]

    @property
    def left_out(self) -> list[Path]:
        """Every file that gave no face."""
        return [path for side in (self.enrolled, self.probes) for path, _ in side.faceless + side.unreadable]

    @property
    def probe_labels(self) -> list[str]:
        probes = zip(self.probes.names, self.probes.paths, strict=True)
        return [f"{person}/{composed(path.name)}" for person, path in probes]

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
    enrolled: list[int] = []
    for _, group in islice(groupby(range(len(found.faces)), found.names.__getitem__), max(people, 0)):
        own = list(group)
        enrolled += own[: max(min(photos, (len(own) + 1) // 2), 0)]
    files = {*found.paths, *(path for path, _ in found.faceless + found.unreadable)}
    cast = Cast.split(DEFAULT_DATA if folder is None else data_name(folder, files), found, enrolled)
    if not set(cast.enrolled.names) & set(cast.probes.names):
        raise FacehilError(f"{folder} needs a folder for each person, with at least two faces in some.")
    return cast
