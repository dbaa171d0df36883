"""Refining a triangle's rough pose by fitting the face model to the surface around it."""

from typing import NamedTuple

import cv2
import numpy as np

from facehil.frontends.range.candidates import Placement, RangeImage
from facehil.frontends.range.model import FaceModel

# Each stage's outlier distance in millimetres, and whether size and shape may change as well as the pose.
# From a poor start, a model that is free at once shrinks to hide its misfit.
_STAGES = ((8, False), (5, True), (2.5, True), (1.5, True))
_MOST_STEPS_A_STAGE = 8
_SETTLED_MM = 0.15
_LEAST_SEEN = 0.5
_MOST_STRETCH = np.log(1.8) ** 2
_LEAST_FACING = 0.25  # the cosine between a point's normal and the line of sight
_SHAPE_STIFFNESS = 4.0
_DAMPING = np.array([*[2000.0] * 3, *[1.0] * 3, 10000.0, 1000.0])  # turn, shift, size, relief: bounds a step


class Measures(NamedTuple):
    """What the face check sees."""

    oddness: float = 0  # the distance from the mean face, within the principal components
    misfit_mm: float = 0  # the distance from them
    middle_misfit_mm: float = 0
    tilt: float = 0  # between the surface's normals and the mean face's
    middle_seen: float = 0  # the share of the nose and eye corners that lies on measured surface
    resizing: float = 0  # squared logarithms
    flattening: float = 0


class Fit(NamedTuple):
    turn: np.ndarray
    shift: np.ndarray
    size: float
    relief: float  # the image's unit of z over its unit of x and y
    shape: np.ndarray  # the principal components, in standard deviations
    seen: float
    measures: Measures

    @property
    def placement(self) -> Placement:
        return Placement(self.size * np.array([[1], [1], [self.relief]]) * self.turn, self.shift)


def fit_model(image: RangeImage, start: Placement, model: FaceModel, relief_is_known: bool) -> Fit | None:
    """None if the model slides off the surface, or has to be stretched out of all proportion."""
    size = float(np.cbrt(np.linalg.det(start.matrix)))
    fit = Fit(start.matrix / size, start.shift, size, 1.0, np.zeros(len(model.modes)), 1.0, Measures())
    for outlier_mm, flexible in _STAGES:
        for _ in range(_MOST_STEPS_A_STAGE):
            before = fit.placement(model.landmarks)
            fit = _step(image, model, fit, outlier_mm, flexible, relief_is_known)
            if np.abs(fit.placement(model.landmarks) - before).max() < _SETTLED_MM:
                break
        if fit.seen < _LEAST_SEEN or max(fit.measures.resizing, fit.measures.flattening) > _MOST_STRETCH:
            return None
    return fit


def _step(
    image: RangeImage, model: FaceModel, fit: Fit, outlier_mm: float, flexible: bool, relief_is_known: bool
) -> Fit:
    """Robust Gauss-Newton on the distances from the model's visible points to the surface."""
    points = model.points.copy()
    points[:, 2] += model.point_modes @ fit.shape
    placement = fit.placement
    placed = placement(points)
    heights, slope_x, slope_y, measured = image.sample(placed)
    normals = np.stack([-slope_x, -slope_y, np.ones_like(slope_x)], axis=1) @ placement.matrix
    per_height = 1 / np.linalg.norm(normals, axis=1)  # model millimetres along the normal
    normals *= per_height[:, None]
    gaps = (heights - placed[:, 2]) * per_height
    seen = (model.normals @ fit.turn[2] > _LEAST_FACING) & (measured > 0.99)

    by_relief = (placed[:, 2] - fit.shift[2]) * per_height * (not relief_is_known)
    by_size = (points * normals).sum(axis=1) * flexible
    by_pose = [np.cross(points, normals), normals, by_size, by_relief]
    jacobian = np.column_stack([*by_pose, model.point_modes * normals[:, 2:] * flexible])
    weighted = jacobian.T * (seen / (1 + (gaps / outlier_mm) ** 2) ** 2)
    stiffness = np.append(_DAMPING, np.full(len(fit.shape), _SHAPE_STIFFNESS))
    pull = np.append(np.zeros(len(_DAMPING)), _SHAPE_STIFFNESS * fit.shape)
    step = np.linalg.solve(weighted @ jacobian + np.diag(stiffness), weighted @ gaps - pull)
    return Fit(
        fit.turn @ cv2.Rodrigues(step[:3])[0],
        fit.shift + placement.matrix @ step[3:6],
        fit.size * np.exp(step[6]),
        fit.relief * np.exp(step[7]),
        fit.shape + step[len(_DAMPING) :],
        seen.mean(),
        _measures(model, fit, np.abs(gaps), normals, seen),
    )


def _measures(
    model: FaceModel, fit: Fit, gaps: np.ndarray, normals: np.ndarray, seen: np.ndarray
) -> Measures:
    middle = np.hypot(model.points[:, 0], model.points[:, 1] + 5) < 30  # the nose and the eye corners
    whole, central = (
        np.minimum(gaps, 5)[part].mean() if part.any() else 5.0 for part in (seen, seen & middle)
    )
    tilt = np.linalg.norm(normals - model.normals, axis=1) @ seen / max(seen.sum(), 1)
    oddness, resizing, flattening = (
        np.sqrt(np.mean(fit.shape**2)),
        np.log(fit.size) ** 2,
        np.log(fit.relief) ** 2,
    )
    return Measures(oddness, whole, central, tilt, seen[middle].mean(), resizing, flattening)
