"""Mean (H) and Gaussian (K) curvature of a range image, and its peaks and pits."""

from typing import NamedTuple

import cv2
import numpy as np


class Curvature(NamedTuple):
    mean: np.ndarray  # H: negative where the surface bulges towards the viewer
    gaussian: np.ndarray  # K: positive on peaks and pits, negative on saddles

    def peaks(self, allowed: np.ndarray, most: int) -> np.ndarray:
        return _strongest(self.gaussian * (allowed & (self.mean < 0)), most)

    def pits(self, allowed: np.ndarray, most: int) -> np.ndarray:
        return _strongest(self.gaussian * (allowed & (self.mean > 0)), most)


def curvature(heights: np.ndarray, pitch: float) -> Curvature:
    """By central differences, so `heights` should be smooth already."""
    along_y, along_x = np.gradient(heights, pitch)
    xy, xx = np.gradient(along_x, pitch)
    yy = np.gradient(along_y, pitch, axis=0)
    stretch = 1 + along_x**2 + along_y**2
    bend = (1 + along_y**2) * xx - 2 * along_x * along_y * xy + (1 + along_x**2) * yy
    return Curvature(bend / (2 * stretch * np.sqrt(stretch)), (xx * yy - xy**2) / stretch**2)


def _strongest(strength: np.ndarray, most: int) -> np.ndarray:
    """The flat indices of the highest local maxima, strongest first."""
    maxima = np.flatnonzero((strength > 0) & (strength == cv2.dilate(strength, np.ones((5, 5), np.uint8))))
    return maxima[np.argsort(-strength.flat[maxima], kind="stable")[:most]]
