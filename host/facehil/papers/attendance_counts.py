"""A trial as the four counts of Nastiti et al. (2026), and the rates that follow from them."""

from dataclasses import dataclass
from typing import Self

from facehil.errors import NotMeasurableError
from facehil.evaluation.trial import Trial
from facehil.results.figure import Measurement


@dataclass(frozen=True)
class Counts:
    true_positives: int  # accepted under the right name
    false_positives: int  # accepted under a wrong one
    false_negatives: int  # enrolled, but rejected or not found
    true_negatives: int  # a stranger rejected

    @classmethod
    def of(cls, trial: Trial, threshold: int) -> Self:
        outcomes = trial.outcomes
        passed = outcomes.has_face & (outcomes.confidence >= threshold)
        right, known = outcomes.right, outcomes.known
        cases = (passed & right, passed & ~right, ~passed & known, ~passed & outcomes.strangers)
        return cls(*(int(case.sum()) for case in cases))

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
    if (curve := trial.outcomes.curve) is None:
        raise NotMeasurableError("These faces are all of one person, so no claim is false.")
    genuine, impostor = trial.outcomes.genuine_and_impostor()
    return Measurement(curve.auc, remark=f"{len(genuine):,} true and {len(impostor):,} false claims.")
