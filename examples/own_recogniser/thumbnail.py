"""A worked example of a recogniser: the enrolled thumbnail that differs least from the probe's."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import cv2
import numpy as np

from facehil.frontends.face import Face
from facehil.link.messages import Frame
from facehil.recognisers.base import Recogniser, Scorer, Scores
from facehil.recognisers.gallery import Gallery, even_group_sizes

SIDE = 16


def thumbnail(face: Face) -> np.ndarray:
    return cv2.equalizeHist(face.crop(SIDE, SIDE)).ravel()


class Thumbnail(Recogniser):
    name = "thumbnail"
    full_score = 255 * SIDE * SIDE
    sources = (Path(__file__).with_name("thumbnail.c"),)

    def enrol(self, faces: Sequence[Face], names: Sequence[str]) -> Gallery:
        people = tuple(dict.fromkeys(names))
        return Gallery(
            self.name,
            people,
            person_of_pattern=np.array([people.index(name) for name in names], np.uint16),
            group_sizes=even_group_sizes(len(faces)),
            arrays={"thumbnails": np.stack([thumbnail(face) for face in faces])},
        )

    def encode(self, face: Face, gallery: Gallery) -> Frame:
        return Frame(SIDE, SIDE, thumbnail(face).tobytes())

    def tables(self, gallery: Gallery) -> Mapping[str, np.ndarray | int]:
        return {"side": SIDE, "thumbnails": gallery.arrays["thumbnails"]}

    def scorer(self, gallery: Gallery) -> Scorer:
        enrolled = gallery.arrays["thumbnails"].astype(np.int32)

        def score(frames: Sequence[Frame]) -> Scores:
            distances = [np.abs(enrolled - np.frombuffer(f.data, np.uint8)).sum(axis=1) for f in frames]
            return Scores(self.full_score - np.array(distances, np.int32))

        return score
