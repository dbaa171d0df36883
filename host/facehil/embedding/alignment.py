"""A face as a network expects it: 112 × 112, with the eyes, nose and mouth in their usual places."""

import numpy as np
from numpy.typing import NDArray

from facehil.frontends.face import Face, sample_square

SIDE_PX = 112
# ArcFace's positions (Deng et al. 2019) as x + iy, with its two mouth corners merged into one point.
_TEMPLATE = np.array([38.29 + 51.70j, 73.53 + 51.50j, 56.03 + 71.74j, 56.14 + 92.28j])


def aligned(face: Face) -> NDArray[np.uint8]:
    """The least-squares similarity from the face's landmarks, or its box where the detector gave none."""
    if face.landmarks is None:
        return face.crop(SIDE_PX, SIDE_PX)
    points = face.landmarks[: len(_TEMPLATE)] @ np.array([1, 1j])
    across, centre = np.polyfit((_TEMPLATE + (0.5 + 0.5j)) / SIDE_PX - (0.5 + 0.5j), points, 1)
    return sample_square(face.grey, centre, across, SIDE_PX, SIDE_PX)
