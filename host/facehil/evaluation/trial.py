"""The outcomes of a split's probes, as measurements for a suite."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from facehil.errors import NotMeasurableError
from facehil.evaluation.matching import Matcher, probe_labels
from facehil.evaluation.metrics.outcomes import NOBODY, Outcomes
from facehil.evaluation.sightings import UNKNOWN
from facehil.evaluation.split import Split
from facehil.frontends.loading import FaceSet
from facehil.link.messages import Frame, Verdict
from facehil.recognisers.gallery import Gallery
from facehil.results.figure import Measurement
from facehil.results.rates import Rate


def measured(rate: Rate, answers: dict[str, str] | None = None, remark: str = "") -> Measurement:
    if not rate.total:
        raise NotMeasurableError("These faces have no probe that counts towards this rate.")
    return Measurement(
        rate.value, answers=answers or {}, remark=f"{rate.count} of {rate.total} probes. {remark}".strip()
    )


def answers_by_probe(
    probes: FaceSet, outcomes: Outcomes, among: np.ndarray, at_threshold: bool
) -> dict[str, str]:
    """So that a comparison can name the photos whose answer changed."""

    def answer(probe: int) -> str:
        if not outcomes.has_face[probe]:
            return "no face"
        if at_threshold and not outcomes.accepted[probe]:
            return UNKNOWN
        return "nobody" if outcomes.best[probe] == NOBODY else outcomes.people[outcomes.best[probe]]

    return {label: answer(probe) for probe, label in enumerate(probe_labels(probes)) if among[probe]}


@dataclass(frozen=True, repr=False)
class Trial:
    """Each figure is ready for `Check Figure`. One that needs more people than the split has is None."""

    split: Split
    gallery: Gallery
    full_score: int
    verdicts: list[Verdict]  # of the probes that have a face
    outcomes: Outcomes

    @classmethod
    def run(
        cls, split: Split, matcher: Matcher, frames: Sequence[Frame] | None = None, paced: bool = False
    ) -> Self:
        """A suite gates the device, so the host has no say. `frames` are the probes', if encoded already."""
        verdicts = matcher.ask(frames or matcher.encode(split.probes.faces), all_scores=True, paced=paced)
        outcomes = Outcomes.of_verdicts(matcher.gallery, split.probes, verdicts, split.people)
        return cls(split, matcher.gallery, matcher.recogniser.full_score, verdicts, outcomes)

    @property
    def frames(self) -> Measurement:
        remark = f"{self.outcomes.strangers.sum()} are of strangers."
        if skipped := self.split.skipped.lines():
            remark += f" {len(skipped)} more files were left out or gave no face; Robot's log names them."
        return Measurement(len(self.verdicts), remark=remark)

    @property
    def rank1(self) -> Measurement:
        return self._measured(self.outcomes.rank1, at_threshold=False)

    @property
    def named_and_accepted(self) -> Measurement:
        return self._measured(self.outcomes.recall, at_threshold=True)

    @property
    def strangers_let_in(self) -> Measurement | None:
        return self._measured(self.outcomes.far, at_threshold=True) if self.outcomes.far.total else None

    @property
    def eer(self) -> Measurement | None:
        return None if self.outcomes.curve is None else Measurement(self.outcomes.curve.eer)

    @property
    def best_genuine_score(self) -> Measurement | None:
        return self._best(self.outcomes.genuine_and_impostor()[0])

    @property
    def best_impostor_score(self) -> Measurement | None:
        return self._best(self.outcomes.genuine_and_impostor()[1])

    def best_stranger_score(self, groups: Sequence[int]) -> Measurement:
        strangers = [self.verdicts[number] for number in np.flatnonzero(self.outcomes.strangers).tolist()]
        if not strangers:
            raise NotMeasurableError("Everyone in these faces is enrolled, so there is no stranger to try.")
        return Measurement(max(v.groups[g].score for v in strangers for g in groups) / self.full_score)

    def _best(self, scores: np.ndarray) -> Measurement | None:
        return Measurement(scores.max() / self.full_score) if len(scores) else None

    def _measured(self, rate: Rate, at_threshold: bool) -> Measurement:
        return measured(rate, answers_by_probe(self.split.probes, self.outcomes, rate.among, at_threshold))
