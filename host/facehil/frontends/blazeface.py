"""The anchor-box detector BlazeFace (Bazarevsky et al. 2019), with six landmarks a face.

The network sees 128×128 pixels and wants a large face, so a picture is searched in tiles of falling size.
Each find is then looked at again, centred, upright and also mirrored, which steadies the landmarks and
rejects most false ones. Points are complex numbers, x + yj.
"""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from facehil.frontends.downloads.mediapipe import BLAZEFACE
from facehil.frontends.face import Box, Detection, sample_square, shrunk
from facehil.frontends.lite_network import run_network

_SIDE = 128
_LEAST_FACE_SHARE = 0.16  # of a tile
_CLOSE_LOOK = 2.0  # the side of the second look, in boxes
_STEP_PIXELS = 0.25
_CANDIDATE_SCORE = 0.35
_FACE_SCORE = 0.6
_SURE_SCORE = 0.7
_MIRRORED_ORDER = [1, 0, 2, 3, 5, 4]


class _Find(NamedTuple):
    score: float
    centre: complex
    side: float
    points: NDArray[np.complex128]

    @property
    def box(self) -> Box:
        return Box(self.centre.real - self.side / 2, self.centre.imag - self.side / 2, self.side, self.side)

    @property
    def detection(self) -> Detection:
        landmarks = np.stack([self.points.real, self.points.imag], axis=1).astype(np.float32)
        return Detection(self.box, landmarks, doubtful=self.score < _SURE_SCORE)


def _anchor_centres() -> NDArray[np.complex128]:
    layers = []
    for cells, anchors_a_cell in ((16, 2), (8, 6)):
        steps = (np.arange(cells) + 0.5) / cells - 0.5
        layers.append(np.repeat((steps + 1j * steps[:, None]).ravel(), anchors_a_cell))
    return np.concatenate(layers)


_ANCHORS = _anchor_centres()


def detect(grey: NDArray[np.uint8], least_pixels: float) -> list[Detection]:
    candidates = _suppress([find for tile in _tiles(grey, least_pixels) for find in tile])
    looks = ((first, _look_closely(grey, first)) for first in candidates)
    return [find.detection for find in _suppress([close for first, close in looks if _is_face(first, close)])]


def _is_face(first: _Find, close: _Find) -> bool:
    """A profile or dark glasses score low from close by, so a sure first look may make up for that."""
    if first.score >= _SURE_SCORE and first.score + close.score >= 2 * _FACE_SCORE:
        return True
    return close.score >= _FACE_SCORE


def landmarks_in(grey: NDArray[np.uint8], box: Box) -> NDArray[np.float32] | None:
    """The landmarks of a face that something else found, unless the network sees no face there."""
    finds = _look(grey, complex(*box.centre), max(box.width, box.height) * 1.7, 0.1)
    return next((find.detection.landmarks for find in finds if find.box.overlap(box) > 0.5), None)


def _tiles(grey: NDArray[np.uint8], least_pixels: float) -> Iterator[list[_Find]]:
    rows, columns = grey.shape
    side = max(max(rows, columns), min(rows, columns) * 1.5)
    while True:
        small, zoom = shrunk(grey, _SIDE / side)
        xs, ys = (_tile_centres(length, side) for length in (columns, rows))
        for centre in (xs + 1j * ys[:, None]).ravel():
            finds = _look(small, centre * zoom, side * zoom, _CANDIDATE_SCORE)
            yield [_Find(f.score, f.centre / zoom, f.side / zoom, f.points / zoom) for f in finds]
        if side * _LEAST_FACE_SHARE <= least_pixels:
            return
        side /= 2


def _tile_centres(length: int, side: float) -> NDArray[np.float64]:
    """Tiles overlap by enough to hold whole any face that was too small for the tiles twice their size."""
    if side >= length:
        return np.array([length / 2])
    return np.linspace(side / 2, length - side / 2, int(np.ceil((length - side) / (side * 0.65))) + 1)


def _look_closely(grey: NDArray[np.uint8], find: _Find) -> _Find:
    """Places are rounded, since their last digits differ between processors and could change an answer."""
    down = find.points[3] - find.points[:2].mean()
    # Both the eyes' line and the face's axis tell the tilt.
    level = find.points[1] - find.points[0] - 1j * down
    centre, across = np.round([find.centre, np.exp(1j * np.angle(level)) * find.side * _CLOSE_LOOK])
    views = []
    for mirrored in (False, True):
        finds = _look(grey, centre, across, 0.1, mirrored)
        views += [view for view in finds if view.box.overlap(find.box) > 0.5][:1]
    if not views:
        return find._replace(score=0.0)
    scores, *places = zip(*views, strict=True)
    means = (np.round(np.mean(values, axis=0) / _STEP_PIXELS) * _STEP_PIXELS for values in places)
    return _Find(sum(scores) / 2, *means)


def _look(
    grey: NDArray[np.uint8], centre: complex, across: complex, least_score: float, mirrored: bool = False
) -> list[_Find]:
    """The faces in one square of the picture, best first."""
    tile = sample_square(grey, centre, across, _SIDE, _SIDE)
    outputs, logits = _run_network(tile[:, ::-1] if mirrored else tile)
    scores = 1 / (1 + np.exp(-np.clip(logits, -30, 30)))
    chosen = np.flatnonzero(scores >= least_score)
    pairs = (outputs[chosen, 0::2] + 1j * outputs[chosen, 1::2]) / _SIDE
    sides = pairs[:, 1].real * abs(across)
    places = pairs[:, [0, 2, 3, 4, 5, 6, 7]] + _ANCHORS[chosen, None]  # the box's centre, then the landmarks
    if mirrored:
        places = -places.conj()[:, [0, *np.add(_MIRRORED_ORDER, 1)]]
    places = centre + places * across
    # Non-maximum suppression that averages each face's anchors by score, as the network was built for.
    scores, finds = scores[chosen], []
    waiting = sides > 1
    while waiting.any():
        best = np.argmax(scores * waiting)
        same = waiting & (abs(places[:, 0] - places[best, 0]) < 0.4 * sides[best])
        weights = scores[same] / scores[same].sum()
        place = weights @ places[same]
        finds.append(_Find(float(scores[best]), complex(place[0]), float(weights @ sides[same]), place[1:]))
        waiting &= ~same
    return finds


def _run_network(tile: NDArray[np.uint8]) -> tuple[np.ndarray, np.ndarray]:
    # Stretching the contrast lets it see faces in dim light.
    stretched = cv2.normalize(tile.astype(np.float32), np.empty(0), -1, 1, cv2.NORM_MINMAX)
    outputs, logits = run_network(BLAZEFACE, cv2.merge([stretched] * 3))
    return outputs, logits[:, 0]


def _suppress(finds: list[_Find]) -> list[_Find]:
    kept: list[_Find] = []
    for find in sorted(finds, key=lambda find: -find.score):
        if all(find.box.overlap(other.box) < 0.5 for other in kept):
            kept.append(find)
    return kept
