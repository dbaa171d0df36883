"""The table of detectors, and finding the faces of a picture with one."""

import pkgutil
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from facehil.errors import FacehilError
from facehil.frontends.face import Box, Detection, Face, shrunk

# A detector takes a grey picture and the side of the smallest face that it needs to find.
Detector = Callable[[NDArray[np.uint8], float], list[Detection]]

DETECTORS = {
    "haar": "facehil.frontends.haar:detect",
    "blazeface": "facehil.frontends.blazeface:detect",
    "cropped": "facehil.frontends.detectors:whole_picture",
}

_LEAST_FACE_PIXELS = 24
# The smallest face of each search, as a share of the picture's longer side. A portrait needs only the first.
_SEARCHES = (1 / 4, 1 / 12, 1 / 40)
_SEARCH_FACE_PIXELS = 32  # a picture is shrunk until the smallest face wanted has this size


def whole_picture(grey: NDArray[np.uint8], least_pixels: float) -> list[Detection]:
    return [Detection(Box(0, 0, grey.shape[1], grey.shape[0]))]


def load_detector(name: str) -> Detector:
    if name not in DETECTORS:
        raise FacehilError(f"No detector is called {name!r}. Use {', '.join(DETECTORS)}.")
    return pkgutil.resolve_name(DETECTORS[name])


def find_faces(grey: NDArray[np.uint8], detector: str) -> list[Face]:
    """Every face of a scene, from left to right."""
    return sorted(_search(grey, detector, _SEARCHES[-1]), key=lambda face: face.origin or ())


def find_main_faces(grey: NDArray[np.uint8], detector: str) -> list[Face]:
    """The subject of a portrait, followed by any face that is nearly as large."""
    for least_share in _SEARCHES:
        if faces := _search(grey, detector, least_share):
            widths = {face: face.origin.box.width for face in faces if face.origin}
            return [face for face in faces if widths[face] >= 0.75 * max(widths.values())]
        if least_share * max(grey.shape) <= _LEAST_FACE_PIXELS:
            break
    return []


def _search(grey: NDArray[np.uint8], detector: str, least_share: float) -> list[Face]:
    detect = load_detector(detector)
    if detect is whole_picture:
        return [Face.cut_from(grey, *detect(grey, 0))]
    if min(grey.shape) < _LEAST_FACE_PIXELS:
        return []
    least_pixels = max(least_share * max(grey.shape), _LEAST_FACE_PIXELS)
    small, zoom = shrunk(grey, max(_SEARCH_FACE_PIXELS / least_pixels, 320 / max(grey.shape)))
    found = [
        Detection(Box(*(value / zoom for value in box)), None if landmarks is None else landmarks / zoom)
        for box, landmarks in detect(small, least_pixels * zoom)
    ]
    picture = Box(0, 0, grey.shape[1], grey.shape[0])
    return [Face.cut_from(grey, detection) for detection in found if detection.box.overlap(picture) > 0.5]
