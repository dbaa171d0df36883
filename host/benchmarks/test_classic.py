"""Enrolling 200 faces and naming 198 on the host: our twins against OpenCV's recognisers."""

import time

import pytest

from facehil.evaluation.split import suite_split
from facehil.papers.peers import opencv_rank1
from facehil.recognisers import load_recogniser
from facehil.recognisers.reference import Reference


@pytest.mark.parametrize("name", ["lbph", "eigen", "fisher"])
def test_against_opencv(benchmark, ratios, name):
    recogniser, split = load_recogniser(name), suite_split(None, "haar", people=40, photos=5)

    def enrol_and_identify():
        gallery = recogniser.enrol(split.enrolled.faces, split.enrolled.names)
        Reference(recogniser, gallery).identify([recogniser.encode(f, gallery) for f in split.probes.faces])

    benchmark.pedantic(enrol_and_identify, rounds=5, warmup_rounds=1)
    started_s = time.perf_counter()
    opencv_rank1(name, split)
    ratios[f"{name}_ratio"] = (time.perf_counter() - started_s) / benchmark.stats["median"]
    assert ratios[f"{name}_ratio"] >= 2
