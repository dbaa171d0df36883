"""The experiment of Wang and Sitjongsataporn (2026) on Extended Yale B, and the figures that it gives."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from facehil.embedding import Matcher
from facehil.errors import FacehilError
from facehil.evaluation.metrics.outcomes import Outcomes
from facehil.evaluation.metrics.scores import STRANGER, Curve, error_curve
from facehil.evaluation.split import Split
from facehil.evaluation.trial import answers_by_probe, measured
from facehil.frontends.default_faces import default_entries, read_default_faces
from facehil.frontends.inputs.folders import DataSet, list_folder
from facehil.frontends.inputs.research import light_degrees, research_folder
from facehil.frontends.loading import read_entries
from facehil.link.messages import Verdict
from facehil.papers.peers import network_outcomes
from facehil.recognisers.cascade.recogniser import LEFT_OPEN, NETWORK, STRESSED, Cascade, with_network
from facehil.recognisers.cascade.stages import Stage
from facehil.recognisers.gallery import Gallery
from facehil.results.figure import Measurement
from facehil.results.rates import Rate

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


def draw_split(seed: int) -> Split:
    """Yale B has too few easy and medium lights for ten probes of each, so those that are left all probe."""
    yale = [r for r in read_entries(list_folder(research_folder("yaleb")).entries, "cropped") if r.faces]
    orl = [r for r in read_default_faces(default_entries(), "haar") if r.faces]
    if len(people := np.unique([r.entry.person for r in yale])) <= _PEOPLE:
        raise FacehilError(
            f"The protocol needs more than {_PEOPLE} people of Yale B, and there are {len(people)}."
        )
    random = np.random.default_rng(seed)
    drawn = np.sort(random.choice(people, _PEOPLE, replace=False))
    enrolled, probes = [], []
    for person in drawn:
        for level, count in _ENROLLED_BY_LIGHT.items():
            own = [r for r in yale if r.entry.person == person and light_level(r.entry.path) == level]
            own = [own[place] for place in random.permutation(len(own))]
            enrolled += own[:count]
            probes += own[count : count + _PROBES_A_LIGHT]
    for strangers in (
        [r for r in yale if r.entry.person not in drawn],
        [r for r in orl if r.entry.person in _ORL_STRANGERS],
    ):
        probes += [strangers[i] for i in np.sort(random.permutation(len(strangers))[:_STRANGERS_A_SET])]
    data = DataSet("yaleb" if seed == PAPERS_SEED else f"yaleb-{seed}")  # another draw is another data set
    return Split.of_readings(data, enrolled, probes, "cropped")


@dataclass(frozen=True, repr=False)
class Answers:
    """The paper's figures, which take "unknown" for one more class. Each is ready for `Check Figure`."""

    split: Split
    outcomes: Outcomes
    remark: str

    @classmethod
    def of_network(cls, split: Split, matcher: Matcher) -> "Answers":
        return Answers(split, network_outcomes(split, matcher), f"On the host, with {matcher.network.name}.")

    @property
    def accuracy(self) -> Measurement:
        """Enrolled people rightly named and strangers rejected, among all probes."""
        rate = Rate(self._class_given == self.outcomes.truth, self.outcomes.has_face)
        return measured(
            rate, answers_by_probe(self.split.probes, self.outcomes, rate.among, True), self.remark
        )

    @property
    def accuracy_by_light(self) -> dict[str, Measurement]:
        recall, paths = self.outcomes.recall, self.split.probes.paths
        levels = np.array(
            [light_level(p) if known else "" for p, known in zip(paths, recall.among, strict=True)]
        )
        return {level: self._measured(Rate(recall.hits, levels == level)) for level in _ENROLLED_BY_LIGHT}

    @property
    def macro_f1(self) -> Measurement:
        classes = np.unique(self.outcomes.truth)[:, None]
        said, is_so = self._class_given == classes, self.outcomes.truth == classes
        return Measurement(np.mean(2 * (said & is_so).sum(axis=1) / (said.sum(axis=1) + is_so.sum(axis=1))))

    @property
    def far(self) -> Measurement:
        return self._measured(self.outcomes.far)

    @property
    def frr(self) -> Measurement:
        return self._measured(self.outcomes.frr)

    @property
    def auc(self) -> Measurement:
        return Measurement(self._curve.auc)

    @property
    def eer(self) -> Measurement:
        return Measurement(self._curve.eer)

    @property
    def _curve(self) -> Curve:
        """Of enrolled people's confidences against strangers'."""
        outcomes = self.outcomes
        return error_curve(outcomes.confidence[outcomes.known], outcomes.confidence[outcomes.strangers])

    @property
    def _class_given(self) -> np.ndarray:
        return np.where(self.outcomes.accepted, self.outcomes.best, STRANGER)

    def _measured(self, rate: Rate) -> Measurement:
        return measured(rate, remark=self.remark)


@dataclass(frozen=True, repr=False)
class Case(Answers):
    """A cascade's answers."""

    gallery: Gallery
    verdicts: list[Verdict]

    @classmethod
    def of(cls, split: Split, gallery: Gallery, verdicts: list[Verdict]) -> Self:
        return cls(split, Outcomes.of_verdicts(gallery, split.probes, verdicts), "", gallery, verdicts)

    def then_network(self, matcher: Matcher) -> Self:
        gallery = with_network(self.gallery, matcher)
        verdicts = Cascade().last_resort(gallery, self.split.probes.faces, self.verdicts)
        return self.of(self.split, self.gallery, verdicts)

    @property
    def settled_by(self) -> dict[str, Measurement]:
        answered_by = np.array([verdict.detail & ~STRESSED for verdict in self.verdicts])
        return {name: self._share_of_all(answered_by == detail) for name, detail in DETAILS.items()}

    @property
    def stressed(self) -> Measurement:
        return self._share_of_all(np.array([verdict.detail & STRESSED != 0 for verdict in self.verdicts]))

    def _share_of_all(self, hits: np.ndarray) -> Measurement:
        return measured(Rate(hits, np.ones_like(hits)))
