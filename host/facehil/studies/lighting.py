"""Casts whose probes are lit worse than their enrolled photos."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from facehil.evaluation.cast import Cast
from facehil.evaluation.sweeps import dimmed
from facehil.faces.research import light_degrees, research_folder
from facehil.frontends.detectors import find_main_faces
from facehil.frontends.loading import FaceSet, load_faces
from facehil.parallel import map_in_threads


def yale_cast(enrolled_degrees: int) -> Cast:
    """Everyone's photos with the light within `enrolled_degrees` of the camera enrol, and the rest probe."""
    found = load_faces(research_folder("yaleb"), "cropped")
    enrols = np.array([light_degrees(path) <= enrolled_degrees for path in found.paths])
    return Cast("yaleb", _chosen(found, enrols), _chosen(found, ~enrols), [], list(found.unreadable))


def lit_between(cast: Cast, above_degrees: int, up_to_degrees: int) -> Cast:
    """Only the Yale B probes with the light at these angles."""
    inside = (above_degrees < light_degrees(path) <= up_to_degrees for path in cast.probes.paths)
    return replace(cast, probes=_chosen(cast.probes, inside))


def in_dim_light(cast: Cast, stops: float, detector: str) -> Cast:
    """The probes darkened, with sensor noise, and then detected afresh."""
    pictures = (np.clip(dimmed(face, stops), 0, 255).round().astype(np.uint8) for face in cast.probes.faces)
    found = list(map_in_threads(lambda picture: find_main_faces(picture, detector), pictures))
    probes = replace(_chosen(cast.probes, map(bool, found)), faces=[faces[0] for faces in found if faces])
    lost = _chosen(cast.probes, (not faces for faces in found))
    missed = [path for path, name in zip(lost.paths, lost.names, strict=True) if name in cast.enrolled.names]
    return replace(cast, probes=probes, missed=cast.missed + missed, left_out=cast.left_out + lost.paths)


def _chosen(found: FaceSet, keep: Iterable[bool]) -> FaceSet:
    places = np.flatnonzero(list(keep))
    return FaceSet(
        [found.faces[i] for i in places], [found.names[i] for i in places], [found.paths[i] for i in places]
    )
