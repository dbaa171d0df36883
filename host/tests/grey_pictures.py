"""Made-up grey faces, among them the extremes that push an integer kernel to its bounds."""

import cv2
import numpy as np
from hypothesis import strategies

from facehil.frontends.face import Box, Face

KINDS = ("smooth", "noise", "binary", "flat", "ramp", "stripes", "dark")


def picture(kind, seed, side):
    random = np.random.default_rng(seed)
    y, x = np.indices((side, side))
    down, across = random.integers(-5, 6, 2)
    return {
        "smooth": cv2.resize(random.integers(0, 256, (7, 7), np.uint8), (side, side)),
        "noise": random.integers(0, 256, (side, side)),
        "binary": 255 * random.integers(0, 2, (side, side)),
        "flat": np.full((side, side), (0, 255, 77)[seed % 3]),
        "ramp": (down * y + across * x) % 256,
        "stripes": 255 * ((down * y + across * x) // (1 + seed % 60) % 2),
        "dark": random.integers(0, 2, (side, side)),
    }[kind].astype(np.uint8)


def face_of(grey):
    return Face(grey, Box(0, 0, *grey.shape[::-1]))


def assorted_faces(count, side, first_seed=0):
    return [face_of(picture(KINDS[i % len(KINDS)], first_seed + i, side)) for i in range(count)]


def any_face(side):
    pictures = strategies.builds(
        picture, strategies.sampled_from(KINDS), strategies.integers(0, 2**16), strategies.just(side)
    )
    return pictures.map(face_of)
