"""The kernels of `paper` and `wisard` against their references, on the emulator."""

import numpy as np
import pytest
from hypothesis import Phase, assume, given, settings
from hypothesis import strategies as st

from bit_faces import bit_face, paper_groups, random_frames, random_gallery, shapes
from facehil.link.device import RefusedError
from facehil.link.messages import Frame, Variant
from facehil.recognisers.bits.frames import frame_of
from facehil.recognisers.bits.paper import Paper, PixelByPixel
from facehil.recognisers.bits.wisard import Wisard
from facehil.recognisers.latency import measure_latency
from facehil.recognisers.reference import Reference
from facehil.recognisers.session import Session
from host_verdicts import verdicts_on_host

AWKWARD_SHAPES = [(1, 1), (128, 128), (35, 65), (65, 35), (60, 60), (61, 61), (59, 59), (128, 1), (1, 128)]


def wisard_of(tuple_bits):
    return type("OtherWisard", (Wisard,), {"tuple_bits": tuple_bits, "seed": tuple_bits})()


def assert_exact(session, frames, variant=Variant.THREE_THREADS, paced=False):
    assert session.identify(frames, variant=variant, all_scores=True, paced=paced).mismatches == {}


@pytest.mark.parametrize("recogniser", [Paper(), PixelByPixel(), Wisard()], ids=lambda r: type(r).__name__)
def test_the_papers_gallery_at_awkward_sizes_in_every_variant(renode, recogniser):
    rng = np.random.default_rng(0)
    session = Session(renode, recogniser, random_gallery(recogniser, rng, paper_groups()))
    assert_exact(session, random_frames(rng, AWKWARD_SHAPES), paced=True)
    for variant in (Variant.ONE_THREAD, Variant.ONE_POSE):
        assert_exact(session, random_frames(rng, AWKWARD_SHAPES[2:5]), variant)
    assert all(stack.used_bytes <= stack.size_bytes - 32 for stack in session.device.status().stacks.values())


@pytest.mark.parametrize("recogniser", [Paper(), Wisard()], ids=lambda r: r.name)
@settings(max_examples=5, phases=[Phase.generate])  # each example is a build: too slow to shrink
@given(st.lists(st.tuples(shapes, st.integers(1, 66)), min_size=1, max_size=2), st.lists(shapes, min_size=12))
def test_any_gallery_at_any_size(renode_process, recogniser, runs, frame_shapes):
    rng = np.random.default_rng(len(frame_shapes))
    faces = [shape for shape, count in runs for _ in range(count)]
    gallery = random_gallery(recogniser, rng, (faces[::3], faces[1::3], faces[2::3]), people=17)
    assume(recogniser.tables(gallery)["slabs"].nbytes < 400_000)
    session = Session(renode_process, recogniser, gallery)
    assert_exact(session, random_frames(rng, frame_shapes + [shape for shape, _ in runs]))


def test_counters_hold_the_largest_pattern_in_every_slab_width(renode):
    paper, ones = Paper(), np.ones((128, 128), bool)
    session = Session(renode, paper, paper.enrol([bit_face(ones)] * 63, ["a"] * 63))
    run = session.identify([frame_of(ones), frame_of(~ones)], all_scores=True, paced=False)
    assert [set(verdict.scores) for verdict in run.verdicts] == [{65536}, {0}]


@pytest.mark.parametrize("tuple_bits", [1, 3, 8])
def test_other_tuple_sizes(renode, tuple_bits):
    rng, wisard = np.random.default_rng(1), wisard_of(tuple_bits)
    gallery = random_gallery(wisard, rng, ([(23, 31)] * 5, [(9, 40)] * 5, [(23, 31), (8, 8)] * 2), people=2)
    assert_exact(Session(renode, wisard, gallery), random_frames(rng, [(23, 31), (9, 40), *AWKWARD_SHAPES]))


@pytest.mark.parametrize("shape", [(129, 1), (1, 129), (0, 8)])
def test_a_frame_past_the_limits_is_refused(renode, shape):
    paper = Paper()
    device = Session(renode, paper, random_gallery(paper, np.random.default_rng(0), paper_groups())).device
    with pytest.raises(RefusedError):
        device.identify([Frame(*shape, bytes(17))])


def test_the_papers_decision_meets_its_budgets_whatever_the_frame_shows(renode):
    rng, paper = np.random.default_rng(0), Paper()
    session = Session(renode, paper, random_gallery(paper, rng, paper_groups()))
    pictures = [np.zeros((60, 60)), np.ones((60, 60)), np.indices((60, 60)).sum(0) % 2, rng.random((60, 60))]
    run = session.identify([frame_of(picture > 0.5) for picture in pictures])
    assert max(run.instructions) <= min(min(run.instructions) + 300, 50_000)
    assert measure_latency(session, run).cycles_worst <= 50_400
    assert session.image.pattern_bytes <= 24 * 1024


@pytest.mark.parametrize("recogniser", [Paper(), Wisard()], ids=lambda r: r.name)
def test_the_portable_c_is_exact_and_stays_in_bounds(tmp_path, recogniser):
    rng = np.random.default_rng(2)
    groups = [(60, 60)] * 21, [(128, 128)] * 5 + [(1, 1)] * 16, [(127, 3)] * 20 + [(33, 127)]
    gallery = random_gallery(recogniser, rng, groups)
    frames = random_frames(rng, AWKWARD_SHAPES + rng.integers(1, 129, (100, 2)).tolist())
    assert verdicts_on_host(tmp_path, recogniser, gallery, frames) == Reference(recogniser, gallery).identify(
        frames, all_scores=True
    )
