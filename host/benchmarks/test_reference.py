"""The NumPy references of `wisard` and `paper`: against wisardpkg, and at ten times the usual size."""

import importlib
import os
import subprocess
import sys
import time
import tracemalloc

import numpy as np
import pytest

from bit_faces import bit_face
from facehil.frontends.default_faces import default_faces
from facehil.recognisers.bits.frames import FRONT_SHAPE, face_bits, frame_of
from facehil.recognisers.bits.paper import Paper
from facehil.recognisers.bits.wisard import Wisard
from facehil.recognisers.reference import Reference
from facehil.util.cache import cached

pytestmark = pytest.mark.benchmark(timer=time.process_time)


def build_wisardpkg(folder):
    """It comes as C++ source only, and does not declare what its build needs."""
    install = [sys.executable, "-m", "pip", "install", "--quiet", "--target"]
    subprocess.run([*install, folder / "tools", "pybind11", "setuptools", "wheel"], check=True)
    subprocess.run(
        [*install, folder, "--no-deps", "--no-build-isolation", "wisardpkg==1.6.3"],
        env=os.environ | {"PYTHONPATH": str(folder / "tools")},
        check=True,
    )


@pytest.fixture
def wisardpkg(monkeypatch):
    monkeypatch.syspath_prepend(cached(f"wisardpkg-1.6.3-{sys.implementation.cache_tag}", build_wisardpkg))
    return importlib.import_module("wisardpkg")


@pytest.mark.parametrize("people", [12, 40])
def test_against_wisardpkg(benchmark, ratios, wisardpkg, people):
    """The same wiring, discriminators and probes. The peer is timed on the quicker of its two formats."""
    wisard, bits = Wisard(), [face_bits(face) for face in default_faces("haar").faces]
    trained = [(bits[i], i % 3, f"{i // 10} {i % 3}") for i in range(10 * people - 4) if i % 10 < 6]
    gallery = wisard.enrol(
        [bit_face(b, turn=group) for b, group, _ in trained], [name for *_, name in trained]
    )
    peer = wisardpkg.Wisard(
        wisard.tuple_bits, indexes=wisard.wiring(FRONT_SHAPE).argsort().tolist(), bleachingActivated=False
    )
    peer.train([b.ravel().astype(int).tolist() for b, *_ in trained], [name for *_, name in trained])
    frames, reference = list(map(frame_of, bits)), Reference(wisard, gallery)
    lists, data_set = [b.ravel().astype(int).tolist() for b in bits], wisardpkg.DataSet()
    for one in lists:
        data_set.add(one)

    verdicts = benchmark.pedantic(lambda: reference.identify(frames, all_scores=True), rounds=5)
    peer_s = []
    for inputs in (lists, data_set) * 2:
        started = time.process_time()
        labels = peer.classify(inputs)
        peer_s.append(time.process_time() - started)
    for verdict, label in zip(verdicts, labels, strict=True):
        best = np.flatnonzero(np.array(verdict.scores) == verdict.winner.score)
        assert label in map(gallery.person, best)
    ratios[f"wisard_{gallery.pattern_count}_frames_per_s"] = len(frames) / benchmark.stats["min"]
    ratio = ratios[f"wisard_{gallery.pattern_count}_ratio"] = min(peer_s) / benchmark.stats["min"]
    assert ratio >= 2


@pytest.mark.parametrize("recogniser", [Paper(), Wisard()], ids=lambda r: r.name)
def test_2000_patterns_and_20000_probes(benchmark, ratios, recogniser):
    rng = np.random.default_rng(0)
    faces = [bit_face(rng.random(FRONT_SHAPE) < 0.5) for _ in range(2000)]
    score = recogniser.scorer(recogniser.enrol(faces, list(map(str, range(2000)))))
    frames = [frame_of(rng.random(FRONT_SHAPE) < 0.5) for _ in range(20_000)]
    benchmark.pedantic(score, (frames,), rounds=1)
    ratios[f"{recogniser.name}_pairs_per_s"] = 2000 * len(frames) / benchmark.stats["min"]
    tracemalloc.start()
    answer_bytes = score(frames).by_pattern.nbytes
    working_bytes = tracemalloc.get_traced_memory()[1] - answer_bytes
    tracemalloc.stop()
    ratios[f"{recogniser.name}_working_mib"] = working_bytes / 2**20
    assert working_bytes < 64 * 2**20
