"""Verdicts go in a batch at a time, and only their outcomes are kept."""

from collections.abc import Sequence

import numpy as np

from facehil.evaluation.metrics.outcomes import NOBODY, Outcomes
from facehil.evaluation.metrics.scores import STRANGER, best_by_person
from facehil.link.messages import NO_PATTERN, UNSCORED, Verdict
from facehil.recognisers.gallery import Gallery


class Tally:
    def __init__(self, gallery: Gallery, not_enrolled: Sequence[str] = ()) -> None:
        """The people in `not_enrolled` should be in the gallery: their probes are misses, not strangers."""
        self._owners = gallery.person_of_pattern
        self._people = len(gallery.people) + len(not_enrolled)
        self._subjects = {person: number for number, person in enumerate((*gallery.people, *not_enrolled))}
        self._rows: list[tuple[int, ...]] = []
        self._by_person = [np.empty((0, self._people), np.int32)]

    def add(self, people: Sequence[str], verdicts: Sequence[Verdict | None]) -> None:
        """`people[i]` is who the probe really is. A probe in which no face was found has no verdict."""
        self._by_person.append(best_by_person([v.scores for v in verdicts if v], self._owners, self._people))
        for person, verdict in zip(people, verdicts, strict=True):
            subject = self._subjects.setdefault(person, len(self._subjects))
            if verdict is None:
                self._rows.append((subject, False, NOBODY, UNSCORED, False))
                continue
            pattern = verdict.winner.pattern
            best = NOBODY if pattern == NO_PATTERN else int(self._owners[pattern])
            self._rows.append((subject, True, best, verdict.confidence, verdict.accepted))

    def outcomes(self) -> Outcomes:
        subject, has_face, best, confidence, accepted = np.array(self._rows, np.int64).reshape(-1, 5).T
        truth = np.where(subject < self._people, subject, STRANGER)
        self._by_person = [np.concatenate(self._by_person)]
        return Outcomes(subject, truth, has_face == 1, best, confidence, accepted == 1, self._by_person[0])


def outcomes_of(gallery: Gallery, people: Sequence[str], verdicts: Sequence[Verdict | None]) -> Outcomes:
    tally = Tally(gallery)
    tally.add(people, verdicts)
    return tally.outcomes()
