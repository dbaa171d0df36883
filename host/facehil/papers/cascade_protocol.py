"""The experiment of Wang and Sitjongsataporn (2026) on Extended Yale B, and the figures that it gives."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from facehil.embedding import Matcher
from facehil.errors import FacehilError
from facehil.evaluation.cast import Cast
from facehil.evaluation.metrics.scores import Curve, error_curve
from facehil.evaluation.sightings import UNKNOWN
from facehil.frontends.default_faces import default_faces
from facehil.frontends.inputs.research import light_degrees, research_folder
from facehil.frontends.loading import FaceSet, load_faces
from facehil.link.messages import Verdict
from facehil.recognisers.cascade.recogniser import LEFT_OPEN, NETWORK, STRESSED, Cascade, with_network
from facehil.recognisers.cascade.stages import Stage
from facehil.recognisers.gallery import Gallery
from facehil.results.figure import Measurement

PAPERS_SEED = 20260302
DETAILS = {stage.key: int(stage) for stage in Stage} | {"network": NETWORK, "nothing": LEFT_OPEN}
_PEOPLE = 8
_ENROLLED_BY_LIGHT = {"easy": 9, "medium": 8, "hard": 8}
_PROBES_A_LIGHT = 10
_STRANGERS_A_SET = 60
_ORL_STRANGERS = [f"s{number}" for number in range(1, 21)]  # the constants were chosen on the other twenty


def light_level(path: Path) -> str:
    degrees = light_degrees(path)
    return "easy" if degrees <= 20 else "medium" if degrees <= 50 else "hard"


def draw_cast(seed: int) -> Cast:
    """Yale B has too few easy and medium lights for ten probes of each, so those that are left all probe."""
    yale, orl = load_faces(research_folder("yaleb"), "cropped"), default_faces("haar")
    names, levels = np.array(yale.names), np.array([light_level(path) for path in yale.paths])
    if len(people := np.unique(names)) <= _PEOPLE:
        raise FacehilError(
            f"The protocol needs more than {_PEOPLE} people of Yale B, and there are {len(people)}."
        )
    random = np.random.default_rng(seed)
    drawn = np.sort(random.choice(people, _PEOPLE, replace=False))
    enrolled, probes = FaceSet(), FaceSet(unreadable=yale.unreadable)
    for person in drawn:
        for level, count in _ENROLLED_BY_LIGHT.items():
            own = random.permutation(np.flatnonzero((names == person) & (levels == level)))
            enrolled += yale.pick(own[:count])
            probes += yale.pick(own[count : count + _PROBES_A_LIGHT])
    for found, is_stranger in ((yale, ~np.isin(names, drawn)), (orl, np.isin(orl.names, _ORL_STRANGERS))):
        probes += found.pick(np.sort(random.permutation(np.flatnonzero(is_stranger))[:_STRANGERS_A_SET]))
    return Cast("yaleb" if seed == PAPERS_SEED else f"yaleb-{seed}", enrolled, probes)


@dataclass(frozen=True, repr=False)
class Answers:
    """A name or "unknown" for each of the cast's probes. Each figure is ready for `Check Figure`."""

    cast: Cast
    named: np.ndarray
    confidence: np.ndarray
    remark: str

    @classmethod
    def of_network(cls, cast: Cast, matcher: Matcher) -> "Answers":
        matches = matcher.identify(cast.probes.faces)
        named = np.array([match.person if match.accepted else UNKNOWN for match in matches])
        confidence = np.array([-match.distance for match in matches])
        return Answers(cast, named, confidence, f"On the host, with {matcher.network.name}.")

    @property
    def accuracy(self) -> Measurement:
        """Enrolled people rightly named and strangers turned away, among all probes."""
        answers = dict(zip(self.cast.probe_labels, self.named.tolist(), strict=True))
        return replace(self._share(self.named == self._truth), answers=answers)

    @property
    def accuracy_by_light(self) -> dict[str, Measurement]:
        levels = np.array([light_level(path) for path in np.array(self.cast.probes.paths)[self._known]])
        right = (self.named == self._truth)[self._known]
        return {level: self._share(right[levels == level]) for level in _ENROLLED_BY_LIGHT}

    @property
    def macro_f1(self) -> Measurement:
        """Over the enrolled people and "unknown"."""
        classes = np.unique(self._truth)[:, None]
        said, is_so = self.named == classes, self._truth == classes
        return Measurement(np.mean(2 * (said & is_so).sum(axis=1) / (said.sum(axis=1) + is_so.sum(axis=1))))

    @property
    def far(self) -> Measurement:
        return self._share(self.named[~self._known] != UNKNOWN)

    @property
    def frr(self) -> Measurement:
        return self._share(self.named[self._known] == UNKNOWN)

    @property
    def auc(self) -> Measurement:
        return Measurement(self._curve.auc)

    @property
    def eer(self) -> Measurement:
        return Measurement(self._curve.eer)

    @property
    def _curve(self) -> Curve:
        return error_curve(self.confidence[self._known], self.confidence[~self._known])

    @property
    def _known(self) -> np.ndarray:
        return np.isin(self.cast.probes.names, self.cast.enrolled.names)

    @property
    def _truth(self) -> np.ndarray:
        return np.where(self._known, self.cast.probes.names, UNKNOWN)

    def _share(self, hits: np.ndarray) -> Measurement:
        return Measurement(hits.mean(), remark=f"{hits.sum()} of {len(hits)} probes. {self.remark}".strip())


@dataclass(frozen=True, repr=False)
class Case(Answers):
    """A cascade's answers."""

    gallery: Gallery
    verdicts: list[Verdict]

    @classmethod
    def of(cls, cast: Cast, gallery: Gallery, verdicts: list[Verdict]) -> Self:
        named = np.array([gallery.person(v.winner.pattern) if v.accepted else UNKNOWN for v in verdicts])
        return cls(cast, named, np.array([v.confidence for v in verdicts]), "", gallery, verdicts)

    def then_network(self, matcher: Matcher) -> Self:
        verdicts = Cascade().last_resort(
            with_network(self.gallery, matcher), self.cast.probes.faces, self.verdicts
        )
        return self.of(self.cast, self.gallery, verdicts)

    @property
    def settled_by(self) -> dict[str, Measurement]:
        answered_by = np.array([verdict.detail & ~STRESSED for verdict in self.verdicts])
        return {name: self._share(answered_by == detail) for name, detail in DETAILS.items()}

    @property
    def stressed(self) -> Measurement:
        return self._share(np.array([verdict.detail & STRESSED != 0 for verdict in self.verdicts]))
