"""A recogniser that needs no faces, for tests of targets."""

from pathlib import Path

import numpy as np

from facehil.link.messages import Frame
from facehil.recognisers.base import Recogniser, Scores
from facehil.recognisers.gallery import Gallery


class Toy(Recogniser):
    name = "toy"
    full_score = 255 * 3
    sources = (Path(__file__).parent / "toy" / "toy.c",)

    FAULT, OVERFLOW, RUNAWAY, DAWDLE = range(251, 255)
    GALLERY = Gallery("toy", ("a", "b", "c"), np.arange(3, dtype=np.uint16), (1, 1, 1), {})
    FRAMES = tuple(Frame(20, 20, bytes([value]) * 400) for value in (0, 7, 10, 13, 200))

    def enrol(self, faces, names):
        return self.GALLERY

    def encode(self, face, gallery):
        return self.FRAMES[0]

    def tables(self, gallery):
        return {}

    def scorer(self, gallery):
        return lambda frames: Scores(
            np.outer([frame.data[0] for frame in frames], [1, 2, 3]).astype(np.int32)
        )
