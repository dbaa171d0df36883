"""The threshold that says "unknown", set for any recogniser without a look at the probes.

Enrolled people take turns at being strangers to a gallery of the others. Too few people cannot show how alike
strangers can be, so the default faces then stand in, in galleries of the same shape.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import fmean, median

import numpy as np

from facehil.errors import FacehilError
from facehil.frontends.default_faces import default_faces
from facehil.frontends.face import Face
from facehil.frontends.loading import MESH_FRONT_END, FaceSet
from facehil.link.messages import UNSCORED
from facehil.recognisers.base import Recogniser
from facehil.recognisers.gallery import Gallery
from facehil.recognisers.reference import Reference

DEFAULT_FAR = 0.01
_PEOPLE_TO_PREDICT = 8
_PEOPLE_TO_TRUST = 16
_PHOTOS_TO_TRUST = 80
_CAUTION_FOR_ONE_PERSON = 4  # nothing then tells how alike strangers look to this camera
_FOLDS = 5
_STAND_IN_GALLERIES = 10
_STRANGERS_A_FOLD = 400


def calibrated_gallery(
    recogniser: Recogniser,
    faces: Sequence[Face],
    names: Sequence[str],
    detector: str,
    far: float = DEFAULT_FAR,
) -> Gallery:
    """Enrol, with a threshold that should let in the share `far` of strangers' photos."""
    if not 0 < far < 1:
        raise FacehilError(
            f"The share of strangers let in lies between 0 and 1, such as 0.01. It is not {far}."
        )
    if calibrated := recogniser.enrol_calibrated(faces, names, far):
        return calibrated
    gallery = recogniser.enrol(faces, names)
    if gallery.threshold != Gallery.threshold:  # the recogniser has a fixed one
        return gallery
    held_out = list(_held_out_confidences(recogniser, faces, names))
    people = len(gallery.people)
    thresholds = []
    if held_out:
        is_predictable = people >= _PEOPLE_TO_PREDICT
        thresholds.append(
            threshold_for(held_out, people, far) if is_predictable else _observed_threshold(held_out, far)
        )
    if people < _PEOPLE_TO_TRUST or len(held_out) < _PHOTOS_TO_TRUST:
        stand_ins = _stand_ins(detector)
        confidences = list(_stand_in_confidences(recogniser, stand_ins, people, len(faces)))
        # One camera and one room make strangers more alike, which even a few people show.
        shift = max(round(fmean(held_out) - fmean(confidences)), 0) if held_out and confidences else 0
        stand_in_far = far if held_out else far / _CAUTION_FOR_ONE_PERSON
        thresholds.append(threshold_for(confidences, len(set(stand_ins.names)), stand_in_far) + shift)
    # A perfect match is always named, however wide the margin that a small sample calls for.
    return replace(
        gallery, threshold=min(max(thresholds), max([recogniser.full_score, *held_out]), 2**31 - 1)
    )


def threshold_for(strangers: Sequence[int], people: int, far: float) -> int:
    """The least confidence that a new stranger reaches with chance `far`, from the photos of `people`."""
    from scipy.special import stdtrit

    if len(strangers) < 2:
        raise FacehilError("The recogniser gave strangers no scores, so no threshold can be set.")
    # A sample rarely holds its own 1% tail, so predict it from its upper half, counting people, not photos.
    middle = median(strangers)
    spread = math.sqrt(2 * fmean(max(confidence - middle, 0) ** 2 for confidence in strangers))
    predicted = middle + stdtrit(people - 1, 1 - far) * spread * math.sqrt(1 + 1 / people)
    return max(math.ceil(predicted), _observed_threshold(strangers, far))


def _observed_threshold(strangers: Sequence[int], far: float) -> int:
    rank = min(math.ceil((len(strangers) + 1) * (1 - far)), len(strangers))
    return sorted(strangers)[rank - 1] + 1


def _held_out_confidences(
    recogniser: Recogniser, faces: Sequence[Face], names: Sequence[str]
) -> Iterator[int]:
    person = np.unique(names, return_inverse=True)[1]
    folds = min(person.max() + 1, _FOLDS)
    for fold in range(folds if folds > 1 else 0):
        is_stranger = person % folds == fold
        strangers = np.flatnonzero(is_stranger)
        strangers = strangers[:: math.ceil(len(strangers) / _STRANGERS_A_FOLD)]
        try:
            yield from _confidences(recogniser, faces, names, np.flatnonzero(~is_stranger), strangers)
        except FacehilError:
            continue  # too few are left for this recogniser


def _stand_ins(detector: str) -> FaceSet:
    if detector != MESH_FRONT_END:
        return default_faces(detector)
    from facehil.frontends.range.portrait import stand_in_faces

    return stand_in_faces()


def _stand_in_confidences(
    recogniser: Recogniser, stand_ins: FaceSet, people: int, photos: int
) -> Iterator[int]:
    names = np.array(stand_ins.names)
    random = np.random.default_rng(0)
    for _ in range(_STAND_IN_GALLERIES):
        shuffled = [
            random.permutation(np.flatnonzero(names == n)) for n in random.permutation(np.unique(names))
        ]
        count = min(people, len(shuffled) // 2)
        members = np.concatenate([own[: math.ceil(photos / people)] for own in shuffled[:count]])
        strangers = np.concatenate([own[:1] for own in shuffled[count:]])
        yield from _confidences(recogniser, stand_ins.faces, stand_ins.names, members, strangers)


def _confidences(
    recogniser: Recogniser,
    faces: Sequence[Face],
    names: Sequence[str],
    members: np.ndarray,
    strangers: np.ndarray,
) -> list[int]:
    gallery = recogniser.enrol([faces[i] for i in members], [names[i] for i in members])
    verdicts = Reference(recogniser, gallery).identify(
        [recogniser.encode(faces[i], gallery) for i in strangers]
    )
    return [verdict.confidence for verdict in verdicts if verdict.confidence != UNSCORED]
