"""The splits on which a recogniser is set beside OpenCV's LBPH, and what their trials come to."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from statistics import fmean, stdev
from typing import Literal

import numpy as np

from facehil.errors import FacehilError, NotMeasurableError
from facehil.evaluation.cast import DEFAULT_DATA, Cast
from facehil.evaluation.trial import Trial
from facehil.faces.folders import list_folder
from facehil.faces.research import light_degrees, research_folder
from facehil.frontends.default_faces import default_faces
from facehil.frontends.loading import FaceSet, load_faces
from facehil.results.figure import Measurement
from facehil.studies.peers import opencv_rank1

SetName = Literal["orl", "yaleb", "cmu"]

_MOST_ORL_PHOTOS = 8  # some people have only nine
_YALE_ENROLLED_DEGREES = 12
_CMU_ENROLLED = re.compile(r"_neutral_open")
_CMU_LEFT_OUT = re.compile(r"_up_")


def casts(name: SetName, detector: str, people: int, photos: int, splits: int) -> Iterator[Cast]:
    """Every detector gets the same files. Only ORL is split by chance, and takes the three numbers."""
    if min(people, photos, splits) < 1 or photos > _MOST_ORL_PHOTOS:
        raise FacehilError(
            f"Enrol 1 to {_MOST_ORL_PHOTOS} photos of at least one person, in at least one split."
        )
    if name == "orl":
        yield from _orl_casts(default_faces(detector), people, photos, splits)
        return
    folder = research_folder(name)
    files = [entry.path for entry in list_folder(folder).entries]
    if name == "yaleb":  # it is cut to the face already
        enrolled = {path for path in files if light_degrees(path) <= _YALE_ENROLLED_DEGREES}
        yield _cast(name, load_faces(folder, "cropped"), enrolled, set(files) - enrolled)
    else:
        used = {path for path in files if not _CMU_LEFT_OUT.search(path.name)}
        enrolled = {path for path in used if _CMU_ENROLLED.search(path.name)}
        yield _cast(name, load_faces(folder, detector), enrolled, used - enrolled)


def _orl_casts(found: FaceSet, people: int, photos: int, splits: int) -> Iterator[Cast]:
    files = sorted([*found.paths, *found.faceless])
    folders = sorted({path.parent for path in files})
    for seed in range(splits):
        random, enrolled = np.random.default_rng(seed), set()
        for member in random.permutation(len(folders))[:people]:
            own = [path for path in files if path.parent == folders[member]]
            enrolled |= {own[place] for place in random.permutation(len(own))[:photos]}
        yield _cast(DEFAULT_DATA, found, enrolled, set(files) - enrolled)


def _cast(data: str, found: FaceSet, enrolled: Collection[Path], probes: Collection[Path]) -> Cast:
    def among(paths: Collection[Path]) -> FaceSet:
        rows = (row for row in zip(found.faces, found.names, found.paths, strict=True) if row[2] in paths)
        faces, names, kept = zip(*rows, strict=True)
        return FaceSet(list(faces), list(names), list(kept))

    members = {path.parent for path in enrolled}
    missed = [path for path in found.faceless if path in probes and path.parent in members]
    return Cast(data, among(enrolled), among(probes), missed, found.faceless)


@dataclass(frozen=True, repr=False)
class Contest:
    """One trial a split. Each figure is ready for `Check Figure`."""

    trials: Sequence[Trial]
    haar_casts: Callable[[], Iterable[Cast]]  # the same splits; LBPH runs only if its figures are wanted

    @property
    def rank1(self) -> Measurement:
        return _mean([trial.rank1 for trial in self.trials])

    @cached_property
    def lbph_rank1(self) -> Measurement:
        return _mean([opencv_rank1("lbph", cast) for cast in self.haar_casts()])

    @property
    def share_of_lbph_errors(self) -> Measurement:
        ours, theirs = 1 - self.rank1.value, 1 - self.lbph_rank1.value
        if not theirs:
            raise NotMeasurableError("LBPH makes no error on these splits.")
        return Measurement(ours / theirs, remark=f"{ours:.2%} of the probes against {theirs:.2%}.")

    @property
    def named_and_accepted(self) -> Measurement:
        return _mean([trial.named_and_accepted for trial in self.trials])

    @property
    def strangers_let_in(self) -> Measurement | None:
        shares = [share for trial in self.trials if (share := trial.strangers_let_in)]
        return _mean(shares) if shares else None

    @property
    def named_and_accepted_at_1_percent(self) -> Measurement:
        """A point on the curve: one threshold for all splits, which lets in 1% of these very strangers."""
        right, strangers, known = [], [], 0
        for trial in self.trials:
            known += len(trial.cast.missed)
            for verdict, name in zip(trial.verdicts, trial.cast.probes.names, strict=True):
                known += name in trial.gallery.people
                if name not in trial.gallery.people:
                    strangers.append(verdict.confidence)
                elif trial.gallery.person(verdict.winner.pattern) == name:
                    right.append(verdict.confidence)
        if not strangers:
            raise NotMeasurableError("Everyone is enrolled, so there is no stranger to try.")
        bar = sorted(strangers, reverse=True)[len(strangers) // 100]
        remark = f"{known:,} probes of enrolled people and {len(strangers):,} of strangers."
        return Measurement(sum(confidence > bar for confidence in right) / known, remark=remark)


def _mean(by_split: Sequence[Measurement]) -> Measurement:
    if len(by_split) == 1:
        return by_split[0]
    values = [measurement.value for measurement in by_split]
    return Measurement(
        fmean(values), remark=f"The mean of {len(values)} splits, which vary by {stdev(values):.1%}."
    )
