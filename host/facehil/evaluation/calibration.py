"""The threshold that says "unknown", set for any recogniser without a look at the probes.

Enrolled people take turns at being strangers to a gallery of the others. Too few people cannot show how alike
strangers can be, so the default faces then stand in, in galleries of the same shape.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from facehil.errors import FacehilError
from facehil.frontends.default_faces import default_faces
from facehil.frontends.detectors import DETECTORS
from facehil.frontends.face import Face
from facehil.link.messages import UNSCORED
from facehil.recognisers.base import Recogniser
from facehil.recognisers.gallery import Gallery
from facehil.recognisers.reference import Reference

DEFAULT_FAR = 0.01
_FEW_PEOPLE = 8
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
    gallery = recogniser.enrol(faces, names)
    if gallery.threshold != Gallery.threshold:  # the recogniser has calibrated itself
        return gallery
    held_out = list(_held_out_confidences(recogniser, faces, names))
    if len(gallery.people) >= _FEW_PEOPLE and held_out:
        threshold = threshold_for(held_out, far)
    else:
        detector = detector if detector in DETECTORS else recogniser.detector
        stand_ins = _stand_in_confidences(recogniser, detector, len(gallery.people), len(faces))
        threshold = max(threshold_for(list(stand_ins), far), _observed_threshold(held_out, far))
    # A perfect match is always named, however wide the margin that a small sample calls for.
    return replace(gallery, threshold=min(threshold, max([recogniser.full_score, *held_out]), 2**31 - 1))


def threshold_for(strangers: Sequence[int], far: float) -> int:
    """The least confidence that a new stranger reaches with chance `far`."""
    if not strangers:
        raise FacehilError("The recogniser gave no stranger a score, so no threshold can be set.")
    threshold = _observed_threshold(strangers, far)
    shortfall = 1 / ((len(strangers) + 1) * far)
    if shortfall <= 1:
        return threshold
    # Too few strangers to have seen one so rare: continue their tail as an exponential.
    tail = np.sort(strangers)[-max(len(strangers) // 5, 4) :].astype(float)
    return threshold + math.ceil((tail - tail[0]).sum() / max(len(tail) - 1, 1) * math.log(shortfall))


def _observed_threshold(strangers: Sequence[int], far: float) -> int:
    rank = min(math.ceil((len(strangers) + 1) * (1 - far)), len(strangers))
    return (sorted(strangers)[rank - 1] if strangers else UNSCORED) + 1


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


def _stand_in_confidences(recogniser: Recogniser, detector: str, people: int, photos: int) -> Iterator[int]:
    stand_ins = default_faces(detector)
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
