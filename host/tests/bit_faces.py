"""Faces, galleries and frames of random bits."""

import numpy as np
from hypothesis import strategies as st

from facehil.frontends.face import Box, Face
from facehil.recognisers.bits.frames import frame_of

sides = st.one_of(st.integers(1, 128), st.sampled_from([1, 31, 32, 33, 50, 60, 64, 128]))
shapes = st.tuples(sides, sides)


def bit_face(bits, turn=0.0):
    return Face(np.zeros((1, 1), np.uint8), Box(0, 0, 1, 1), turn_degrees=turn, bits=np.asarray(bits, bool))


def random_bits(rng, shape):
    return rng.random(shape) < rng.choice([0, 0.1, 0.5, 0.5, 0.5, 0.9, 1])


def random_frames(rng, shapes):
    return [frame_of(random_bits(rng, shape), int(rng.integers(3))) for shape in shapes]


def random_gallery(recogniser, rng, groups, people=1000):
    """`groups` lists the shapes of the front, left and right faces. Enrolment evens out their sizes."""
    faces = [
        bit_face(random_bits(rng, shape), turn)
        for turn, shapes in zip((0, -30, 30), groups, strict=True)
        for shape in shapes
    ]
    return recogniser.enrol(faces, [f"p{number % people}" for number in range(len(faces))])


def paper_groups(count=20):
    return [(60, 60)] * count, [(60, 50)] * count, [(60, 50)] * count
