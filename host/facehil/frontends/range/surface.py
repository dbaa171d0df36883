"""A triangle mesh, and the z-buffer that turns it into a range image."""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numba
import numpy as np
from numpy.typing import NDArray

_MOST_PIXEL_VISITS = 50_000_000  # a scan needs about 1% of this
_STEEPEST_SLOPE = 8.0  # a larger step between neighbouring pixels is one thing in front of another


class TangledSurfaceError(Exception):
    """So many triangles overlap that drawing them would take minutes."""


class Grid(NamedTuple):
    """Where the pixels of a range image lie. Row 0 is at the top."""

    left: float
    top: float
    pitch: float
    rows: int
    columns: int

    def xy(self) -> tuple[np.ndarray, np.ndarray]:
        rows, columns = np.indices((self.rows, self.columns))
        return self.left + self.pitch * columns, self.top - self.pitch * rows

    def pixels(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The column and row of each point."""
        return (points[..., 0] - self.left) / self.pitch, (self.top - points[..., 1]) / self.pitch


@dataclass(frozen=True, eq=False, repr=False)
class Surface:
    vertices: NDArray[np.float64]
    triangles: NDArray[np.int64]
    # A depth image does not say how its unit of depth compares with a pixel, so the fit has to find that.
    relief_is_known: bool = True

    @classmethod
    def of_heights(cls, heights: np.ndarray, grid: Grid, relief_is_known: bool = True) -> "Surface":
        """Two triangles for each square of measured pixels. NaN is a hole."""
        measured = np.isfinite(heights)
        number = np.cumsum(measured).reshape(heights.shape) - 1
        corners = [np.s_[:-1, :-1], np.s_[1:, :-1], np.s_[1:, 1:], np.s_[:-1, 1:]]
        whole = np.ptp([heights[corner] for corner in corners], axis=0) < _STEEPEST_SLOPE * grid.pitch
        quads = np.stack([number[corner][whole] for corner in corners], axis=1)
        return cls(np.dstack([*grid.xy(), heights])[measured], triangles_of(quads), relief_is_known)

    def moved(self, matrix: np.ndarray, shift: np.ndarray | float = 0.0) -> "Surface":
        return Surface(self.vertices @ matrix.T + shift, self.triangles, self.relief_is_known)

    def heights(self, grid: Grid) -> NDArray[np.float32]:
        """The z of the nearest surface at each pixel, or NaN where there is none."""
        buffer = np.full((grid.rows, grid.columns), -np.inf, np.float32)
        heights = np.ascontiguousarray(self.vertices[:, 2])
        if not _draw(*grid.pixels(self.vertices), heights, np.ascontiguousarray(self.triangles), buffer):
            raise TangledSurfaceError
        buffer[np.isinf(buffer)] = np.nan
        return buffer


def triangles_of(quads: np.ndarray) -> NDArray[np.int64]:
    return np.concatenate([quads[:, [0, 1, 2]], quads[:, [0, 2, 3]]]).astype(np.int64)


@numba.njit(cache=True, nogil=True)
def _draw(x: np.ndarray, y: np.ndarray, z: np.ndarray, triangles: np.ndarray, buffer: np.ndarray) -> bool:
    rows, columns = buffer.shape
    visits = 0
    for index in range(len(triangles)):
        a, b, c = triangles[index, 0], triangles[index, 1], triangles[index, 2]
        left, right = (
            max(np.ceil(min(x[a], x[b], x[c])), 0),
            min(np.floor(max(x[a], x[b], x[c])), columns - 1),
        )
        top, bottom = max(np.ceil(min(y[a], y[b], y[c])), 0), min(np.floor(max(y[a], y[b], y[c])), rows - 1)
        area = (x[b] - x[a]) * (y[c] - y[a]) - (x[c] - x[a]) * (y[b] - y[a])
        if left > right or top > bottom or area == 0:
            continue
        visits += int((right - left + 1) * (bottom - top + 1))
        if visits > _MOST_PIXEL_VISITS:
            return False
        for row in range(int(top), int(bottom) + 1):
            for column in range(int(left), int(right) + 1):
                to_b = ((column - x[a]) * (y[c] - y[a]) - (x[c] - x[a]) * (row - y[a])) / area
                to_c = ((x[b] - x[a]) * (row - y[a]) - (column - x[a]) * (y[b] - y[a])) / area
                if min(to_b, to_c, 1 - to_b - to_c) >= -1e-9:
                    height = z[a] + to_b * (z[b] - z[a]) + to_c * (z[c] - z[a])
                    buffer[row, column] = max(buffer[row, column], height)
    return True


def filled(values: np.ndarray) -> NDArray[np.float32]:
    """`values` with each NaN replaced by a smooth guess from its surroundings."""
    known = np.isfinite(values)
    zeroed = np.where(known, values, 0).astype(np.float32)
    if known.all() or not known.any():
        return zeroed
    weight = cv2.pyrDown(known.astype(np.float32))
    coarse = filled(cv2.pyrDown(zeroed) / np.where(weight > 0, weight, np.nan))
    return np.where(known, zeroed, cv2.resize(coarse, values.shape[::-1]))


def blurred(values: np.ndarray, sigma_px: float) -> NDArray[np.float32]:
    return np.asarray(cv2.GaussianBlur(values, (0, 0), sigma_px, borderType=cv2.BORDER_REPLICATE))
