"""Other people's matchers on the same faces. They run on the host, as yardsticks."""

from collections.abc import Sequence

import cv2
import numpy as np

from facehil.embedding import Matcher, NetworkUnavailableError, load_network
from facehil.errors import FacehilError, NotMeasurableError
from facehil.evaluation.cast import Cast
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


def opencv_rank1(method: str, cast: Cast) -> Measurement:
    """OpenCV's recogniser of the same name, with its default settings."""
    if method not in _OPENCV_CLASSES:
        raise FacehilError(f"OpenCV has no {method} recogniser. It has {', '.join(_OPENCV_CLASSES)}.")
    people, labels = np.unique(cast.enrolled.names, return_inverse=True)
    model = getattr(cv2.face, _OPENCV_CLASSES[method]).create()
    try:
        model.train(
            [face.crop(_OPENCV_SIDE, _OPENCV_SIDE) for face in cast.enrolled.faces], labels.astype("i4")
        )
    except cv2.error as error:
        raise NotMeasurableError(f"OpenCV cannot learn these faces: {error.err}") from error
    found = map_in_threads(
        lambda face: model.predict(face.crop(_OPENCV_SIDE, _OPENCV_SIDE))[0], cast.known_probes.faces
    )
    return _rank1(cast, [people[label] for label in found], f"OpenCV {cv2.__version__}")


def orb_rank1(cast: Cast) -> Measurement:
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
        return cast.enrolled.names[int(np.argmax([shared(probe, other) for other in enrolled]))]

    enrolled = list(map(features, cast.enrolled.faces))
    return _rank1(cast, list(map_in_threads(name, cast.known_probes.faces)), "OpenCV's ORB")


def enrolled_network(cast: Cast) -> Matcher:
    try:
        return Matcher.enrol(load_network(), cast.enrolled.faces, cast.enrolled.names)
    except NetworkUnavailableError as error:
        raise NotMeasurableError(str(error)) from error


def network_rank1(cast: Cast) -> Measurement:
    matcher = enrolled_network(cast)
    return _rank1(
        cast, [match.person for match in matcher.identify(cast.known_probes.faces)], matcher.network.name
    )


def _rank1(cast: Cast, named: Sequence[str], peer: str) -> Measurement:
    truth = cast.known_probes.names
    right, count = sum(map(str.__eq__, truth, named)), len(truth) + len(cast.missed)
    return Measurement(right / count, remark=f"{peer}, on the host: {right} of {count} probes.")
