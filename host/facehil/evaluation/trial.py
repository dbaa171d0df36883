"""What a device's answers to a suite's probes come to."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from facehil.errors import NotMeasurableError
from facehil.evaluation.cast import Cast
from facehil.link.messages import NO_PATTERN, Verdict
from facehil.metrics.scores import STRANGER, best_by_person, eer, genuine_and_impostor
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

    @property
    def frames(self) -> Measurement:
        strangers = int((self._truth == STRANGER).sum())
        remark = f"{strangers} are of strangers."
        if self.cast.left_out:
            remark += f" {len(self.cast.left_out)} more files gave no face; Robot's log names them."
        return Measurement(len(self.verdicts), remark=remark)

    @property
    def rank1(self) -> Measurement:
        known = np.flatnonzero(self._truth != STRANGER).tolist()
        labels, names = self.cast.probe_labels, self.cast.probes.names
        named = {number: self._named(self.verdicts[number]) for number in known}
        right, count = sum(name == names[n] for n, name in named.items()), len(known) + len(self.cast.missed)
        answers = {labels[number]: name for number, name in named.items()}
        return Measurement(right / count, answers=answers, remark=f"{right} of {count} probes.")

    @property
    def eer(self) -> Measurement | None:
        return Measurement(eer(self._by_person, self._truth)) if self._has_impostors else None

    @property
    def best_genuine_score(self) -> Measurement:
        return Measurement(genuine_and_impostor(self._by_person, self._truth)[0].max() / self.full_score)

    @property
    def best_impostor_score(self) -> Measurement | None:
        if not self._has_impostors:
            return None
        impostor = genuine_and_impostor(self._by_person, self._truth)[1]
        return Measurement(impostor.max() / self.full_score)

    def best_stranger_score(self, groups: Sequence[int]) -> Measurement:
        strangers = [self.verdicts[number] for number in self._strangers()]
        return Measurement(max(v.groups[g].score for v in strangers for g in groups) / self.full_score)

    @property
    def named_and_accepted(self) -> Measurement:
        known = np.flatnonzero(self._truth != STRANGER).tolist()
        right = sum(self._admitted(self.verdicts[n]) == self.cast.probes.names[n] for n in known)
        return self._at_threshold(known, right / (len(known) + len(self.cast.missed)))

    @property
    def strangers_let_in(self) -> Measurement | None:
        if STRANGER not in self._truth:
            return None
        strangers = self._strangers()
        return self._at_threshold(strangers, np.mean([self.verdicts[n].accepted for n in strangers]))

    def _at_threshold(self, numbers: list[int], rate: float | np.floating) -> Measurement:
        labels = self.cast.probe_labels
        return Measurement(
            float(rate), answers={labels[n]: self._admitted(self.verdicts[n]) for n in numbers}
        )

    @property
    def _truth(self) -> np.ndarray:
        numbers = {person: number for number, person in enumerate(self.gallery.people)}
        return np.array([numbers.get(name, STRANGER) for name in self.cast.probes.names])

    @property
    def _by_person(self) -> np.ndarray:
        scores = [verdict.scores for verdict in self.verdicts]
        return best_by_person(scores, self.gallery.person_of_pattern, len(self.gallery.people))

    @property
    def _has_impostors(self) -> bool:
        return len(self.gallery.people) > 1 or STRANGER in self._truth

    def _strangers(self) -> list[int]:
        if not (strangers := np.flatnonzero(self._truth == STRANGER).tolist()):
            raise NotMeasurableError("Everyone in these faces is enrolled, so there is no stranger to try.")
        return strangers

    def _named(self, verdict: Verdict) -> str:
        pattern = verdict.winner.pattern
        return "nobody" if pattern == NO_PATTERN else self.gallery.person(pattern)

    def _admitted(self, verdict: Verdict) -> str:
        return self._named(verdict) if verdict.accepted else "unknown"
