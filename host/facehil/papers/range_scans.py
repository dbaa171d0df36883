"""The paper's landmark and pose tables, measured on synthetic scans."""

import time
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from facehil.evaluation.split import Split
from facehil.frontends.inputs.folders import DataSet, Entry
from facehil.frontends.loading import Reading
from facehil.frontends.range.portrait import portrait
from facehil.frontends.range.search import find_face
from facehil.frontends.range.surface import Surface
from facehil.frontends.range.synthetic import SCAN_GRID, FaceKit, Scan, not_a_face

DATA_NAME = "face3d-synthetic"
SCORED_SEED = 2020  # nothing was learnt from, or tuned on, the draws of this seed


class ScanErrors(NamedTuple):
    """One row a scan. A scan where no face was found has infinite errors."""

    landmarks_mm: np.ndarray
    pose_degrees: np.ndarray
    cpu_seconds: np.ndarray  # from the mesh in memory to the frontal picture


def measure_errors(scans: Iterable[Scan]) -> ScanErrors:
    landmarks_mm, pose_degrees, cpu_seconds = [], [], []
    for scan in scans:
        surface = scan.surface()
        start = time.thread_time()
        if found := find_face([surface]):
            portrait(found)
        cpu_seconds.append(time.thread_time() - start)
        missed = np.full(3, np.inf)
        landmarks_mm.append(np.linalg.norm(found.landmarks - scan.landmarks, axis=1) if found else missed)
        pose_degrees.append(np.abs(found.pose_degrees - scan.pose_degrees) if found else missed)
    return ScanErrors(np.array(landmarks_mm), np.array(pose_degrees), np.array(cpu_seconds))


def count_false_faces(kit: FaceKit, count: int) -> int:
    """From the front only, since a hollow mask is a face from behind."""
    random = np.random.default_rng(SCORED_SEED)
    others = (not_a_face(scan.heights, random) for scan in kit.scans(count, SCORED_SEED))
    return sum(
        find_face([Surface.of_heights(h, SCAN_GRID, relief_is_known=False)]) is not None for h in others
    )


def synthetic_split(kit: FaceKit, people: int, strangers: int) -> Split:
    """Two scans of each person are enrolled and two probe. Each has its own pose, expression and holes."""
    random = np.random.default_rng(SCORED_SEED + 1)
    enrolled: list[Reading] = []
    probes: list[Reading] = []
    for number in range(people + strangers):
        name, person = f"person{number + 1}", kit.person(random)
        for shot, side in enumerate([probes] * 2 + [enrolled] * 2 * (number < people)):
            found = find_face([kit.scan(person, random).surface()])
            side.append(
                Reading(Entry(Path(name, f"scan{shot + 1}"), name), [portrait(found)] if found else [])
            )
    return Split.of_readings(DataSet(DATA_NAME), enrolled, probes, "range")
