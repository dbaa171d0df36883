"""Finding a face in a scan, against the 800 ms of Moridani et al. (2020)."""

from facehil.frontends.range.portrait import portrait
from facehil.frontends.range.search import find_face
from facehil.frontends.range.synthetic import FaceKit

PAPER_S = 0.8


def portraits(surfaces):
    return [portrait(find_face([surface])) for surface in surfaces]


def test_a_face_takes_an_eighth_of_the_papers_time(benchmark, ratios, data_dir):
    surfaces = [scan.surface() for scan in FaceKit(data_dir / "face3d" / "face.npz").scans(20, seed=7)]
    benchmark.pedantic(portraits, [surfaces], rounds=3, warmup_rounds=1)
    ratios["range_ratio"] = PAPER_S / (benchmark.stats["min"] / len(surfaces))
    assert ratios["range_ratio"] > 8
