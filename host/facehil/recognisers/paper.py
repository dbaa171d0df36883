"""The paper's recogniser: every face is stored whole, and scored by the share of bits that agree."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from facehil.frontends.face import Face
from facehil.link.messages import GROUP_NAMES, Frame
from facehil.recognisers.base import Scorer, Scores
from facehil.recognisers.bit_frames import (
    FULL_SCORE,
    GROUP_SHAPES,
    BitRecogniser,
    Bits,
    Shape,
    bits_of,
    by_shape,
    centre,
    face_bits,
    frame_of,
    overlap,
    split_by_turn,
    unpacked,
)
from facehil.recognisers.gallery import Gallery

_FRAMES_AT_ONCE = 1024
_PAIRS_AT_ONCE = 1 << 15  # so that the words being compared stay in the processor's cache


class Run(NamedTuple):
    """Consecutive patterns of one group and one shape."""

    group: int
    first: int
    bits: Bits  # patterns × rows × columns

    @property
    def shape(self) -> Shape:
        return Shape(*self.bits.shape[1:])


class Paper(BitRecogniser):
    name = "paper"
    sources: Sequence[str] = ("paper/pixel_by_pixel.c",)

    def enrol(self, faces: Sequence[Face], names: Sequence[str]) -> Gallery:
        groups, turn_limits = split_by_turn(faces)
        bits = [face_bits(face) for face in faces]
        for group, shape in zip(groups, GROUP_SHAPES, strict=True):
            for index in group:
                if faces[index].bits is None:
                    bits[index] = centre(bits[index], shape)
        order = [index for group in groups for index in sorted(group, key=lambda i: bits[i].shape)]
        people = {name: number for number, name in enumerate(dict.fromkeys(names))}
        return Gallery(
            self.name,
            tuple(people),
            np.array([people[names[index]] for index in order], np.uint16),
            tuple(len(group) for group in groups),
            {
                "shapes": np.array([bits[index].shape for index in order], np.uint8),
                "bits": np.concatenate([np.packbits(bits[index]) for index in order]),
                "turn_limits_degrees": turn_limits,
            },
        )

    def stored_frames(self, gallery: Gallery) -> list[Frame]:
        """Each pattern as a frame, which scores 100% against it."""
        return [frame_of(bits, run.group) for run in runs_of(gallery) for bits in run.bits]

    def tables(self, gallery: Gallery) -> Mapping[str, np.ndarray | int]:
        return {"shapes": gallery.arrays["shapes"], "bits": gallery.arrays["bits"]}

    def scorer(self, gallery: Gallery) -> Scorer:
        runs = list(runs_of(gallery))

        def score(frames: Sequence[Frame]) -> Scores:
            scores = np.empty((len(frames), gallery.pattern_count), np.int32)
            for shape, places in by_shape((frame.rows, frame.columns) for frame in frames).items():
                for start in range(0, len(places), _FRAMES_AT_ONCE):
                    batch = places[start : start + _FRAMES_AT_ONCE]
                    probes = bits_of([frames[place] for place in batch])
                    for run in runs:
                        common = overlap(shape, run.shape)
                        differing = _distances(centre(probes, common), centre(run.bits, common))
                        score_of = np.arange(common.bit_count, -1, -1) * FULL_SCORE // common.bit_count
                        scores[batch, run.first : run.first + len(run.bits)] = score_of.take(differing)
            return Scores(scores)

        return score


class PixelByPixel(Paper):
    """The same scores from the plainest kernel: the yardstick for the tuned one."""

    sources = ("paper/pixel_by_pixel.c",)

    def tables(self, gallery: Gallery) -> Mapping[str, np.ndarray | int]:
        return {"shapes": gallery.arrays["shapes"], "bits": gallery.arrays["bits"]}


def runs_of(gallery: Gallery) -> Iterator[Run]:
    first = offset = 0
    for group in range(len(GROUP_NAMES)):
        for size, members in groupby(gallery.arrays["shapes"][gallery.group_slice(group)].tolist()):
            shape, count = Shape(*size), len(list(members))
            end = offset + count * shape.size_bytes
            yield Run(group, first, unpacked(gallery.arrays["bits"][offset:end], shape))
            first, offset = first + count, end


def _distances(probes: Bits, patterns: Bits) -> NDArray[np.uint16]:
    """Hamming distances, probes × patterns."""
    probe_words, pattern_words = _words(probes), _words(patterns)
    distances = np.zeros((len(probes), len(patterns)), np.uint16)
    step = max(_PAIRS_AT_ONCE // len(patterns), 1)
    for start in range(0, len(probes), step):
        total = distances[start : start + step]
        for probe_word, pattern_word in zip(probe_words[:, start : start + step], pattern_words, strict=True):
            total += np.bitwise_count(probe_word[:, None] ^ pattern_word)
    return distances


def _words(bits: Bits) -> NDArray[np.uint64]:
    """Words × matrices."""
    packed = np.packbits(bits.reshape(len(bits), -1), axis=1)
    padded = np.zeros((len(bits), -(-packed.shape[1] // 8) * 8), np.uint8)
    padded[:, : packed.shape[1]] = packed
    return np.ascontiguousarray(padded.view(np.uint64).T)
