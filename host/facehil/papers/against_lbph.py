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
from facehil.evaluation.metrics.scores import bar_at_1_percent
from facehil.evaluation.trial import Trial
from facehil.frontends.default_faces import default_faces
from facehil.frontends.inputs.folders import list_folder
from facehil.frontends.inputs.research import research_folder
from facehil.frontends.loading import FaceSet, read_entries
from facehil.papers.lighting import yale_cast
from facehil.papers.peers import opencv_rank1
from facehil.results.figure import Measurement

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
    if name == "yaleb":
        yield yale_cast(_YALE_ENROLLED_DEGREES)
        return
    used = [e for e in list_folder(research_folder(name)).entries if not _CMU_LEFT_OUT.search(e.path.name)]
    enrolled = {path for path, _ in used if _CMU_ENROLLED.search(path.name)}
    yield _cast(name, FaceSet.of(read_entries(used, detector)), enrolled)


def _orl_casts(found: FaceSet, people: int, photos: int, splits: int) -> Iterator[Cast]:
    files = sorted([*found.paths, *(path for path, _ in found.faceless)])
    folders = sorted({path.parent for path in files})
    for seed in range(splits):
        random, enrolled = np.random.default_rng(seed), set()
        for member in random.permutation(len(folders))[:people]:
            own = [path for path in files if path.parent == folders[member]]
            enrolled |= {own[place] for place in random.permutation(len(own))[:photos]}
        yield _cast(DEFAULT_DATA, found, enrolled)


def _cast(data: str, found: FaceSet, enrolled: Collection[Path]) -> Cast:
    """A file to enrol that gives no face is no probe, and so no miss."""
    cast = Cast.split(data, found, (place for place, path in enumerate(found.paths) if path in enrolled))
    cast.enrolled.faceless = [entry for entry in found.faceless if entry.path in enrolled]
    cast.probes.faceless = [entry for entry in found.faceless if entry.path not in enrolled]
    return cast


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
        every = [trial.outcomes for trial in self.trials]
        strangers = np.concatenate([outcomes.confidence[outcomes.strangers] for outcomes in every])
        if not len(strangers):
            raise NotMeasurableError("Everyone is enrolled, so there is no stranger to try.")
        bar = bar_at_1_percent(strangers)
        hits = np.concatenate([(each.right & (each.confidence > bar))[each.known] for each in every])
        remark = f"{len(hits):,} probes of enrolled people and {len(strangers):,} of strangers."
        return Measurement(hits.mean(), remark=remark)


def _mean(by_split: Sequence[Measurement]) -> Measurement:
    if len(by_split) == 1:
        return by_split[0]
    values = [measurement.value for measurement in by_split]
    return Measurement(
        fmean(values), remark=f"The mean of {len(values)} splits, which vary by {stdev(values):.1%}."
    )
