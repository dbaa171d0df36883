"""The cascade's three stages on the device, and the limits within which each may answer."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from facehil.frontends.face import Face
from facehil.frontends.look_alikes import look_alikes
from facehil.recognisers.cascade.light import SIDE, equalise, relief
from facehil.recognisers.classic.grey import FULL_SCORE, Greys, halve
from facehil.recognisers.classic.histograms import Histograms, Levels, describe
from facehil.recognisers.classic.subspace import Subspace, learn_eigenfaces, learn_fisherfaces


class Stage(IntEnum):
    LBPH = 0
    EIGEN = 1
    FISHER = 2

    @property
    def key(self) -> str:
        return self.name.lower()


WEIGHTS = (2, 2, 1)  # of each stage's distance in the running sum
_LEARNERS = {Stage.EIGEN: learn_eigenfaces, Stage.FISHER: learn_fisherfaces}

_FOLDS = 8
_STRANGERS_A_FOLD = 200
# Less than usual: the reliefs notice a moved feature more than a changed one. Few photos need caution.
_LOOK_ALIKE_SHIFT, _CAUTIOUS_SHIFT, _MANY_PHOTOS_EACH = 0.05, 0.045, 10
_LEAST_FREEDOM = 16  # the look-alikes guard a smaller enrolment
_EARLY_SHARE, _LAST_SHARE = 0.15, 0.6  # of the false accept rate
_LEAST_LIMIT = FULL_SCORE // 64  # for each unit of weight: an enrolled photo itself is always within it


class Features(NamedTuple):
    levels: Levels
    reliefs: Greys

    @classmethod
    def of(cls, greys: Greys) -> Self:
        halves = halve(equalise(greys))
        return cls(describe(halves), relief(halves))

    @classmethod
    def of_faces(cls, faces: Sequence[Face]) -> Self:
        return cls.of(np.stack([face.crop(SIDE, SIDE) for face in faces]))

    def pick(self, chosen: np.ndarray) -> "Features":
        return Features(self.levels[chosen], self.reliefs[chosen])


@dataclass(frozen=True, repr=False)
class Stages:
    models: Mapping[Stage, Histograms | Subspace]

    @classmethod
    def learn(cls, stages: Sequence[Stage], faces: Features, names: Sequence[str]) -> Self:
        return cls(
            {
                stage: _LEARNERS[stage](faces.reliefs, names)
                if stage in _LEARNERS
                else Histograms(faces.levels)
                for stage in stages
            }
        )

    @classmethod
    def from_tables(cls, stages: Sequence[Stage], tables: Mapping[str, np.ndarray]) -> Self:
        kinds = {stage: Subspace if stage in _LEARNERS else Histograms for stage in stages}
        return cls({stage: kind.from_tables(tables, stage.key) for stage, kind in kinds.items()})

    def tables(self) -> dict[str, np.ndarray]:
        return {k: v for stage, model in self.models.items() for k, v in model.tables(stage.key).items()}

    def running_sums(self, probes: Features) -> NDArray[np.int64]:
        """Stages × probes × patterns: each stage adds its weighted distance to those before it."""
        distances = [
            WEIGHTS[stage] * model.distances(probes.reliefs if stage in _LEARNERS else probes.levels)
            for stage, model in self.models.items()
        ]
        return np.cumsum(distances, axis=0, dtype=np.int64)


def calibrated_limits(
    stages: Sequence[Stage], faces: Sequence[Face], features: Features, names: Sequence[str], far: float
) -> list[int]:
    """For each stage, the running sum that few enough strangers come within, from the enrolled faces alone.

    The enrolled people seldom show how alike strangers can be, so made-up look-alikes set a limit too.
    """
    people = len(set(names))
    shift_share = _LOOK_ALIKE_SHIFT if len(faces) >= _MANY_PHOTOS_EACH * people else _CAUTIOUS_SHIFT
    made_up = Features.of_faces(look_alikes(faces, shift_share))
    nearest = Stages.learn(stages, features, names).running_sums(made_up).min(axis=2)
    samples = [(nearest, nearest.shape[1])]
    if people > 1:
        samples.append((_nearest(stages, features, names), people))
    shares = [_EARLY_SHARE] * (len(stages) - 1) + [_LAST_SHARE]
    weights = np.cumsum([WEIGHTS[stage] for stage in stages]).tolist()
    return [
        max(min(_low_tail(sums[place], seen, far * share) for sums, seen in samples), weight * _LEAST_LIMIT)
        for place, (share, weight) in enumerate(zip(shares, weights, strict=True))
    ]


def _low_tail(sums: NDArray[np.int64], people: int, share: float) -> int:
    """A sample rarely holds its own tail, so predict it, with a margin that grows as people get fewer."""
    from scipy.special import stdtrit

    freedom = max(2 * people, _LEAST_FREEDOM)
    logs = np.log(sums + 1)
    return int(math.exp(logs.mean() + stdtrit(freedom, share) * math.sqrt(1 + 1 / freedom) * logs.std()))


Split = tuple[NDArray[np.intp], NDArray[np.intp]]  # the faces to enrol, and the strangers


def _nearest(stages: Sequence[Stage], faces: Features, names: Sequence[str]) -> NDArray[np.int64]:
    """Stages × strangers."""
    nearest = []
    for members, strangers in _folds(names):
        learnt = Stages.learn(stages, faces.pick(members), [names[member] for member in members])
        nearest.append(learnt.running_sums(faces.pick(strangers)).min(axis=2))
    return np.concatenate(nearest, axis=1)


def _folds(names: Sequence[str]) -> Iterator[Split]:
    fold_of_face = np.unique(names, return_inverse=True)[1] % _FOLDS
    for fold in np.unique(fold_of_face):
        strangers = np.flatnonzero(fold_of_face == fold)
        yield (
            np.flatnonzero(fold_of_face != fold),
            strangers[:: math.ceil(len(strangers) / _STRANGERS_A_FOLD)],
        )
