"""The paper's landmark and pose tables, measured on synthetic scans."""

import time
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from facehil.frontends.range.portrait import portrait
from facehil.frontends.range.search import find_face
from facehil.frontends.range.synthetic import Scan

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
