"""Meshes as people and exporters write them, and meshes that claim more than they may."""

import json
import struct

import pytest
import trimesh

from facehil.frontends.inputs import meshes
from facehil.util.files import UnreadableError

CORNERS = [[[0, 0, 0], [1.5, 0, 0], [0, 1.5, 0]], [[1.5, 0, 0], [0, 1.5, 0], [2, 2, 2]]]
ROWS = "0 0 0\n1.5 0 0\n0 1.5 0\n2 2 2\n9 9 9\n3 0 1 2\n3 1 2 3\n"
FACETS = "".join(
    "facet normal 0 0 1\nouter loop\n"
    + "".join(f"vertex {x} {y} {z}\n" for x, y, z in corners)
    + "endloop\nendfacet\n"
    for corners in CORNERS
)
TEXTS = {
    "obj": "v 0 0 0\nv 1.5 0 0\nv 0 1.5 0\nv 2 2 2\nv 9 9 9\nf 1 2 3\nf 2 3 4\n",
    "off": f"OFF\n5 2 0\n{ROWS}",
    "ply": "ply\nformat ascii 1.0\nelement vertex 5\nproperty float x\nproperty float y\nproperty float z\n"
    f"element face 2\nproperty list uchar int vertex_indices\nend_header\n{ROWS}",
    "stl": f"solid Modèle\n{FACETS}endsolid\n",
}


@pytest.fixture
def read(tmp_path):
    def corners_of(ending, content):
        path = tmp_path / f"a.{ending}"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        vertices, triangles = meshes.read_triangles(path)
        return vertices[triangles].tolist()

    return corners_of


@pytest.mark.parametrize("ending", TEXTS)
@pytest.mark.parametrize(
    ("old", "new"), [("\n", "\r"), ("\n", " \r\n\r\n"), ("\n", "\n  "), (" ", "\t"), ("1.5", "1,5")]
)
def test_the_layout_of_the_text_changes_nothing(read, ending, old, new):
    assert read(ending, TEXTS[ending].replace(old, new)) == CORNERS


@pytest.mark.parametrize(
    ("ending", "old", "new"),
    [
        ("obj", "v 1.5", "v\t1.5"),
        ("obj", "v 1.5", " v 1.5"),
        ("obj", "f 2", " f 2"),
        ("obj", "v 0 0 0", "# from C:\\scans\\\nv 0 0 0"),
        ("obj", "\n", " # 1 more\n"),
        ("obj", "f 1 2 3", "f -5 -4 \\\n-3"),
        ("ply", "format", "comment see end_header\nformat"),
    ],
)
def test_one_odd_row_moves_no_vertex(read, ending, old, new):
    assert read(ending, TEXTS[ending].replace(old, new)) == CORNERS


@pytest.mark.parametrize(
    ("ending", "content", "cause"),
    [
        ("ply", TEXTS["ply"].removesuffix("3 1 2 3\n"), "cut short after 6 of its 7 rows"),
        ("off", TEXTS["off"].removesuffix("3 1 2 3\n"), "cut short after 6 of its 7 rows"),
        ("stl", TEXTS["stl"][:150], "cut short"),
        ("obj", TEXTS["obj"].replace("2 2 2", "2 2"), "lacks a coordinate"),
        ("obj", TEXTS["obj"].replace("f 1 2 3", "f 0 1 2"), "OBJ counts from 1"),
        ("obj", "v 0 0 0\nv 1 0 0\nv 0 1 0\nf -3 -2 -1\n" * 2, "backwards"),
        ("obj", TEXTS["obj"].encode("utf-16"), "UTF-8"),
        ("xyz", ROWS, "ends in one of .glb"),
    ],
    ids=range(8),
)
def test_what_would_be_misread_is_refused(read, ending, content, cause):
    with pytest.raises(UnreadableError, match=cause):
        read(ending, content)


def glb(edit):
    content = trimesh.creation.box().export(file_type="glb")
    end = 20 + int.from_bytes(content[12:16], "little")
    edit(description := json.loads(content[20:end]))
    text = json.dumps(description).encode().ljust(4096)
    sizes = struct.pack("<II", len(content) - end + 20 + len(text), len(text))
    return content[:8] + sizes + b"JSON" + text + content[end:]


def place_nine_times(description):
    description["nodes"] = [{"mesh": 0, "name": str(number)} for number in range(9)]
    description["scenes"][0]["nodes"] = list(range(9))


@pytest.mark.parametrize(
    ("ending", "content", "cause"),
    [
        ("obj", "f x x x x\n" * 51, "102 triangles"),
        ("off", "# scan\nOFF\n# counts\n3 101 0\n", "101 triangles"),
        ("stl", bytes(80) + struct.pack("<I", 101) + bytes(50 * 101), "101 triangles"),
        ("glb", glb(lambda description: description["accessors"][0].update(count=303)), "101 triangles"),
        ("glb", glb(place_nine_times), "108 triangles"),
        ("ply", TEXTS["ply"] + "\n" * 1000, "lines, and the limit is 1,000"),
        ("ply", "ply\nformat ascii 1.0\nelement vertex 99999999\nend_header\n", "point cloud"),
    ],
    ids=range(7),
)
def test_too_much_is_refused_before_the_mesh_is_built(read, monkeypatch, ending, content, cause):
    monkeypatch.setattr(meshes, "MAX_TRIANGLES", 100)
    monkeypatch.setattr(meshes, "MAX_LINES", 1000)
    monkeypatch.delattr(trimesh.Scene, "to_mesh")
    with pytest.raises(UnreadableError, match=cause):
        read(ending, content)
