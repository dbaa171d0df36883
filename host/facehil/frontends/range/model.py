"""What is known of faces beforehand: the principal components of their shape, and the face check's SVM."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import numpy as np

from facehil.frontends.range.surface import Grid

MODEL_FILE = Path(__file__).with_name("face_model.npz")
# From the upper lip to the forehead, in millimetres of an average face. The jaw moves too much to help.
MODEL_GRID = Grid(left=-54, top=57, pitch=3, rows=35, columns=37)
_X, _Y = MODEL_GRID.xy()
INSIDE = (np.abs(_X / 55) ** 3 + np.abs((_Y - 6) / 52) ** 3) <= 1


@dataclass(frozen=True, eq=False, repr=False)
class FaceModel:
    """Landmarks are the nose tip and then the inner eye corners, the viewer's left first."""

    mean: np.ndarray  # heights on MODEL_GRID
    modes: np.ndarray  # heights that one standard deviation of each component adds
    landmarks: np.ndarray
    landmark_modes: np.ndarray
    extrema: np.ndarray  # where curvature puts the landmarks on the mean face
    svm: np.ndarray  # a linear SVM's weight for each of a fit's measures, and then its offset

    @cached_property
    def points(self) -> np.ndarray:
        return np.dstack([_X, _Y, self.mean])[INSIDE]

    @cached_property
    def point_modes(self) -> np.ndarray:
        return np.ascontiguousarray(self.modes[:, INSIDE].T)

    @cached_property
    def normals(self) -> np.ndarray:
        down, right = np.gradient(self.mean, MODEL_GRID.pitch)
        normals = np.dstack([-right, down, np.ones_like(down)])[INSIDE]
        return normals / np.linalg.norm(normals, axis=1, keepdims=True)

    def heights(self, shape: np.ndarray) -> np.ndarray:
        return self.mean + np.tensordot(shape, self.modes, 1)

    def margin(self, measures: Sequence[float]) -> float:
        """The SVM's verdict: positive for a face."""
        return float(np.dot(measures, self.svm[:-1]) + self.svm[-1])


@cache
def load_model() -> FaceModel:
    with np.load(MODEL_FILE) as arrays:
        return FaceModel(**{name: arrays[name].astype(np.float64) for name in arrays if name != "credit"})
