"""The protocol of Zarkasi et al. (2026) on the CMU faces: one person in three real poses, against strangers.

Each person takes a turn as the one enrolled. The poses are those in the files' names.
"""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean

from facehil.errors import FacehilError
from facehil.evaluation.calibration import calibrated_gallery
from facehil.evaluation.matching import Boot, Matcher
from facehil.evaluation.metrics.outcomes import Outcomes
from facehil.evaluation.split import Split
from facehil.evaluation.trial import Trial
from facehil.frontends.inputs.folders import DataSet, list_folder
from facehil.frontends.loading import Reading, read_entries
from facehil.link.messages import GROUP_NAMES
from facehil.recognisers.bits.paper import Paper

DATA = DataSet("cmu")
_NAME = re.compile(r"_(straight|left|right)_(?:neutral|happy|sad|angry)_")
# CMU's left and right are the person's own, and ours are the picture's.
_GROUP_OF_POSE = {"straight": "front", "right": "left", "left": "right"}
_TURN_DEGREES = {"front": 0.0, "left": -45.0, "right": 45.0}
_FOR_ENROLMENT = re.compile(r"_(neutral|happy)_")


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
    photos = [_posed(reading) for reading in read_entries(entries, recogniser.detector) if reading.faces]
    trials = []
    for person in dict.fromkeys(photo.entry.person for photo in photos):
        own = [p for p in photos if p.entry.person == person and _FOR_ENROLMENT.search(p.entry.path.name)]
        if enrolment := _equal_poses(own):
            set_aside = {photo.entry for photo in own}
            probes = [photo for photo in photos if photo.entry not in set_aside]
            split = Split.of_readings(DATA, enrolment, probes, recogniser.detector)
            gallery = calibrated_gallery(recogniser, split.enrolled.faces, split.enrolled.names)
            trials.append(Trial.run(split, Matcher(recogniser, gallery, boot)))
    pooled = Outcomes.joined([trial.outcomes for trial in trials]) if trials else None
    if pooled is None or pooled.curve is None:
        raise FacehilError(f"{folder} needs two people with files named as in the CMU Face Images set.")

    pose_told = [
        GROUP_NAMES[verdict.groups.index(verdict.winner)] == _group(path)
        for trial in trials
        for verdict, path, known in zip(
            trial.verdicts, trial.split.probes.paths, trial.outcomes.known, strict=True
        )
        if known
    ]
    return ProtocolFigures(
        people=len(trials),
        probes=len(pooled.names),
        faces_found=len(photos) / len(entries),
        best_genuine_score=int(pooled.genuine_and_impostor()[0].max()) / recogniser.full_score,
        stranger_front_score=max(trial.best_stranger_score([0]).value for trial in trials),
        stranger_side_score=max(trial.best_stranger_score([1, 2]).value for trial in trials),
        pose_told=fmean(pose_told),
        eer=pooled.curve.eer,
        frr=pooled.frr.value,
        far=pooled.far.value,
    )


def _group(path: Path) -> str:
    return _GROUP_OF_POSE[_NAME.findall(path.name)[0]]


def _posed(photo: Reading) -> Reading:
    turn_degrees = _TURN_DEGREES[_group(photo.entry.path)]
    return Reading(photo.entry, [replace(face, turn_degrees=turn_degrees) for face in photo.faces])


def _equal_poses(photos: list[Reading]) -> list[Reading]:
    """As many of each pose as of the rarest, so that each thread holds exactly one pose."""
    by_group = [[photo for photo in photos if _group(photo.entry.path) == group] for group in GROUP_NAMES]
    return [photo for poses in zip(*by_group, strict=False) for photo in poses]
