import numpy as np
import pytest

from facehil.frontends.range import training
from facehil.frontends.range.model import load_model
from facehil.frontends.range.reading import surfaces_of_depths
from facehil.frontends.range.search import find_face, rotation
from facehil.frontends.range.surface import Grid, Surface
from facehil.frontends.range.synthetic import FaceKit
from facehil.papers.range_scans import measure_errors


@pytest.fixture(scope="module")
def kit(data_dir):
    return FaceKit(data_dir / "face3d" / "face.npz")


def test_landmarks_and_pose_of_noisy_scans(kit):
    errors = measure_errors(kit.scans(40, seed=7))
    assert errors.landmarks_mm.max() < 10
    assert errors.pose_degrees.max() < 10
    assert (errors.pose_degrees < 3).mean() > 0.9


def test_a_scan_with_no_face_counts_as_a_miss(kit):
    scan = next(kit.scans(1, seed=7))
    assert np.isinf(measure_errors([scan._replace(heights=scan.heights * 0)]).landmarks_mm).all()


@pytest.mark.parametrize("distance_mm", [500, 1000])
def test_a_depth_camera_that_also_sees_a_chest_and_a_wall(kit, distance_mm):
    random = np.random.default_rng(distance_mm)
    head = kit.with_expression(kit.person(random), random).moved(rotation((5, 15, -5)))
    x, y = (chest_grid := Grid(-220, -130, 10, 30, 45)).xy()
    chest = Surface.of_heights(70 - x**2 / 500 - (y + 430) ** 2 / 2500, chest_grid)
    points = np.concatenate([head.vertices, chest.vertices]) + np.array([60, 0, -distance_mm - 100])
    points[:, :2] *= 525 / -points[:, 2:]
    seen = Surface(points, np.concatenate([head.triangles, chest.triangles + len(head.vertices)]))
    depths = np.nan_to_num(-seen.heights(Grid(-320, 240, 1, 480, 640)), nan=2000)
    found = find_face(surfaces_of_depths((depths + random.normal(0, 1, depths.shape)).round()))
    np.testing.assert_allclose(found.pose_degrees, (5, 15, -5), atol=10)


def test_a_short_training_agrees_with_the_packaged_model(data_dir, tmp_path, monkeypatch):
    for name, value in (("_SHAPE_FACES", 200), ("_CHECK_FACES", 6), ("MODEL_FILE", tmp_path / "model.npz")):
        monkeypatch.setattr(training, name, value)
    training.main(data_dir / "face3d" / "face.npz")
    learnt, packaged = np.load(tmp_path / "model.npz"), load_model()
    assert np.abs(learnt["mean"] - packaged.mean).mean() < 0.5
    assert learnt["svm"].shape == packaged.svm.shape
