"""Synthetic scans with known landmarks and pose, drawn from the ICT-FaceKit face model."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from facehil.errors import FacehilError
from facehil.frontends.range.search import rotation
from facehil.frontends.range.surface import Grid, Surface, blurred, triangles_of

GREATEST_POSE_DEGREES = np.array([25, 45, 25])
SCAN_GRID = Grid(left=-130, top=120, pitch=1, rows=250, columns=260)
NOISE_MM = 0.5
LANDMARKS = [30, 39, 42]  # of the usual 68: the nose tip and the inner eye corners
_HOLES, _HOLE_RADII_MM = 5, (3, 8)
_SPIKE_SHARE, _SPIKE_MM = 0.002, 10
_EXPRESSION_UNITS = 5


class Scan(NamedTuple):
    heights: np.ndarray  # on SCAN_GRID
    landmarks: np.ndarray
    pose_degrees: np.ndarray

    def surface(self) -> Surface:
        return Surface.of_heights(self.heights, SCAN_GRID)


class FaceKit:
    """Heads in mm, from a file with `neutral`, `identity`, `expression`, `quads` and `landmarks68`."""

    def __init__(self, path: Path) -> None:
        if not path.is_file():
            raise FacehilError(f"The ICT-FaceKit model {path} does not exist.")
        with np.load(path) as arrays:
            self._neutral, self._identities, self._expressions = (
                10 * arrays[name].astype(np.float32) for name in ("neutral", "identity", "expression")
            )
            self.triangles = triangles_of(arrays["quads"])
            self.landmarks68 = arrays["landmarks68"]

    def person(self, random: np.random.Generator) -> np.ndarray:
        weights = random.standard_normal(len(self._identities), np.float32)
        return self._neutral + np.tensordot(weights, self._identities, 1)

    def with_expression(self, person: np.ndarray, random: np.random.Generator) -> Surface:
        units = self._expressions[random.choice(len(self._expressions), _EXPRESSION_UNITS, replace=False)]
        return Surface(person + np.tensordot(random.uniform(0, 1, len(units)), units, 1), self.triangles)

    def scan(self, person: np.ndarray, random: np.random.Generator, noise_mm: float = NOISE_MM) -> Scan:
        """One view, so what the turned head hides is missing, as it is from a real scanner."""
        pose = random.uniform(-1, 1, 3) * GREATEST_POSE_DEGREES
        turn = rotation(pose)
        head = self.with_expression(person, random).moved(
            turn, random.uniform(-10, 10, 3) - turn @ (0, 0, 60)
        )
        heights = head.heights(SCAN_GRID)
        heights += random.normal(0, noise_mm, heights.shape)
        heights += (random.random(heights.shape) < _SPIKE_SHARE) * random.normal(0, _SPIKE_MM, heights.shape)
        x, y = SCAN_GRID.xy()
        features = head.vertices[self.landmarks68]
        for centre in random.choice(features[17:, :2], _HOLES) + random.normal(0, 10, (_HOLES, 2)):
            hole = (x - centre[0]) ** 2 + (y - centre[1]) ** 2 < random.uniform(*_HOLE_RADII_MM) ** 2
            heights[hole] = np.nan
        return Scan(heights, features[LANDMARKS], pose)

    def scans(self, count: int, seed: int) -> Iterator[Scan]:
        """Each of a different person."""
        random = np.random.default_rng(seed)
        return (self.scan(self.person(random), random) for _ in range(count))


def bumps(random: np.random.Generator, sigma_mm: float, height_mm: float) -> np.ndarray:
    noise = blurred(random.standard_normal((SCAN_GRID.rows, SCAN_GRID.columns), np.float32), sigma_mm)
    return noise * (height_mm / noise[40:-40, 40:-40].std())


def not_a_face(face: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """A hollow mask, a lumpy ball, or a heap of pyramids whose ridges are like noses."""
    x, y = SCAN_GRID.xy()
    kind = random.integers(5)
    if kind == 0:
        return -face
    if kind <= 2:
        ball = np.sqrt(np.where(x**2 + y**2 < 100**2, 100**2 - x**2 - y**2, np.nan))
        return ball + bumps(random, random.uniform(5, 25), random.uniform(1, 14))
    pyramids = []
    for x0, y0, top in random.normal(0, (40, 40, 10), (6, 3)):
        sides = [
            along_x * (x - x0) + along_y * (y - y0) for along_x, along_y in random.normal(0, 0.8, (6, 2))
        ]
        pyramids.append(top + np.min(sides, axis=0))
    return np.max(pyramids, axis=0)
