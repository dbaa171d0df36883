"""Probes go in a batch at a time, and only their outcomes are kept."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from facehil.evaluation.matching import Matcher
from facehil.frontends.face import Face
from facehil.link.messages import NO_PATTERN, UNSCORED
from facehil.metrics.outcomes import NOBODY, Outcomes
from facehil.metrics.scores import STRANGER, best_by_person


class Probe(NamedTuple):
    person: str
    face: Face | None  # None where no face was found


class Tally:
    def __init__(self, matcher: Matcher, not_enrolled: Sequence[str] = ()) -> None:
        """The people in `not_enrolled` should be in the gallery: their probes are misses, not strangers."""
        self._matcher = matcher
        self.people = (*matcher.gallery.people, *not_enrolled)
        self._subjects = {person: number for number, person in enumerate(self.people)}
        self._rows: list[tuple[int, ...]] = []
        self._by_person = [np.empty((0, len(self.people)), np.int32)]

    def add(self, probes: Sequence[Probe]) -> None:
        owners = self._matcher.gallery.person_of_pattern
        verdicts = self._matcher.match([probe.face for probe in probes if probe.face], all_scores=True)
        self._by_person.append(best_by_person([v.scores for v in verdicts], owners, len(self.people)))
        remaining = iter(verdicts)
        for person, face in probes:
            subject = self._subjects.setdefault(person, len(self._subjects))
            if face is None:
                self._rows.append((subject, False, NOBODY, UNSCORED, False))
                continue
            verdict = next(remaining)
            best = NOBODY if verdict.winner.pattern == NO_PATTERN else int(owners[verdict.winner.pattern])
            self._rows.append((subject, True, best, verdict.confidence, verdict.accepted))

    def outcomes(self) -> Outcomes:
        subject, has_face, best, confidence, accepted = np.array(self._rows, np.int64).reshape(-1, 5).T
        truth = np.where(subject < len(self.people), subject, STRANGER)
        self._by_person = [np.concatenate(self._by_person)]
        return Outcomes(subject, truth, has_face == 1, best, confidence, accepted == 1, self._by_person[0])
