"""Evaluating a recogniser on a folder: enrol some of the photos, and probe with the rest."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from facehil.errors import FacehilError
from facehil.evaluation.calibration import DEFAULT_FAR, calibrated_gallery
from facehil.evaluation.enrolment import DEFAULT_RECOGNISER, faces_to_enrol, not_enrolled
from facehil.evaluation.matching import AnyTarget, Matcher, opened
from facehil.evaluation.omissions import Omissions
from facehil.evaluation.result import Evaluation
from facehil.evaluation.sweeps import Sweeper
from facehil.evaluation.tally import Tally
from facehil.frontends.face import Face
from facehil.frontends.inputs.folders import Entry, list_folder
from facehil.frontends.inputs.split import first_of_each, listed_in
from facehil.frontends.loading import (
    FaceSet,
    Reader,
    Reading,
    are_cut_to_the_face,
    front_end_for,
    read_entries,
)
from facehil.recognisers import load_recogniser
from facehil.recognisers.base import Recogniser
from facehil.util.parallel import batches

_BATCH_PROBES = 256


def evaluate(
    folder: Path | str,
    recogniser: str = DEFAULT_RECOGNISER,
    *,
    enrol: int | None = None,
    enrol_list: Path | str | None = None,
    detector: str | None = None,
    target: AnyTarget = "renode",
    far: float = DEFAULT_FAR,
    sweeps: bool = False,
    open_set: bool = True,
    read: Reader = read_entries,
) -> Evaluation:
    """Enrol each person's first `enrol` files (by default half), or those in `enrol_list`, and probe with the
    rest. People with no file on the list are strangers. If there are none, `open_set` tries a second gallery
    that leaves half of the people out."""
    method = load_recogniser(recogniser)
    listing = list_folder(Path(folder))
    members, others = _split(Path(folder), listing.entries, enrol, enrol_list)
    if detector is None:
        detector = "cropped" if are_cut_to_the_face(members) else front_end_for(members, method.detector)
    omissions = Omissions(ignored=list(listing.ignored))
    has_strangers = not {entry.person for entry in others} <= {entry.person for entry in members}
    with opened(target) as boot:  # an emulator starts while the faces are enrolled
        found = faces_to_enrol(members, detector, omissions, read)
        gallery = calibrated_gallery(method, found.faces, found.names, far)
        matcher = Matcher(method, gallery, boot)
        if matcher.gallery.pattern_count != gallery.pattern_count:
            raise FacehilError(
                "The board has learnt people of its own. Run `facehil forget --everyone` first."
            )
        failed = not_enrolled(members, gallery)
        tallies = {matcher: Tally(gallery, failed)}
        if half := _half_the_people(method, found, far) if open_set and not has_strangers else None:
            tallies[half] = Tally(half.gallery)
        sweeper = Sweeper(method, gallery, detector) if sweeps else None
        for batch in batches(_probes(read(others, detector, "Probing"), omissions), _BATCH_PROBES):
            people, faces = zip(*batch, strict=True)
            for asked, tally in tallies.items():
                tally.add(people, asked.score(faces))
            if sweeper:
                sweeper.add(people, faces)
        matcher.count_cycles()
    outcomes = tallies[matcher].outcomes()
    if not len(outcomes.truth):
        raise FacehilError("\n  ".join(["None of the probes can be read.", *omissions.lines()[:10]]))
    return Evaluation(
        gallery=gallery,
        full_score=method.full_score,
        detector=detector,
        enrolled=len(found.faces),
        not_enrolled=failed,
        outcomes=outcomes,
        half_enrolled=tallies[half].outcomes() if half else None,
        run=matcher.run,
        omissions=omissions,
        sweeps=sweeper.sweeps(outcomes) if sweeper else [],
    )


def _split(
    folder: Path, entries: Sequence[Entry], count: int | None, list_file: Path | str | None
) -> tuple[list[Entry], list[Entry]]:
    if count is not None and list_file is not None:
        raise FacehilError("Give --enrol or --enrol-list, not both.")
    members = (
        first_of_each(entries, count) if list_file is None else listed_in(Path(list_file), folder, entries)
    )
    chosen = set(members)
    others = [entry for entry in entries if entry not in chosen]
    if not others:
        raise FacehilError(
            f"All {len(entries):,} photos in {folder} would be enrolled, which leaves none to probe with. "
            "Give it one folder a person, with more photos in each than are enrolled."
        )
    return members, others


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


def _probes(readings: Iterable[Reading], omissions: Omissions) -> Iterator[tuple[str, Face | None]]:
    """Each person and face. A readable file with no face is a probe too."""
    for reading in readings:
        omissions.note(reading)
        yield from ((reading.entry.person, face) for face in reading.faces)
        if not reading.faces and not reading.unreadable:
            yield reading.entry.person, None
