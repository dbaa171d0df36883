"""The protocol of Zarkasi et al. (2026) on the CMU faces: one person in three real poses, against strangers.

Each person takes a turn as the one enrolled. The poses are those in the files' names.
"""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from facehil.errors import FacehilError
from facehil.evaluation.calibration import calibrated_gallery
from facehil.evaluation.matching import Boot, Matcher
from facehil.evaluation.metrics.scores import error_curve
from facehil.frontends.face import Face
from facehil.frontends.inputs.folders import list_folder
from facehil.frontends.loading import FaceSet, read_entries
from facehil.link.messages import GROUP_NAMES, Verdict
from facehil.recognisers.bits.paper import Paper

_NAME = re.compile(r"_(straight|left|right)_(neutral|happy|sad|angry)_")
# CMU's left and right are the person's own, and ours are the picture's.
_GROUP_OF_POSE = {"straight": "front", "right": "left", "left": "right"}
_TURN_DEGREES = {"front": 0.0, "left": -45.0, "right": 45.0}
_ENROLLED_EXPRESSIONS = ("neutral", "happy")


class Photo(NamedTuple):
    person: str
    group: str
    is_for_enrolment: bool
    face: Face


@dataclass(frozen=True)
class ProtocolFigures:
    """Scores are shares of a perfect match. All but `faces_found` are over the photos that gave a face."""

    people: int
    probes: int
    faces_found: float
    best_genuine_score: float
    stranger_front_score: float
    stranger_side_score: float
    pose_told: float
    eer: float
    frr: float
    far: float


def run_protocol(folder: Path, boot: Boot | None) -> ProtocolFigures:
    recogniser = Paper()
    entries = [entry for entry in list_folder(folder).entries if _NAME.search(entry.path.name)]
    found = FaceSet.of(read_entries(entries, recogniser.detector))
    photos = list(map(_photo, found.names, found.paths, found.faces))
    genuine: list[tuple[Photo, Verdict]] = []
    strangers: list[Verdict] = []
    people = 0
    for person in dict.fromkeys(found.names):
        if not (faces := _equal_poses([p for p in photos if p.person == person and p.is_for_enrolment])):
            continue
        people += 1
        gallery = calibrated_gallery(recogniser, faces, [person] * len(faces))
        probes = [photo for photo in photos if photo.person != person or not photo.is_for_enrolment]
        verdicts = Matcher(recogniser, gallery, boot).match([photo.face for photo in probes])
        genuine += [(p, v) for p, v in zip(probes, verdicts, strict=True) if p.person == person]
        strangers += [v for p, v in zip(probes, verdicts, strict=True) if p.person != person]
    if not genuine or not strangers:
        raise FacehilError(f"{folder} needs two people with files named as in the CMU Face Images set.")

    def best_stranger_score(groups: slice) -> float:
        return max(match.score for v in strangers for match in v.groups[groups]) / recogniser.full_score

    own_scores = [verdict.winner.score for _, verdict in genuine]
    return ProtocolFigures(
        people=people,
        probes=len(genuine) + len(strangers),
        faces_found=len(photos) / len(entries),
        best_genuine_score=max(own_scores) / recogniser.full_score,
        stranger_front_score=best_stranger_score(slice(0, 1)),
        stranger_side_score=best_stranger_score(slice(1, None)),
        pose_told=fmean(GROUP_NAMES[v.groups.index(v.winner)] == photo.group for photo, v in genuine),
        eer=error_curve(own_scores, [verdict.winner.score for verdict in strangers]).eer,
        frr=fmean(not verdict.accepted for _, verdict in genuine),
        far=fmean(verdict.accepted for verdict in strangers),
    )


def _photo(person: str, path: Path, face: Face) -> Photo:
    pose, expression = _NAME.findall(path.name)[0]
    group = _GROUP_OF_POSE[pose]
    return Photo(
        person, group, expression in _ENROLLED_EXPRESSIONS, replace(face, turn_degrees=_TURN_DEGREES[group])
    )


def _equal_poses(photos: list[Photo]) -> list[Face]:
    """As many of each pose as of the rarest, so that each thread holds exactly one pose."""
    by_group = [[photo.face for photo in photos if photo.group == group] for group in GROUP_NAMES]
    return [face for faces in zip(*by_group, strict=False) for face in faces]
