"""Where a face might be: triangles of a peak and two pits that have a face's proportions."""

from typing import NamedTuple

import cv2
import numpy as np

from facehil.frontends.range.curvature import curvature
from facehil.frontends.range.model import FaceModel
from facehil.frontends.range.surface import Grid, blurred, filled

_CURVATURE_SIGMA_MM = 4.0
_PEAKS, _PITS = 8, 16
_SIDE_TOLERANCE = 1.7  # of each side against the mean face's, as a ratio
_LEAST_FACING = 0.4  # the cosine of the greatest turn from the viewer
_CANDIDATES = 6
_DISTINCT_MM = 12


class Placement(NamedTuple):
    """Takes the model's millimetres to the range image's frame."""

    matrix: np.ndarray
    shift: np.ndarray

    def __call__(self, points: np.ndarray) -> np.ndarray:
        return points @ self.matrix.mT + self.shift[..., None, :]


class RangeImage:
    """A z-buffer without its spikes and holes, in roughly millimetres."""

    def __init__(self, heights: np.ndarray, grid: Grid) -> None:
        self.grid = grid
        self.measured = np.isfinite(heights)
        self.heights = without_spikes(filled(heights))
        down, right = np.gradient(blurred(self.heights, 1), grid.pitch)
        self._layers = np.dstack([self.heights, right, -down, self.measured]).astype(np.float32)

    def sample(self, points: np.ndarray) -> np.ndarray:
        """Under each point: the height, its slopes along x and y, and how much of that was measured."""
        columns, rows = (np.atleast_2d(part).astype(np.float32) for part in self.grid.pixels(points))
        layers = cv2.remap(self._layers, columns, rows, cv2.INTER_LINEAR)
        return np.moveaxis(layers.reshape(*points.shape[:-1], 4), -1, 0)

    def extrema(self) -> tuple[np.ndarray, np.ndarray]:
        """The strongest peaks and pits, as points."""
        bends = curvature(blurred(self.heights, _CURVATURE_SIGMA_MM / self.grid.pitch), self.grid.pitch)
        # Eyes are often holes, so look into holes, but not along the outline.
        inland = blurred(self.measured.astype(np.float32), 10 / self.grid.pitch) > 0.6
        points = np.dstack([*self.grid.xy(), self.heights]).reshape(-1, 3)
        return points[bends.peaks(inland, _PEAKS)], points[bends.pits(inland, _PITS)]


def without_spikes(heights: np.ndarray) -> np.ndarray:
    median = cv2.medianBlur(heights, 3)
    return np.where(np.abs(heights - median) > 2, median, heights)


def candidates(image: RangeImage, model: FaceModel) -> list[Placement]:
    """The likeliest first. Every order of two pits is tried, so the face may be at any roll."""
    peaks, pits = image.extrema()
    nose, left, right = np.indices((len(peaks), len(pits), len(pits))).reshape(3, -1)
    whole = np.stack([peaks[nose], pits[left], pits[right]], axis=1)
    triangles = np.concatenate([whole, _with_a_hidden_eye(whole[left == right], model.extrema)])
    ratios = _sides(triangles) / _sides(model.extrema)
    plausible = ((ratios < _SIDE_TOLERANCE) & (ratios > 1 / _SIDE_TOLERANCE)).all(axis=1)
    triangles, scales = triangles[plausible], ratios[plausible].mean(axis=1)
    turns = _axes(triangles) @ _axes(model.extrema).T
    facing = turns[:, 2, 2] > _LEAST_FACING
    if not facing.any():
        return []
    triangles, scales, turns = triangles[facing], scales[facing, None], turns[facing]
    matrices = turns * scales[..., None]
    shifts = triangles.mean(axis=1) - matrices @ model.extrema.mean(axis=0)
    points = Placement(matrices, shifts)(model.points[::7])
    heights, _, _, measured = image.sample(points)
    misfits = np.where(measured > 0.5, np.minimum(np.abs(heights - points[..., 2]) / scales, 12), 8)
    visibility = np.maximum(turns[:, 2] @ model.normals[::7].T, 1e-3)
    waiting = np.argsort(np.average(misfits, axis=1, weights=visibility))
    chosen: list[Placement] = []
    while len(waiting) and len(chosen) < _CANDIDATES:
        best = waiting[0]
        chosen.append(Placement(matrices[best], shifts[best]))
        waiting = waiting[np.abs(triangles[waiting] - triangles[best]).max(axis=(1, 2)) > _DISTINCT_MM]
    return chosen


def _with_a_hidden_eye(pairs: np.ndarray, usual: np.ndarray) -> np.ndarray:
    """A turned nose hides one pit, which lies on a circle about the line from the nose to the other."""
    nose, pit = pairs[:, 0, None], pairs[:, 1, None]
    side = pit - nose
    level = np.cross(side, (0, 0, 1))
    level /= np.maximum(np.linalg.norm(level, axis=-1, keepdims=True), 1e-9)
    length = np.linalg.norm(side, axis=-1, keepdims=True)
    apex = 2 * np.arcsin(_sides(usual)[2] / 2 / _sides(usual)[1])
    around = np.linspace(0, 2 * np.pi, 18, endpoint=False)[:, None]
    spokes = np.cos(around) * level * length + np.sin(around) * np.cross(side, level)
    hidden = nose + np.cos(apex) * side + np.sin(apex) * spokes
    triangles = np.stack(np.broadcast_arrays(nose, pit, hidden), axis=2).reshape(-1, 3, 3)
    return np.concatenate([triangles, triangles[:, [0, 2, 1]]])


def _sides(triangles: np.ndarray) -> np.ndarray:
    return np.linalg.norm(triangles - np.roll(triangles, 1, axis=-2), axis=-1)


def _axes(triangles: np.ndarray) -> np.ndarray:
    """A frame for each triangle, in columns: along the eyes, from the nose to them, and the normal."""
    nose, left, right = np.moveaxis(triangles, -2, 0)
    across = right - left
    normal = np.cross(across, left - nose)
    axes = np.stack([across, np.cross(normal, across), normal], axis=-1)
    return axes / np.maximum(np.linalg.norm(axes, axis=-2, keepdims=True), 1e-9)
