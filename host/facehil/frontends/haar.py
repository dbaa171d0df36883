"""The paper's detector: Haar cascades (Viola and Jones 2001), frontal and then profile."""

import threading
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from facehil.frontends.face import Box, Detection

_BORDER = 0.15  # of the shorter side: a cascade cannot see a face that fills the picture
_per_thread = threading.local()  # a cascade keeps scratch state


def detect(grey: NDArray[np.uint8], least_pixels: float) -> list[Detection]:
    border = round(min(grey.shape) * _BORDER)
    padded = cv2.copyMakeBorder(grey, border, border, border, border, cv2.BORDER_REPLICATE)
    # In a scene there are many more windows to go wrong, so more of them must agree.
    neighbours = 3 if least_pixels * 8 > min(grey.shape) else 4
    boxes = _scan("frontalface_alt2", padded, least_pixels, neighbours)
    if not boxes:
        mirrored = _scan("profileface", cv2.flip(padded, 1), least_pixels, neighbours)
        boxes = _scan("profileface", padded, least_pixels, neighbours)
        boxes += [box._replace(left=padded.shape[1] - box.left - box.width) for box in mirrored]
    kept: list[Box] = []
    for box in boxes:
        if all(box.overlap(other) < 0.5 for other in kept):
            kept.append(box)
    return [Detection(box._replace(left=box.left - border, top=box.top - border)) for box in kept]


def _scan(name: str, grey: np.ndarray, least_pixels: float, neighbours: int) -> list[Box]:
    """The boxes, with those that most windows agree on first."""
    cascades = vars(_per_thread)
    if name not in cascades:
        file = Path(cv2.__file__).with_name("data") / f"haarcascade_{name}.xml"
        cascades[name] = cv2.CascadeClassifier(str(file))
    least = round(least_pixels)
    boxes, votes = cascades[name].detectMultiScale2(grey, 1.1, neighbours, minSize=(least, least))
    ranked = sorted(zip(np.ravel(votes).tolist(), np.asarray(boxes).tolist(), strict=True), reverse=True)
    return [Box(*box) for _, box in ranked]
