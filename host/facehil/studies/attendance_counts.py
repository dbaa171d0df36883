"""A trial as the four counts of Nastiti et al. (2026), and the rates that follow from them."""

from dataclasses import dataclass
from typing import Self

from facehil.errors import NotMeasurableError
from facehil.evaluation.trial import Trial
from facehil.metrics.scores import STRANGER, best_by_person, error_curve, genuine_and_impostor
from facehil.results.figure import Measurement


@dataclass(frozen=True)
class Counts:
    true_positives: int  # accepted under the right name
    false_positives: int  # accepted under a wrong one
    false_negatives: int  # enrolled, but turned away or not found
    true_negatives: int  # a stranger turned away

    @classmethod
    def of(cls, trial: Trial, threshold: int) -> Self:
        gallery, counts = trial.gallery, [0, 0, len(trial.cast.missed), 0]
        for verdict, name in zip(trial.verdicts, trial.cast.probes.names, strict=True):
            if verdict.confidence >= threshold:
                counts[0 if gallery.person(verdict.winner.pattern) == name else 1] += 1
            else:
                counts[2 if name in gallery.people else 3] += 1
        return cls(*counts)

    @property
    def precision(self) -> Measurement:
        return self._rate(self.true_positives, self.false_positives)

    @property
    def recall(self) -> Measurement:
        return self._rate(self.true_positives, self.false_negatives)

    @property
    def f1(self) -> Measurement:
        return self._rate(2 * self.true_positives, self.false_positives + self.false_negatives)

    @property
    def accuracy(self) -> Measurement:
        return self._rate(
            self.true_positives + self.true_negatives, self.false_positives + self.false_negatives
        )

    def _rate(self, hits: int, misses: int) -> Measurement:
        remark = "TP {}, FP {}, FN {}, TN {}.".format(*vars(self).values())
        if not hits + misses:
            raise NotMeasurableError(f"This rate has no cases: {remark}")
        return Measurement(hits / (hits + misses), remark=remark)


def verification_auc(trial: Trial) -> Measurement:
    """Every probe claims in turn to be every enrolled person."""
    people = trial.gallery.people
    truth = [people.index(name) if name in people else STRANGER for name in trial.cast.probes.names]
    scores = best_by_person([v.scores for v in trial.verdicts], trial.gallery.person_of_pattern, len(people))
    genuine, impostor = genuine_and_impostor(scores, truth)
    if not len(impostor):
        raise NotMeasurableError("These faces are all of one person, so no claim is false.")
    remark = f"{len(genuine):,} true and {len(impostor):,} false claims."
    return Measurement(error_curve(genuine, impostor).auc, remark=remark)
