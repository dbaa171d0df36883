"""The head from hair to chin, warped so that its landmarks lie where an average frontal face has them.

Points are complex numbers, x + yj. A warp is a grid of knots, each the point of the photo that belongs there.
Lengths are in the detector's boxes, which run from the brow to the chin.
"""

import functools
from typing import NamedTuple
from weakref import WeakKeyDictionary

import cv2
import numpy as np
from numpy.typing import NDArray

from facehil.frontends.face import Box, Face, sample_square
from facehil.frontends.face_mesh import Meshes, mean_mesh, meshes_of
from facehil.frontends.geometry import head_turn_degrees, upright_edge

_HEAD_WIDTH, _HEAD_HEIGHT, _HEAD_RISE = 1.16, 1.45, 0.12
_CENTRE_BELOW_LANDMARKS = 0.05
# These put the average face where the box alone puts it, so templates that were made either way compare.
_MESH_SCALE, _MESH_CENTRE = 1.58, 0.11j
_LANDMARK_REACH = 0.03
# Towards a profile, the mesh grows unsteady and half of it is hidden. There the box takes over.
_MESH_FADES_DEGREES = (20, 35)
_KNOT_ROWS, _KNOT_COLUMNS = 32, 28


def _centres(count: int) -> NDArray[np.float64]:
    """Of equal parts of a unit length, and of one more at each end."""
    return (np.arange(-1, count + 1) + 0.5) / count - 0.5


_KNOTS = _HEAD_WIDTH * _centres(_KNOT_COLUMNS) + 1j * _HEAD_HEIGHT * _centres(_KNOT_ROWS)[:, None]


class _Alignment(NamedTuple):
    warp: np.ndarray
    mesh_share: float


# They take two passes of a network, and calibration asks about each face many times.
_alignments: WeakKeyDictionary[Face, _Alignment] = WeakKeyDictionary()


def mesh_share(face: Face) -> float:
    """How much of the face's alignment is the mesh's, from 0 to 1."""
    return 0 if face.landmarks is None else _alignment(face, face.landmarks).mesh_share


def aligned_head(face: Face, columns: int, rows: int) -> np.ndarray:
    if face.landmarks is None:
        return face.crop(columns, rows)
    warp = _alignment(face, face.landmarks).warp
    # Warping does not average, so sample finely enough and let the resize do it.
    fine = max(round(face.box.width * _HEAD_HEIGHT / rows), 1)
    points = _interpolated(warp - (0.5 + 0.5j), columns * fine, rows * fine)
    head = cv2.remap(face.grey.astype(np.float32), *points, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return cv2.resize(head, (columns, rows), interpolation=cv2.INTER_AREA)


def boxed_head(face: Face, columns: int, rows: int) -> NDArray[np.uint8]:
    """Only set upright, as the galleries of 0.2.0 have it."""
    if face.landmarks is None:
        return face.crop(columns, rows)
    across = upright_edge(face)
    centre = _head_centre(face.landmarks, face.box, across)
    margin = round(columns * (_HEAD_HEIGHT / _HEAD_WIDTH - 1) / 2)
    square = sample_square(face.grey, centre, across * _HEAD_HEIGHT, columns + 2 * margin, rows)
    return square[:, margin:-margin]


def _alignment(face: Face, landmarks: np.ndarray) -> _Alignment:
    if face not in _alignments:
        # Not tilted, since a turned head's landmarks tell its tilt badly, and any other follows its mesh.
        by_box = _head_centre(landmarks, face.box, face.box.width) + face.box.width * _KNOTS
        meshes = meshes_of(face)
        turn_degrees = max(abs(head_turn_degrees(face)), meshes.turn_degrees)
        share = float(np.interp(turn_degrees, _MESH_FADES_DEGREES, (1, 0)))
        _alignments[face] = _Alignment(by_box + share * (_mesh_warp(meshes) - by_box), share)
    return _alignments[face]


def _head_centre(landmarks: np.ndarray, box: Box, across: complex) -> complex:
    features = (landmarks[:4] @ np.array([1, 1j])).mean() + 1j * across * _CENTRE_BELOW_LANDMARKS
    return (features + complex(*box.centre)) / 2 - 1j * across * _HEAD_RISE


def _mesh_warp(meshes: Meshes) -> np.ndarray:
    """The mean over the face and its mirror image, which is steadier and favours neither side."""
    both = _warp_to(meshes.straight) - _warp_to(meshes.mirrored)[:, ::-1].conj()
    return meshes.centre + meshes.across * both / 2


def _warp_to(mesh: NDArray[np.float32]) -> np.ndarray:
    """A similarity, and then each knot follows the landmarks near it (Shepard's interpolation)."""
    usual, weights = _mean_face()
    found = mesh[:, 0] + 1j * mesh[:, 1]
    # The size is taken in three dimensions, where a turn does not change it.
    size = np.sqrt(mesh.var(axis=0).sum() / mean_mesh().var(axis=0).sum()) / _MESH_SCALE
    across = size * np.exp(1j * np.angle(np.vdot(usual, found)))
    residuals = (found - found.mean() - across * usual).astype(np.complex64)
    moves = (weights @ residuals.view(np.float32).reshape(-1, 2)).view(np.complex64)[..., 0]
    return found.mean() + across * (_KNOTS - _MESH_CENTRE) + moves


@functools.cache
def _mean_face() -> tuple[np.ndarray, NDArray[np.float32]]:
    """Its landmarks about their centre, and each knot's weights for them."""
    x, y, _ = _MESH_SCALE * (mean_mesh() - mean_mesh().mean(axis=0)).T
    usual = x + 1j * y
    weights = (1 + abs((_KNOTS[..., None] - _MESH_CENTRE - usual) / _LANDMARK_REACH) ** 2) ** -3
    return usual, (weights / weights.sum(axis=-1, keepdims=True)).astype(np.float32)


def _interpolated(warp: np.ndarray, columns: int, rows: int) -> tuple[np.ndarray, np.ndarray]:
    """The x and y of every pixel."""
    left, top = columns // _KNOT_COLUMNS, rows // _KNOT_ROWS
    size = (columns + 2 * left, rows + 2 * top)
    x, y = (
        cv2.resize(part.astype(np.float32), size)[top:-top, left:-left] for part in (warp.real, warp.imag)
    )
    return x, y
