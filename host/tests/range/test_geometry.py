"""The z-buffer and curvature, on surfaces whose answers are known."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from facehil.frontends.range.curvature import curvature
from facehil.frontends.range.search import rotation
from facehil.frontends.range.surface import Grid, Surface, filled

GRID = Grid(left=-20, top=20, pitch=0.5, rows=81, columns=81)
X, Y = GRID.xy()
INNER = np.s_[2:-2, 2:-2]
SPHERE = np.sqrt(50**2 - X**2 - Y**2)
SADDLE_STRETCH = 1 + (X**2 + Y**2) / 30**2
TUBE = np.hypot(X + 80, Y) - 75  # across a torus of radii 75 and 40
SQUARE = np.array([[-10, -10, 0], [10, -10, 0], [10, 10, 0], [-10, 10, 0]], float)
HALVES = np.array([[0, 1, 2], [0, 2, 3]])


@pytest.mark.parametrize(
    ("heights", "mean", "gaussian"),
    [
        (0.7 * X - 2 * Y, 0, 0),
        (SPHERE, -1 / 50, 1 / 50**2),
        (-SPHERE, 1 / 50, 1 / 50**2),
        (np.sqrt(40**2 - (0.6 * X + 0.8 * Y) ** 2), -1 / 80, 0),
        (X * Y / 30, -X * Y / 30**3 / SADDLE_STRETCH**1.5, -1 / (30 * SADDLE_STRETCH) ** 2),
        (np.sqrt(40**2 - TUBE**2), -(75 + 2 * TUBE) / (80 * (75 + TUBE)), TUBE / (40**2 * (75 + TUBE))),
    ],
    ids=["plane", "sphere", "bowl", "cylinder", "saddle", "torus"],
)
def test_curvature_has_its_exact_value(heights, mean, gaussian):
    found = curvature(heights, GRID.pitch)
    np.testing.assert_allclose(found.mean[INNER], (mean + 0 * X)[INNER], atol=2e-5)
    np.testing.assert_allclose(found.gaussian[INNER], (gaussian + 0 * X)[INNER], atol=1e-6)


def test_peaks_and_pits_come_strongest_first():
    def bump(x, y, height):
        return height * np.exp(-((X - x) ** 2 + (Y - y) ** 2) / 18)

    found = curvature(bump(-10, 10, 2) + bump(10, 10, 3) + bump(0, -10, -2), GRID.pitch)
    everywhere = np.ones(X.shape, bool)
    assert [(X.flat[i], Y.flat[i]) for i in found.peaks(everywhere, 2)] == [(10, 10), (-10, 10)]
    assert [(X.flat[i], Y.flat[i]) for i in found.peaks(X < 0, 1)] == [(-10, 10)]
    assert [(X.flat[i], Y.flat[i]) for i in found.pits(everywhere, 1)] == [(0, -10)]


@given(st.tuples(st.floats(-50, 50), st.floats(-50, 50), st.floats(-180, 180)))
def test_a_tilted_square_is_drawn_as_its_plane_with_no_seam(degrees):
    turn = rotation(degrees)
    heights = Surface(SQUARE, HALVES).moved(turn).heights(GRID)
    plane = -(turn[0, 2] * X + turn[1, 2] * Y) / turn[2, 2]
    from_centre = np.abs(np.dstack([X, Y, plane]) @ turn).max(axis=2)
    np.testing.assert_allclose(heights[from_centre < 9.99], plane[from_centre < 9.99], atol=1e-4)
    assert np.isnan(heights[from_centre > 10.01]).all()


@pytest.mark.parametrize("order", [1, -1])
def test_the_nearest_surface_wins(order):
    vertices = np.concatenate([SQUARE * 1000 - (0, 0, 3), SQUARE + np.array([0, 0, 5])])
    heights = Surface(vertices, np.concatenate([HALVES, HALVES + 4])[::order]).heights(GRID)
    np.testing.assert_array_equal(heights, np.where(np.maximum(abs(X), abs(Y)) <= 10, 5, -3))


def test_a_meshed_range_image_comes_back_and_its_hole_is_filled():
    holed = np.where(np.hypot(X - 3, Y) < 2, np.nan, SPHERE)
    again = Surface.of_heights(holed, GRID).heights(GRID)
    np.testing.assert_allclose(again, holed, atol=1e-4)
    np.testing.assert_allclose(filled(again), SPHERE, atol=0.2)
