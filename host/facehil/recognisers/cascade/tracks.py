"""The cascade's frames, and the stress rule: the twin of cascade/stress.c."""

import struct
from collections import deque

import numpy as np

from facehil.frontends.face import Face
from facehil.link.messages import Frame
from facehil.recognisers.cascade.light import SIDE

BOX = struct.Struct("<4H")  # follows the pixels: the centre's x and y, the width and the height
_CELL_PIXELS = 20
_REMEMBERED_FRAMES = 16
_DARK_BELOW = 80
_LEAST_ASPECT_PERCENT, _MOST_ASPECT_PERCENT = 80, 135


def frame_of(face: Face) -> Frame:
    pixels = face.crop(SIDE, SIDE)
    box = face.origin.box if face.origin else face.box
    numbers = (min(max(round(number), 0), 0xFFFF) for number in (*box.centre, box.width, box.height))
    return Frame(SIDE, SIDE, pixels.tobytes() + BOX.pack(*numbers))


class Tracks:
    """A track is a cell of the grid. It remembers only stress, so no name passes from face to face."""

    def __init__(self) -> None:
        self._recent: deque[tuple[tuple[int, int], bool]] = deque(maxlen=_REMEMBERED_FRAMES)

    def stress_lasts(self, frame: Frame) -> bool:
        """Takes in the frame. True if both it and the track's frame before it are under stress."""
        x, y, width, height = BOX.unpack_from(frame.data, SIDE**2)
        dark_pixels = np.count_nonzero(np.frombuffer(frame.data, np.uint8, SIDE**2) < _DARK_BELOW)
        upright = _LEAST_ASPECT_PERCENT * height <= 100 * width <= _MOST_ASPECT_PERCENT * height
        stressed = bool(2 * dark_pixels > SIDE**2) or not upright
        track = (x // _CELL_PIXELS, y // _CELL_PIXELS)
        stressed_before = next((was for seen, was in self._recent if seen == track), False)
        self._recent.appendleft((track, stressed))
        return stressed and stressed_before
