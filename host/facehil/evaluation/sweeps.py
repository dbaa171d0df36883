"""How accuracy falls as conditions worsen. Sweeps run on the NumPy reference, over a sample of the probes."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np

from facehil.evaluation.matching import Matcher
from facehil.evaluation.metrics.outcomes import Outcomes
from facehil.frontends.detectors import DETECTORS, find_main_faces
from facehil.frontends.face import Face, Origin, shrunk
from facehil.frontends.geometry import distance_cm, head_turn_degrees
from facehil.frontends.inputs.folders import Entry
from facehil.frontends.loading import FaceSet, Reading
from facehil.link.messages import Frame
from facehil.recognisers.base import Recogniser
from facehil.recognisers.gallery import Gallery
from facehil.recognisers.reference import Reference
from facehil.results.rates import Estimate, Rate
from facehil.util.parallel import map_in_threads
from facehil.util.progress import with_progress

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


def degraded(probes: FaceSet, degrade: Callable[[Face], np.ndarray], detector: str) -> list[Reading]:
    """Each face degraded, stored as a camera would store it, and detected afresh."""

    def find(face: Face) -> list[Face]:
        return find_main_faces(np.clip(degrade(face), 0, 255).round().astype(np.uint8), detector)[:1]

    return list(map(Reading, map(Entry, probes.paths, probes.names), map_in_threads(find, probes.faces)))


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
        self._sample: list[Reading] = []
        self._stride = 1

    def add(self, probes: FaceSet) -> None:
        """Keep every face's turn, and an evenly spread sample of enrolled people's faces."""
        for face, person, path in zip(probes.faces, probes.names, probes.paths, strict=True):
            if len(self._turns_degrees) % self._stride == 0 and person in self._gallery.people:
                self._sample.append(Reading(Entry(path, person), [face]))
            self._turns_degrees.append(head_turn_degrees(face))
            if len(self._sample) > _MOST_PROBES:
                self._sample, self._stride = self._sample[::2], self._stride * 2

    def sweeps(self, outcomes: Outcomes) -> list[Sweep]:
        if not self._sample:
            return []
        sample = FaceSet.of(self._sample)
        are_photos = self._detector in DETECTORS and all(face.origin for face in sample.faces)
        names = with_progress(_CONDITIONS, "Sweeping", len(_CONDITIONS)) if are_photos else ()
        conditions = [self._condition(name, sample) for name in names]
        return [*conditions, self._head_turn(outcomes), self._bit_errors(sample)]

    def _condition(self, name: str, sample: FaceSet) -> Sweep:
        title, unit, degrade, levels = _CONDITIONS[name]

        def point(level: float) -> Point:
            probes = FaceSet.of(degraded(sample, lambda face: degrade(face, level), self._detector))
            return _point(level, Matcher(self._recogniser, self._gallery).score(probes))

        return Sweep(name, title, unit, list(map(point, levels)))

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

    def _bit_errors(self, sample: FaceSet) -> Sweep:
        gallery = self._gallery
        frames = [self._recogniser.encode(face, gallery) for face in sample.faces]
        random = np.random.default_rng(0)
        points = []
        for percent in _BITS_FLIPPED_PERCENT:
            damaged = [_flipped(frame, percent / 100, random) for frame in frames]
            verdicts = Reference(self._recogniser, gallery).identify(damaged)
            points.append(_point(percent, Outcomes.of_verdicts(gallery, sample, verdicts)))
        return Sweep("bit_errors", "Bit errors", "% of the frame's bits flipped", points)


def _flipped(frame: Frame, chance: float, random: np.random.Generator) -> Frame:
    flips = np.packbits(random.random(8 * len(frame.data)) < chance)
    return replace(frame, data=(np.frombuffer(frame.data, np.uint8) ^ flips).tobytes())


def _point(level: float, outcomes: Outcomes, among: np.ndarray | None = None) -> Point:
    among = outcomes.known if among is None else among
    rank1, recall = (outcomes.estimate(Rate(rate.hits, among)) for rate in (outcomes.rank1, outcomes.recall))
    assert rank1 and recall
    return Point(float(level), int(among.sum()), rank1, recall)
