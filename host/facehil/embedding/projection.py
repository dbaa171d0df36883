"""The 192 directions of a network's features that tell the enrolled people apart best."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from facehil.embedding.alignment import SIDE_PX
from facehil.embedding.network import unit_length

EMBEDDING_VALUES = 192
_SHRINKAGE = 0.02  # of the mean variance, added to the variance within a person
# Left at full strength, the few axes that part the enrolled people decide every cosine, and a stranger who
# leans a little towards someone lands on them. Each axis is damped by this power of its variance ratio.
_DAMPING = 0.4


class Projection(NamedTuple):
    mean: NDArray[np.float32]
    axes: NDArray[np.float16]  # features × 192; halves, because a gallery file carries them

    def apply(self, features: np.ndarray) -> NDArray[np.float32]:
        return unit_length((features - self.mean) @ self.axes.astype(np.float32))


def other_views(picture: np.ndarray) -> list[np.ndarray]:
    """The face mirrored, and misaligned under light from each side: what the projection must ignore."""
    side_light = np.clip(np.linspace(-0.4, 1.6, SIDE_PX), 0.1, 1)

    def moved(degrees: float, scale: float, down_px: float) -> np.ndarray:
        matrix = cv2.getRotationMatrix2D((SIDE_PX / 2, SIDE_PX / 2), degrees, scale)
        matrix[:, 2] += np.array([3, down_px])
        return (
            cv2.warpAffine(picture, matrix, (SIDE_PX, SIDE_PX), borderMode=cv2.BORDER_REPLICATE) * side_light
        )

    return [picture[:, ::-1], moved(6, 1.06, 3), moved(-6, 0.94, -3)[:, ::-1]]


def learn_projection(views: np.ndarray, people: np.ndarray) -> Projection:
    """Regularised discriminant analysis of `views` (faces × views × features).

    It ranks directions by total over within-person variance, so those past the first people - 1 are whitened
    rather than dropped, and a stranger has somewhere to differ. Too few faces leave the last axes zero.
    """
    from scipy.linalg import eigh

    rows = views.reshape(-1, views.shape[-1])
    person_of_row = np.unique(people, return_inverse=True)[1].repeat(views.shape[1])
    mean = rows.mean(axis=0)
    rows = rows - mean
    # There are fewer rows than features, so work in the rows' span.
    variances, vectors = eigh((rows @ rows.T).astype(np.float64), driver="evd")
    kept = variances > max(variances[-1] * 1e-5, 1e-9)
    variances, vectors = variances[kept], vectors[:, kept]
    axes = np.zeros((len(mean), EMBEDDING_VALUES), np.float16)
    if kept.any():
        membership = np.eye(person_of_row.max() + 1)[person_of_row]
        between = (membership / np.sqrt(membership.sum(axis=0))).T @ (vectors * np.sqrt(variances))
        within = np.diag(variances + _SHRINKAGE * variances.mean()) - between.T @ between
        ratios, best = eigh(np.diag(variances), within)
        best = (best / np.maximum(ratios, 1) ** _DAMPING)[:, ::-1][:, :EMBEDDING_VALUES]
        directions = rows.T @ ((vectors / np.sqrt(variances)) @ best).astype(np.float32)
        axes[:, : best.shape[1]] = directions / np.abs(directions).max()
    return Projection(mean, axes)
