"""Faces as matrices of bits (Zarkasi et al., 2026): what `paper` and `wisard` share."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from facehil.errors import FacehilError
from facehil.frontends.face import Face
from facehil.frontends.geometry import head_turn_degrees
from facehil.link.messages import Frame
from facehil.recognisers.base import Recogniser
from facehil.recognisers.gallery import Gallery, even_group_sizes

Bits = NDArray[np.bool_]


class Shape(NamedTuple):
    rows: int
    columns: int

    @property
    def bit_count(self) -> int:
        return self.rows * self.columns

    @property
    def size_bytes(self) -> int:
        return -(-self.bit_count // 8)


FRONT, LEFT, RIGHT = range(3)
FRONT_SHAPE = Shape(60, 60)
SIDE_SHAPE = Shape(60, 50)
GROUP_SHAPES = (FRONT_SHAPE, SIDE_SHAPE, SIDE_SHAPE)
MAX_SIDE = 128
FULL_SCORE = 65536
_GREY_SIDE = 88


class BitRecogniser(Recogniser):
    groups_are_poses = True
    full_score = FULL_SCORE

    def encode(self, face: Face, gallery: Gallery, shape: tuple[int, int] = FRONT_SHAPE) -> Frame:
        """The face resized to `shape` (rows, columns). A text pattern keeps its own size."""
        left_below, right_above = gallery.arrays["turn_limits_degrees"]
        turn = head_turn_degrees(face)
        pose = LEFT if turn < left_below else RIGHT if turn > right_above else FRONT
        return frame_of(face_bits(face, shape), pose)


def face_bits(face: Face, shape: tuple[int, int] = FRONT_SHAPE) -> Bits:
    """The paper's front end: 1 where the face is brighter than its mean."""
    rows, columns = checked_shape(shape if face.bits is None else face.bits.shape)
    if face.bits is not None:
        return face.bits
    grey = face.crop(_GREY_SIDE, _GREY_SIDE)
    bright = (grey > grey.mean()).astype(np.float32)
    return np.asarray(cv2.resize(bright, (columns, rows), interpolation=cv2.INTER_AREA)) > 0.5


def split_by_turn(faces: Sequence[Face]) -> tuple[list[list[int]], NDArray[np.float64]]:
    """The faces of each group, in equal shares, and the turns at which left and right begin."""
    if not faces:
        raise FacehilError("There is no face to enrol.")
    turns = np.array([head_turn_degrees(face) for face in faces])
    sizes = even_group_sizes(len(faces))
    left, front, right = np.split(np.argsort(turns, kind="stable"), [sizes[LEFT], sizes[LEFT] + sizes[FRONT]])
    limits = [
        (turns[left[-1]] + turns[front[0]]) / 2 if len(left) else -180.0,
        (turns[front[-1]] + turns[right[0]]) / 2 if len(right) else 180.0,
    ]
    return [sorted(group.tolist()) for group in (front, left, right)], np.array(limits)


def checked_shape(shape: Sequence[int]) -> Shape:
    rows, columns = shape
    if not (1 <= rows <= MAX_SIDE and 1 <= columns <= MAX_SIDE):
        raise FacehilError(
            f"A bit pattern has 1 to {MAX_SIDE} rows and columns, not {rows} rows and {columns} columns."
        )
    return Shape(rows, columns)


def frame_of(bits: Bits, pose: int = FRONT) -> Frame:
    """Row by row with no padding between rows; the first bit is the top bit of the first byte."""
    return Frame(*checked_shape(bits.shape), np.packbits(bits).tobytes(), pose)


def bits_of(frames: Sequence[Frame]) -> Bits:
    """Frames of one shape as frames × rows × columns."""
    shape = checked_shape((frames[0].rows, frames[0].columns))
    for frame in frames:
        if len(frame.data) != shape.size_bytes:
            raise FacehilError(f"{frame} should have {shape.size_bytes} bytes.")
    return unpacked(np.frombuffer(b"".join(frame.data for frame in frames), np.uint8), shape)


def unpacked(packed: NDArray[np.uint8], shape: Shape) -> Bits:
    rows = np.unpackbits(packed.reshape(-1, shape.size_bytes), axis=1, count=shape.bit_count)
    return rows.view(np.bool_).reshape(-1, *shape)


def by_shape(shapes: Iterable[tuple[int, int]]) -> dict[Shape, list[int]]:
    """Where each shape occurs."""
    places = defaultdict(list)
    for place, shape in enumerate(shapes):
        places[shape].append(place)
    return {Shape(*shape): found for shape, found in places.items()}


def overlap(one: Shape, other: Shape) -> Shape:
    return Shape(min(one.rows, other.rows), min(one.columns, other.columns))


def centre(bits: Bits, shape: Shape) -> Bits:
    """The middle of the last two axes, as a view. An odd spare row or column is left at the bottom or right."""
    top, left = (bits.shape[-2] - shape.rows) // 2, (bits.shape[-1] - shape.columns) // 2
    return bits[..., top : top + shape.rows, left : left + shape.columns]
