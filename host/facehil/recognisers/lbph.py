"""LBPH (Ahonen, Hadid and Pietikäinen 2004): the nearest enrolled face by its LBP histograms."""

from collections.abc import Sequence

from facehil.frontends.face import Face
from facehil.recognisers.base import Scorer, Scores
from facehil.recognisers.classic import histograms
from facehil.recognisers.classic.grey import FRAME_SOURCES, FULL_SCORE, GreyRecogniser
from facehil.recognisers.classic.histograms import Histograms, describe
from facehil.recognisers.gallery import Gallery


class Lbph(GreyRecogniser):
    name = "lbph"
    side = histograms.SIDE
    sources = ("lbph.c", *histograms.SOURCES, *FRAME_SOURCES)

    def enrol(self, faces: Sequence[Face], names: Sequence[str]) -> Gallery:
        return self._gallery(names, Histograms(describe(self._enrolment(faces))).tables("lbp"))

    def scorer(self, gallery: Gallery) -> Scorer:
        enrolled = Histograms.from_tables(gallery.arrays, "lbp")
        return lambda frames: Scores(FULL_SCORE - enrolled.distances(describe(self._greys(frames))))
