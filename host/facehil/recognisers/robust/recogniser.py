"""`robust`: sign bits that light leaves alone, matched block by block so that the head may move."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from facehil.errors import FacehilError
from facehil.frontends.face import Face
from facehil.link.messages import Frame
from facehil.recognisers.base import Recogniser, Scorer, Scores
from facehil.recognisers.gallery import Gallery, even_group_sizes, numbered
from facehil.recognisers.robust import matching
from facehil.recognisers.robust.encoding import (
    COLUMNS,
    ENCODING,
    FRAME_BYTES,
    ROWS,
    encode_cells,
    pack_cells,
    unpack_cells,
)
from facehil.recognisers.robust.store import ERASING_TIMEOUT_S, MAX_TEMPLATES, read_records

if TYPE_CHECKING:
    from facehil.link.device import Device

_THREAD_STACK_BYTES = 896
_COHORT_FACES = 40
_PRIOR_FACES = 2  # a small cohort is trusted as if this many usual strangers were in it too
_COHORT_WEIGHT = 0.75
_templates: WeakKeyDictionary[Face, bytes] = WeakKeyDictionary()  # calibration enrols each face five times


class Robust(Recogniser):
    name = "robust"
    start_up_s = ERASING_TIMEOUT_S  # it first clears away a change that the reset cut short
    detector = "blazeface"
    full_score = matching.FULL_SCORE
    sources = (
        "robust/robust.c",
        "robust/blocks.c",
        "robust/lanes.S",
        "robust/shortlist.c",
        "robust/learning.c",
        "../store/store.c",
        "../store/sectors.c",
    )

    def enrol(self, faces: Sequence[Face], names: Sequence[str]) -> Gallery:
        if not faces:
            raise FacehilError("There are no faces to enrol.")
        people, person_of_pattern = numbered(names)
        templates = templates_of(faces)
        arrays: dict[str, np.ndarray] = {
            "encoding": np.array([ENCODING]),
            "templates": templates,
            "handicaps": cohort_offsets(templates, person_of_pattern, templates, person_of_pattern),
        }
        return Gallery(self.name, people, person_of_pattern, even_group_sizes(len(faces)), arrays)

    def encode(self, face: Face, gallery: Gallery) -> Frame:
        return Frame(ROWS, COLUMNS, pack_cells(encode_cells(face)))

    def tables(self, gallery: Gallery) -> Mapping[str, np.ndarray | int]:
        _check_arrays(gallery)
        return matching.kernel_constants() | {
            "templates": gallery.arrays["templates"].view("<u4"),
            "handicaps": gallery.arrays["handicaps"],
            "person_of_pattern": gallery.person_of_pattern,
            "encoding": ENCODING,
            "learnable_patterns": MAX_TEMPLATES,
            "thread_stack_bytes": _THREAD_STACK_BYTES,
        }

    def scorer(self, gallery: Gallery) -> Scorer:
        _check_arrays(gallery)
        matcher = matching.BlockMatcher(
            unpack_cells(gallery.arrays["templates"]), gallery.arrays["handicaps"], gallery.person_of_pattern
        )

        def score(frames: Sequence[Frame]) -> Scores:
            if any((f.rows, f.columns, len(f.data)) != (ROWS, COLUMNS, FRAME_BYTES) for f in frames):
                raise FacehilError(
                    f"robust takes only frames of {ROWS}×{COLUMNS} cells in {FRAME_BYTES} bytes."
                )
            probes = unpack_cells(np.frombuffer(b"".join(frame.data for frame in frames), np.uint8))
            scores, confidences, mirrored = zip(*map(matcher.decide, probes), strict=True)
            return Scores(np.array(scores), np.array(confidences, np.int32), np.array(mirrored, np.uint8))

        return score

    def gallery_on(self, device: "Device", built_in: Gallery) -> Gallery:
        """What the device has learnt comes after the built-in patterns, in the last group."""
        if not (records := read_records(device)):
            return built_in
        names, templates, learnt_offsets = zip(*records, strict=True)
        learnt = list(dict.fromkeys(names))
        owners = [len(built_in.people) + learnt.index(name) for name in names]
        added = {
            "templates": np.frombuffer(b"".join(templates), np.uint8).reshape(-1, FRAME_BYTES),
            "handicaps": np.array(learnt_offsets, np.int16),
        }
        *other_groups, last_group = built_in.group_sizes
        return replace(
            built_in,
            people=(*built_in.people, *(name.decode(errors="replace") for name in learnt)),
            person_of_pattern=np.append(built_in.person_of_pattern, np.array(owners, np.uint16)),
            group_sizes=(*other_groups, last_group + len(records)),
            arrays={
                **built_in.arrays,
                **{k: np.concatenate([built_in.arrays[k], v]) for k, v in added.items()},
            },
        )


def _check_arrays(gallery: Gallery) -> None:
    """A gallery file may be older than this encoding."""
    count, arrays = gallery.pattern_count, gallery.arrays
    expected = {"encoding": ((1,), "int64"), "templates": ((count, FRAME_BYTES), "uint8")}
    expected["handicaps"] = ((count,), "int16")
    if (
        {name: (array.shape, array.dtype.name) for name, array in arrays.items()} != expected
        or arrays["encoding"][0] != ENCODING
        or np.abs(arrays["handicaps"].astype(int)).max() > matching.FULL_SCORE
    ):
        raise FacehilError("The gallery is not as this version of robust makes it. Enrol again.")


def templates_of(faces: Sequence[Face]) -> NDArray[np.uint8]:
    """A template is simply the face's frame."""
    for face in faces:
        if face not in _templates:
            _templates[face] = pack_cells(encode_cells(face))
    return np.array([np.frombuffer(_templates[face], np.uint8) for face in faces])


def cohort_offsets(
    templates: NDArray[np.uint8], people: np.ndarray, others: NDArray[np.uint8], other_people: np.ndarray
) -> NDArray[np.int16]:
    """Cohort normalisation: what to take off each template's scores, as some faces resemble everybody."""
    by_person = np.argsort(other_people, kind="stable")
    cohort = by_person[np.linspace(0, len(others) - 1, min(len(others), _COHORT_FACES)).round().astype(int)]
    excess = (
        matching.cross_scores(unpack_cells(others[cohort]), unpack_cells(templates)) - matching.STRANGER_SCORE
    )
    is_stranger = other_people[cohort, None] != people
    mean_excess = (excess * is_stranger).sum(axis=0) / (is_stranger.sum(axis=0) + _PRIOR_FACES)
    return np.round(_COHORT_WEIGHT * mean_excess).astype(np.int16)
