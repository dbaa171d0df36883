"""The table of detectors, and finding the faces of a picture with one."""

import math
import pkgutil
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from facehil.errors import FacehilError
from facehil.frontends.face import Box, Detection, Face, shrunk

# A detector takes a grey picture and the side of the smallest face that it needs to find.
Detector = Callable[[NDArray[np.uint8], float], list[Detection]]

TIGHT = "tight"
DETECTORS = {
    "haar": "facehil.frontends.haar:detect",
    "blazeface": "facehil.frontends.blazeface:detect",
    "cropped": "facehil.frontends.detectors:whole_picture",
    TIGHT: "facehil.frontends.detectors:tight_faces",
}

_LEAST_FACE_PIXELS = 24
# The smallest face of each search, as a share of the picture's longer side. A portrait needs only the first.
_SEARCHES = (1 / 4, 1 / 12, 1 / 40)
_SEARCH_FACE_PIXELS = 32  # a picture is shrunk until the smallest face wanted has this size
_LEAST_SEARCH_PIXELS = 320
_RIVAL_SIZE = 0.75
_TIGHT_CROP_PIXELS = 128
_CUT_SIZE = 1.1
_TIGHT_SHARE = 0.8  # of a detector's box, which a usual tight crop keeps
_PORTRAIT_SHARE = 1 / 6
_DIM_LEVEL = 80


def whole_picture(grey: NDArray[np.uint8], least_pixels: float) -> list[Detection]:
    return [Detection(Box(0, 0, grey.shape[1], grey.shape[0]))]


def tight_faces(grey: NDArray[np.uint8], least_pixels: float) -> list[Detection]:
    """For a gallery of tight crops: such a crop is taken whole, and a scene's faces are cut to match."""
    if any(found.box.width > grey.shape[1] for found in _tight_crop(grey, "blazeface")):
        return whole_picture(grey, least_pixels)
    found = load_detector("blazeface")(grey, least_pixels)
    return [Detection(box.scaled(_TIGHT_SHARE), None, doubtful) for box, _, doubtful in found]


def load_detector(name: str) -> Detector:
    if name not in DETECTORS:
        raise FacehilError(f"No detector is called {name!r}. Use {', '.join(DETECTORS)}.")
    return pkgutil.resolve_name(DETECTORS[name])


def find_faces(grey: NDArray[np.uint8], detector: str) -> list[Face]:
    """Every face of a scene, from left to right."""
    found = _search(grey, detector, _SEARCHES[-1]) or _tight_crop(grey, detector)
    found.sort(key=lambda detection: detection.box)
    return [Face.cut_from(grey, detection) for detection in found]


def find_main_faces(grey: NDArray[np.uint8], detector: str) -> list[Face]:
    """The subject of a portrait, which is its largest face, followed by any that is nearly as large."""
    for least_share in _SEARCHES:
        found = _search(grey, detector, least_share)
        if found:
            found.sort(key=lambda detection: -detection.box.width)
            return [Face.cut_from(grey, d) for d in found if d.box.width >= _RIVAL_SIZE * found[0].box.width]
        if least_share * max(grey.shape) <= _LEAST_FACE_PIXELS:
            break
    return [Face.cut_from(grey, detection) for detection in _tight_crop(grey, detector)]


def is_cut_to_the_face(grey: NDArray[np.uint8]) -> bool:
    """Whether the picture ends inside the face's own box, where a detector can only do harm."""
    return any(found.box.width > _CUT_SIZE * grey.shape[1] for found in _tight_crop(grey, "blazeface"))


def _tight_crop(grey: NDArray[np.uint8], detector: str) -> list[Detection]:
    """A face that fills the picture has no outline, until it is given a plain surround."""
    small, zoom = shrunk(grey, _TIGHT_CROP_PIXELS / max(grey.shape))
    if min(small.shape) < _LEAST_FACE_PIXELS or max(small.shape) > 1.5 * min(small.shape):
        return []
    border = round(0.45 * small.shape[1])
    found = _search(np.pad(small, border, constant_values=round(small.mean())), detector, _SEARCHES[0])
    return [
        Detection(
            Box((box.left - border) / zoom, (box.top - border) / zoom, box.width / zoom, box.height / zoom),
            None if points is None else (points - border) / zoom,
        )
        for box, points, _ in found[:1]
        if box.width > 0.8 * small.shape[1]
    ]


def _believable(found: list[Detection], grey: NDArray[np.uint8]) -> list[Detection]:
    """A doubtful face counts only as the subject of a portrait: a scene offers too many chances to err."""
    centre = (grey.shape[1] / 2, grey.shape[0] / 2)
    large = [detection for detection in found if detection.box.width >= _PORTRAIT_SHARE * max(grey.shape)]
    sure = [detection for detection in found if not detection.doubtful]
    central = sorted(large, key=lambda detection: math.dist(detection.box.centre, centre))[:1]
    # A bystander's clearer face must not take the subject's place.
    return sure + [subject for subject in central if all(subject.box.width > d.box.width for d in sure)]


def _search(grey: NDArray[np.uint8], detector: str, least_share: float) -> list[Detection]:
    detect = load_detector(detector)
    if detect is whole_picture:
        return detect(grey, 0)
    if min(grey.shape) < _LEAST_FACE_PIXELS:
        return []
    least_pixels = max(least_share * max(grey.shape), _LEAST_FACE_PIXELS)
    small, zoom = shrunk(
        grey, max(_SEARCH_FACE_PIXELS / least_pixels, _LEAST_SEARCH_PIXELS / max(grey.shape))
    )
    found = _believable(detect(small, least_pixels * zoom), small)
    if not found and small.mean() < _DIM_LEVEL:
        lifted = (np.sqrt(small / max(small.max(), 1)) * 255).astype(np.uint8)
        found = _believable(detect(lifted, least_pixels * zoom), small)
    found = [
        Detection(
            Box(*(float(side / zoom) for side in box)), None if points is None else points / zoom, doubtful
        )
        for box, points, doubtful in found
    ]
    picture = Box(0, 0, grey.shape[1], grey.shape[0])
    return [detection for detection in found if detection.box.overlap(picture) > 0.5]
