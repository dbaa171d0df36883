"""Made-up strangers: enrolled faces with their features moved about.

They share the enrolled photos' camera and light, which is what makes real strangers hard to turn away.
"""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from facehil.frontends.face import Face

SHIFT_SHARE = 0.07
_COUNT = 64
_KNOTS_ACROSS_BOX = 5


def look_alikes(faces: Sequence[Face], shift_share: float | Sequence[float] = SHIFT_SHARE) -> list[Face]:
    """A fixed number, spread over `faces`, and the same every time.

    `shift_share` is the standard deviation of a feature's move, as a share of the box's width: one
    for all faces, or one each.
    """
    random = np.random.default_rng(0)
    shares = np.broadcast_to(shift_share, len(faces))
    places = (number * len(faces) // _COUNT for number in range(_COUNT))
    return [_warped(faces[place], shares[place], random) for place in places]


def _warped(face: Face, shift_share: float, random: np.random.Generator) -> Face:
    rows, columns = face.grey.shape
    knots = np.round(np.divide((rows, columns), (face.box.height, face.box.width)) * _KNOTS_ACROSS_BOX)
    shifts = random.normal(0, shift_share * face.box.width, (*np.maximum(knots, 2).astype(int), 2))
    sources = cv2.resize(shifts, (columns, rows), interpolation=cv2.INTER_CUBIC)
    sources += np.dstack(np.meshgrid(range(columns), range(rows)))
    x, y = sources.astype(np.float32).transpose(2, 0, 1)
    grey = np.asarray(cv2.remap(face.grey, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT), np.uint8)
    return replace(face, grey=grey, bits=None if face.bits is None else grey > 127)
