"""Other people's matchers on the same faces. They run on the host, for comparison."""

from collections.abc import Callable

import cv2
import numpy as np

from facehil.embedding import Matcher, NetworkUnavailableError, load_network
from facehil.errors import FacehilError, NotMeasurableError, NotSelectedError
from facehil.evaluation.metrics.outcomes import Outcomes
from facehil.evaluation.split import Split
from facehil.evaluation.trial import measured
from facehil.frontends.face import Face
from facehil.results.figure import Measurement
from facehil.util.parallel import map_in_threads

_OPENCV_CLASSES = {
    "lbph": "LBPHFaceRecognizer",
    "eigen": "EigenFaceRecognizer",
    "fisher": "FisherFaceRecognizer",
}
_OPENCV_SIDE = 100  # as in Wang and Sitjongsataporn (2026)
_ORB_SIDE, _ORB_HEAD_BOXES = 160, 1.5  # ORB ignores a border as wide as its patch
_ORB_FEATURES, _ORB_MATCH_BITS = 200, 50


def opencv_rank1(method: str, split: Split) -> Measurement:
    """OpenCV's recogniser of the same name, with its default settings."""
    if method not in _OPENCV_CLASSES:
        raise FacehilError(f"OpenCV has no {method} recogniser. It has {', '.join(_OPENCV_CLASSES)}.")
    people, labels = np.unique(split.enrolled.names, return_inverse=True)
    model = getattr(cv2.face, _OPENCV_CLASSES[method]).create()
    try:
        model.train(
            [face.crop(_OPENCV_SIDE, _OPENCV_SIDE) for face in split.enrolled.faces], labels.astype("i4")
        )
    except cv2.error as error:
        raise NotMeasurableError(f"OpenCV cannot learn these faces: {error.err}") from error

    def name(face: Face) -> str:
        return people[model.predict(face.crop(_OPENCV_SIDE, _OPENCV_SIDE))[0]]

    return _rank1(split, name, f"OpenCV {cv2.__version__}")


def orb_rank1(split: Split) -> Measurement:
    """The enrolled photo that shares the most ORB features, each the other's nearest."""

    def features(face: Face) -> np.ndarray | None:
        picture = face.crop(_ORB_SIDE, _ORB_SIDE, _ORB_HEAD_BOXES)
        return cv2.ORB.create(_ORB_FEATURES, fastThreshold=5).detectAndCompute(picture, None)[1]

    def shared(probe: np.ndarray | None, other: np.ndarray | None) -> int:
        if probe is None or other is None:
            return 0
        matches = cv2.BFMatcher(cv2.NORM_HAMMING, crossCheck=True).match(probe, other)
        return sum(match.distance <= _ORB_MATCH_BITS for match in matches)

    def name(face: Face) -> str:
        probe = features(face)
        return split.enrolled.names[int(np.argmax([shared(probe, other) for other in enrolled]))]

    enrolled = list(map(features, split.enrolled.faces))
    return _rank1(split, name, "OpenCV's ORB")


def enrolled_network(split: Split) -> Matcher:
    try:
        return Matcher.enrol(load_network(), split.enrolled.faces, split.enrolled.names)
    except NetworkUnavailableError as error:
        raise NotSelectedError(str(error)) from error


def network_outcomes(split: Split, matcher: Matcher) -> Outcomes:
    matches = matcher.identify(split.probes.faces)
    return Outcomes.of(split.people, split.probes, [(m.person, -m.distance, m.accepted) for m in matches])


def network_rank1(split: Split) -> Measurement:
    matcher = enrolled_network(split)
    return measured(network_outcomes(split, matcher).rank1, remark=f"{matcher.network.name}, on the host.")


def _rank1(split: Split, name: Callable[[Face], str], peer: str) -> Measurement:
    def answer(probe: tuple[Face, str]) -> tuple[str | None, float, bool]:
        face, person = probe
        return name(face) if person in split.people else None, 0, False  # strangers have no rank

    answers = list(map_in_threads(answer, zip(split.probes.faces, split.probes.names, strict=True)))
    return measured(Outcomes.of(split.people, split.probes, answers).rank1, remark=f"{peer}, on the host.")
