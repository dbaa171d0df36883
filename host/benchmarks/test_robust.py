"""`robust` on the host against OpenCV's LBPH: from found faces to names, with the same gallery.

Neither front end is timed. For `robust` that includes the landmark mesh, which only the warm-up round finds.
"""

import time

import cv2
import numpy as np
import pytest

from facehil.frontends.default_faces import default_faces
from facehil.recognisers.reference import Reference
from facehil.recognisers.robust.recogniser import Robust

LBPH_SIDE = 88


@pytest.mark.parametrize("patterns", [60, 200, 2000])
def test_against_opencv_lbph(benchmark, ratios, patterns):
    found, robust = default_faces(Robust.detector), Robust()
    enrolled = [found.faces[2 * i % len(found.faces)] for i in range(patterns)]
    people = np.arange(patterns, dtype=np.int32) // 5
    probes = found.faces[1::10]
    gallery = robust.enrol(enrolled, list(map(str, people)))
    reference = Reference(robust, gallery)
    lbph = cv2.face.LBPHFaceRecognizer.create()
    lbph.train([face.crop(LBPH_SIDE, LBPH_SIDE) for face in enrolled], people)

    def time_lbph():
        started = time.perf_counter()
        for face in probes:
            lbph.predict(face.crop(LBPH_SIDE, LBPH_SIDE))
        return time.perf_counter() - started

    benchmark.pedantic(
        lambda: reference.identify([robust.encode(face, gallery) for face in probes]),
        rounds=5,
        warmup_rounds=1,
    )
    ratios[f"robust_{patterns}_faces_per_s"] = len(probes) / benchmark.stats["min"]
    ratios[f"robust_{patterns}_ratio"] = min(time_lbph() for _ in range(3)) / benchmark.stats["min"]
    assert ratios[f"robust_{patterns}_ratio"] >= 2
