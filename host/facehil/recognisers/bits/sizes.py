"""Frames of other sizes than the patterns', for testing centre-scan."""

import re
from collections.abc import Sequence

import numpy as np

from facehil.errors import FacehilError
from facehil.frontends.face import Face
from facehil.link.messages import Frame
from facehil.recognisers.base import Recogniser
from facehil.recognisers.bits.frames import (
    BitRecogniser,
    Shape,
    bits_of,
    centre,
    checked_shape,
    frame_of,
    overlap,
)
from facehil.recognisers.gallery import Gallery


def encode_at_size(
    recogniser: Recogniser, gallery: Gallery, faces: Sequence[Face], size: str, resized: bool
) -> list[Frame]:
    """The usual frames, cut down to `size` or surrounded with noise. With `resized`, faces scaled to it."""
    if not isinstance(recogniser, BitRecogniser):
        raise FacehilError(f"The frames of {recogniser.name} have one size only.")
    if not (sides := re.fullmatch(r"(\d+) *[xX×] *(\d+)", size)):
        raise FacehilError(f"A size is rows and columns, such as 65x35. It is not {size!r}.")
    shape = checked_shape((int(sides[1]), int(sides[2])))
    if resized:
        return [recogniser.encode(face, gallery, shape) for face in faces]
    noise = np.random.default_rng(0)
    return [_reframed(recogniser.encode(face, gallery), noise.random(shape) < 0.5) for face in faces]


def _reframed(frame: Frame, surroundings: np.ndarray) -> Frame:
    (bits,) = bits_of([frame])
    common = overlap(Shape(*bits.shape), Shape(*surroundings.shape))
    centre(surroundings, common)[:] = centre(bits, common)
    return frame_of(surroundings, frame.pose)
