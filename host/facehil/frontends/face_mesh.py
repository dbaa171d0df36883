"""Face Mesh (Kartynnik et al. 2019): 468 landmarks in three dimensions, from a square around a face.

A mesh is landmarks × (x, y, depth), in sides of that square from its centre.
"""

import functools
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from facehil.frontends.downloads.mediapipe import FACE_MESH
from facehil.frontends.face import Face, sample_square
from facehil.frontends.geometry import upright_edge
from facehil.frontends.lite_network import run_network

_TILE_PIXELS = 192
_TILE_BOXES = 1.5  # the side that the network expects, in the detector's boxes
_LEFT_EDGE, _RIGHT_EDGE = 234, 454  # the landmarks before the ears


class Meshes(NamedTuple):
    """The square's centre and top edge are x + yj, in the pixels of the face's `grey`."""

    centre: complex
    across: complex
    straight: NDArray[np.float32]
    mirrored: NDArray[np.float32]  # of the square's mirror image

    @property
    def turn_degrees(self) -> float:
        """How far the head is turned, to either side."""
        straight, mirrored = (mesh[_RIGHT_EDGE] - mesh[_LEFT_EDGE] for mesh in (self.straight, self.mirrored))
        turns = [np.arcsin(line[2] / np.linalg.norm(line)) for line in (straight, mirrored)]
        return float(np.degrees(abs(turns[0] - turns[1]) / 2))


def meshes_of(face: Face) -> Meshes:
    centre, across = complex(*face.box.centre), upright_edge(face) * _TILE_BOXES
    tile = sample_square(face.grey, centre, across, _TILE_PIXELS, _TILE_PIXELS)
    levels = cv2.normalize(tile.astype(np.float32), np.empty(0), 0, 1, cv2.NORM_MINMAX)
    return Meshes(centre, across, _run(levels), _run(cv2.flip(levels, 1)))


@functools.cache
def mean_mesh() -> NDArray[np.float32]:
    """Shown nothing, the network answers with its prior: an average face, seen from the front."""
    return _run(np.full((_TILE_PIXELS, _TILE_PIXELS), 0.5, np.float32))


def _run(levels: np.ndarray) -> NDArray[np.float32]:
    pixels = run_network(FACE_MESH, cv2.merge([levels] * 3))[0].reshape(-1, 3)
    return pixels / _TILE_PIXELS - np.array([0.5, 0.5, 0], np.float32)
