"""Keywords for synthetic scans."""

from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from robotlibcore import keyword

from facehil.keywords.faces import FaceTopic
from facehil.keywords.rig import measures
from facehil.results.figure import Measurement

if TYPE_CHECKING:
    from facehil.frontends.range.synthetic import FaceKit

_LANDMARKS = ("nose", "left_eye", "right_eye")


class RangeImageKeywords(FaceTopic):
    tag = "papers"

    @keyword
    def find_faces_in_synthetic_scans(self, faces: int = 150) -> Any:
        """Draws scans from ``face3d`` in ``FACEHIL_DATA``, and returns the errors of landmarks and pose."""
        from facehil.papers.range_scans import DATA_NAME, SCORED_SEED, measure_errors

        kit = _face_kit()
        self.rig.run_on_host(DATA_NAME)
        measure_errors(kit.scans(1, SCORED_SEED))  # so that compiling the z-buffer is not timed
        return measure_errors(kit.scans(faces, SCORED_SEED))

    @keyword
    def get_share_of_landmarks_found(
        self, errors: Any, landmark: Literal["nose", "left_eye", "right_eye"], within_mm: float = 10
    ) -> Measurement:
        """Left and right are the viewer's. A scan in which no face was found is a miss."""
        return _share_within(errors.landmarks_mm[:, _LANDMARKS.index(landmark)], within_mm, " mm")

    @keyword
    def get_share_of_poses_found(
        self, errors: Any, axis: Literal["x", "y", "z"], within_degrees: float
    ) -> Measurement:
        """A nod is about x, a shake of the head about y, and a tilt about z."""
        return _share_within(errors.pose_degrees[:, "xyz".index(axis)], within_degrees, "°")

    @keyword
    def get_time_a_scan(self, errors: Any) -> Measurement:
        """The mean CPU time in milliseconds."""
        times_ms = errors.cpu_seconds * 1000
        return Measurement(
            times_ms.mean(), remark=f"Median {np.median(times_ms):.0f} ms, worst {times_ms.max():.0f} ms."
        )

    @keyword
    @measures
    def get_share_of_false_faces(self, shapes: int = 30) -> Measurement:
        """Shows the face check hollow masks, lumpy balls and heaps of pyramids."""
        from facehil.papers.range_scans import count_false_faces

        count = count_false_faces(_face_kit(), shapes)
        return Measurement(count / shapes, remark=f"{count} of {shapes} shapes.")

    @keyword
    def cast_synthetic_people(self, people: int = 40, strangers: int = 10) -> Any:
        """Two scans of each person to enrol, and two of everyone to probe with."""
        from facehil.papers.range_scans import synthetic_split

        return synthetic_split(_face_kit(), people, strangers)

    @keyword
    def start_recogniser_on_scans(self, name: str, cast: Any) -> None:
        """Like `Start Recogniser`, for the result of `Cast Synthetic People`."""
        from facehil.recognisers import load_recogniser

        self.faces.start_on(cast, load_recogniser(name))


def _face_kit() -> "FaceKit":
    from facehil.frontends.inputs.research import research_folder
    from facehil.frontends.range.synthetic import FaceKit

    return FaceKit(research_folder("face3d") / "face.npz")


def _share_within(errors: np.ndarray, limit: float, unit: str) -> Measurement:
    hits = int((errors <= limit).sum())
    remark = f"{hits} of {len(errors)} scans; median error {np.median(errors):.1f}{unit}."
    return Measurement(hits / len(errors), remark=remark)
