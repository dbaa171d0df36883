"""The front end itself: a mesh or depth image becomes a grey, frontal picture of the face's relief."""

from pathlib import Path

import cv2
import numpy as np

from facehil.frontends.face import Box, Face
from facehil.frontends.inputs.kinds import Kind, kind_of
from facehil.frontends.range.model import MODEL_GRID, load_model
from facehil.frontends.range.reading import read_depths, read_mesh, surfaces_of_depths
from facehil.frontends.range.search import RangeFace, find_face
from facehil.frontends.range.surface import Grid, TangledSurfaceError, blurred, filled
from facehil.util.files import UnreadableError

_GRID = Grid(MODEL_GRID.left, MODEL_GRID.top, pitch=1, rows=103, columns=109)
_BOX = Box(left=7, top=2, width=95, height=95)
_OUTLIER_MM = 6  # farther than this from the fitted face is a spike, hair or a hand
_BAND_MM = (1.5, 4.0)  # finer detail is noise, and coarser shape moves with every error of pose
_GREY_LEVELS_PER_MM = 100


def read_faces(path: Path) -> list[Face]:
    surfaces = [read_mesh(path)] if kind_of(path) is Kind.MESH else surfaces_of_depths(read_depths(path))
    try:
        found = find_face(surfaces)
        return [portrait(found)] if found else []
    except TangledSurfaceError:
        raise UnreadableError(path, "too many of its triangles overlap for it to be a scan") from None


def portrait(found: RangeFace) -> Face:
    fitted = _enlarged(load_model().heights(found.shape))
    detail = found.frontal().heights(_GRID) - fitted
    detail[np.abs(detail) > _OUTLIER_MM] = np.nan
    return _picture(fitted + filled(detail))


def _picture(heights: np.ndarray) -> Face:
    """Bright where this face bulges more than the mean face, so that a threshold gives informative bits."""
    relief = heights - _enlarged(load_model().mean)
    band = blurred(relief, _BAND_MM[0]) - blurred(relief, _BAND_MM[1])
    return Face(np.clip(128 + _GREY_LEVELS_PER_MM * band, 0, 255).astype(np.uint8), _BOX, turn_degrees=0.0)


def _enlarged(heights: np.ndarray) -> np.ndarray:
    columns, rows = (part.astype(np.float32) for part in MODEL_GRID.pixels(np.dstack(_GRID.xy())))
    return cv2.remap(
        heights.astype(np.float32), columns, rows, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE
    )
