"""Casts whose probes are lit worse than their enrolled photos."""

from dataclasses import replace

from facehil.evaluation.cast import Cast
from facehil.evaluation.sweeps import dimmed, found_again
from facehil.frontends.inputs.folders import Entry
from facehil.frontends.inputs.research import light_degrees, research_folder
from facehil.frontends.loading import FaceSet, Reading, load_faces


def yale_cast(enrolled_degrees: int) -> Cast:
    """Everyone's photos with the light within `enrolled_degrees` of the camera enrol, and the rest probe."""
    found = load_faces(research_folder("yaleb"), "cropped")  # the set is cut to the face already
    return Cast.split("yaleb", found, _lit_between(found, -1, enrolled_degrees))


def lit_between(cast: Cast, above_degrees: int, up_to_degrees: int) -> Cast:
    """Only the Yale B probes with the light at these angles."""
    return replace(cast, probes=cast.probes.pick(_lit_between(cast.probes, above_degrees, up_to_degrees)))


def in_dim_light(cast: Cast, stops: float, detector: str) -> Cast:
    """The probes darkened, with sensor noise, and then detected afresh."""
    probes = cast.probes
    found = found_again((dimmed(face, stops) for face in probes.faces), detector)
    readings = map(
        Reading, map(Entry, probes.paths, probes.names), ([face] if face else [] for face in found)
    )
    lost_before = FaceSet(unreadable=probes.unreadable, faceless=probes.faceless)
    return replace(cast, probes=lost_before + FaceSet.of(readings))


def _lit_between(found: FaceSet, above_degrees: int, up_to_degrees: int) -> list[int]:
    return [i for i, path in enumerate(found.paths) if above_degrees < light_degrees(path) <= up_to_degrees]
