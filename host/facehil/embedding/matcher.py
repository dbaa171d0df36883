"""Naming a face by the cosine distance between its embedding and each enrolled person's mean."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from facehil.embedding.alignment import aligned
from facehil.embedding.network import Network, NetworkUnavailableError, unit_length
from facehil.embedding.projection import Projection, learn_projection, other_views
from facehil.frontends.face import Face
from facehil.frontends.look_alikes import look_alikes

FEWEST_PEOPLE = 4
_MOST_FACES_FOR_PROJECTION = 256  # its cost is cubic
_FOLDS = 4
_FEW_FACES = 64
_MARGIN = 0.08  # a few enrolled people seldom include the look-alike that a crowd of strangers does


class NetworkMatch(NamedTuple):
    person: str  # the nearest, whether accepted or not
    distance: float  # 1 - cosine
    accepted: bool


@dataclass(frozen=True, eq=False, repr=False)
class Matcher:
    network: Network
    people: tuple[str, ...]  # sorted
    centres: NDArray[np.float32]
    projection: Projection | None  # a network trained on faces needs none
    threshold: float  # the greatest distance that names a person

    @classmethod
    def enrol(cls, network: Network, faces: Sequence[Face], names: Sequence[str], far: float = 0.01) -> Self:
        people, person_of_face = np.unique(np.array(names, object), return_inverse=True)
        if len(people) < FEWEST_PEOPLE:
            raise NetworkUnavailableError(
                f"The network needs {FEWEST_PEOPLE} enrolled people to learn how far away a stranger is, "
                f"and there are {len(people)}."
            )
        enrolment = _Enrolment(network, faces, person_of_face)
        projection, centres = enrolment.learn(np.ones(len(faces), bool))
        threshold = enrolment.threshold(far)
        # A projection fits a few faces so closely that the folds' smaller models say little about it.
        if projection and len(faces) < _FEW_FACES:
            made_up = _project(network.features(map(aligned, look_alikes(faces))), projection)
            threshold = min(threshold, float(np.quantile(1 - (made_up @ centres.T).max(axis=1), far)))
        return cls(network, tuple(people), centres, projection, threshold)

    def embed(self, faces: Sequence[Face]) -> NDArray[np.float32]:
        if not faces:
            return self.centres[:0]
        return _project(self.network.features(map(aligned, faces)), self.projection)

    def distances(self, faces: Sequence[Face]) -> NDArray[np.float32]:
        """Faces × people."""
        return 1 - self.embed(faces) @ self.centres.T

    def identify(self, faces: Sequence[Face]) -> list[NetworkMatch]:
        return [
            NetworkMatch(self.people[row.argmin()], float(row.min()), bool(row.min() < self.threshold))
            for row in self.distances(faces)
        ]

    def arrays(self) -> dict[str, np.ndarray]:
        """What `from_arrays` needs, under names that can sit beside a recogniser's own in Gallery.arrays."""
        arrays: dict[str, np.ndarray] = {
            "network_digest": np.frombuffer(self.network.digest, np.uint8),
            "network_centres": self.centres,
            "network_threshold": np.array([self.threshold]),
        }
        if self.projection:
            arrays |= {"network_mean": self.projection.mean, "network_axes": self.projection.axes}
        return arrays

    @classmethod
    def from_arrays(cls, network: Network, arrays: Mapping[str, np.ndarray], people: Sequence[str]) -> Self:
        if "network_digest" not in arrays:
            raise NetworkUnavailableError("The gallery was enrolled without a network. Enrol it again.")
        if arrays["network_digest"].tobytes() != network.digest:
            raise NetworkUnavailableError(
                f"The gallery was enrolled with another network than {network.name}. Enrol it again."
            )
        projection = (
            None if network.trained_on_faces else Projection(arrays["network_mean"], arrays["network_axes"])
        )
        threshold = arrays["network_threshold"].item()
        return cls(network, tuple(sorted(people)), arrays["network_centres"], projection, threshold)


def _project(features: np.ndarray, projection: Projection | None) -> NDArray[np.float32]:
    return projection.apply(features) if projection else features


class _Enrolment:
    """The enrolled faces' features, computed once for the final model and for each calibration fold."""

    def __init__(self, network: Network, faces: Sequence[Face], person_of_face: np.ndarray) -> None:
        self._person_of_face = person_of_face
        self._features = network.features(map(aligned, faces))
        self._views = None
        if not network.trained_on_faces:
            self._sample = _fair_sample(person_of_face)
            self._views = np.array(
                [[self._features[i], *network.features(other_views(aligned(faces[i])))] for i in self._sample]
            )

    def learn(self, chosen: NDArray[np.bool_]) -> tuple[Projection | None, NDArray[np.float32]]:
        projection = None
        if self._views is not None:
            sampled = chosen[self._sample]
            projection = learn_projection(self._views[sampled], self._person_of_face[self._sample][sampled])
        embeddings, people = _project(self._features[chosen], projection), self._person_of_face[chosen]
        return projection, unit_length(
            np.array([embeddings[people == p].sum(axis=0) for p in np.unique(people)])
        )

    def threshold(self, far: float) -> float:
        """Each quarter of the people plays the strangers to a model that was learnt without them."""
        nearest = []
        for fold in range(_FOLDS):
            strangers = self._person_of_face % _FOLDS == fold
            projection, centres = self.learn(~strangers)
            nearest.append(1 - (_project(self._features[strangers], projection) @ centres.T).max(axis=1))
        limit = float(np.quantile(np.concatenate(nearest), far)) - _MARGIN
        return limit if self._views is not None else min(limit, (limit + self._farthest_from_self()) / 2)

    def _farthest_from_self(self) -> float:
        """The greatest distance of a face from the mean of that person's others, if there are any."""
        owns = [self._features[self._person_of_face == person] for person in np.unique(self._person_of_face)]
        cosines = [
            (own * unit_length(own.sum(axis=0) - own)).sum(axis=1).min() for own in owns if len(own) > 1
        ]
        return 1 - float(min(cosines)) if cosines else np.inf


def _fair_sample(person_of_face: np.ndarray) -> NDArray[np.intp]:
    """Everyone's first face, then everyone's second, and so on up to the limit."""
    by_person = np.argsort(person_of_face, kind="stable")
    turn = np.arange(len(by_person)) - np.searchsorted(person_of_face[by_person], person_of_face[by_person])
    return by_person[np.argsort(turn, kind="stable")[:_MOST_FACES_FOR_PROJECTION]]
