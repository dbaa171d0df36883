"""From files to names, on faces drawn from the package's own model, so that no research set is needed."""

import cv2
import numpy as np
import pytest
import trimesh

from facehil import evaluation
from facehil.frontends.inputs import meshes
from facehil.frontends.range import reading
from facehil.frontends.range.model import MODEL_GRID, load_model
from facehil.frontends.range.portrait import read_faces
from facehil.frontends.range.search import find_face, rotation
from facehil.frontends.range.surface import Grid, Surface
from facehil.util.files import UnreadableError

VIEW = Grid(left=-80, top=80, pitch=1, rows=160, columns=160)


def mask(person=0, degrees=(0, 0, 0)):
    shape = np.random.default_rng(person).normal(0, 0.8, len(load_model().modes))
    return Surface.of_heights(load_model().heights(shape), MODEL_GRID).moved(rotation(degrees))


def saved(path, surface, unit=1.0):
    path.parent.mkdir(parents=True, exist_ok=True)
    trimesh.Trimesh(surface.vertices * unit + 7 * unit, surface.triangles, process=False).export(path)
    return path


def likeness(path, tmp_path):
    """To the first person's plain, frontal mesh."""
    [face], [plain] = read_faces(path), read_faces(saved(tmp_path / "plain.ply", mask()))
    return np.corrcoef(face.crop(30, 30).ravel(), plain.crop(30, 30).ravel())[0, 1]


@pytest.mark.parametrize("degrees", [(0, 0, 0), (15, -30, 20), (-10, 20, 170), (90, 0, 0), (175, 10, 0)])
def test_the_pose_and_the_nose_are_found(degrees):
    found = find_face([mask(degrees=degrees)])
    np.testing.assert_allclose(found.pose_degrees, degrees, atol=2)
    assert np.linalg.norm(found.landmarks[0] - rotation(degrees) @ load_model().landmarks[0]) < 6


@pytest.mark.parametrize(
    ("name", "unit"), [("a.obj", 1), ("é.PLY", 1e-3), ("a.stl", 1 / 25.4), ("a.glb", 0.1), ("a.off", 1e4)]
)
def test_format_unit_and_pose_do_not_change_the_picture(tmp_path, name, unit):
    assert likeness(saved(tmp_path / name, mask(degrees=(10, 15, -20)), unit), tmp_path) > 0.85


def test_another_person_gives_another_picture(tmp_path):
    assert likeness(saved(tmp_path / "other.ply", mask(person=1)), tmp_path) < 0.6


def test_a_byte_order_mark_does_not_cost_the_first_vertex(tmp_path):
    (tmp_path / "a.obj").write_text("v 0 0 0\nv 1 0 0\nv 0 1 0\nv 5 5 5\nf 1 2 3\n", encoding="utf-8-sig")
    assert reading.read_mesh(tmp_path / "a.obj").vertices.max() == 1


def test_a_ply_comment_may_be_in_any_encoding(tmp_path):
    path = saved(tmp_path / "a.ply", mask())
    path.write_bytes(path.read_bytes().replace(b"element", b"comment Mod\xe8le\nelement", 1))
    assert len(reading.read_mesh(path).triangles) == len(mask().triangles)


def test_an_obj_from_windows_with_a_missing_material_and_stray_points(tmp_path):
    path = saved(tmp_path / "a.obj", mask())
    text = f"# Modèle\nmtllib gone.mtl\nusemtl skin\n{path.read_text()}\nv 1e9 1e9 1e9\nv nan 0 0\nf -1 1 2\n"
    path.write_text(text, encoding="cp1252", newline="\r\n")
    assert likeness(path, tmp_path) > 0.99


@pytest.mark.parametrize(
    ("name", "offset", "per_mm", "background"),
    [("mm.png", 700, -1, 0), ("wall.tif", 7000, -10, 15000), ("near-is-bright.pgm", 30000, 250, 0)],
)
def test_depth_images_in_any_unit(tmp_path, name, offset, per_mm, background):
    depths = np.nan_to_num(offset + per_mm * mask(degrees=(0, 10, 5)).heights(VIEW), nan=background)
    cv2.imwrite(tmp_path / name, depths.round().astype(np.uint16))
    assert likeness(tmp_path / name, tmp_path) > 0.8


@pytest.mark.parametrize(
    "shape",
    [
        trimesh.creation.icosphere(),
        trimesh.creation.torus(3, 1),
        trimesh.Trimesh(np.zeros((3, 3)), [[0, 1, 2]], process=False),
    ],
    ids=["ball", "ring", "point"],
)
def test_other_things_have_no_face(tmp_path, shape):
    shape.export(tmp_path / "thing.ply")
    assert read_faces(tmp_path / "thing.ply") == []


def test_the_check_refuses_a_hollow_mask():
    hollow = mask().moved(np.diag([1, 1, -1]))
    assert find_face([Surface(hollow.vertices, hollow.triangles, relief_is_known=False)]) is None


@pytest.mark.parametrize("level", [0, 900])
def test_a_blank_depth_image_has_no_face(tmp_path, level):
    cv2.imwrite(tmp_path / "blank.png", np.full((50, 50), level, np.uint16))
    assert read_faces(tmp_path / "blank.png") == []


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("a.ply", b"\x00\xff" * 99, "damaged"),
        ("a.stl", b"", "damaged"),
        ("a.obj", b"v 0 0 0\nv 1 0 0\nv 0 1 0\n", "point cloud"),
        ("a.obj", b"v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 9\n", "damaged"),
        ("a.obj", b"v 0 0 0\nv 1 0 0\nv 0 1 0\n" + b"f 1 2 3\n" * 9000, "overlap"),
        ("a.png", b"\x89PNG", "damaged"),
        ("a.pgm", b"P5 2 2 255\n1234", "16 bits"),
        ("a.pgm", b"P5 5000 5000 65535\n", "16,000,000 pixels"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, name, content, reason):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(UnreadableError, match=reason):
        read_faces(tmp_path / name)


@pytest.mark.parametrize("limit", ["MAX_FILE_BYTES", "MAX_TRIANGLES"])
def test_a_mesh_past_a_limit_is_refused(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(meshes, limit, 1000)
    with pytest.raises(UnreadableError, match="the limit is 1,000"):
        read_faces(saved(tmp_path / "a.ply", mask()))


def test_the_device_names_turned_meshes_and_not_a_stranger(tmp_path, renode):
    for person in range(4):
        saved(tmp_path / "people" / f"p{person}" / "1.ply", mask(person))
    for person in range(5):
        saved(tmp_path / "probes" / f"{person}.stl", mask(person, (8, -12, 15)), 0.001)
    evaluation.enrol(tmp_path / "people", tmp_path / "gallery", "paper")
    result = evaluation.identify(tmp_path / "gallery", tmp_path / "probes", target=renode)
    assert [sighting.person for sighting in result.sightings] == ["p0", "p1", "p2", "p3", None]
