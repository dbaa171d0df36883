"""A face found in a picture: what every front end gives and every recogniser takes."""

from dataclasses import dataclass, field
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray


class Box(NamedTuple):
    left: float
    top: float
    width: float
    height: float


@dataclass(frozen=True, eq=False)
class Face:
    grey: NDArray[np.uint8] = field(repr=False)  # the face and its surroundings
    box: Box  # in the pixels of `grey`
    # x and y in `grey` of the eyes (the picture's left first), nose tip, mouth and ears (left first)
    landmarks: NDArray[np.float32] | None = field(default=None, repr=False)

    def crop(self, columns: int, rows: int) -> NDArray[np.uint8]:
        left, top, width, height = (round(value) for value in self.box)
        inside = self.grey[max(top, 0) : top + height, max(left, 0) : left + width]
        return np.asarray(cv2.resize(inside, (columns, rows), interpolation=cv2.INTER_AREA))
