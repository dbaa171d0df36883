"""What a device's answers to a suite's probes come to."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from facehil.errors import NotMeasurableError
from facehil.evaluation.cast import Cast
from facehil.evaluation.metrics.outcomes import NOBODY, Outcomes
from facehil.evaluation.sightings import UNKNOWN
from facehil.evaluation.tally import outcomes_of
from facehil.link.messages import Verdict
from facehil.recognisers.gallery import Gallery
from facehil.results.figure import Measurement


@dataclass(frozen=True, repr=False)
class Trial:
    """The device's verdicts on the cast's probes. Each figure is ready for `Check Figure`.

    One that needs more people than the cast has is None.
    """

    cast: Cast
    gallery: Gallery
    full_score: int
    verdicts: Sequence[Verdict]

    @cached_property
    def outcomes(self) -> Outcomes:
        """Of the verdicts, and then of the probes that were missed."""
        missed = [entry.person for entry in self.cast.missed]
        people, verdicts = self.cast.probes.names + missed, [*self.verdicts, *[None] * len(missed)]
        return outcomes_of(self.gallery, people, verdicts)

    @property
    def frames(self) -> Measurement:
        remark = f"{self.outcomes.strangers.sum()} are of strangers."
        if left_out := self.cast.left_out:
            remark += f" {len(left_out)} more files gave no face; Robot's log names them."
        return Measurement(len(self.verdicts), remark=remark)

    @property
    def rank1(self) -> Measurement:
        right = self.outcomes.right[self.outcomes.known]
        answers = self._answers(self.outcomes.known, at_threshold=False)
        return Measurement(right.mean(), answers=answers, remark=f"{right.sum()} of {len(right)} probes.")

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

    @property
    def named_and_accepted(self) -> Measurement:
        outcomes = self.outcomes
        hits = (outcomes.right & outcomes.accepted)[outcomes.known]
        return Measurement(hits.mean(), answers=self._answers(outcomes.known, at_threshold=True))

    @property
    def strangers_let_in(self) -> Measurement | None:
        if not (strangers := self.outcomes.strangers).any():
            return None
        let_in = self.outcomes.accepted[strangers]
        return Measurement(let_in.mean(), answers=self._answers(strangers, at_threshold=True))

    def _best(self, scores: np.ndarray) -> Measurement | None:
        return Measurement(scores.max() / self.full_score) if len(scores) else None

    def _answers(self, among: NDArray[np.bool_], at_threshold: bool) -> dict[str, str]:
        """By probe, so that a comparison can say which of them changed."""
        outcomes, answers = self.outcomes, {}
        for number, label in enumerate(self.cast.probe_labels):
            if among[number]:
                best = outcomes.best[number]
                name = "nobody" if best == NOBODY else self.gallery.people[best]
                answers[label] = UNKNOWN if at_threshold and not outcomes.accepted[number] else name
        return answers
