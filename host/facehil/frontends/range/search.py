"""Finding the face on a surface of unknown size, with its landmarks and pose."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from facehil.frontends.range.candidates import Placement, RangeImage, candidates
from facehil.frontends.range.fitting import Fit, fit_model
from facehil.frontends.range.model import FaceModel, load_model
from facehil.frontends.range.surface import Grid, Surface

_PITCH_MM = 2.0
# A file's unit is unknown, so guess its size: a head, a face alone, then more and more of a body.
_SIZE_GUESSES_MM = (210, 140, 310, 460, 680)
_MOST_ASPECT = 4
_CLEAR_MARGIN = 2.5
_FAIR_MARGIN = 1.0
_FITS_AFTER_A_FAIR_ONE = 4


def rotation(degrees: np.ndarray | tuple[float, float, float]) -> np.ndarray:
    """A turn about x, then about y, then about z."""
    about_x, about_y, about_z = (cv2.Rodrigues(vector)[0] for vector in np.diag(np.radians(degrees)))
    return about_z @ about_y @ about_x


# The usual direction first, then the other five along the axes.
_VIEWS = [
    rotation(turn) for turn in ((0, 0, 0), (180, 0, 0), (-90, 0, 0), (90, 0, 0), (0, 90, 0), (0, -90, 0))
]


@dataclass(frozen=True, eq=False, repr=False)
class RangeFace:
    surface: Surface
    placement: Placement  # from the frontal face, in millimetres, to the surface's own frame and unit
    turn: np.ndarray
    shape: np.ndarray
    landmarks: np.ndarray  # the nose tip and inner eye corners (the viewer's left first), on the surface

    @property
    def pose_degrees(self) -> np.ndarray:
        """About x, y and z, as `rotation` takes them."""
        turn = self.turn
        return np.degrees(
            [np.arctan2(turn[2, 1], turn[2, 2]), -np.arcsin(turn[2, 0]), np.arctan2(turn[1, 0], turn[0, 0])]
        )

    def frontal(self) -> Surface:
        back = np.linalg.inv(self.placement.matrix)
        return self.surface.moved(back, -back @ self.placement.shift)


def find_face(surfaces: Iterable[Surface]) -> RangeFace | None:
    """The first clear face on any of these readings of one scan, or else the best that passes the check."""
    model = load_model()
    attempts = (
        (surface, view, fit, to_surface)
        for surface in surfaces
        for view in (_VIEWS if surface.relief_is_known else _VIEWS[:1])
        for fit, to_surface in fits_in_view(surface, view, model)
    )
    best, best_margin, patience = None, 0.0, _FITS_AFTER_A_FAIR_ONE
    for surface, view, fit, to_surface in attempts:
        if (margin := model.margin(fit.measures)) > best_margin:
            placement = Placement(to_surface.matrix @ fit.placement.matrix, to_surface(fit.shift)[0])
            landmarks = placement(model.landmarks + np.tensordot(fit.shape, model.landmark_modes, 1))
            best, best_margin = RangeFace(surface, placement, view.T @ fit.turn, fit.shape, landmarks), margin
        patience -= best_margin > _FAIR_MARGIN
        if best_margin > _CLEAR_MARGIN or patience < 0:
            break
    return best


def fits_in_view(surface: Surface, view: np.ndarray, model: FaceModel) -> Iterator[tuple[Fit, Placement]]:
    """Each candidate's fit, made when asked for, and the way from its range image back to the surface."""
    if not len(surface.triangles):
        return
    # Quantiles, because scans have stray points far from the subject.
    sample = surface.vertices[:: len(surface.vertices) // 5000 + 1] @ view.T
    low, high = np.quantile(sample, [0.005, 0.995], axis=0)
    centre, extent = (low + high) / 2, (high - low)[:2]
    if extent.max() >= _MOST_ASPECT * extent.min():
        return
    for size_mm in _SIZE_GUESSES_MM:
        mm_per_unit = size_mm / np.sqrt(extent.prod())
        half_columns, half_rows = (int(side * mm_per_unit / 2 / _PITCH_MM) + 8 for side in extent)
        grid = Grid(
            -half_columns * _PITCH_MM, half_rows * _PITCH_MM, _PITCH_MM, 2 * half_rows, 2 * half_columns
        )
        image = RangeImage(surface.moved(view * mm_per_unit, -centre * mm_per_unit).heights(grid), grid)
        to_surface = Placement(view.T / mm_per_unit, view.T @ centre)
        for start in candidates(image, model):
            if fit := fit_model(image, start, model, surface.relief_is_known):
                yield fit, to_surface
