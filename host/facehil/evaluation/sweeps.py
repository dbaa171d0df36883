"""How accuracy falls as conditions worsen. Sweeps run on the NumPy reference, over a sample of the probes."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np

from facehil.evaluation.matching import Matcher
from facehil.evaluation.metrics.intervals import Estimate, share
from facehil.evaluation.metrics.outcomes import Outcomes
from facehil.evaluation.tally import outcomes_of
from facehil.frontends.detectors import DETECTORS, find_main_faces
from facehil.frontends.face import Face, Origin, shrunk
from facehil.frontends.geometry import distance_cm, head_turn_degrees
from facehil.link.messages import Frame
from facehil.recognisers.base import Recogniser
from facehil.recognisers.gallery import Gallery
from facehil.recognisers.reference import Reference
from facehil.util.parallel import map_in_threads
from facehil.util.progress import with_progress

_ALL = slice(None)
_MOST_PROBES = 128
_SENSOR_NOISE_LEVELS = 2.0
_WEBCAM_PIXELS = (640, 480)
_TURN_EDGES_DEGREES = (0, 5, 10, 20, 30, 45, 90)
_BITS_FLIPPED_PERCENT = (0, 1, 5, 10, 20, 30)


class Point(NamedTuple):
    level: float
    probes: int
    rank1: Estimate
    recall: Estimate


class Sweep(NamedTuple):
    name: str
    title: str
    unit: str
    points: list[Point]


def dimmed(face: Face, stops: float) -> np.ndarray:
    noise = np.random.default_rng(0).normal(0, _SENSOR_NOISE_LEVELS if stops else 0, face.grey.shape)
    return face.grey / 2**stops + noise


def found_again(pictures: Iterable[np.ndarray], detector: str) -> list[Face | None]:
    """The main face of each worsened picture, as a camera would store it."""

    def find(picture: np.ndarray) -> Face | None:
        return next(iter(find_main_faces(np.clip(picture, 0, 255).round().astype(np.uint8), detector)), None)

    return list(map_in_threads(find, pictures))


def _side_lit(face: Face, stops: float) -> np.ndarray:
    across = (np.arange(face.grey.shape[1]) - face.box.centre[0]) / face.box.width
    return face.grey / 2 ** (stops / (1 + np.exp(-10 * across)))  # the shadow's edge runs down the nose


def _blurred(face: Face, percent: float) -> np.ndarray:
    return cv2.GaussianBlur(face.grey, (0, 0), face.box.width * percent / 100) if percent else face.grey


def _distant(face: Face, metres: float) -> np.ndarray:
    now_cm = distance_cm(replace(face, origin=Origin(face.box, *_WEBCAM_PIXELS)))
    assert now_cm
    return shrunk(face.grey, now_cm / 100 / metres)[0]


_CONDITIONS: dict[str, tuple[str, str, Callable[[Face, float], np.ndarray], Sequence[float]]] = {
    "dim_light": ("Dim light", "stops darker, with sensor noise", dimmed, (0, 1, 2, 3, 4)),
    "side_light": ("Light from one side", "stops between the cheeks", _side_lit, (0, 1, 2, 3, 4)),
    "blur": ("Blur", "sigma, % of the face's width", _blurred, (0, 1, 2, 4, 6)),
    "distance": ("Distance", "metres from a 640×480 webcam", _distant, (0.5, 1, 2, 3, 5)),
}


class Sweeper:
    def __init__(self, recogniser: Recogniser, gallery: Gallery, detector: str) -> None:
        self._recogniser = recogniser
        self._gallery = gallery
        self._detector = detector
        self._turns_degrees: list[float] = []
        self._sample: list[tuple[str, Face]] = []
        self._stride = 1

    def add(self, people: Sequence[str], faces: Sequence[Face | None]) -> None:
        """Keep every face's turn, and an evenly spread sample of enrolled people's faces."""
        for person, face in zip(people, faces, strict=True):
            if face is None:
                continue
            if len(self._turns_degrees) % self._stride == 0 and person in self._gallery.people:
                self._sample.append((person, face))
            self._turns_degrees.append(head_turn_degrees(face))
            if len(self._sample) > _MOST_PROBES:
                self._sample, self._stride = self._sample[::2], self._stride * 2

    def sweeps(self, outcomes: Outcomes) -> list[Sweep]:
        if not self._sample:
            return []
        are_photos = self._detector in DETECTORS and all(face.origin for _, face in self._sample)
        names = with_progress(_CONDITIONS, "Sweeping", len(_CONDITIONS)) if are_photos else ()
        return [*map(self._condition, names), self._head_turn(outcomes), self._bit_errors()]

    def _condition(self, name: str) -> Sweep:
        title, unit, worsen, levels = _CONDITIONS[name]
        people, faces = zip(*self._sample, strict=True)
        points = []
        for level in levels:
            found = found_again((worsen(face, level) for face in faces), self._detector)
            verdicts = Matcher(self._recogniser, self._gallery).score(found)
            points.append(_point(level, outcomes_of(self._gallery, people, verdicts)))
        return Sweep(name, title, unit, points)

    def _head_turn(self, outcomes: Outcomes) -> Sweep:
        """Real turns, not made ones: every probe with a face, grouped by its estimate."""
        turns = np.full(len(outcomes.truth), np.nan)
        turns[outcomes.has_face] = np.abs(self._turns_degrees)
        points = []
        for least, beyond in pairwise(_TURN_EDGES_DEGREES):
            inside = outcomes.known & (turns >= least) & (turns < beyond)
            if inside.any():
                points.append(_point(round(turns[inside].mean(), 1), outcomes, inside))
        return Sweep("head_turn", "Head turn", "degrees to either side, estimated", points)

    def _bit_errors(self) -> Sweep:
        gallery = self._gallery
        frames = [self._recogniser.encode(face, gallery) for _, face in self._sample]
        people = [person for person, _ in self._sample]
        random = np.random.default_rng(0)
        points = []
        for percent in _BITS_FLIPPED_PERCENT:
            damaged = [_flipped(frame, percent / 100, random) for frame in frames]
            verdicts = Reference(self._recogniser, gallery).identify(damaged)
            points.append(_point(percent, outcomes_of(gallery, people, verdicts)))
        return Sweep("bit_errors", "Bit errors", "% of the frame's bits flipped", points)


def _flipped(frame: Frame, chance: float, random: np.random.Generator) -> Frame:
    flips = np.packbits(random.random(8 * len(frame.data)) < chance)
    return replace(frame, data=(np.frombuffer(frame.data, np.uint8) ^ flips).tobytes())


def _point(level: float, outcomes: Outcomes, among: np.ndarray | slice = _ALL) -> Point:
    right, subjects = outcomes.right[among], outcomes.subject[among]
    rank1, recall = share(right, subjects), share(right & outcomes.accepted[among], subjects)
    assert rank1 and recall
    return Point(float(level), len(right), rank1, recall)
