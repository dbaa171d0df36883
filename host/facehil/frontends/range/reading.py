"""Meshes and depth images as surfaces."""

import io
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from facehil.frontends.inputs.meshes import read_triangles
from facehil.frontends.range.surface import Grid, Surface, blurred, filled
from facehil.util.files import UnreadableError, read_limited

MAX_DEPTH_BYTES = 64 * 2**20
MAX_DEPTH_PIXELS = 16_000_000

_WORKING_SIDE_PX = 640
_LEAST_OBJECT_PIXELS = 900
_MOST_OBJECTS = 3
_SLOPE_GUESSES = (0.85, 0.5, 1.3)  # the median slope of a head, of a flatter and of a deeper object


def read_mesh(path: Path) -> Surface:
    vertices, triangles = read_triangles(path)
    # Scanners mark what they missed with NaN, or with a far-off vertex that no triangle uses.
    triangles = triangles[np.isfinite(vertices.sum(axis=1))[triangles].all(axis=1)]
    used = np.bincount(triangles.ravel(), minlength=len(vertices)) > 0
    return Surface(vertices[used], (np.cumsum(used) - 1)[triangles])


def read_depths(path: Path) -> np.ndarray:
    """The image's values, with NaN where the camera measured nothing."""
    try:
        image = Image.open(io.BytesIO(read_limited(path, MAX_DEPTH_BYTES)))
        if image.width * image.height > MAX_DEPTH_PIXELS:
            raise Image.DecompressionBombError
        if image.mode[0] not in "IF":
            raise UnreadableError(
                path, "a depth image needs one channel of 16 bits, and this looks like a photo"
            )
        stride = -(-max(image.size) // _WORKING_SIDE_PX)
        depths = np.asarray(image)[::stride, ::stride].astype(np.float32)
    except Image.DecompressionBombError:
        raise UnreadableError(path, f"it has more than the limit of {MAX_DEPTH_PIXELS:,} pixels") from None
    except (OSError, ValueError, SyntaxError) as error:
        raise UnreadableError(path, "it is damaged, or is no PNG, PGM or TIFF depth image") from error
    return np.where((depths == 0) | (depths == 65535) | np.isinf(depths), np.nan, depths)


def surfaces_of_depths(depths: np.ndarray) -> Iterator[Surface]:
    """Each object under each guess at the unit of depth, and at whether more means farther or nearer."""
    objects = [(part, _median_slope(part)) for part in _objects(depths)]
    for guess in _SLOPE_GUESSES:
        for sign in (-1, 1):
            for part, slope in objects:
                if slope > 0:
                    grid = Grid(0, 0, 1, *part.shape)
                    yield Surface.of_heights(part * (sign * guess / slope), grid, relief_is_known=False)


def _objects(depths: np.ndarray) -> list[np.ndarray]:
    """The largest parts that no jump in depth divides, so that a wall is not taken as part of the head."""
    measured = np.isfinite(depths)
    steady = cv2.medianBlur(filled(depths), 3)
    jumps = cv2.morphologyEx(steady, cv2.MORPH_GRADIENT, np.ones((2, 2), np.uint8))
    if not (jumps[measured] > 0).any():
        return []
    spread = np.ptp(np.quantile(depths[measured], [0.01, 0.99]))
    limit = max(0.05 * spread, 8 * np.median(jumps[measured & (jumps > 0)]))
    _, labels, stats, _ = cv2.connectedComponentsWithStats(
        (measured & (jumps < limit)).astype(np.uint8), connectivity=4
    )
    parts = []
    for label in 1 + np.argsort(-stats[1:, cv2.CC_STAT_AREA])[:_MOST_OBJECTS]:
        left, top, width, height, area = stats[label]
        if area >= _LEAST_OBJECT_PIXELS and min(width, height) > 1:
            parts.append(np.where(labels == label, depths, np.nan)[top : top + height, left : left + width])
    return sorted(parts, key=np.nanmedian)


def _median_slope(depths: np.ndarray) -> float:
    measured = np.isfinite(depths)
    smooth = blurred(filled(depths), np.sqrt(measured.sum()) / 60)
    return float(np.median(np.hypot(*np.gradient(smooth))[measured]))
