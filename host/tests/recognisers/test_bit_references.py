"""The front end, galleries and references of `paper` and `wisard`, against the methods written plainly."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bit_faces import bit_face, random_bits
from facehil.errors import FacehilError
from facehil.frontends.face import Box, Face
from facehil.link.messages import Frame, Variant
from facehil.recognisers.bits.frames import bits_of, face_bits, frame_of
from facehil.recognisers.bits.paper import Paper
from facehil.recognisers.bits.wisard import Wisard
from facehil.recognisers.reference import Reference

small_shapes = st.tuples(st.integers(1, 12), st.integers(1, 12))


def photo(seed, turn=0.0):
    grey = np.random.default_rng(seed).integers(0, 256, (88, 88), np.uint8)
    return Face(grey, Box(0, 0, 88, 88), turn_degrees=turn)


def overlapping_pixels(frame_shape, pattern_shape):
    """Each pattern pixel that the frame reaches, and the frame's pixel there."""

    def along(frame_length, pattern_length):
        spare = abs(frame_length - pattern_length) // 2
        shorter = range(min(frame_length, pattern_length))
        return [(i, i + spare) if frame_length > pattern_length else (i + spare, i) for i in shorter]

    rows, columns = map(along, frame_shape, pattern_shape)
    return {(row, column): (y, x) for (row, y), (column, x) in itertools.product(rows, columns)}


def only_score(recogniser, gallery, bits):
    return recogniser.scorer(gallery)([frame_of(bits)]).by_pattern[0, 0]


def test_the_front_end_marks_what_is_brighter_than_the_mean():
    grey = np.full((100, 120), 40, np.uint8)
    grey[:, 70:] = 50
    grey[:10] = 255  # outside the box
    bits = face_bits(Face(grey, Box(30, 20, 80, 80)))
    assert bits.shape == (60, 60) and bits[:, 30:].all() and not bits[:, :30].any()


def test_rows_are_packed_without_padding():
    frame = frame_of(np.array([[1, 0, 0], [0, 0, 1], [0, 1, 1]], bool))
    assert frame == Frame(3, 3, bytes([0b10000101, 0b10000000]))


def test_sixty_faces_give_the_papers_gallery():
    turns = np.random.default_rng(0).permutation(60) - 30.0
    faces, paper = [photo(i, turn) for i, turn in enumerate(turns)], Paper()
    gallery = paper.enrol(faces, list(map(str, range(60))))
    stored = paper.stored_frames(gallery)
    assert [(f.rows, f.columns, f.pose) for f in stored[::20]] == [(60, 60, 0), (60, 50, 1), (60, 50, 2)]
    assert gallery.group_sizes == (20, 20, 20) and sum(len(frame.data) for frame in stored) == 24_000
    left = int(gallery.person(20))
    assert turns[left] < -10 and (bits_of([stored[20]])[0] == face_bits(faces[left])[:, 5:55]).all()


@pytest.mark.parametrize("recogniser", [Paper(), Wisard()], ids=lambda r: r.name)
@pytest.mark.parametrize("count", [1, 2, 3, 4, 61])
def test_an_enrolled_face_scores_in_full_in_the_group_of_its_pose(recogniser, count):
    faces, names = [photo(i, turn=40.0 - i) for i in range(count)], [f"p{i % 5}" for i in range(count)]
    gallery = recogniser.enrol(faces, names)
    frames = [recogniser.encode(face, gallery) for face in faces]
    verdicts = Reference(recogniser, gallery).identify(frames, Variant.ONE_POSE)
    assert [(gallery.person(v.winner.pattern), v.winner.score) for v in verdicts] == [
        (n, 65536) for n in names
    ]


def test_a_text_pattern_keeps_its_size():
    paper, bits = Paper(), np.eye(65, 35, dtype=bool)
    gallery = paper.enrol([bit_face(bits)] * 3, ["a"] * 3)
    assert {frame.data for frame in paper.stored_frames(gallery)} == {frame_of(bits).data}
    assert paper.encode(bit_face(bits), gallery, (20, 20)) == frame_of(bits)


@given(small_shapes, small_shapes, st.integers(0, 99))
def test_paper_scores_the_share_of_the_overlap_that_agrees(frame_shape, pattern_shape, seed):
    rng, paper = np.random.default_rng(seed), Paper()
    frame, pattern = random_bits(rng, frame_shape), random_bits(rng, pattern_shape)
    agree = [pattern[p] == frame[f] for p, f in overlapping_pixels(frame_shape, pattern_shape).items()]
    assert only_score(paper, paper.enrol([bit_face(pattern)], ["a"]), frame) == sum(agree) * 65536 // len(
        agree
    )


@given(small_shapes, small_shapes, st.integers(0, 99))
def test_wisard_scores_the_share_of_nodes_that_saw_the_same_bits(frame_shape, pattern_shape, seed):
    rng, wisard = np.random.default_rng(seed), Wisard()
    frame, trained = random_bits(rng, frame_shape), [random_bits(rng, pattern_shape) for _ in range(3)]
    gallery = wisard.enrol([bit_face(bits, turn) for turn in (-9, 0, 9) for bits in trained], ["a"] * 9)
    node_of = (wisard.wiring(next(wisard.runs(gallery)).shape) // 4).reshape(pattern_shape)
    nodes = {}
    for in_pattern, in_frame in overlapping_pixels(frame_shape, pattern_shape).items():
        nodes.setdefault(node_of[in_pattern], []).append((in_pattern, frame[in_frame]))
    fired = [any(all(bits[p] == bit for p, bit in node) for bits in trained) for node in nodes.values()]
    assert only_score(wisard, gallery, frame) == sum(fired) * 65536 // len(fired)


def test_a_batch_scores_as_its_frames_do_alone():
    rng, paper = np.random.default_rng(0), Paper()
    score = paper.scorer(paper.enrol([photo(i) for i in range(4)], list("abcd")))
    frames = [frame_of(rng.random([(9, 9), (5, 70)][i % 7 == 0]) < 0.5) for i in range(1300)]
    assert (
        score(frames).by_pattern[::100] == [score([frame]).by_pattern[0] for frame in frames[::100]]
    ).all()


def test_bad_input_is_named():
    paper = Paper()
    gallery = paper.enrol([photo(0)], ["a"])
    with pytest.raises(FacehilError, match="no face to enrol"):
        paper.enrol([], [])
    with pytest.raises(FacehilError, match="not 129 rows"):
        paper.encode(photo(0), gallery, (129, 60))
    with pytest.raises(FacehilError, match="should have 450 bytes"):
        paper.scorer(gallery)([Frame(60, 60, bytes(449))])


def test_a_discriminator_is_topped_up_with_the_nearest_turns():
    wisard, faces = Wisard(), [photo(i, turn) for i, turn in enumerate([-40, -20, 0, 20, 40, -30])]
    gallery = wisard.enrol(faces, list("aaaaab"))
    scores = wisard.scorer(gallery)([wisard.encode(face, gallery) for face in faces]).by_pattern
    left_of_a = gallery.group_slice(1).start
    assert gallery.person(left_of_a) == "a"
    assert (scores[:, left_of_a] == 65536).tolist() == [True, True, True, False, False, False]
