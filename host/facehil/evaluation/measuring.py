"""Evaluating a recogniser on a folder: enrol some of the photos, and probe with the rest."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from facehil.errors import FacehilError
from facehil.evaluation.calibration import DEFAULT_FAR, calibrated_gallery
from facehil.evaluation.enrolment import DEFAULT_RECOGNISER
from facehil.evaluation.matching import AnyTarget, Matcher, opened, probe_labels
from facehil.evaluation.metrics.outcomes import Outcomes
from facehil.evaluation.result import Evaluation
from facehil.evaluation.split import first_of_each, listed_in, split_folder
from facehil.evaluation.sweeps import Sweeper
from facehil.frontends.inputs.folders import Entry
from facehil.frontends.loading import FaceSet, Reader, read_entries
from facehil.recognisers import load_recogniser
from facehil.recognisers.base import Recogniser

_ENOUGH_TIMED_FRAMES = 500  # a timed frame takes the host ten times as long, so later batches go untimed


def evaluate(
    folder: Path | str,
    recogniser: str = DEFAULT_RECOGNISER,
    *,
    enrol: int | None = None,
    enrol_list: Path | str | None = None,
    detector: str | None = None,
    target: AnyTarget = "renode",
    baud: int | None = None,
    far: float = DEFAULT_FAR,
    sweeps: bool = False,
    open_set: bool = True,
    time_all: bool = False,
    read: Reader = read_entries,
) -> Evaluation:
    """Enrol each person's first `enrol` files (by default half), or those in `enrol_list`, and probe with the
    rest. People with no file on the list are strangers. If there are none, `open_set` tries a second gallery
    that leaves half of the people out. Without `time_all`, only the first 500 or so probes are timed."""
    if enrol is not None and enrol_list is not None:
        raise FacehilError("Give --enrol or --enrol-list, not both.")

    def choose(entries: Sequence[Entry]) -> list[Entry]:
        if enrol_list is None:
            return first_of_each(entries, enrol)
        return listed_in(Path(enrol_list), Path(folder), entries)

    method = load_recogniser(recogniser)
    split = split_folder(Path(folder), choose, detector, method.detector, read)
    with opened(target, baud) as boot:  # an emulator starts while the faces are enrolled
        enrolled = split.enrolled
        gallery = calibrated_gallery(method, enrolled.faces, enrolled.names, far)
        matcher = Matcher(method, gallery, boot)
        if matcher.gallery.pattern_count != gallery.pattern_count:
            raise FacehilError(
                "The board has learnt people of its own. Run `facehil forget --everyone` first."
            )
        half = _half_the_people(method, enrolled, far) if open_set and not split.has_strangers else None
        sweeper = Sweeper(method, gallery, split.detector) if sweeps else None
        batches, half_batches, labels = [], [], []
        for probes in split.probe_batches():
            timed = time_all or (matcher.run.frames_timed or 0) < _ENOUGH_TIMED_FRAMES
            batches.append(matcher.score(probes, split.people, timed))
            labels += probe_labels(probes)
            if half:
                half_batches.append(half.score(probes))
            if sweeper:
                sweeper.add(probes)
    outcomes = Outcomes.joined(batches)
    if not outcomes.names:
        raise FacehilError("\n  ".join(["None of the probes can be read.", *split.skipped.lines()[:10]]))
    return Evaluation(
        gallery=gallery,
        full_score=method.full_score,
        detector=split.detector,
        enrolled=len(enrolled.faces),
        outcomes=outcomes,
        half_enrolled=Outcomes.joined(half_batches) if half else None,
        run=matcher.run,
        image=matcher.session.image if matcher.session else None,
        skipped=split.skipped,
        sweeps=sweeper.sweeps(outcomes) if sweeper else [],
        probe_labels=labels,
    )


def _half_the_people(method: Recogniser, found: FaceSet, far: float) -> Matcher | None:
    """A second gallery, to which every other person is a stranger, for a split that has no strangers."""
    people = list(dict.fromkeys(found.names))
    if len(people) < 2:
        return None
    half = found.pick(np.flatnonzero(np.isin(found.names, people[::2])))
    try:
        return Matcher(method, calibrated_gallery(method, half.faces, half.names, far))
    except FacehilError:
        return None  # half are too few for this recogniser
